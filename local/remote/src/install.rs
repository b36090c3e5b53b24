//! Finds a `mework` on a host or puts one there, and has it start or stop a controller.

use std::{
    env::consts::{ARCH, OS},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use flate2::{Compression, read::GzEncoder};
use mework_config::context::Context;
use mework_hosts::{
    Host,
    carry::Log,
    pipe::{Input, Output, Pipe},
};
use mework_protocol::{
    address::Machine,
    endpoint::{Build, Endpoint},
    machines::Notice,
};
use mework_shared::wire::{CHUNK, Channel, Command, Job, Platform, Survival};

const MAX_PRINTED_BYTES: usize = 64 * 1024;

const PROBE: &str = r#"
for program in "$home/mework" "$(command -v mework)" "$HOME/.local/bin/mework"; do
    [ -x "$program" ] && build=$("$program" host-controller 2>/dev/null) && echo "program $build $program"
done
command -v gzip >/dev/null && echo gzip
[ -f "$home/unfit" ] && echo "unfit $(head -n 1 "$home/unfit")"
exit 0"#;

/// One that does not run there is noted, so that it is not sent again.
const RECEIVE: &str = r#"
umask 077; mkdir -p "$home" || exit
part=$home/mework-$$.part; trap 'rm -f "$part"' EXIT
$unpack >"$part" && [ $(wc -c <"$part") -eq "$size" ] && chmod 700 "$part" && TZ=UTC touch -t "$time" "$part" || exit
why=$("$part" host-controller 2>&1) || { echo "$time" $why >"$home/unfit"; echo "$why" >&2; exit 1; }
rm -f "$home/unfit"; mv "$part" "$home/mework""#;

/// A forwarded ssh-agent goes with the laptop, so nothing may come to depend on it.
const START: &str = r#"
case $SSH_AUTH_SOCK in */ssh-agent) unset SSH_AUTH_SOCK;; esac
umask 077; mkdir -p "$home"; umask "$usual"
MEWORK_HOME=$home exec "$program" host-controller -- "$name""#;

const STOP: &str = r#"[ ! -d "$home/data" ] || MEWORK_HOME=$home exec "$program" shutdown"#;

struct Installer<'a> {
    context: &'a Context,
    host: &'a Host,
    /// The Mework home of the controller there, beside the agent's own folder.
    home: String,
}

#[derive(Default)]
struct Found {
    programs: Vec<(Build, String)>,
    has_gzip: bool,
    /// The time of a program that was sent before, and why it did not run.
    unfit: Option<(String, String)>,
}

pub async fn start_controller(context: &Context, name: &Machine, host: &Host) -> Result<Endpoint> {
    let platform = host.connect().await?;
    ensure!(
        platform.jobs_survive != Survival::No,
        "{}: its processes end with the connection, so a controller there would not outlast this machine's sleep. \
         `mework doctor {name}` says more",
        host.label()
    );
    let installer = Installer::on(context, host, &platform)?;
    let program = installer.find_or_send(&platform).await.with_context(|| host.label().to_owned())?;
    let settings = [("program", &*program), ("name", &name.to_string())];
    let printed = installer.run(&settings, &format!("usual=$(umask){START}"), &[]).await;
    let printed = printed.with_context(|| format!("{}: can't start {program}", host.label()))?;
    serde_json::from_str(&printed).with_context(|| format!("{}: {program} did not say where it listens", host.label()))
}

/// It lends nothing, so it works on a host that is no longer trusted.
pub async fn stop_controller(context: &Context, host: &Host) -> Result<()> {
    let installer = Installer::on(context, host, &host.connect().await?)?;
    let Some((_, program)) = installer.probe().await?.programs.into_iter().max() else { return Ok(()) };
    let stopped = installer.run(&[("program", &program)], STOP, &[]).await;
    stopped.map(drop).with_context(|| format!("{}: can't stop its controller", host.label()))
}

impl<'a> Installer<'a> {
    fn on(context: &'a Context, host: &'a Host, platform: &Platform) -> Result<Self> {
        let base = platform.agent.as_str().rsplitn(4, '/').nth(3).context("the agent is not in its usual folder")?;
        Ok(Self { context, host, home: format!("{base}/controller") })
    }

