//! What a host is told of the bounds of a call. Nothing in a workspace can widen them.

use mework_approvals::{Access, Call, EDIT, Machine, Policy, READ};
use mework_catalog::level::Level;
use mework_formats::{hooks::Handler, mcp::Transport};
use mework_hosts::{Host, SandboxConfig};
use mework_shared::{
    HostPath,
    wire::{PathLimits, Reach, Sandbox},
};

use super::{Halt, Running};
use crate::sandboxes::abilities;

const PROJECT_VARIABLES: [&str; 4] = ["${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "${PWD}", "$PWD"];

impl Running<'_> {
    /// While the link is down it is not known, and then commands ask.
    pub(super) fn abilities_of(&self, host: &Host) -> Machine {
        let of_platform =
            host.platform().map(|platform| abilities(&platform, &self.turn.setup.workspaces, &self.workspace.key));
        of_platform.unwrap_or_default()
    }

    /// The conversation's workspaces on the call's machine.
    pub fn roots(&self) -> Vec<HostPath> {
        let here = self.turn.setup.workspaces.iter().filter(|other| other.key == self.workspace.key);
        here.map(|other| other.path.clone()).collect()
    }

    pub fn sandbox(&self, host: &Host, reach: Reach) -> Result<Sandbox, Halt> {
        let policy = self.policy(Some(host))?;
        let workspace = self.workspace.original().as_str();
        let network = policy.network_rules(Call { tool: "", access: Access::Free, machine: host.key(), workspace });
        let variables = self.sandbox_settings().flat_map(|settings| settings.variables.clone()).collect();
        Ok(Sandbox { reach, workspaces: self.roots(), paths: self.path_limits(&policy), network, variables })
    }

    /// The general ones, and those under any name of the call's machine.
    fn sandbox_settings(&self) -> impl Iterator<Item = &SandboxConfig> {
        let setup = &self.turn.setup;
        let own = setup.sandbox_settings.iter().filter(|(machine, _)| *machine == self.workspace.key);
        [&setup.starter.context.config.sandbox].into_iter().chain(own.map(|(_, settings)| settings))
    }

    pub fn path_limits(&self, policy: &Policy) -> PathLimits {
        let data = self.turn.runtime.machines.forbidden_on(&self.workspace.host);
        PathLimits {
            writable: self.sandbox_settings().flat_map(|settings| settings.writable.clone()).collect(),
            hidden: self.sandbox_settings().flat_map(|settings| settings.hidden.clone()).chain(data).collect(),
            scripts: self.selected_scripts(),
            unreadable: policy.denied_globs(READ),
            unwritable: policy.denied_globs(EDIT),
        }
    }

    /// The files on the call's machine that a selected hook or server runs, as far as its command names them.
    fn selected_scripts(&self) -> Vec<HostPath> {
        let selected = &self.turn.setup.selected;
        let is_here = |level: &&Level| level.machine == self.workspace.machine;
        let mut scripts = Vec::new();
        for hook in &selected.hooks {
            // A global hook may run in any workspace.
            let places =
                selected.levels.iter().filter(|level| hook.level.workspace.is_none() || level.id == hook.level.id);
            for place in places.filter(is_here) {
                scripts.extend(self.scripts_of(&hook_line(&hook.thing), &place.root));
            }
        }
        for server in selected.servers.iter().filter(|server| is_here(&&server.level)) {
            if let Transport::Stdio { command, arguments, folder, .. } = &server.thing.transport {
                let folder = folder.as_deref().map_or(server.level.root.clone(), HostPath::from);
                scripts.extend(self.scripts_of(&joined(command, arguments), &folder));
            }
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

fn joined(program: &str, arguments: &[String]) -> String {
    shlex::try_join([program].into_iter().chain(arguments.iter().map(String::as_str))).unwrap_or_default()
}
