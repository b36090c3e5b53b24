//! Finds the strongest mechanism by running a command in it. Under AppArmor, for one, the first steps succeed and a
//! later one fails.

use std::{
    fs,
    io::{self, Read},
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use mework_shared::{
    Id, RequestId,
    wire::{Mechanism, NetworkRules, Reach, SandboxSupport},
};

use super::{landlock, supervisor};
use crate::{
    environment::Variables,
    folders::Folders,
    places::{Access, Layout},
    sandbox::{
        gate::Gates,
        plan::{Abilities, Plan},
        proxy::Proxy,
        upstream::Upstream,
    },
    sys::Process,
};

const PATIENCE: Duration = Duration::from_secs(5);

pub async fn probe(folders: &Folders) -> Abilities {
    let support = |mechanism, summary: String| SandboxSupport { mechanism, summary };
    let sandbox = match attempt(folders, Mechanism::Namespaces).await {
        Ok(()) => {
            support(Some(Mechanism::Namespaces), "namespaces and seccomp confine files, signals and the network".into())
        }
        Err(first) => match attempt(folders, Mechanism::Landlock).await {
            Ok(()) => support(
                Some(Mechanism::Landlock),
                "Landlock and seccomp confine files, signals and the network, but not the names of hidden files or \
                 your other terminals"
                    .into(),
            ),
            Err(second) => support(None, format!("neither namespaces ({first}) nor Landlock ({second}) work here")),
        },
    };
    // Landlock is the quicker, and enough for a command that only reads.
    let reading = if landlock::is_possible() { Some(Mechanism::Landlock) } else { sandbox.mechanism };
    Abilities { reading, sandbox }
}

async fn attempt(folders: &Folders, mechanism: Mechanism) -> io::Result<()> {
    if mechanism == Mechanism::Landlock && !landlock::is_possible() {
        return Err(io::Error::other("it needs Linux 6.2, with Landlock turned on"));
    }
    let folder = tempfile::tempdir_in(folders.scratch())?;
    let (process, mut complaints) = start(&folders.program, folder.path(), mechanism)?;
    match tokio::time::timeout(PATIENCE, process.exit).await {
        Ok(Ok(exit)) if exit.success() => Ok(()),
        Ok(exit) => {
            let mut text = String::new();
            complaints.read_to_string(&mut text)?;
            let cause = text.trim().trim_start_matches("mework-agent: ").trim_start_matches("can't confine it: ");
            match exit {
                Ok(exit) if cause.is_empty() => Err(io::Error::other(format!("the trial ended with {exit}"))),
                _ => Err(io::Error::other(mework_shared::io_cause(&io::Error::other(cause)))),
            }
        }
        Err(_) => {
            process.group.kill();
            Err(io::ErrorKind::TimedOut.into())
        }
    }
}

fn start(agent: &Path, folder: &Path, mechanism: Mechanism) -> io::Result<(Process, io::PipeReader)> {
    let mut layout = Layout::default();
    layout.grant(folder, Access::Write);
    for (name, access) in [("read-only", Access::Read), ("hidden", Access::Hidden)] {
        fs::create_dir(folder.join(name))?;
        fs::write(folder.join(name).join("file"), "")?;
        layout.limit(&folder.join(name), access);
    }
    let plan = Plan { mechanism, reach: Reach::Workspaces, conversation: Id::random(), layout };
    let gate = Gates::default().open(RequestId::random(), plan.reach, NetworkRules::default());
    let launch = supervisor::launch(agent, plan, Proxy::new(gate, Upstream::of(&Variables::new())))?;

    let (complaints, complaints_end) = io::pipe()?;
    let mut command = Command::new(&launch.wrapper[0]);
    command.args(&launch.wrapper[1..]).arg(agent).arg("check-sandbox").current_dir(folder);
    let (_, process) = Process::spawn(command.stdin(launch.stdin).stdout(Stdio::null()).stderr(complaints_end))?;
    Ok((process, complaints))
}

/// What the trial's command does.
pub fn check_from_inside() -> io::Result<()> {
    fs::write("new", "")?;
    let _server = UnixListener::bind("socket")?;
    UnixStream::connect("socket")?;
    if fs::remove_file("read-only/file").is_ok() || fs::read("hidden/file").is_ok() {
        return Err(io::Error::other("the kernel did not hold it"));
    }
    Ok(())
}
