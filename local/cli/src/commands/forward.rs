//! `forward`: each connection is a job, so one that is open survives a cut link.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, anyhow, bail};
use bytes::BytesMut;
use futures_util::{StreamExt, stream::FuturesUnordered};
use mework_client::exchange::ControllerGone;
use mework_hosts::pipe::{Input, Output, Pipe, Role};
use mework_protocol::{
    address::Machine,
    api::command::{self, Connected},
};
use mework_shared::wire::{CHUNK, Channel, Job};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_util::sync::CancellationToken;

use crate::{
    controller::Controller,
    job::{self, RemoteJob},
    terminal::{self, Interrupted, signals::Signals},
};

/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 256;

pub struct Listener {
    socket: TcpListener,
    machine: String,
}

pub async fn until_interrupted(controller: &Controller, host: &Machine, ports: (u16, u16)) -> Result<()> {
    let mut signals = Signals::listen()?;
    let listener = signals.unless_received(listen(controller, host, ports)).await?;
    forward(controller, host, ports.0, listener, signals.next()).await
}

pub async fn listen(controller: &Controller, host: &Machine, (port, local_port): (u16, u16)) -> Result<Listener> {
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, local_port)).await;
    let socket = socket
        .with_context(|| format!("Local: can't listen on port {local_port} (choose another with {port}:LOCAL_PORT)"))?;
    let Connected { machine, .. } = controller.call(command::Connect { host: host.clone() }).await?;
    terminal::print_line(format!("{} leads to port {port} on {machine}", socket.local_addr()?))?;
    Ok(Listener { socket, machine })
}

/// It fails as interrupted when `end` comes.
pub async fn forward(
    controller: &Controller,
    host: &Machine,
    port: u16,
    listener: Listener,
    end: impl Future,
) -> Result<()> {
    let Listener { socket: listener, machine } = listener;
    let leaving = CancellationToken::new();
    let mut end = std::pin::pin!(end);
    let serve = async |connection| {
        let Some(job) = leaving
            .run_until_cancelled(RemoteJob::prepare(controller, host, Job::Connect { host: None, port }))
            .await
            .transpose()?
        else {
            return Ok(());
        };
        let result = leaving.run_until_cancelled(carry(&job, connection, port)).await;
        job.release().await;
        result.unwrap_or(Ok(()))
    };
    let mut disconnected = std::pin::pin!(async {
        loop {
            match controller.call(command::AwaitDisconnect { host: host.clone() }).await {
                Err(error) if error.is::<ControllerGone>() => {}
                Err(error) => break error,
                Ok(()) => break anyhow!("{machine}: it was disconnected"),
            }
        }
    });
    let mut connections = FuturesUnordered::new();
    let ending = loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((connection, _)) => connections.push(serve(connection)),
                Err(error) => break anyhow!(error).context("Local: can't accept a connection"),
            },
            Some(result) = connections.next() => result.err().iter().for_each(terminal::warn),
            _ = &mut end => break Interrupted.into(),
            error = &mut disconnected => break error,
        }
    };
    leaving.cancel();
    connections.count().await;
    Err(ending)
}

async fn carry(job: &RemoteJob, mut connection: TcpStream, port: u16) -> Result<()> {
    connection.set_nodelay(true)?;
    let (mut reader, mut writer) = connection.split();
    let (Pipe { input, mut output }, running) = job.follow(Role::Owner);
    let send = async move {
        let mut buffer = BytesMut::with_capacity(4 * CHUNK);
        while matches!(reader.read_buf(&mut buffer).await, Ok(1..))
            && input.send(Input::Bytes(buffer.split().freeze())).await.is_ok()
        {
            buffer.reserve(CHUNK);
        }
        // A client that has finished sending may still be waiting for its answer.
        drop(input);
        std::future::pending().await
    };
    let receive = async {
        while let Some(output) = output.recv().await {
            match output {
                Output::Bytes(Channel::Stdout, bytes) if writer.write_all(&bytes).await.is_err() => break,
                Output::Bytes(Channel::Stderr, why) => {
                    bail!("{}: port {port}: {}", job.machine, String::from_utf8_lossy(&why))
                }
                _ => {}
            }
        }
        Ok(())
    };
    tokio::select! {
        result = job::until_read(running, receive) => result,
        result = send => result,
    }
}
