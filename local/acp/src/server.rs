//! The editor's requests, and the sessions that it has open.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use agent_client_protocol::{
    schema::ProtocolVersion,
    v1::schema::{
        AgentCapabilities, CloseSessionRequest, CloseSessionResponse, Implementation, InitializeRequest,
        InitializeResponse, ListSessionsRequest, ListSessionsResponse, LoadSessionRequest, LoadSessionResponse,
        McpServer, NewSessionRequest, NewSessionResponse, PromptCapabilities, PromptRequest, PromptResponse,
        SessionCapabilities, SessionCloseCapabilities, SessionConfigOptionValue, SessionId, SessionInfo,
        SessionListCapabilities, SetSessionConfigOptionRequest, SetSessionConfigOptionResponse, SetSessionModeRequest,
        SetSessionModeResponse,
    },
};
use anyhow::{Context as _, Result, bail};
use futures_util::future::join_all;
use mework_protocol::{address::Machine, api::command, conversation::ConversationRecord, requests::OpenOptions, words};

use crate::{
    controller::Controller,
    editor::{Connection, Editor},
    options,
    session::{Opened, Session},
};

const LISTED_AT_ONCE: usize = 100;

pub struct Server {
    controller: Controller,
    /// As they were given with `-w`.
    workspaces: Vec<String>,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
}

impl Server {
    pub fn new(controller: Controller, workspaces: Vec<String>) -> Self {
        Self { controller, workspaces, sessions: Mutex::default() }
    }

