//! The controller's election, life and exit.

use std::{fs::TryLockError, net::Ipv4Addr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use mework_config::Config;
use mework_engine::Engine;
use mework_protocol::{endpoint::Endpoint, home::Home};
use mework_runtime::pausing;
use mework_shared::log;
use tokio::{net::TcpListener, sync::Notify};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::info;

use crate::{
    page::{Page, Sessions},
    routes,
};

pub struct Controller {
    pub engine: Arc<Engine>,
    pub endpoint: Endpoint,
    pub page: Page,
    pub sessions: Sessions,
    pub clients: TaskTracker,
    pub client_came: Notify,
    pub exit: CancellationToken,
}

/// Calls `listening` once clients can connect. Returns at once if another controller serves this home.
pub async fn run(home: Home, page: Page, listening: impl FnOnce()) -> Result<()> {
    home.make_data_folder().with_context(|| format!("Local: can't make {}", home.data().display()))?;
    let lock = Endpoint::lock_file(&home)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(()),
        elected => elected.with_context(|| format!("Local: can't lock a file in {}", home.data().display()))?,
    }
    let file = home.log();
    log::start(move || Some(file.clone()));
    info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "controller started");
    if Endpoint::read(&home).is_some() {
        tracing::warn!("the last controller crashed or was killed");
    }
    let engine = Engine::start(home.clone());
    let listener = listen(&home).await?;
    let endpoint = Endpoint::new(listener.local_addr()?.port());
    endpoint.publish(&home).with_context(|| format!("Local: can't write in {}", home.data().display()))?;
    listening();

    let (sessions, clients, client_came, exit) = Default::default();
    let controller = Arc::new(Controller { engine, endpoint, page, sessions, clients, client_came, exit });
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    tokio::select! {
        result = axum::serve(listener, routes::router(controller.clone())) => result?,
        () = controller.exit.cancelled() => info!("controller exits: it was told to"),
        () = controller.idle() => info!("controller exits: it is idle"),
        () = terminated() => {
            info!("controller exits: it got SIGTERM");
            if controller.engine.runtime.is_on_a_host() {
                pausing::leave_turns_waiting(&controller.engine.runtime).await;
            }
        }
    }
    Endpoint::withdraw(&home);
    controller.engine.runtime.stop_all().await;
    // Lets each client of a stopped turn hear how it ended.
    if tokio::time::timeout(Duration::from_millis(200), controller.clients.wait()).await.is_ok() {
        controller.engine.runtime.hosts.close_unused_nested().await;
    }
    // The lock goes with the process, which is what `mework shutdown` waits for.
    std::mem::forget(lock);
    Ok(())
}

async fn listen(home: &Home) -> Result<TcpListener> {
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let file = home.config_file();
    if let Some(port) = Config::load(&file).unwrap_or_default().controller.port {
        return bind(port)
            .await
            .with_context(|| format!("Local: can't listen on port {port}, which {} names", file.display()));
    }
    match bind(Endpoint::remembered_port(home).unwrap_or(0)).await {
        Err(_) => bind(0).await.context("Local: can't listen on loopback"),
        listener => Ok(listener?),
    }
}

impl Controller {
    /// Whether anything goes on besides the request that asks.
    pub async fn is_busy(&self) -> bool {
        let runtime = &self.engine.runtime;
        let is_in_use = match runtime.is_on_a_host() {
            // A plan at its gate needs the keys that only this process has. A laptop that fell asleep still looks like a client.
            true => runtime.store.open_tasks().is_ok_and(|open| open.iter().any(|task| !task.state.has_ended())),
            false => self.clients.len() > 1,
        };
        is_in_use || !runtime.work.is_empty() || runtime.hosts.hold_fragile_jobs().await
    }

    async fn idle(&self) {
        let Self { engine, clients, .. } = self;
        clients.close();
        engine.runtime.work.close();
        loop {
            clients.wait().await;
            engine.runtime.work.wait().await;
            let settings = Config::load(&engine.home.config_file()).unwrap_or_default().controller;
            let idle_time = settings.idle_time(engine.runtime.hosts.any_login_took_typing());
            let nobody_came = tokio::time::timeout(idle_time, self.client_came.notified()).await.is_err();
            if nobody_came && !self.is_busy().await && clients.is_empty() {
                return;
            }
        }
    }
}

async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut signal) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        signal.recv().await;
        return;
    }
    std::future::pending().await
}
