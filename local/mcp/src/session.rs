//! One session with a server, over its transport.

use std::collections::HashMap;

use anyhow::Result;
use mework_formats::mcp::{Remote, Transport};
use mework_hosts::carry;
use mework_shared::wire::{Job, Program};
use rmcp::{
    RoleClient, ServiceExt,
    model::{ClientConfig, Implementation, ProtocolVersion},
    service::RunningService,
    transport::{
        StreamableHttpClientTransport,
        async_rw::AsyncRwTransport,
        auth::AuthClient,
        streamable_http_client::{StreamableHttpClient, StreamableHttpClientTransportConfig},
    },
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    oauth::Authorized,
    peer::{Launch, Peer},
    sse::SseTransport,
    tunnel,
};

const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;

pub type Service = RunningService<RoleClient, ClientConfig>;

pub struct Session {
    pub service: Service,
    /// They carry its bytes to and from the host.
    carriers: Vec<AbortOnDropHandle<()>>,
}

impl Session {
    pub async fn open(peer: &Peer, authorized: Option<Authorized>) -> Result<Self> {
        // The handshake's future has 46 KB, which each turn and each request would carry.
        Box::pin(Self::shake_hands(peer, authorized)).await
    }

    async fn shake_hands(peer: &Peer, authorized: Option<Authorized>) -> Result<Self> {
        let Launch { host, server, folder, owner, .. } = &peer.launch;
        match server.transport.clone() {
            Transport::Stdio { command: program, arguments, folder: own, inherited, variables } => {
                let folder = own.map_or(folder.clone(), Into::into);
                let job =
                    Job::Server(Program { program, arguments, folder, inherited, variables, owner: owner.clone() });
                let (ours, theirs) = carry::pair();
                let host = host.clone();
                let log = peer.log.clone();
                let carrier = tokio::spawn(async move { drop(carry::serve(&host, job, theirs, &log).await) });
                let carriers = vec![AbortOnDropHandle::new(carrier)];
                let (reader, writer) = tokio::io::split(ours);
                let transport = AsyncRwTransport::new_client(reader, writer).with_max_line_length(MAX_MESSAGE_BYTES);
                Ok(Self { service: peer.in_time(client().serve(transport)).await?, carriers })
            }
            Transport::Http(remote) => Self::dial(peer, &remote, authorized).await,
        }
    }

    async fn dial(peer: &Peer, remote: &Remote, authorized: Option<Authorized>) -> Result<Self> {
        // A redirect would carry the headers to wherever it points.
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let mut carriers = Vec::new();
        if remote.url.scheme() == "http" {
            http = http.tls_certs_only([]).no_proxy();
        }
        if !peer.launch.is_local {
            let (proxy, accepting) = tunnel::open(peer, Some(tunnel::connection_to(&remote.url))).await?;
            http = http.proxy(proxy);
            carriers.push(accepting);
        }
        let service = match authorized {
            None => speak(peer, remote, http.build()?).await?,
            Some(Authorized { manager, carrier }) => {
                carriers.extend(carrier);
                speak(peer, remote, AuthClient::new(http.build()?, manager)).await?
            }
        };
        Ok(Self { service, carriers })
    }

    /// As dropping it, but the host has been sent word when this returns.
    pub async fn close(self) {
        for carrier in self.carriers {
            carrier.abort();
            let _ = carrier.await;
        }
    }
}

async fn speak(
    peer: &Peer,
    remote: &Remote,
    http: impl StreamableHttpClient<Error = reqwest::Error> + Sync,
) -> Result<Service> {
    let headers = remote.headers.iter().map(|(name, value)| Ok((name.parse()?, value.parse()?)));
    let headers: HashMap<_, _> = headers.collect::<Result<_>>()?;
    if remote.is_sse {
        let transport = peer.in_time(SseTransport::open(http, &remote.url, headers, MAX_MESSAGE_BYTES)).await?;
        return peer.in_time(client().serve(transport)).await;
    }
    let config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str()).custom_headers(headers);
    peer.in_time(client().serve(StreamableHttpClientTransport::with_client(http, config))).await
}

fn client() -> ClientConfig {
    let mut client = ClientConfig::default();
    client.client_info = Implementation::new("mework", env!("CARGO_PKG_VERSION"));
    client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    client
}
