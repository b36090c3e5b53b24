//! The commands about phased tasks, their workers and the inbox.

use clap::{ArgGroup, Args, Subcommand};
use mework_approvals::Level;
use mework_protocol::{
    board::WorkerChange,
    phased::{Language, Phase, Priority},
};

use super::{FinishArgs, Json, WorktreeArgs, Yes, dollars};

const EXAMPLE: &str = "\
Example:
  mework task dispatch --to shop -w devbox:~/shop --priority P0 \\
      --task \"Retry failed card payments. Done when cargo test passes.\"";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    /// Give a worker a task, and print the task's id
    #[command(after_help = EXAMPLE)]
    Dispatch(DispatchArgs),
    /// List them, the latest first
    List,
    /// Print one, with its phases and its latest artifact. The start of its id is enough
    Show {
        id: String,
        /// Print only this artifact: research, plan, summary or report
        #[arg(long, value_name = "NAME")]
        artifact: Option<String>,
    },
    /// Print all that one has changed
    Diff { id: String },
    /// Merge, keep or discard the worktree of one that has ended. At a terminal, it asks which
    Finish {
        id: String,
        #[command(flatten)]
        how: FinishArgs,
    },
    /// Follow one until it ends or needs a person. Exits with 1 if it failed or was cancelled, and 3 if over budget
    Wait { id: String },
    /// Let a P0 task carry out _plan.md, as that is now
    Approve {
        id: String,
        #[command(flatten)]
        reviewer: Reviewer,
        /// Only if the plan is still the one that `show` printed this digest for
        #[arg(long)]
        digest: Option<String>,
    },
    /// Send a P0 task's plan back for a new one
    Reject {
        id: String,
        /// What must change; `-` reads it from stdin
        #[arg(long, value_name = "TEXT")]
        feedback: String,
        #[command(flatten)]
        reviewer: Reviewer,
    },
    /// Give a failed or cancelled task another attempt
    Retry {
        id: String,
        /// A new budget, for all of its attempts together
        #[arg(long, value_name = "USD", value_parser = dollars)]
        budget: Option<f64>,
    },
    /// End one, and its processes. What it has changed stays
    Cancel { id: String },
    /// Hand it to the controller on a host, which goes on while this machine sleeps, or bring it back
    Move {
        id: String,
        /// A host, or `local`
        #[arg(value_name = "HOST")]
        to: mework_protocol::address::Machine,
    },
    /// Delete one that has ended, with its transcripts. Its cost stays on record
    Delete {
        id: String,
        #[command(flatten)]
        yes: Yes,
    },
    /// Print cost and time by phase, worker and task
    Cost { id: Option<String> },
    /// End a worker's current phase, as its model would
    Transition {
        #[command(flatten)]
        which: WhichTask,
        /// The next one: plan, execute or verify
        #[arg(long)]
        phase: Phase,
        /// The file that the ending phase leaves [default: that phase's own]
        #[arg(long, value_name = "FILE")]
        artifact: Option<String>,
    },
    /// End a worker's verify phase, as its model would
    #[command(group(ArgGroup::new("outcome").required(true)))]
    Verdict {
        #[command(flatten)]
        which: WhichTask,
        /// The task is done
        #[arg(long, group = "outcome")]
        pass: bool,
        /// It is not: the report becomes a lesson
        #[arg(long, group = "outcome")]
        fail: bool,
        /// `-` reads it from stdin
        #[arg(long, value_name = "TEXT")]
        report: String,
    },
}

#[derive(Args)]
pub struct DispatchArgs {
    /// The worker. With -w, a new name makes one
    #[arg(long, value_name = "NAME")]
    pub to: String,
    /// What to do, and how to tell that it is done; `-` reads it from stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub task: String,
    /// The dispatcher: a worker, or any other name, which stands for you
    #[arg(long, value_name = "NAME")]
    pub from: Option<String>,
    /// P0 to P3. P0 goes first, and its plan waits for approval
    #[arg(long, default_value_t)]
    pub priority: Priority,
    #[command(flatten)]
    pub worker: WorkerArgs,
    #[command(flatten)]
    pub worktree: WorktreeArgs,
    /// What runs without asking: manual, accept-edits, sandboxed or full [default: full]
    #[arg(long, value_name = "LEVEL")]
    pub security: Option<Level>,
    /// Stop the task once it has cost this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub budget: Option<f64>,
    /// How many new attempts may follow failed verdicts [default: 2]
    #[arg(long, value_name = "N")]
    pub max_retries: Option<u32>,
    /// Of the heading above the lessons: en or zh-CN [default: your locale's]
    #[arg(long)]
    pub language: Option<Language>,
}

#[derive(Args)]
pub struct WorkerArgs {
    /// The worker's folder; repeatable with --each
    #[arg(short, long, value_name = "WORKSPACE")]
    workspace: Vec<String>,
    /// One worker for each -w: NAME-1, NAME-2 and so on
    #[arg(long)]
    each: bool,
    /// The worker's model, from now on
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// The worker's preset, from now on
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
}

impl WorkerArgs {
    pub fn of(self, worker: String) -> WorkerChange {
        WorkerChange {
            worker,
            workspaces: self.workspace,
            each: self.each,
            also_in: Vec::new(),
            model: self.model,
            preset: self.preset,
        }
    }
}

#[derive(Args)]
#[group(required = true)]
pub struct WhichTask {
    /// The task, if no worker is named
    pub id: Option<String>,
    /// The worker
    #[arg(long = "agent-id", visible_alias = "agentId", alias = "worker", value_name = "NAME")]
    pub worker: Option<String>,
}

#[derive(Args)]
pub struct Reviewer {
    /// Who decides. A worker can't decide on its own plan
    #[arg(long, aliases = ["as", "agent-id", "agentId"], value_name = "NAME")]
    pub from: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WorkerCommand {
    /// List them
    List,
    /// Make a worker, or change one. Its tasks stay as they were dispatched
    #[command(visible_alias = "set")]
    Add {
        name: String,
        #[command(flatten)]
        worker: WorkerArgs,
    },
    /// Forget one that has no unfinished task
    Remove { name: String },
}

#[derive(Args)]
pub struct InboxArgs {
    /// A worker's inbox instead of yours
    #[arg(long, aliases = ["agent-id", "agentId"], value_name = "NAME")]
    pub worker: Option<String>,
    /// Remove all but the plans that wait
    #[arg(long)]
    pub clear: bool,
    #[command(flatten)]
    pub json: Json,
}
