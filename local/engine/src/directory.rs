//! Every project and conversation at a glance, followed as it changes.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use mework_protocol::{
    ids::ConversationId,
    projects::{Directory, Listed, ListedActivity},
};

use crate::{conversation::record::Record, engine::Engine, watch::Watch};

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
