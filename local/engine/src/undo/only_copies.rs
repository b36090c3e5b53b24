//! What an undo or a redo has replaced with the user's leave, and may exist nowhere else.
//!
//! Only its conversation can bring that back, so deleting the conversation asks first.

use anyhow::Result;
use jiff::Timestamp;
use mework_shared::wire::{RestoreId, UNDO_IS_KEPT_FOR};
use serde::{Deserialize, Serialize};

use super::FileDoubt;
use crate::{Concern, Context, store::Part, words};

#[derive(Serialize, Deserialize)]
pub struct OnlyCopies {
    restore: RestoreId,
    time: Timestamp,
    way_back: WayBack,
    files: Vec<FileDoubt>,
}

#[derive(Serialize, Deserialize)]
pub enum WayBack {
    Redo,
    /// Of these turns.
    Undo(Vec<u32>),
}

impl Part for OnlyCopies {
    const KIND: &'static str = "only_copies";

    fn key(&self) -> String {
        self.restore.to_string()
    }
}

impl OnlyCopies {
    /// `None` if there are no such files.
    pub fn new(restore: RestoreId, way_back: WayBack, files: &[FileDoubt]) -> Option<Self> {
        (!files.is_empty()).then(|| Self { restore, time: Timestamp::now(), way_back, files: files.into() })
    }

    pub fn are_back_after_redoing(&self, undo: RestoreId) -> bool {
        self.restore == undo
    }

    pub fn are_back_after_undoing(&self, undone: &[u32]) -> bool {
        matches!(&self.way_back, WayBack::Undo(turns) if turns.iter().all(|turn| undone.contains(turn)))
    }
}

pub fn confirm_forgetting(context: &Context, all: Vec<OnlyCopies>) -> Result<()> {
    let recent = all.into_iter().filter(|copies| copies.time + UNDO_IS_KEPT_FOR > Timestamp::now());
    let mut doubts: Vec<FileDoubt> = recent.flat_map(|copies| copies.files).collect();
    if doubts.is_empty() {
        return Ok(());
    }
    let mut lines = vec!["An undo or a redo replaced what may be the only copy of these:".to_owned()];
    let mut files = Vec::new();
    for doubt in &mut doubts {
        doubt.reason = "was replaced, and only this conversation can bring it back".into();
        files.push(format!("{} {}", doubt.machine, doubt.path));
    }
    lines.extend(files.iter().map(|file| format!("  {}", words::on_one_line(file))));
    lines.push("Once the conversation is deleted, nothing can bring them back.".into());
    context.confirm(lines.join("\n"), Concern::Files { files, doubts, is_final: true })
}
