//! The commands about conversations, projects and presets.

use mework_engine::{
    Answer, CardId, Change, Changed, DraftFrom, Edit, FileReport, Message, OnConflict, OpenOptions, OutputOf,
    PresetChange, PresetSource, QueueId, TurnOptions, View, Which, WhichUndo,
};
use mework_models::Content;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A `conversation` is an id or its start, a `project` is that or a name, and a `tail` limits a timeline to its last
/// entries.
#[derive(Clone, Serialize, Deserialize, TS)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum TalkCommand {
    Projects,
    OpenProject {
        workspaces: Vec<String>,
    },
    RenameProject {
        project: String,
        name: String,
    },
    SetDefaultPreset {
        project: String,
        preset: Option<String>,
    },
    RemoveProject {
        project: String,
    },

    Presets,
    Preset {
        preset: String,
    },
    PresetView {
        preset: String,
    },
    AddPreset {
        source: PresetSource,
        #[serde(flatten)]
        change: PresetChange,
        #[serde(default)]
        replace: bool,
    },
    ChangePreset {
        preset: String,
        #[serde(flatten)]
        change: PresetChange,
    },
    RemovePreset {
        preset: String,
    },
    /// Answers with the text of a file.
    ExportPreset {
        preset: String,
    },

    Conversations,
    /// Sends the directory, and again whenever it changes, for as long as the socket is open.
    WatchDirectory,
    /// Answers with the ids of the conversations whose title or messages hold this.
    Search {
        text: String,
    },
    Conversation {
        conversation: String,
        tail: Option<usize>,
    },
    /// Answers with the whole image.
    Image {
        reference: String,
    },
    Draft {
        project: String,
        #[serde(default)]
        from: DraftFrom,
    },
    /// Answers [`Opened`].
    Open {
        #[serde(flatten)]
        options: OpenOptions,
        tail: Option<usize>,
    },
    /// Answers [`Opened`], without the timeline.
    Change {
        conversation: String,
        #[serde(flatten)]
        change: Change,
    },
    RemoveWorkspace {
        conversation: String,
        number: usize,
    },
    Rename {
        conversation: String,
        title: String,
    },
    Edit {
        conversation: String,
        #[serde(flatten)]
        edit: Edit,
    },
    Fork {
        conversation: String,
        entry: Option<u32>,
    },
    /// Answers [`Branched`].
    Branch {
        conversation: String,
        entry: u32,
        rewind: Option<OnConflict>,
    },
    Delete {
        conversation: String,
    },

    /// Keeps what has been typed.
    Compose {
        conversation: String,
        #[serde(flatten)]
        content: Content,
    },
    /// Starts a turn or joins the queue, and sends the events of that turn until it ends.
    Send {
        conversation: String,
        #[serde(flatten)]
        message: Message,
        #[serde(default)]
        options: TurnOptions,
        /// Answer at once instead, with the message's id if it was queued.
        #[serde(default)]
        detach: bool,
    },
    Steer {
        conversation: String,
        message: QueueId,
    },
    Unqueue {
        conversation: String,
        message: QueueId,
    },
    /// Sends the events after a number, for as long as the socket is open.
    Watch {
        conversation: String,
        after: Option<u64>,
    },
    /// Sends the end of a command's output as it grows, until the command has its result.
    WatchOutput {
        conversation: String,
        of: OutputOf,
    },
    /// Answers with the id of the conversation that an approved fork has started, or else with null.
    Answer {
        conversation: String,
        card: CardId,
        answer: Answer,
    },
    Stop {
        conversation: String,
    },
    /// A `task` is an address or a number.
    StopTask {
        conversation: String,
        task: String,
    },
    /// Answers with a URL at which the controller's machine reaches a dev server.
    OpenPreview {
        conversation: String,
        task: String,
    },

    Changes {
        conversation: String,
    },
    Diff {
        conversation: String,
        #[serde(flatten)]
        which: Which,
    },
    Undo {
        conversation: String,
        #[serde(flatten)]
        which: Which,
        #[serde(default)]
        on_conflict: OnConflict,
    },
    Redo {
        conversation: String,
        #[serde(flatten)]
        which: WhichUndo,
        #[serde(default)]
        on_conflict: OnConflict,
    },
    Rules,
    Revoke {
        rule: String,
    },
}

#[derive(Serialize, Deserialize, TS)]
pub struct Opened {
    #[serde(flatten)]
    pub changed: Changed,
    #[serde(flatten)]
    pub view: View,
}

#[derive(Serialize, Deserialize, TS)]
pub struct Branched {
    pub rewound: FileReport,
    #[serde(flatten)]
    pub view: View,
}
