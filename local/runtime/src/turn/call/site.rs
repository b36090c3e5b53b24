//! What a host is told of the bounds of a call. Nothing in a workspace can widen them.

use mework_approvals::{
    Access, Call, EDIT, Machine, Policy, READ,
    shell::{Analysis, Surroundings},
};
use mework_catalog::{level::Level, selected::SelectedEntries};
use mework_config::context::Context;
use mework_formats::{hooks::Handler, lsp::LanguageServer, mcp::Transport};
use mework_hosts::{Host, SandboxConfig};
use mework_protocol::workspace::Workspace;
use mework_shared::{
    HostPath,
    wire::{PathLimits, Reach, Sandbox},
};

use super::{Halt, Running};
use crate::{Runtime, sandboxes::abilities};

const PROJECT_VARIABLES: [&str; 5] =
    ["${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "${workspaceFolder}", "${PWD}", "$PWD"];

/// One workspace of a conversation, with all that bears on what may be done there.
pub struct Site<'a> {
    pub runtime: &'a Runtime,
    pub context: &'a Context,
    pub workspaces: &'a [Workspace],
    pub workspace: &'a Workspace,
    pub selected: &'a SelectedEntries,
    /// As in [`crate::turn::setup::Setup`].
    pub sandbox_settings: &'a [(String, SandboxConfig)],
}

impl Running<'_> {
    pub fn site(&self) -> Site<'_> {
        let setup = &self.turn.setup;
        Site {
            runtime: &self.turn.runtime,
            context: &setup.starter.context,
            workspaces: &setup.workspaces,
            workspace: &self.workspace,
            selected: &setup.selected,
            sandbox_settings: &setup.sandbox_settings,
        }
    }

    pub fn sandbox(&self, host: &Host, reach: Reach) -> Result<Sandbox, Halt> {
        Ok(self.site().sandbox(&self.policy(Some(host))?, host, reach))
    }
}

