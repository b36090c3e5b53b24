//! The options for making and finishing a worktree.

use clap::Args;
use mework_protocol::worktree::{Finish, NewWorktree};

use super::Yes;

#[derive(Args, Clone, Default)]
pub struct WorktreeArgs {
    /// Work on a branch and in a checkout of its own, made of the first workspace's last commit
    #[arg(long, value_name = "NAME", num_args = 0..=1)]
    worktree: Option<Option<String>>,
    /// Copy the ignored files that match into the worktree, such as .env; repeatable
    #[arg(long, value_name = "PATTERN", requires = "worktree")]
    copy: Vec<String>,
}

#[derive(Args, Default)]
pub struct FinishArgs {
    /// Commit what is left, and merge it into the branch that the project's folder has
    #[arg(long, conflicts_with_all = ["keep", "discard"])]
    merge: bool,
    /// Leave it as it is
    #[arg(long, conflicts_with = "discard")]
    pub keep: bool,
    /// Delete its branch. Its checkout is kept for 30 days
    #[arg(long)]
    discard: bool,
    /// For the commit [default: the title]
    #[arg(short, long, value_name = "TEXT", conflicts_with_all = ["keep", "discard"])]
    pub message: Option<String>,
    #[command(flatten)]
    pub yes: Yes,
}

impl WorktreeArgs {
    pub fn wanted(&self) -> Option<NewWorktree> {
        Some(NewWorktree { name: self.worktree.clone()?, copies: self.copy.clone() })
    }

    /// In `run --worktree "fix it"`, the word after the flag is the prompt.
    pub fn give_up_name(&mut self) -> Option<String> {
        self.worktree.as_mut()?.take()
    }
}

impl FinishArgs {
    pub fn chosen(&self) -> Option<Finish> {
        self.merge.then_some(Finish::Merge).or(self.discard.then_some(Finish::Discard))
    }
}
