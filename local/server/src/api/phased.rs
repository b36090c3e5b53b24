//! The commands about phased tasks, their workers and the inbox.

use mework_engine::{ArtifactFile, Dispatch, Phase, WorkerChange};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// An `id` is a task's, or its start. A command that moves a task answers with its status.
#[derive(Clone, Serialize, Deserialize, TS)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum PhasedCommand {
    Workers,
    /// The workspaces of every project, as they are typed.
    KnownAddresses,
    /// Answers with warnings.
    SetWorkers(WorkerChange),
    RemoveWorker {
        worker: String,
    },

    Dispatch(Dispatch),
    PhasedTasks,
    PhasedTask {
        id: String,
    },
    /// Answers with the file in the task's workspace, after saving `edited` if that is given.
    ArtifactFile {
        id: String,
        name: String,
        edited: Option<ArtifactFile>,
    },
    /// Sends its status as that changes, and answers with it when the task has ended or needs a person.
    WaitForTask {
        id: String,
    },
    /// Sends the board, and again whenever it changes, for as long as the socket is open.
    WatchBoard,

    /// Either `worker` or `id` says which task.
    Transition {
        worker: Option<String>,
        id: Option<String>,
        phase: Phase,
        artifact: Option<String>,
    },
    Verdict {
        worker: Option<String>,
        id: Option<String>,
        pass: bool,
        report: String,
    },
    /// With `digest`, only if the plan is still the one that came with it.
    ApprovePlan {
        id: String,
        by: Option<String>,
        digest: Option<String>,
    },
    RejectPlan {
        id: String,
        by: Option<String>,
        feedback: String,
    },
    RetryTask {
        id: String,
        budget: Option<f64>,
    },
    CancelTask {
        id: String,
    },
    DeleteTask {
        id: String,
    },

    Costs {
        id: Option<String>,
    },
    /// A worker's, or else the user's.
    Inbox {
        worker: Option<String>,
    },
    ClearInbox {
        worker: Option<String>,
    },
}
