//! A conversation as a subagent, and as a subagent's parent.

use anyhow::{Context as _, Result};
use mework_models::FILLER;
use mework_protocol::{
    conversation::Parent,
    costs::Spent,
    events::{Denial, TurnSummary},
    timeline::{Item, Topic},
    view::BackgroundKind,
};
use serde_json::Value;

use super::{State, update::Update};
use crate::{Conversation, known_tools, prompts, tasks::BackgroundTask};

const KEPT_DENIALS: usize = 100;

/// What subagents have spent and been denied since their parent's last turn ended.
#[derive(Default)]
pub struct Delegated {
    spent: Spent,
    denied: Vec<Denial>,
}

impl State {
    pub fn note_subagents_denial(&mut self, denial: Denial) {
        if self.delegated.denied.len() < KEPT_DENIALS {
            self.delegated.denied.push(denial);
        }
    }

    pub fn add_subagents_to(&mut self, summary: &mut TurnSummary) {
        let Delegated { spent, denied } = std::mem::take(&mut self.delegated);
        summary.count(spent);
        summary.denied.extend(denied);
    }

    fn given_object(&self) -> Option<Value> {
        self.timeline.iter().rev().filter(|entry| !entry.by_hand).find_map(|entry| match &entry.item {
            Item::ToolCall(call)
                if call.call.name == known_tools::STRUCTURED_OUTPUT && !call.result.as_ref()?.is_error =>
            {
                Some(call.arguments().into())
            }
            _ => None,
        })
    }

    /// The text of the last reply that has any, since its task.
    fn last_words(&self) -> String {
        let own = self.timeline.iter().rev().take_while(|entry| !entry.by_hand);
        let texts =
            own.filter_map(
                |entry| if let Item::Reply { text, .. } = &entry.item { Some((entry.group, text)) } else { None },
            );
        let mut texts = texts.peekable();
        let last = texts.peek().map(|(group, _)| *group);
        let parts: Vec<_> =
            texts.take_while(|(group, _)| Some(*group) == last).map(|(_, text)| text.as_str()).collect();
        parts.into_iter().rev().collect()
    }
}

impl Conversation {
    pub fn count_delegated(&self, by: &Parent, spent: Spent) -> Result<()> {
        let mut state = self.state();
        let mut update = Update::of(&state);
        let mut task = state.numbered(by.task).clone();
        update.record.count(spent);
        *task.spent.get_or_insert_default() += spent;
        update.task = Some(task);
        state.commit(update)?;
        state.delegated.spent += spent;
        // A workflow announces the end of each step, which is often enough.
        if !by.is_step {
            state.announce();
        }
        Ok(())
    }

    /// Without a result, it leaves the timeline so that the model can go on.
    pub fn result_or_make_ready(&self) -> Result<Option<Value>> {
        let mut state = self.state();
        let wants_an_object = state.record.parent.as_ref().context("it is no subagent")?.schema.is_some();
        let commands: Vec<_> = state
            .running_tasks()
            .filter(|task| task.kind == BackgroundKind::Shell)
            .map(BackgroundTask::summary)
            .collect();
        let was_reminded = state.timeline.iter().any(|entry| entry.item.topic() == Some(Topic::Reminder));
        match (wants_an_object.then(|| state.given_object()), state.has_stopped_talking()) {
            (Some(Some(object)), _) => return Ok(Some(object)),
            (None, true) if commands.is_empty() => return Ok(Some(state.last_words().into())),
            (None, true) if was_reminded => {
                return Ok(Some(
                    format!("{}\n[Ended with it, unfinished: {}]", state.last_words(), commands.join("; ")).into(),
                ));
            }
            (None, true) => {
                let text = state.wording.say(prompts::SUBAGENT_COMMANDS, &[("tasks", &commands.join("; "))]);
                state.remind(&text, "waiting for its commands")?;
            }
            (Some(None), true) => {
                let text = state.wording.say(prompts::SUBAGENT_OBJECT, &[]);
                state.remind(&text, "calling structured_output")?;
            }
            (_, false) if !state.awaits_model() => state.append_message(FILLER.into())?,
            (_, false) => {}
        }
        Ok(None)
    }
}