impl Site<'_> {
    /// While the link is down it is not known, and then commands ask.
    pub fn abilities_of(&self, host: &Host) -> Machine {
        host.platform().map(|platform| abilities(&platform, self.workspaces, &self.workspace.key)).unwrap_or_default()
    }

    /// The conversation's workspaces on this machine.
    pub fn roots(&self) -> Vec<HostPath> {
        self.workspaces.iter().filter(|other| other.key == self.workspace.key).map(|other| other.path.clone()).collect()
    }

    pub fn analyse(&self, shell: &str, command: &str, folder: &HostPath) -> Analysis {
        let roots = self.roots();
        let workspaces: Vec<&str> = roots.iter().map(HostPath::as_str).collect();
        let surroundings =
            Surroundings { folder: folder.as_str(), home: self.workspace.home.as_str(), workspaces: &workspaces };
        let at = self.workspaces.iter().position(|other| other.is_same(self.workspace));
        let aliases = at.iter().flat_map(|at| &self.selected.findings[*at].aliases);
        let aliases: Vec<_> = aliases.filter(|alias| alias.shell == shell).collect();
        Analysis::of(shell, command, &surroundings).with_aliases(&aliases, &surroundings)
    }

    pub fn sandbox(&self, policy: &Policy, host: &Host, reach: Reach) -> Sandbox {
        let workspace = self.workspace.original().as_str();
        let network = policy.network_rules(Call { tool: "", access: Access::Free, machine: host.key(), workspace });
        let variables = self.own_sandbox_settings().flat_map(|settings| settings.variables.clone()).collect();
        Sandbox { reach, workspaces: self.roots(), paths: self.path_limits(policy), network, variables }
    }

    /// `reach` is what the judgement of its command gave. `temporary` names its temporary folder.
    pub fn launch(
        &self,
        policy: &Policy,
        host: &Host,
        declared: LanguageServer,
        reach: Option<Reach>,
        temporary: mework_shared::Id,
    ) -> mework_lsp::Launch {
        mework_lsp::Launch {
            declared,
            host: host.unattended(),
            root: self.workspace.path.clone(),
            hidden_variables: self.context.config.key_variables(),
            sandbox: reach.map(|reach| (self.sandbox(policy, host, reach), temporary)),
            is_for_the_sandboxed_level: policy.level == mework_approvals::Level::Sandboxed,
            owner: self.runtime.hosts.owner(),
        }
    }

    /// The general ones, and those under any name of this machine.
    fn own_sandbox_settings(&self) -> impl Iterator<Item = &SandboxConfig> {
        let own = self.sandbox_settings.iter().filter(|(machine, _)| *machine == self.workspace.key);
        [&self.context.config.sandbox].into_iter().chain(own.map(|(_, settings)| settings))
    }

    pub fn path_limits(&self, policy: &Policy) -> PathLimits {
        let data = self.runtime.machines.forbidden_on(&self.workspace.host);
        PathLimits {
            writable: self.own_sandbox_settings().flat_map(|settings| settings.writable.clone()).collect(),
            hidden: self.own_sandbox_settings().flat_map(|settings| settings.hidden.clone()).chain(data).collect(),
            scripts: self.selected_scripts(),
            unreadable: policy.guarded_globs(READ),
            unwritable: policy.guarded_globs(EDIT),
        }
    }

    /// The files on this machine that a selected hook or server runs, as far as its command names them.
    fn selected_scripts(&self) -> Vec<HostPath> {
        let selected = self.selected;
        let is_here = |level: &&Level| level.machine == self.workspace.machine;
        let mut scripts = Vec::new();
        for hook in &selected.hooks {
            // A global hook may run in any workspace.
            let places =
                selected.levels.iter().filter(|level| hook.level.workspace.is_none() || level.id == hook.level.id);
            for place in places.filter(is_here) {
                scripts.extend(self.scripts_of(&hook_line(&hook.thing), &place.root));
                if place.work_folder != place.root {
                    scripts.extend(self.scripts_of(&hook_line(&hook.thing), &place.work_folder));
                }
            }
        }
        for server in selected.servers.iter().filter(|server| is_here(&&server.level)) {
            if let Transport::Stdio { command, arguments, folder, .. } = &server.thing.transport {
                let folder = folder.as_deref().map_or(server.level.work_folder.clone(), HostPath::from);
                scripts.extend(self.scripts_of(&joined(command, arguments), &folder));
            }
        }
        for server in selected
            .language_servers
            .iter()
            .filter(|server| server.level.workspace.is_none() || is_here(&&server.level))
        {
            scripts
                .extend(self.scripts_of(&joined(&server.thing.program, &server.thing.arguments), &self.workspace.path));
        }
        scripts
    }

    fn scripts_of(&self, line: &str, folder: &HostPath) -> Vec<HostPath> {
        let home = self.workspace.home.as_str();
        let resolve = |script: String| {
            let script =
                PROJECT_VARIABLES.iter().fold(script, |text, variable| text.replace(variable, folder.as_str()));
            // What else a command substitutes at the start is most likely the repository's root.
            let from_root =
                script.strip_prefix(['$', '`']).filter(|_| !script.contains("HOME")).and_then(below_expansion);
            folder.resolve(&from_root.unwrap_or(&script).replace("${HOME}", home).replace("$HOME", home))
        };
        self.analyse("bash", line, folder).scripts().into_iter().map(resolve).collect()
    }
}

/// `a.sh` of `(git rev-parse --show-toplevel)/a.sh`.
fn below_expansion(text: &str) -> Option<&str> {
    let end = text.rfind([')', '}', '`']).unwrap_or(0);
    Some(text[end..].split_once('/')?.1)
}

fn hook_line(hook: &Handler) -> String {
    hook.arguments.as_ref().map_or(hook.command.clone(), |arguments| joined(&hook.command, arguments))
}

pub fn joined(program: &str, arguments: &[String]) -> String {
    shlex::try_join([program].into_iter().chain(arguments.iter().map(String::as_str))).unwrap_or_default()
}
