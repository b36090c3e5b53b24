//! One undo or redo, on all of its machines. Every machine is looked at before a file on any is touched.

use anyhow::{Context as _, Result};
use mework_config::context::Context;
use mework_hosts::{Host, calls};
use mework_protocol::{
    confirmation::Concern,
    undo::{FileDoubt, FileReport, MachineFiles, OnConflict},
    words,
};
use mework_shared::{
    HostPath, Id,
    wire::{Doubt, Reason, RestoreId, Restored, Selection},
};

use super::only_copies::{OnlyCopies, WayBack};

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
    /// Each with the paths that the user has to agree to.
    shares: Vec<(Share, Vec<HostPath>)>,
    doubts: Vec<FileDoubt>,
    /// The first few about what may exist nowhere else.
    only_copies: Vec<FileDoubt>,
    /// Something can't be kept.
    is_final: bool,
}

impl Restoring {
    pub async fn prepare(owner: Id, shares: Vec<Share>, on_conflict: OnConflict) -> Result<Self> {
        let mut restoring = Self {
            id: RestoreId::random(),
            owner,
            shares: Vec::new(),
            doubts: Vec::new(),
            only_copies: Vec::new(),
            is_final: false,
        };
        for share in shares {
            let mut doubts = share.host.work(calls::preview_restore(share.selection.clone())).await?;
            if on_conflict == OnConflict::Keep {
                doubts.clear();
            }
            for Doubt { path, reason } in &doubts {
                let doubt =
                    FileDoubt { machine: share.host.label().into(), path: path.clone(), reason: reason.to_string() };
                if reason.may_be_only_copy() && restoring.only_copies.len() < MAX_DOUBTS_IN_A_QUESTION {
                    restoring.only_copies.push(doubt.clone());
                }
                restoring.is_final |= *reason == Reason::CantKeep;
                restoring.doubts.push(doubt);
            }
            restoring.shares.push((share, doubts.into_iter().map(|doubt| doubt.path).collect()));
        }
        Ok(restoring)
    }

    /// They come before the hosts' own.
    pub fn add_doubts(&mut self, doubts: Vec<FileDoubt>) {
        self.doubts.splice(..0, doubts);
    }

    /// Fails with a question if there are doubts that the user has not heard. `verb` is "Undo" or "Redo".
    pub fn confirm(&self, context: &Context, verb: &str) -> Result<()> {
        if self.doubts.is_empty() {
            return Ok(());
        }
        let files = self.doubts.iter().map(|doubt| format!("{} {}", doubt.machine, doubt.path)).collect();
        let concern = Concern::Files { files, doubts: self.doubts.clone(), is_final: self.is_final };
        context.confirm(question(verb, &self.doubts, self.is_final), concern)
    }

    pub fn id(&self) -> RestoreId {
        self.id
    }

    pub fn only_copies(&self, way_back: WayBack) -> Option<OnlyCopies> {
        OnlyCopies::new(self.id, way_back, &self.only_copies)
    }

    pub fn is_final(&self) -> bool {
        self.is_final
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
            let restore = calls::restore(self.id, self.owner, selection, agreed);
            let restored = host.work(restore).await.context("it is incomplete, and can be repeated")?;
            after(&key, &restored)?;
            machines.push(MachineFiles { machine: host.label().into(), changes: restored.changes });
        }
        Ok(machines)
    }
}

fn question(verb: &str, doubts: &[FileDoubt], is_final: bool) -> String {
    let mut lines = vec![format!("{verb} needs your word, because:")];
    for FileDoubt { machine, path, reason } in doubts.iter().take(MAX_DOUBTS_IN_A_QUESTION) {
        lines.push(words::on_one_line(&format!("  {machine} {path} {reason}")));
    }
    if doubts.len() > MAX_DOUBTS_IN_A_QUESTION {
        let more = (doubts.len() - MAX_DOUBTS_IN_A_QUESTION) as u64;
        lines.push(format!("  and {} like these", words::count(more, "more path")));
    }
    let way_back = if verb == "Undo" { "redo" } else { "undo" };
    lines.push(if is_final {
        format!("If you go on, {way_back} can't bring all of it back. Make room in the host's home folder first.")
    } else {
        format!("If you go on, what it replaces is kept, and {way_back} brings it back.")
    });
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
