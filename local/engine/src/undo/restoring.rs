//! One undo or redo, on all of its machines. Every machine is looked at before a file on any is touched.

use anyhow::{Context as _, Result, bail, ensure};
use mework_hosts::Host;
use mework_shared::{
    HostPath, Id,
    wire::{Doubt, Outcome, RestoreId, Restored, Selection, UndoWork, Work},
};

use super::{FileDoubt, FileReport, MachineFiles, OnConflict};
use crate::{Concern, Context, Conversation, words};

const MAX_DOUBTS_IN_A_QUESTION: usize = 20;

/// One machine's share of it.
pub struct Share {
    pub host: Host,
    /// The machine's key.
    pub key: String,
    pub selection: Selection,
}

pub struct Restoring {
    id: RestoreId,
    owner: Id,
    /// Each with the paths that the user has agreed to.
    shares: Vec<(Share, Vec<HostPath>)>,
}

pub fn require_idle(context: &Context, conversation: &Conversation, deed: &str) -> Result<()> {
    context.surroundings.require_user(deed)?;
    let state = conversation.state();
    ensure!(state.turn.is_none(), "a turn is running; stop it first");
    if let Some(delegates) = state.delegates() {
        bail!("subagents are at work in these files; stop them first: {delegates}");
    }
    Ok(())
}

impl Restoring {
    /// Fails with a question if a host has doubts that the user has not heard. `verb` is "Undo" or "Redo".
    pub async fn prepare(
        context: &Context,
        verb: &str,
        owner: Id,
        shares: Vec<Share>,
        on_conflict: OnConflict,
    ) -> Result<Self> {
        let mut all_doubts = Vec::new();
        let mut prepared = Vec::new();
        for share in shares {
            let mut doubts = preview(&share).await?;
            if on_conflict == OnConflict::Keep {
                doubts.clear();
            }
            all_doubts.extend(doubts.iter().map(|doubt| FileDoubt {
                machine: share.host.label().into(),
                path: doubt.path.clone(),
                reason: doubt.reason.to_string(),
            }));
            prepared.push((share, doubts.into_iter().map(|doubt| doubt.path).collect()));
        }
        if !all_doubts.is_empty() {
            let files = all_doubts.iter().map(|doubt| format!("{} {}", doubt.machine, doubt.path)).collect();
            context.confirm(question(verb, &all_doubts), Concern::Files { files, doubts: all_doubts })?;
        }
        Ok(Self { id: RestoreId::random(), owner, shares: prepared })
    }

    pub fn id(&self) -> RestoreId {
        self.id
    }

    /// `before` and `after` get each machine's key.
    pub async fn run(
        self,
        mut before: impl FnMut(&str) -> Result<()>,
        mut after: impl FnMut(&str, &Restored) -> Result<()>,
    ) -> Result<Vec<MachineFiles>> {
        let mut machines = Vec::new();
        for (Share { host, key, selection }, agreed) in self.shares {
            before(&key)?;
            let work = UndoWork::Restore { id: self.id, owner: self.owner, selection, agreed };
            let outcome = host.work(Work::Undo(work)).await.context("it is incomplete, and can be repeated")?;
            let Outcome::Restored(restored) = outcome else { return Err(host.unexpected_answer().into()) };
            after(&key, &restored)?;
            machines.push(MachineFiles { machine: host.label().into(), changes: restored.changes });
        }
        Ok(machines)
    }
}

async fn preview(share: &Share) -> Result<Vec<Doubt>> {
    match share.host.work(Work::Undo(UndoWork::Preview(share.selection.clone()))).await? {
        Outcome::Doubts(doubts) => Ok(doubts),
        _ => Err(share.host.unexpected_answer().into()),
    }
}

fn question(verb: &str, doubts: &[FileDoubt]) -> String {
    let mut lines = vec![format!("{verb} needs your word, because:")];
    for FileDoubt { machine, path, reason } in doubts.iter().take(MAX_DOUBTS_IN_A_QUESTION) {
        lines.push(format!("  {machine} {path} {reason}"));
    }
    if doubts.len() > MAX_DOUBTS_IN_A_QUESTION {
        let more = (doubts.len() - MAX_DOUBTS_IN_A_QUESTION) as u64;
        lines.push(format!("  and {} like these", words::count(more, "more path")));
    }
    let way_back = if verb == "Undo" { "redo" } else { "undo" };
    lines.push(format!("If you go on, what it replaces is kept, and {way_back} brings it back."));
    lines.join("\n")
}

/// For the model.
pub fn restored_files(report: &FileReport) -> Vec<String> {
    let mut files = Vec::new();
    for at in &report.machines {
        files.extend(at.changes.files.iter().map(|file| format!("{} on {}", file.path, at.machine)));
    }
    files
}
