//! The commands about phased tasks, their workers and the inbox.

use mework_engine as engine;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// An `id` is a task's, or its start. A command that moves a task answers with its status.
    pub enum PhasedCommand;

    "workers" => Workers {} -> Vec<engine::Worker>;
    /// The workspaces of every project, as they are typed.
    "known_addresses" => KnownAddresses {} -> Vec<String>;
    /// Answers with warnings.
    "set_workers" => SetWorkers {
        #[serde(flatten)]
        change: engine::WorkerChange,
    } -> Vec<String>;
    "remove_worker" => RemoveWorker { worker: String } -> ();
    "dispatch" => Dispatch {
        #[serde(flatten)]
        dispatch: engine::Dispatch,
    } -> engine::Dispatched;
    "phased_tasks" => PhasedTasks {} -> Vec<engine::PhasedStatus>;
    "phased_task" => PhasedTask { id: String } -> engine::PhasedDetails;
    /// Answers with the file in the task's workspace, after saving `edited` if that is given.
    "artifact_file" => ArtifactFile {
        id: String,
        name: String,
        edited: Option<engine::ArtifactFile>,
    } -> engine::ArtifactFile;
    /// Sends its status as that changes, and answers with it when the task has ended or needs a person.
    "wait_for_task" => WaitForTask { id: String } -> engine::PhasedStatus;
    /// Sends the board, and again whenever it changes, for as long as the socket is open.
    "watch_board" => WatchBoard {} -> ();
    /// Either `worker` or `id` says which task.
    "transition" => Transition {
        worker: Option<String>,
        id: Option<String>,
        phase: engine::Phase,
        artifact: Option<String>,
    } -> engine::PhasedStatus;
    "verdict" => Verdict {
        worker: Option<String>,
        id: Option<String>,
        pass: bool,
        report: String,
    } -> engine::PhasedStatus;
    /// With `digest`, only if the plan is still the one that came with it.
    "approve_plan" => ApprovePlan { id: String, by: Option<String>, digest: Option<String> } -> engine::PhasedStatus;
    "reject_plan" => RejectPlan { id: String, by: Option<String>, feedback: String } -> engine::PhasedStatus;
    "retry_task" => RetryTask { id: String, budget: Option<f64> } -> engine::PhasedStatus;
    "cancel_task" => CancelTask { id: String } -> engine::PhasedStatus;
    "delete_task" => DeleteTask { id: String } -> ();
    "costs" => Costs { id: Option<String> } -> engine::Costs;
    /// A worker's, or else the user's.
    "inbox" => Inbox { worker: Option<String> } -> Vec<engine::InboxMessage>;
    "clear_inbox" => ClearInbox { worker: Option<String> } -> ();
}
