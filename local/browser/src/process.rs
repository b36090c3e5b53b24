//! Finding and starting the browser.

use std::{
    collections::BTreeMap,
    io::{self, PipeReader, PipeWriter},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, anyhow};
use mework_hosts::carry::Log;
use tokio::{io::AsyncReadExt, process::Command};

const NAMES: [&str; 7] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge", "msedge"];
const ON_A_MAC: [&str; 3] = ["Chromium", "Google Chrome", "Microsoft Edge"];
const ON_WINDOWS: [&str; 2] = [r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe"];

/// Nothing but the page may use the host's network, or the user's keyring.
const FLAGS: [&str; 13] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-pings",
    "--mute-audio",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=Translate,OptimizationHints,AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying",
    "--password-store=basic",
    "--use-mock-keychain",
];
/// Loopback goes through the proxy too, and no name or datagram goes around it.
const BEHIND_A_PROXY: [&str; 3] = [
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
];

pub struct Program<'a> {
    /// By default, the first that is installed.
    pub chosen: Option<&'a Path>,
    /// All of its environment.
    pub variables: &'a BTreeMap<String, String>,
}

pub struct Started {
    pub path: PathBuf,
    pub commands: PipeWriter,
    pub answers: PipeReader,
    pub log: Log,
}

impl Program<'_> {
    fn find(&self) -> Result<PathBuf> {
        let variable = |name: &str| {
            self.variables.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        };
        let runnable = |name: PathBuf| which::which_in(name, variable("PATH"), ".").ok();
        if let Some(chosen) = self.chosen {
            return runnable(chosen.into()).with_context(|| {
                format!("Local: there is no browser at {}, which config.toml names", chosen.display())
            });
        }
        let applications =
            ON_A_MAC.map(|name| PathBuf::from(format!("/Applications/{name}.app/Contents/MacOS/{name}")));
        let folders = ["PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"].into_iter().filter_map(variable);
        let programs = folders.flat_map(|folder| ON_WINDOWS.map(|program| Path::new(folder).join(program)));
        NAMES.map(PathBuf::from).into_iter().chain(applications).chain(programs).find_map(runnable).ok_or_else(|| {
            anyhow!("Local: no Chromium, Chrome or Edge is installed. Install one, or name it as `browser` under [preview] in config.toml")
        })
    }

    /// It exits when `commands` is closed, and its profile is then removed.
    pub(crate) fn start(&self, proxy_port: Option<u16>) -> Result<Started> {
        let (path, profile) = (self.find()?, tempfile::Builder::new().prefix("mework-browser-").tempdir()?);
        let ((their_commands, commands), (answers, their_answers)) = (io::pipe()?, io::pipe()?);
        let mut command = command(&path, profile.path(), &their_commands, &their_answers)?;
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        if let Some(port) = proxy_port {
            command.args(BEHIND_A_PROXY).arg(format!("--proxy-server=socks5://127.0.0.1:{port}"));
        }
        command.arg("about:blank").env_clear().envs(self.variables).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("Local: can't start {}", path.display()))?;

        let (log, mut stderr) = (Log::default(), child.stderr.take().context("stderr is piped")?);
        let kept = log.clone();
        tokio::spawn(async move {
            let mut piece = [0; 4096];
            while let Ok(count @ 1..) = stderr.read(&mut piece).await {
                kept.add(&piece[..count]);
            }
            let _ = child.wait().await;
            drop(profile);
        });
        Ok(Started { path, commands, answers, log })
    }
}

/// The browser wants its pipes as descriptors 3 and 4. The shell outlives a controller that is killed, and tidies up.
#[cfg(unix)]
fn command(browser: &Path, profile: &Path, commands: &PipeReader, answers: &PipeWriter) -> io::Result<Command> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#""$@" 3<&0 4>&1 </dev/null >/dev/null; rm -rf "$0""#]).args([profile, browser]);
    command.stdin(commands.try_clone()?).stdout(answers.try_clone()?).process_group(0);
    // As root it refuses to start with its sandbox.
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    Ok(command)
}

#[cfg(windows)]
fn command(browser: &Path, _profile: &Path, commands: &PipeReader, answers: &PipeWriter) -> io::Result<Command> {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

    let (handles, mut command) = ([commands.as_raw_handle(), answers.as_raw_handle()], Command::new(browser));
    for handle in handles {
        // SAFETY: the handle is open for as long as its pipe is borrowed.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) };
    }
    command.arg(format!("--remote-debugging-io-pipes={},{}", handles[0] as usize, handles[1] as usize));
    command.stdin(Stdio::null()).stdout(Stdio::null());
    Ok(command)
}
