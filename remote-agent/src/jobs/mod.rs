//! Jobs: anything that streams bytes and must outlive the link.
//!
//! A job's producers are plain threads, which works the same for pipes, terminals and archives on every platform.
//! They meet the readers in a [`Job`], which holds output by offset.

mod attach;
mod command;
mod connect;
mod cursor_query;
mod final_folder;
pub mod hook;
pub mod hook_files;
mod job;
pub mod journal;
mod keyboard;
mod language_server;
mod log;
mod mirror;
mod offspring;
mod powershell;
mod preflight;
mod pump;
mod report;
mod server;
mod session;
mod terminal;
mod watch;
mod watch_folders;
mod watch_level;

use std::sync::Arc;

use mework_shared::{
    HostPath, Ticket, archive,
    wire::{self, Channel, Command, Fault},
};

pub use self::{
    attach::attach,
    command::Captured,
    job::Job,
    mirror::mirror,
    offspring::Offspring,
    preflight::{prepare_sandbox, working_folder},
    session::Prelude,
};
use crate::{daemon::Daemon, ledger::Entry, paths, watched};

pub async fn start(daemon: &Arc<Daemon>, ticket: Ticket, job: wire::Job) -> Result<Arc<Job>, Fault> {
    // A duplicate joins the job even if its folder has been removed, or no longer answers.
    if let Some(entry) = daemon.ledger.recall(ticket)? {
        return entry.into_job();
    }
    let id = ticket.id;
    let from_home = |path| paths::absolute(path, &paths::home());
    let folder = match &job {
        wire::Job::Exec(Command { folder, .. })
        | wire::Job::Link(Command { folder, .. })
        | wire::Job::Terminal { folder, .. }
        | wire::Job::Watch(folder) => folder,
        wire::Job::Server(server) => &server.folder,
        wire::Job::LanguageServer(server) => &server.program.folder,
        _ => &HostPath::from("/"),
    };
    let shell = match &job {
        wire::Job::Exec(Command { shell, .. }) | wire::Job::Link(Command { shell, .. }) => shell.clone(),
        wire::Job::Terminal { shell, .. } => shell.clone().or_else(|| Some(daemon.platform.login_shell.clone()?.name)),
        _ => None,
    };
    let mut server_program = None;
    if let wire::Job::Server(server) = &job {
        daemon.ledger.release_earlier(&server.owner, id);
        server_program = Some(server::find_program(daemon, server, server::variables(daemon, server)).await);
    }
    let mut language_server = None;
    if let wire::Job::LanguageServer(server) = &job {
        daemon.ledger.release_earlier(&server.program.owner, id);
        language_server = Some(language_server::prepare(daemon, server).await);
    }
    let started = admit(daemon, ticket, folder, shell, |folder| match &job {
        wire::Job::Exec(command) => command::start_exact(daemon, id, "exec", command, folder),
        wire::Job::Link(command) => command::start_exact(daemon, id, job::LINK, command, folder),
        wire::Job::Terminal { shell, term, size, .. } => {
            terminal::start(daemon, id, shell.as_deref(), term, *size, folder)
        }
        wire::Job::Pack(path) => {
            let source = from_home(path);
            Ok(Job::in_thread(move |job| archive::pack(&source, job.output(Channel::Stdout))))
        }
        wire::Job::Unpack { target, name } => {
            let (must_be_folder, journal) = (target.names_a_folder(), daemon.folders.journal());
            let (target, name, note) =
                (from_home(target), name.clone(), move |staging: &_| journal::Record::of_staging(&journal, staging));
            Ok(Job::in_thread(move |job| archive::unpack(job.input(), target, must_be_folder, &name, note)))
        }
        wire::Job::Connect { host, port } => Ok(connect::start(host.clone(), *port)),
        wire::Job::Server(server) => {
            server::start(daemon, id, server, &server_program.expect("it was looked for above")?, folder)
        }
        wire::Job::LanguageServer(server) => {
            language_server::start(daemon, id, server, language_server.expect("it was prepared above")?, folder)
        }
        wire::Job::WatchLevel { root, parts } => Ok(watch_level::start(from_home(root), parts.to_vec())),
        wire::Job::WatchFolders(folders) => Ok(watch_folders::start(folders.iter().map(from_home).collect())),
        wire::Job::Watch(_) => Ok(watch::start(folder.to_path_buf())),
    })
    .await?;
    let place = match &job {
        wire::Job::Exec(_) => started.summary().map(|summary| summary.folder.as_str().into()),
        wire::Job::Unpack { target, .. } => Some(from_home(target)),
        _ => None,
    };
    if let Some(place) = place {
        watched::note_outsider(started.clone(), place);
    }
    Ok(started)
}

pub async fn start_captured(
    daemon: &Arc<Daemon>,
    ticket: Ticket,
    command: Command,
    captured: Captured,
) -> Result<Arc<Job>, Fault> {
    admit(daemon, ticket, &command.folder, command.shell.clone(), |folder| {
        command::start_captured(daemon, ticket.id, &command, captured, folder)
    })
    .await
}

async fn admit(
    daemon: &Arc<Daemon>,
    ticket: Ticket,
    folder: &HostPath,
    shell: Option<String>,
    start: impl FnOnce(&std::path::Path) -> Result<Arc<Job>, Fault>,
) -> Result<Arc<Job>, Fault> {
    // A duplicate may start the job meanwhile, and then a failure here doesn't count.
    let folder = working_folder(daemon, folder, shell).await;
    daemon.ledger.admit(ticket, || start(&folder?).map(Entry::Job))?.into_job()
}
