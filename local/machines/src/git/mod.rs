//! Git in a workspace, for the user. The agent only runs it.

pub mod changes;
pub mod finish;
mod merge;
pub mod removal;
mod repository;
pub mod status;
pub mod worktree;

pub use self::repository::Repository;
