//! Work that a model hands to others: subagents and workflows.
//!
//! A subagent is a conversation of its own that names a parent. In that parent it is a task, or a step of one, whose
//! driver runs its turns, relays its cards and fetches its result. A driver goes only by what is stored, so a new one
//! takes over after a restart.

mod attend;
pub mod child;
pub mod driver;
pub mod schema;
mod workflow;
