//! What a turn knows of the phased task that it is a part of.

use anyhow::Result;
use futures_util::future::BoxFuture;
use mework_conversation::prompts;
use mework_protocol::{ids::PhasedTaskId, phased::PhaseWork};
use mework_shared::HostPath;

use super::{Turn, call::tool::Tool};

/// The scheduler's rules for the conversations that work for it.
pub trait PhasePolicy: Send + Sync {
    /// Whatever the settings say, a tool that fails this is neither declared nor run.
    fn offers(&self, work: &PhaseWork, tool: &Tool) -> bool;

    /// The name of the skill that the work follows, and its text unless the catalog has one of that name.
    fn skill(&self, work: &PhaseWork) -> Option<(String, prompts::Prompt)>;

    fn confinement(&self, work: &PhaseWork) -> Confinement;

    fn note_written(&self, work: &PhaseWork, path: &HostPath) -> Result<()>;

    fn is_over_budget(&self, work: &PhaseWork) -> bool;

    /// For a task that a conversation dispatched.
    fn cancel(&self, task: PhasedTaskId) -> BoxFuture<'_, Result<()>>;
}

/// What calls may touch, beyond what the user's rules say. By default, anything.
#[derive(Default)]
pub struct Confinement {
    /// The one file that `write` and `edit` reach.
    pub only_file: Option<&'static str>,
    /// The model has been given that file's text, so it need not read it before changing it.
    pub knows_that_file: bool,
    pub commands_only_read: bool,
}

impl Turn {
    pub fn phase_work(&self) -> Option<PhaseWork> {
        self.conversation.state().record().phase_work.clone()
    }

    pub fn confinement(&self) -> Confinement {
        self.phase_work().map(|work| self.runtime.phases.confinement(&work)).unwrap_or_default()
    }

    pub fn note_written(&self, path: &HostPath) -> Result<()> {
        self.phase_work().map_or(Ok(()), |work| self.runtime.phases.note_written(&work, path))
    }
}
