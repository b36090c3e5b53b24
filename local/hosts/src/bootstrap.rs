//! From a byte stream to a running agent. With the agent in place, this is one exec and no further round trip.

use std::{path::Path, time::Duration};

use mework_protocol::machines::Notice;
use mework_shared::{
    Epoch, Id, marker,
    mux::{self, Client},
    wire::{Hello, Platform},
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use crate::{
    ErrorKind::{Unreachable, Unusable},
    agents::{self, Agent, HOST_PLATFORMS},
    error::Failure,
    login::Login,
    route::Route,
    transport::{Opened, Reader, Writer},
};

const DEFAULT_START_SECONDS: u64 = 30;
/// Banners and rc-file output before the agent speaks.
const MAX_NOISE: usize = 1024 * 1024;

pub struct Connection {
    pub mux: Client,
    pub epoch: Epoch,
    pub platform: Platform,
}

pub async fn start(opened: Opened, route: &Route, link: Id, login: &Login, home: &Path) -> Result<Connection, Failure> {
    let Opened { reader, writer, complaints, runs_shell, patience, keep } = opened;
    let limit = Duration::from_secs(route.config.start_timeout_seconds.unwrap_or(DEFAULT_START_SECONDS));
    let mut dialogue = Dialogue { reader: BufReader::new(reader), writer, noise: Vec::new(), link, login, limit };
    let script = runs_shell.then(|| script(link, route.config.agent_dir.as_deref(), home)).transpose()?;
    let hello = match dialogue.run(script, home).await {
        Err(failure) if failure.kind == Unreachable => return Err(complaints.explain(failure, &dialogue.noise).await),
        hello => hello?,
    };
    let platform = mux::decode(&hello.platform)?;
    let mux = Client::with_patience(dialogue.reader, dialogue.writer, patience);
    mux.hold_while_up(keep);
    Ok(Connection { mux, epoch: hello.epoch, platform })
}

/// One line for `sh` to read from its input. Keeping it off the command line spares it the login shell's quoting.
fn script(link: Id, agent_dir: Option<&str>, home: &Path) -> Result<String, Failure> {
    let chosen = agent_dir.unwrap_or_default();
    if chosen.contains(['\'', '"', '\\', '!', '`', '\n']) {
        return Err(Unusable.because("agent_dir may hold $VARIABLES, but no quote, backslash or exclamation mark"));
    }
    let chosen = chosen.strip_prefix("~/").map_or(chosen.into(), |rest| format!("$HOME/{rest}"));
    let mut cases = String::new();
    for platform in &HOST_PLATFORMS {
        if let Some(Agent { hash, size, .. }) = Agent::find(platform.name, home) {
            cases += &format!(r#""{}") hash={hash}; size={size};; "#, platform.unames.join(r#""|""#));
        }
    }
    let lines = include_str!("bootstrap.sh").lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let (mark, body) = (marker(link), lines.collect::<Vec<_>>().join(" "));
    let pick = format!("pick() {{ case $1 in {cases}*) return 1;; esac; }};");
    Ok(format!("exec sh -c 'mark={mark}; link={link}; chosen=\"{chosen}\"; {pick} {body}'\n"))
}

struct Dialogue<'a> {
    reader: BufReader<Reader>,
    writer: Writer,
    noise: Vec<u8>,
    link: Id,
    login: &'a Login,
    limit: Duration,
}

impl Dialogue<'_> {
    async fn run(&mut self, script: Option<String>, home: &Path) -> Result<Hello, Failure> {
        if let Some(script) = script {
            // If this fails the shell is gone, and reading says more about why.
            let _ = self.send(script.as_bytes()).await;
        }
        let (login, limit) = (self.login, self.limit);
        let too_slow = || {
            Unreachable.because(format!(
                "the shell did not start the agent within {} s; a start-up file (~/.bashrc, ~/.zshenv, ~/.ssh/rc) may \
                 be waiting for input or starting another program",
                limit.as_secs()
            ))
        };
        let (mut skipped, mut uploaded) = (Vec::new(), false);
        loop {
            let line = login.within(self.limit, self.next_marked_line()).await.ok_or_else(too_slow)??;
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("ready", _) => break,
                ("send", request) if !std::mem::replace(&mut uploaded, true) => self.upload(request, home).await?,
                ("skipped", why) if skipped.len() < 16 => skipped.push(why.to_owned()),
                ("unsupported", uname) => return Err(Unusable.because(agents::why_missing(uname, home))),
                ("nowhere", _) => {
                    return Err(Unusable.because(format!(
                        "no folder can hold the agent; name one with agent_dir under [hosts.NAME] in config.toml. \
                         Tried:\n  {}",
                        skipped.join("\n  ")
                    )));
                }
                _ => return Err(Unusable.because("the host answered the agent's set-up with nonsense")),
            }
        }
        // Capturing the login environment has its own, shorter, limit.
        let hello =
            tokio::time::timeout(Duration::from_secs(DEFAULT_START_SECONDS), mux::read_greeting(&mut self.reader));
        Ok(hello.await.map_err(|_| Unreachable.because("the agent's daemon does not answer"))??)
    }

    async fn next_marked_line(&mut self) -> Result<String, Failure> {
        let mark = marker(self.link);
        loop {
            let (start, room) = (self.noise.len(), MAX_NOISE - self.noise.len());
            match (&mut self.reader).take(room as u64).read_until(b'\n', &mut self.noise).await? {
                0 if room == 0 => {
                    return Err(Unusable.because("the shell printed over 1 MiB before starting the agent"));
                }
                0 => return Err(Unreachable.because("the connection closed before the agent started")),
                _ if self.noise[start..].starts_with(mark.as_bytes()) => {
                    let line = self.noise.split_off(start);
                    return Ok(String::from_utf8_lossy(&line[mark.len()..]).trim_end().chars().take(500).collect());
                }
                _ => {}
            }
        }
    }

    async fn upload(&mut self, request: &str, home: &Path) -> Result<(), Failure> {
        let (unpackers, uname) = request.split_once(' ').unwrap_or_default();
        let platform = HOST_PLATFORMS.iter().find(|platform| platform.unames.contains(&uname));
        let agent = platform.and_then(|platform| Agent::find(platform.name, home));
        let agent = agent.ok_or_else(|| Unusable.because(agents::why_missing(uname, home)))?;
        let (unpacker, bytes) = agent.packed_for(&unpackers.split(',').collect::<Vec<_>>())?;
        self.send(format!("{unpacker} {}\n", bytes.len()).as_bytes()).await?;
        let (mut sent, total) = (0, bytes.len() as u64);
        for piece in bytes.chunks(64 * 1024) {
            self.send(piece).await.map_err(|failure| failure.during("uploading the agent"))?;
            sent += piece.len() as u64;
            self.login.caller.notify(Notice::Upload { machine: self.login.machine.clone(), sent, total });
        }
        // Much of it may still be in buffers. Allow for a link of 20 kB/s.
        self.limit += Duration::from_secs(total / 20_000);
        Ok(())
    }

    async fn send(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let Self { reader, writer, noise, link, limit, .. } = self;
        let mark = marker(*link);
        let write = async { writer.write_all(bytes).await.and(writer.flush().await) };
        // A write that waits for SSH's window never hears that the connection has gone. Reading does.
        let closed = async {
            while let Ok(arrived @ [_, ..]) = reader.fill_buf().await {
                let line = arrived.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
                if !line.ends_with(b"\n") || line.starts_with(mark.as_bytes()) || noise.len() + line.len() > MAX_NOISE {
                    std::future::pending::<()>().await;
                }
                let length = line.len();
                noise.extend(line);
                reader.consume(length);
            }
        };
        tokio::select! {
            biased;
            written = tokio::time::timeout(*limit, write) => Ok(written.map_err(|_| Unreachable.because("the host stopped reading"))??),
            () = closed => Err(Unreachable.because("the connection closed")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Caller;

    #[test]
    fn fuzzed_output_of_a_host_ends_in_a_greeting_or_a_short_error() {
        let (link, hello) = (Id::random(), mux::encode(&Hello { epoch: Epoch::random(), platform: "any".into() }));
        let (mark, greeting) = (marker(link), [&(hello.len() as u32).to_le_bytes()[..], &hello].concat());
        let samples = [
            format!("Welcome\n\n{mark}ready\n"),
            format!("{mark}skipped /tmp: is full\r\n{mark}send cat,gzip,xz Linux x86_64\n{mark}ready\n"),
            format!("{mark}skipped /home: is noexec\n{mark}nowhere\n{mark}unsupported Plan9 mips\n"),
        ];
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (login, home) = (Login::new(&Caller::default(), "box"), Path::new("nowhere"));
        mework_fuzz::fuzz(&samples.map(|lines| [lines.as_bytes(), &greeting].concat()), |bytes| {
            let (reader, writer): (Reader, Writer) =
                (Box::pin(std::io::Cursor::new(bytes.to_vec())), Box::pin(tokio::io::sink()));
            let limit = Duration::from_secs(DEFAULT_START_SECONDS);
            let mut dialogue =
                Dialogue { reader: BufReader::new(reader), writer, noise: Vec::new(), link, login: &login, limit };
            match runtime.block_on(dialogue.run(None, home)) {
                Ok(_) => assert!(String::from_utf8_lossy(bytes).contains(&format!("{mark}ready"))),
                Err(failure) => assert!(failure.on("box").cause.len() < 40_000),
            }
        });
    }
}
