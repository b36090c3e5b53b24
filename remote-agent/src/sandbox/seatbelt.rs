//! macOS's Seatbelt, through `sandbox-exec`. Any other system lacks that program, and so can't confine.

use std::{
    ffi::OsString,
    io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use mework_shared::wire::{Mechanism, Reach, SandboxSupport};
use tokio::net::TcpListener;

use super::{
    plan::{Abilities, Launch, Plan},
    proxy::Proxy,
};
use crate::{
    folders::Folders,
    places::{Access, Layout},
    threads,
};

const MAX_CONNECTIONS: usize = 256;
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// A later rule wins over an earlier one.
const READING: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read*)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null"))
"#;

const BUILDING: &str = r#"(allow ipc-posix-shm ipc-posix-sem pseudo-tty iokit-open iokit-get-properties user-preference-read)
(allow file-write-data file-ioctl (literal "/dev/zero" "/dev/ptmx") (regex #"^/dev/(fd/|ttys)"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.MTLCompilerService" "com.apple.FSEvents"
  "com.apple.system.notification_center" "com.apple.system.opendirectoryd.membership" "com.apple.bsd.dirhelper"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// It is tried, since a profile can be refused, as it is inside another sandbox.
pub async fn probe(_: &Folders) -> Abilities {
    let mut layout = Layout::default();
    layout.grant(Path::new("/var/empty"), Access::Write);
    layout.limit(Path::new("/var/empty/.git"), Access::Hidden);
    let works = |reach| {
        let words = wrapper(&layout, reach);
        let mut trial = Command::new(&words[0]);
        trial.args(&words[1..]).arg("/usr/bin/true").stdin(Stdio::null()).stderr(Stdio::null());
        cfg!(target_os = "macos") && trial.status().is_ok_and(|status| status.success())
    };
    let mechanism = works(Reach::Workspaces).then_some(Mechanism::Seatbelt);
    let summary = match mechanism {
        Some(_) => "Seatbelt confines files, signals and the network, but not the host's services on loopback",
        None if cfg!(target_os = "macos") => "Seatbelt refused to start, as it does inside another sandbox",
        None => "there is no sandbox for this system",
    };
    let reading = mechanism.or_else(|| works(Reach::Reading).then_some(Mechanism::Seatbelt));
    Abilities { reading, sandbox: SandboxSupport { mechanism, summary: summary.into() } }
}

pub fn launch(_: &Path, plan: Plan, proxy: Proxy) -> io::Result<Launch> {
    let proxy = (plan.reach == Reach::Workspaces).then(|| listen(proxy)).transpose()?;
    Ok(Launch { wrapper: wrapper(&plan.layout, plan.reach), stdin: Stdio::null(), proxy })
}

pub fn pass_input(command: &mut Command, input: std::fs::File) {
    command.stdin(input);
}

/// Paths go as parameters, so that none is read as a part of the profile.
fn wrapper(layout: &Layout, reach: Reach) -> Vec<PathBuf> {
    let mut words = vec![PathBuf::from("/usr/bin/sandbox-exec")];
    let mut profile = String::from(READING);
    if reach == Reach::Workspaces {
        profile += BUILDING;
    }
    let mut define = |path: &Path| {
        let name = format!("PATH_{}", words.len() / 2);
        words.extend(["-D".into(), OsString::from_iter([name.as_ref(), "=".as_ref(), path.as_os_str()]).into()]);
        format!("(param \"{name}\")")
    };
    let mut anchors = String::new();
    for (path, access) in layout.entries() {
        let below = format!("(subpath {})", define(path));
        profile += &match access {
            Access::Write => format!("(allow file-read-data file-write* {below})\n"),
            Access::Read => format!("(allow file-read-data {below})\n(deny file-write* {below})\n"),
            Access::Hidden => format!("(deny file-read-data file-write* {below})\n"),
        };
        if reach == Reach::Workspaces {
            let verb = if access == Access::Write { "allow" } else { "deny" };
            profile += &format!("({verb} network-bind (local unix-socket {below}))\n");
            profile += &format!("({verb} network-outbound (remote unix-socket {below}))\n");
        }
        // Renaming a folder would take what is in it out from under its rule.
        for folder in path.ancestors().filter(|folder| layout.access(folder) == Access::Write) {
            anchors += &format!("(deny file-write-unlink (literal {}))\n", define(folder));
        }
    }
    words.extend(["-p".into(), (profile + &anchors).into()]);
    words
}

/// The proxy listens until the command has ended.
fn listen(proxy: Proxy) -> io::Result<SocketAddr> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let address = listener.local_addr()?;
    let proxy = Arc::new(proxy);
    tokio::spawn(async move {
        while proxy.gate().is_open() {
            let Ok(Ok((client, _))) = tokio::time::timeout(CHECK_EVERY, listener.accept()).await else { continue };
            if Arc::strong_count(&proxy) > MAX_CONNECTIONS {
                continue;
            }
            let proxy = proxy.clone();
            let _ = threads::start(move || {
                let client = client.into_std()?;
                client.set_nonblocking(false)?;
                proxy.serve(client, |_| true)
            });
        }
    });
    Ok(address)
}

pub fn enter(_: &[&str]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn check_from_inside() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
