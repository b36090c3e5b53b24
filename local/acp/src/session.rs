//! What the editor asks of one conversation.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, ContentBlock,
    PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce},
    SessionConfigOption, SessionUpdate, StopReason, UnstructuredCommandInput,
};
use anyhow::{Result, anyhow, bail};
use mework_client::exchange::{ControllerGone, Received};
use mework_protocol::{
    api::{
        Failure, Update,
        command::{self, SendAnswer},
    },
    catalog::{Among, SlashCommand},
    conversation::Ending,
    events::{Event, Numbered},
    requests::TurnOptions,
    settings::Change,
    view::{Overview, View},
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    controller::Controller,
    editor::{Choice, Editor, titled},
    follower::{Follower, Progress},
    message, options,
};

pub struct Session {
    controller: Controller,
    editor: Editor,
    models: Vec<String>,
    progress: watch::Sender<Progress>,
    /// Its project's set-up has yet to be offered.
    is_new: AtomicBool,
    /// Each prompt that is under way holds it.
    cancelled: Mutex<Arc<CancellationToken>>,
    closed: CancellationToken,
}

/// A session of which the editor has yet to hear.
pub struct Opened {
    pub session: Arc<Session>,
    follower: Follower,
    view: View,
    notes: Vec<String>,
}

impl Opened {
    /// One that is not new shows its timeline at once.
    pub async fn new(
        controller: &Controller,
        editor: Editor,
        view: View,
        is_new: bool,
        notes: Vec<String>,
    ) -> Result<Self> {
        let models = options::models(controller).await?;
        let mut follower = Follower::new(controller.clone(), editor.clone(), models.clone(), &view);
        follower.show_timeline(&view);
        let session = Session {
            controller: controller.clone(),
            editor,
            models,
            progress: follower.progress(),
            is_new: is_new.into(),
            cancelled: Mutex::default(),
            closed: CancellationToken::new(),
        };
        Ok(Self { session: session.into(), follower, view, notes })
    }

    pub async fn begin(self) {
        for note in &self.notes {
            self.session.editor.note(note);
        }
        let following = async { tokio::join!(self.follower.follow(self.view), self.session.list_commands()) };
        self.session.closed.run_until_cancelled(following).await;
    }
}

impl Session {
    pub fn overview(&self) -> Arc<Overview> {
        self.progress.borrow().overview.clone()
    }

    /// After a handoff, that of the successor.
    fn conversation(&self) -> String {
        let record = &self.overview().record;
        record.successor.unwrap_or(record.id).to_string()
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        options::options(&self.overview().record.settings, &self.models)
    }

    /// A turn that is running goes on.
    pub async fn close(&self) {
        self.closed.cancel();
        if let Ok(Some(mut exchange)) =
            self.controller.begin_if_running(&command::Leave { conversation: self.conversation() }).await
        {
            let _ = exchange.next().await;
        }
    }

    pub fn stop_following(&self) {
        self.closed.cancel();
    }

    /// Returns whether there were any.
    pub fn cancel_prompts(&self) -> bool {
        let token = std::mem::take(&mut *self.cancelled.lock().unwrap());
        token.cancel();
        Arc::strong_count(&token) > 1
    }

    /// The editor shows every turn, so it stops one that it has not started too.
    pub fn cancel(self: Arc<Self>) {
        if !self.cancel_prompts() && self.overview().is_busy {
            tokio::spawn(async move {
                if let Err(error) = self.controller.call(command::Stop { conversation: self.conversation() }).await {
                    self.editor.note(&format!("{error:#}"));
                }
            });
        }
    }

    /// Called as the request arrives, so that a cancellation right behind it finds it.
    pub fn token_for_a_prompt(&self) -> Arc<CancellationToken> {
        self.cancelled.lock().unwrap().clone()
    }

    pub async fn change(&self, set: Vec<(String, String)>) -> Result<Vec<SessionConfigOption>> {
        let change = command::Change { conversation: self.conversation(), change: Change { set, ..Change::default() } };
        let changed = self.confirming(|controller| call(controller, change.clone())).await?;
        let settings = &changed.view.overview.record.settings;
        for warning in changed.changed.side_effects(&settings.model) {
            self.editor.note(&warning);
        }
        Ok(options::options(settings, &self.models))
    }

