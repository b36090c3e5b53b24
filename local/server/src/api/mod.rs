//! The messages of the API, as JSON.
//!
//! A client opens `/api/socket`, sends one [`Request`], and reads [`Update`]s until `done` or `failed`. A command that
//! needs no prompts or events can also be posted to `/api/command`.

mod browse;
mod catalog;
mod images;
mod phased;
mod talk;
#[cfg(test)]
mod typescript;

use mework_engine::{
    Board, Directory, Numbered, QueueId, Section, Surroundings, TaskStatus, Unconfirmed, WrongCall,
    config::{ModelConfig, ProviderConfig, WebConfig},
};
use mework_hosts::{Machine, Notice, Prompt};
use mework_shared::{
    Epoch, HostPath, RequestId, Ticket,
    wire::{Attach, Job, Platform, Signal},
};
use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::value::RawValue;
use ts_rs::TS;

pub use self::{
    browse::{BrowseCommand, NewTerminal, TerminalInput},
    catalog::{CatalogCommand, ShownFolder},
    images::{BASE64_OPENING, FoundReference, references_in},
    phased::PhasedCommand,
    talk::{Branched, Opened, TalkCommand},
};

/// One chunk of a job. The buffer is zeroed for each read, so a larger one slows every small command.
pub const SOCKET_READ_BYTES: usize = 33 * 1024;
/// Room for the largest `write`, however its text is escaped.
pub const MAX_REQUEST_BYTES: usize = 128 * 1024 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub command: AnyCommand,
    #[serde(default)]
    pub surroundings: Surroundings,
    /// The client will answer [`Update::Prompt`].
    #[serde(default)]
    pub can_ask: bool,
    /// The question of a [`Failure`], to which the user has said yes.
    pub confirmed: Option<String>,
    /// A stored image comes with a `reference` in place of its `base64`. [`TalkCommand::Image`] loads it.
    #[serde(default)]
    pub image_references: bool,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum AnyCommand {
    Machines(Command),
    Talk(TalkCommand),
    Catalog(CatalogCommand),
    Browse(BrowseCommand),
    Phased(PhasedCommand),
}

impl<'de> Deserialize<'de> for AnyCommand {
    /// As `untagged`, but a fault in a known command is named.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = serde_json::Value::deserialize(deserializer)?;
        let is_foreign = |error: &serde_json::Error| {
            error
                .to_string()
                .starts_with(&format!("unknown variant `{}`", fields["command"].as_str().unwrap_or_default()))
        };
        let kinds: [fn(&serde_json::Value) -> serde_json::Result<Self>; 5] = [
            |fields| Command::deserialize(fields).map(Self::Machines),
            |fields| TalkCommand::deserialize(fields).map(Self::Talk),
            |fields| CatalogCommand::deserialize(fields).map(Self::Catalog),
            |fields| BrowseCommand::deserialize(fields).map(Self::Browse),
            |fields| PhasedCommand::deserialize(fields).map(Self::Phased),
        ];
        let command =
            kinds.into_iter().map(|parse| parse(&fields)).find(|command| !command.as_ref().is_err_and(is_foreign));
        command
            .ok_or_else(|| D::Error::custom(format!("there is no command {}", fields["command"])))?
            .map_err(D::Error::custom)
    }
}

impl From<Command> for AnyCommand {
    fn from(command: Command) -> Self {
        Self::Machines(command)
    }
}

impl From<CatalogCommand> for AnyCommand {
    fn from(command: CatalogCommand) -> Self {
        Self::Catalog(command)
    }
}

impl From<PhasedCommand> for AnyCommand {
    fn from(command: PhasedCommand) -> Self {
        Self::Phased(command)
    }
}

impl From<TalkCommand> for AnyCommand {
    fn from(command: TalkCommand) -> Self {
        Self::Talk(command)
    }
}

/// The commands about the controller, machines and providers.
#[derive(Clone, Serialize, Deserialize, TS)]
#[serde(tag = "command", rename_all = "snake_case")]
#[ts(rename = "MachineCommand")]
pub enum Command {
    /// Answers whether it will exit.
    Shutdown {
        only_if_idle: bool,
    },
    /// Answers with a URL that works once. It shows the project that `workspaces` make, if there are any.
    OpenPage {
        workspaces: Vec<String>,
    },

