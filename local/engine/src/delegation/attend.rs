//! Keeps one subagent going until it has a result.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Context as _, Result, bail};
use futures_util::{FutureExt, future::select_ok};
use mework_models::FILLER;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{
    Card, Context, Conversation, ConversationId, Ending, Engine, Item, TaskKind, Topic, Workspace,
    conversation::{State, Update, tasks::Task},
    prompts, tools,
    turn::Starter,
};

pub enum Verdict {
    /// Its last message, or the object that it gave.
    Done(Value),
    Failed(String),
    Stopped,
}

impl Engine {
    /// When this returns, nothing of the subagent's is running.
    pub(super) async fn attend_subagent(
        self: &Arc<Self>,
        parent: &Conversation,
        id: ConversationId,
        starter: &Starter,
        stop: &CancellationToken,
    ) -> Verdict {
        let verdict = stop.run_until_cancelled(self.see_through(parent, id, starter)).await;
        let retired = self.retire(&starter.context, id).await;
        match retired.and(verdict.unwrap_or(Ok(Verdict::Stopped))) {
            Ok(verdict) => verdict,
            Err(error) => Verdict::Failed(format!("{error:#}")),
        }
    }

    async fn see_through(
        self: &Arc<Self>,
        parent: &Conversation,
        id: ConversationId,
        starter: &Starter,
    ) -> Result<Verdict> {
        loop {
            let child = self.latest_successor(&id.to_string())?;
            let turn = async {
                if child.state().turn.is_none() {
                    if let Some(result) = child.result_or_make_ready()? {
                        return Ok(Some(result));
                    }
                    self.await_any_link(&starter.context, &child.record().workspaces).await;
                    self.go_on(starter.clone(), &child).await?;
                }
                child.turn_ended().await;
                anyhow::Ok(None)
            };
            let result = tokio::select! {
                result = turn => result?,
                never = relay_cards(&child, parent) => match never {},
            };
            if let Some(result) = result {
                return Ok(Verdict::Done(result));
            }
            let summary = child.state().last_turn.clone();
            match summary.ending {
                // The next controller goes on from here.
                Ending::Stopped if self.supervisor.closing.is_cancelled() => std::future::pending().await,
                Ending::Stopped => return Ok(Verdict::Stopped),
                Ending::Failed => bail!(summary.error.unwrap_or_default()),
                Ending::Budget => bail!("the budget is spent. Its last words: {}", summary.text),
                Ending::MaxRounds => bail!("it reached the limit on rounds. Its last words: {}", summary.text),
                Ending::Finished | Ending::HandedOff | Ending::Transitioned => {}
            }
        }
    }

    /// A fault that waiting won't mend is left for the turn to report.
    async fn await_any_link(&self, context: &Context, workspaces: &[Workspace]) {
        let link = async |workspace: &Workspace| {
            self.hosts
                .find(&workspace.host, &context.caller_or(workspace.ssh_config.as_ref()))
                .await?
                .await_link()
                .await
        };
        let _ = select_ok(workspaces.iter().map(|workspace| link(workspace).boxed())).await;
    }

    async fn retire(&self, context: &Context, id: ConversationId) -> Result<()> {
        let mut next = Some(id);
        while let Some(id) = next {
            let child = self.conversation_by_id(id)?;
            let leftovers = child.wind_up().await?;
            self.servers.let_go(id, |_| false);
            let record = child.record();
            for leftover in leftovers {
                let Some(at) = record.workspaces.iter().find(|at| at.machine == leftover.machine) else { continue };
                let host = self.hosts.find(&at.host, &context.caller_or(at.ssh_config.as_ref())).await;
                host.into_iter().for_each(|host| host.release(leftover.job));
            }
            next = record.successor;
        }
        Ok(())
    }
}

/// Shows the subagent's cards in its parent, until this is dropped.
async fn relay_cards(child: &Conversation, parent: &Conversation) -> Infallible {
    struct Withdraw<'a>(&'a Conversation, ConversationId);
    impl Drop for Withdraw<'_> {
        fn drop(&mut self) {
            self.0.relay(self.1, Vec::new());
        }
    }

    let (_withdraw, agent) = (Withdraw(parent, child.id), child.record().parent.map(|parent| parent.name));
    loop {
        let cards: Vec<Card> =
            child.state().own_cards().map(|card| Card { entry: 0, agent: agent.clone(), ..card.clone() }).collect();
        let shown: Vec<_> = cards.iter().map(|card| card.id).collect();
        parent.relay(child.id, cards);
        child.wait_until(|state| state.own_cards().map(|card| card.id).ne(shown.iter().copied())).await;
    }
}

impl Conversation {
    /// Without a result, it leaves the timeline so that the model can go on.
    fn result_or_make_ready(&self) -> Result<Option<Value>> {
        let mut state = self.state();
        let wants_an_object = state.record.parent.as_ref().context("it is no subagent")?.schema.is_some();
        let commands: Vec<_> =
            state.running_tasks().filter(|task| task.kind == TaskKind::Shell).map(Task::summary).collect();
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
                self.remind(&mut state, &text, "waiting for its commands")?;
            }
            (Some(None), true) => {
                let text = state.wording.say(prompts::SUBAGENT_OBJECT, &[]);
                self.remind(&mut state, &text, "calling structured_output")?;
            }
            (_, false) if !state.awaits_model() => {
                let mut update = Update::of(&state);
                update.append_message(FILLER.into());
                self.commit(&mut state, update)?;
            }
            (_, false) => {}
        }
        Ok(None)
    }
}

impl State {
    fn given_object(&self) -> Option<Value> {
        self.timeline.iter().rev().filter(|entry| !entry.by_hand).find_map(|entry| match &entry.item {
            Item::ToolCall(call) if call.call.name == tools::STRUCTURED_OUTPUT && !call.result.as_ref()?.is_error => {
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
