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
    pump,
};
use crate::{daemon::Daemon, files};

pub fn start(daemon: &Daemon, id: RequestId, server: &Program, folder: &Path) -> Result<Arc<Job>, Fault> {
    let mut variables = daemon.environment.for_job();
    variables.retain(|name, _| server.inherited.iter().any(|inherited| name.eq_ignore_ascii_case(inherited)));
    variables.extend(server.variables.iter().map(|(name, value)| (name.into(), value.into())));
    let program: PathBuf = match server.program.contains(['/', '\\']) {
        true => files::absolute(&server.program.as_str().into(), folder),
        false => crate::environment::which(&variables, &server.program)
            .ok_or_else(|| Fault::failed(format!("{} is not installed, or not on PATH", server.program)))?,
    };
    let mut command = Command::new(&program);
    command.args(&server.arguments).current_dir(folder).env_clear().envs(variables);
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
