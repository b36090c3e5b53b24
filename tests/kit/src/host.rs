use std::{
    fs,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::{Network, Running, eventually, network::free_address, run};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Server {
    OpenSsh,
    Dropbear,
}

pub struct HostOptions<'a> {
    pub server: Server,
    /// By default, bash.
    pub login_shell: Option<&'a str>,
    /// Lines that win over the usual sshd_config.
    pub sshd_config: &'a str,
    /// Run as root in the user's home. What it makes there becomes the user's.
    pub setup: &'a str,
    /// The same, after the home has been handed over.
    pub late_setup: &'a str,
    /// Put in `/run/host`, where the host key is `host_key`.
    pub files: &'a [&'a Path],
    /// Seen at `/run/shared`.
    pub shared_folder: Option<&'a Path>,
    /// Its sessions get a loopback of their own, and no other network. Only for OpenSSH.
    pub has_own_network: bool,
}

impl HostOptions<'_> {
    pub const USUAL: Self = Self {
        server: Server::OpenSsh,
        login_shell: None,
        sshd_config: "",
        setup: "",
        late_setup: "",
        files: &[],
        shared_folder: None,
        has_own_network: false,
    };
}

/// An SSH server with one user, `tester`, who has an empty `~/project`.
pub struct TestHost {
    /// Clients connect through this.
    pub network: Network,
    pub address: SocketAddr,
    files: TempDir,
    server: Running,
    first_process: u32,
}

