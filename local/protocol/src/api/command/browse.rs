//! The commands with which a person looks at a machine: its files and its terminals.

use mework_shared::{
    Epoch, HostPath, Id, RequestId,
    wire::{ChangeSet, Exit, SetAside, Size, TextHits},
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
    "find_in_files" => FindInFiles { host: Machine, folder: HostPath, text: String } -> TextHits;
    /// Answers with the file's bytes, as base64.
    "download_file" => DownloadFile { host: Machine, path: HostPath } -> String;
    /// What is there already is refused, unless it is to be set aside under the workspace `replace_in`.
    "upload_file" => UploadFile { host: Machine, path: HostPath, base64: String, replace_in: Option<HostPath> } -> ();
    /// These two make the folders above the new path, and replace nothing.
    "make_folder" => MakeFolder { host: Machine, path: HostPath } -> ();
    "move_file" => MoveFile { host: Machine, from: HostPath, to: HostPath } -> ();
    /// Sets a file or a folder aside under the workspace `folder`, and answers with the id for `bring_back`.
    "delete_file" => DeleteFile { host: Machine, folder: HostPath, path: HostPath } -> Id;
    /// Answers with what was deleted, discarded or replaced in a workspace, the latest first.
    "set_aside" => ListSetAside { host: Machine, folder: HostPath } -> Vec<SetAside>;
    "bring_back" => BringBack { host: Machine, folder: HostPath, id: Id } -> ();
    /// Answers with null outside a repository.
    "git_status" => ReadGitStatus { host: Machine, folder: HostPath } -> Option<crate::git::GitStatus>;
    "git_stage" => GitStage { host: Machine, folder: HostPath, paths: Vec<HostPath>, staged: bool } -> ();
    /// Makes files as they are in the last commit. Answers as `delete_file`.
    "git_discard" => GitDiscard { host: Machine, folder: HostPath, paths: Vec<HostPath> } -> Id;
    /// With the `digest` of a status, only if that still holds. Answers with the commit.
    "git_commit" => GitCommit { host: Machine, folder: HostPath, message: String, digest: Option<String> } -> String;
    /// It never forces. Answers with where the branch went.
    "git_push" => GitPush { host: Machine, folder: HostPath, branch: String } -> String;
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
