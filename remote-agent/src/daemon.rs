//! The long-lived process: its election, its connections and its exit.

use std::{
    collections::HashMap,
    io,
    path::Path,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use mework_shared::{
    Epoch, Id, log,
    mux::{self, Server},
    wire::{Hello, Platform},
};
use tokio::{io::AsyncReadExt, sync::Notify, task::JoinSet};
use tokio_util::{io::InspectReader, sync::CancellationToken};
use tracing::{info, warn};

use crate::{
    calls,
    environment::Environment,
    files,
    folders::Folders,
    install,
    jobs::Offspring,
    ledger::Ledger,
    level,
    offload::{self, Offload},
    platform,
    recheck::Rechecks,
    run_folder::RunFolder,
    sandbox::{self, Abilities, Gates},
    save::rescue,
    spill,
    sys::{self, Connection},
    undo,
};

const IDLE_SECONDS: u64 = 10 * 60;
/// Longer than a controller goes without a ping.
const SHORTEST_SILENCE: Duration = Duration::from_secs(15);
const CHECK_FOLDER_EVERY: Duration = Duration::from_secs(60);

pub struct Daemon {
    pub folders: Folders,
    pub environment: Environment,
    pub platform: Platform,
    pub abilities: Abilities,
    pub gates: Gates,
    pub ledger: Ledger,
    pub offspring: Offspring,
    pub offload: Offload,
    pub rechecks: Rechecks,
    pub leave: CancellationToken,
    /// The latest connection of each link, by the token that ends it.
    links: Mutex<HashMap<Id, CancellationToken>>,
    link_ended: Notify,
    folder_needed: Notify,
}

fn idle_time() -> Duration {
    let seconds = std::env::var("MEWORK_AGENT_IDLE_SECONDS").ok().and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.unwrap_or(IDLE_SECONDS))
}

pub fn run(base: &Path) -> io::Result<()> {
    let folders = Folders::at(base)?;
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    // Blocking threads stay, so that work finds one also when the host refuses a new one.
    let runtime =
        runtime.enable_all().max_blocking_threads(offload::MAX_THREADS).thread_keep_alive(Duration::MAX).build()?;
    let result = runtime.block_on(serve(folders));
    runtime.shutdown_background();
    result
}

async fn serve(folders: Folders) -> io::Result<()> {
    let Some(run_folder) = RunFolder::claim(&folders)? else { return Ok(()) };
    let nudges = sys::Nudges::listen()?;
    sys::become_daemon()?;

    let own = folders.clone();
    log::start(move || own.refuse_if_taken().is_ok().then(|| own.log()));
    info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "daemon started");

    rescue::keep_in(folders.rescues());
    let (environment, abilities) = tokio::join!(Environment::capture(&folders), sandbox::probe(&folders));
    info!(sandbox = abilities.sandbox.summary, "tried the sandbox");
    let daemon = Arc::new(Daemon {
        platform: platform::describe(&folders, &environment, &abilities),
        abilities,
        gates: Gates::default(),
        ledger: Ledger::new(Epoch::random()),
        offspring: Offspring::default(),
        offload: Offload::new(),
        rechecks: Rechecks::default(),
        leave: CancellationToken::new(),
        links: Mutex::default(),
        link_ended: Notify::new(),
        folder_needed: Notify::new(),
        folders,
        environment,
    });
    tokio::select! {
        () = daemon.listen(run_folder, nudges) => {}
        () = daemon.keep_house() => {}
        () = daemon.idle() => info!("daemon exits: it is idle"),
        () = daemon.leave.cancelled() => info!("daemon exits: it was told to"),
    }
    Ok(())
}

impl Daemon {
    pub fn link_count(&self) -> usize {
        self.links.lock().unwrap().len()
    }

    /// Has the run folder made again, if it was cleaned.
    pub fn check_folder(&self) {
        self.folder_needed.notify_one();
    }

