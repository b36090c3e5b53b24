//! What a turn knows of the phased task that it is a part of.

use anyhow::Result;
use mework_shared::HostPath;

use super::Turn;
use crate::{
    Duty, Phase,
    phased::{artifacts::is_artifact, flush::MAX_LISTED_FILES},
};

impl Turn {
    pub fn duty(&self) -> Option<Duty> {
        self.conversation.state().record().duty.clone()
    }

    pub fn phase(&self) -> Option<Phase> {
        self.duty()?.phase
    }

    /// Verify must leave these alone too, though Git may not track them yet.
    pub fn note_written(&self, path: &HostPath) -> Result<()> {
        let Some(duty) = self.duty().filter(|duty| duty.phase == Some(Phase::Execute)) else { return Ok(()) };
        let task = self.engine.store.task(duty.task)?;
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
