//! The undos that can still be redone. The hosts keep what each replaced.

use anyhow::Result;
use jiff::Timestamp;
use mework_shared::wire::{CheckpointId, RestoreId, UNDO_IS_KEPT_FOR};
use serde::{Deserialize, Serialize};

use super::FileDoubt;
use crate::{Concern, Context, ConversationId, store::Part, words};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastUndo {
    pub id: RestoreId,
    /// A later one has a higher number.
    pub sequence: u32,
    /// Whose turns they were. The copy that a rewind or a handoff makes can redo them too.
    pub conversation: ConversationId,
    pub turns: Vec<(u32, CheckpointId)>,
    /// The keys of the machines that it was sent to.
    pub machines: Vec<String>,
    pub time: Timestamp,
    /// Some of what it replaced with the user's leave, which may exist nowhere else.
    pub only_copies: Vec<FileDoubt>,
}

impl Part for PastUndo {
    const KIND: &'static str = "undo";

    fn key(&self) -> String {
        self.id.to_string()
    }
}

impl PastUndo {
    pub fn turn_numbers(&self) -> Vec<u32> {
        self.turns.iter().map(|(number, _)| *number).collect()
    }
}

/// Only its conversation can redo an undo, so deleting that may put the only copy of a file out of reach.
pub fn confirm_forgetting(context: &Context, undos: Vec<PastUndo>) -> Result<()> {
    let recent = undos.into_iter().filter(|undo| undo.time + UNDO_IS_KEPT_FOR > Timestamp::now());
    let mut doubts: Vec<FileDoubt> = recent.flat_map(|undo| undo.only_copies).collect();
    if doubts.is_empty() {
        return Ok(());
    }
    let mut lines = vec!["An undo replaced what may be the only copy of these:".to_owned()];
    let mut files = Vec::new();
    for doubt in &mut doubts {
        doubt.reason = "was replaced by an undo, and only this conversation can bring it back".into();
        files.push(format!("{} {}", doubt.machine, doubt.path));
    }
    lines.extend(files.iter().map(|file| format!("  {}", words::on_one_line(file))));
    lines.push("Once the conversation is deleted, redo can't bring them back.".into());
    context.confirm(lines.join("\n"), Concern::Files { files, doubts, is_final: true })
}