    async fn listen(self: &Arc<Self>, mut run_folder: RunFolder, mut nudges: sys::Nudges) {
        loop {
            tokio::select! {
                accepted = run_folder.accept() => match accepted {
                    Ok(connection) => drop(tokio::spawn(self.clone().converse(connection))),
                    // Out of file descriptors, most likely. The jobs go on, and so must we.
                    Err(error) => {
                        warn!(%error, "can't accept a link");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                },
                () = nudges.wait() => {}
                () = self.folder_needed.notified() => {}
                () = self.time_to_check_folder() => {}
            }
            // What fails is tried again next time, and a call that needs the folder reports its own error.
            if let Err(error) = run_folder.mend() {
                warn!(%error, "can't make the run folder again");
            }
        }
    }

    /// A daemon that holds nothing leaves its folder removed, as after an uninstall through another version.
    async fn time_to_check_folder(&self) {
        loop {
            tokio::time::sleep(CHECK_FOLDER_EVERY).await;
            if !self.ledger.is_empty() {
                return;
            }
        }
    }

    async fn converse(self: Arc<Self>, mut connection: Connection) {
        let mut link = [0; 12];
        let Ok(_) = connection.read_exact(&mut link).await else { return };
        let Ok(link) = String::from_utf8_lossy(&link).parse::<Id>() else { return };

        // A reconnect fences the old connection: nothing that is still on its way there will be acted on.
        let fenced = CancellationToken::new();
        if let Some(old) = self.links.lock().unwrap().insert(link, fenced.clone()) {
            old.cancel();
        }
        info!(%link, "link opened");
        fenced.run_until_cancelled(self.answer_calls(connection)).await;
        info!(%link, is_replaced = fenced.is_cancelled(), "link closed");
        if !fenced.is_cancelled() {
            self.links.lock().unwrap().remove(&link);
            self.link_ended.notify_one();
        }
    }

    async fn answer_calls(self: &Arc<Self>, mut connection: Connection) -> Result<(), mux::Error> {
        let hello = Hello { epoch: self.ledger.epoch, platform: mux::encode(&self.platform).into() };
        mux::write_greeting(&mut connection, &hello).await?;
        let (reader, writer) = tokio::io::split(connection);
        let heard = Arc::new(AtomicBool::new(false));
        let hearing = heard.clone();
        let mut server = Server::start(InspectReader::new(reader, move |_| hearing.store(true, Relaxed)), writer);
        let (mut open_calls, mut deserted) = (JoinSet::new(), pin!(self.deserted(&heard)));
        while let Some(stream) = tokio::select! { stream = server.accept() => stream, () = &mut deserted => None } {
            open_calls.spawn(calls::answer(self.clone(), stream));
            while open_calls.try_join_next().is_some() {}
        }
        Ok(())
    }

    /// Completes once a link has been silent for the idle time, and nothing is held. A link through another host's
    /// agent stays open when its controller is killed, and this daemon may end with it.
    async fn deserted(&self, heard: &AtomicBool) {
        loop {
            tokio::time::sleep(idle_time().max(SHORTEST_SILENCE)).await;
            if !heard.swap(false, Relaxed) && self.ledger.is_empty() {
                return;
            }
        }
    }

    async fn keep_house(&self) {
        loop {
            self.ledger.expire();
            let folders = self.folders.clone();
            let tidying = self.offload.read(files::host_path(&folders.program), move |_| {
                rescue::recover();
                install::tidy(&folders);
                spill::trim(&folders.spills());
                sandbox::tidy(&folders);
                crate::exported::tidy(&folders.exported());
                undo::tidy(&folders.undo());
                level::tidy_cache(&folders.skill_cache());
                Ok(())
            });
            // What fails now is tried again in the next round.
            if let Err(fault) = tidying.await {
                warn!(cause = fault.message, "can't tidy up");
            }
            tokio::time::sleep(install::HEARTBEAT).await;
        }
    }

    /// Completes once there has been no link, job, change or uncollected result for the idle time.
    async fn idle(&self) {
        loop {
            let quiet = tokio::time::timeout(idle_time(), self.link_ended.notified()).await.is_err();
            if quiet && self.link_count() == 0 && self.ledger.is_empty() && !self.offload.is_changing_files() {
                return;
            }
        }
    }
}
