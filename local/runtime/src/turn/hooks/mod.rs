//! A turn's hooks: those of one event run side by side, each on the machine that declares it.

mod condition;
mod env_file;
mod notifications;
pub mod runner;
pub mod sessions;
mod transcript;

use anyhow::Result;
use mework_conversation::prompts;
use mework_formats::{hook_output::HookDecision, hooks::Event};
use mework_protocol::timeline::Item;
use mework_shared::wire::Guard;

pub use self::runner::Happening;
use super::Turn;

impl Turn {
    /// What the hooks decided together. A halt is acted on here.
    pub(super) async fn fire(&self, happening: Happening<'_>) -> Result<HookDecision> {
        let (in_background, awaited) = self.hooks.due(&happening).into_iter().partition(|due| due.is_async());
        self.hooks.start(in_background);
        // What a formatter does to the turn's files is the turn's too.
        let guard = |workspace| self.open_checkpoint(workspace).map_or(Guard::None, Guard::Undo);
        let runs = self.stop.run_until_cancelled(self.hooks.run(awaited, guard)).await.unwrap_or_default();
        let mut all = HookDecision::default();
        let mut items = Vec::new();
        let mut env_files = Vec::new();
        for ran in runs {
            all = all.and(ran.decision);
            items.push(Item::Hook(ran.entry));
            env_files.extend(ran.env_file);
        }
        if items.is_empty() {
            return Ok(all);
        }
        let context = all.context.as_deref().filter(|_| all.halt.is_none() && all.block.is_none());
        items.extend(context.map(|text| Item::notice(prompts::hook_context(&self.setup.selected.wording, text))));
        self.conversation.state().append(items)?;
        self.stop.run_until_cancelled(self.take_variables(env_files)).await.transpose()?;
        let is_at_the_end = matches!(happening.event, Event::Stop | Event::SubagentStop);
        if let Some(reason) = all.halt.as_ref().filter(|_| !is_at_the_end) {
            self.halt(reason);
        }
        Ok(all)
    }

    /// Ends the turn as Stop would, but as a failure with this reason.
    pub(super) fn halt(&self, reason: &str) {
        let _ = self.halted.set(reason.into());
        self.stop.cancel();
    }

    /// Appends what hooks in the background have brought since the last request.
    pub(super) fn take_late_results(&self) -> Result<()> {
        match self.runtime.sessions.take_late_items(self.conversation.id) {
            items if items.is_empty() => Ok(()),
            items => self.conversation.state().append(items),
        }
    }
}
