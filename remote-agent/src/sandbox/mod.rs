//! Commands that the kernel confines. [`crate::places`] says which paths they get, a [`Gate`] decides their
//! connections, and each system's module makes its kernel hold them to both.

mod gate;
mod git;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "seatbelt.rs")]
mod kernel;
mod plan;
mod proxy;
mod upstream;
mod variables;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use mework_shared::{
    Id, RequestId,
    wire::{Fault, Mechanism, Reach, Sandbox},
};

pub use self::{
    gate::{Gate, Gates},
    kernel::{check_from_inside, enter, probe},
    plan::Abilities,
};
use self::{
    plan::{Launch, Plan},
    proxy::Proxy,
    upstream::Upstream,
};
use crate::{disk, environment::Variables, files, folders::Folders, places::Layout, sys};

const KEEP_TEMPORARY_FILES: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// All that is needed to start one confined command.
pub struct Prepared {
    sandbox: Sandbox,
    conversation: Id,
    mechanism: Mechanism,
    layout: Layout,
    temporary: PathBuf,
    /// The folder of a wrapper for Git, if one is needed.
    git: Option<PathBuf>,
    upstream: Upstream,
}

/// A confined command that is about to start.
pub struct Entrance {
    launch: Launch,
    reach: Reach,
    temporary: PathBuf,
    git: Option<PathBuf>,
    kept_variables: Vec<String>,
    gate: Arc<Gate>,
}

impl Prepared {
    /// It reads the disk. A host that can't confine the command refuses it.
    pub fn new(
        sandbox: Sandbox,
        conversation: Id,
        abilities: &Abilities,
        folders: &Folders,
        variables: &Variables,
    ) -> Result<Self, Fault> {
        let mechanism = abilities.mechanism_for(sandbox.reach);
        let mechanism =
            mechanism.ok_or_else(|| Fault::failed("the command was not run: this host can't confine it"))?;
        let temporary = folders.temporary(conversation);
        for folder in [&temporary, &folders.spills_of(conversation)] {
            fs::create_dir_all(folder).map_err(files::failed_at(folder))?;
        }
        // An earlier command may have changed its mode.
        sys::make_private(&temporary).map_err(files::failed_at(&temporary))?;
        let layout = Layout::of(&sandbox, conversation, folders, variables)?;
        let spills = folders.spills_of(conversation);
        let git = git::wrapper_for(&layout, &sandbox.workspaces, &spills).map_err(files::failed_at(&spills))?;
        Ok(Self { sandbox, conversation, mechanism, layout, temporary, git, upstream: Upstream::of(variables) })
    }

    pub fn open(self, job: RequestId, gates: &Gates, agent: &Path) -> io::Result<Entrance> {
        let Self { sandbox, conversation, mechanism, layout, temporary, git, upstream } = self;
        let reach = sandbox.reach;
        let gate = gates.open(job, reach, sandbox.network);
        let plan = Plan { mechanism, reach, conversation, layout };
        let launch = kernel::launch(agent, plan, Proxy::new(gate.clone(), upstream))?;
        Ok(Entrance { launch, reach, temporary, git, kept_variables: sandbox.variables, gate })
    }
}

impl Entrance {
    /// The words that go before the shell's.
    pub fn wrapper(&self) -> Vec<PathBuf> {
        self.launch.wrapper.clone()
    }

    pub fn temporary(&self) -> &Path {
        &self.temporary
    }
}

/// Gives a command its input, and if it is to be confined, its variables.
pub fn start_in(entrance: Option<Entrance>, command: &mut Command, input: Option<File>) -> Option<Arc<Gate>> {
    let Some(entrance) = entrance else {
        command.stdin(input.map_or(Stdio::null(), Stdio::from));
        return None;
    };
    variables::set(command, entrance.reach, &entrance.temporary, entrance.launch.proxy, &entrance.kept_variables);
    if let Some(folder) = &entrance.git {
        git::put_first_on_path(command, folder);
    }
    command.stdin(entrance.launch.stdin);
    if let Some(input) = input {
        kernel::pass_input(command, input);
    }
    Some(entrance.gate)
}

/// Each command writes a note in its conversation's folder, so the folder's time is that of its last use.
pub fn tidy(folders: &Folders) {
    for folder in disk::children(&folders.temporaries()) {
        if disk::is_older(&folder, KEEP_TEMPORARY_FILES) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
