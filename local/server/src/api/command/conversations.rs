//! The commands about conversations, projects and presets.

use mework_engine as engine;
use mework_models::Content;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// A `conversation` is an id or its start, a `project` is that or a name, and a `tail` limits a timeline to its last
    /// entries.
    pub enum ConversationCommand;

    "projects" => Projects {} -> Vec<engine::Project>;
    "open_project" => OpenProject { workspaces: Vec<String> } -> engine::Project;
    "rename_project" => RenameProject { project: String, name: String } -> engine::Project;
    "set_default_preset" => SetDefaultPreset { project: String, preset: Option<String> } -> engine::Project;
    "remove_project" => RemoveProject { project: String } -> ();
    "presets" => Presets {} -> Vec<engine::Preset>;
    "preset" => Preset { preset: String } -> engine::Preset;
    "preset_view" => PresetView { preset: String } -> engine::PresetView;
    "add_preset" => AddPreset {
        source: engine::PresetSource,
        #[serde(flatten)]
        change: engine::PresetChange,
        #[serde(default)]
        replace: bool,
    } -> engine::Preset;
    "change_preset" => ChangePreset {
        preset: String,
        #[serde(flatten)]
        change: engine::PresetChange,
    } -> engine::Preset;
    "remove_preset" => RemovePreset { preset: String } -> ();
    /// Answers with the text of a file.
    "export_preset" => ExportPreset { preset: String } -> String;
    "conversations" => Conversations {} -> Vec<engine::Record>;
    /// Sends the directory, and again whenever it changes, for as long as the socket is open.
    "watch_directory" => WatchDirectory {} -> ();
    /// Answers with the ids of the conversations whose title or messages hold this.
    "search" => Search { text: String } -> Vec<engine::ConversationId>;
    "conversation" => Conversation { conversation: String, tail: Option<usize> } -> engine::View;
    /// Answers with the whole image.
    "image" => Image { reference: String } -> mework_models::Image;
    "draft" => Draft {
        project: String,
        #[serde(default)]
        from: engine::DraftFrom,
    } -> engine::View;
    "open" => Open {
        #[serde(flatten)]
        options: engine::OpenOptions,
        tail: Option<usize>,
    } -> Opened;
    /// The answer has no timeline.
    "change" => Change {
        conversation: String,
        #[serde(flatten)]
        change: engine::Change,
    } -> Opened;
    "remove_workspace" => RemoveWorkspace { conversation: String, number: usize } -> ();
    "rename" => Rename { conversation: String, title: String } -> ();
    "edit" => Edit {
        conversation: String,
        #[serde(flatten)]
        edit: engine::Edit,
    } -> u32;
    "fork" => Fork { conversation: String, entry: Option<u32> } -> engine::View;
    "branch" => Branch { conversation: String, entry: u32, rewind: Option<engine::OnConflict> } -> Branched;
    "delete" => Delete { conversation: String } -> ();
    /// Keeps what has been typed.
    "compose" => Compose {
        conversation: String,
        #[serde(flatten)]
        content: Content,
    } -> ();
    /// Starts a turn or joins the queue, and sends the events of that turn until it ends.
    "send" => Send {
        conversation: String,
        #[serde(flatten)]
        message: engine::Message,
        #[serde(default)]
        options: engine::TurnOptions,
        /// Answer at once instead, with the message's id if it was queued.
        #[serde(default)]
        detach: bool,
    } -> SendAnswer;
    "steer" => Steer { conversation: String, message: engine::QueueId } -> ();
    "unqueue" => Unqueue { conversation: String, message: engine::QueueId } -> ();
    /// Sends the events after a number, for as long as the socket is open.
    "watch" => Watch { conversation: String, after: Option<u64> } -> ();
    /// Sends the end of a command's output as it grows, until the command has its result.
    "watch_output" => WatchOutput { conversation: String, of: engine::OutputOf } -> ();
    /// Answers with the id of the conversation that an approved fork has started, or else with null.
    "answer" => Answer {
        conversation: String,
        card: engine::CardId,
        answer: engine::Answer,
    } -> Option<engine::ConversationId>;
    "stop" => Stop { conversation: String } -> bool;
    /// A `task` is an address or a number.
    "stop_task" => StopTask { conversation: String, task: String } -> ();
    /// Answers with a URL at which the controller's machine reaches a dev server.
    "open_preview" => OpenPreview { conversation: String, task: String } -> String;
    "changes" => Changes { conversation: String } -> Vec<engine::TurnChanges>;
    "diff" => Diff {
        conversation: String,
        #[serde(flatten)]
        which: engine::Which,
    } -> engine::FileReport;
    "undo" => Undo {
        conversation: String,
        #[serde(flatten)]
        which: engine::Which,
        #[serde(default)]
        on_conflict: engine::OnConflict,
    } -> engine::FileReport;
    "redo" => Redo {
        conversation: String,
        #[serde(flatten)]
        which: engine::WhichUndo,
        #[serde(default)]
        on_conflict: engine::OnConflict,
    } -> engine::FileReport;
    "rules" => Rules {} -> Vec<engine::StoredRule>;
    "revoke" => Revoke { rule: String } -> ();
}

#[derive(Serialize, Deserialize, TS)]
pub struct Opened {
    #[serde(flatten)]
    pub changed: engine::Changed,
    #[serde(flatten)]
    pub view: engine::View,
}

#[derive(Serialize, Deserialize, TS)]
pub struct Branched {
    pub rewound: engine::FileReport,
    #[serde(flatten)]
    pub view: engine::View,
}

#[derive(Serialize, Deserialize, TS)]
#[serde(untagged)]
pub enum SendAnswer {
    /// With `detach`: the message's id if it was queued.
    Detached(Option<engine::QueueId>),
    /// The turn's last event.
    Ended(Box<engine::Numbered>),
}
