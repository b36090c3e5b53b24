//! One server: its start, its end, and what it says unasked.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use lsp_server::{ErrorCode, Message};
use lsp_types::PublishDiagnosticsParams;
use mework_formats::lsp::LanguageServer;
use mework_hosts::{
    Host,
    carry::{self, Log},
};
use mework_protocol::files::CodeProblem;
use mework_shared::{
    HostPath, Id,
    wire::{self, Job, Program, Reach, Sandbox},
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    documents::{self, Document},
    problems::{Origin, Problems},
    rpc::Rpc,
    status::Status,
    uri,
};

const IDLE: Duration = Duration::from_secs(30 * 60);
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// How long a query waits for indexing: while the server is young, and later.
const FIRST_INDEXING: Duration = Duration::from_secs(45);
const LATER_INDEXING: Duration = Duration::from_secs(5);
/// Before a request that a change overtook is sent again.
const PAUSE: Duration = Duration::from_millis(200);

pub struct Launch {
    pub declared: LanguageServer,
    pub host: Host,
    pub root: HostPath,
    pub hidden_variables: Vec<String>,
    pub sandbox: Option<(Sandbox, Id)>,
    /// It was judged at the sandboxed level, whether or not it is confined.
    pub is_for_the_sandboxed_level: bool,
    /// The controller's own id.
    pub owner: Id,
}

pub struct Server {
    launch: Launch,
    pub(crate) rpc: Rpc,
    /// Locked while the server's view of them is brought up to date.
    pub(crate) documents: tokio::sync::Mutex<Vec<Document>>,
    heard: Mutex<Heard>,
    changed: watch::Sender<()>,
    capabilities: OnceLock<Value>,
    log: Log,
    stop: CancellationToken,
    /// Set once it has ended.
    cause: OnceLock<String>,
    started: Instant,
}

#[derive(Default)]
pub(crate) struct Heard {
    pub status: Status,
    pub problems: Problems,
    /// For each open document, its version, and whether the problems are of that one.
    pub versions: HashMap<HostPath, (i32, bool)>,
    /// Open documents whose files have changed on disk.
    pub outdated: HashSet<HostPath>,
    /// A file that is not open has changed on disk since the last word of a save.
    pub has_unannounced_saves: bool,
    last_used: Option<Instant>,
}

impl Launch {
    pub fn reach(&self) -> Option<Reach> {
        self.sandbox.as_ref().map(|(sandbox, _)| sandbox.reach)
    }

    fn folder(&self) -> HostPath {
        self.root.resolve(self.declared.folder.as_deref().unwrap_or("."))
    }

    fn job(&self) -> Job {
        let program = Program {
            program: self.declared.program.clone(),
            arguments: self.declared.arguments.clone(),
            folder: self.folder(),
            inherited: Vec::new(),
            variables: self.declared.variables.clone(),
            owner: format!("{} {} {}", self.owner, self.declared.name, self.root),
        };
        let hidden_variables = self.hidden_variables.clone();
        Job::LanguageServer(wire::LanguageServer { program, hidden_variables, sandbox: self.sandbox.clone() }.into())
    }
}

impl Server {
    pub(crate) fn start(launch: Launch, tasks: &TaskTracker) -> Arc<Self> {
        let (rpc, unsent) = Rpc::new();
        let server = Arc::new(Self {
            launch,
            rpc,
            documents: Default::default(),
            heard: Mutex::default(),
            changed: watch::Sender::new(()),
            capabilities: OnceLock::new(),
            log: Log::default(),
            stop: CancellationToken::new(),
            cause: OnceLock::new(),
            started: Instant::now(),
        });
        tasks.spawn(server.clone().live(unsent));
        server
    }

