//! What a call has the host do about its changes: keep them for undo, or in Plan mode, refuse them.

use anyhow::Result;
use mework_protocol::{
    timeline::Item,
    undo::{MachineChanges, TurnChanges},
    words,
};
use mework_shared::wire::Guard;

use super::Running;

impl Running<'_> {
    /// Read afresh for each call, since the Plan switch acts at once.
    pub fn is_planning(&self) -> bool {
        self.turn.authority.state().record().settings.plan
    }

    /// That the machine has a checkpoint is on disk before anything is sent there. What a subagent changes counts as
    /// its parent's latest turn's.
    pub fn undo_guard(&self) -> Result<Guard> {
        if self.workspace.is_a_steps_worktree() {
            return Ok(Guard::Harmless);
        }
        let (turn, mut state) = (self.turn, self.turn.authority.state());
        let (id, first_entry) = state.checkpoint();
        *turn.checkpoint.lock().unwrap() = id;
        let (workspace, checkpoint) = turn.checkpoint_on(&state, self.parsed.workspace);
        let known = state.changes().iter().rfind(|changes| changes.checkpoint == id);
        let mut changes = known.cloned().unwrap_or_else(|| {
            let message = state.timeline().iter().rev().find_map(|entry| match &entry.item {
                Item::User(content) => Some(words::headline(&content.text, 70)),
                _ => None,
            });
            TurnChanges {
                turn: state.record().turns,
                message: message.unwrap_or_default(),
                machines: Vec::new(),
                is_undone: false,
                checkpoint: id,
                first_entry,
                is_passed_over: false,
            }
        });
        if !state.unsealed().contains(&(id, workspace)) {
            match changes.machines.iter_mut().find(|machine| machine.workspace == workspace) {
                Some(sealed) => sealed.files = None,
                None => {
                    let machine = self.workspace.machine.clone();
                    changes.machines.push(MachineChanges::new(machine, workspace));
                }
            }
            changes.is_undone = false;
            changes.is_passed_over = false;
            state.put_changes(changes)?;
        }
        Ok(Guard::Undo(checkpoint))
    }
}
