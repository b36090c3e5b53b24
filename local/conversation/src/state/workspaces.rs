//! A conversation's workspaces change only while it is idle, so a turn has the same ones from set-up to end.

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use mework_protocol::{
    timeline::Item,
    undo::TurnChanges,
    words::WrongCall,
    workspace::{Workspace, WorkspaceId, check_count},
};
use mework_shared::HostPath;

use super::{State, update::Update};
use crate::{Conversation, lock::Lock, prompts};

impl State {
    /// Where the workspace's next command starts.
    pub fn current_folder(&self, id: &WorkspaceId) -> Option<&HostPath> {
        let workspace = self.record.workspaces.iter().find(|workspace| workspace.id() == *id)?;
        Some(&workspace.current_folder)
    }
}

impl Conversation {
    /// After the first request, the model learns of them from an entry of their own, so the cache holds.
    pub fn add_workspaces(self: &Arc<Self>, mut workspaces: Vec<Workspace>) -> Result<()> {
        let mut state = self.state();
        let known = &state.record.workspaces;
        workspaces.retain(|workspace| !known.iter().any(|known| known.is_same(workspace)));
        if workspaces.is_empty() {
            return Ok(());
        }
        check_count(known.len() + workspaces.len())?;
        state.activity.require_idle("a workspace can't be added")?;

        let mut update = Update::of(&state);
        let added = workspaces.into_iter().map(|workspace| Workspace { is_added: true, ..workspace });
        update.record.set_workspaces(known.iter().cloned().chain(added).collect());
        let before = &state.record.settings;
        if let Some(lock) = Lock::of(state.last_request.as_ref(), &before.model, Timestamp::now()) {
            // A new machine's shell stays off if the tools are fixed.
            let locked = |key: &_| lock.mark(key, &before.panel).is_some();
            let keys: Vec<_> =
                update.record.settings.panel.differences(&before.panel).into_iter().filter(locked).collect();
            keys.iter().for_each(|key| update.record.settings.copy(key, &before.panel));
        }
        if state.last_request.is_some() {
            let text = prompts::workspaces(&state.wording, &update.record.workspaces);
            update.append(vec![Item::System { text }]);
        }
        state.commit(update)?;
        state.announce();
        Ok(())
    }

    /// `number` counts from 1.
    pub fn remove_workspace(&self, number: usize) -> Result<()> {
        let mut state = self.state();
        let mut workspaces = state.record.workspaces.clone();
        let is_added = workspaces.get(number.wrapping_sub(1)).is_some_and(|workspace| workspace.is_added);
        let refusal = format!("workspace {number} can't be removed: there is none, or it belongs to the project");
        ensure!(is_added, WrongCall(refusal));
        ensure!(
            state.record.turns == 0,
            "a workspace can be removed only before the first message, since calls go by its number"
        );
        state.activity.require_idle("a workspace can't be removed")?;
        workspaces.remove(number - 1);
        let mut update = Update::of(&state);
        update.record.set_workspaces(workspaces);
        state.commit(update)?;
        state.announce();
        Ok(())
    }

    pub fn set_current_folder(&self, id: &WorkspaceId, folder: HostPath) -> Result<()> {
        self.update_record(|record| {
            if let Some(workspace) = record.workspaces.iter_mut().find(|workspace| workspace.id() == *id) {
                workspace.current_folder = folder;
            }
        })
    }

    /// Into a worktree, or out of one. The caller holds its activity, or knows it to be idle.
    pub fn replace_first_workspace(&self, workspace: Workspace) -> Result<()> {
        let mut state = self.state();
        let mut update = Update::of(&state);
        update.record.workspaces[0] = workspace;
        if state.last_request.is_some() {
            let text = prompts::workspaces(&state.wording, &update.record.workspaces);
            update.append(vec![Item::System { text }]);
        }
        state.commit(update)?;
        // Their files were in the folder that it has left.
        for turn in state.changes.clone() {
            state.put_changes(TurnChanges { is_passed_over: true, ..turn })?;
        }
        state.announce();
        Ok(())
    }
}
