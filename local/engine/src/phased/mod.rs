//! Phased tasks: research, plan, execute, verify.
//!
//! A phase is an ordinary conversation with a [`phase_work::PhaseWork`], which decides its skill, its tools and what
//! they may touch. A task is a row that says where it stands. Every change to that row is one [`moves::Move`], stored
//! whole with its artifact, bill and inbox messages. A driver then does whatever the row still calls for, each step of
//! which can be repeated, so a crash at any point neither repeats nor skips a phase.

pub mod artifacts;
pub mod control;
pub mod dispatch;
mod dispatcher;
mod driver;
pub mod flush;
pub mod inbox;
pub mod moves;
mod opening;
pub mod phase;
pub mod phase_work;
mod running;
pub mod site;
pub mod supervisor;
pub mod task;
pub mod transition;
pub mod view;
pub mod worker;
