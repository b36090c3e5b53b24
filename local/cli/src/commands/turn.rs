//! `run`, and the following of a turn that `chat` shares.

use anyhow::{Context, Result, ensure};
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, OptionFuture},
};
use mework_engine::{
    Answer, Card, CardId, ConversationId, Ending, Event, OpenOptions, TurnOptions, TurnSummary, View, WrongCall,
};
use mework_server::api::{Command, Update};
use serde_json::json;

use crate::{
    Status,
    args::TurnArgs,
    controller::{Controller, ControllerGone},
    terminal::{self, Interrupted, signals::Signals, stdin},
    view::{self, timeline, turn::TurnView},
};

pub async fn run(controller: &Controller, arguments: &TurnArgs, prompt: Option<String>) -> Result<Status> {
    let message = prompt.map(stdin::unless_dash).transpose()?;
    let continues = arguments.conversation.is_some() || arguments.latest;
    ensure!(
        message.as_ref().map_or(continues, |text| !text.trim().is_empty()),
        WrongCall("say what to do: mework run \"PROMPT\"".into())
    );
    let id = open(controller, arguments).await?.record.id;
    let summary = send(controller, arguments, id, message).await?;
    if !arguments.json {
        terminal::note(format!("Go on with: mework run -c {id} \"…\""));
    }
    Ok(match summary.ending {
        Ending::Finished => Status::SUCCESS,
        Ending::Failed => Status::FAILURE,
        Ending::MaxRounds | Ending::Budget => Status::CUT_SHORT,
        Ending::Stopped => Status::INTERRUPTED,
    })
}

pub async fn open(controller: &Controller, arguments: &TurnArgs) -> Result<View> {
    let options = OpenOptions {
        conversation: arguments.conversation.clone(),
        latest: arguments.latest,
        workspaces: arguments.workspace.clone(),
        model: arguments.model.clone(),
        security: arguments.security,
        effort: arguments.effort,
        allow: arguments.allow.clone(),
        deny: arguments.deny.clone(),
    };
    let view: View = controller.call(Command::Open(options)).await?;
    let record = &view.record;
    match arguments.json {
        true => terminal::print_line(
            json!({"type": "conversation", "conversation": record.id, "settings": record.settings, "workspaces": record.workspaces}),
        )?,
        false => terminal::note(timeline::heading(record)),
    }
    Ok(view)
}

pub async fn send(
    controller: &Controller,
    arguments: &TurnArgs,
    id: ConversationId,
    message: Option<String>,
) -> Result<TurnSummary> {
    let options = TurnOptions {
        max_rounds: arguments.max_rounds,
        budget: arguments.budget,
        unattended: !terminal::is_attended(),
    };
    follow(controller, id, Command::Send { conversation: id.to_string(), message, options }, None, arguments.json).await
}

/// Shows a turn and asks its cards until it ends. Ctrl-C stops the turn, and a second one leaves at once.
pub async fn follow(
    controller: &Controller,
    id: ConversationId,
    command: Command,
    waiting: Option<Card>,
    json: bool,
) -> Result<TurnSummary> {
    let mut follower = Follower {
        controller,
        id,
        json,
        view: TurnView::default(),
        question: None,
        has_started: false,
        is_stopping: false,
    };
    follower.has_started = matches!(command, Command::Watch { .. });
    waiting.into_iter().for_each(|card| follower.ask(card));
    let result = follower.follow(command).await;
    drop(follower);
    match result {
        Ok(summary) => {
            view::turn::footer(&summary);
            Ok(summary)
        }
        Err(error) if error.is::<ControllerGone>() => Err(anyhow::anyhow!(
            "the controller exited in the middle of the turn. Nothing is lost; go on with: mework run -c {id}"
        )),
        Err(error) => Err(error),
    }
}

struct Follower<'a> {
    controller: &'a Controller,
    id: ConversationId,
    json: bool,
    view: TurnView,
    question: Option<(CardId, LocalBoxFuture<'static, Result<Answer>>)>,
    has_started: bool,
    is_stopping: bool,
}

impl Follower<'_> {
    async fn follow(&mut self, command: Command) -> Result<TurnSummary> {
        let mut signals = Signals::listen()?;
        let mut exchange = self.controller.begin(command).await?;
        // Events wait while a card is on the screen, so that nothing is printed into it.
        let (mut held, mut stopping) = (std::collections::VecDeque::new(), None);
        loop {
            while self.question.is_none()
                && let Some(update) = held.pop_front()
            {
                let Update::Event(event) = update else {
                    self.view.pause()?;
                    exchange.attend(update).await?;
                    continue;
                };
                match self.json {
                    true => terminal::print_line(serde_json::to_string(&event)?)?,
                    false => self.view.show(&event.event)?,
                }
                match event.event {
                    Event::TurnStarted => self.has_started = true,
                    Event::Card { card } if !held.iter().any(|later| closes(later, card.id)) => self.ask(card),
                    Event::Snapshot { conversation } => {
                        conversation.cards.into_iter().take(1).for_each(|card| self.ask(card))
                    }
                    Event::TurnEnded(summary) => return Ok(summary),
                    _ => {}
                }
            }
            let answer = OptionFuture::from(self.question.as_mut().map(|(_, answer)| answer));
            let is_interrupted = tokio::select! {
                update = exchange.next() => {
                    let update = update?;
                    if self.question.take_if(|(card, _)| closes(&update, *card)).is_some() {
                        terminal::note("(answered elsewhere)");
                    }
                    held.push_back(update);
                    false
                }
                Some(answer) = answer => self.answer(answer).await?,
                _ = signals.next() => true,
            };
            if is_interrupted {
                ensure!(self.has_started && !std::mem::replace(&mut self.is_stopping, true), Interrupted);
                self.question = None;
                self.view.pause()?;
                // The turn's own events say when it has stopped.
                stopping.replace(self.controller.begin(Command::Stop { conversation: self.id.to_string() }).await?);
            }
        }
    }

    fn ask(&mut self, card: Card) {
        if terminal::is_attended() && !self.is_stopping {
            self.question = Some((card.id, async move { view::card::ask(&card).await }.boxed_local()));
        }
    }

    /// Returns whether the user pressed Ctrl-C instead.
    async fn answer(&mut self, answer: Result<Answer>) -> Result<bool> {
        let (card, _) = self.question.take().context("an answer came without a question")?;
        match answer {
            Err(error) if error.is::<Interrupted>() => Ok(true),
            answer => {
                let command = Command::Answer { conversation: self.id.to_string(), card, answer: answer? };
                self.controller.call::<()>(command).await.err().iter().for_each(terminal::warn);
                Ok(false)
            }
        }
    }
}

fn closes(update: &Update, open: CardId) -> bool {
    matches!(update, Update::Event(event) if matches!(event.event, Event::CardClosed { card } if card == open))
}
