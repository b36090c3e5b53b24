//! What every flow has: the controller, the console, and what `chat` was started with.

use std::{cell::RefCell, path::PathBuf, rc::Rc, time::Duration};

use anyhow::{Result, ensure};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, LocalBoxStream},
};
use mework_client::{
    client::Client,
    exchange::{ControllerGone, Exchange, Received},
};
use mework_protocol::{
    api::{
        Failure, Sender, Update,
        command::{self, Command},
    },
    machines::PromptKind,
    view::Overview,
};

use crate::{CommandLine, Console, Options};

/// For a controller, while there is none.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// The user pressed Ctrl-C.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// The user said no. That is no fault.
#[derive(Debug, thiserror::Error)]
#[error("Nothing was changed.")]
pub struct Declined;

pub struct Session {
    client: Client,
    sender: RefCell<Sender>,
    pub console: Console,
    pub options: Options,
    pub command_line: Rc<dyn CommandLine>,
}

impl Session {
    pub fn new(
        client: Client,
        sender: Sender,
        console: Console,
        options: Options,
        command_line: Rc<dyn CommandLine>,
    ) -> Self {
        Self { client, sender: RefCell::new(sender), console, options, command_line }
    }

    pub fn sender(&self) -> Sender {
        self.sender.borrow().clone()
    }

    /// Only in memory, and until `chat` ends.
    pub fn hold_key(&self, variable: String, key: String) {
        self.sender.borrow_mut().surroundings.variables.insert(variable, key);
    }

    /// The one with which a workspace was first reached, unless the user has named another.
    pub fn adopt_ssh_config(&self, file: Option<PathBuf>) {
        let own = &mut self.sender.borrow_mut().surroundings.ssh_config;
        *own = own.take().or(file);
    }

    /// For something that the user has asked for. It shows notices, asks for logins, and asks first if the command does.
    pub async fn call<C: Command>(&self, command: C) -> Result<C::Answer> {
        let mut sender = self.sender();
        loop {
            let result = self.attend(self.client.begin(&sender, &command).await?).await;
            let failure = result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
            let Some(unconfirmed) = failure.and_then(|failure| failure.unconfirmed.clone()) else {
                let (exchange, answer) = result?;
                return exchange.read(&answer);
            };
            if self.options.agrees_to_all {
                self.console.warn(&unconfirmed.question);
            } else {
                ensure!(self.console.confirm(&unconfirmed.question).await, Declined);
            }
            sender.confirmed = Some(unconfirmed.question);
        }
    }

    /// For what `chat` looks up by itself. It asks nothing, and starts no controller.
    pub async fn look_up<C: Command>(&self, command: C) -> Result<C::Answer> {
        let mut exchange = self.begin_quietly(command).await?;
        loop {
            if let Received::Answer(answer) = exchange.next_or_answer().await? {
                return exchange.read(&answer);
            }
        }
    }

    /// A command's updates, until its answer or an error. It asks nothing, and starts no controller.
    pub fn follow<C: Command + 'static>(self: &Rc<Self>, command: C) -> LocalBoxStream<'static, Result<Update>> {
        let session = self.clone();
        let updates = |exchange| {
            stream::try_unfold(exchange, async |mut exchange: Exchange| match exchange.next().await? {
                Update::Done(_) => Ok(None),
                update => anyhow::Ok(Some((update, exchange))),
            })
        };
        stream::once(async move { session.begin_quietly(command).await }).map_ok(updates).try_flatten().boxed_local()
    }

    /// For its hooks. Nothing waits for that.
    pub fn say_it_is_left(&self, overview: &Overview) {
        let client = self.client.clone();
        let sender = self.sender();
        let leave = command::Leave { conversation: overview.record.id.to_string() };
        tokio::spawn(async move { client.begin_if_running(&sender, &leave).await.ok()??.next().await.ok() });
    }

    pub async fn controller_started(&self) {
        loop {
            tokio::time::sleep(BETWEEN_LOOKS).await;
            if self.client.is_running().await {
                return;
            }
        }
    }

    async fn begin_quietly(&self, command: impl Command) -> Result<Exchange> {
        let sender = Sender { can_ask: false, ..self.sender() };
        self.client.begin_if_running(&sender, &command).await?.ok_or(ControllerGone.into())
    }

    async fn attend(&self, mut exchange: Exchange) -> Result<(Exchange, String)> {
        let mut last_question = String::new();
        loop {
            match exchange.next_or_answer().await? {
                Received::Answer(answer) => return Ok((exchange, answer)),
                Received::Update(Update::Notice(notice)) => self.console.notice(&notice),
                Received::Update(Update::Prompt(prompt)) => {
                    let question = format!("{}: {}", prompt.machine, prompt.text);
                    if question == last_question {
                        self.console.warn("that was not accepted; try again");
                    }
                    let answer = self.console.ask_line(&question, prompt.kind == PromptKind::Secret).await;
                    ensure!(answer.is_some(), "{}: the login was cancelled", prompt.machine);
                    exchange.answer_prompt(answer).await?;
                    last_question = question;
                }
                Received::Update(_) => {}
            }
        }
    }
}
