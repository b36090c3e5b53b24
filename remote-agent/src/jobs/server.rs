//! An MCP server: a program whose stdio is exact, and that takes its children with it.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use mework_shared::{
    RequestId,
    wire::{Fault, Program},
};

use super::{
    job::{About, Job},
    preflight, pump,
};
use crate::{
    daemon::Daemon,
    environment::{self, Variables},
    files, paths,
};

/// Off the daemon's thread, since the program or a folder of `PATH` may be on a hung mount.
pub async fn find_program(daemon: &Arc<Daemon>, server: &Program, variables: Variables) -> Result<PathBuf, Fault> {
    let server = server.clone();
    let find = daemon.offload.read(server.folder.resolve(&server.program), move |_| {
        let name = server.program.as_str();
        let program = if name.contains(['/', '\\']) {
            paths::absolute(&name.into(), &files::real_folder(&server.folder)?)
        } else {
            environment::which(&variables, name)
                .ok_or_else(|| Fault::failed(format!("{name} is not installed, or not on PATH")))?
        };
        preflight::open_program(&program);
        Ok(program)
    });
    find.await
}

pub fn variables(daemon: &Daemon, server: &Program) -> Variables {
    let mut variables = daemon.environment.for_job();
    variables.retain(|name, _| server.inherited.iter().any(|inherited| name.eq_ignore_ascii_case(inherited)));
    variables.extend(server.variables.iter().map(|(name, value)| (name.into(), value.into())));
    variables
}

pub fn start(
    daemon: &Daemon,
    id: RequestId,
    server: &Program,
    program: &Path,
    folder: &Path,
) -> Result<Arc<Job>, Fault> {
    let mut command = Command::new(program);
    command.args(&server.arguments).current_dir(folder).env_clear().envs(variables(daemon, server));
    // Without its arguments, which may hold secrets.
    let about = |group: &_| About {
        owner: Some(server.owner.clone()),
        ..About::listed(id, "mcp", &server.program, folder, group)
    };
    let not_started = |error| Fault::failed(format!("can't start {}: {}", program.display(), files::cause(&error)));
    let (job, process, pumps) = pump::exact(command, about).map_err(not_started)?;
    let group = process.group.clone();
    pump::supervise(&job, process, pumps, daemon.folders.journal(), None, move |_| group.kill());
    Ok(job)
}
