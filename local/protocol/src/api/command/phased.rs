//! The commands about phased tasks, their workers and the inbox.

use serde::{Deserialize, Serialize};

commands! {
    /// An `id` is a task's, or its start. A command that moves a task answers with its status.
    pub enum PhasedCommand;

    "workers" => Workers {} -> Vec<crate::board::Worker>;
    /// The workspaces of every project, as they are typed.
    "known_addresses" => KnownAddresses {} -> Vec<String>;
    /// Answers with warnings.
    "set_workers" => SetWorkers {
        #[serde(flatten)]
        change: crate::board::WorkerChange,
    } -> Vec<String>;
    "remove_worker" => RemoveWorker { worker: String } -> ();
    "dispatch" => Dispatch {
        #[serde(flatten)]
        dispatch: crate::board::Dispatch,
    } -> crate::board::Dispatched;
    "phased_tasks" => PhasedTasks {
        /// Don't ask the hosts' controllers again.
        #[serde(default)]
        as_last_seen: bool,
    } -> Vec<crate::board::PhasedStatus>;
    "phased_task" => PhasedTask { id: String } -> crate::board::PhasedDetails;
    /// Answers with the file in the task's workspace, after saving `edited` if that is given.
    "artifact_file" => ArtifactFile {
        id: String,
        name: String,
        edited: Option<crate::phased::ArtifactFile>,
    } -> crate::phased::ArtifactFile;
    /// Sends its status as that changes, and answers with it when the task has ended or needs a person.
    "wait_for_task" => WaitForTask { id: String } -> crate::board::PhasedStatus;
    /// Sends the board, and again whenever it changes, for as long as the socket is open.
    "watch_board" => WatchBoard {} -> ();
    /// Either `worker` or `id` says which task.
    "transition" => Transition {
        worker: Option<String>,
        id: Option<String>,
        phase: crate::phased::Phase,
        artifact: Option<String>,
    } -> crate::board::PhasedStatus;
    "verdict" => Verdict {
        worker: Option<String>,
        id: Option<String>,
        pass: bool,
        report: String,
    } -> crate::board::PhasedStatus;
    /// With `digest`, only if the plan is still the one that came with it.
    "approve_plan" => ApprovePlan { id: String, by: Option<String>, digest: Option<String> } -> crate::board::PhasedStatus;
    "reject_plan" => RejectPlan { id: String, by: Option<String>, feedback: String } -> crate::board::PhasedStatus;
    "retry_task" => RetryTask { id: String, budget: Option<f64> } -> crate::board::PhasedStatus;
    "cancel_task" => CancelTask { id: String } -> crate::board::PhasedStatus;
    "delete_task" => DeleteTask { id: String } -> ();
    /// Answers with all that the task has changed.
    "task_diff" => TaskDiff { id: String } -> crate::undo::FileReport;
    /// These two are as `worktree` and `finish_worktree`.
    "task_worktree" => TaskWorktree { id: String } -> Option<crate::worktree::WorktreeWork>;
    "finish_task_worktree" => FinishTaskWorktree {
        id: String,
        #[serde(flatten)]
        how: crate::worktree::Finishing,
    } -> crate::worktree::Finished;
    "costs" => Costs { id: Option<String> } -> crate::costs::Costs;
    /// A worker's, or else the user's.
    "inbox" => Inbox { worker: Option<String> } -> Vec<crate::board::InboxMessage>;
    "clear_inbox" => ClearInbox { worker: Option<String> } -> ();
}
