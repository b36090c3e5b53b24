//! A language server: a program whose stdio is exact, with a command's environment and a command's sandbox.

use std::{
    io,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use mework_shared::{
    RequestId,
    wire::{Channel, Fault, LanguageServer},
};

use super::{
    job::{About, Job},
    log::Keep,
    preflight,
    pump::{self, Pump},
    server,
};
use crate::{
    daemon::Daemon,
    files,
    sandbox::{self, Prepared},
    sys::{self, Process},
};

pub struct Ready {
    program: PathBuf,
    sandbox: Option<Prepared>,
}

pub async fn prepare(daemon: &Arc<Daemon>, server: &LanguageServer) -> Result<Ready, Fault> {
    let program = server::find_program(daemon, &server.program, daemon.environment.for_job()).await?;
    let sandbox = match server.sandbox.clone() {
        Some((sandbox, id)) => Some(preflight::prepare_sandbox(daemon, sandbox, id).await?),
        None => None,
    };
    Ok(Ready { program, sandbox })
}

pub fn start(
    daemon: &Daemon,
    id: RequestId,
    server: &LanguageServer,
    ready: Ready,
    folder: &Path,
) -> Result<Arc<Job>, Fault> {
    let Ready { program, sandbox } = ready;
    let declared = &server.program;
    let start = || {
        let entrance = sandbox.map(|sandbox| sandbox.open(id, &daemon.gates, &daemon.folders.program)).transpose()?;
        let mut words = Vec::new();
        if let Some(entrance) = &entrance {
            // Its own variables must not reach the program that confines it.
            words = entrance.wrapper();
            words.push("/usr/bin/env".into());
            words.extend(declared.variables.iter().map(|(name, value)| format!("{name}={value}").into()));
        }
        words.push(program.clone());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).args(&declared.arguments).current_dir(folder);
        command.env_clear().envs(daemon.environment.for_job());
        for name in &server.hidden_variables {
            command.env_remove(name);
        }
        if entrance.is_none() {
            command.envs(declared.variables.iter().cloned());
        }
        let (input_end, input) = io::pipe()?;
        let (stdout, stdout_end) = io::pipe()?;
        let (stderr, stderr_end) = io::pipe()?;
        let gate = sandbox::start_in(entrance, &mut command, Some(sys::file_of(input_end)));
        let (_, process) = Process::spawn(command.stdout(stdout_end).stderr(stderr_end))?;
        // Nobody is asked about its connections. Those that a rule allows are made.
        if let Some(gate) = &gate {
            gate.close();
        }
        let listed = About::listed(id, "lsp", &declared.program, folder, &process.group);
        let job = Job::new(About { owner: Some(declared.owner.clone()), gate, ..listed }, Keep::Everything);
        pump::feed(&job, input);
        let pumps =
            vec![Pump::from_pipe(&job, Channel::Stdout, stdout), Pump::from_pipe(&job, Channel::Stderr, stderr)];
        let group = process.group.clone();
        pump::supervise(&job, process, pumps, daemon.folders.journal(), None, move |_| group.kill());
        Ok(job)
    };
    start().map_err(|error| Fault::failed(format!("can't start {}: {}", program.display(), files::cause(&error))))
}
