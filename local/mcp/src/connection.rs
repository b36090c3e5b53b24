//! What is asked of a server. A request that it refuses for want of a token is made again with one.

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail};
use mework_formats::mcp::{Server, Transport};
use mework_hosts::carry::Log;
use mework_protocol::catalog::Report;
use rmcp::{
    RoleClient,
    model::{
        CallToolRequest, CallToolRequestParams, ClientRequest, GetPromptRequestParams, ServerCapabilities, ServerResult,
    },
    service::PeerRequestOptions,
};
use serde_json::{Map, Value, json};

use crate::{
    oauth::{Authorized, Challenged, Desk},
    peer::{Challenge, Launch, Peer},
    resources,
    session::Session,
};

const MAX_TOOLS: usize = 1_000;

pub struct Connection {
    peer: Peer,
    session: Mutex<Arc<Session>>,
    /// That of whoever used it last.
    desk: Mutex<Arc<dyn Desk>>,
    /// Held while a challenge is answered, so that requests side by side answer it once.
    authorizing: tokio::sync::Mutex<()>,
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

pub struct Prompt {
    pub name: String,
    pub description: String,
    /// Each with whether it is required.
    pub arguments: Vec<(String, bool)>,
}

/// How far one request has gone in answering challenges.
#[derive(Default)]
struct Attempts {
    has_tried_kept_tokens: bool,
    has_signed_in: bool,
}

impl Connection {
    pub async fn open(launch: Launch, desk: Arc<dyn Desk>) -> Result<Self> {
        let peer = Peer { launch, log: Log::default() };
        let wanted = peer.launch.account.as_ref().and_then(|account| account.wanted()).filter(|_| desk.is_asked_for());
        let opened = match wanted {
            Some(challenge) => Err(Challenge(challenge).into()),
            None => Session::open(&peer, None).await,
        };
        let session = match opened {
            Ok(session) => session,
            Err(error) => Attempts::default().open_again(&peer, &*desk, error).await?,
        };
        Ok(Self { peer, session: Mutex::new(session.into()), desk: Mutex::new(desk), authorizing: Default::default() })
    }

    pub fn attend_at(&self, desk: Arc<dyn Desk>) {
        *self.desk.lock().unwrap() = desk;
    }

    /// As dropping it, but the host has been sent word when this returns.
    pub async fn close(self) {
        if let Some(session) = self.session.into_inner().ok().and_then(Arc::into_inner) {
            session.close().await;
        }
    }

    /// Whether it still is what `server` would start.
    pub fn serves(&self, server: &Server) -> bool {
        self.peer.launch.server == *server && !self.session().service.is_transport_closed()
    }

    /// With those for its resources, and without those that the user disabled.
    pub async fn tools(&self) -> Result<Vec<ServerTool>> {
        let mut tools = self.own_tools().await?;
        for (name, description, schema) in
            resources::tools().into_iter().filter(|_| self.has(|it| it.resources.is_some()))
        {
            let schema = schema.as_object().cloned().unwrap_or_default();
            let description = description.into();
            tools.push(ServerTool { name: name.into(), description, schema, is_read_only: true, always_asks: false });
        }
        tools.retain(|tool| !self.peer.launch.server.disabled_tools.contains(&tool.name));
        Ok(tools)
    }

