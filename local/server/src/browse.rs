//! The commands about files and terminals, as calls into the engine.

use anyhow::Result;
use mework_config::context::Context;
use mework_hosts::pipe::{Input, Output, Pipe, Role};
use mework_machines::{Machines, browse};
use mework_protocol::api::{
    Update,
    command::{self, BrowseCommand as Command, NewTerminal, TerminalInput},
};
use mework_shared::wire::Job;
use tokio::sync::Semaphore;

use crate::{
    client::Socket,
    commands::{Answer, needs_socket},
};

/// How far a client may fall behind with drawing. The host keeps the rest, or skips to the latest screen.
const UNDRAWN_BYTES: u32 = 256 * 1024;

pub async fn perform(
    machines: &Machines,
    command: Command,
    context: &Context,
    socket: Option<Socket>,
) -> Result<Answer> {
    match command {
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
