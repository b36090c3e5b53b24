//! The editor, as one session speaks to it.

use agent_client_protocol::{
    Client,
    v1::{
        ConnectionTo,
        schema::{
            ContentBlock, ContentChunk, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
            RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, TextContent, ToolCall,
            ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
        },
    },
};
use anyhow::Result;
use mework_protocol::{ids::CardId, words};

pub type Connection = ConnectionTo<Client>;

#[derive(Clone)]
pub struct Editor {
    connection: Connection,
    session: SessionId,
}

pub struct Choice {
    pub id: String,
    pub label: String,
    pub kind: PermissionOptionKind,
}

impl Choice {
    pub fn new(id: impl Into<String>, label: impl Into<String>, kind: PermissionOptionKind) -> Self {
        Self { id: id.into(), label: label.into(), kind }
    }
}

impl Editor {
    pub fn new(connection: Connection, session: SessionId) -> Self {
        Self { connection, session }
    }

    /// If the editor is gone, the server is about to end.
    pub fn update(&self, update: SessionUpdate) {
        let _ = self.connection.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    pub fn say(&self, text: &str) {
        self.update(SessionUpdate::AgentMessageChunk(chunk(text)));
    }

    /// For Mework's own words, among the model's.
    pub fn note(&self, text: &str) {
        self.say(&format!("\n\n{}\n\n", fenced("", &format!("Mework: {text}"))));
    }

    /// Returns the id of the choice, or `None` if the user has cancelled the turn. Dropping the future withdraws it.
    pub async fn ask(&self, about: ToolCallUpdate, choices: Vec<Choice>) -> Result<Option<String>> {
        let options = choices.into_iter().map(|Choice { id, label, kind }| PermissionOption::new(id, label, kind));
        let request = RequestPermissionRequest::new(self.session.clone(), about, options.collect());
        Ok(match self.connection.send_request(request).block_task().await?.outcome {
            RequestPermissionOutcome::Selected(selected) => Some(selected.option_id.to_string()),
            _ => None,
        })
    }

    /// For a question that no call of the timeline stands for. It is shown as a call of its own.
    pub async fn ask_apart(&self, call: ToolCallUpdateFields, choices: Vec<Choice>) -> Result<Option<String>> {
        struct Ending<'a> {
            editor: &'a Editor,
            id: String,
            status: ToolCallStatus,
        }
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                let ended = ToolCallUpdateFields::new().status(self.status);
                self.editor.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(self.id.clone(), ended)));
            }
        }

        let id = format!("question-{}", CardId::random());
        self.update(SessionUpdate::ToolCall(ToolCall::new(id.clone(), call.title.clone().unwrap_or_default())));
        let mut ending = Ending { editor: self, id: id.clone(), status: ToolCallStatus::Failed };
        let allows = |choice: &&Choice| {
            matches!(choice.kind, PermissionOptionKind::AllowOnce | PermissionOptionKind::AllowAlways)
        };
        let allowing: Vec<String> = choices.iter().filter(allows).map(|choice| choice.id.clone()).collect();
        let chosen = self.ask(ToolCallUpdate::new(id, call), choices).await?;
        if chosen.as_ref().is_some_and(|chosen| allowing.contains(chosen)) {
            ending.status = ToolCallStatus::Completed;
        }
        Ok(chosen)
    }
}

pub fn chunk(text: &str) -> ContentChunk {
    ContentChunk::new(ContentBlock::Text(TextContent::new(text)))
}

pub fn markdown(text: String) -> ToolCallContent {
    ContentBlock::Text(TextContent::new(text)).into()
}

/// Editors render Markdown, and a host's or a command's text must stay text.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", words::inert(text.trim_end()))
}

pub fn titled(title: &str, text: &str) -> ToolCallUpdateFields {
    ToolCallUpdateFields::new().title(title).content(vec![markdown(fenced("", text))])
}
