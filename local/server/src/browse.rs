//! The commands about files and terminals, as calls into the engine.

use anyhow::Result;
use mework_config::context::Context;
use mework_hosts::pipe::{Input, Output, Pipe, Role};
use mework_machines::{
    browse, files,
    git::{Repository, changes, status::status},
};
use mework_protocol::{
    address::Machine,
    api::{
        Update,
        command::{self, BrowseCommand as Command, NewTerminal, TerminalInput},
    },
};
use mework_runtime::Runtime;
use mework_shared::wire::Job;
use tokio::sync::Semaphore;

use crate::{
    client::Socket,
    commands::{Answer, needs_socket, to_its_end},
};

/// How far a client may fall behind with drawing. The host keeps the rest, or skips to the latest screen.
const UNDRAWN_BYTES: u32 = 256 * 1024;

pub async fn perform(runtime: &Runtime, command: Command, context: &Context, socket: Option<Socket>) -> Result<Answer> {
    let machines = &runtime.machines;
    let connect = async |host: &Machine| machines.connect(context, host).await;
    let repository = async |host: &Machine, folder| anyhow::Ok(Repository::new(context, connect(host).await?, folder));
    match command {
        Command::FindInFiles(call, reply) => {
            reply.with(files::find(&connect(&call.host).await?, call.folder, call.text).await?)
        }
        Command::DownloadFile(call, reply) => {
            reply.with(files::download(&connect(&call.host).await?, call.path).await?)
        }
        Command::UploadFile(call, reply) => {
            let host = connect(&call.host).await?;
            let upload = async move { files::upload(&host, call.path, &call.base64, call.replace_in).await };
            reply.with(to_its_end(runtime, upload).await?)
        }
        Command::MakeFolder(call, reply) => {
            reply.with(files::make_folder(&connect(&call.host).await?, call.path).await?)
        }
        Command::MoveFile(call, reply) => {
            reply.with(files::move_file(&connect(&call.host).await?, call.from, call.to).await?)
        }
        Command::DeleteFile(call, reply) => {
            reply.with(files::delete(&connect(&call.host).await?, call.folder, call.path).await?)
        }
        Command::ListSetAside(call, reply) => {
            reply.with(files::list_set_aside(&connect(&call.host).await?, call.folder).await?)
        }
        Command::BringBack(call, reply) => {
            let repository = repository(&call.host, call.folder).await?;
            reply.with(to_its_end(runtime, async move { changes::bring_back(&repository, call.id).await }).await?)
        }

        Command::ReadGitStatus(call, reply) => reply.with(status(&repository(&call.host, call.folder).await?).await?),
        Command::GitStage(call, reply) => {
            reply.with(changes::stage(&repository(&call.host, call.folder).await?, &call.paths, call.staged).await?)
        }
        Command::GitDiscard(call, reply) => {
            let repository = repository(&call.host, call.folder).await?;
            reply.with(to_its_end(runtime, async move { changes::discard(&repository, call.paths).await }).await?)
        }
        Command::GitCommit(call, reply) => {
            let repository = repository(&call.host, call.folder).await?;
            reply.with(changes::commit(&repository, &call.message, call.digest.as_deref()).await?)
        }
        Command::GitPush(call, reply) => {
            reply.with(changes::push(&repository(&call.host, call.folder).await?, &call.branch).await?)
        }

        Command::ListFolder(call, reply) => {
            reply.with(browse::list_folder(machines, context, call.host, call.path).await?)
        }
        Command::WatchFolders(call, reply) => {
            let client = &socket.ok_or_else(needs_socket)?.client;
            let report = |folder| async move { client.send(&Update::FolderChanged(folder)).await };
            reply.with(browse::watch_folders(machines, context, &call.host, call.folders, report).await?)
        }
        Command::ReadFile(call, reply) => {
            reply.with(browse::read_file(machines, context, &call.host, call.path).await?)
        }
        Command::SaveFile(call, reply) => {
            reply.with(browse::save_file(machines, context, &call.host, (call.path, call.text), call.over).await?)
        }
        Command::CompletePath(call, reply) => {
            reply.with(browse::complete_path(machines, context, &call.host, call.folder, call.typed).await?)
        }
        Command::GitBranch(call, reply) => {
            reply.with(browse::git_branch(machines, context, &call.host, call.folder).await?)
        }
        Command::Uncommitted(call, reply) => {
            reply.with(browse::uncommitted(machines, context, &call.host, call.folder).await?)
        }
        Command::Terminal(command::Terminal { host, job, start }, reply) => {
            let (socket, host) = (socket.ok_or_else(needs_socket)?, machines.hosts.find(&host, &context.caller).await?);
            let start = start.map(|NewTerminal { epoch, folder, shell, size }| {
                (epoch, Job::Terminal { folder, shell, term: "xterm-256color".into(), size })
            });
            let (pipe, running) = host.follow(job, start, Role::Owner);
            reply.with(tokio::try_join!(async { Ok(running.await?) }, converse(pipe, socket))?.0)
        }
    }
}

/// Until the output ends.
async fn converse(Pipe { input, mut output }: Pipe, Socket { client, mut binary }: Socket) -> Result<()> {
    let room = Semaphore::new(UNDRAWN_BYTES as usize);
    let typed = async {
        while let Some(message) = binary.recv().await {
            match serde_json::from_slice(&message)? {
                TerminalInput::Keys(keys) => drop(input.send(Input::Bytes(keys.into())).await),
                TerminalInput::Resize(size) => drop(input.send(Input::Resize(size)).await),
                TerminalInput::Drawn(bytes) => {
                    room.add_permits((bytes as usize).min(UNDRAWN_BYTES as usize - room.available_permits()))
                }
            }
        }
        Ok(())
    };
    let shown = async {
        while let Some(output) = output.recv().await {
            match output {
                Output::Bytes(_, bytes) | Output::Screen(bytes) => {
                    room.acquire_many(UNDRAWN_BYTES.min(bytes.len() as u32)).await?.forget();
                    client.send_binary(bytes).await?;
                }
                Output::CaughtUp => client.send(&Update::Attached).await?,
                Output::Gap(_) => {}
            }
        }
        Ok(())
    };
    tokio::select! {
        result = typed => result,
        result = shown => result,
    }
}
