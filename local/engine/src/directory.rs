//! Every project and conversation at a glance, followed as it changes.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use jiff::Timestamp;
use mework_hosts::LinkState;
use serde::{Deserialize, Serialize};
use tokio::{sync::watch, time::Instant};
use ts_rs::TS;

use crate::{ConversationId, Engine, Project, ProjectId, Record};

/// A link's state is derived from who waits for it, so it has no event and is sampled.
const LINK_SAMPLING: Duration = Duration::from_millis(500);
/// Listing takes at most one part in this many of the controller's time, however often things change.
const SHARE_OF_TIME: u32 = 10;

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
    pub activity: Activity,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Idle,
    Running,
    /// For the user to answer a card.
    Waiting,
}

pub struct DirectoryWatch {
    engine: Arc<Engine>,
    changes: watch::Receiver<()>,
    shown: Option<Directory>,
    rested_at: Instant,
}

impl Engine {
    pub fn watch_directory(self: &Arc<Self>) -> DirectoryWatch {
        let changes = self.store.changed.subscribe();
        DirectoryWatch { engine: self.clone(), changes, shown: None, rested_at: Instant::now() }
    }

    pub fn search_conversations(&self, text: &str) -> Result<Vec<ConversationId>> {
        self.store.mentioning(text.trim())
    }

    fn directory(&self) -> Result<Directory> {
        let mut activity: HashMap<_, _> =
            self.store.with_open_cards()?.into_iter().map(|id| (id, Activity::Waiting)).collect();
        for conversation in self.conversations_in_memory() {
            let state = conversation.state();
            let busy = if state.turn.is_some() { Activity::Running } else { Activity::Idle };
            activity.insert(conversation.id, state.waiting_cards().next().map_or(busy, |_| Activity::Waiting));
        }
        let listed = |Record { id, project, title, is_draft, updated, .. }| {
            let activity = activity.get(&id).copied().unwrap_or(Activity::Idle);
            (is_draft || !title.is_empty()).then_some(Listed { id, project, title, is_draft, updated, activity })
        };
        let conversations = self.store.records()?.into_iter().filter_map(listed).collect();
        Ok(Directory { projects: self.projects()?, conversations, links: self.hosts.link_states() })
    }
}

impl DirectoryWatch {
    /// As it is, and after that, each time that it differs.
    pub async fn next(&mut self) -> Result<Directory> {
        loop {
            if let Some(shown) = &self.shown {
                tokio::time::sleep_until(self.rested_at).await;
                while tokio::time::timeout(LINK_SAMPLING, self.changes.changed()).await.is_err()
                    && self.engine.hosts.link_states() == shown.links
                {}
            }
            let (started, directory) = (Instant::now(), self.engine.directory()?);
            self.rested_at = started + started.elapsed() * SHARE_OF_TIME;
            if self.shown.as_ref() != Some(&directory) {
                return Ok(self.shown.insert(directory).clone());
            }
        }
    }
}
