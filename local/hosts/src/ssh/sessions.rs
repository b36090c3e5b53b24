//! Dials SSH sessions, and shares those to jump hosts.

use std::{
    collections::HashMap,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream};
use russh::{
    ChannelMsg, ChannelReadHalf,
    client::{self, Handle},
};
use tokio::net::TcpStream;
use tokio_util::io::StreamReader;

use super::{
    Target,
    auth::{Authentication, Secrets},
    handler::Handler,
};
use crate::{
    ErrorKind::{Unreachable, Unusable},
    error::Failure,
    login::Login,
    transport::{self, Complaints, Opened},
};

/// Flow control is the link's job. SSH's own window only has to stay out of its way.
const WINDOW: u32 = 64 * 1024 * 1024;
/// A push to a phone or a touch on a security key may take this long, with no prompt of ours.
const LOGIN_PATIENCE: Duration = Duration::from_secs(120);

struct Session {
    handle: Handle<Handler>,
    /// The proxy command or jump session underneath.
    _carrier: Mutex<Box<dyn Send>>,
}

type Slot = Arc<tokio::sync::Mutex<Option<Arc<Session>>>>;

#[derive(Default)]
pub struct Sessions {
    secrets: Secrets,
    /// One login to a jump host serves every host behind it.
    jumps: Mutex<HashMap<String, Slot>>,
}

impl Sessions {
    /// Runs `sh` on the target, in the one channel that a link ever needs.
    pub async fn open(&self, target: &Arc<Target>, login: &Login) -> Result<Opened, Failure> {
        let session = self.dial(target, login, false).await?;
        let opening = login.within(target.timeout(), session.handle.channel_open_session()).await;
        let channel = opening.ok_or_else(|| no_answer(target))?.map_err(|error| match error {
            russh::Error::ChannelOpenFailure(why) => {
                Unusable.because(format!("the server allows no session ({why:?})"))
            }
            error => error.into(),
        })?;
        if target.is_on("forwardagent") {
            channel.agent_forward(false).await?;
        }
        for (name, value) in target.all("setenv").filter_map(|setting| setting.split_once('=')) {
            channel.set_env(false, name, value).await?;
        }
        channel.exec(true, "sh").await?;
        let (reading, writing) = channel.split();
        let complaints = Complaints::default();
        let reader = StreamReader::new(stdout(reading, complaints.clone()));
        Ok(Opened::new(reader, writing.make_writer(), complaints, (writing, session)))
    }

    /// Closes the sessions to jump hosts that no link goes through.
    pub fn close_unused(&self) {
        let in_use =
            |slot: &Slot| slot.try_lock().map_or(true, |held| held.as_ref().is_some_and(|s| Arc::strong_count(s) > 1));
        self.jumps.lock().unwrap().retain(|_, slot| in_use(slot));
    }

