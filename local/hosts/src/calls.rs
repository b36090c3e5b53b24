//! Each piece of work that a host does, with the type of its answer. [`Host::work`](crate::Host::work) sends one.

use bytes::Bytes;
use mework_shared::{
    HostPath, Id, RequestId, Ticket,
    log::LogText,
    network::Destination,
    wire::{
        ArtifactWork, Browse, Change, ChangeSet, Changed, CheckpointId, Content, Digest, Doubt, Excerpt, Fingerprint,
        Folder, FolderEntries, Found, GitRan, GitRun, HookRan, HookRun, InputWanted, Instructions, LevelWork, Listing,
        Look, Matches, MemoryWrite, Outcome, Quote, Report, Request, RestoreId, Restored, Run, Scan, Scanned, Scope,
        Selection, SetAside, Source, Stamp, TextFile, TextHits, UndoWork, UserWork, WholeFile, Work,
    },
};

/// Work whose answer is an `A`.
pub struct HostCall<A> {
    work: Work,
    read: ReadAnswer<A>,
}

/// `None` for an outcome that an honest agent would not give.
pub(crate) type ReadAnswer<A> = fn(Outcome) -> Option<A>;

impl<A> HostCall<A> {
    fn new(work: Work, read: ReadAnswer<A>) -> Self {
        Self { work, read }
    }

    pub(crate) fn into_parts(self) -> (Work, ReadAnswer<A>) {
        (self.work, self.read)
    }
}

/// Reads what one variant of [`Outcome`] holds.
macro_rules! only {
    ($variant:ident) => {
        |outcome| match outcome {
            Outcome::$variant(answer) => Some(answer),
            _ => None,
        }
    };
}

fn without_answer(work: Work) -> HostCall<()> {
    HostCall::new(work, |_| Some(()))
}

/// The answer to work that has a [`Scope`].
pub enum Scoped<T> {
    Done(T),
    /// Nothing was done: the path is in a place that the scope doesn't allow.
    NeedsApproval(Request),
}

pub enum Looked {
    Listing(Listing),
    Found(Found),
    Matches(Matches),
    Content(Stamp, Content),
}

/// What became of a ticket.
pub enum Recalled {
    /// Nor will it ever be.
    NotRun,
    Changed(Changed),
    Ran(Report),
    Remembered(String),
}

/// Only for the files that are rechecked beside it.
pub fn nothing() -> HostCall<()> {
    without_answer(Work::Nothing)
}

pub fn recall(ticket: Ticket) -> HostCall<Recalled> {
    HostCall::new(Work::Recall(ticket), |outcome| match outcome {
        Outcome::Nothing | Outcome::NeedsApproval(_) => Some(Recalled::NotRun),
        Outcome::Changed(changed) => Some(Recalled::Changed(changed)),
        Outcome::Report(report) => Some(Recalled::Ran(report)),
        Outcome::Text(text) => Some(Recalled::Remembered(text)),
        _ => None,
    })
}

pub fn read_log(after: Option<u64>) -> HostCall<LogText> {
    HostCall::new(Work::ReadLog { after }, only!(Log))
}

// The file tools

pub fn open_folder(path: HostPath) -> HostCall<Folder> {
    HostCall::new(Work::OpenFolder(path), only!(Folder))
}

pub fn look(scope: Scope, look: Look) -> HostCall<Scoped<Looked>> {
    HostCall::new(Work::Look(scope, look), |outcome| match outcome {
        Outcome::Listing(listing) => Some(Scoped::Done(Looked::Listing(listing))),
        Outcome::Found(found) => Some(Scoped::Done(Looked::Found(found))),
        Outcome::Matches(matches) => Some(Scoped::Done(Looked::Matches(matches))),
        Outcome::Content(stamp, content) => Some(Scoped::Done(Looked::Content(stamp, content))),
        Outcome::NeedsApproval(request) => Some(Scoped::NeedsApproval(request)),
        _ => None,
    })
}

pub fn change(ticket: Ticket, scope: Scope, change: Change) -> HostCall<Scoped<Changed>> {
    HostCall::new(Work::Change(ticket, scope, change), |outcome| match outcome {
        Outcome::Changed(changed) => Some(Scoped::Done(changed)),
        Outcome::NeedsApproval(request) => Some(Scoped::NeedsApproval(request)),
        _ => None,
    })
}

pub fn sources(scope: Scope, files: Vec<(HostPath, Option<Digest>)>) -> HostCall<Vec<Source>> {
    HostCall::new(Work::Sources(scope, files), only!(Sources))
}