    async fn live(self: Arc<Self>, unsent: mpsc::Receiver<Message>) {
        let (ours, theirs) = carry::pair();
        let working = async {
            self.initialize().await?;
            tokio::select! {
                () = documents::follow_the_disk(&self) => {}
                () = self.until_idle() => {}
            }
            Ok(())
        };
        let cause = tokio::select! {
            biased;
            () = self.stop.cancelled() => None,
            served = carry::serve(&self.launch.host, self.launch.job(), theirs, &self.log) => {
                Some(served.err().map_or("it is not running".into(), |error| error.cause))
            }
            cause = self.rpc.run(ours, unsent, |method, params| self.hear(method, params)) => cause,
            failed = working => failed.err(),
        };
        self.end(cause.unwrap_or_default());
    }

    async fn initialize(&self) -> Result<(), String> {
        let declared = &self.launch.declared;
        let params = json!({
            // It would look for this process on its own machine.
            "processId": null,
            "clientInfo": {"name": "mework", "version": env!("CARGO_PKG_VERSION")},
            "rootUri": uri::of(&self.launch.folder()),
            "workspaceFolders": self.folders(),
            "initializationOptions": declared.initialization_options,
            "capabilities": {
                "window": {"workDoneProgress": true},
                "workspace": {
                    "configuration": true,
                    "workspaceFolders": true,
                    "didChangeWatchedFiles": {"dynamicRegistration": true},
                },
                "textDocument": {
                    "synchronization": {"didSave": true},
                    "publishDiagnostics": {"versionSupport": true},
                    "diagnostic": {},
                    "hover": {"contentFormat": ["markdown", "plaintext"]},
                    "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
                    "callHierarchy": {},
                    "rename": {},
                },
                "experimental": {"serverStatusNotification": true},
            },
        });
        let answer = self.launch.host.in_time(declared.startup_limit, self.rpc.request("initialize", params)).await;
        let answer = answer.ok_or_else(|| format!("it did not start in {:.0?}", declared.startup_limit))?;
        let mut answer = answer.map_err(|error| error.message)?;
        self.heard().status.note_name(&answer["serverInfo"]["name"]);
        self.rpc.notify("initialized", json!({}));
        // Some wait for this, even if it is empty.
        let settings = if declared.settings.is_null() { &json!({}) } else { &declared.settings };
        self.rpc.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
        let _ = self.capabilities.set(answer.get_mut("capabilities").map(Value::take).unwrap_or_default());
        self.changed.send_replace(());
        Ok(())
    }

    fn folders(&self) -> Value {
        let folder = self.launch.folder();
        json!([{"uri": uri::of(&folder), "name": folder.file_name()}])
    }

    async fn until_idle(&self) {
        while let Some(left) = IDLE.checked_sub(self.last_used().elapsed()) {
            tokio::time::sleep(left).await;
        }
    }

    fn hear(&self, method: &str, params: Value) -> Option<Value> {
        match method {
            "window/workDoneProgress/create" => self.heard().status.announce(&params["token"]),
            "$/progress" => self.heard().status.note_progress(&params),
            "experimental/serverStatus" => self.heard().status.set_loading(params["quiescent"] == false),
            "textDocument/publishDiagnostics" => self.note_published(serde_json::from_value(params).ok()?),
            "workspace/configuration" => {
                return Some(params["items"].as_array()?.iter().map(|item| self.setting(item)).collect());
            }
            "workspace/workspaceFolders" => return Some(self.folders()),
            "client/registerCapability" | "client/unregisterCapability" | "window/showMessageRequest" => {}
            _ => return None,
        }
        self.changed.send_replace(());
        Some(Value::Null)
    }

    fn setting(&self, item: &Value) -> Value {
        let names = item["section"].as_str().unwrap_or_default().split('.').filter(|name| !name.is_empty());
        names.fold(&self.launch.declared.settings, |settings, name| &settings[name]).clone()
    }

    fn note_published(&self, PublishDiagnosticsParams { uri, diagnostics, version }: PublishDiagnosticsParams) {
        let path = uri::path_of(uri.as_str());
        let mut heard = self.heard();
        if let Some((current, is_checked)) = heard.versions.get_mut(&path) {
            if version.is_some_and(|version| version < *current) {
                return;
            }
            *is_checked = true;
        }
        heard.problems.set(path, Origin::Published, diagnostics);
    }

