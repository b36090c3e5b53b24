use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture, sink, stream};
use mework_protocol::machines::Notice;
use mework_shared::{
    Epoch, HostPath, Id, RequestId, Ticket,
    mux::{self, Stream},
    wire::{Attach, Call, Done, Exit, Fault, Holdings, Job, JobSummary, Platform, Signal, Stamp},
};
use serde::de::DeserializeOwned;

use crate::{
    Caller, Error, ErrorKind, Hosts,
    bootstrap::Connection,
    calls::HostCall,
    error::Failure,
    link::Link,
    pipe::{self, Attacher, Attachment, Pipe, Role},
    route::{Route, Way},
};

/// After this, the agent's own expiry cleans up.
const RELEASE_PATIENCE: Duration = Duration::from_secs(10 * 60);
const TICK: Duration = Duration::from_millis(250);

/// One caller's handle on a machine. Calls wait out a lost link; drop the future to give up.
#[derive(Clone)]
pub struct Host {
    hosts: Arc<Hosts>,
    link: Arc<Link>,
    route: Arc<Route>,
    caller: Caller,
}

/// As [`Done`], with the machine's name in the error.
pub struct Worked<A> {
    pub answer: Result<A, Error>,
    pub changed: Vec<Stamp>,
    pub changed_by_command: Vec<HostPath>,
    pub warnings: Vec<String>,
}

impl Host {
    pub(crate) fn new(hosts: Arc<Hosts>, link: Arc<Link>, route: Arc<Route>, caller: Caller) -> Self {
        Self { hosts, link, route, caller }
    }

    /// As shown to users and models: `SSH: devbox`.
    pub fn label(&self) -> &str {
        &self.route.label
    }

    /// The same for every alias of one account on one host, reached one way.
    pub fn key(&self) -> &str {
        &self.route.key
    }

    /// As it is from this machine, whatever a laptop's is.
    pub fn own_key(&self) -> &str {
        self.route.own_key.as_ref().unwrap_or(&self.route.key)
    }

    /// The controller runs on it.
    pub fn is_here(&self) -> bool {
        matches!(self.route.way, Way::Local)
    }

    /// For work that goes on a while, such as an upload.
    pub fn notify(&self, notice: Notice) {
        self.caller.notify(notice);
    }

    pub(crate) fn is_nested(&self) -> bool {
        matches!(self.route.way, Way::Command { via: Some(_), .. })
    }

    /// A handle that shares no connection with any other.
    pub(crate) fn on_own_link(&self) -> Self {
        Self { link: Arc::new(Link::new()), ..self.clone() }
    }

    /// For work that goes on after its client has left.
    pub fn unattended(&self) -> Self {
        Self { caller: self.caller.unattended(), ..self.clone() }
    }

    /// `None` while the link is down.
    pub fn platform(&self) -> Option<Platform> {
        Some(self.link.up()?.platform.clone())
    }

