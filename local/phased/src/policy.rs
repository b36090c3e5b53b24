//! What the runtime is told about the conversations that work on a phased task.

use anyhow::Result;
use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::prompts;
use mework_protocol::{
    ids::PhasedTaskId,
    phased::{Phase, PhaseWork},
};
use mework_runtime::turn::{
    call::tool::Tool,
    phased::{Confinement, PhasePolicy},
};
use mework_shared::HostPath;

use crate::{
    Handle,
    artifacts::is_artifact,
    control,
    flush::MAX_LISTED_FILES,
    moves,
    phase::{artifact_of, built_in_skill, skill_name},
    phase_work,
};

pub struct Policy(pub Handle);

impl PhasePolicy for Policy {
    fn offers(&self, work: &PhaseWork, tool: &Tool) -> bool {
        phase_work::offers(work, tool)
    }

    fn skill(&self, work: &PhaseWork) -> Option<(String, prompts::Prompt)> {
        work.phase.map(|phase| (skill_name(phase), built_in_skill(phase)))
    }

    fn confinement(&self, work: &PhaseWork) -> Confinement {
        Confinement {
            only_file: work.phase.filter(|phase| *phase != Phase::Execute).map(artifact_of),
            // A plan that was sent back is in the first message.
            knows_that_file: work.phase == Some(Phase::Plan),
            commands_only_read: work.phase == Some(Phase::Research),
        }
    }

    /// Verify must leave these alone too, though Git may not track them yet.
    fn note_written(&self, work: &PhaseWork, path: &HostPath) -> Result<()> {
        if work.phase != Some(Phase::Execute) {
            return Ok(());
        }
        let scheduler = &self.0.scheduler()?;
        let task = scheduler.store.task(work.task)?;
        let written = &task.workings.written;
        let is_new = |path: &&str| !is_artifact(path) && !written.contains(*path) && written.len() < MAX_LISTED_FILES;
        let Some(path) = path.below(&task.workspace.path).filter(is_new) else { return Ok(()) };
        moves::alter(scheduler, task.id, |next| {
            next.task.workings.written.insert(path.into());
            Ok(())
        })
    }

    fn is_over_budget(&self, work: &PhaseWork) -> bool {
        let spent = || self.0.scheduler()?.store.paid_by(work.payer);
        work.budget.is_some_and(|budget| spent().is_ok_and(|spent| spent >= budget))
    }

    fn cancel(&self, task: PhasedTaskId) -> BoxFuture<'_, Result<()>> {
        async move {
            let scheduler = &self.0.scheduler()?;
            control::cancel(scheduler, &task.to_string()).await.map(drop)
        }
        .boxed()
    }
}
