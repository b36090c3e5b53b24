//! Decides whether a tool call runs, asks or is denied.
//!
//! [`Policy::judge`] is a pure function of the call, the security [`Level`] and the user's [`Rule`]s. For a shell,
//! the command is first taken apart by [`shell::Analysis`]. That rates risk and guards against accidents; it confines
//! nothing.

mod policy;
mod rule;
pub mod shell;

pub use self::{
    policy::{Access, Call, Judgement, Level, Policy, Question, Risk},
    rule::{Allowance, BadRule, Rule},
};
