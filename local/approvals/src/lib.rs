//! Decides whether a tool call runs, asks or is denied.
//!
//! [`Policy::judge`] is a pure function of the call, the security [`Level`] and the user's [`Rule`]s. For a shell,
//! the command is first taken apart by [`shell::Analysis`]. That rates risk and guards against accidents. Only the
//! host's kernel confines a command, and the judgement says when it is to.

mod judgement;
mod level;
mod policy;
mod rule;
pub mod shell;

pub use self::{
    judgement::{Access, Call, FurtherAnswer, Judgement, Question},
    level::{Level, Risk},
    policy::{HookSays, Machine, Policy},
    rule::{Allowance, BY_NAME, BadRule, EDIT, NET, NOTHING_MORE, READ, READ_ONLY, Rule, UNSANDBOXED, WEB_FETCH},
};
