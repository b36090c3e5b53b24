//! Reaches the controller, starting it if need be.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    net::Ipv4Addr,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use mework_protocol::{
    api::{SOCKET_READ_BYTES, VERSION_HEADER},
    endpoint::{Endpoint, LISTENING, PROOF_HEADER},
    home::Home,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{client::IntoClientRequest, protocol::WebSocketConfig},
};

/// Gives the command that runs `mework controller`, with no key in its environment.
pub type Launcher = fn(&Home) -> io::Result<Command>;

pub type Socket = WebSocketStream<TcpStream>;

pub(crate) struct Connection {
    pub socket: Socket,
    /// That of the controller's API.
    pub version: u32,
}

/// `None` if no controller is running.
pub(crate) async fn running(home: &Home) -> Option<Connection> {
    let endpoint = Endpoint::read(home)?;
    let connect = async {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, endpoint.port)).await.ok()?;
        stream.set_nodelay(true).ok()?;
        let (socket, version) = shake_hands(stream, &endpoint).await?;
        Some(Connection { socket, version })
    };
    tokio::time::timeout(Duration::from_secs(5), connect).await.ok()?
}

/// Gives a socket, and the version of its API. `None` unless the stream leads to that very controller.
pub async fn shake_hands<S>(stream: S, endpoint: &Endpoint) -> Option<(WebSocketStream<S>, u32)>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let mut request = format!("ws://127.0.0.1:{}/api/socket", endpoint.port).into_client_request().ok()?;
    request.headers_mut().insert("authorization", format!("Bearer {}", endpoint.token).parse().ok()?);
    let settings =
        WebSocketConfig::default().read_buffer_size(SOCKET_READ_BYTES).max_message_size(None).max_frame_size(None);
    let (socket, response) = tokio_tungstenite::client_async_with_config(request, stream, Some(settings)).await.ok()?;
    let version = response.headers().get(VERSION_HEADER).and_then(|value| value.to_str().ok()?.parse().ok());
    (*response.headers().get(PROOF_HEADER)? == endpoint.proof).then_some((socket, version.unwrap_or(1)))
}

pub(crate) async fn running_or_started(home: &Home, launcher: Launcher) -> Result<Connection> {
    // A new controller loses the election to one that is just starting or leaving, so there may be a few rounds.
    let deadline = tokio::time::Instant::now() + Duration::from_secs(20);
    for round in 0.. {
        if let Some(found) = running(home).await {
            return Ok(found);
        }
        if tokio::time::Instant::now() > deadline {
            break;
        }
        tokio::time::sleep(Duration::from_millis(20) * round).await;
        start(home, launcher).context("can't start the controller")?;
    }
    let process = Endpoint::read(home).map(|endpoint| format!(" (process {})", endpoint.pid)).unwrap_or_default();
    bail!("the controller{process} does not answer; end it, and try again")
}

pub async fn wait_for_exit(home: &Home) -> Result<()> {
    let lock = Endpoint::lock_file(home)?;
    let gone = tokio::time::timeout(Duration::from_secs(15), tokio::task::spawn_blocking(move || lock.lock_shared()));
    // A client that was attached may have started a successor, which then holds the lock.
    let successor = async {
        while Endpoint::read(home).is_some() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        while Endpoint::read(home).is_none() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        gone = gone => Ok(gone.context("the controller did not exit")???),
        () = successor => Ok(()),
    }
}

fn start(home: &Home, launcher: Launcher) -> Result<()> {
    home.make_data_folder().with_context(|| format!("Local: can't make {}", home.data().display()))?;
    // For what the runtime prints as it aborts.
    let log = File::options().create(true).append(true).open(home.log())?;
    let mut command = launcher(home)?;
    command.env("MEWORK_HOME", home.path()).current_dir(home.path());
    let mut controller = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn()?;
    let mut said = String::new();
    BufReader::new(controller.stdout.take().expect("stdout is piped")).read_line(&mut said)?;
    std::thread::spawn(move || controller.wait());
    match said.trim() {
        "" | LISTENING => Ok(()),
        why => bail!("{why}"),
    }
}
