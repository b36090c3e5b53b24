//! The level and the Plan switch, as Shift+Tab steps through them.

use anyhow::{Result, ensure};
use mework_approvals::Level;
use mework_protocol::{settings::Key, view::Overview};

use super::{Effect, commands};
use crate::session::{Declined, Session};

#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub level: Level,
    pub is_planning: bool,
}

impl Mode {
    pub fn of(overview: &Overview) -> Self {
        let settings = &overview.record.settings;
        Self { level: settings.panel.security, is_planning: settings.plan }
    }

    /// Plan mode comes with `first_level`, at which the stepping began, and not with one that was only passed.
    pub fn next(self, first_level: Level) -> Self {
        let level = match self.level {
            _ if self.is_planning => Level::Manual,
            Level::Manual => Level::AcceptEdits,
            Level::AcceptEdits => Level::Sandboxed,
            Level::Sandboxed => Level::Full,
            Level::Full => return Self { level: first_level, is_planning: true },
        };
        Self { level, is_planning: false }
    }
}

pub async fn set(session: &Session, overview: &Overview, mode: Mode) -> Result<Effect> {
    let is_at_work = overview.is_busy || overview.tasks.iter().any(|task| task.status == "running" && !task.is_by_user);
    // The user may only be on the way to Plan mode.
    if mode.level == Level::Full && Mode::of(overview).level != Level::Full && is_at_work {
        let warning = "The model is at work. At the level full, its calls run without asking, also one that waits.";
        ensure!(session.console.confirm(warning).await, Declined);
    }
    let plan = if mode.is_planning { "on" } else { "off" };
    commands::change(session, overview, vec![(Key::Security, mode.level.to_string()), (Key::Plan, plan.into())])
        .await?;
    Ok(Effect::Nothing)
}
