//! Which turns changed files, and on which machines. The hosts keep the files themselves.

use anyhow::Result;
use mework_protocol::undo::{MachineChanges, TurnChanges};
use mework_shared::wire::{CheckpointId, Progress};
use mework_store::rows::ChangesRow;

use super::State;
use crate::Conversation;

impl State {
    /// Each checkpoint that a machine has yet to seal, with a workspace there.
    pub fn unsealed(&self) -> Vec<(CheckpointId, usize)> {
        let of_turn = |turn: &TurnChanges| {
            let open = turn.machines.iter().filter(|machine| machine.files.is_none());
            open.map(|machine| (turn.checkpoint, machine.workspace)).collect::<Vec<_>>()
        };
        self.changes.iter().flat_map(of_turn).collect()
    }

    pub fn put_changes(&mut self, turn: TurnChanges) -> Result<()> {
        self.save(&ChangesRow::from(&turn))?;
        match self.changes.iter_mut().find(|known| known.checkpoint == turn.checkpoint) {
            Some(known) => *known = turn,
            None => self.changes.push(turn),
        }
        Ok(())
    }
}

impl Conversation {
    pub fn changes(&self) -> Vec<TurnChanges> {
        let has_any = |turn: &&TurnChanges| {
            turn.machines.iter().any(|machine| machine.files != Some(0) || !machine.gaps.is_empty())
        };
        self.state().changes.iter().filter(has_any).cloned().collect()
    }

    /// Of the other turns since the first of `these` that may have changed something on a workspace's machine.
    pub fn checkpoints_after(&self, these: &[CheckpointId], workspace: usize) -> Vec<CheckpointId> {
        let state = self.state();
        let since = state.changes.iter().skip_while(|turn| !these.contains(&turn.checkpoint));
        let there = since.filter(|turn| turn.machines.iter().any(|machine| machine.workspace == workspace));
        there.map(|turn| turn.checkpoint).filter(|checkpoint| !these.contains(checkpoint)).collect()
    }

    pub fn update_changes(&self, id: CheckpointId, change: impl FnOnce(&mut TurnChanges)) -> Result<()> {
        let mut state = self.state();
        let Some(mut turn) = state.changes.iter().find(|turn| turn.checkpoint == id).cloned() else { return Ok(()) };
        change(&mut turn);
        state.put_changes(turn)
    }

    /// After an undo or a redo on the machine with this key.
    pub fn note_progress(&self, key: &str, turns: &[(CheckpointId, Progress)]) -> Result<()> {
        let workspaces = self.record().workspaces;
        let is_there =
            |machine: &&mut MachineChanges| workspaces.get(machine.workspace).is_some_and(|at| at.key == key);
        for (checkpoint, progress) in turns {
            self.update_changes(*checkpoint, |turn| {
                for machine in turn.machines.iter_mut().filter(is_there) {
                    machine.files = Some(progress.files);
                    machine.undone = progress.undone;
                    machine.lost = progress.lost;
                }
                let is_whole =
                    |machine: &MachineChanges| machine.files == Some(machine.undone) && machine.gaps.is_empty();
                turn.is_undone = turn.machines.iter().all(is_whole);
            })?;
        }
        Ok(())
    }
}
