//! The end of a transport's stderr, which is usually the real reason for a failure.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{ErrorKind, agents::WINDOWS_UNSUPPORTED, carry::Log, error::Failure, wsl};

#[derive(Clone, Default)]
pub struct Complaints {
    tail: Log,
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
        self.tail.add(bytes);
    }

    /// Adds what the host said, on stderr and in `stdout`, to a failure.
    pub async fn explain(&self, failure: Failure, stdout: &[u8]) -> Failure {
        let _ = tokio::time::timeout(Duration::from_millis(500), self.ended.cancelled()).await;
        let stderr = self.tail.bytes();
        let stdout = &stdout[stdout.len().saturating_sub(Log::KEPT_BYTES)..];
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
