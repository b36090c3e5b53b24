//! Child processes. The daemon adopts orphans, so it reaps every child itself, in one place.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, PipeReader},
    os::unix::process::CommandExt,
    process::{Child, Command},
    sync::{Mutex, RwLock},
};

use mework_shared::wire::Exit;
use portable_pty::{CommandBuilder, SlavePty};
use rustix::{
    event::{PollFd, PollFlags, Timespec},
    process::{Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{Notify, oneshot},
};

use super::table::{self, Status};

static AWAITED: Mutex<BTreeMap<i32, oneshot::Sender<Exit>>> = Mutex::new(BTreeMap::new());
/// Shared while children are started, so that none is reaped before it is listed.
static STARTING: RwLock<()> = RwLock::new(());
static STARTED: Notify = Notify::const_new();

pub struct Process {
    pub group: Group,
    pub exit: oneshot::Receiver<Exit>,
}

impl Process {
    /// Starts `command` in a session of its own. With no terminal there, a password prompt fails instead of waiting.
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        Self::start(|| detached(command).spawn(), Child::id)
    }

    pub fn spawn_in_terminal(terminal: &dyn SlavePty, command: CommandBuilder) -> io::Result<Self> {
        let spawn = || terminal.spawn_command(command).map_err(io::Error::other);
        let (_, process) = Self::start(spawn, |child| child.process_id().expect("a Unix child has a process id"))?;
        Ok(process)
    }

    fn start<T>(spawn: impl FnOnce() -> io::Result<T>, id_of: impl FnOnce(&T) -> u32) -> io::Result<(T, Self)> {
        let starting = STARTING.read().unwrap();
        let started = spawn().map(|child| {
            let pid = id_of(&child) as i32;
            let group = Group::led_by(pid);
            let (ended, exit) = oneshot::channel();
            AWAITED.lock().unwrap().insert(pid, ended);
            (child, Self { group, exit })
        });
        drop(starting);
        STARTED.notify_one();
        started
    }
}

/// A session leader and everything that it started.
#[derive(Clone)]
pub struct Group {
    leader: i32,
    /// When the leader started, where the system says. It tells this group from a later one with its number.
    started: Option<u64>,
}

impl Group {
    fn led_by(leader: i32) -> Self {
        Self { leader, started: Status::of(leader).map(|status| status.started) }
    }

    /// Those with a process that was started with `NAME=VALUE`.
    pub fn with_variable(assignment: &str) -> Vec<Self> {
        let has_it = |status: &Status| table::variables(status.pid).iter().any(|variable| variable == assignment);
        let sessions: BTreeSet<i32> = Status::all().filter(has_it).map(|status| status.session).collect();
        let own = Status::of(std::process::id() as i32).map(|status| status.session);
        sessions.into_iter().filter(|session| *session > 1 && Some(*session) != own).map(Self::led_by).collect()
    }

    /// Whether any process is left in the leader's process group.
    pub fn is_alive(&self) -> bool {
        let exists = Pid::from_raw(self.leader).is_some_and(|id| rustix::process::test_kill_process_group(id).is_ok());
        exists && Status::of(self.leader).is_none_or(|now| Some(now.started) == self.started)
    }

    pub fn interrupt(&self) {
        send(self.leader, &[], Signal::INT);
    }

    /// Asks every process to end. The returned function kills those that haven't.
    pub fn terminate(&self) -> impl FnOnce() + Send + use<> {
        let (group, members) = (self.clone(), self.members());
        // Interactive shells ignore TERM, and stopped processes see nothing until they continue.
        for signal in [Signal::TERM, Signal::HUP, Signal::CONT] {
            send(self.leader, &members, signal);
        }
        move || {
            // By now some have lost the parent that tied them to the group.
            send(group.leader, &members, Signal::KILL);
            group.kill();
        }
    }

    pub fn kill(&self) {
        send(self.leader, &self.members(), Signal::KILL);
    }

