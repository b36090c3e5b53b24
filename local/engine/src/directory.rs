//! Every project and conversation at a glance, followed as it changes.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use anyhow::Result;
use jiff::Timestamp;
use mework_hosts::LinkState;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ConversationId, Engine, PhasedTaskId, Project, ProjectId, Record, Watch};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Directory {
    pub projects: Vec<Project>,
    /// The latest first. The draft is among them.
    pub conversations: Vec<Listed>,
    /// By a workspace's `key`. A machine that is not here has not been dialled.
    pub links: BTreeMap<String, LinkState>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Listed {
    pub id: ConversationId,
    pub project: ProjectId,
    pub title: String,
    pub is_draft: bool,
    #[ts(type = "string")]
    pub updated: Timestamp,
    pub activity: ListedActivity,
    /// The phased task that it is a part of.
    pub task: Option<PhasedTaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(rename = "Activity")]
pub enum ListedActivity {
    Idle,
    Running,
    /// For the user to answer a card.
    Waiting,
}

impl Engine {
    pub fn watch_directory(self: &Arc<Self>) -> Watch<Directory> {
        Watch::new(self, &self.store.changed, Box::new(Self::directory))
    }

    pub fn search_conversations(&self, text: &str) -> Result<Vec<ConversationId>> {
        self.store.mentioning(text.trim())
    }

    fn directory(&self) -> Result<Directory> {
        let mut activity: HashMap<_, _> =
            self.store.with_open_cards()?.into_iter().map(|id| (id, ListedActivity::Waiting)).collect();
        for conversation in self.conversations_in_memory() {
            let state = conversation.state();
            let busy = if state.activity().is_busy() { ListedActivity::Running } else { ListedActivity::Idle };
            activity.insert(conversation.id, state.waiting_cards().next().map_or(busy, |_| ListedActivity::Waiting));
        }
        let listed = |Record { id, project, title, is_draft, updated, phase_work, .. }| {
            let task = phase_work.map(|phase_work| phase_work.task);
            let activity = activity.get(&id).copied().unwrap_or(ListedActivity::Idle);
            (is_draft || !title.is_empty()).then_some(Listed { id, project, title, is_draft, updated, activity, task })
        };
        let conversations = self.store.records()?.into_iter().filter_map(listed).collect();
        Ok(Directory { projects: self.projects()?, conversations, links: self.hosts.link_states() })
    }
}
