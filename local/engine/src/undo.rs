//! Shows what turns changed, and takes it back.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use mework_hosts::Host;
use mework_shared::{
    HostPath,
    wire::{ChangeSet, Selection, UndoWork},
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Concern, Context, Conversation, Engine, Item, TurnChanges, Workspace, WrongCall, conversation::changes::ask,
    prompts, words,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Which {
    /// By default, the latest that changed something and has not been undone.
    pub turn: Option<u32>,
    /// Every turn.
    pub all: bool,
    /// Only these files or folders: absolute, or below a workspace.
    pub paths: Vec<String>,
}

/// What to do about a file that someone has changed since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    /// Ask, and overwrite it if the user agrees.
    #[default]
    Ask,
    Keep,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct FileReport {
    pub turns: Vec<u32>,
    pub machines: Vec<MachineFiles>,
    /// After an undo: nothing of those turns is left.
    pub is_undone: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct MachineFiles {
    pub machine: String,
    #[serde(flatten)]
    pub changes: ChangeSet,
}

/// One machine's share of some turns.
struct Share {
    host: Host,
    selection: Selection,
}

impl Engine {
    pub async fn diff(&self, context: &Context, id: &str, which: &Which) -> Result<FileReport> {
        let conversation = self.conversation(id)?;
        let turns = self.choose_turns(context, &conversation, which).await?;
        let mut report = FileReport { turns: turns.iter().map(|turn| turn.turn).collect(), ..FileReport::default() };
        for Share { host, selection } in self.shares(context, &conversation, &turns, &which.paths).await? {
            let changes = ask(&host, UndoWork::Diff(selection)).await?;
            report.machines.push(MachineFiles { machine: host.label().into(), changes });
        }
        Ok(report)
    }

    pub async fn undo(
        &self,
        context: &Context,
        id: &str,
        which: &Which,
        on_conflict: OnConflict,
    ) -> Result<FileReport> {
        let conversation = self.conversation(id)?;
        let turns = self.choose_turns(context, &conversation, which).await?;
        ensure!(!turns.is_empty(), "no turn of this conversation has changes to undo");
        self.take_back(context, &conversation, &turns, &which.paths, on_conflict).await
    }

    /// Undoes every turn that began at or after an entry.
    pub(crate) async fn rewind(
        &self,
        context: &Context,
        conversation: &Arc<Conversation>,
        first_entry: u32,
        on_conflict: OnConflict,
    ) -> Result<FileReport> {
        let mut turns = self.choose_turns(context, conversation, &Which { all: true, ..Which::default() }).await?;
        turns.retain(|turn| turn.first_entry >= first_entry);
        let report = self.take_back(context, conversation, &turns, &[], on_conflict).await?;
        let failed =
            report.machines.iter().find_map(|at| Some(format!("{}: {}", at.machine, at.changes.failures.first()?)));
        failed.map_or(Ok(report), |why| Err(anyhow::anyhow!("the files are only partly rewound: {why}")))
    }

    async fn choose_turns(
        &self,
        context: &Context,
        conversation: &Conversation,
        which: &Which,
    ) -> Result<Vec<TurnChanges>> {
        let (record, unsealed, running) = {
            let state = conversation.state();
            let is_busy = state.turn.is_some() || state.delegates().is_some();
            let running = state.changes.last().filter(|last| is_busy && last.turn == state.record.turns);
            (state.record.clone(), state.unsealed(), running.map(|turn| turn.checkpoint))
        };
        let mut untouched = Vec::new();
        for (checkpoint, workspace) in unsealed {
            let host = self.reach(context, &record.workspaces[workspace]).await?;
            if running != Some(checkpoint) {
                conversation.seal(&host, (checkpoint, workspace), true).await?;
            } else if ask(&host, UndoWork::Seal { checkpoint, is_late: false }).await?.files.is_empty() {
                untouched.push((checkpoint, workspace));
            }
        }
        let mut turns = conversation.changes();
        for turn in &mut turns {
            turn.machines.retain(|machine| !untouched.contains(&(turn.checkpoint, machine.workspace)));
        }
        turns.retain(|turn| !turn.machines.is_empty());
        if let Some(number) = which.turn {
            let known = words::list(&turns.iter().map(|turn| turn.turn).collect::<Vec<_>>());
            let others = if turns.is_empty() { String::new() } else { format!("; these did: {known}") };
            turns.retain(|turn| turn.turn == number);
            ensure!(!turns.is_empty(), WrongCall(format!("turn {number} changed no file{others}")));
            return Ok(turns);
        }
        turns.retain(|turn| !turn.is_undone);
        if !which.all {
            // A turn of which nothing could be kept must not stand in the way of one that can be undone.
            let latest = turns.iter().rfind(|turn| turn.files() > 0 || !turn.is_sealed()).or(turns.last());
            let latest = latest.map(|turn| turn.turn);
            turns.retain(|turn| Some(turn.turn) == latest);
        }
        Ok(turns)
    }

    async fn shares(
        &self,
        context: &Context,
        conversation: &Conversation,
        turns: &[TurnChanges],
        paths: &[String],
    ) -> Result<Vec<Share>> {
        let (workspaces, mut shares) = (conversation.record().workspaces, Vec::new());
        for (at, workspace) in workspaces.iter().enumerate() {
            let is_here = |turn: &&TurnChanges| {
                turn.machines
                    .iter()
                    .any(|machine| machine.workspace == at && (machine.files != Some(0) || !machine.gaps.is_empty()))
            };
            let checkpoints: Vec<_> = turns.iter().filter(is_here).map(|turn| turn.checkpoint).collect();
            if !checkpoints.is_empty() {
                let roots: Vec<_> = workspaces.iter().filter(|other| other.key == workspace.key).collect();
                let paths = paths.iter().flat_map(|path| spellings(path, &roots)).collect();
                shares.push(Share {
                    host: self.reach(context, workspace).await?,
                    selection: Selection { checkpoints, paths },
                });
            }
        }
        Ok(shares)
    }

    /// Every machine is looked at before a file on any is touched.
    async fn take_back(
        &self,
        context: &Context,
        conversation: &Conversation,
        turns: &[TurnChanges],
        paths: &[String],
        on_conflict: OnConflict,
    ) -> Result<FileReport> {
        context.surroundings.require_user("undo a turn")?;
        ensure!(conversation.state().turn.is_none(), "a turn is running; stop it first");
        if let Some(delegates) = conversation.state().delegates() {
            anyhow::bail!("subagents are at work in these files; stop them first: {delegates}");
        }
        let shares = self.shares(context, conversation, turns, paths).await?;
        let (mut overwrites, mut conflicts) = (Vec::new(), Vec::new());
        for Share { host, selection } in &shares {
            let files = ask(host, UndoWork::Preview(selection.clone())).await?.files.into_iter();
            let changed = files.filter(|file| file.changed_since && on_conflict == OnConflict::Ask);
            let changed: Vec<HostPath> = changed.map(|file| file.path).collect();
            conflicts.extend(changed.iter().map(|path| format!("{} {path}", host.label())));
            overwrites.push(changed);
        }
        if !conflicts.is_empty() {
            let question = format!("Undoing overwrites what has been changed since in:\n  {}", conflicts.join("\n  "));
            context.confirm(question, Concern::Files { files: conflicts })?;
        }

        let mut report = FileReport { turns: turns.iter().map(|turn| turn.turn).collect(), ..FileReport::default() };
        let mut is_whole = true;
        for (Share { host, selection }, overwrite) in shares.into_iter().zip(overwrites) {
            let rest = UndoWork::Preview(Selection { paths: Vec::new(), ..selection.clone() });
            let changes =
                ask(&host, UndoWork::Restore { selection, overwrite }).await.context("the undo is incomplete")?;
            is_whole &= ask(&host, rest).await?.files.is_empty();
            report.machines.push(MachineFiles { machine: host.label().into(), changes });
        }
        let restored = |at: &MachineFiles| {
            at.changes.files.iter().map(|file| format!("{} on {}", file.path, at.machine)).collect::<Vec<_>>()
        };
        let restored: Vec<String> = report.machines.iter().flat_map(restored).collect();
        ensure!(
            paths.is_empty() || !restored.is_empty() || on_conflict == OnConflict::Keep,
            "turn {} left nothing to undo in {}; pick another with --turn, or all with --all",
            words::list(&report.turns),
            paths.join(", ")
        );
        for turn in turns.iter().filter(|_| is_whole) {
            conversation.update_changes(turn.checkpoint, |turn| turn.is_undone = true)?;
        }
        report.is_undone = is_whole;
        if !restored.is_empty() {
            conversation.append(&mut conversation.state(), vec![Item::notice(prompts::undone(&restored))])?;
        }
        Ok(report)
    }
}

/// What a typed path might mean on one machine.
fn spellings(path: &str, roots: &[&Workspace]) -> Vec<HostPath> {
    let below = |root: &&Workspace| root.path.join(path.trim_start_matches("./"));
    roots.iter().map(below).chain([path.into()]).collect()
}
