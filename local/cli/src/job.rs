//! A job on a host, followed through the controller. This side holds the offsets, so it outlives both a cut link and
//! a restarted controller.

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, future::ready};
use mework_client::exchange::ControllerGone;
use mework_hosts::pipe::{self, Attacher, Attachment, Pipe, Role};
use mework_protocol::{
    address::Machine,
    api::{
        FailureKind, Update,
        command::{self, MachineTicket},
    },
    machines::{JobList, MachineJob},
};
use mework_shared::{
    Epoch, Id, RequestId, mux,
    wire::{Attach, Exit, Fault, Job, JobSummary, Signal},
};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::controller::{Controller, Exchange};

#[derive(Clone)]
pub struct RemoteJob {
    pub id: RequestId,
    /// As shown: `SSH: devbox`.
    pub machine: String,
    host: Machine,
    controller: Controller,
    /// Sent with every attachment. The agent starts it once.
    start: Option<(Epoch, Job)>,
    /// The exchange that gave the ticket, until it has become the first attachment.
    prepared: Arc<Mutex<Option<Exchange>>>,
}

impl RemoteJob {
    /// Connects. The job starts when it is first followed.
    pub async fn prepare(controller: &Controller, host: &Machine, job: Job) -> Result<Self> {
        let start = command::Start { host: host.clone(), job: job.clone(), releases: is_released_at_its_end(&job) };
        let mut exchange = controller.begin(start).await?;
        let MachineTicket { machine, ticket } = loop {
            if let Update::Ticket(ticket) = exchange.next_for_caller().await? {
                break ticket;
            }
        };
        Ok(Self {
            id: ticket.id,
            machine,
            host: host.clone(),
            controller: controller.clone(),
            start: Some((ticket.epoch, job)),
            prepared: Arc::new(Some(exchange).into()),
        })
    }

    /// The start of an id will do, or a background command's address.
    pub async fn find(controller: &Controller, id: &str, host: Option<Machine>) -> Result<(Self, JobSummary)> {
        let JobList { mut jobs, errors } = controller.call(command::Jobs { host }).await?;
        let is_its_address = |found: &MachineJob| found.task.as_ref().is_some_and(|task| task.address == id);
        jobs.retain(|found| is_its_address(found) || (!id.is_empty() && found.job.id.to_string().starts_with(id)));
        match (jobs.pop(), jobs.is_empty()) {
            (Some(MachineJob { machine, at, job, .. }), true) => Ok((
                Self {
                    id: job.id,
                    machine,
                    host: at.host,
                    controller: controller.with_ssh_config(at.ssh_config),
                    start: None,
                    prepared: Arc::default(),
                },
                job,
            )),
            (Some(_), false) => bail!("{id:?} could mean several jobs; give the whole id from `mework jobs`"),
            (None, _) if errors.is_empty() => bail!("there is no job {id:?}; see `mework jobs`"),
            (None, _) => bail!("no job {id:?} was found, but not every machine answered:\n{}", errors.join("\n")),
        }
    }

    pub fn follow(&self, role: Role) -> (Pipe, impl Future<Output = Result<Exit>> + use<>) {
        pipe::follow(self.clone(), role)
    }

    pub async fn signal(&self, signal: Signal) -> Result<()> {
        self.controller.call(command::Signal { host: self.host.clone(), job: self.id, signal }).await
    }

    /// Ends the job if it still runs. If this fails, the job stays listed until it expires.
    pub async fn release(&self) {
        let _ = self.controller.call(command::Release { host: self.host.clone(), job: self.id }).await;
    }

    async fn attach_once(&self, attach: Attach) -> Result<Attachment> {
        let prepared = self.prepared.lock().unwrap().take();
        let mut exchange = if let Some(mut exchange) = prepared {
            exchange.socket().send(Message::binary(mux::encode(&attach))).await.map_err(|_| ControllerGone)?;
            exchange
        } else {
            let (host, start) = (self.host.clone(), self.start.clone());
            let releases = start.as_ref().is_some_and(|(_, job)| is_released_at_its_end(job));
            self.controller.begin(command::Attach { host, attach, start, releases }).await?
        };
        while !matches!(exchange.next_for_caller().await?, Update::Attached) {}
        let (sink, messages) = exchange.into_socket().split();
        let lost = || mux::Error::Lost(ControllerGone.to_string());
        let input = sink.sink_map_err(move |_| lost()).with(|bytes| ready(Ok(Message::Binary(bytes))));
        let events =
            messages.filter_map(|message| ready(job_event(message))).chain(futures_util::stream::iter([Err(lost())]));
        Ok(Attachment { input: Box::pin(input), events: events.boxed() })
    }
}

/// By the controller, so that `exec` can exit at once.
fn is_released_at_its_end(job: &Job) -> bool {
    matches!(job, Job::Exec(_))
}

/// Runs a job for as long as its output is being read. The job's end is not the reader's: output may still be queued.
pub async fn until_read(
    running: impl Future<Output = Result<Exit>>,
    reading: impl Future<Output = Result<()>>,
) -> Result<()> {
    tokio::select! {
        biased;
        Err(error) = running => Err(error),
        result = reading => result,
    }
}

fn job_event(message: tungstenite::Result<Message>) -> Option<Result<Bytes, mux::Error>> {
    Some(match message {
        Ok(Message::Binary(bytes)) => Ok(bytes),
        Ok(Message::Text(text)) => match serde_json::from_str(&text).ok()? {
            Update::Failed(failure) if failure.kind == FailureKind::Unreachable => {
                Err(mux::Error::Lost(failure.message))
            }
            Update::Failed(failure) => Err(mux::Error::Violation(failure.message)),
            Update::Done(_) => Err(mux::Error::Closed),
            _ => return None,
        },
        Ok(_) => return None,
        Err(error) => Err(mux::Error::Lost(error.to_string())),
    })
}

impl Attacher for RemoteJob {
    type Error = anyhow::Error;

    async fn attach(&mut self, reader: Id, from: Option<[u64; 2]>) -> Result<Attachment> {
        loop {
            match self.attach_once(Attach { job: self.id, reader, from }).await {
                Err(error) if error.is::<ControllerGone>() => {
                    tokio::time::sleep(std::time::Duration::from_millis(50)).await
                }
                result => return result,
            }
        }
    }

    fn failed(&self, fault: Fault) -> anyhow::Error {
        anyhow!("{}: {fault}", self.machine)
    }
}
