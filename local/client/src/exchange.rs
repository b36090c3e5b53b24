//! One command in progress.

use anyhow::{Context, Result};
use futures_util::{SinkExt, StreamExt};
use mework_protocol::api::{PromptAnswer, Update, VERSION};
use serde::{Serialize, de::DeserializeOwned};
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use crate::launch::{Connection, Socket};

#[derive(Debug, thiserror::Error)]
#[error("the controller exited")]
pub struct ControllerGone;

/// Dropping it ends the command.
pub struct Exchange {
    connection: Connection,
}

pub enum Received {
    /// As JSON, which may be a whole timeline. [`Exchange::read`] gives it its type.
    Answer(String),
    Update(Update),
}

impl Exchange {
    pub(crate) async fn begin(connection: Connection, request: &impl Serialize) -> Result<Self> {
        let mut exchange = Self { connection };
        exchange.send(request).await?;
        Ok(exchange)
    }

    /// Safe to cancel. A failure becomes an error.
    pub async fn next(&mut self) -> Result<Update> {
        let text = self.next_text().await?;
        self.read_update(&text)
    }

    /// As [`Self::next`], but the answer is not gone through.
    pub async fn next_or_answer(&mut self) -> Result<Received> {
        let text = self.next_text().await?;
        match Update::answer_in(&text) {
            Some(answer) => Ok(Received::Answer(answer.into())),
            None => self.read_update(&text).map(Received::Update),
        }
    }

    /// `None` gives up the login.
    pub async fn answer_prompt(&mut self, answer: Option<String>) -> Result<()> {
        self.send(&PromptAnswer { answer }).await
    }

    /// For a job's binary messages.
    pub fn socket(&mut self) -> &mut Socket {
        &mut self.connection.socket
    }

    pub fn into_socket(self) -> Socket {
        self.connection.socket
    }

    pub fn read<T: DeserializeOwned>(&self, text: &str) -> Result<T> {
        serde_json::from_str(text).with_context(|| {
            format!(
                "the controller's answer can't be read. It has version {} of the API, and this program {VERSION}; run \
                 `mework shutdown`",
                self.connection.version
            )
        })
    }

    fn read_update(&self, text: &str) -> Result<Update> {
        match self.read(text)? {
            Update::Failed(failure) => Err(failure.into()),
            update => Ok(update),
        }
    }

    async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let message = Message::text(serde_json::to_string(message)?);
        Ok(self.socket().send(message).await.map_err(|_| ControllerGone)?)
    }

    async fn next_text(&mut self) -> Result<Utf8Bytes> {
        loop {
            match self.socket().next().await {
                Some(Ok(Message::Text(text))) => return Ok(text),
                Some(Ok(Message::Close(_)) | Err(_)) | None => return Err(ControllerGone.into()),
                Some(Ok(_)) => {}
            }
        }
    }
}
