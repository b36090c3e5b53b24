//! `run`, and the following of a turn that `chat` shares.

use std::{fs::File, io::Read, path::PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, OptionFuture},
};
use mework_client::exchange::ControllerGone;
use mework_protocol::{
    address::Machine,
    api::{
        Update,
        command::{self, Command, Opened},
    },
    cards::{Answer, Asks, Card},
    conversation::Ending,
    events::{Event, TurnSummary},
    ids::{CardId, ConversationId},
    requests::{Attachment, MAX_ATTACHMENT_BYTES, Message, OpenOptions, TurnOptions},
    view::{Overview, View},
    words::WrongCall,
};
use serde_json::json;

use super::{set_up, worktree::Owner};
use crate::{
    Status,
    args::TurnArgs,
    controller::Controller,
    terminal::{self, Interrupted, signals::Signals, stdin},
    view::{self, settings, timeline, turn::TurnView},
};

pub async fn run(controller: &Controller, arguments: &TurnArgs, steer: bool, prompt: Option<String>) -> Result<Status> {
    let text = prompt.map(stdin::unless_dash).transpose()?;
    let continues = arguments.conversation.is_some() || arguments.latest;
    ensure!(
        text.as_ref().map_or(continues, |text| !text.trim().is_empty()),
        WrongCall("say what to do: mework run \"PROMPT\"".into())
    );
    let message = Message { text, steer, attachments: attachments(&arguments.attach)?, ..Message::default() };
    let overview = open_with(controller, arguments, 0, true).await?.overview;
    let (id, ending) = send(controller, arguments, &overview, message).await?;
    let record = overview.record;
    // At a terminal, hooks may have been selected since it was opened.
    if !record.settings.panel.hooks.is_empty() || terminal::is_attended() {
        leave(controller, id).await;
    }
    if !arguments.json {
        terminal::note(format!("Go on with: mework run -c {id} \"…\""));
        if record.workspaces[0].worktree.is_some() {
            terminal::note(Owner::Conversation(id.to_string()).way_to_finish());
        }
    }
    Ok(match ending {
        Ending::Finished | Ending::HandedOff | Ending::Transitioned => Status::SUCCESS,
        Ending::Failed => Status::FAILURE,
        Ending::MaxRounds | Ending::Budget => Status::CUT_SHORT,
        Ending::Stopped => Status::INTERRUPTED,
    })
}

pub fn attachments(files: &[PathBuf]) -> Result<Vec<Attachment>> {
    let read = |file: &PathBuf| {
        // In `chat` no shell has expanded it.
        let file =
            file.strip_prefix("~").ok().zip(std::env::home_dir()).map_or(file.clone(), |(rest, home)| home.join(rest));
        let mut bytes = Vec::new();
        let read = File::open(&file).and_then(|opened| opened.take(MAX_ATTACHMENT_BYTES + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("Local: can't attach {}", file.display()))?;
        ensure!(
            bytes.len() as u64 <= MAX_ATTACHMENT_BYTES,
            "Local: {} is over the limit of 32 MiB; use `mework cp`",
            file.display()
        );
        let name = file.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Attachment { name, base64: BASE64_STANDARD.encode(bytes) })
    };
    files.iter().map(read).collect()
}

/// With the last `tail` entries.
pub async fn open(controller: &Controller, arguments: &TurnArgs, tail: usize) -> Result<View> {
    open_with(controller, arguments, tail, false).await
}

pub fn open_options(arguments: &TurnArgs) -> OpenOptions {
    OpenOptions {
        conversation: arguments.conversation.clone(),
        latest: arguments.latest,
        workspaces: arguments.workspace.clone(),
        preset: arguments.preset.clone(),
        model: arguments.model.clone(),
        security: arguments.security,
        effort: arguments.effort,
        plan: arguments.plan,
        uses: arguments.uses.clone(),
        allow: arguments.allow.clone(),
        deny: arguments.deny.clone(),
        sends_at_once: false,
        worktree: arguments.worktree.wanted(),
    }
}

