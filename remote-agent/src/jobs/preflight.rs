//! Starting a process blocks the daemon's one thread until the program is loaded. So what a start will touch is first
//! touched on another thread, where a hung mount holds up only that call.

use std::{
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use mework_shared::{
    HostPath, Id,
    wire::{Fault, Sandbox},
};

use super::command;
use crate::{daemon::Daemon, files, paths, sandbox::Prepared, sys};

/// These two are Linux's own limits.
const MAX_INTERPRETERS: usize = 4;
const MAX_FIRST_LINE_BYTES: u64 = 256;

/// The real path of the folder in which `shell` is about to start.
pub async fn working_folder(daemon: &Arc<Daemon>, folder: &HostPath, shell: Option<String>) -> Result<PathBuf, Fault> {
    let own = daemon.clone();
    let named = folder.clone();
    let look = daemon.offload.read(folder.clone(), move |_| {
        own.folders.refuse_if_taken().map_err(Fault::failed)?;
        // This looks for the forwarded ssh-agent, whose socket may be in the home.
        own.environment.for_job();
        if let Ok(shell) = command::find_shell(&own, shell.as_deref()) {
            open_program(Path::new(shell.path.as_str()));
        }
        files::working_folder(&named)
    });
    look.await
}

/// A confined command is started by the agent's own program.
pub async fn prepare_sandbox(daemon: &Arc<Daemon>, sandbox: Sandbox, conversation: Id) -> Result<Prepared, Fault> {
    let own = daemon.clone();
    let prepare = daemon.offload.read(files::host_path(&paths::home()), move |_| {
        own.folders.refuse_if_taken().map_err(Fault::failed)?;
        own.folders.make().map_err(files::failed_at(own.folders.own()))?;
        open_program(&own.folders.program);
        Prepared::new(sandbox, conversation, &own.abilities, &own.folders, &own.environment.for_job())
    });
    prepare.await
}

/// Opens it and its interpreters, since NFS answers anything less from its cache. Only the wait matters: if one is
/// missing, the start says so.
pub fn open_program(program: &Path) {
    let mut next = interpreter_of(program);
    for _ in 0..MAX_INTERPRETERS {
        next = next.as_deref().and_then(interpreter_of);
    }
}

fn interpreter_of(program: &Path) -> Option<PathBuf> {
    let (file, _) = files::open(&sys::canonicalize(program).ok()?).ok()?;
    let mut start = Vec::new();
    file.take(MAX_FIRST_LINE_BYTES).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.trim_ascii_start();
    line.split(u8::is_ascii_whitespace).next().map(sys::path_from_bytes)
}
