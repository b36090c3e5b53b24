use std::sync::LazyLock;

use mework_testkit::{
    Finished, HostOptions, Laptop, Model, Protocol, Recorded, Reply, Running, Terminal, TestHost, call, eventually, say,
};
use serde_json::{Value, json};

pub const PROJECT: &str = "devbox:~/project";
pub const DATABASE: &str = ".mework/data/mework.db";

pub fn laptop() -> Laptop {
    Laptop::new(env!("CARGO_BIN_EXE_mework"))
}

pub fn database(laptop: &Laptop) -> rusqlite::Connection {
    rusqlite::Connection::open(laptop.path(DATABASE)).unwrap()
}

/// The laptop's files that hold `phrase`: the database, the logs and all else.
pub fn files_holding(laptop: &Laptop, phrase: &str) -> String {
    Running::start(laptop.command("grep").args(["-rl", phrase]).arg(laptop.path(""))).finish().stdout
}

pub fn host() -> TestHost {
    host_with(HostOptions::USUAL)
}

/// The agent is already installed, since uploading and unpacking it costs more than most tests do.
pub fn host_with(options: HostOptions) -> TestHost {
    /// The path and the bytes that one real install left.
    static AGENT: LazyLock<(String, Vec<u8>)> = LazyLock::new(|| {
        let scene = Scene::without_agent(HostOptions::USUAL);
        let connected = scene.laptop.mework(&["connect", "devbox", "--json"]).json();
        let path = connected["agent"].as_str().unwrap();
        (path.into(), scene.host.read(path))
    });
    let ((path, bytes), host) = (&*AGENT, TestHost::with(options));
    let install = format!("umask 077; mkdir -p $(dirname {path}); cat >{path}; chmod 700 {path}");
    host.start_script(&install).with_input(bytes.clone()).finish().ok();
    host
}

pub fn mcp_peers() -> std::path::PathBuf {
    node_project("mcp")
}

pub fn node_project(name: &str) -> std::path::PathBuf {
    let folder =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(name).canonicalize().unwrap();
    assert!(folder.join("node_modules").exists(), "scripts/test installs the packages of tests/{name}");
    folder
}

/// The official client or server in that file of `tests/mcp`.
pub fn node(laptop: &Laptop, file: &str) -> std::process::Command {
    let mut command = laptop.command("node");
    command.env("PATH", format!("{}:/usr/local/bin", laptop.variables["PATH"])).arg(mcp_peers().join(file));
    command
}

