//! The state of the link to one route, shared by everyone who uses it.
//!
//! There is no supervisor. Whoever needs the link and finds it down dials, so retries last exactly as long as there
//! is work.

use std::{
    collections::HashSet,
    sync::{
        self, Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use mework_protocol::machines::{LinkState, Notice};
use mework_shared::{Id, RequestId};
use tokio::{
    sync::{Mutex, Notify, watch},
    time::Instant,
};
use tracing::{info, warn};

use crate::{
    Caller, Error, ErrorKind, Hosts,
    bootstrap::{self, Connection},
    login::Login,
    route::{Route, Way},
    transport,
};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

#[derive(Clone)]
enum Status {
    Fresh,
    Dialled {
        connection: Arc<Connection>,
        at: Instant,
    },
    Failed {
        error: Error,
        retry_at: Instant,
    },
    /// By the user. Waiting work gives up.
    Closed,
}

pub struct Link {
    /// Lets the agent fence this link's previous connection.
    id: Id,
    status: watch::Sender<Status>,
    /// Held while dialling. It counts the failures since the last success.
    attempts: Mutex<u32>,
    took_typing: AtomicBool,
    /// The jobs that are of no use without this link, such as MCP servers.
    tied_jobs: sync::Mutex<HashSet<RequestId>>,
    pub closed: Notify,
}

impl Link {
    pub fn new() -> Self {
        let status = watch::Sender::new(Status::Fresh);
        Self {
            id: Id::random(),
            status,
            attempts: Mutex::new(0),
            took_typing: AtomicBool::new(false),
            tied_jobs: sync::Mutex::default(),
            closed: Notify::new(),
        }
    }

    pub fn tie(&self, job: RequestId) {
        self.tied_jobs.lock().unwrap().insert(job);
    }

    pub fn untie(&self, job: RequestId) {
        self.tied_jobs.lock().unwrap().remove(&job);
    }

    pub fn untie_all(&self) -> HashSet<RequestId> {
        std::mem::take(&mut self.tied_jobs.lock().unwrap())
    }

    pub fn up(&self) -> Option<Arc<Connection>> {
        match &*self.status.borrow() {
            Status::Dialled { connection, .. } if connection.mux.failure().is_none() => Some(connection.clone()),
            _ => None,
        }
    }

    pub fn state(&self) -> LinkState {
        let (is_up, is_awaited) = (self.up().is_some(), self.status.receiver_count() > 0);
        match &*self.status.borrow() {
            _ if is_up => LinkState::Connected,
            Status::Failed { error, .. } if is_awaited && error.kind != ErrorKind::Unreachable => LinkState::NeedsLogin,
            _ if is_awaited => LinkState::Reconnecting,
            _ if self.attempts.try_lock().is_err() => LinkState::Connecting,
            _ => LinkState::Disconnected,
        }
    }

    pub fn took_typing(&self) -> bool {
        self.took_typing.load(Relaxed) && self.up().is_some()
    }

    pub fn close(&self) {
        self.closed.notify_waiters();
        if let Status::Dialled { connection, .. } = self.status.send_replace(Status::Closed) {
            connection.mux.close("it was disconnected");
        }
    }

    /// Dials now, if the link is down, and reports a failure at once.
    pub async fn connect(&self, hosts: &Arc<Hosts>, route: &Route, caller: &Caller) -> Result<Arc<Connection>, Error> {
        if let Some(connection) = self.up() {
            return Ok(connection);
        }
        let mut attempts = match tokio::time::timeout(Duration::from_secs(2), self.attempts.lock()).await {
            Ok(attempts) => attempts,
            Err(_) => {
                Login::new(caller, &route.label)
                    .tell("waiting for a login that is in progress, perhaps at another terminal");
                self.attempts.lock().await
            }
        };
        self.dial(&mut attempts, hosts, route, caller).await
    }

    /// Waits for the link for as long as it takes, dialling with back-off.
    pub async fn wait(&self, hosts: &Arc<Hosts>, route: &Route, caller: &Caller) -> Result<Arc<Connection>, Error> {
        let mut changes = self.status.subscribe();
        let (machine, mut told, mut has_dialled) = (|| route.label.clone(), None, false);
        let mut tell = |state: LinkState, cause: String| match state {
            _ if told.replace(state).map_or(state == LinkState::Connected, |told| told == state) => {}
            LinkState::Connected => caller.notify(Notice::Reconnected { machine: machine() }),
            LinkState::NeedsLogin => caller.notify(Notice::NeedsLogin { machine: machine(), cause }),
            _ => caller.notify(Notice::Reconnecting { machine: machine(), cause }),
        };
        loop {
            let status = changes.borrow_and_update().clone();
            let dial_at = match status {
                Status::Fresh => Some(Instant::now()),
                Status::Closed => return Err(disconnected(route)),
                Status::Dialled { connection, at } => {
                    let Some(failure) = connection.mux.failure() else {
                        tell(LinkState::Connected, String::new());
                        return Ok(connection);
                    };
                    tell(LinkState::Reconnecting, failure.to_string());
                    // A link that dies as soon as it is up must not be dialled in a tight loop.
                    Some(at + FIRST_RETRY / 5)
                }
                Status::Failed { error, retry_at } => match error.kind {
                    ErrorKind::Unreachable => {
                        tell(LinkState::Reconnecting, error.cause);
                        Some(retry_at)
                    }
                    ErrorKind::NeedsInput if caller.can_ask() && !has_dialled => Some(Instant::now()),
                    ErrorKind::NeedsInput | ErrorKind::Refused => {
                        tell(LinkState::NeedsLogin, error.cause);
                        None
                    }
                    _ if has_dialled => return Err(error),
                    _ => Some(retry_at),
                },
            };
            let my_turn = async {
                tokio::time::sleep_until(dial_at?).await;
                Some(self.attempts.lock().await)
            };
            let mut attempts = tokio::select! {
                biased;
                _ = changes.changed() => continue,
                Some(attempts) = my_turn => attempts,
            };
            let result = self.dial(&mut attempts, hosts, route, caller).await;
            has_dialled = result.is_err_and(|error| error.kind != ErrorKind::Unreachable);
        }
    }

    async fn dial(
        &self,
        attempts: &mut u32,
        hosts: &Arc<Hosts>,
        route: &Route,
        caller: &Caller,
    ) -> Result<Arc<Connection>, Error> {
        if let Some(connection) = self.up() {
            return Ok(connection);
        }
        let machine = &route.label;
        let lost = match &*self.status.borrow() {
            Status::Dialled { connection, .. } => connection.mux.failure(),
            _ => None,
        };
        if let Some(failure) = &lost {
            warn!(machine, cause = failure.to_string(), "link lost");
        }
        let began = Instant::now();
        let login = Login::new(caller, machine);
        let started = async {
            let opened = transport::open(hosts, route, self.id, &login).await.map_err(|why| why.on(&route.label))?;
            let connection = bootstrap::start(opened, route, self.id, &login, &hosts.home).await;
            // A command starts before it has logged in anywhere, so only our own SSH can be sure.
            let is_past_login = matches!(route.way, Way::Ssh(_));
            connection.map_err(|why| Error { is_past_login, ..why.on(&route.label) })
        };
        let result = tokio::select! {
            biased;
            () = self.closed.notified() => return Err(disconnected(route)),
            result = started => result.map(Arc::new),
        };
        self.took_typing.fetch_or(login.took_typing(), Relaxed);
        self.status.send_replace(match result.clone() {
            Ok(connection) => {
                let news = if lost.is_some() || *attempts > 0 { "reconnected" } else { "connected" };
                info!(machine, milliseconds = began.elapsed().as_millis(), "{news}");
                *attempts = 0;
                Status::Dialled { connection, at: Instant::now() }
            }
            Err(error) => {
                let pause = pause_after(*attempts);
                *attempts = attempts.saturating_add(1);
                warn!(machine, attempt = *attempts, cause = error.cause, "can't connect");
                Status::Failed { error, retry_at: Instant::now() + pause }
            }
        });
        result
    }
}

fn disconnected(route: &Route) -> Error {
    ErrorKind::Unusable.because("it was disconnected").on(&route.label)
}

fn pause_after(earlier_failures: u32) -> Duration {
    FIRST_RETRY.saturating_mul(2u32.saturating_pow(earlier_failures)).min(LONGEST_RETRY)
}

#[cfg(test)]
mod tests {
    #[test]
    fn retries_back_off_to_a_ceiling() {
        assert_eq!(
            [0, 1, 2, 5, 6, u32::MAX].map(|failures| super::pause_after(failures).as_millis()),
            [250, 500, 1_000, 8_000, 15_000, 15_000]
        );
    }
}
