//! A user's messages: they start a turn, join the running one, or wait in the queue.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{
    Conversation,
    starter::Starter,
    state::{State, events::Subscription, queue::Queued},
    written,
};
use mework_models::{Content, FILLER};
use mework_protocol::{
    cards::{Answer, Asks},
    ids::QueueId,
    machines::Notice,
    phased::PhaseWork,
    problem::Problem,
    requests::{Message, TurnOptions},
    words::WrongCall,
    written::Written,
};

use super::{claim::Claim, life::Start, setup::Setup};
use crate::{Runtime, attachments, mentions};

const STOPPED_FIRST: &str = "the turn was stopped before it began, so the message was not sent";
const WAITS: &str =
    "the message waits until another turn's set-up or an undo is over. If you leave now, it is not sent";
const FEEDBACK_FOLLOWS: &str = "(It is in their next message.)";

pub struct Sent {
    /// What happens from the moment of sending.
    pub events: Subscription,
    /// `None` if a turn has started.
    pub queued: Option<QueueId>,
}

/// Stores the message. Its turn goes on whatever becomes of the caller.
pub async fn send(
    runtime: &Arc<Runtime>,
    context: &Context,
    id: &str,
    mut message: Message,
    options: TurnOptions,
) -> Result<Sent> {
    let conversation = runtime.conversations.find(id)?;
    if let Some(parent) = conversation.record().parent {
        anyhow::bail!(Problem::SubagentTakesNoMessages { conversation: conversation.id, name: parent.name });
    }
    let stops = conversation.state().stops();
    if conversation.state().activity().is_changing() {
        tracing::info!(conversation = %conversation.id, "a message waits for a set-up or an undo");
        if let Some(client) = &context.caller.attendant {
            client.notify(Notice::Message { machine: "Local".into(), text: WAITS.into() });
        }
    }
    let starter = Starter::new(context.clone(), options);
    let content = content_of(runtime, context, &conversation, &mut message).await?;
    let mut claim = loop {
        if let Some(claim) = Claim::to_start_a_turn(runtime, &conversation).await? {
            break claim;
        }
        // The model may have been changed since the running turn fetched its key.
        if let Ok(choice) = Choice::of(context, &conversation.record().settings) {
            choice.show_key_to_redactor(context).await?;
        }
        let mut state = conversation.state();
        if state.activity().is_running() && !state.activity().is_stopping() {
            let events = conversation.subscribe_in(&state);
            let queued = queue(&mut state, content, message, starter)?;
            return Ok(Sent { events, queued: Some(queued) });
        }
    };
    // Whoever stopped what it was waiting for does not expect another turn to begin.
    ensure!(conversation.state().stops() == stops, STOPPED_FIRST);
    if let Some(PhaseWork { task, .. }) = conversation.record().phase_work {
        anyhow::bail!(Problem::PhaseHasEnded { conversation: conversation.id, task });
    }
    let setup = claim.stop().run_until_cancelled(Setup::new(runtime, starter, &conversation)).await;
    let setup = setup.context(STOPPED_FIRST)??;
    let mut state = conversation.state();
    let events = conversation.subscribe_in(&state);
    let start = begin(runtime, &mut state, content, message, setup)?;
    claim.start_turn(&mut state, start);
    Ok(Sent { events, queued: None })
}

/// For a client that was following a turn on the controller that it has moved from.
pub fn join(runtime: &Runtime, id: &str, queued: Option<QueueId>) -> Result<Sent> {
    let conversation = runtime.conversations.find(id)?;
    let events = conversation.subscribe_from_the_start();
    let events = events.with_context(|| {
        format!("the turn has ended while it was out of sight; the conversation {id} has all of it")
    })?;
    Ok(Sent { events, queued })
}

async fn content_of(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
    message: &mut Message,
) -> Result<Option<Content>> {
    if message.text.is_none() && message.attachments.is_empty() {
        return Ok(None);
    }
    let text = message.text.take().unwrap_or_default();
    let mut content = Content { text, images: std::mem::take(&mut message.images) };
    attachments::attach(
        &runtime.machines,
        context,
        conversation,
        &mut content,
        std::mem::take(&mut message.attachments),
    )
    .await?;
    mentions::attach(runtime, context, conversation, &mut content, &message.mentions).await?;
    let Content { text, images } = content;
    written::check(&Written::User { text: text.clone(), images: images.clone() }).map_err(WrongCall)?;
    Ok(Some(Content { text, images }))
}

/// Stores what the turn begins with.
fn begin(
    runtime: &Runtime,
    state: &mut State,
    content: Option<Content>,
    message: Message,
    setup: Setup,
) -> Result<Start> {
    let mut start = Start { first_entry: Some(state.record().next_entry), ..setup.starter.clone().into() };
    // A branch that has had no turn goes on with the message that it was made for.
    let is_fresh_branch =
        state.last_request().is_none() && state.record().ending.is_none() && !state.record().title.is_empty();
    let waiting = Some(state.composer().clone()).filter(|waiting| is_fresh_branch && !waiting.text.trim().is_empty());
    if let Some(content) = content.or(waiting) {
        state.close_orphaned_cards(Some(&message.answers))?;
        state.append_message(content)?;
        clear_composer(state, &message);
        // The message is stored. An error now would have it sent again.
        let _ = runtime.library.remember_settings(state.record());
    } else if message.hand_off {
        ensure!(state.record().turns > 0, "there is nothing to hand off yet");
        state.append(vec![crate::turn::handoff::request(&setup.selected.wording)])?;
    } else if !state.awaits_model() {
        start.queued = state.queue().first().map(|queued| queued.id);
        if start.queued.is_none() {
            state.append_message(FILLER.into())?;
        }
    }
    Ok(Start { setup: Some(setup), ..start })
}

fn queue(state: &mut State, content: Option<Content>, message: Message, starter: Starter) -> Result<QueueId> {
    let id = state.record().id;
    let Some(content) = content else {
        ensure!(!message.hand_off, "a turn is running; ask for the handoff when it has ended");
        anyhow::bail!(Problem::TurnIsRunning { conversation: id });
    };
    // Questions and a plan wait for the user's words, and these are those.
    let answer = state.waiting_cards().find_map(|card| match card.asks {
        Asks::Questions { .. } => Some((card.id, Answer::Answers { answers: message.answers.clone() })),
        Asks::Plan { .. } => Some((card.id, Answer::Deny { reason: Some(FEEDBACK_FOLLOWS.into()) })),
        Asks::Approval(_) | Asks::Input(_) => None,
    });
    // A phase has no later turn that it could wait for.
    let is_steered = message.steer || answer.is_some() || state.record().phase_work.is_some();
    let queued = QueueId::random();
    state.enqueue(Queued { id: queued, content, is_steered, starter: Some(starter) })?;
    clear_composer(state, &message);
    if let Some((card, answer)) = answer {
        state.answer(card, answer)?;
    }
    Ok(queued)
}

/// The message is stored by now. An error would have it sent again.
fn clear_composer(state: &mut State, message: &Message) {
    if !message.keeps_composer {
        let _ = state.set_composer(Content::default());
    }
}