    async fn own_tools(&self) -> Result<Vec<ServerTool>> {
        let server = &self.peer.launch.server;
        if !self.has(|it| it.tools.is_some()) {
            return Ok(Vec::new());
        }
        let mut tools =
            self.ask(|session| async move { self.peer.in_time(session.service.list_all_tools()).await }).await?;
        tools.retain(|tool| !server.disabled_tools.iter().any(|name| *name == tool.name));
        if tools.len() > MAX_TOOLS {
            bail!(self.peer.failure(format!("it has over {MAX_TOOLS} tools")));
        }
        let describe = |tool: rmcp::model::Tool| {
            let flag = json!(tool.meta).get("anthropic/requiresUserInteraction").cloned();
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
    pub async fn call(&self, tool: &str, arguments: &Map<String, Value>) -> Result<ToolOutput> {
        self.ask(|session| async move {
            let blocks = match tool {
                resources::LIST => self.peer.in_time(resources::list(&session.service)).await?,
                resources::READ => self.peer.in_time(resources::read(&session.service, arguments)).await?,
                _ => return self.call_in(&session, tool, arguments.clone()).await,
            };
            Ok(ToolOutput { blocks, structured: None, is_error: false })
        })
        .await
    }

    async fn call_in(&self, session: &Session, tool: &str, arguments: Map<String, Value>) -> Result<ToolOutput> {
        let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let request = ClientRequest::CallToolRequest(request);
        let request =
            self.peer.in_time(session.service.send_cancellable_request(request, PeerRequestOptions::no_options()));
        let request = request.await?;
        let mut unanswered = Unanswered(Some((session.service.peer().clone(), request.id.clone())));
        let ServerResult::CallToolResult(result) = self.peer.in_time(request.await_response()).await? else {
            bail!(self.peer.failure("its answer is not a tool's result".into()));
        };
        unanswered.0 = None;
        let blocks = result.content.iter().map(|block| json!(block)).collect();
        Ok(ToolOutput { blocks, structured: result.structured_content, is_error: result.is_error == Some(true) })
    }

    pub async fn prompts(&self) -> Result<Vec<Prompt>> {
        if !self.has(|it| it.prompts.is_some()) {
            return Ok(Vec::new());
        }
        let prompts = self.ask(|session| async move { self.peer.in_time(session.service.list_all_prompts()).await });
        let describe = |prompt: rmcp::model::Prompt| Prompt {
            name: prompt.name,
            description: prompt.description.unwrap_or_default(),
            arguments: prompt.arguments.into_iter().flatten().map(|it| (it.name, it.required == Some(true))).collect(),
        };
        Ok(prompts.await?.into_iter().map(describe).collect())
    }

    /// Returns the content of each of its messages, as the block of a tool's result.
    pub async fn prompt(&self, name: &str, arguments: &Map<String, Value>) -> Result<Vec<Value>> {
        let result = self.ask(|session| async move {
            let request = GetPromptRequestParams::new(name).with_arguments(arguments.clone());
            self.peer.in_time(session.service.get_prompt(request)).await
        });
        Ok(result.await?.messages.iter().map(|message| json!(message.content)).collect())
    }

    pub async fn report(&self) -> Result<Report> {
        let mut report = Report {
            tools: self.own_tools().await?.into_iter().map(|tool| tool.name).collect(),
            prompts: self.prompts().await?.into_iter().map(|prompt| prompt.name).collect(),
            ..Report::default()
        };
        if let Some(server) = self.session().service.peer_info().and_then(|info| info.server_info.clone()) {
            report.name = server.name;
            report.version = server.version;
        }
        if self.has(|it| it.resources.is_some()) {
            let resources =
                self.ask(|session| async move { self.peer.in_time(session.service.list_all_resources()).await });
            report.resources = resources.await?.into_iter().map(|resource| resource.uri).collect();
        }
        Ok(Report { stderr: self.peer.log.text(), ..report })
    }

    fn session(&self) -> Arc<Session> {
        self.session.lock().unwrap().clone()
    }

    fn has(&self, capability: impl Fn(&ServerCapabilities) -> bool) -> bool {
        self.session().service.peer_info().is_some_and(|info| capability(&info.capabilities))
    }

    async fn ask<T, F: Future<Output = Result<T>>>(&self, request: impl Fn(Arc<Session>) -> F) -> Result<T> {
        let mut attempts = Attempts::default();
        loop {
            let session = self.session();
            let error = match request(session.clone()).await {
                Err(error) if error.is::<Challenge>() => error,
                result => return result,
            };
            let _alone = self.authorizing.lock().await;
            if Arc::ptr_eq(&session, &self.session()) {
                let desk = self.desk.lock().unwrap().clone();
                let session = attempts.open_again(&self.peer, &*desk, error).await?;
                *self.session.lock().unwrap() = session.into();
            }
        }
    }
}

impl Attempts {
    /// Passes on an error that is no challenge.
    async fn open_again(&mut self, peer: &Peer, desk: &dyn Desk, mut error: anyhow::Error) -> Result<Session> {
        loop {
            let Challenge(challenge) = error.downcast()?;
            let authorized = self.answer(peer, desk, &challenge).await;
            let authorized = authorized.map_err(|error| anyhow!(peer.failure(peer.explain(&format!("{error:#}")))))?;
            error = match Session::open(peer, Some(authorized)).await {
                Ok(session) => return Ok(session),
                Err(error) => error,
            };
        }
    }

    async fn answer(&mut self, peer: &Peer, desk: &dyn Desk, challenge: &str) -> Result<Authorized> {
        let (Transport::Http(remote), Some(account)) = (&peer.launch.server.transport, &peer.launch.account) else {
            bail!("it refuses the Authorization header of its entry");
        };
        let challenged = Challenged { peer, remote, account, challenge };
        if !std::mem::replace(&mut self.has_tried_kept_tokens, true)
            && let Some(authorized) = challenged.with_kept_tokens().await?
        {
            return Ok(authorized);
        }
        if std::mem::replace(&mut self.has_signed_in, true) {
            bail!("it still refuses after the sign-in ({challenge})");
        }
        challenged.sign_in(desk).await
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