pub fn quotes(scope: Scope, places: Vec<(HostPath, u32)>) -> HostCall<Vec<Quote>> {
    HostCall::new(Work::Quotes(scope, places), only!(Quotes))
}

/// Answers with the place where it is saved.
pub fn save(spill: Id, name: String, bytes: Bytes) -> HostCall<HostPath> {
    HostCall::new(Work::Save { spill, name, bytes }, only!(Saved))
}

// Commands

pub fn run(run: Run) -> HostCall<Report> {
    HostCall::new(Work::Run(run), only!(Report))
}

/// Answers with `None` if the session's variables are gone from the host. Then it has not run.
pub fn run_in_session(run: Run) -> HostCall<Option<Report>> {
    HostCall::new(Work::Run(run), |outcome| match outcome {
        Outcome::Report(report) => Some(Some(report)),
        Outcome::Nothing => Some(None),
        _ => None,
    })
}

pub fn await_input_wanted(job: RequestId, known: Option<u64>) -> HostCall<Option<InputWanted>> {
    HostCall::new(Work::AwaitInputWanted { job, known }, only!(InputWanted))
}

pub fn type_line(job: RequestId, at: &InputWanted, line: String) -> HostCall<()> {
    without_answer(Work::Type { job, mark: at.mark, line, is_secret: at.is_secret })
}

/// Answers once a connection of that sandboxed command waits for leave.
pub fn await_connection(job: RequestId) -> HostCall<Destination> {
    HostCall::new(Work::AwaitConnection(job), |outcome| match outcome {
        // A rule is made of it, so it is checked like anything that a user writes.
        Outcome::Connection(sent) => Destination::new(sent.host(), sent.port()).filter(|checked| *checked == sent),
        _ => None,
    })
}

pub fn answer_connection(job: RequestId, destination: Destination, is_allowed: bool) -> HostCall<()> {
    without_answer(Work::AnswerConnection { job, destination, is_allowed })
}

pub fn await_command(job: RequestId, wait_ms: u64) -> HostCall<Report> {
    HostCall::new(Work::Await { job, wait_ms }, only!(Report))
}

pub fn output(job: RequestId, offset: Option<u64>) -> HostCall<Excerpt> {
    HostCall::new(Work::Output { job, offset }, only!(Output))
}

pub fn end_commands(spill: Id) -> HostCall<()> {
    without_answer(Work::EndCommands(spill))
}

pub fn hook(ticket: Ticket, run: HookRun) -> HostCall<HookRan> {
    HostCall::new(Work::Hook(ticket, run), only!(HookRan))
}

/// Answers with `wanted` if that is free, and else with another.
pub fn free_port(wanted: u16) -> HostCall<u16> {
    HostCall::new(Work::FreePort(wanted), only!(Port))
}

/// Answers whether something has come to listen there.
pub fn await_port(port: u16, wait_ms: u64) -> HostCall<bool> {
    HostCall::new(Work::AwaitPort { port, wait_ms }, |outcome| Some(matches!(outcome, Outcome::Port(_))))
}

// What a person browses

pub fn list_folder(path: HostPath) -> HostCall<FolderEntries> {
    HostCall::new(Work::Browse(Browse::List(path)), only!(Entries))
}

pub fn read_file(path: HostPath) -> HostCall<WholeFile> {
    HostCall::new(Work::Browse(Browse::Read(path)), only!(File))
}

pub fn complete_path(folder: HostPath, typed: String) -> HostCall<Vec<String>> {
    HostCall::new(Work::Browse(Browse::Complete { folder, typed }), only!(Paths))
}

pub fn git_branch(folder: HostPath) -> HostCall<String> {
    HostCall::new(Work::Browse(Browse::GitBranch(folder)), only!(Text))
}

pub fn uncommitted(folder: HostPath, since: Option<String>) -> HostCall<ChangeSet> {
    HostCall::new(Work::Browse(Browse::Uncommitted { folder, since }), only!(Changes))
}

pub fn download(path: HostPath) -> HostCall<Bytes> {
    HostCall::new(Work::Browse(Browse::Download(path)), only!(Bytes))
}

pub fn find_text(folder: HostPath, text: String) -> HostCall<TextHits> {
    HostCall::new(Work::Browse(Browse::Find { folder, text }), only!(Hits))
}

pub fn list_set_aside(folder: HostPath) -> HostCall<Vec<SetAside>> {
    HostCall::new(Work::Browse(Browse::SetAside(folder)), only!(SetAside))
}

pub fn read_with_git(run: GitRun) -> HostCall<GitRan> {
    HostCall::new(Work::Browse(Browse::Git(run)), only!(Git))
}

