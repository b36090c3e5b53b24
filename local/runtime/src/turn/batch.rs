//! Runs the calls of one reply: side by side where that can't change what they do, and otherwise in order.

use anyhow::Result;
use futures_util::future::join_all;
use mework_protocol::workspace::Workspace;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{
    Turn,
    call::{PendingCall, siblings::Siblings, tool::Parsed},
};

/// Each may be a file of 32 MiB that waits in memory for the decoder.
const IMAGE_READS_AT_ONCE: usize = 2;

struct Footprint<'a> {
    /// `None` for a call that is about no one machine.
    machine: Option<&'a str>,
    writes: bool,
}

impl Footprint<'_> {
    fn must_follow(&self, earlier: &Self) -> bool {
        let may_share_a_machine = self.machine.zip(earlier.machine).is_none_or(|(one, other)| one == other);
        (self.writes && earlier.writes) || (may_share_a_machine && (self.writes || earlier.writes))
    }
}

fn footprint<'a>(call: &Parsed, workspaces: &'a [Workspace]) -> Footprint<'a> {
    let writes = call.action.has_effects(&call.tool);
    Footprint { machine: call.tool.acts_on_a_workspace().then(|| workspaces[call.workspace].key.as_str()), writes }
}

impl Turn {
    /// Every call has its result when this returns, even after Stop.
    pub(super) async fn run_calls(&self, calls: Vec<PendingCall>) -> Result<()> {
        *self.siblings() = Siblings::new(&calls);
        let footprints: Vec<_> = calls
            .iter()
            .map(|call| call.parsed.as_ref().ok().map(|parsed| footprint(parsed, &self.setup.workspaces)))
            .collect();
        let done: Vec<_> = calls.iter().map(|_| CancellationToken::new()).collect();
        let (footprints, done) = (&footprints, &done);
        let image_reads = &Semaphore::new(IMAGE_READS_AT_ONCE);
        let runs = calls.iter().enumerate().map(|(at, call)| async move {
            let _done = done[at].drop_guard_ref();
            for earlier in 0..at {
                if footprints[at]
                    .as_ref()
                    .zip(footprints[earlier].as_ref())
                    .is_some_and(|(own, earlier)| own.must_follow(earlier))
                {
                    done[earlier].cancelled().await;
                }
            }
            let _permit = match &call.parsed {
                Ok(parsed) if parsed.action.reads_a_picture_or_pdf() => Some(image_reads.acquire().await?),
                _ => None,
            };
            self.run_call(call).await
        });
        join_all(runs).await.into_iter().collect()
    }
}