async fn open_with(controller: &Controller, arguments: &TurnArgs, tail: usize, sends_at_once: bool) -> Result<View> {
    let options = OpenOptions { sends_at_once, ..open_options(arguments) };
    let offers = options.takes_the_set_up() && terminal::is_attended() && !arguments.json && !arguments.yes.is_given;
    let open = command::Open { options, tail: Some(tail) };
    let Opened { changed, view } = controller.call_confirmed(open, arguments.yes.is_given).await?;
    let record = &view.overview.record;
    match arguments.json {
        true => terminal::print_line(
            json!({"type": "conversation", "conversation": record.id, "settings": record.settings, "workspaces": record.workspaces}),
        )?,
        false => terminal::note(timeline::heading(&view.overview)),
    }
    settings::note_side_effects(&changed, &view.overview);
    if offers {
        set_up::offer(controller, record.id).await?;
    }
    Ok(view)
}

/// For its hooks. A controller that is gone has ended the session itself.
pub async fn leave(controller: &Controller, id: ConversationId) {
    let leave = command::Leave { conversation: id.to_string() };
    if let Ok(Some(mut exchange)) = controller.client().begin_if_running(controller.sender(), &leave).await {
        let _ = exchange.next().await;
    }
}

pub fn options(arguments: &TurnArgs) -> TurnOptions {
    let unattended = !terminal::is_attended();
    TurnOptions { max_rounds: arguments.max_rounds, budget: arguments.budget, unattended, groups_edits: false }
}

pub async fn send(
    controller: &Controller,
    arguments: &TurnArgs,
    overview: &Overview,
    message: Message,
) -> Result<(ConversationId, Ending)> {
    let conversation = overview.record.id.to_string();
    let send = command::Send { conversation, message, options: options(arguments), detach: false };
    controller
        .confirming(arguments.yes.is_given, async |controller| {
            follow(controller, overview, send.clone(), None, arguments.json).await
        })
        .await
}

