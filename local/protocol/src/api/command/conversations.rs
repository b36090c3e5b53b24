//! The commands about conversations, projects and presets.

use mework_models::Content;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// A `conversation` is an id or its start, a `project` is that or a name, and a `tail` limits a timeline to its last
    /// entries.
    pub enum ConversationCommand;

    "projects" => Projects {} -> Vec<crate::projects::Project>;
    "open_project" => OpenProject { workspaces: Vec<String> } -> crate::projects::Project;
    "rename_project" => RenameProject { project: String, name: String } -> crate::projects::Project;
    "set_default_preset" => SetDefaultPreset { project: String, preset: Option<String> } -> crate::projects::Project;
    "remove_project" => RemoveProject { project: String } -> ();
    "presets" => Presets {} -> Vec<crate::presets::Preset>;
    "preset" => Preset { preset: String } -> crate::presets::Preset;
    "preset_view" => PresetView { preset: String } -> crate::presets::PresetView;
    "add_preset" => AddPreset {
        source: crate::presets::PresetSource,
        #[serde(flatten)]
        change: crate::presets::PresetChange,
        #[serde(default)]
        replace: bool,
    } -> crate::presets::Preset;
    "change_preset" => ChangePreset {
        preset: String,
        #[serde(flatten)]
        change: crate::presets::PresetChange,
    } -> crate::presets::Preset;
    "remove_preset" => RemovePreset { preset: String } -> ();
    /// Answers with the text of a file.
    "export_preset" => ExportPreset { preset: String } -> String;
    "conversations" => Conversations {} -> Vec<crate::conversation::ListedRecord>;
    /// Sends the directory, and again whenever it changes, for as long as the socket is open.
    "watch_directory" => WatchDirectory {} -> ();
    /// Answers with the ids of the conversations whose title or messages hold this.
    "search" => Search { text: String } -> Vec<crate::ids::ConversationId>;
    /// The same, with the place of each match. With no text, it only brings the index up to date.
    "find_messages" => FindMessages { text: String } -> crate::search::SearchResults;
    "conversation" => Conversation { conversation: String, tail: Option<usize> } -> crate::view::View;
    "sandboxes" => Sandboxes { conversation: String } -> Vec<crate::machines::MachineSandbox>;
    /// Answers with the whole image.
    "image" => Image { reference: String } -> mework_models::Image;
    "draft" => Draft {
        project: String,
        #[serde(default)]
        from: crate::projects::DraftFrom,
    } -> crate::view::View;
    "open" => Open {
        #[serde(flatten)]
        options: crate::requests::OpenOptions,
        tail: Option<usize>,
    } -> Opened;
    /// The answer has no timeline.
    "change" => Change {
        conversation: String,
        #[serde(flatten)]
        change: crate::settings::Change,
    } -> Opened;
    "remove_workspace" => RemoveWorkspace { conversation: String, number: usize } -> ();
    "rename" => Rename { conversation: String, title: String } -> ();
    "edit" => Edit {
        conversation: String,
        #[serde(flatten)]
        edit: crate::requests::Edit,
    } -> u32;
    "fork" => Fork { conversation: String, entry: Option<u32> } -> crate::view::View;
    "branch" => Branch { conversation: String, entry: u32, rewind: Option<crate::undo::OnConflict> } -> Branched;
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
        message: crate::requests::Message,
        #[serde(default)]
        options: crate::requests::TurnOptions,
        /// Answer at once instead, with the message's id if it was queued.
        #[serde(default)]
        detach: bool,
    } -> SendAnswer;
    /// The rest of a `send`, for a turn that has moved to this controller: its events since then, until it ends.
    "follow_turn" => FollowTurn { conversation: String, queued: Option<crate::ids::QueueId> } -> SendAnswer;
    "steer" => Steer { conversation: String, message: crate::ids::QueueId } -> ();
    "unqueue" => Unqueue { conversation: String, message: crate::ids::QueueId } -> ();
    /// Answers with the whole text of a queued message, after giving it `text` if that is there.
    "queued_text" => QueuedText { conversation: String, message: crate::ids::QueueId, text: Option<String> } -> String;
    /// Sends the events after a number, for as long as the socket is open.
    "watch" => Watch { conversation: String, after: Option<u64> } -> ();
    /// Sends the end of a command's output as it grows, until the command has its result.
    "watch_output" => WatchOutput { conversation: String, of: crate::requests::OutputOf } -> ();
    /// Answers with the id of the conversation that an approved fork has started, or else with null.
    "answer" => Answer {
        conversation: String,
        card: crate::ids::CardId,
        answer: crate::cards::Answer,
    } -> Option<crate::ids::ConversationId>;
    "stop" => Stop { conversation: String } -> bool;
    /// Says that the user has left it, for its `SessionEnd` hooks. Nothing happens while a turn is running.
    "leave" => Leave { conversation: String } -> ();
    /// Starts a command of the user's own in the first workspace, and answers with the number of its task. The model
    /// gets its output with the first request after it has ended.
    "run_command" => RunCommand { conversation: String, text: String } -> u32;
    /// Answers with what was entered in `chat`, the latest last.
    "input_history" => InputHistory {} -> Vec<String>;
    "add_to_input_history" => AddToInputHistory { text: String } -> ();
    /// A `task` is an address or a number.
    "stop_task" => StopTask {
        conversation: String,
        task: String,
        /// Also stop a dev server that another conversation started. Otherwise that is only let go.
        #[serde(default)]
        for_all: bool,
    } -> ();
    /// Answers with a URL at which the controller's machine reaches a dev server.
    "open_preview" => OpenPreview { conversation: String, task: String } -> String;
    /// Asks a language server about a file of one of the conversation's workspaces. With `start`, one that is not running
    /// is started, and confined as the conversation's commands are.
    "check_file" => CheckFile {
        conversation: String,
        host: crate::address::Machine,
        path: mework_shared::HostPath,
        #[serde(default)]
        start: bool,
    } -> crate::files::FileCheck;
    /// It needs a server that is running.
    "find_definition" => FindDefinition {
        conversation: String,
        host: crate::address::Machine,
        path: mework_shared::HostPath,
        position: crate::files::Position,
    } -> Option<crate::files::CodePlace>;
    "changes" => Changes { conversation: String } -> Vec<crate::undo::TurnChanges>;
    "diff" => Diff {
        conversation: String,
        #[serde(flatten)]
        which: crate::undo::Which,
    } -> crate::undo::FileReport;
    "undo" => Undo {
        conversation: String,
        #[serde(flatten)]
        which: crate::undo::Which,
        #[serde(default)]
        on_conflict: crate::undo::OnConflict,
    } -> crate::undo::FileReport;
    "redo" => Redo {
        conversation: String,
        #[serde(flatten)]
        which: crate::undo::WhichUndo,
        #[serde(default)]
        on_conflict: crate::undo::OnConflict,
    } -> crate::undo::FileReport;
    /// Has the conversation's model write one for what is staged in a workspace, which its provider charges for.
    "suggest_commit_message" => SuggestCommitMessage { conversation: String, workspace: usize } -> String;
    /// Answers with what the conversation's worktree holds, if it has one.
    "worktree" => DescribeWorktree { conversation: String } -> Option<crate::worktree::WorktreeWork>;
    /// Answers with the files that the patterns have matched.
    "copy_into_worktree" => CopyIntoWorktree { conversation: String, patterns: Vec<String> } -> Vec<String>;
    "finish_worktree" => FinishWorktree {
        conversation: String,
        #[serde(flatten)]
        how: crate::worktree::Finishing,
    } -> crate::worktree::Finished;
    "rules" => Rules {} -> Vec<crate::rules::StoredRule>;
    "rules_in_force" => RulesInForce { conversation: String } -> crate::rules::RulesInForce;
    "add_rule" => AddRule {
        conversation: String,
        rule: String,
        #[serde(default)]
        denies: bool,
        #[serde(default)]
        in_project: bool,
    } -> ();
    "revoke" => Revoke { rule: String } -> ();
}

#[derive(Serialize, Deserialize, TS)]
pub struct Opened {
    #[serde(flatten)]
    pub changed: crate::settings::Changed,
    #[serde(flatten)]
    pub view: crate::view::View,
}

#[derive(Serialize, Deserialize, TS)]
pub struct Branched {
    pub rewound: crate::undo::FileReport,
    #[serde(flatten)]
    pub view: crate::view::View,
}

#[derive(Serialize, Deserialize, TS)]
#[serde(untagged)]
pub enum SendAnswer {
    /// With `detach`: the message's id if it was queued.
    Detached(Option<crate::ids::QueueId>),
    /// The turn's last event.
    Ended(Box<crate::events::Numbered>),
}
