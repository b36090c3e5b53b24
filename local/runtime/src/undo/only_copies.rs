//! What an undo or a redo has replaced with the user's leave, and may exist nowhere else.
//!
//! Only its conversation can bring that back, so deleting the conversation asks first.

use anyhow::Result;
use jiff::Timestamp;
use mework_config::context::Context;
use mework_protocol::{
    confirmation::Concern,
    undo::{FileDoubt, TurnChanges},
    words,
};
use mework_shared::wire::{RestoreId, UNDO_IS_KEPT_FOR};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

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

    /// What a redo replaced is in its place only while its turns stay undone: the next redo replaces it again.
    fn are_back(&self, turns: &[TurnChanges]) -> bool {
        let is_undone = |number: &u32| turns.iter().any(|turn| turn.turn == *number && turn.is_undone);
        matches!(&self.way_back, WayBack::Undo(numbers) if numbers.iter().all(is_undone))
    }
}

pub fn confirm_forgetting(context: &Context, mut all: Vec<OnlyCopies>, turns: &[TurnChanges]) -> Result<()> {
    all.retain(|copies| copies.time + UNDO_IS_KEPT_FOR > Timestamp::now() && !copies.are_back(turns));
    let mut files = Vec::new();
    for doubt in all.iter().flat_map(|copies| &copies.files) {
        files.push(format!("{} {}", doubt.machine, doubt.path));
    }
    files.sort();
    files.dedup();
    if files.is_empty() {
        return Ok(());
    }
    let mut lines = vec!["An undo or a redo replaced what may be the only copy of these:".to_owned()];
    lines.extend(files.iter().map(|file| format!("  {}", words::on_one_line(file))));
    lines.push("Once the conversation is deleted, nothing can bring them back.".into());
    context.confirm(lines.join("\n"), Concern::OnlyCopies { files })
}
