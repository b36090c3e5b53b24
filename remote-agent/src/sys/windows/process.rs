//! Child processes, each in a job object with all that it starts.

use std::{
    io::{self, PipeReader},
    os::windows::{
        io::{AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, OwnedHandle},
        process::CommandExt,
    },
    process::{Child, Command},
    ptr::{null, null_mut},
    sync::Arc,
};

use mework_shared::wire::Exit;
use portable_pty::{CommandBuilder, SlavePty};
use tokio::sync::oneshot;
use windows_sys::Win32::{
    Foundation::{CloseHandle, HANDLE_FLAG_INHERIT, SetHandleInformation},
    System::{
        Console::{
            GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetConsoleCtrlHandler, SetStdHandle,
        },
        JobObjects::{
            AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
            JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
            JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation, QueryInformationJobObject,
            SetInformationJobObject, TerminateJobObject,
        },
        Pipes::PeekNamedPipe,
        Threading::{CREATE_NO_WINDOW, GetExitCodeProcess, INFINITE, WaitForSingleObject},
    },
};

/// What a shell reports for a process that was told to end.
const TERMINATED: u32 = 143;

pub struct Process {
    pub group: Group,
    pub exit: oneshot::Receiver<Exit>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = detached(command).spawn()?;
        let process = Self::watch(child.as_handle())?;
        Ok((child, process))
    }

    pub fn spawn_in_terminal(terminal: &dyn SlavePty, command: CommandBuilder) -> io::Result<Self> {
        let child = terminal.spawn_command(command).map_err(io::Error::other)?;
        let handle = child.as_raw_handle().ok_or(io::ErrorKind::Unsupported)?;
        // SAFETY: `child` owns the handle, and outlives this borrow.
        Self::watch(unsafe { BorrowedHandle::borrow_raw(handle) })
    }

    fn watch(process: BorrowedHandle) -> io::Result<Self> {
        let (process, group) = (process.try_clone_to_owned()?, Group::new()?);
        // SAFETY: both handles are open. It fails only for a process that has already ended.
        unsafe { AssignProcessToJobObject(group.0.as_raw_handle(), process.as_raw_handle()) };
        group.end_with_the_daemon(true);
        let ((ended, exit), own) = (oneshot::channel(), group.clone());
        crate::threads::start(move || {
            let mut code = 1;
            // SAFETY: the handle is open, and `code` outlives the call.
            unsafe {
                WaitForSingleObject(process.as_raw_handle(), INFINITE);
                GetExitCodeProcess(process.as_raw_handle(), &mut code);
            }
            // What it left running in the background is meant to stay.
            own.end_with_the_daemon(false);
            ended.send(Exit::Code(code as i32))
        })?;
        Ok(Self { group, exit })
    }
}

#[derive(Clone)]
pub struct Group(Arc<OwnedHandle>);

impl Group {
    fn new() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and a handle that is not null is ours to close.
        unsafe {
            let job = CreateJobObjectW(null(), null());
            if job.is_null() {
                Err(io::Error::last_os_error())
            } else {
                Ok(Self(Arc::new(OwnedHandle::from_raw_handle(job))))
            }
        }
    }

    fn end_with_the_daemon(&self, ends: bool) {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = if ends { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and `limits` is the structure that the class names.
        unsafe { SetInformationJobObject(self.0.as_raw_handle(), class, (&raw const limits).cast(), size) };
    }

    /// Nothing leaves a job object, so there is nothing more to find.
    pub fn with_variable(_assignment: &str) -> Vec<Self> {
        Vec::new()
    }

    pub fn is_alive(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the handle is open, and `counts` is the structure that the class names.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), class, (&raw mut counts).cast(), size, null_mut()) };
        counts.ActiveProcesses > 0
    }

    /// A process without a console can't be asked to end.
    pub fn interrupt(&self) {
        self.kill();
    }

    pub fn terminate(&self) -> impl FnOnce() + Send + use<> {
        self.kill();
        || {}
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), TERMINATED) };
    }

    /// The system ends a crashed daemon's jobs itself, so they need no journal.
    pub fn identity(&self) -> Option<String> {
        None
    }

    pub fn recognise(_identity: &str) -> Option<Self> {
        None
    }
}

/// A hidden console of its own keeps out our Ctrl-C. A new process group would also turn Ctrl-C off for all it starts.
pub fn detached(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NO_WINDOW)
}

/// Only an upload over SSH needs this, and Windows is never such a host.
pub fn replace_process(_command: &mut Command) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

/// Every child would otherwise inherit our stdio, and keep its pipes open after we have gone.
pub fn prepare_process() {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: clearing a flag is harmless, also on a handle that is not valid.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Lets go of the relay that started us, which tells it that we listen.
pub fn become_daemon() -> io::Result<()> {
    // The controller ignores Ctrl-C. That is inherited, and would reach the programs in every terminal.
    // SAFETY: without a handler, this only clears a flag.
    unsafe { SetConsoleCtrlHandler(None, 0) };
    // SAFETY: Rust looks the handle up for each write, and takes a null one as closed.
    unsafe {
        let stderr = GetStdHandle(STD_ERROR_HANDLE);
        SetStdHandle(STD_ERROR_HANDLE, null_mut());
        CloseHandle(stderr);
    }
    std::env::set_current_dir(std::env::temp_dir())
}

/// Windows makes a peek wait for a read that is in progress, so it runs on a thread, and no answer means an idle read.
pub fn is_readable(pipe: &PipeReader) -> bool {
    let (answer, answered) = std::sync::mpsc::channel();
    let Ok(pipe) = pipe.try_clone() else { return false };
    let _ = crate::threads::start(move || {
        let mut available = 0;
        // SAFETY: the handle is open, and the one pointer that is not null outlives the call.
        let is_open =
            unsafe { PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut available, null_mut()) };
        answer.send(is_open == 0 || available > 0)
    });
    answered.recv_timeout(std::time::Duration::from_millis(5)).unwrap_or(false)
}