    /// Boxed, because a host that is reached through another one dials that one first.
    pub fn connect(&self) -> BoxFuture<'_, Result<Platform, Error>> {
        async { Ok(self.link.connect(&self.hosts, &self.route, &self.caller).await?.platform.clone()) }.boxed()
    }

    /// As [`Self::connect`], and adds a warning for the ssh_config keywords that are not applied.
    pub async fn connect_and_check_settings(&self) -> Result<Platform, Error> {
        let (connected, warnings) = tokio::join!(self.connect(), self.unapplied_settings());
        match connected {
            Ok(mut platform) => {
                platform.warnings.extend(warnings);
                Ok(platform)
            }
            Err(error) => {
                // One of them may be the cause.
                for text in warnings {
                    self.caller.notify(Notice::Message { machine: self.label().into(), text });
                }
                Err(error)
            }
        }
    }

    pub(crate) async fn unapplied_settings(&self) -> Vec<String> {
        self.route.unapplied_settings(&self.caller).await
    }

    /// Waits for as long as it takes.
    pub async fn await_link(&self) -> Result<(), Error> {
        self.connection().await.map(drop)
    }

    fn connection(&self) -> BoxFuture<'_, Result<Arc<Connection>, Error>> {
        self.link.wait(&self.hosts, &self.route, &self.caller).boxed()
    }

    /// Commands and terminals go on without the link. The agent exits if it has none.
    pub async fn disconnect(&self, uninstall: bool) -> Result<(), Error> {
        if uninstall {
            self.connect().await?;
        }
        if let Some(connection) = self.link.up() {
            for job in self.link.untie_all() {
                self.release(job);
            }
            self.hosts.finish_errands().await;
            let answer = exchange::<Result<(), Fault>>(connection, mux::encode(&Call::Leave { uninstall }).into());
            if uninstall {
                answer.await.map_err(|error| self.error(error))?.map_err(|fault| self.error(fault))?;
            } else {
                let _ = tokio::time::timeout(Duration::from_secs(2), answer).await;
            }
        }
        tracing::info!(machine = self.label(), uninstall, "disconnected");
        self.link.close();
        self.hosts.ssh.close_unused();
        Ok(())
    }

    /// `None` if the step takes longer. Time without a link doesn't count, since what is on the host goes on meanwhile.
    pub async fn in_time<T>(&self, limit: Duration, step: impl Future<Output = T>) -> Option<T> {
        let mut step = std::pin::pin!(step);
        let mut waited = Duration::ZERO;
        while waited < limit {
            match tokio::time::timeout(TICK, &mut step).await {
                Ok(result) => return Some(result),
                Err(_) if self.link.up().is_some() => waited += TICK,
                Err(_) => {}
            }
        }
        None
    }

    /// Completes when the user disconnects, not when the link drops.
    pub async fn disconnected(&self) {
        self.link.closed.notified().await;
    }

    pub async fn ticket(&self) -> Result<Ticket, Error> {
        Ok(Ticket { id: RequestId::random(), epoch: self.connection().await?.epoch })
    }

    pub async fn work<A>(&self, call: HostCall<A>) -> Result<A, Error> {
        self.work_and_recheck(call, Vec::new()).await?.answer
    }

    /// For a change whose result nobody stores. A link that drops can't make it happen twice.
    pub async fn work_once<A>(&self, call: impl FnOnce(Ticket) -> HostCall<A>) -> Result<A, Error> {
        let ticket = self.ticket().await?;
        let _release = self.release_on_drop(ticket.id);
        self.work(call(ticket)).await
    }

    /// Also returns those of the `recheck` files that have changed, whether or not the work succeeded.
    pub async fn work_and_recheck<A>(&self, call: HostCall<A>, recheck: Vec<Stamp>) -> Result<Worked<A>, Error> {
        let (work, read) = call.into_parts();
        tracing::debug!(machine = self.label(), work = work.name(), "sending work");
        let Done { outcome, changed, changed_by_command, warnings } =
            self.call(&Call::Work { work: Box::new(work), recheck, owner: self.hosts.owner }).await?;
        let misfit = || ErrorKind::Unusable.because("the agent gave an answer that doesn't fit the call");
        let answer = match outcome {
            Ok(outcome) => read(outcome).ok_or_else(|| self.error(misfit())),
            Err(fault) => Err(self.error(fault)),
        };
        Ok(Worked { answer, changed, changed_by_command, warnings })
    }

    pub async fn holdings(&self) -> Result<Holdings, Error> {
        self.call(&Call::Holdings { owner: self.hosts.owner }).await
    }

    pub async fn jobs(&self) -> Result<Vec<JobSummary>, Error> {
        self.call(&Call::ListAllVersions).await
    }

    pub async fn signal(&self, job: RequestId, signal: Signal) -> Result<(), Error> {
        self.call::<Result<(), Fault>>(&Call::Signal(job, signal)).await?.map_err(|fault| self.error(fault))
    }

    /// Lets the agent forget a result, and ends the job if it still runs. Nobody waits for this.
    pub fn release(&self, id: RequestId) {
        let host = self.unattended();
        let errand = async move {
            // If this fails, the next disconnect tries again.
            if let Ok(Ok(())) = tokio::time::timeout(RELEASE_PATIENCE, host.call::<()>(&Call::Release(id))).await {
                host.link.untie(id);
            }
        };
        self.hosts.errands.spawn(errand);
    }

    #[must_use]
    pub fn release_on_drop(&self, id: RequestId) -> impl Drop + Send + use<> {
        Release(self.clone(), id)
    }

    /// One attachment to a job, which ends with the connection. `start` makes the job if it doesn't exist.
    pub async fn attach(&self, attach: Attach, start: Option<(Epoch, Job)>) -> Result<Attachment, Error> {
        let call = start.map_or(Call::Attach(attach), |(epoch, job)| Call::Start {
            epoch,
            job,
            attach,
            owner: self.hosts.owner,
        });
        let call = Bytes::from(mux::encode(&call));
        let Stream { sender, receiver } = self.retrying(|connection| open(connection, call.clone())).await?;
        let input = sink::unfold(sender, async |mut sender, input| sender.send_encoded(input).await.map(|()| sender));
        let events = stream::unfold(receiver, async |mut receiver| Some((receiver.recv_encoded().await, receiver)));
        Ok(Attachment { input: Box::pin(input), events: Box::pin(events) })
    }

    /// Starts a job and follows it across reconnects. Dropping the future ends the job, and so does disconnecting.
    pub async fn start(&self, job: Job) -> Result<(Pipe, BoxFuture<'static, Result<Exit, Error>>), Error> {
        let ticket = self.ticket().await?;
        let (pipe, running) = self.follow(ticket.id, Some((ticket.epoch, job)), Role::Owner);
        let release = self.release_on_drop(ticket.id);
        self.link.tie(ticket.id);
        Ok((pipe, running.inspect(move |_| drop(release)).boxed()))
    }

    /// Follows a job across reconnects, and leaves it running. `start` makes it if it doesn't exist.
    pub fn follow(
        &self,
        job: RequestId,
        start: Option<(Epoch, Job)>,
        role: Role,
    ) -> (Pipe, BoxFuture<'static, Result<Exit, Error>>) {
        let (pipe, running) = pipe::follow(FollowedJob { host: self.clone(), job, start }, role);
        (pipe, running.boxed())
    }

    async fn call<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Error> {
        let call = Bytes::from(mux::encode(call));
        self.retrying(|connection| exchange(connection, call.clone())).await
    }

    async fn retrying<T, F>(&self, attempt: impl Fn(Arc<Connection>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, mux::Error>>,
    {
        loop {
            match attempt(self.connection().await?).await {
                Err(mux::Error::Lost(_)) => {}
                result => return result.map_err(|error| self.error(error)),
            }
        }
    }

    fn error(&self, failure: impl Into<Failure>) -> Error {
        failure.into().on(self.label())
    }
}

async fn open(connection: Arc<Connection>, call: Bytes) -> Result<Stream, mux::Error> {
    let mut stream = connection.mux.open()?;
    stream.sender.send_encoded(call).await?;
    Ok(stream)
}

async fn exchange<T: DeserializeOwned>(connection: Arc<Connection>, call: Bytes) -> Result<T, mux::Error> {
    open(connection, call).await?.receiver.recv().await
}

struct FollowedJob {
    host: Host,
    job: RequestId,
    start: Option<(Epoch, Job)>,
}

impl Attacher for FollowedJob {
    type Error = Error;

    async fn attach(&mut self, reader: Id, from: Option<[u64; 2]>) -> Result<Attachment, Error> {
        self.host.attach(Attach { job: self.job, reader, from }, self.start.clone()).await
    }

    fn failed(&self, fault: Fault) -> Error {
        self.host.error(fault)
    }
}

struct Release(Host, RequestId);

impl Drop for Release {
    fn drop(&mut self) {
        self.0.release(self.1);
    }
}
