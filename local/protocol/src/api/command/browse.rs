//! The commands with which a person looks at a machine: its files and its terminals.

use mework_shared::{
    Epoch, HostPath, RequestId,
    wire::{ChangeSet, Exit, Size},
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::address::Machine;

commands! {
    pub enum BrowseCommand;

    "list_folder" => ListFolder { host: Machine, path: HostPath } -> crate::files::Folder;
    /// Sends each folder's path once it is watched, and again whenever something directly in it changes.
    "watch_folders" => WatchFolders { host: Machine, folders: Vec<HostPath> } -> ();
    "read_file" => ReadFile { host: Machine, path: HostPath } -> crate::files::OpenedFile;
    /// Answers with the new version. It is refused unless the file is still as `over`, or doesn't exist.
    "save_file" => SaveFile {
        host: Machine,
        path: HostPath,
        text: String,
        over: Option<crate::files::FileVersion>,
    } -> crate::files::FileVersion;
    "complete_path" => CompletePath { host: Machine, folder: HostPath, typed: String } -> Vec<String>;
    /// Answers with the branch that is checked out, or else the commit. It dials no machine.
    "git_branch" => GitBranch { host: Machine, folder: HostPath } -> Option<String>;
    "uncommitted" => Uncommitted { host: Machine, folder: HostPath } -> ChangeSet;
    /// Binary messages carry a terminal's output from its start, and the other way, [`TerminalInput`]s as JSON.
    /// `attached` says that the output has caught up. It waits out a lost link, and answers with the shell's exit.
    "terminal" => Terminal { host: Machine, job: RequestId, start: Option<NewTerminal> } -> Exit;
}

#[derive(Clone, Serialize, Deserialize, TS)]
pub struct NewTerminal {
    /// From the ticket whose id is the job's.
    pub epoch: Epoch,
    pub folder: HostPath,
    pub shell: Option<String>,
    pub size: Size,
}

#[derive(Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TerminalInput {
    Keys(String),
    Resize(Size),
    /// This many more bytes have been drawn. Output waits for a client that is far behind.
    Drawn(u32),
}
