//! Reaches the jobs of daemons of other versions, so that an upgrade strands none.
//!
//! Such a daemon takes no new work, and exits once its jobs are collected. Only frozen messages pass here.

use std::{path::Path, time::Duration};

use mework_shared::{
    Id, RequestId,
    mux::{self, Client, Receiver, Sender, Stream},
    wire::{Call, Hello, JobSummary},
};
use tokio::io::AsyncWriteExt;

use crate::{daemon::Daemon, folders::Folders, sys};

const PATIENCE: Duration = Duration::from_secs(2);

pub async fn summaries(folders: &Folders) -> Vec<JobSummary> {
    all(folders).await.into_iter().flat_map(|(_, jobs)| jobs).collect()
}

/// `None` also for a job of our own.
pub async fn owner_of(daemon: &Daemon, job: RequestId) -> Option<Client> {
    if daemon.ledger.knows(job) {
        return None;
    }
    let owns = |(_, jobs): &(Client, Vec<JobSummary>)| jobs.iter().any(|known| known.id == job);
    all(&daemon.folders).await.into_iter().find(owns).map(|(other, _)| other)
}

pub async fn pass_on(other: Client, call: &Call, caller: Stream) -> Result<(), mux::Error> {
    let mut owner = other.open()?;
    owner.sender.send(call).await?;
    let Stream { sender: mut to_owner, receiver: from_owner } = owner;
    let Stream { sender: to_caller, receiver: mut from_caller } = caller;
    let input = async {
        loop {
            // The owner closes after its last message, which must still reach the caller.
            let _ = to_owner.send_encoded(from_caller.recv_encoded().await?).await;
        }
    };
    tokio::select! {
        result = forward(from_owner, to_caller) => result,
        result = input => result,
    }
}

async fn forward(mut from: Receiver, mut to: Sender) -> Result<(), mux::Error> {
    loop {
        to.send_encoded(from.recv_encoded().await?).await?;
    }
}

async fn all(folders: &Folders) -> Vec<(Client, Vec<JobSummary>)> {
    let mut others = Vec::new();
    for socket in folders.other_sockets() {
        if let Ok(Ok(other)) = tokio::time::timeout(PATIENCE, ask(&socket)).await {
            others.push(other);
        }
    }
    others
}

async fn ask(socket: &Path) -> Result<(Client, Vec<JobSummary>), mux::Error> {
    let mut connection = sys::connect(socket).await?;
    connection.write_all(Id::random().to_string().as_bytes()).await?;
    let _: Hello = mux::read_greeting(&mut connection).await?;
    let (reader, writer) = tokio::io::split(connection);
    let other = Client::start(reader, writer);
    let mut stream = other.open()?;
    stream.sender.send(&Call::List).await?;
    let jobs = stream.receiver.recv().await?;
    Ok((other, jobs))
}
