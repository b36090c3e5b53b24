//! Asks the user for what a command on a terminal waits for. What they type goes to the host, and is kept nowhere.

use std::{convert::Infallible, sync::Arc};

use mework_config::redactor::Redactor;
use mework_conversation::Conversation;
use mework_hosts::{Error, Host, calls};
use mework_protocol::{
    cards::{Answer, Asks, Input},
    words,
};
use mework_shared::{
    RequestId,
    wire::{InputWanted, Signal},
};

use crate::turn::Turn;

const SHOWN_LINES: usize = 12;
const MAX_LINE_BYTES: usize = 2_000;

/// For one command. It may outlast the turn.
pub struct Typist {
    authority: Arc<Conversation>,
    redactor: Arc<Redactor>,
    /// The subagent whose command it is.
    agent: Option<String>,
    command: String,
    has_declined: bool,
}

impl Typist {
    pub fn new(turn: &Turn, command: &str) -> Self {
        Self {
            authority: turn.authority.clone(),
            redactor: turn.runtime.redactor.clone(),
            agent: turn.parent.as_ref().map(|parent| parent.name.clone()),
            command: command.into(),
            has_declined: false,
        }
    }

    /// Goes on until it is dropped, which closes its card. If the link fails, the command's own call says so.
    pub async fn attend(&mut self, host: &Host, job: RequestId) -> Infallible {
        while !self.has_declined && self.attend_once(host, job).await.is_ok() {}
        std::future::pending().await
    }

    async fn attend_once(&mut self, host: &Host, job: RequestId) -> Result<(), Error> {
        let Some(wanted) = host.work(calls::await_input_wanted(job, None)).await? else { return Ok(()) };
        let answer = tokio::select! {
            answer = self.authority.ask_in_passing(self.agent.clone(), self.card(host, &wanted)) => answer,
            gone_on = host.work(calls::await_input_wanted(job, Some(wanted.mark))) => return gone_on.map(drop),
        };
        let Answer::Typed { line } = answer else {
            self.has_declined = true;
            return host.signal(job, Signal::Stop).await;
        };
        if let Err(error) = host.work(calls::type_line(job, &wanted, line)).await {
            self.authority.warn(error.to_string());
        }
        Ok(())
    }

    fn card(&self, host: &Host, wanted: &InputWanted) -> Asks {
        let output = self.redactor.redact(&console::strip_ansi_codes(&wanted.output));
        // A line that was drawn again shows as it was last.
        let drawn = output.lines().map(|line| line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default());
        let lines: Vec<String> = drawn.map(|line| words::shorten(line, MAX_LINE_BYTES)).collect();
        Asks::Input(Input {
            machine: host.label().into(),
            command: self.command.clone(),
            output: lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"),
            is_secret: wanted.is_secret,
        })
    }

    /// What the model is to be told after the command's output.
    pub fn note(&self) -> &'static str {
        if self.has_declined {
            "\n[The user ended it instead of answering. Don't try another way to the same end.]"
        } else {
            ""
        }
    }
}
