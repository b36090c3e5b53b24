//! The hooks around a turn: at its start, on each of the user's messages, when the model stops, and before a handoff. A
//! subagent has events of its own for its start and its stop.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use mework_conversation::state::update::Update;
use mework_formats::{hook_output::HookDecision, hooks::Event};
use mework_models::{Content, FILLER};
use mework_protocol::{
    conversation::{Ending, Parent},
    ids::QueueId,
    timeline::{Item, Topic},
};
use serde_json::json;

use super::{Turn, hooks::Happening};

const MOST_RESUMPTIONS: u32 = 3;

impl Turn {
    /// Takes the steered messages, and passes each message that the model has yet to see by the hooks. One that they
    /// block, or whose command can't be filled in, goes back to the composer, so that no later request has it either.
    pub(super) async fn admit_messages(&self) -> Result<()> {
        if let Some(parent) = &self.parent {
            return self.start_subagent(parent).await;
        }
        let messages = self.unsent_messages()?;
        let by_a_hook = |reason| format!("a hook ended the turn, and the message was not sent: {reason}");
        let mut refusal = self.start_session().await?.map(|reason| (by_a_hook(reason), 0));
        for (at, (entry, message)) in messages.iter().enumerate() {
            if refusal.is_none() {
                let input = json!({"prompt": message.text});
                let decision = self
                    .fire(Happening { event: Event::UserPromptSubmit, subjects: &[""], workspace: 0, input })
                    .await?;
                refusal = decision.halt.or(decision.block).map(|reason| (by_a_hook(reason), at));
            }
            if refusal.is_none() {
                let invoked = self.invoke(*entry, &message.text).await;
                refusal = invoked.err().map(|error| (format!("the message was not sent: {error:#}"), at));
            }
        }
        let Some((reason, first)) = refusal else { return Ok(()) };
        let mut state = self.conversation.state();
        let mut returned = Content::default();
        for message in messages[first..].iter().map(|(_, message)| message).chain([state.composer()]) {
            returned.text = format!("{}\n{}", returned.text, message.text).trim().into();
            returned.images.extend(message.images.clone());
        }
        state.set_composer(returned)?;
        for (id, _) in &messages[first..] {
            let (mut update, at) = (Update::of(&state), state.position(*id)?);
            update.splice(at..at + 1, Vec::new());
            state.commit(update)?;
        }
        bail!(reason)
    }

    fn unsent_messages(&self) -> Result<Vec<(u32, Content)>> {
        let mut state = self.conversation.state();
        let steered: Vec<QueueId> =
            state.queue().iter().filter(|queued| queued.is_steered).map(|queued| queued.id).collect();
        steered.into_iter().try_for_each(|id| state.take_queued(id))?;
        let sent_below = state.last_request().map_or(0, |last| last.next_entry);
        let first = self.admitted_below.swap(state.record().next_entry, Relaxed).max(sent_below);
        let unanswered = state
            .timeline()
            .iter()
            .rev()
            .filter(|entry| !entry.item.is_an_inline_command())
            .take_while(|entry| entry.by_hand || !matches!(entry.item, Item::Reply { .. } | Item::ToolCall(_)));
        let typed =
            unanswered.filter(|entry| entry.id >= first && !entry.by_hand).filter_map(|entry| match &entry.item {
                Item::User(content) if content.text != FILLER => Some((entry.id, content.clone())),
                _ => None,
            });
        Ok(typed.collect::<Vec<_>>().into_iter().rev().collect())
    }

    /// Returns why it is blocked. Then the next turn is the first again.
    async fn start_session(&self) -> Result<Option<String>> {
        let sessions = &self.runtime.sessions;
        if !sessions.has_started(self.conversation.id) {
            let source = match &*self.conversation.state() {
                state if state.last_request().is_some() => "resume",
                state if state.record().handoffs > 0 => "compact",
                _ => "startup",
            };
            let input = json!({"source": source});
            let decision =
                self.fire(Happening { event: Event::SessionStart, subjects: &[source], workspace: 0, input }).await?;
            if let Some(refusal) = decision.halt.or(decision.block) {
                return Ok(Some(refusal));
            }
        }
        sessions.note_turn(self.conversation.id, &self.hooks);
        Ok(None)
    }

    async fn start_subagent(&self, parent: &Parent) -> Result<()> {
        let is_first_look = self.admitted_below.swap(u32::MAX, Relaxed) == 0;
        let record = self.conversation.record();
        if !is_first_look || record.fewest_tokens.is_some() {
            return Ok(());
        }
        self.inherit_variables()?;
        if record.handoffs == 0 {
            let input = json!({"session_id": parent.conversation});
            self.fire(Happening { event: Event::SubagentStart, subjects: &[parent.agent_type()], workspace: 0, input })
                .await?;
        }
        Ok(())
    }

    /// For a turn that ends otherwise than by the model's silence.
    pub(super) async fn tell_hooks_of(&self, ending: Ending) -> Result<()> {
        match ending {
            // It has given its result as an object.
            Ending::Transitioned if self.parent.is_some() => self.fire_stop(false).await.map(drop),
            Ending::HandedOff => {
                let opens_with_it = |state: &mework_conversation::state::State| {
                    state
                        .timeline()
                        .iter()
                        .any(|entry| entry.id == self.first_entry && entry.item.topic() == Some(Topic::HandOff))
                };
                let trigger = if opens_with_it(&self.conversation.state()) { "manual" } else { "auto" };
                let input = json!({"trigger": trigger, "custom_instructions": ""});
                let decision = self
                    .fire(Happening { event: Event::PreCompact, subjects: &[trigger], workspace: 0, input })
                    .await?;
                decision.block.map_or(Ok(()), |reason| bail!("a hook blocked the handoff: {reason}"))
            }
            _ => Ok(()),
        }
    }

    async fn fire_stop(&self, was_sent_back: bool) -> Result<HookDecision> {
        let mut input =
            json!({"stop_hook_active": was_sent_back, "last_assistant_message": self.summary.lock().unwrap().text});
        let (event, subject) = match &self.parent {
            Some(parent) => {
                input["session_id"] = json!(parent.conversation);
                (Event::SubagentStop, parent.agent_type())
            }
            None => (Event::Stop, ""),
        };
        self.fire(Happening { event, subjects: &[subject], workspace: 0, input }).await
    }

    /// Whether a hook has the model go on. `resumptions` counts how often one has.
    pub(super) async fn is_sent_back(&self, resumptions: &mut u32) -> Result<bool> {
        let decision = self.fire_stop(*resumptions > 0).await?;
        let Some(reason) = decision.block.filter(|_| decision.halt.is_none()) else { return Ok(false) };
        if *resumptions == MOST_RESUMPTIONS {
            self.conversation
                .warn(format!("a Stop hook has sent the model back {MOST_RESUMPTIONS} times, so the turn ends"));
            return Ok(false);
        }
        *resumptions += 1;
        let mut state = self.conversation.state();
        state.append(vec![Item::User(reason.into())])?;
        self.admitted_below.store(state.record().next_entry, Relaxed);
        Ok(true)
    }
}