    /// Text by which a later daemon can recognise this group, where the system allows that.
    pub fn identity(&self) -> Option<String> {
        Some(format!("{} {} {}", self.leader, self.started?, table::boot_id()?))
    }

    pub fn recognise(identity: &str) -> Option<Self> {
        let group = Self::led_by(identity.split(' ').next()?.parse().ok()?);
        (group.identity()? == identity).then_some(group)
    }

    /// Those that left the process group (as `timeout` and job control do) are found in the table of processes.
    fn members(&self) -> Vec<Status> {
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            Status::all().partition(|status| status.session == self.leader);
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |status| status.parent == parent));
            next += 1;
        }
        members
    }
}

#[cfg(target_os = "linux")]
pub fn member_of_group(group: i32) -> Option<i32> {
    let is_member = |status: &Status| status.group == group;
    let leader = Status::of(group).filter(is_member);
    leader.or_else(|| Status::all().find(is_member)).map(|member| member.pid)
}

fn send(leader: i32, members: &[Status], signal: Signal) {
    if let Some(leader) = Pid::from_raw(leader) {
        let _ = rustix::process::kill_process_group(leader, signal);
    }
    let unchanged = |member: &&Status| Status::of(member.pid).is_some_and(|now| now.started == member.started);
    let outside_the_group = members.iter().filter(|member| member.group != leader).filter(unchanged);
    for pid in outside_the_group.filter_map(|member| Pid::from_raw(member.pid)) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

pub fn detached(command: &mut Command) -> &mut Command {
    let prepare = || {
        // SAFETY: neither has preconditions. In a container the session may be 0, which rustix does not allow for.
        let leads_a_session = unsafe { libc::getsid(0) == libc::getpid() };
        // One that was given a terminal has its session already.
        if !leads_a_session {
            rustix::process::setsid()?;
        }
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // SAFETY: restoring a default action has no preconditions. An ignored signal would be inherited.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: these system calls are safe to call between fork and exec.
    unsafe { command.pre_exec(prepare) }
}

pub fn replace_process(command: &mut Command) -> io::Error {
    command.exec()
}

/// Lets go of the relay that started us, which tells it that we listen, and starts reaping.
pub fn become_daemon() -> io::Result<()> {
    let mut child_ended = signal(SignalKind::child())?;
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    if cfg!(target_os = "macos") {
        allow_more_open_files();
    }
    std::env::set_current_dir("/")?;
    rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = child_ended.recv() => {}
                () = STARTED.notified() => {}
            }
            reap();
        }
    });
    Ok(())
}

/// macOS starts a process with 256, and lets it watch one folder for each dozen.
fn allow_more_open_files() {
    /// The most that every version of macOS accepts.
    const WANTED: u64 = 10_240;
    let limit = rustix::process::getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

/// A start can hang on a mount, so this never waits for one. Meanwhile it takes only the children that are listed.
fn reap() {
    if let Ok(_none_starting) = STARTING.try_write() {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            report_exit(pid, status);
        }
        return;
    }
    let listed: Vec<Pid> = AWAITED.lock().unwrap().keys().copied().filter_map(Pid::from_raw).collect();
    for pid in listed {
        if let Ok(Some((pid, status))) = rustix::process::waitpid(Some(pid), WaitOptions::NOHANG) {
            report_exit(pid, status);
        }
    }
}

fn report_exit(pid: Pid, status: WaitStatus) {
    let exit = status.terminating_signal().map_or(Exit::Code(status.exit_status().unwrap_or(1)), Exit::Signal);
    if let Some(ended) = AWAITED.lock().unwrap().remove(&pid.as_raw_nonzero().get()) {
        let _ = ended.send(exit);
    }
}

/// Whether a read would return at once, with data or with the end.
pub fn is_readable(pipe: &PipeReader) -> bool {
    let now = Timespec { tv_sec: 0, tv_nsec: 0 };
    rustix::event::poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&now)).is_ok_and(|ready| ready > 0)
}
