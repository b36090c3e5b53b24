//! The hooks around a turn: at its start, on each of the user's messages, and when the model stops. A subagent
//! has no user, so it has none of these.

use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use mework_conversation::state::update::Update;
use mework_formats::hooks::Event;
use mework_models::{Content, FILLER};
use mework_protocol::{ids::QueueId, timeline::Item};
use serde_json::json;

use super::{Turn, hooks::Happening};

const MOST_RESUMPTIONS: u32 = 3;

impl Turn {
    /// Takes the steered messages, and passes each message that the model has yet to see by the hooks. One that they
    /// block goes back to the composer, so that no later request has it either.
    pub(super) async fn admit_messages(&self) -> Result<()> {
        if self.parent.is_some() {
            return Ok(());
        }
        let messages = self.unsent_messages()?;
        let mut refusal = self.start_session().await?.map(|reason| (reason, 0));
        for (at, (_, message)) in messages.iter().enumerate() {
            if refusal.is_none() {
                let input = json!({"prompt": message.text});
                let decision = self
                    .fire(Happening { event: Event::UserPromptSubmit, subjects: &[""], workspace: 0, input })
                    .await?;
                refusal = decision.halt.or(decision.block).map(|reason| (reason, at));
            }
            if refusal.is_none() {
                self.stop.run_until_cancelled(self.invoke_skill(&message.text)).await.transpose()?;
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
        bail!("a hook ended the turn, and the message was not sent: {reason}")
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
        if self.runtime.has_started(self.conversation.id) {
            return Ok(None);
        }
        let input = json!({"source": "startup"});
        let decision =
            self.fire(Happening { event: Event::SessionStart, subjects: &["startup"], workspace: 0, input }).await?;
        let refusal = decision.halt.or(decision.block);
        if refusal.is_none() {
            self.runtime.note_started(self.conversation.id);
        }
        Ok(refusal)
    }

    /// Whether a hook has the model go on. `resumptions` counts how often one has.
    pub(super) async fn is_sent_back(&self, resumptions: &mut u32) -> Result<bool> {
        if self.parent.is_some() {
            return Ok(false);
        }
        let input =
            json!({"stop_hook_active": *resumptions > 0, "last_assistant_message": self.summary.lock().unwrap().text});
        let decision = self.fire(Happening { event: Event::Stop, subjects: &[""], workspace: 0, input }).await?;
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
