//! What a search of conversations finds.

use mework_shared::wire::Snippet;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::ids::ConversationId;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct SearchResults {
    /// One for each conversation, the latest first.
    pub matches: Vec<SearchMatch>,
    /// How many more conversations match.
    pub left_out: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct SearchMatch {
    pub conversation: ConversationId,
    /// The latest message that matches. `None` if only the title does.
    pub entry: Option<u32>,
    pub snippet: Option<Snippet>,
}
