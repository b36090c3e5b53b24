use anyhow::{Result, anyhow, bail};
use mework_formats::mcp::{Server, Transport};
use mework_hosts::{
    Host,
    carry::{self, Log},
};
use mework_protocol::catalog::Report;
use mework_shared::{
    HostPath,
    wire::{Job, Program},
};
use rmcp::{
    RoleClient, ServiceExt,
    model::{
        CallToolRequest, CallToolRequestParams, ClientConfig, ClientRequest, Implementation, ProtocolVersion,
        ServerResult,
    },
    service::{PeerRequestOptions, RunningService},
    transport::{
        StreamableHttpClientTransport, async_rw::AsyncRwTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::{Map, Value};
use tokio_util::task::AbortOnDropHandle;

use crate::tunnel;

const MAX_MESSAGE_BYTES: usize = 32 * 1024 * 1024;
const MAX_TOOLS: usize = 1_000;

pub struct Launch {
    pub name: String,
    pub server: Server,
    pub host: Host,
    /// It is this machine, whose own proxy settings then apply.
    pub is_local: bool,
    /// Unless the server names another.
    pub folder: HostPath,
    /// See [`Program::owner`].
    pub owner: String,
}

pub struct Connection {
    peer: Peer,
    service: RunningService<RoleClient, ClientConfig>,
    carrier: Option<AbortOnDropHandle<()>>,
}

/// Who is at the other end.
struct Peer {
    launch: Launch,
    log: Log,
}

#[derive(Clone, Debug)]
pub struct ServerTool {
    pub name: String,
    pub description: String,
    pub schema: Map<String, Value>,
    pub is_read_only: bool,
    pub always_asks: bool,
}

/// The blocks are as the protocol has them.
pub struct ToolOutput {
    pub blocks: Vec<Value>,
    pub structured: Option<Value>,
    pub is_error: bool,
}

impl Connection {
    pub async fn open(launch: Launch) -> Result<Self> {
        let mut client = ClientConfig::default();
        client.client_info = Implementation::new("mework", env!("CARGO_PKG_VERSION"));
        client.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        let peer = Peer { launch, log: Log::default() };
        let (Launch { host, server, folder, owner, is_local, .. }, log) = (&peer.launch, peer.log.clone());
        let (service, carrier) = match server.transport.clone() {
            Transport::Stdio { command: program, arguments, folder: own, inherited, variables } => {
                let (folder, owner) = (own.map_or(folder.clone(), Into::into), owner.clone());
                let job = Job::Server(Program { program, arguments, folder, inherited, variables, owner });
                let ((ours, theirs), host) = (carry::pair(), host.clone());
                let carrier = tokio::spawn(async move { drop(carry::serve(&host, job, theirs, &log).await) });
                let (carrier, (reader, writer)) = (AbortOnDropHandle::new(carrier), tokio::io::split(ours));
                let transport = AsyncRwTransport::new_client(reader, writer).with_max_line_length(MAX_MESSAGE_BYTES);
                (peer.in_time(client.serve(transport)).await?, Some(carrier))
            }
            Transport::Http { url, headers } => {
                // A redirect would carry the headers to wherever it points.
                let (mut http, mut carrier) =
                    (reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()), None);
                if url.scheme() == "http" {
                    http = http.tls_certs_only([]).no_proxy();
                }
                if !is_local {
                    let address = url.host_str().unwrap_or_default().trim_matches(['[', ']']).into();
                    let target = Job::Connect { host: Some(address), port: url.port_or_known_default().unwrap_or(443) };
                    let (proxy, accepting) = tunnel::open(host.clone(), target, log).await?;
                    (http, carrier) = (http.proxy(proxy), Some(accepting));
                }
                let headers = headers.iter().map(|(name, value)| Ok((name.parse()?, value.parse()?)));
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.collect::<Result<_>>()?);
                let transport = StreamableHttpClientTransport::with_client(http.build()?, config);
                (peer.in_time(client.serve(transport)).await?, carrier)
            }
        };
        Ok(Self { peer, service, carrier })
    }

    /// As dropping it, but the host has been sent word when this returns.
    pub async fn close(self) {
        if let Some(carrier) = self.carrier {
            carrier.abort();
            let _ = carrier.await;
        }
    }

    /// Whether it still is what `server` would start.
    pub fn serves(&self, server: &Server) -> bool {
        self.peer.launch.server == *server && !self.service.is_transport_closed()
    }

    /// Without those that the user disabled.
    pub async fn tools(&self) -> Result<Vec<ServerTool>> {
        let server = &self.peer.launch.server;
        if self.service.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let mut tools = self.peer.in_time(self.service.list_all_tools()).await?;
        tools.retain(|tool| !server.disabled_tools.iter().any(|name| *name == tool.name));
        if tools.len() > MAX_TOOLS {
            bail!(self.peer.failure(format!("it has over {MAX_TOOLS} tools")));
        }
        let describe = |tool: rmcp::model::Tool| {
            let flag = serde_json::json!(tool.meta).get("anthropic/requiresUserInteraction").cloned();
            ServerTool {
                always_asks: flag.is_some_and(|flag| flag != false)
                    || server.always_asking_tools.iter().any(|name| *name == tool.name),
                is_read_only: tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true),
                description: tool.description.unwrap_or_default().into(),
                schema: (*tool.input_schema).clone(),
                name: tool.name.into(),
            }
        };
        Ok(tools.into_iter().map(describe).collect())
    }

    /// If the future is dropped or times out, the server is told.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<ToolOutput> {
        let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let sending = self
            .service
            .send_cancellable_request(ClientRequest::CallToolRequest(request), PeerRequestOptions::no_options());
        let request = self.peer.in_time(sending).await?;
        let mut unanswered = Unanswered(Some((self.service.peer().clone(), request.id.clone())));
        let ServerResult::CallToolResult(result) = self.peer.in_time(request.await_response()).await? else {
            bail!(self.peer.failure("its answer is not a tool's result".into()));
        };
        unanswered.0 = None;
        let blocks = result.content.iter().map(|block| serde_json::json!(block)).collect();
        Ok(ToolOutput { blocks, structured: result.structured_content, is_error: result.is_error == Some(true) })
    }

    pub async fn report(&self) -> Result<Report> {
        let mut report =
            Report { tools: self.tools().await?.into_iter().map(|tool| tool.name).collect(), ..Report::default() };
        if let Some(info) = self.service.peer_info() {
            (report.name, report.version) =
                info.server_info.clone().map(|server| (server.name, server.version)).unwrap_or_default();
            if info.capabilities.prompts.is_some() {
                let prompts = self.peer.in_time(self.service.list_all_prompts()).await?;
                report.prompts = prompts.into_iter().map(|prompt| prompt.name).collect();
            }
            if info.capabilities.resources.is_some() {
                let resources = self.peer.in_time(self.service.list_all_resources()).await?;
                report.resources = resources.into_iter().map(|resource| resource.uri).collect();
            }
        }
        Ok(Report { stderr: self.peer.log.text(), ..report })
    }
}