/// For a controller that starts after this. It lasts as long as what is returned.
pub fn start_keyring(laptop: &mut Laptop) -> [Running; 2] {
    let address = format!("--address=unix:path={}", laptop.path("bus").display());
    let bus =
        Running::start(laptop.command("dbus-daemon").args(["--session", "--nofork", "--print-address", &address]));
    laptop.variables.insert("DBUS_SESSION_BUS_ADDRESS".into(), bus.stdout.wait_for("\n").trim().into());
    let unlocked = ["--foreground", "--unlock", "--components=secrets"];
    let keyring = Running::start(laptop.command("gnome-keyring-daemon").args(unlocked)).with_input("password");
    let names = ["--session", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"];
    eventually(
        || mework_testkit::run(laptop.command("dbus-send").args(names)).contains("org.freedesktop.secrets"),
        true,
    );
    [bus, keyring]
}

/// One in which the user agrees to whatever a page asks.
pub fn install_browser(laptop: &Laptop) {
    laptop.install("xdg-open", r#"echo "$1" >>~/opened; curl -sL "$1" >>~/pages &"#);
}

pub fn skill(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}\n")
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

pub fn read(path: &str) -> Reply {
    call("read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({"path": path, "old_text": old, "new_text": new}))
}

pub fn wait_for_tasks() -> Reply {
    call("task_wait", json!({"timeout_seconds": 600}))
}

/// One reply with all of their calls.
pub fn together<const N: usize>(replies: [Reply; N]) -> Reply {
    Reply { calls: replies.into_iter().flat_map(|reply| reply.calls).collect(), ..Reply::default() }
}

/// A laptop that knows one host, `devbox`, and one model.
pub struct Scene {
    pub laptop: Laptop,
    pub host: TestHost,
    pub model: Model,
}

impl Scene {
    pub fn new() -> Self {
        Self::speaking(Protocol::Chat, "")
    }

    pub fn speaking(protocol: Protocol, provider_settings: &str) -> Self {
        Self::of(host(), protocol, provider_settings)
    }

    pub fn on(options: HostOptions) -> Self {
        Self::of(host_with(options), Protocol::Chat, "")
    }

    /// The host's kernel refuses these features of `lacking.py`.
    pub fn lacking(features: &str, options: HostOptions) -> Self {
        let sshd_config = &format!("ForceCommand python3 lacking.py {features}");
        let scene = Self::on(HostOptions { sshd_config, ..options });
        scene.host.write("../lacking.py", include_str!("lacking.py"));
        scene
    }

    /// The first connection has to install the agent.
    pub fn without_agent(options: HostOptions) -> Self {
        Self::of(TestHost::with(options), Protocol::Chat, "")
    }

    /// `lab/m` takes tools in mid-conversation. So does `lab/other`, and `lab/fixed` doesn't.
    pub fn appending(protocol: Protocol) -> Self {
        let scene = Self::speaking(protocol, "");
        scene.laptop.append(".mework/config.toml", MORE_MODELS);
        scene.laptop.mework(&["provider", "default", "lab/m"]).ok();
        scene
    }

    /// The host has the official MCP servers in `/run/shared`, and alone knows the name `tracker.internal`.
    pub fn with_mcp(protocol: Protocol) -> Self {
        let setup = "echo '127.0.0.1 tracker.internal' >/run/hosts; mount --bind /run/hosts /etc/hosts";
        Self::of(
            host_with(HostOptions { shared_folder: Some(&mcp_peers()), setup, ..HostOptions::USUAL }),
            protocol,
            "",
        )
    }

    /// The entries of the global level, and of the workspace.
    pub fn catalog(&self) -> [Vec<Value>; 2] {
        let sections = self.laptop.mework(&["catalog", "-w", PROJECT, "--json"]).json();
        [0, 1].map(|at| sections[at]["entries"].as_array().unwrap().clone())
    }

    pub fn of(host: TestHost, protocol: Protocol, provider_settings: &str) -> Self {
        let (laptop, model) = (laptop(), Model::start(protocol));
        laptop.add_host("devbox", &host, "");
        laptop.add_model(&model, provider_settings);
        Self { laptop, host, model }
    }

    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> Finished {
        self.laptop.start(&["tool", PROJECT, name, "-"]).with_input(arguments.to_string()).finish()
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> Finished {
        self.tool("bash", json!({"command": command}))
    }

    #[track_caller]
    pub fn exec(&self, command: &str) -> Finished {
        self.start_exec(command).finish()
    }

    pub fn start_exec(&self, command: &str) -> Running {
        self.laptop.start(&["exec", PROJECT, "--", command])
    }

    pub fn start_run(&self, options: &[&str]) -> Running {
        self.laptop.start(&[&["run", "-w", PROJECT], options, &["do it"]].concat())
    }

    pub fn run_in_terminal(&self, options: &[&str]) -> Terminal {
        self.laptop.in_terminal(&[&["run", "-w", PROJECT], options, &["do it"]].concat())
    }

    /// A whole turn of these replies. Returns every tool result that the model has been given.
    #[track_caller]
    pub fn results_of<const N: usize>(&self, options: &[&str], replies: [Reply; N]) -> Vec<String> {
        for reply in replies.into_iter().chain([say("Done.")]) {
            self.model.then(reply);
        }
        self.start_run(options).finish().ok();
        self.model.last_request().results
    }

    /// A new conversation that has had one turn.
    #[track_caller]
    pub fn talk(&self, options: &[&str]) -> Talk<'_> {
        self.results_of(options, []);
        self.latest()
    }

    pub fn latest(&self) -> Talk<'_> {
        self.talk_of(self.latest_conversation())
    }

    pub fn talk_of(&self, id: impl Into<String>) -> Talk<'_> {
        Talk { laptop: &self.laptop, model: &self.model, id: id.into() }
    }

    pub fn latest_conversation(&self) -> String {
        self.laptop.mework(&["conversation", "list", "--json"]).json()[0]["id"].as_str().unwrap().into()
    }

    pub fn jobs(&self) -> Vec<Value> {
        self.laptop.mework(&["jobs", "--json"]).json().as_array().unwrap().clone()
    }
}

pub const REPOSITORY: &str = "git init -q; echo 'scratch/' >.gitignore; echo old >tracked; git add -A; \
                          git -c user.name=t -c user.email=t@t commit -qm first";

/// A repository on the branch `main`, in which the user can commit.
pub const OWN_REPOSITORY: &str = "git config --global user.name t; git config --global user.email t@t; git init -qb main; \
                                  echo .env >.gitignore; echo old >tracked; git add -A; git commit -qm first";

pub const USUAL_TOOLS: &str = "agent_spawn ask_user bash edit find fork grep ls lsp preview_click preview_console_logs \
    preview_dialog preview_eval preview_fill preview_inspect preview_logs preview_network preview_resize preview_screenshot \
    preview_snapshot preview_upload_image read todo workflow write";

pub const FULL: &[&str] = &["--security", "full"];

/// Goes on in the table of `lab/m`.
pub const MORE_MODELS: &str = "mid_conversation_tools = true\n\
    [providers.lab.models.other]\nmid_conversation_tools = true\ncache_minutes = 5\n[providers.lab.models.fixed]\n";

/// One conversation.
pub struct Talk<'a> {
    pub laptop: &'a Laptop,
    pub model: &'a Model,
    pub id: String,
}

