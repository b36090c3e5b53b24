//! Every project and conversation at a glance.

use std::collections::HashMap;

use anyhow::Result;
use mework_protocol::{
    conversation::{ListedRecord, OpenTurn},
    ids::ConversationId,
    projects::{Directory, Listed, ListedActivity},
};
use mework_store::record::Record;

use crate::Runtime;

/// The latest first.
pub fn records(runtime: &Runtime) -> Result<Vec<ListedRecord>> {
    let records = runtime.conversations.listed()?;
    let activity = activities(runtime)?;
    let listed = |record: Record| {
        let open_turn = match activity.get(&record.id) {
            Some(ListedActivity::Running) => Some(OpenTurn::Running),
            Some(ListedActivity::Waiting) => Some(OpenTurn::Waiting),
            Some(ListedActivity::Idle) | None => record.has_an_open_turn().then_some(OpenTurn::Interrupted),
        };
        ListedRecord { record: record.into(), open_turn, on: None }
    };
    Ok(records.into_iter().map(listed).collect())
}

/// One that is not here is idle.
fn activities(runtime: &Runtime) -> Result<HashMap<ConversationId, ListedActivity>> {
    let mut activity: HashMap<_, _> =
        runtime.store.with_open_cards()?.into_iter().map(|id| (id, ListedActivity::Waiting)).collect();
    for conversation in runtime.conversations.in_memory() {
        let state = conversation.state();
        let busy = if state.activity().is_busy() { ListedActivity::Running } else { ListedActivity::Idle };
        activity.insert(conversation.id, state.waiting_cards().next().map_or(busy, |_| ListedActivity::Waiting));
    }
    Ok(activity)
}

pub fn directory(runtime: &Runtime) -> Result<Directory> {
    let activity = activities(runtime)?;
    let listed = |Record { id, project, title, is_draft, updated, phase_work, .. }| {
        let task = phase_work.map(|phase_work| phase_work.task);
        let activity = activity.get(&id).copied().unwrap_or(ListedActivity::Idle);
        (is_draft || !title.is_empty()).then_some(Listed {
            id,
            project,
            title,
            is_draft,
            updated,
            activity,
            task,
            on: None,
        })
    };
    let conversations = runtime.store.records()?.into_iter().filter_map(listed).collect();
    Ok(Directory {
        projects: runtime.library.projects()?,
        conversations,
        links: runtime.hosts.link_states(),
        hosts_out_of_reach: Vec::new(),
    })
}