    fn dial<'a>(
        &'a self,
        target: &'a Arc<Target>,
        login: &'a Login,
        is_jump: bool,
    ) -> BoxFuture<'a, Result<Session, Failure>> {
        async move {
            let handler = Handler::new(target, login, is_jump)?;
            let config = client::Config { preferred: handler.algorithms(), window_size: WINDOW, ..Default::default() };
            let Opened { reader, writer, complaints, keep, .. } = self.reach(target, login).await?;
            let greeting = client::connect_stream(Arc::new(config), tokio::io::join(reader, writer), handler);
            let mut handle =
                match login.within(target.timeout(), greeting).await.unwrap_or_else(|| Err(no_answer(target))) {
                    Err(failure) if failure.kind == Unreachable => return Err(complaints.explain(failure, &[]).await),
                    handle => handle?,
                };
            let authentication = Authentication { session: &mut handle, target, login, secrets: &self.secrets };
            login.within(LOGIN_PATIENCE, authentication.run()).await.ok_or_else(|| no_answer(target))??;
            Ok(Session { handle, _carrier: Mutex::new(keep) })
        }
        .boxed()
    }

    /// A byte stream to the target's SSH port. A configured proxy is never bypassed.
    async fn reach(&self, target: &Target, login: &Login) -> Result<Opened, Failure> {
        if let Some(jump) = &target.jump {
            return self
                .through(jump, target, login)
                .await
                .map_err(|why| why.during(format!("jump host {}", jump.alias)));
        }
        if let Some(command) = target.proxy_command() {
            // Windows' ssh runs the command without a shell.
            let words = match cfg!(windows) {
                true => shlex::split(&command.replace('\\', r"\\")).filter(|words| !words.is_empty()),
                false => Some(vec!["/bin/sh".into(), "-c".into(), format!("exec {command}")]),
            };
            return transport::spawn(&words.ok_or(Unusable.because("ProxyCommand has an open quote"))?, login).await;
        }
        let (reader, writer) = connect(target).await?.into_split();
        Ok(Opened::new(reader, writer, Complaints::none(), ()))
    }

    async fn through(&self, jump: &Arc<Target>, target: &Target, login: &Login) -> Result<Opened, Failure> {
        let slot = self.jumps.lock().unwrap().entry(jump.key()).or_default().clone();
        let session = {
            let mut held = slot.lock().await;
            let answers = async |session: &Session| {
                let ping = tokio::time::timeout(Duration::from_secs(5), session.handle.send_ping()).await;
                matches!(ping, Ok(Ok(()))) && !session.handle.is_closed()
            };
            match held.clone() {
                Some(session) if answers(&session).await => session,
                _ => held.insert(Arc::new(self.dial(jump, login, true).await?)).clone(),
            }
        };
        let tunnel = session.handle.channel_open_direct_tcpip(&target.host, target.port.into(), "127.0.0.1", 0);
        let tunnel = tokio::time::timeout(target.timeout(), tunnel).await.map_err(|_| no_answer(target))?;
        let tunnel = tunnel
            .map_err(|error| Unreachable.because(format!("it can't reach {}:{}: {error}", target.host, target.port)))?;
        let (reader, writer) = tokio::io::split(tunnel.into_stream());
        Ok(Opened::new(reader, writer, Complaints::none(), session))
    }
}

fn no_answer(target: &Target) -> Failure {
    Unreachable.because(format!("{}:{} did not answer in time", target.host, target.port))
}

/// Tries each address in turn, without letting one that swallows packets hold up the next.
async fn connect(target: &Target) -> Result<TcpStream, Failure> {
    let Target { host, port, .. } = target;
    let addresses = tokio::net::lookup_host((host.as_str(), *port)).await.map_err(|_| {
        Unreachable
            .because(format!("the name {host} can't be resolved; check it, or add a Host entry to your ssh_config"))
    })?;
    let wanted = |address: &SocketAddr| match target.get("addressfamily") {
        Some("inet") => address.is_ipv4(),
        Some("inet6") => address.is_ipv6(),
        _ => true,
    };
    let staggered = addresses.filter(wanted).zip(0..).map(|(address, place)| async move {
        if place > 0 {
            tokio::time::sleep(Duration::from_millis(100) * place).await;
        }
        TcpStream::connect(address).await
    });
    let mut attempts: stream::FuturesUnordered<_> = staggered.collect();
    let mut last_error = io::Error::from(io::ErrorKind::AddrNotAvailable);
    while let Some(attempt) =
        tokio::time::timeout(target.timeout(), attempts.next()).await.map_err(|_| no_answer(target))?
    {
        match attempt.and_then(|socket| socket.set_nodelay(true).map(|()| socket)) {
            Ok(socket) => return Ok(socket),
            Err(error) => last_error = error,
        }
    }
    Err(Unreachable.because(format!("can't connect to {host}:{port}: {last_error}")))
}

fn stdout(channel: ChannelReadHalf, complaints: Complaints) -> impl stream::Stream<Item = io::Result<Bytes>> {
    let open = complaints.open_until_dropped();
    let messages = stream::unfold((channel, complaints, open), async |(mut channel, complaints, open)| {
        loop {
            match channel.wait().await? {
                ChannelMsg::Data { data } => return Some((Ok(data), (channel, complaints, open))),
                ChannelMsg::ExtendedData { data, .. } => complaints.add(&data),
                ChannelMsg::Failure => {
                    complaints.add(b"The server refused to run a command.");
                    return None;
                }
                ChannelMsg::Eof | ChannelMsg::Close => return None,
                _ => {}
            }
        }
    });
    messages.fuse()
}
