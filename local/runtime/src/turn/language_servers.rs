//! What a turn has to do with language servers, apart from the `lsp` tool. It starts none, and waits for none for long.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use mework_approvals::{Level, READ};
use mework_conversation::prompts;
use mework_lsp::{Edit, Server};
use mework_protocol::{files::CodeProblem, timeline::Item, workspace::Workspace};
use mework_shared::{
    HostPath, PathGlob,
    wire::{ChangedFile, Scope},
};

use super::{Turn, call::rules};

/// Errors that take longer come as a notice.
const EDIT_PATIENCE: Duration = Duration::from_millis(250);
const MAX_ERRORS_SHOWN: usize = 20;

/// `src/a.rs:3: error: …`
pub fn problem_line(path: &str, problem: &CodeProblem) -> String {
    let kind = if problem.is_error { "error" } else { "warning" };
    format!("{path}:{}: {kind}: {}", problem.start.line.saturating_add(1), problem.message)
}

pub fn shown<'a>(path: &'a HostPath, workspace: &Workspace) -> &'a str {
    path.below(&workspace.path).unwrap_or(path.as_str())
}

impl Turn {
    fn checking_servers(&self, workspace: &Workspace) -> Vec<Arc<Server>> {
        let mut servers = self.runtime.language_servers.running_in(&workspace.key, &workspace.path);
        servers.retain(|server| {
            server.launch().declared.reports_errors && self.setup.settings.panel.tools.contains("lsp")
        });
        servers
    }

    /// The endings of the files that a running server checks.
    pub fn checked_endings(&self, workspace: &Workspace) -> Vec<String> {
        let servers = self.checking_servers(workspace);
        servers.iter().flat_map(|server| server.launch().declared.languages.keys().cloned()).collect()
    }

    /// What the model is to be told after an edit's result. `scope` is one for reading.
    pub async fn check_edited(&self, workspace: &Workspace, scope: &Scope, files: Vec<ChangedFile>) -> Result<String> {
        let mut checks = Vec::new();
        for server in self.checking_servers(workspace) {
            let own = files
                .iter()
                .filter(|file| server.takes(&file.stamp.path) && file.stamp.path.below(&workspace.path).is_some());
            let edit = |file: &ChangedFile| {
                file.texts.clone().map(|(before, after)| Edit { stamp: file.stamp.clone(), before, after })
            };
            if own.clone().next().is_some() {
                checks.push(server.note_edits(self.conversation.id.0, scope.clone(), own.filter_map(edit).collect()));
            }
        }
        let _ = tokio::time::timeout(EDIT_PATIENCE, join_all(checks)).await;
        let mut text = String::new();
        if let errors @ [_, ..] = &self.take_new_errors(workspace)?[..] {
            text += &format!("\nNew errors:\n{}", errors.join("\n"));
        }
        Ok(text + &self.take_server_faults(workspace))
    }

    /// Each is also a warning for the user.
    pub fn take_server_faults(&self, workspace: &Workspace) -> String {
        let mut text = String::new();
        for fault in self.runtime.language_servers.take_faults(&workspace.key, &workspace.path) {
            let fault = self.runtime.redactor.redact(&fault);
            text += &format!("\n[{fault}\nIt reports no errors until an lsp call starts it again.]");
            self.authority.warn(fault);
        }
        text
    }

    /// False if there are none.
    pub(super) fn announce_new_errors(&self) -> Result<bool> {
        let mut errors = Vec::new();
        for (number, workspace) in (1..).zip(&self.setup.workspaces) {
            let own = self.take_new_errors(workspace)?;
            errors.extend(
                (!own.is_empty() && self.setup.workspaces.len() > 1).then(|| format!("In workspace {number}:")),
            );
            errors.extend(own);
        }
        if !errors.is_empty() {
            let text = self.runtime.redactor.redact(&errors.join("\n"));
            self.conversation
                .state()
                .append(vec![Item::notice(prompts::new_errors(&self.setup.selected.wording, &text))])?;
        }
        Ok(!errors.is_empty())
    }

    fn take_new_errors(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let servers = self.checking_servers(workspace);
        let mut errors: Vec<_> =
            servers.iter().flat_map(|server| server.take_new_errors(self.conversation.id.0)).collect();
        if !errors.is_empty() {
            let may_be_named = self.may_be_named_in(workspace)?;
            errors.retain(|(path, _)| may_be_named(path));
        }
        let mut lines: Vec<String> =
            errors.iter().map(|(path, error)| problem_line(shown(path, workspace), error)).collect();
        if lines.len() > MAX_ERRORS_SHOWN {
            let rest = lines.split_off(MAX_ERRORS_SHOWN);
            lines.push(format!("[And {} more. lsp's diagnostics lists a file's.]", rest.len()));
        }
        Ok(lines)
    }

    /// A server may have been started by a conversation that has other rules, and an error quotes its file.
    pub fn may_be_named_in(&self, workspace: &Workspace) -> Result<impl Fn(&HostPath) -> bool> {
        let policy = rules::policy(&self.runtime, &self.setup.starter.context, &self.authority.record())?;
        let mut denied = Vec::new();
        for glob in policy.denied_globs(READ) {
            denied.extend(PathGlob::all_of(
                &glob,
                Path::new(workspace.home.as_str()),
                &[workspace.path.as_str().into()],
            )?);
        }
        Ok(move |path: &HostPath| {
            path.below(&workspace.path).is_some() && !denied.iter().any(|glob| glob.covers(Path::new(path.as_str())))
        })
    }

    /// A server builds what is edited, so one that is not confined would be a way out of the sandbox.
    pub(super) fn end_unconfined_language_servers(&self, workspace: &Workspace) {
        if self.authority.state().record().settings.panel.security != Level::Sandboxed {
            return;
        }
        for name in self.runtime.language_servers.end_unconfined(&workspace.key, &workspace.path) {
            self.authority.warn(format!(
                "{name} ran outside the sandbox, so it was ended. It starts inside when it is next needed"
            ));
        }
    }
}
