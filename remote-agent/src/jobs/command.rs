//! Shell commands: exact ones for `mework exec`, captured ones for a model.

use std::{
    io,
    path::{Path, PathBuf},
    process,
    sync::Arc,
    time::Duration,
};

use mework_shared::{
    Id, RequestId,
    wire::{Channel, Command, Fault, MAX_COMMAND_BYTES, Shell},
};

use super::{
    final_folder,
    job::{About, Job},
    keyboard::Keyboard,
    log::Keep,
    offspring::OWNER_VARIABLE,
    powershell::{is_powershell, keeping_exit_code},
    pump::{self, Pump},
    session::{self, Prelude, Script},
};
use crate::{
    daemon::Daemon,
    files,
    sandbox::{self, Entrance, Prepared},
    sys::{self, Process},
};

/// No pager or editor may wait for someone to work it.
const UNATTENDED: [(&str, &str); 8] = [
    ("MEWORK_CALLER", "model"),
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    // Accepts the prepared message, as `git rebase --continue` needs. An empty one still aborts a commit.
    ("GIT_EDITOR", "true"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];
const WITHOUT_A_TERMINAL: [(&str, &str); 2] = [("GIT_TERMINAL_PROMPT", "0"), ("DEBIAN_FRONTEND", "noninteractive")];

pub fn start_exact(
    daemon: &Daemon,
    id: RequestId,
    kind: &str,
    command: &Command,
    folder: &Path,
) -> Result<Arc<Job>, Fault> {
    let shell = find_shell(daemon, command.shell.as_deref())?;
    let invocation = invoke(daemon, Vec::new(), &shell, command, plain_script(&shell, &command.text), folder)?;
    let started = pump::exact(invocation, |group| About::listed(id, kind, &command.text, folder, group));
    let (job, process, pumps) = started.map_err(|error| not_started(&shell, &error))?;
    pump::supervise(&job, process, pumps, daemon.folders.journal(), None, |_| {});
    Ok(job)
}

/// What a model's command is started with, besides the command itself.
pub struct Captured {
    pub spill: Id,
    pub sandbox: Option<Prepared>,
    pub prelude: Option<Prelude>,
}

pub fn start_captured(
    daemon: &Daemon,
    id: RequestId,
    command: &Command,
    Captured { spill, sandbox, prelude }: Captured,
    folder: &Path,
) -> Result<Arc<Job>, Fault> {
    let shell = find_shell(daemon, command.shell.as_deref())?;
    let spills = daemon.folders.spills_of(spill);
    let entrance = sandbox.map(|sandbox| sandbox.open(id, &daemon.gates, &daemon.folders.program));
    let entrance = entrance.transpose().map_err(|error| not_started(&shell, &error))?;
    let scratch = entrance.as_ref().map_or(daemon.folders.scratch(), |entrance| entrance.temporary().into());
    let note = scratch.join(id.to_string());
    let wrapper = entrance.as_ref().map(Entrance::wrapper).unwrap_or_default();
    let script = match &prelude {
        Some(prelude) => prelude.script(daemon, &shell, &command.text),
        None => Script { text: command.text.clone(), ..Script::default() },
    };
    let whole = final_folder::noted_by(&shell, &script.text, &script.epilogue);
    let mut invocation = invoke(daemon, wrapper, &shell, command, whole, folder)?;
    invocation.envs(UNATTENDED).envs(script.variables);
    invocation.env(final_folder::NOTE_VARIABLE, &note).env(OWNER_VARIABLE, spill.to_string());
    let start = move || {
        let mut terminal = None;
        let mut input = None;
        let mut pipe = None;
        // Both streams go one way, which keeps errors next to the output that they belong to.
        if prelude.as_ref().is_some_and(|prelude| prelude.has_terminal) {
            let (ours, theirs) = sys::give_terminal(&mut invocation)?;
            invocation.stdout(theirs.try_clone()?).stderr(theirs.try_clone()?);
            terminal = Some(Keyboard::of(ours)?);
            input = Some(theirs);
        } else {
            let (output, output_end) = io::pipe()?;
            invocation.stdout(output_end.try_clone()?).stderr(output_end).envs(WITHOUT_A_TERMINAL);
            pipe = Some(output);
        }
        let gate = sandbox::start_in(entrance, &mut invocation, input);
        let collector = prelude.and_then(|prelude| prelude.collector(daemon, command, &invocation, gate.is_some()));
        let (_, process) = Process::spawn(&mut invocation)?;
        let offspring = daemon.offspring.clone();
        offspring.note(spill, &process.group);
        let spill_file = spills.join(format!("shell-{id}.txt"));
        let (keyboard, screen) = terminal.unzip();
        let listed = About::listed(id, "tool", &command.text, folder, &process.group);
        let job = Job::new(About { spill_file, gate, keyboard, ..listed }, Keep::BothEnds);
        let mut pumps = Vec::from_iter(pipe.map(|pipe| Pump::from_pipe(&job, Channel::Stdout, pipe)));
        pumps.extend(screen.map(|screen| Pump::start(&job, Channel::Stdout, screen)));
        pump::supervise(&job, process, pumps, daemon.folders.journal(), Some(Duration::from_secs(1)), move |job| {
            let folder = final_folder::take(&note);
            let exported = collector.and_then(|collector| collector.collect(&note));
            session::remove_listings(&note);
            job.state().final_folder = folder;
            job.state().exported = exported;
            if let Some(gate) = &job.about.gate {
                gate.close();
            }
            offspring.forget_ended();
        });
        Ok(job)
    };
    start().map_err(|error| not_started(&shell, &error))
}

/// A detected shell, or any other that the user names.
pub fn find_shell(daemon: &Daemon, name: Option<&str>) -> Result<Shell, Fault> {
    let platform = &daemon.platform;
    let mut known = platform.shells.iter().chain(&platform.login_shell);
    let on_path = || Some(Shell { name: name?.into(), path: files::host_path(&daemon.environment.which(name?)?) });
    known.find(|shell| name.is_none_or(|name| shell.name == name)).cloned().or_else(on_path).ok_or_else(|| {
        let names: Vec<&str> = platform.shells.iter().map(|shell| shell.name.as_str()).collect();
        Fault::failed(format!(
            "{} is not installed; the shells here are: {}",
            name.unwrap_or("a shell"),
            names.join(", ")
        ))
    })
}

pub fn not_started(shell: &Shell, error: &io::Error) -> Fault {
    Fault::failed(format!("can't start {}: {}", shell.path, files::cause(error)))
}

/// The script for a command that is to run just as it is.
pub fn plain_script(shell: &Shell, command: &str) -> String {
    if is_powershell(shell) { keeping_exit_code(command, "") } else { command.into() }
}

/// `wrapper` is a program and its arguments, which then start the shell.
pub fn invoke(
    daemon: &Daemon,
    mut wrapper: Vec<PathBuf>,
    shell: &Shell,
    command: &Command,
    script: String,
    folder: &Path,
) -> Result<process::Command, Fault> {
    if command.text.len() > MAX_COMMAND_BYTES {
        return Err(Fault::failed(format!(
            "the command is over {MAX_COMMAND_BYTES} bytes; put it in a file and run that"
        )));
    }
    // The start-up files have had their say in the captured environment. Under sshd, even `bash -c` would read them.
    let flags: &[&str] = match shell.name.as_str() {
        _ if is_powershell(shell) => &["-NoLogo", "-NoProfile", "-NonInteractive", "-Command"],
        "bash" => &["--norc", "-c"],
        "zsh" => &["--no-rcs", "-c"],
        _ => &["-c"],
    };
    wrapper.push(shell.path.as_str().into());
    let mut invocation = process::Command::new(&wrapper[0]);
    invocation
        .args(&wrapper[1..])
        .args(flags)
        .arg(script)
        .current_dir(folder)
        .env_clear()
        .envs(daemon.environment.for_job())
        .env("PWD", folder);
    for name in &command.hidden_variables {
        invocation.env_remove(name);
    }
    Ok(invocation)
}
