//! `CLAUDE_ENV_FILE`: what `SessionStart` hooks export there becomes the variables that commands start with.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use mework_conversation::prompts;
use mework_hosts::calls;
use mework_protocol::{timeline::Item, words};
use mework_shared::wire::{Clipped, Command, Exported, Guard, Run, Session};

use super::runner::EnvFile;
use crate::turn::Turn;

const PATIENCE_MS: u64 = 30_000;

impl Turn {
    pub(super) async fn take_variables(&self, files: Vec<EnvFile>) -> Result<()> {
        let mut by_workspace: BTreeMap<usize, Vec<EnvFile>> = BTreeMap::new();
        for file in files {
            match file.workspace {
                Some(workspace) => by_workspace.entry(workspace).or_default().push(file),
                None => self.conversation.warn(format!(
                    "the hook {} ran on this machine, so its CLAUDE_ENV_FILE is not read. Give it \"runOn\": \"workspace\"",
                    file.hook
                )),
            }
        }
        let mut all = Vec::new();
        for (workspace, files) in by_workspace {
            match self.exports_of(workspace, &files).await {
                Ok(exported) => all.push((workspace, exported)),
                Err(error) => {
                    self.conversation.warn(format!("CLAUDE_ENV_FILE of the hook {}: {error:#}", files[0].hook))
                }
            }
        }
        if !all.is_empty() {
            self.set_variables(&all)?;
            self.runtime.sessions.note_variables(self.conversation.id, all);
        }
        Ok(())
    }

    /// For a subagent, which has no `SessionStart` of its own.
    pub(in crate::turn) fn inherit_variables(&self) -> Result<()> {
        self.set_variables(&self.runtime.sessions.variables(self.authority.id))
    }

    /// The files run outside any sandbox, so they get nothing that a model's commands have exported.
    async fn exports_of(&self, workspace: usize, files: &[EnvFile]) -> Result<Exported> {
        let place = &self.setup.workspaces[workspace];
        let shell =
            place.shells.iter().find(|shell| *shell != "powershell").context("that machine has no such shell as sh")?;
        let source = |file: &EnvFile| Ok(format!(". {0}; rm -f {0}", shlex::try_quote(file.path.as_str())?));
        let command = Command {
            shell: Some(shell.clone()),
            text: format!("set -a; {}", files.iter().map(source).collect::<Result<Vec<_>>>()?.join("; ")),
            folder: place.path.clone(),
            hidden_variables: self.setup.starter.context.config.key_variables(),
        };
        let host = self.setup.host(workspace).await?;
        let ticket = host.ticket().await?;
        let _release = host.release_on_drop(ticket.id);
        let plain = Run::plain(ticket, command, self.spill(), PATIENCE_MS);
        let report =
            host.work(calls::run(Run { session: Some(Session::default()), guard: Guard::Harmless, ..plain })).await?;
        ensure!(report.exit.is_some(), "it did not end in {} s", PATIENCE_MS / 1_000);
        let (Clipped::Whole(said) | Clipped::Spilled { start: said, .. }) = &report.output;
        let complaint = self.runtime.redactor.redact(said.trim());
        if !complaint.is_empty() {
            self.conversation
                .warn(format!("the shell that read CLAUDE_ENV_FILE said: {}", words::shorten(&complaint, 500)));
        }
        let exported = report.exported.context("the shell that read it ended before it had listed its variables")?;
        if !exported.left_out.is_empty() {
            self.conversation
                .warn(format!("of CLAUDE_ENV_FILE, commands don't get {}", words::list(&exported.left_out)));
        }
        let shown = exported.shown.iter().map(|line| self.runtime.redactor.redact(line)).collect();
        Ok(Exported { shown, ..exported })
    }

    fn set_variables(&self, all: &[(usize, Exported)]) -> Result<()> {
        let mut state = self.conversation.state();
        for (at, exported) in all {
            let Some(workspace) = self.setup.workspaces.get(*at) else { continue };
            let known = state.shell_variables(workspace);
            // A conversation that goes on has them already, with its own.
            if exported.shown.iter().all(|line| known.shown.contains(line)) {
                continue;
            }
            state.set_trusted_variables(workspace, exported.id, exported.shown.clone())?;
            if known.id.is_some() {
                let text = "The variables that earlier commands exported have been replaced. Set again what you need.";
                state.append(vec![Item::notice(prompts::hook_context(&self.setup.selected.wording, text))])?;
            }
        }
        Ok(())
    }
}
