//! What a new conversation's first turn needs of its workspaces, asked for in the round trip that opens them.

use std::{
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use mework_catalog::read::Ahead;
use mework_hosts::Host;
use mework_protocol::ids::ConversationId;
use mework_shared::HostPath;
use tokio_util::task::AbortOnDropHandle;

/// A message that takes longer finds the files read afresh.
const FRESH: Duration = Duration::from_secs(1);

/// It goes on while the conversation is made, since it waits for `git status`.
pub struct Reading(AbortOnDropHandle<Vec<Ahead>>);

#[derive(Default)]
pub struct ReadAhead(Mutex<Vec<(ConversationId, Instant, Reading)>>);

impl Reading {
    pub fn start(folders: Vec<(Host, HostPath)>) -> Self {
        let reading = async move {
            let levels = join_all(folders.iter().map(|(host, path)| Ahead::read(host, path.clone()))).await;
            levels.into_iter().flatten().collect()
        };
        Self(AbortOnDropHandle::new(tokio::spawn(reading)))
    }
}

impl ReadAhead {
    pub fn keep(&self, conversation: ConversationId, reading: Reading) {
        self.fresh().push((conversation, Instant::now(), reading));
    }

    /// What is missing, the turn reads itself.
    pub async fn take(&self, conversation: ConversationId) -> Vec<Ahead> {
        let found = self.fresh().extract_if(.., |(id, ..)| *id == conversation).next();
        match found {
            Some((_, _, Reading(reading))) => reading.await.unwrap_or_default(),
            None => Vec::new(),
        }
    }

    fn fresh(&self) -> MutexGuard<'_, Vec<(ConversationId, Instant, Reading)>> {
        let mut all = self.0.lock().unwrap();
        all.retain(|(_, at, _)| at.elapsed() < FRESH);
        all
    }
}
