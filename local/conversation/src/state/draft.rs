//! The draft goes from project to project. It takes along only what the user has put into it, and never Full access.

use anyhow::{Result, bail};
use mework_approvals::Level;
use mework_protocol::{
    problem::Problem, projects::Project, settings::Settings, workspace::Workspace, written::Written,
};
use mework_store::panel::for_workspaces;

use super::{State, update::Update};
use crate::Conversation;

pub struct DraftStart {
    /// `None` for the settings last used.
    pub preset: Option<String>,
    pub settings: Settings,
    pub template: Vec<Written>,
}

impl State {
    fn has_unsent_text(&self) -> bool {
        let typed = self.composer();
        !typed.text.trim().is_empty() || !typed.images.is_empty()
    }
}

impl Conversation {
    /// False if its first message has just been sent, or is on its way.
    pub(crate) fn move_draft_to(&self, project: &Project, start: &DraftStart) -> Result<bool> {
        let mut state = self.state();
        let moves = state.record.project != project.id;
        if !state.record.is_draft || !state.activity.is_idle() {
            return Ok(state.record.is_draft && !moves);
        }
        let mut update = Update::of(&state);
        if moves {
            if let Some(worktree) = state.record.worktree() {
                bail!(Problem::DraftHoldsWork { conversation: self.id, branch: worktree.branch.clone() });
            }
            let is_own = |own: &&Workspace| own.is_added && !project.workspaces.iter().any(|other| other.is_same(own));
            let added = state.record.workspaces.iter().filter(is_own);
            update.record.project = project.id;
            if state.record.settings.panel.security == Level::Full {
                update.record.settings.panel.security = start.settings.panel.security;
            }
            update.record.set_workspaces(project.workspaces.iter().chain(added).cloned().collect());
        }
        // Settings that came from one project, and that the user did not choose, never go to another.
        if state.record.is_untouched && (moves || !state.has_unsent_text()) {
            let panel = for_workspaces(start.settings.panel.clone(), &update.record.workspaces);
            update.record.settings = Settings { panel, ..start.settings.clone() };
            update.record.preset.clone_from(&start.preset);
            update.start_over_with(&state, &start.template);
        }
        state.commit(update)?;
        state.announce();
        Ok(true)
    }
}
