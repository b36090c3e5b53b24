//! A command on another host, such as `srun` on a login node.
//!
//! It runs as a job of that host's agent. So it finds the login environment, and it outlives a cut of the outer link,
//! which matters where the inner host's processes end with it.

use std::{io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, stream};
use mework_shared::wire::{Channel, Command, Job};
use tokio_util::{
    io::{CopyToBytes, SinkWriter, StreamReader},
    sync::PollSender,
    task::AbortOnDropHandle,
};

use super::{Complaints, Opened};
use crate::{
    ErrorKind::Unusable,
    Hosts,
    error::Failure,
    login::Login,
    pipe::{Input, Output},
    route::Route,
};

/// The outer link notices its own death. This only has to catch an inner host that hangs.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub async fn open(hosts: &Arc<Hosts>, via: &Arc<Route>, words: &[String], login: &Login) -> Result<Opened, Failure> {
    let host = hosts.handle(via.clone(), &login.caller);
    host.connect().await?;
    let text = format!(
        ": {}; exec {}",
        shlex::try_quote(&format!("the link to {}", login.machine)).map_err(|e| Unusable.because(e))?,
        shlex::try_join(words.iter().map(String::as_str)).map_err(|e| Unusable.because(e))?
    );
    let job = Job::Link(Command { shell: Some("sh".into()), text, folder: "~".into(), hidden_variables: Vec::new() });
    let (pipe, running) = host.unattended().start(job).await?;

    let complaints = Complaints::default();
    let state = (pipe.output, complaints.clone(), complaints.open_until_dropped());
    let stdout = stream::unfold(state, |(mut output, complaints, open)| async move {
        loop {
            match output.recv().await? {
                Output::Bytes(Channel::Stdout, bytes) => {
                    return Some((io::Result::Ok(bytes), (output, complaints, open)));
                }
                Output::Bytes(Channel::Stderr, bytes) => complaints.add(&bytes),
                _ => {}
            }
        }
    });
    let stdin = PollSender::new(pipe.input)
        .sink_map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe))
        .with(|bytes: Bytes| std::future::ready(io::Result::Ok(Input::Bytes(bytes))));
    let running = AbortOnDropHandle::new(tokio::spawn(running));
    let opened =
        Opened::new(StreamReader::new(stdout.fuse()), SinkWriter::new(CopyToBytes::new(stdin)), complaints, running);
    Ok(Opened { patience: PATIENCE, ..opened })
}