    /// One that is as new as ours, or else ours, or else any.
    async fn find_or_send(&self, platform: &Platform) -> Result<String> {
        let found = self.probe().await?;
        let name = format!("{}-{}", platform.os, platform.arch);
        let dropped_in = self.context.home.path().join("agents").join(format!("mework-{name}"));
        let own = PathBuf::from(mework_config::program::command()?.get_program());
        let ours = [dropped_in.clone()].into_iter().chain((name == format!("{OS}-{ARCH}")).then_some(own));
        let newest = found.programs.iter().max();
        let why_not = match ours.into_iter().find(|file| file.is_file()) {
            None => format!("this Mework is for {OS}-{ARCH}, and the host is {name}"),
            Some(file) => {
                let wanted = Build::of_file(&file);
                let will_do = |(build, _): &&(Build, String)| *build >= wanted || build.modified() == wanted.modified();
                if let Some((_, program)) = found.programs.iter().filter(will_do).max() {
                    return Ok(program.clone());
                }
                match self.send(&file, &wanted, &found).await {
                    Ok(()) => return Ok(format!("{}/mework", self.home)),
                    Err(error) if error.is::<mework_hosts::Error>() => return Err(error),
                    Err(error) => format!("{} could not be put there: {error:#}", file.display()),
                }
            }
        };
        let Some((_, program)) = newest else {
            bail!(
                "{why_not}. Install Mework on the host, on its PATH or in ~/.local/bin, or save a build for it on this \
                 machine as {}",
                dropped_in.display()
            );
        };
        tracing::info!(machine = self.host.label(), program, "using the Mework that is installed there");
        Ok(program.clone())
    }

    async fn probe(&self) -> Result<Found> {
        let mut found = Found::default();
        for line in self.run(&[], PROBE, &[]).await?.lines() {
            match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                ["program", build, program] => {
                    found.programs.extend(serde_json::from_str(build).ok().map(|build| (build, program.into())));
                }
                ["gzip"] => found.has_gzip = true,
                ["unfit", time, why] => found.unfit = Some((time.into(), why.into())),
                _ => {}
            }
        }
        Ok(found)
    }

    async fn send(&self, file: &Path, build: &Build, found: &Found) -> Result<()> {
        let time = jiff::Timestamp::from_second(build.modified().try_into()?)?.strftime("%Y%m%d%H%M.%S").to_string();
        if let Some((_, why)) = found.unfit.as_ref().filter(|(unfit, _)| *unfit == time) {
            bail!("{why}");
        }
        let text = format!("putting Mework in {}", self.home);
        self.host.notify(Notice::Message { machine: self.host.label().into(), text });
        let mut source = File::open(file)?;
        let size = source.metadata()?.len().to_string();
        let has_gzip = found.has_gzip;
        let read = move || {
            let mut bytes = Vec::new();
            match has_gzip {
                true => GzEncoder::new(source, Compression::fast()).read_to_end(&mut bytes)?,
                false => source.read_to_end(&mut bytes)?,
            };
            std::io::Result::Ok(bytes)
        };
        let bytes = tokio::task::spawn_blocking(read).await??;
        let settings = [("unpack", if has_gzip { "gzip -dc" } else { "cat" }), ("size", &size), ("time", &time)];
        self.run(&settings, RECEIVE, &bytes).await.map(drop)
    }

    /// Gives what the script prints. If it fails, the error is what it has said.
    async fn run(&self, settings: &[(&str, &str)], script: &str, bytes: &[u8]) -> Result<String> {
        let mut text = String::new();
        for (name, value) in [("home", &*self.home)].iter().chain(settings) {
            text += &format!("{name}={}\n", shlex::try_quote(value)?);
        }
        text += script;
        let hidden_variables = self.context.config.key_variables();
        let command = Command { shell: Some("sh".into()), text, folder: "/".into(), hidden_variables };
        let (Pipe { input, mut output }, running) = self.host.start(Job::Link(command)).await?;
        let feeding = async move {
            let total = bytes.len() as u64;
            let mut sent = 0;
            for piece in bytes.chunks(CHUNK) {
                if input.send(Input::Bytes(piece.to_vec().into())).await.is_err() {
                    break;
                }
                sent += piece.len() as u64;
                if sent == total || sent.is_multiple_of(16 * CHUNK as u64) {
                    self.host.notify(Notice::Upload { machine: self.host.label().into(), sent, total });
                }
            }
        };
        let complaints = Log::default();
        let reading = async {
            let mut printed = Vec::new();
            while let Some(output) = output.recv().await {
                match output {
                    Output::Bytes(Channel::Stdout, bytes) if printed.len() < MAX_PRINTED_BYTES => printed.extend(bytes),
                    Output::Bytes(Channel::Stderr, bytes) => complaints.add(&bytes),
                    _ => {}
                }
            }
            printed
        };
        let (exit, (), printed) = tokio::join!(running, feeding, reading);
        match exit? {
            exit if exit.success() => Ok(String::from_utf8_lossy(&printed).into()),
            exit => Err(anyhow!("{} ({exit})", complaints.text())),
        }
    }
}
