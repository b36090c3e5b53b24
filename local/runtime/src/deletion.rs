//! Deletes conversations and projects.

use anyhow::{Result, bail};
use mework_protocol::problem::Problem;
use mework_store::record::Record;

use crate::Runtime;

pub fn delete_conversation(runtime: &Runtime, id: &str) -> Result<()> {
    let id = runtime.conversations.whole_id(id)?;
    runtime.conversations.delete(id)?;
    runtime.servers.let_go(id, |_| false);
    runtime.work.spawn(runtime.sessions.end(id, "other"));
    runtime.sessions.forget(id);
    Ok(())
}

/// Its folders stay as they are.
pub fn delete_project(runtime: &Runtime, project: &str) -> Result<()> {
    let project = runtime.library.project(project)?;
    let records: Vec<Record> =
        runtime.store.records()?.into_iter().filter(|record| record.project == project.id).collect();
    if let count @ 1.. = records.iter().filter(|record| !record.title.is_empty()).count() {
        bail!(Problem::ProjectHasConversations { project: project.name, count: count as u64 });
    }
    if let Some((record, worktree)) = records.iter().find_map(|record| Some((record, record.worktree()?))) {
        bail!(Problem::DraftHoldsWork { conversation: record.id, branch: worktree.branch.clone() });
    }
    records.iter().try_for_each(|record| delete_conversation(runtime, &record.id.to_string()))?;
    runtime.store.remove_project(project.id)
}