    pub async fn initialize(&self, _: InitializeRequest) -> Result<InitializeResponse> {
        let sessions =
            SessionCapabilities::new().list(SessionListCapabilities::new()).close(SessionCloseCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .session_capabilities(sessions);
        Ok(InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(Implementation::new("mework", env!("CARGO_PKG_VERSION")).title("Mework")))
    }

    pub async fn new_session(
        &self,
        request: NewSessionRequest,
        connection: Connection,
    ) -> Result<(NewSessionResponse, Opened)> {
        let mut workspaces = self.workspaces.clone();
        if workspaces.is_empty() {
            workspaces.push(request.cwd.to_str().context("the name of the editor's folder is not UTF-8")?.into());
        }
        let options = OpenOptions { workspaces, ..OpenOptions::default() };
        let (id, opened) = self.open(options, None, connection, &request.mcp_servers).await?;
        let modes = options::modes(&opened.session.overview().record.settings);
        Ok((NewSessionResponse::new(id).modes(modes).config_options(opened.session.options()), opened))
    }

    pub async fn load_session(
        &self,
        request: LoadSessionRequest,
        connection: Connection,
    ) -> Result<(LoadSessionResponse, Opened)> {
        let options = OpenOptions { conversation: Some(request.session_id.to_string()), ..OpenOptions::default() };
        let (_, opened) = self.open(options, Some(request.session_id), connection, &request.mcp_servers).await?;
        let modes = options::modes(&opened.session.overview().record.settings);
        Ok((LoadSessionResponse::new().modes(modes).config_options(opened.session.options()), opened))
    }

    async fn open(
        &self,
        options: OpenOptions,
        id: Option<SessionId>,
        connection: Connection,
        editors_servers: &[McpServer],
    ) -> Result<(SessionId, Opened)> {
        let is_new = options.takes_the_set_up();
        let command::Opened { changed, view } = self.controller.call(command::Open { options, tail: None }).await?;
        let record = &view.overview.record;
        let id = id.unwrap_or(record.id.to_string().into());
        let mut notes = changed.side_effects(&record.settings.model);
        if !editors_servers.is_empty() {
            let names: Vec<String> =
                editors_servers.iter().map(|it| serde_json::json!(it)["name"].to_string()).collect();
            notes.push(format!(
                "the editor's MCP servers are not used ({}). Declare them in ~/.mework/mcp.json.",
                words::list(&names)
            ));
        }
        let opened = Opened::new(&self.controller, Editor::new(connection, id.clone()), view, is_new, notes).await?;
        if let Some(earlier) = self.sessions.lock().unwrap().insert(id.clone(), opened.session.clone()) {
            earlier.stop_following();
        }
        Ok((id, opened))
    }

    /// With `-w`, the conversations of those folders. Otherwise those of the folder that the editor names, or all.
    pub async fn list_sessions(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        let project = match self.workspaces.is_empty() {
            true => None,
            false => Some(self.controller.call(command::OpenProject { workspaces: self.workspaces.clone() }).await?.id),
        };
        let wanted = request.cwd.as_deref().map(|folder| dunce::canonicalize(folder).unwrap_or(folder.into()));
        let mut records = self.controller.call(command::Conversations {}).await?;
        records.retain(|listed| {
            let is_here = match project {
                Some(project) => listed.record.project == project,
                None => wanted.is_none() || local_folder(&listed.record) == wanted,
            };
            is_here && listed.can_be_resumed()
        });
        let start: usize =
            request.cursor.as_deref().unwrap_or("0").parse().context("that is no cursor of this list")?;
        let own_folder = &self.controller.sender().surroundings.folder;
        let info = |record: &ConversationRecord| {
            let (folder, title) = match local_folder(record) {
                Some(folder) => (folder, record.title.clone()),
                None => (own_folder.clone(), format!("{} · {}", record.title, record.workspaces[0].machine)),
            };
            SessionInfo::new(record.id.to_string(), request.cwd.clone().unwrap_or(folder))
                .title(words::inert(&title))
                .updated_at(record.updated.to_string())
        };
        let sessions = records.iter().skip(start).take(LISTED_AT_ONCE).map(|listed| info(&listed.record)).collect();
        let next = Some(start.saturating_add(LISTED_AT_ONCE)).filter(|next| *next < records.len());
        Ok(ListSessionsResponse::new(sessions).next_cursor(next.map(|next| next.to_string())))
    }

    /// The protocol has closing cancel what the session's prompt has started.
    pub async fn close_session(&self, request: CloseSessionRequest) -> Result<CloseSessionResponse> {
        let session = self.session(&request.session_id)?;
        self.sessions.lock().unwrap().remove(&request.session_id);
        session.cancel_prompts();
        session.close().await;
        Ok(CloseSessionResponse::new())
    }

    pub async fn close_all(&self) {
        let sessions: Vec<Arc<Session>> = self.sessions.lock().unwrap().drain().map(|(_, session)| session).collect();
        join_all(sessions.iter().map(|session| session.close())).await;
    }

    pub async fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse> {
        self.session(&request.session_id)?.change(options::assignments_for_mode(&request.mode_id.to_string())).await?;
        Ok(SetSessionModeResponse::new())
    }

    pub async fn set_option(&self, request: SetSessionConfigOptionRequest) -> Result<SetSessionConfigOptionResponse> {
        let SessionConfigOptionValue::ValueId { value } = request.value else {
            bail!("each option takes one of its values")
        };
        let set = options::assignments(&request.config_id.to_string(), &value.to_string())?;
        Ok(SetSessionConfigOptionResponse::new(self.session(&request.session_id)?.change(set).await?))
    }

    pub fn prompt(&self, request: PromptRequest) -> impl Future<Output = Result<PromptResponse>> + use<> {
        let found = self.session(&request.session_id).map(|session| (session.token_for_a_prompt(), session));
        async move {
            let (cancelled, session) = found?;
            Ok(PromptResponse::new(session.prompt(request.prompt, &cancelled).await?))
        }
    }

    pub fn cancel(&self, id: &SessionId) {
        if let Ok(session) = self.session(id) {
            session.cancel();
        }
    }

    fn session(&self, id: &SessionId) -> Result<Arc<Session>> {
        self.sessions
            .lock()
            .unwrap()
            .get(id)
            .cloned()
            .with_context(|| format!("the session {id} is not open; load it first"))
    }
}

fn local_folder(record: &ConversationRecord) -> Option<PathBuf> {
    let first = record.workspaces.first().filter(|workspace| workspace.host == Machine::Local)?;
    Some(Path::new(first.original().as_str()).into())
}