    Hosts,
    /// Answers [`Connected`].
    Connect {
        host: Machine,
    },
    Disconnect {
        host: Machine,
        uninstall: bool,
    },
    /// Answers when the user disconnects the host.
    AwaitDisconnect {
        host: Machine,
    },
    Doctor {
        host: Option<Machine>,
    },
    Tool {
        workspace: String,
        name: String,
        arguments: String,
    },

    /// Connects, and answers with a [`MachineTicket`] for starting one job.
    Ticket {
        host: Machine,
    },
    /// `Ticket` and `Attach` on one socket. After [`Update::Ticket`], the client sends the encoded [`Attach`] as a
    /// binary message. Only that starts the job, so a client that has lost the controller knows what to ask for.
    #[ts(skip)]
    Start {
        host: Machine,
        job: Job,
        releases: bool,
    },
    /// After [`Update::Attached`], binary messages carry the job's events and input, as on the link. It fails with
    /// [`FailureKind::Unreachable`] when the link drops; attach again to go on.
    #[ts(skip)]
    Attach {
        host: Machine,
        attach: Attach,
        start: Option<(Epoch, Job)>,
        /// Release the job when the client leaves, if it has been sent the job's end by then.
        #[serde(default)]
        releases: bool,
    },
    Jobs {
        host: Option<Machine>,
    },
    Signal {
        host: Machine,
        job: RequestId,
        signal: Signal,
    },
    Release {
        host: Machine,
        job: RequestId,
    },

    Providers,
    SetProvider {
        name: String,
        settings: ProviderConfig,
    },
    RemoveProvider {
        name: String,
    },
    SetDefaultModel {
        model: String,
    },
    /// Answers with the ids that the provider itself lists.
    OfferedModels {
        provider: String,
    },
    /// Without `settings`, it takes the model off the list.
    SetModel {
        provider: String,
        model: String,
        settings: Option<ModelConfig>,
    },
    /// Answers with what config.toml says under `[web]`.
    WebSettings,
    SetWebSettings {
        settings: Box<WebConfig>,
    },
    /// Keeps a key in memory, for pages, until the controller exits.
    HoldKey {
        name: String,
        key: String,
    },
    StoreKey {
        name: String,
        key: String,
    },
}

#[derive(Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    Notice(Notice),
    /// Answer with a [`PromptAnswer`].
    Prompt(Prompt),
    Event(Box<Numbered>),
    /// The message waits behind a running turn.
    Queued(QueueId),
    Catalog(Vec<Section>),
    Directory(Directory),
    Board(Board),
    Task(Box<TaskStatus>),
    FolderChanged(HostPath),
    /// The end of what a command has printed so far.
    Output(String),
    #[ts(skip)]
    Ticket(MachineTicket),
    Attached,
    Done(#[ts(type = "unknown")] Box<RawValue>),
    Failed(Failure),
}

impl Update {
    /// What a `Done` holds, without a pass over it: it may be a whole timeline.
    pub fn answer_in(text: &str) -> Option<&str> {
        text.strip_prefix(r#"{"done":"#)?.strip_suffix('}')
    }
}

#[derive(Serialize, Deserialize)]
pub struct PromptAnswer {
    pub answer: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The command asks first, and has changed nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unconfirmed: Option<Unconfirmed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    WrongCall,
    /// There is no working link to the machine.
    Unreachable,
    Failed,
}

#[derive(Serialize, Deserialize, TS)]
pub struct Connected {
    pub machine: String,
    #[serde(flatten)]
    pub platform: Platform,
}

#[derive(Serialize, Deserialize, TS)]
pub struct MachineTicket {
    pub machine: String,
    pub ticket: Ticket,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let kind = match error.downcast_ref::<mework_hosts::Error>() {
            Some(error) if error.is_about_the_link() => FailureKind::Unreachable,
            _ if error.is::<WrongCall>() => FailureKind::WrongCall,
            _ => error.downcast_ref::<Self>().map_or(FailureKind::Failed, |failure| failure.kind),
        };
        Self { kind, message: format!("{error:#}"), unconfirmed: error.downcast_ref().cloned() }
    }
}
