//! What a new conversation's first turn needs of its workspaces, read in the round trip that opens them.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use mework_catalog::read::Ahead;
use mework_protocol::ids::ConversationId;

/// A message that takes longer finds the files read afresh.
const FRESH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct ReadAhead(Mutex<Vec<(ConversationId, Instant, Vec<Ahead>)>>);

impl ReadAhead {
    pub fn keep(&self, conversation: ConversationId, levels: Vec<Ahead>) {
        let mut all = self.0.lock().unwrap();
        all.retain(|(_, at, _)| at.elapsed() < FRESH);
        all.push((conversation, Instant::now(), levels));
    }

    pub fn take(&self, conversation: ConversationId) -> Vec<Ahead> {
        let mut all = self.0.lock().unwrap();
        all.retain(|(_, at, _)| at.elapsed() < FRESH);
        all.extract_if(.., |(id, ..)| *id == conversation).flat_map(|(_, _, levels)| levels).collect()
    }
}