/// Shows a turn and asks its cards until it ends. Ctrl-C stops the turn, and a second one leaves at once. After a
/// handoff, it ends in another conversation.
pub async fn follow<C: Command>(
    controller: &Controller,
    overview: &Overview,
    command: C,
    waiting: Option<Card>,
    json: bool,
) -> Result<(ConversationId, Ending)> {
    let has_started = C::NAME == command::Watch::NAME;
    let mut follower = Follower {
        controller,
        id: overview.record.id,
        on: overview.on.clone(),
        json,
        view: TurnView::default(),
        question: None,
        is_taking_a_secret: false,
        has_started,
        was_queued: false,
        is_stopping: false,
    };
    waiting.into_iter().for_each(|card| follower.ask(card));
    let result = follower.follow(command).await;
    let (id, on) = (follower.id, follower.on.clone());
    let is_queued = follower.was_queued && !follower.has_started;
    let is_not_taken = !follower.was_queued && !follower.has_started;
    drop(follower);
    match result {
        Ok(summary) => {
            view::turn::footer(&summary, |command| format!("mework conversation {command} {id}"));
            Ok((id, summary.ending))
        }
        Err(error) if error.is::<Interrupted>() && is_not_taken => {
            // It may have been stored just now, with word of that still on its way.
            terminal::note(format!(
                "No turn had begun. Nothing was sent, unless `mework conversation show {id}` has it."
            ));
            Err(error)
        }
        Err(error) if error.is::<ControllerGone>() && is_queued => Err(anyhow::anyhow!(
            "this machine's controller exited, and the message is still queued. Follow it with: mework chat -c {id}"
        )),
        Err(error)
            if error.is::<ControllerGone>()
                && let Some(host) = on =>
        {
            Err(anyhow::anyhow!(
                "this machine's controller exited, and the turn goes on at {host}. Follow it with: mework chat -c {id}"
            ))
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
    /// The host whose controller has it.
    on: Option<Machine>,
    json: bool,
    view: TurnView,
    question: Option<(CardId, LocalBoxFuture<'static, Result<Answer>>)>,
    is_taking_a_secret: bool,
    has_started: bool,
    was_queued: bool,
    is_stopping: bool,
}

impl Follower<'_> {
    async fn follow(&mut self, command: impl Command) -> Result<TurnSummary> {
        let mut signals = Signals::listen()?;
        let mut exchange = match self.json {
            true => self.controller.with_whole_images().begin(command).await?,
            false => self.controller.begin(command).await?,
        };
        // Events wait while a card is on the screen, so that nothing is printed into it.
        let (mut held, mut stopping) = (std::collections::VecDeque::new(), None);
        loop {
            while self.question.is_none()
                && let Some(update) = held.pop_front()
            {
                let Update::Event(event) = update else {
                    self.was_queued |= matches!(update, Update::Queued(_));
                    self.view.pause()?;
                    exchange.attend(update).await?;
                    continue;
                };
                match self.json {
                    true if matches!(event.event, Event::Updated { .. }) => {}
                    true => terminal::print_line(serde_json::to_string(&event)?)?,
                    false => self.view.show(&event.event)?,
                }
                match event.event {
                    Event::TurnStarted | Event::Dequeued { .. } => self.has_started = true,
                    Event::Updated { overview } => self.on.clone_from(&overview.on),
                    Event::Card { card } if !held.iter().any(|later| closes(later, card.id)) => self.ask(card),
                    Event::Snapshot { conversation } => {
                        conversation.cards.into_iter().take(1).for_each(|card| self.ask(card))
                    }
                    Event::TurnEnded(TurnSummary { successor: Some(successor), .. }) => self.id = successor,
                    Event::TurnEnded(summary) => return Ok(summary),
                    _ => {}
                }
            }
            let answer = OptionFuture::from(self.question.as_mut().map(|(_, answer)| answer));
            let is_interrupted = tokio::select! {
                update = exchange.next() => {
                    let update = update?;
                    // The rest of a secret would be typed into whatever came next.
                    if self.question.as_ref().is_some_and(|(card, _)| closes(&update, *card)) {
                        terminal::note(if self.is_taking_a_secret { "\n(it no longer waits; press Enter)" } else { "\n(answered elsewhere)" });
                        self.question.take_if(|_| !self.is_taking_a_secret);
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
                stopping.replace(self.controller.begin(command::Stop { conversation: self.id.to_string() }).await?);
            }
        }
    }

    fn ask(&mut self, card: Card) {
        if terminal::is_attended() && !self.is_stopping {
            self.is_taking_a_secret = matches!(&card.asks, Asks::Input(input) if input.is_secret);
            self.question = Some((card.id, view::card::ask(card).boxed_local()));
        }
    }

    /// Returns whether the user pressed Ctrl-C instead.
    async fn answer(&mut self, answer: Result<Answer>) -> Result<bool> {
        let (card, _) = self.question.take().context("an answer came without a question")?;
        match answer {
            Err(error) if error.is::<Interrupted>() => Ok(true),
            answer => {
                answer_card(self.controller, self.id.to_string(), card, answer?)
                    .await
                    .err()
                    .iter()
                    .for_each(terminal::warn);
                Ok(false)
            }
        }
    }
}

async fn answer_card(controller: &Controller, conversation: String, card: CardId, answer: Answer) -> Result<()> {
    let fork: Option<ConversationId> = controller.call(command::Answer { conversation, card, answer }).await?;
    fork.into_iter().for_each(|id| terminal::note(format!("The fork has started. Join it with: mework chat -c {id}")));
    Ok(())
}

fn closes(update: &Update, open: CardId) -> bool {
    matches!(update, Update::Event(event) if matches!(event.event, Event::CardClosed { card } if card == open))
}