// What a person changes

pub fn change_with_git(ticket: Ticket, run: GitRun) -> HostCall<GitRan> {
    HostCall::new(Work::User(ticket, UserWork::Git(run)), only!(Git))
}

pub fn change_files(ticket: Ticket, work: UserWork) -> HostCall<()> {
    without_answer(Work::User(ticket, work))
}

// Undo

pub fn seal(checkpoint: CheckpointId, is_over: bool) -> HostCall<ChangeSet> {
    HostCall::new(Work::Undo(UndoWork::Seal { checkpoint, is_over }), only!(Changes))
}

pub fn diff(turns: Vec<CheckpointId>, paths: Vec<HostPath>) -> HostCall<ChangeSet> {
    HostCall::new(Work::Undo(UndoWork::Diff { turns, paths }), only!(Changes))
}

pub fn preview_restore(selection: Selection) -> HostCall<Vec<Doubt>> {
    HostCall::new(Work::Undo(UndoWork::Preview(selection)), only!(Doubts))
}

pub fn restore(id: RestoreId, owner: Id, selection: Selection, agreed: Vec<HostPath>) -> HostCall<Restored> {
    HostCall::new(Work::Undo(UndoWork::Restore { id, owner, selection, agreed }), only!(Restored))
}

// A `.mework` folder

pub fn scan(scan: Scan) -> HostCall<Box<Scanned>> {
    HostCall::new(Work::Level(LevelWork::Scan(scan)), only!(Scanned))
}

pub fn instructions_for(root: HostPath, file: HostPath) -> HostCall<Vec<Instructions>> {
    HostCall::new(Work::Level(LevelWork::InstructionsFor { root, file }), only!(Instructions))
}

pub fn make_folder(path: HostPath) -> HostCall<()> {
    without_answer(Work::Level(LevelWork::MakeFolder(path)))
}

pub fn remove_skill(path: HostPath) -> HostCall<()> {
    without_answer(Work::Level(LevelWork::RemoveSkill(path)))
}

pub fn copy_skill(from: HostPath, to: HostPath) -> HostCall<()> {
    without_answer(Work::Level(LevelWork::CopySkill { from, to }))
}

/// Answers with a tar archive.
pub fn pack_skill(path: HostPath) -> HostCall<Bytes> {
    HostCall::new(Work::Level(LevelWork::PackSkill(path)), only!(Archive))
}

/// Answers with the folder's place in the agent's cache.
pub fn cache_skill(name: String, archive: Bytes) -> HostCall<HostPath> {
    HostCall::new(Work::Level(LevelWork::CacheSkill { name, archive }), only!(Saved))
}

pub fn read_memory(level: HostPath, name: String) -> HostCall<String> {
    HostCall::new(Work::Level(LevelWork::ReadMemory { level, name }), only!(Text))
}

/// Answers with what the model is told.
pub fn remember(ticket: Ticket, write: MemoryWrite) -> HostCall<String> {
    HostCall::new(Work::Remember(ticket, write), only!(Text))
}

// Phased tasks and workflows

/// A file that doesn't exist is `None`.
pub fn read_artifacts(root: HostPath, names: Vec<String>) -> HostCall<Vec<Option<TextFile>>> {
    HostCall::new(Work::Artifacts(root, ArtifactWork::Read(names)), only!(Texts))
}

pub fn remove_artifacts(root: HostPath, names: Vec<String>) -> HostCall<()> {
    without_answer(Work::Artifacts(root, ArtifactWork::Remove(names)))
}

pub fn hide_from_git(root: HostPath, names: Vec<String>) -> HostCall<()> {
    without_answer(Work::Artifacts(root, ArtifactWork::HideFromGit(names)))
}

pub fn fingerprint(root: HostPath, commit: Option<String>, also: Vec<String>) -> HostCall<Fingerprint> {
    HostCall::new(Work::Artifacts(root, ArtifactWork::Fingerprint { commit, also }), only!(Fingerprint))
}

/// Answers with the workspace's own folder in it.
pub fn add_worktree(root: HostPath, name: String) -> HostCall<HostPath> {
    HostCall::new(Work::AddWorktree { root, name }, only!(Saved))
}

/// Answers with the workspace's own folder in it, if it holds work and so stays.
pub fn drop_worktree_if_unused(root: HostPath, name: String) -> HostCall<Option<HostPath>> {
    HostCall::new(Work::DropWorktreeIfUnused { root, name }, |outcome| match outcome {
        Outcome::Saved(path) => Some(Some(path)),
        Outcome::Nothing => Some(None),
        _ => None,
    })
}
