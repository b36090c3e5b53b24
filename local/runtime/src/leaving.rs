//! The user leaves a conversation, which ends its session for hooks.

use std::time::Duration;

use anyhow::Result;

use crate::Runtime;

/// The user waits to get their terminal back. Slower hooks go on without them.
const PATIENCE: Duration = Duration::from_millis(1_500);

pub async fn leave(runtime: &Runtime, id: &str) -> Result<()> {
    let conversation = runtime.conversations.latest_successor(id)?;
    if !conversation.state().is_busy() {
        let ending = runtime.work.spawn(runtime.sessions.end(conversation.id, "prompt_input_exit"));
        let _ = tokio::time::timeout(PATIENCE, ending).await;
    }
    Ok(())
}
