//! Keeps a conversation for an undo or a redo until the hosts are done, whatever becomes of the client.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_protocol::undo::OnConflict;
use tokio_util::sync::CancellationToken;

use crate::{Runtime, turn::claim::Claim};

/// A host that has not answered by then is out of reach, or stuck.
const PATIENCE_AFTER_STOP: Duration = Duration::from_secs(4);

pub struct Asked {
    pub context: Context,
    pub conversation: Arc<Conversation>,
    pub on_conflict: OnConflict,
}

pub struct Session {
    asked: Asked,
    has_touched_files: AtomicBool,
}

impl Session {
    /// Until [`Self::go_ahead`], `work` ends when the client leaves.
    pub async fn run<T, F>(
        runtime: &Arc<Runtime>,
        asked: Asked,
        work: impl FnOnce(Arc<Runtime>, Arc<Self>) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let claim = Claim::to_restore(runtime, &asked.conversation)?;
        let session = Arc::new(Self { asked, has_touched_files: AtomicBool::new(false) });
        let work = work(runtime.clone(), session.clone());
        let client_left = CancellationToken::new();
        let _while_the_client_waits = client_left.clone().drop_guard();
        let running = runtime.work.spawn(async move {
            let result = tokio::select! {
                result = work => result,
                error = session.give_up(claim.stop(), &client_left) => error,
            };
            drop(claim);
            result
        });
        running.await?
    }

    pub fn asked(&self) -> &Asked {
        &self.asked
    }

    /// The hosts are about to change files. Dropping the work would not keep them from it.
    pub fn go_ahead(&self) {
        tracing::info!(conversation = %self.asked.conversation.id, "restoring files");
        self.has_touched_files.store(true, SeqCst);
    }

    async fn give_up<T>(&self, stop: &CancellationToken, client_left: &CancellationToken) -> Result<T> {
        stop.run_until_cancelled(client_left.cancelled()).await;
        if !self.has_touched_files.load(SeqCst) {
            bail!("it was stopped, and nothing was changed");
        }
        stop.cancelled().await;
        tokio::time::sleep(PATIENCE_AFTER_STOP).await;
        bail!("it was stopped before every machine had answered, so it may be incomplete; repeat it to finish it")
    }
}
