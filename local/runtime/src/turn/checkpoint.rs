//! Has each host keep what the turn changes there.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use mework_conversation::{Conversation, state::State};
use mework_hosts::{Host, calls};
use mework_shared::wire::{ChangeSet, Checkpoint, CheckpointId};

use super::{Turn, call::STOP_PATIENCE};

impl Turn {
    /// For the machine of a workspace: its first workspace, and its checkpoint.
    pub(super) fn checkpoint_on(&self, state: &State, workspace: usize) -> (usize, Checkpoint) {
        let own = &state.record().workspaces[workspace];
        let here = || state.record().workspaces.iter().enumerate().filter(|(_, other)| other.key == own.key);
        let (roots, forbidden) =
            (here().map(|(_, other)| other.path.clone()).collect(), self.runtime.machines.forbidden_on(&own.host));
        let checkpoint = Checkpoint {
            id: *self.checkpoint.lock().unwrap(),
            conversation: self.authority.id.0,
            owner: self.runtime.hosts.owner(),
            roots,
            forbidden,
        };
        (here().next().map_or(workspace, |(at, _)| at), checkpoint)
    }

    /// `None` unless the turn has changed something on that workspace's machine.
    pub(super) fn open_checkpoint(&self, workspace: usize) -> Option<Checkpoint> {
        let state = self.authority.state();
        let (first, checkpoint) = self.checkpoint_on(&state, workspace);
        state.unsealed().contains(&(checkpoint.id, first)).then_some(checkpoint)
    }

    /// Seals every open checkpoint on the hosts that are up. One that can't be sealed now is sealed later.
    pub(super) async fn seal(&self) {
        let (own, mut due) = (*self.checkpoint.lock().unwrap(), Vec::new());
        {
            let state = self.authority.state();
            // Also where it is sealed already, by another who shares it.
            let machines = state.changes().iter().filter(|turn| turn.checkpoint == own).flat_map(|turn| &turn.machines);
            due.extend(machines.map(|machine| (own, machine.workspace)));
            due.extend(state.unsealed().into_iter().filter(|(other, _)| *other != own && self.parent.is_none()));
        }
        // A subagent's parent may still have commands running.
        let is_over = self.parent.is_none() || !self.authority.state().activity().is_running();
        let seals = due.into_iter().map(async |(checkpoint, workspace)| {
            let host = self.setup.host_if_up(workspace).filter(|host| host.platform().is_some())?;
            let is_own = checkpoint == own;
            let changes =
                seal(&self.authority, host, (checkpoint, workspace), is_over).await.ok().filter(|_| is_own)?;
            self.summary.lock().unwrap().changed_files += changes.files.len();
            Some(())
        });
        tokio::select! {
            _ = join_all(seals) => {}
            () = self.given_up() => {}
        }
    }

    /// Completes a while after Stop: by then a host that has not answered is out of reach.
    pub(super) async fn given_up(&self) {
        self.stop.cancelled().await;
        tokio::time::sleep(STOP_PATIENCE).await;
    }
}

/// Has the host bring a turn's record up to date, and counts its files.
pub async fn seal(
    conversation: &Conversation,
    host: &Host,
    (checkpoint, workspace): (CheckpointId, usize),
    is_over: bool,
) -> Result<ChangeSet> {
    let sealed = tokio::time::timeout(SEAL_PATIENCE, host.work(calls::seal(checkpoint, is_over))).await;
    let changes = sealed.map_err(|_| anyhow::anyhow!("{}: no answer about the turn's changes", host.label()))??;
    conversation.update_changes(checkpoint, |turn| {
        for machine in turn.machines.iter_mut().filter(|machine| machine.workspace == workspace) {
            (machine.files, machine.gaps) = (Some(changes.files.len()), changes.gaps.clone());
        }
    })?;
    Ok(changes)
}

/// Above the time that an agent gives a snapshot.
const SEAL_PATIENCE: Duration = Duration::from_secs(90);
