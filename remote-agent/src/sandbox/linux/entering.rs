//! The process that confines itself. Its stdin is a socket: the plan comes in, and the filter's listener goes out.

use std::{
    error::Error,
    fs::File,
    io::{self, IoSlice, Read},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::Command,
};

use mework_shared::{
    mux,
    wire::{Mechanism, Reach},
};
use rustix::{
    net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags},
    thread::{CapabilitySet, CapabilitySets},
};

use super::{filter, landlock, mounts, signals};
use crate::{sandbox::plan::Plan, sys};

/// Holds the number of the descriptor that is to become stdin.
const INPUT_VARIABLE: &str = "MEWORK_INPUT";

pub fn pass_input(command: &mut Command, input: File) {
    command.env(INPUT_VARIABLE, input.as_raw_fd().to_string());
    let inherit = move || Ok(rustix::io::fcntl_setfd(&input, rustix::io::FdFlags::empty())?);
    // SAFETY: it is a plain system call, which is safe between fork and exec.
    unsafe { command.pre_exec(inherit) };
}

/// Returns only if it fails.
pub fn enter(words: &[&str]) -> io::Result<()> {
    let [program, arguments @ ..] = words else { return Err(io::ErrorKind::InvalidInput.into()) };
    confine().map_err(|error| io::Error::other(format!("can't confine it: {error}")))?;
    Err(sys::replace_process(Command::new(program).args(arguments).env_remove(INPUT_VARIABLE)))
}

fn confine() -> Result<(), Box<dyn Error>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let plan: Plan = mux::decode(&bytes)?;
    let input = match std::env::var(INPUT_VARIABLE) {
        // SAFETY: the daemon opened it for this process alone.
        Ok(number) => unsafe { File::from_raw_fd(number.parse()?) },
        Err(_) => File::open("/dev/null")?,
    };

    let mut keeps_signals_in = false;
    match plan.mechanism {
        Mechanism::Namespaces => mounts::arrange(&plan.layout)?,
        _ => keeps_signals_in = landlock::restrict(&plan)?,
    }
    drop_privileges()?;
    match plan.reach {
        Reach::Reading => filter::for_reading(keeps_signals_in)?,
        Reach::Workspaces => {
            signals::mark_this_process(plan.conversation)?;
            hand_over(filter::for_a_supervisor(&plan)?)?;
        }
    }
    rustix::stdio::dup2_stdin(input)?;
    // SAFETY: it only marks descriptors. One that was inherited would be open for what the rules refuse.
    match unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error().into()),
    }
}

/// Root keeps its rights over other users' files, since a container's workspace is often another's.
fn drop_privileges() -> io::Result<()> {
    let mut kept = CapabilitySet::empty();
    if rustix::process::geteuid().is_root() {
        let over_files = CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
        kept = rustix::thread::capabilities(None)?.permitted & over_files;
    }
    rustix::thread::set_no_new_privs(true)?;
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

fn hand_over(listener: OwnedFd) -> io::Result<()> {
    let descriptors = [listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}
