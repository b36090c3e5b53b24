//! The sandbox on Linux.
//!
//! A command starts as the agent's own program, which confines itself and then becomes the shell. Mounts or Landlock
//! hold its files. A seccomp filter refuses some system calls, and hands those that need a judgement to a *supervisor*,
//! which is a thread of the daemon.
//!
//! A command can change its memory after the supervisor has read it. So wherever the kernel would not catch that, the
//! supervisor makes the call itself, with its own copy of the arguments.

#![expect(non_upper_case_globals, reason = "the C library's names for system calls are matched on")]

mod broker;
mod caller;
mod changes;
mod connections;
mod entering;
mod filter;
mod landlock;
mod mounts;
mod names;
mod probe;
mod servers;
mod signals;
mod supervisor;
mod writes;

pub use self::{
    entering::{enter, pass_input},
    probe::{check_from_inside, probe},
    supervisor::launch,
};