    pub async fn prompt(
        self: &Arc<Self>,
        blocks: Vec<ContentBlock>,
        cancelled: &CancellationToken,
    ) -> Result<StopReason> {
        let message = message::of(blocks, &self.overview().record.workspaces)?;
        if self.is_new.load(Relaxed) {
            cancelled.run_until_cancelled(self.offer_set_up()).await.transpose()?;
        }
        if cancelled.is_cancelled() {
            return Ok(StopReason::Cancelled);
        }
        let text = message.text.clone().unwrap_or_default();
        self.progress.send_modify(|progress| progress.own_messages.push(text.clone()));
        let options = TurnOptions { groups_edits: true, ..TurnOptions::default() };
        let send = command::Send { conversation: self.conversation(), message, options, detach: false };
        let ended = self.confirming(|controller| send_and_wait(controller, send.clone(), cancelled.clone())).await;
        if let Ok(last) = &ended {
            // Every update must come before the answer.
            let mut progress = self.progress.subscribe();
            self.closed
                .run_until_cancelled(async { drop(progress.wait_for(|it| it.event >= last.number).await) })
                .await;
        }
        self.progress.send_modify(|progress| progress.own_messages.retain(|own| *own != text));
        let session = self.clone();
        tokio::spawn(async move { session.list_commands().await });
        match ended.map(|last| last.event) {
            _ if cancelled.is_cancelled() => Ok(StopReason::Cancelled),
            Ok(Event::TurnEnded(summary)) => match summary.ending {
                Ending::Finished | Ending::HandedOff | Ending::Transitioned => Ok(StopReason::EndTurn),
                Ending::Stopped => Ok(StopReason::Cancelled),
                Ending::MaxRounds | Ending::Budget => Ok(StopReason::MaxTurnRequests),
                Ending::Failed => Err(anyhow!(summary.error.unwrap_or_default())),
            },
            Ok(_) => Ok(StopReason::EndTurn),
            Err(error)
                if error.is::<ControllerGone>()
                    && let Some(host) = self.overview().on.clone() =>
            {
                bail!("this machine's controller exited, and the turn goes on at {host}. Load the session to follow it")
            }
            Err(error) if error.is::<ControllerGone>() => {
                bail!("the controller exited in the middle of the turn. Nothing is lost; send a message to go on")
            }
            Err(error) => Err(error),
        }
    }

    async fn offer_set_up(&self) -> Result<()> {
        let among = Among { conversation: Some(self.conversation()), ..Among::default() };
        if let Some(found) = self.controller.call(command::FindSetUp { among: among.clone(), again: false }).await? {
            let choices = vec![
                Choice::new("use", "Use it, here and in later conversations", AllowAlways),
                Choice::new("later", "Later", RejectOnce),
                Choice::new("never", "Don't use it, and don't ask again", RejectAlways),
            ];
            let chosen = self.editor.ask_apart(titled("Use this set-up?", &found.describe()), choices).await?;
            if let Some(answer @ ("use" | "never")) = chosen.as_deref() {
                let accepts = answer == "use";
                self.controller
                    .call(command::AnswerSetUp { among, again: false, digest: found.digest, accepts })
                    .await?;
            }
        }
        self.is_new.store(false, Relaxed);
        Ok(())
    }

    /// For a command that may ask first.
    async fn confirming<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn(Controller) -> F) -> Result<T> {
        let mut controller = self.controller.clone();
        loop {
            let result = attempt(controller).await;
            let failure = result.as_ref().err().and_then(|error| error.downcast_ref::<Failure>());
            let Some(question) = failure.and_then(|failure| Some(failure.unconfirmed.clone()?.question)) else {
                return result;
            };
            let choices = vec![Choice::new("allow", "Go ahead", AllowOnce), Choice::new("reject", "No", RejectOnce)];
            if self.editor.ask_apart(titled("Go ahead?", &question), choices).await?.as_deref() != Some("allow") {
                bail!("nothing was changed or sent");
            }
            controller = self.controller.having_confirmed(question);
        }
    }

    /// The editor keeps those that it has if the machine can't be read. The next turn then says why.
    async fn list_commands(&self) {
        let Ok(Some(mut exchange)) =
            self.controller.begin_if_running(&command::SlashCommands { conversation: self.conversation() }).await
        else {
            return;
        };
        while let Ok(received) = exchange.next_or_answer().await {
            if let Received::Answer(answer) = received {
                let commands =
                    exchange.read::<Vec<SlashCommand>>(&answer).unwrap_or_default().into_iter().map(command_of);
                return self
                    .editor
                    .update(SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect())));
            }
        }
    }
}

async fn call(controller: Controller, change: command::Change) -> Result<command::Opened> {
    controller.call(change).await
}

/// Returns the turn's last event. Cancelling stops the turn, and takes the message out of the queue if it waits there.
async fn send_and_wait(controller: Controller, send: command::Send, cancelled: CancellationToken) -> Result<Numbered> {
    let mut exchange = controller.begin(&send).await?;
    let mut queued = None;
    let mut is_stopped = false;
    loop {
        let received = tokio::select! {
            received = exchange.next_or_answer() => received?,
            () = cancelled.cancelled(), if !is_stopped => {
                let conversation = send.conversation.clone();
                if let Some(message) = queued {
                    is_stopped = controller.call(command::Unqueue { conversation: conversation.clone(), message }).await.is_ok();
                }
                // The message may not have got there yet, and then this is tried again.
                is_stopped |= controller.call(command::Stop { conversation }).await?;
                if is_stopped { continue }
                exchange.next_or_answer().await?
            }
        };
        match received {
            Received::Update(Update::Queued(message)) => queued = Some(message),
            Received::Update(_) => {}
            Received::Answer(answer) => match exchange.read(&answer)? {
                SendAnswer::Ended(last) => return Ok(*last),
                SendAnswer::Detached(_) => bail!("the controller did not follow the turn"),
            },
        }
    }
}

fn command_of(SlashCommand { name, about, hint }: SlashCommand) -> AvailableCommand {
    let hint = hint.unwrap_or("arguments, if any".into());
    AvailableCommand::new(name, about).input(AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)))
}
