//! The end of a transport's stderr, which is usually the real reason for a failure.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mework_shared::Tape;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{ErrorKind, agents::WINDOWS_UNSUPPORTED, error::Failure, wsl};

const KEPT_BYTES: u64 = 2_000;

#[derive(Clone, Default)]
pub struct Complaints {
    tail: Arc<Mutex<Tape>>,
    ended: CancellationToken,
}

impl Complaints {
    /// For a transport without a stderr.
    pub fn none() -> Self {
        let complaints = Self::default();
        complaints.ended.cancel();
        complaints
    }

    pub fn collect(mut stderr: impl AsyncRead + Send + Unpin + 'static) -> Self {
        let complaints = Self::default();
        let own = complaints.clone();
        tokio::spawn(async move {
            let (_open, mut buffer) = (own.open_until_dropped(), [0; 1024]);
            while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
                own.add(&buffer[..count]);
            }
        });
        complaints
    }

    pub fn open_until_dropped(&self) -> DropGuard {
        self.ended.clone().drop_guard()
    }

    pub fn add(&self, bytes: &[u8]) {
        let mut tail = self.tail.lock().unwrap();
        tail.push(bytes);
        let keep_from = tail.end().saturating_sub(KEPT_BYTES);
        tail.release(keep_from);
    }

    /// Adds what the host said, on stderr and in `stdout`, to a failure.
    pub async fn explain(&self, failure: Failure, stdout: &[u8]) -> Failure {
        let _ = tokio::time::timeout(Duration::from_millis(500), self.ended.cancelled()).await;
        let stderr = self.tail.lock().unwrap().read(0, usize::MAX);
        let stdout = &stdout[stdout.len().saturating_sub(KEPT_BYTES as usize)..];
        let said = format!("{}\n{}", wsl::decode(stdout).trim(), wsl::decode(&stderr).trim());
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let kind = match said.trim() {
            "" => return failure,
            // cmd's and PowerShell's words for a missing `sh`.
            _ if has(&["is not recognized as"]) => return ErrorKind::Unusable.because(WINDOWS_UNSUPPORTED),
            _ if has(&["Permission denied (", "Host key verification failed", "Too many authentication"]) => {
                ErrorKind::Refused
            }
            _ if has(&["mework-agent: "]) => ErrorKind::Unusable,
            _ => failure.kind,
        };
        kind.because(format!("{}. It said:\n  {}", failure.cause, said.trim().lines().collect::<Vec<_>>().join("\n  ")))
    }
}