    pub(crate) fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().unwrap()
    }

    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    pub fn takes(&self, path: &HostPath) -> bool {
        self.launch.declared.language_of(path.as_str()).is_some()
    }

    pub(crate) fn note_use(&self) {
        self.heard().last_used = Some(Instant::now());
    }

    pub(crate) fn last_used(&self) -> Instant {
        self.heard().last_used.unwrap_or(self.started)
    }

    /// `cause` is empty if nothing went wrong.
    pub(crate) fn end(&self, cause: String) {
        let _ = self.cause.set(cause);
        self.stop.cancel();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Why it has ended, if that was a fault.
    pub(crate) fn fault(&self) -> Option<String> {
        let cause = self.cause.get().filter(|cause| !cause.is_empty())?;
        let said = self.log.text();
        Some(self.named(&if said.is_empty() { cause.clone() } else { format!("{cause}. Its last words: {said}") }))
    }

    pub(crate) fn named(&self, cause: &str) -> String {
        format!("{}: the language server {}: {cause}", self.launch.host.label(), self.launch.declared.name)
    }

    pub(crate) async fn unless_ended<T>(&self, step: impl Future<Output = T>) -> Result<T> {
        let done = self.stop.run_until_cancelled(step).await;
        done.ok_or_else(|| anyhow!(self.fault().unwrap_or_else(|| self.named("it was ended"))))
    }

    /// Waits until it has started.
    pub(crate) async fn capabilities(&self) -> Result<&Value> {
        let mut changes = self.changed.subscribe();
        self.unless_ended(changes.wait_for(|()| self.capabilities.get().is_some())).await??;
        Ok(self.capabilities.get().expect("it was waited for"))
    }

    /// False if the time ran out first.
    pub(crate) async fn wait_until(&self, limit: Duration, holds: impl Fn(&Heard) -> bool) -> Result<bool> {
        let mut changes = self.changed.subscribe();
        let waiting = async {
            // Some of what was heard only expires.
            while !holds(&self.heard()) {
                let _ = tokio::time::timeout(PAUSE, changes.changed()).await;
            }
        };
        Ok(self.unless_ended(self.launch.host.in_time(limit, waiting)).await?.is_some())
    }

    pub(crate) fn indexing_patience(&self) -> Duration {
        FIRST_INDEXING.saturating_sub(self.started.elapsed()).max(LATER_INDEXING)
    }

    pub fn is_indexing(&self) -> bool {
        self.heard().status.is_indexing()
    }

    /// One that takes too long ends the server, so that the next call gets a fresh one.
    pub(crate) async fn ask(&self, method: &str, params: Value) -> Result<Value> {
        let overtaken = [ErrorCode::ContentModified as i32, ErrorCode::ServerCancelled as i32];
        let asking = async {
            loop {
                match self.rpc.request(method, params.clone()).await {
                    Err(error) if overtaken.contains(&error.code) => tokio::time::sleep(PAUSE).await,
                    answer => return answer,
                }
            }
        };
        match self.unless_ended(self.launch.host.in_time(ANSWER_LIMIT, asking)).await? {
            Some(Ok(result)) => Ok(result),
            Some(Err(error)) if error.code == ErrorCode::MethodNotFound as i32 => {
                Err(anyhow!(self.named("it can't do that")))
            }
            Some(Err(error)) => Err(anyhow!(self.named(&error.message))),
            None if self.is_indexing() => {
                Err(anyhow!(self.named("it is still indexing, and did not answer. Try again later")))
            }
            None => {
                let cause = format!("it did not answer in {} s, and was ended", ANSWER_LIMIT.as_secs());
                self.end(cause.clone());
                Err(anyhow!(self.named(&cause)))
            }
        }
    }

    /// Each is given once.
    pub fn take_new_errors(&self, editor: Id) -> Vec<(HostPath, CodeProblem)> {
        self.heard().problems.take_new(editor)
    }
}