impl Peer {
    async fn in_time<T, E: std::fmt::Display>(&self, step: impl Future<Output = Result<T, E>>) -> Result<T> {
        let limit = self.launch.server.timeout;
        let result = match self.launch.is_local {
            true => tokio::time::timeout(limit, step).await.ok(),
            false => self.launch.host.in_time(limit, step).await,
        };
        match result {
            Some(result) => result.map_err(|error| anyhow!(self.failure(self.explain(&error.to_string())))),
            None => bail!(self.failure(format!("it did not answer in {} s", limit.as_secs()))),
        }
    }

    /// Without the URL, which may hold a secret, and the library's account of its own layers.
    fn explain(&self, error: &str) -> String {
        let cause = error.rsplit("] error: ").next().unwrap_or(error);
        match &self.launch.server.transport {
            Transport::Http { url, .. } => cause.replace(url.as_str(), &url.origin().ascii_serialization()),
            Transport::Stdio { .. } if cause.contains("closed") || cause.contains("broken pipe") => {
                "it is not running".into()
            }
            Transport::Stdio { .. } => cause.into(),
        }
    }

    fn failure(&self, cause: String) -> String {
        let (Launch { host, name, .. }, said) = (&self.launch, self.log.text());
        format!(
            "{}: the MCP server {name}: {cause}{}{said}",
            host.label(),
            if said.is_empty() { "" } else { ". Its last words: " }
        )
    }
}

struct Unanswered(Option<(rmcp::Peer<RoleClient>, rmcp::model::RequestId)>);

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some((peer, id)) = self.0.take() {
            let cancelled = rmcp::model::CancelledNotificationParam::new(Some(id), None);
            tokio::spawn(async move { peer.notify_cancelled(cancelled).await });
        }
    }
}