/// Makes a key, and returns its public half.
pub fn keygen(file: &Path, options: &[&str]) -> String {
    run(Command::new("ssh-keygen")
        .args(["-q", "-t", "ed25519", "-N", "", "-C", "test"])
        .args(options)
        .arg("-f")
        .arg(file));
    fs::read_to_string(file.with_extension("pub")).unwrap().trim().into()
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Starts this program again in a namespace of its own, such as `--net`, where `setup` runs first as root.
pub fn enter_namespace(kind: &str, setup: &str) {
    const MARK: &str = "MEWORK_TEST_NAMESPACE";
    if std::env::var_os(MARK).is_none() {
        let mut command = unshare();
        command.args([kind, "sh", "-ec", &format!("{setup}; exec \"$@\""), "sh"]).args(std::env::args_os());
        panic!("can't run unshare: {}", std::os::unix::process::CommandExt::exec(command.env(MARK, kind)));
    }
}

fn unshare() -> Command {
    let mut command = Command::new("unshare");
    // Without root, a user namespace with the user's subordinate ids stands in for it.
    command.args(if is_root() { &[][..] } else { &["--map-auto", "--map-root-user"] });
    command
}

impl TestHost {
    pub fn start() -> Self {
        Self::with(HostOptions::USUAL)
    }

    pub fn with(options: HostOptions) -> Self {
        let (files, address) = (TempDir::new().unwrap(), free_address());
        let file = |name: &str| files.path().join(name);
        keygen(&file("host_key"), &[]);
        fs::write(file("authorized_keys"), keygen(&file("user_key"), &[]) + "\n").unwrap();
        for extra in options.files {
            fs::copy(extra, files.path().join(extra.file_name().unwrap())).unwrap();
        }
        let usual = "HostKey /run/host/host_key\nPidFile none\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nLogLevel VERBOSE";
        fs::write(file("sshd_config"), format!("ListenAddress {address}\n{}\n{usual}\n", options.sshd_config)).unwrap();

        let mut command = unshare();
        command.args([
            "--mount",
            "--pid",
            "--fork",
            "--mount-proc",
            "--kill-child",
            "sh",
            "-c",
            include_str!("host.sh"),
            "host",
        ]);
        command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").env("FILES", files.path()).current_dir("/");
        command
            .env("LOGIN_SHELL", options.login_shell.unwrap_or("/bin/bash"))
            .env("SETUP", options.setup)
            .env("LATE_SETUP", options.late_setup);
        command.env("SHARED", options.shared_folder.unwrap_or(Path::new("")));
        let listening = match options.server {
            Server::OpenSsh if options.has_own_network => {
                let start = format!(
                    "touch /run/net; unshare --net=/run/net ip link set lo up; exec socat -d -d TCP-LISTEN:{},bind={},fork,nodelay \
                     'EXEC:nsenter --net=/run/net /usr/sbin/sshd -i -e -f /run/host/sshd_config,nofork'",
                    address.port(),
                    address.ip()
                );
                command.args(["sh", "-ec", &start]);
                "listening on"
            }
            Server::OpenSsh => {
                command.args(["/usr/sbin/sshd", "-D", "-e", "-f", "/run/host/sshd_config"]);
                "Server listening"
            }
            Server::Dropbear => {
                run(Command::new("dropbearconvert")
                    .args(["openssh", "dropbear"])
                    .args([file("host_key"), file("dropbear_key")]));
                command.args([
                    "dropbear",
                    "-F",
                    "-E",
                    "-s",
                    "-r",
                    "/run/host/dropbear_key",
                    "-p",
                    &address.to_string(),
                ]);
                "Not backgrounding"
            }
        };
        let server = Running::start(&mut command);
        server.stderr.wait_for(listening);
        let first_process = run(Command::new("pgrep").args(["-P", &server.id().to_string()])).parse().unwrap();
        Self { network: Network::start(address), address, files, server, first_process }
    }

    /// As if the user had installed `mework` there. Its folder must be the shared one. Uploading it takes far longer.
    pub fn install_mework(&self) {
        self.sh("mkdir -p ~/.local/bin; ln -s /run/shared/mework ~/.local/bin/mework");
    }

    /// `kill -9`, for the controller that laptops start there. False if none is running.
    pub fn kill_controller(&self) -> bool {
        self.start_script("pkill -9 -f '[m]ework controller$'").finish().code == Some(0)
    }

    pub fn user_key(&self) -> PathBuf {
        self.files.path().join("user_key")
    }

    /// As in known_hosts, without the name.
    pub fn host_key(&self) -> String {
        fs::read_to_string(self.files.path().join("host_key.pub")).unwrap().trim().into()
    }

    pub fn log(&self) -> String {
        self.server.stderr.text()
    }

    #[track_caller]
    pub fn wait_for_log(&self, phrase: &str) -> String {
        self.server.stderr.wait_for(phrase)
    }

    /// The words that run a program on the host as its user, without SSH.
    pub fn enter(&self) -> Vec<String> {
        let user_namespace = if is_root() { "" } else { "--user" };
        let words = format!(
            "nsenter --target {} --mount --pid {user_namespace} --setuid 4242 --setgid 4242 \
             env -i -C /home/tester HOME=/home/tester PATH=/usr/bin:/bin",
            self.first_process
        );
        words.split_whitespace().map(str::to_owned).collect()
    }

    /// Where the test itself can reach a path that starts at `~/project`.
    pub fn path(&self, path: &str) -> PathBuf {
        PathBuf::from(format!("/proc/{}/root/home/tester/project", self.first_process)).join(path)
    }

    pub fn start_script(&self, script: &str) -> Running {
        let words = self.enter();
        Running::start(Command::new(&words[0]).args(&words[1..]).args(["sh", "-ec", &format!("cd project; {script}")]))
    }

    /// Runs a script in `~/project`, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.start_script(script).finish().ok()
    }

    /// `path` starts at `~/project`.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.start_script(&format!("mkdir -p \"$(dirname '{path}')\"; cat >'{path}'"))
            .with_input(content)
            .finish()
            .ok();
    }

    /// `path` may be a glob.
    #[track_caller]
    pub fn read(&self, path: &str) -> Vec<u8> {
        self.start_script(&format!("cat {path}")).finish().exits(0).bytes
    }

    #[track_caller]
    pub fn wait_for_file(&self, path: &str) {
        eventually(|| self.sh(&format!("test -e {path} && echo there || echo '{path} is missing'")), "there");
    }

    /// The command lines of the user's live processes that hold `phrase`.
    pub fn processes(&self, phrase: &str) -> Vec<String> {
        let listed = self.sh("exec ps -u 4242 -o stat=,args=");
        let alive = listed
            .lines()
            .filter(|line| !line.starts_with('Z'))
            .filter_map(|line| Some(line.split_once(' ')?.1.trim()));
        alive.filter(|line| line.contains(phrase) && !line.starts_with("ps ")).map(str::to_owned).collect()
    }
}
