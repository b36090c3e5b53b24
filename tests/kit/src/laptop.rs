use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::{Pid, Signal};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Finished, Model, Running, Terminal, TestHost, eventually, watched::patience};

const OWN_HEADERS: &str = "Host: 127.0.0.1:PORT\r\nAuthorization: Bearer TOKEN";

/// A user's own machine: an empty home, an ssh_config, and nothing else from the real environment.
pub struct Laptop {
    program: PathBuf,
    home: TempDir,
    pub variables: BTreeMap<String, String>,
}

impl Laptop {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let home = tempfile::Builder::new().prefix("mw").tempdir_in("/tmp").unwrap();
        let at = |name: &str| home.path().join(name).display().to_string();
        let variables = [
            ("HOME", home.path().display().to_string()),
            ("PATH", format!("{}:/usr/bin:/bin", at("bin"))),
            ("SHELL", "/bin/bash".into()),
            ("TERM", "xterm-256color".into()),
            ("MEWORK_SSH_CONFIG", at(".ssh/config")),
            ("MEWORK_RUN_DIR", at("run")),
            // Or a search for a cloud's credentials would end at the metadata address.
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("GCE_METADATA_HOST", "127.0.0.1:0".into()),
        ];
        let laptop = Self {
            program: program.into(),
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            home,
        };
        laptop.append(
            ".ssh/config",
            &format!(
                "UserKnownHostsFile {}\nGlobalKnownHostsFile /dev/null\n",
                laptop.path(".ssh/known_hosts").display()
            ),
        );
        laptop
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn append(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::File::options()
            .create(true)
            .append(true)
            .open(self.path(relative))
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }

    /// Puts a shell script on the user's `PATH`.
    pub fn install(&self, name: &str, script: &str) {
        // Written by another process: a file that this one has open could be inherited by a fork, and be busy.
        let (mut command, path) = (Command::new("sh"), self.path("bin").join(name));
        command.args(["-ec", "mkdir -p \"${0%/*}\"; cat >\"$0\"; chmod +x \"$0\""]).arg(path);
        Running::start(&mut command).with_input(format!("#!/bin/sh\n{script}\n")).finish().ok();
    }

    /// An ssh_config entry with neither a key nor a known host key. `settings` come first, and so win.
    pub fn name_host(&self, alias: &str, host: &TestHost, settings: &str) {
        let address = host.network.address;
        self.append(
            ".ssh/config",
            &format!("Host {alias}\n{settings}\nHostName {}\nPort {}\nUser tester\n", address.ip(), address.port()),
        );
    }

    pub fn trust(&self, host: &TestHost) {
        let address = host.network.address;
        self.append(".ssh/known_hosts", &format!("[{}]:{} {}\n", address.ip(), address.port(), host.host_key()));
    }

    /// A host that plain `ssh ALIAS` reaches with no question.
    pub fn add_host(&self, alias: &str, host: &TestHost, settings: &str) {
        self.name_host(alias, host, &format!("{settings}\nIdentityFile {}", host.user_key().display()));
        self.trust(host);
    }

