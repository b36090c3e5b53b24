//! The undos that can still be redone. The hosts keep what each replaced.

use mework_protocol::ids::ConversationId;
use mework_shared::wire::{CheckpointId, RestoreId};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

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
