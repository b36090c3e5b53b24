//! What a turn knows of the phased task that it is a part of.

use anyhow::Result;
use mework_protocol::phased::{Phase, PhaseWork};
use mework_shared::HostPath;

use super::Turn;
use crate::phased::{artifacts::is_artifact, flush::MAX_LISTED_FILES};

impl Turn {
    pub fn phase_work(&self) -> Option<PhaseWork> {
        self.conversation.state().record().phase_work.clone()
    }

    pub fn phase(&self) -> Option<Phase> {
        self.phase_work()?.phase
    }

    /// Verify must leave these alone too, though Git may not track them yet.
    pub fn note_written(&self, path: &HostPath) -> Result<()> {
        let Some(phase_work) = self.phase_work().filter(|phase_work| phase_work.phase == Some(Phase::Execute)) else {
            return Ok(());
        };
        let task = self.engine.store.task(phase_work.task)?;
        let (written, path) = (&task.workings.written, path.below(&task.workspace.path));
        let Some(path) =
            path.filter(|path| !is_artifact(path) && !written.contains(*path) && written.len() < MAX_LISTED_FILES)
        else {
            return Ok(());
        };
        self.engine.alter(task.id, |next| {
            next.task.workings.written.insert(path.into());
            Ok(())
        })
    }
}