    /// Makes `lab/m` the only model. `settings` go in `[providers.lab]`.
    pub fn add_model(&self, model: &Model, settings: &str) {
        let (protocol, url) = (model.protocol.name(), &model.url);
        let settings = format!("{}{settings}", model.vendor.map(crate::Vendor::settings).unwrap_or_default());
        let price = "price = { input = 1000.0, output = 2000.0 }";
        self.append(".mework/config.toml", &format!("[providers.lab]\nprotocol = {protocol:?}\nbase_url = {url:?}\n{settings}\n[providers.lab.models.m]\n{price}\n"));
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.variables).current_dir(self.home.path());
        command
    }

    /// Plain OpenSSH, with the same configuration.
    pub fn ssh(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("ssh");
        command.arg("-F").arg(self.path(".ssh/config")).args(arguments);
        command
    }

    pub fn mework_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.program);
        command.args(arguments);
        command
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.mework_command(arguments))
    }

    #[track_caller]
    pub fn mework(&self, arguments: &[&str]) -> Finished {
        self.start(arguments).finish()
    }

    pub fn in_terminal(&self, arguments: &[&str]) -> Terminal {
        Terminal::start(&self.mework_command(arguments))
    }

    pub fn endpoint(&self) -> Option<Value> {
        serde_json::from_slice(&fs::read(self.path(".mework/data/controller.json")).ok()?).ok()
    }

    /// The whole response. In `headers`, PORT and TOKEN stand for the controller's.
    pub fn post(&self, headers: &str, body: &str) -> String {
        self.try_post(headers, body).unwrap()
    }

    /// Sends a command of the API, and leaves its response for the caller to read.
    pub fn start_post(&self, command: &Value) -> TcpStream {
        self.send_post(OWN_HEADERS, &command.to_string()).unwrap()
    }

    fn try_post(&self, headers: &str, body: &str) -> io::Result<String> {
        io::read_to_string(self.send_post(headers, body)?)
    }

    fn send_post(&self, headers: &str, body: &str) -> io::Result<TcpStream> {
        let endpoint = self.endpoint().ok_or(io::ErrorKind::NotFound)?;
        let headers = headers
            .replace("PORT", &endpoint["port"].to_string())
            .replace("TOKEN", endpoint["token"].as_str().unwrap());
        let mut socket = TcpStream::connect(format!("127.0.0.1:{}", endpoint["port"]))?;
        socket.set_read_timeout(Some(patience()))?;
        let fixed = format!("Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        socket.write_all(format!("POST /api/command HTTP/1.1\r\n{headers}\r\n{fixed}\r\n\r\n{body}").as_bytes())?;
        Ok(socket)
    }

    /// One command of the API, to a controller that is started if need be. The error is the failure, or why no answer came.
    pub fn try_api(&self, command: &str, mut fields: Value) -> Result<Value, Value> {
        if self.endpoint().is_none_or(|endpoint| TcpStream::connect(format!("127.0.0.1:{}", endpoint["port"])).is_err())
            && let Finished { code: Some(1..), stderr, .. } = self.mework(&["rules"])
        {
            return Err(stderr.into());
        }
        fields["command"] = command.into();
        let ssh_config = self.path(".ssh/config");
        fields["surroundings"] =
            serde_json::json!({"variables": self.variables, "folder": self.home.path(), "ssh_config": ssh_config});
        let response = self.try_post(OWN_HEADERS, &fields.to_string());
        let response = response.map_err(|error| error.to_string())?;
        let body = response.split_once("\r\n\r\n").unwrap_or_default().1;
        let mut update: Value = serde_json::from_str(body).map_err(|_| response.as_str())?;
        update.get_mut("done").map(Value::take).ok_or_else(|| update["failed"].take())
    }

    #[track_caller]
    pub fn api(&self, command: &str, fields: Value) -> Value {
        self.try_api(command, fields).unwrap()
    }

    /// From now on, the programs that start here take their time of day from [`Laptop::set_clock_ahead`].
    pub fn take_over_the_clock(&mut self) {
        let folders = fs::read_dir("/usr/lib").unwrap().map(|entry| entry.unwrap().path());
        let library = folders.map(|folder| folder.join("faketime/libfaketimeMT.so.1")).find(|library| library.exists());
        let variables = [
            ("LD_PRELOAD", library.expect("scripts/test installs libfaketime").display().to_string()),
            ("FAKETIME_TIMESTAMP_FILE", self.path("clock").display().to_string()),
        ];
        let switches = ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT", "FAKETIME_DISABLE_SHM"];
        self.variables.extend(
            variables
                .into_iter()
                .chain(switches.map(|name| (name, "1".into())))
                .map(|(name, value)| (name.into(), value)),
        );
        self.set_clock_ahead(0);
    }

    pub fn set_clock_ahead(&self, minutes: u64) {
        fs::rename(self.write("clock.new", format!("+{minutes}m\n")), self.path("clock")).unwrap();
    }

    /// From now on, a controller dies as by `kill -9` after as many commits as the returned file says.
    pub fn crash_on_demand(&mut self) -> PathBuf {
        let (source, library, counter) =
            (self.write("crash.c", include_str!("crash.c")), self.path("crash.so"), self.path("commits-left"));
        Running::start(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source])).finish().ok();
        let variables = [("LD_PRELOAD", &library), ("CRASH_AFTER", &counter)];
        self.variables.extend(variables.map(|(name, path)| (name.into(), path.display().to_string())));
        counter
    }

    pub fn signal_controller(&self, signal: Signal) {
        let pid = self.endpoint().expect("a controller is running")["pid"].as_i64().unwrap();
        rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
    }

    /// `kill -9`
    pub fn kill_controller(&self) {
        let killed = self.endpoint().expect("a controller is running");
        self.signal_controller(Signal::KILL);
        let is_gone = || {
            TcpStream::connect(format!("127.0.0.1:{}", killed["port"])).is_err()
                && fs::File::open(self.path(".mework/data/controller.lock")).unwrap().try_lock_shared().is_ok()
        };
        // A client that was attached starts the next one at once, which may take the lock before it is seen free.
        let is_replaced = || self.endpoint().is_some_and(|endpoint| endpoint["pid"] != killed["pid"]);
        eventually(|| is_gone() || is_replaced(), true);
    }
}

impl Drop for Laptop {
    fn drop(&mut self) {
        if let Some(pid) = self.endpoint().and_then(|endpoint| endpoint["pid"].as_i64()) {
            let _ = rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL);
        }
        // The local agent, and whatever else was started from this home.
        let _ = Command::new("pkill").args(["-9", "-f", &format!("^{}/", self.home.path().display())]).status();
        let log = fs::read_to_string(self.path(".mework/data/controller.log")).unwrap_or_default();
        if std::thread::panicking() && !log.is_empty() {
            eprintln!("the log of the controller:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
