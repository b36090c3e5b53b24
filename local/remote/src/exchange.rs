//! One command in progress on a host's controller. It is a job on the link, and so waits out a lost connection.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::{SinkExt, StreamExt};
use mework_client::launch::shake_hands;
use mework_hosts::{Attendant, Host, carry};
use mework_protocol::{
    api::{Failure, FailureKind, PromptAnswer, Update, VERSION},
    endpoint::Endpoint,
    problem::Problem,
};
use mework_shared::wire::Job;
use serde::Serialize;
use tokio::io::DuplexStream;
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};
use tokio_util::task::AbortOnDropHandle;

/// Dropping it ends the command.
pub struct Exchange {
    socket: WebSocketStream<DuplexStream>,
    machine: String,
    /// That of the other controller's API.
    version: u32,
    attendant: Option<Arc<dyn Attendant>>,
    _carrying: AbortOnDropHandle<()>,
}

/// Each as JSON, to be passed on unread.
pub enum Received {
    Answer(String),
    Update(String),
}

impl Exchange {
    /// `None` if that controller is no longer there. Then nothing has been sent to whatever has its port now.
    pub(crate) async fn open(host: &Host, endpoint: &Endpoint, attendant: Option<Arc<dyn Attendant>>) -> Option<Self> {
        let (own_end, far_end) = carry::pair();
        let job = Job::Connect { host: None, port: endpoint.port };
        let carrier = host.clone();
        // However it ends, the socket then closes.
        let carrying = async move { drop(carry::serve(&carrier, job, far_end, &carry::Log::default()).await) };
        let carrying = AbortOnDropHandle::new(tokio::spawn(carrying));
        let (socket, version) = shake_hands(own_end, endpoint).await?;
        Some(Self { socket, machine: host.label().into(), version, attendant, _carrying: carrying })
    }

    pub(crate) async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let message = Message::text(serde_json::to_string(message)?);
        Ok(self.socket.send(message).await.map_err(|_| self.lost())?)
    }

    /// It puts prompts to the client, and makes a failure an error.
    pub async fn next(&mut self) -> Result<Received> {
        loop {
            let text = match self.socket.next().await {
                Some(Ok(Message::Text(text))) => text,
                Some(Ok(Message::Close(_)) | Err(_)) | None => bail!(self.lost()),
                Some(Ok(_)) => continue,
            };
            if let Some(answer) = Update::answer_in(&text) {
                return Ok(Received::Answer(answer.into()));
            }
            if !text.starts_with(r#"{"failed":"#) && !text.starts_with(r#"{"prompt":"#) {
                return Ok(Received::Update(text.as_str().into()));
            }
            match serde_json::from_str(&text)? {
                Update::Failed(failure) => bail!(self.as_seen_from_here(failure)),
                Update::Prompt(mut prompt) => {
                    // The user must know who gets what they type.
                    prompt.machine = format!("{}, from {}", prompt.machine, self.machine);
                    let answer = match &self.attendant {
                        Some(attendant) => attendant.ask(prompt).await,
                        None => None,
                    };
                    self.send(&PromptAnswer { answer }).await?;
                }
                _ => {}
            }
        }
    }

    pub(crate) async fn answer(mut self) -> Result<String> {
        loop {
            if let Received::Answer(answer) = self.next().await? {
                return Ok(answer);
            }
        }
    }

    fn lost(&self) -> Failure {
        let cause = "the connection to its controller has ended. Nothing is lost: the work goes on there, at once or \
                     with your next command";
        let problem = Problem::Unreachable { machine: self.machine.clone(), cause: cause.into() };
        Failure {
            kind: FailureKind::Unreachable,
            message: problem.to_string(),
            problem: Some(problem),
            unconfirmed: None,
        }
    }

    fn as_seen_from_here(&self, mut failure: Failure) -> Failure {
        if let Some(rest) = failure.message.strip_prefix("Local: ") {
            failure.message = format!("{}: {rest}", self.machine);
        }
        if self.version < VERSION && failure.problem.is_none() && failure.unconfirmed.is_none() {
            failure.message += &format!(
                "\n{} runs an older Mework (API {}, and this one {VERSION}). It is replaced once it is idle, or when you \
                 upgrade the one that is installed there.",
                self.machine, self.version
            );
        }
        failure
    }
}