impl Talk<'_> {
    /// `mework conversation VERB ID …`
    #[track_caller]
    pub fn cli(&self, verb: &str, arguments: &[&str]) -> Finished {
        self.laptop.mework(&[&["conversation", verb, &self.id], arguments].concat())
    }

    #[track_caller]
    pub fn set(&self, arguments: &[&str]) -> Finished {
        self.cli("set", arguments)
    }

    pub fn try_api(&self, command: &str, mut fields: Value) -> Result<Value, Value> {
        fields["conversation"] = self.id.as_str().into();
        self.laptop.try_api(command, fields)
    }

    #[track_caller]
    pub fn api(&self, command: &str, fields: Value) -> Value {
        self.try_api(command, fields).unwrap()
    }

    #[track_caller]
    pub fn view(&self) -> Value {
        self.api("conversation", json!({}))
    }

    /// Each entry's kind, and its text or its tool.
    pub fn timeline(&self) -> Vec<String> {
        let describe = |entry: &Value| {
            let said = entry["text"].as_str().or(entry["call"]["name"].as_str()).unwrap_or_default();
            format!("{}: {}", entry["kind"].as_str().unwrap(), said.chars().take(14).collect::<String>())
        };
        self.view()["timeline"].as_array().unwrap().iter().map(describe).collect()
    }

    /// The number of the first entry that holds `phrase`.
    #[track_caller]
    pub fn entry(&self, phrase: &str) -> String {
        let view = self.view();
        let mut after_the_prompt = view["timeline"].as_array().unwrap().iter().skip(1);
        after_the_prompt.find(|entry| entry.to_string().contains(phrase)).unwrap()["id"].to_string()
    }

    /// A whole turn of these replies. Returns its last request.
    #[track_caller]
    pub fn turn<const N: usize>(&self, message: &str, replies: [Reply; N]) -> Recorded {
        for reply in replies.into_iter().chain([say("Done.")]) {
            self.model.then(reply);
        }
        self.laptop.mework(&["run", "-c", &self.id, message]).ok();
        self.model.last_request()
    }

    /// Without waiting for its turn. Returns its id in the queue, or null.
    #[track_caller]
    pub fn send(&self, message: &str) -> Value {
        self.api("send", json!({"message": message, "detach": true}))
    }

    #[track_caller]
    pub fn wait_for_card(&self) -> Value {
        eventually(|| self.view()["cards"].as_array().unwrap().len(), 1);
        self.view()["cards"][0].take()
    }

    #[track_caller]
    pub fn answer(&self, answer: Value) {
        self.api("answer", json!({"card": self.wait_for_card()["id"], "answer": answer}));
    }

    /// Each task's address and status.
    pub fn tasks(&self) -> Vec<String> {
        let describe =
            |task: &Value| format!("{} {}", task["address"].as_str().unwrap(), task["status"].as_str().unwrap());
        self.view()["tasks"].as_array().unwrap().iter().map(describe).collect()
    }

    #[track_caller]
    pub fn wait_until_idle(&self) {
        eventually(|| self.view()["running"].clone(), false);
    }
}

/// Whether a provider would find all of `earlier` in its cache when it gets `later`.
pub fn extends(protocol: Protocol, earlier: &Recorded, later: &Recorded) -> bool {
    protocol.cached(&later.body).starts_with(&protocol.cached(&earlier.body))
}

pub fn questions() -> Reply {
    let options =
        |labels: [&str; 2]| labels.map(|label| json!({"label": label, "description": format!("Use {label}")}));
    call(
        "ask_user",
        json!({"questions": [
            {"question": "Which database?", "header": "Store", "options": options(["SQLite", "Postgres"]), "multiSelect": false},
            {"question": "Which clients?", "header": "Clients", "options": options(["Web", "Phone"]), "multiSelect": true},
        ]}),
    )
}
