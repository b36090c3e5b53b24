//! Keeps one subagent going until it has a result.

use std::{convert::Infallible, sync::Arc};

use anyhow::{Result, bail};
use futures_util::{FutureExt, future::select_ok};
use mework_config::context::Context;
use mework_conversation::{Conversation, starter::Starter};
use mework_machines::Machines;
use mework_protocol::{cards::Card, conversation::Ending, ids::ConversationId, workspace::Workspace};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Runtime, turn::claim};

pub enum SubagentEnd {
    /// Its last message, or the object that it gave.
    Done(Value),
    Failed(String),
    Stopped,
}

/// When this returns, nothing of the subagent's is running.
pub async fn attend_subagent(
    runtime: &Arc<Runtime>,
    parent: &Conversation,
    id: ConversationId,
    starter: &Starter,
    stop: &CancellationToken,
) -> SubagentEnd {
    let ending = stop.run_until_cancelled(see_through(runtime, parent, id, starter)).await;
    let retired = retire(runtime, &starter.context, id).await;
    match retired.and(ending.unwrap_or(Ok(SubagentEnd::Stopped))) {
        Ok(ending) => ending,
        Err(error) => SubagentEnd::Failed(format!("{error:#}")),
    }
}

async fn see_through(
    runtime: &Arc<Runtime>,
    parent: &Conversation,
    id: ConversationId,
    starter: &Starter,
) -> Result<SubagentEnd> {
    loop {
        let child = runtime.conversations.latest_successor(&id.to_string())?;
        let turn = async {
            if !child.state().activity().is_running() {
                if let Some(result) = child.result_or_make_ready()? {
                    return Ok(Some(result));
                }
                await_any_link(&runtime.machines, &starter.context, &child.record().workspaces).await;
                claim::go_on(runtime, starter.clone(), &child).await?;
            }
            child.turn_ended().await;
            anyhow::Ok(None)
        };
        let result = tokio::select! {
            result = turn => result?,
            never = relay_cards(&child, parent) => match never {},
        };
        if let Some(result) = result {
            return Ok(SubagentEnd::Done(result));
        }
        let summary = child.turn_ended().await;
        match summary.ending {
            // The next controller goes on from here.
            Ending::Stopped if runtime.closing.is_cancelled() => std::future::pending().await,
            Ending::Stopped => return Ok(SubagentEnd::Stopped),
            Ending::Failed => bail!(summary.error.unwrap_or_default()),
            Ending::Budget => bail!("the budget is spent. Its last words: {}", summary.text),
            Ending::MaxRounds => bail!("it reached the limit on rounds. Its last words: {}", summary.text),
            Ending::Finished | Ending::HandedOff | Ending::Transitioned => {}
        }
    }
}

/// A fault that waiting won't mend is left for the turn to report.
async fn await_any_link(machines: &Machines, context: &Context, workspaces: &[Workspace]) {
    let link = async |workspace: &Workspace| {
        machines
            .hosts
            .find(&workspace.host, &context.caller_or(workspace.ssh_config.as_ref()))
            .await?
            .await_link()
            .await
    };
    let _ = select_ok(workspaces.iter().map(|workspace| link(workspace).boxed())).await;
}

async fn retire(runtime: &Runtime, context: &Context, id: ConversationId) -> Result<()> {
    let mut next = Some(id);
    while let Some(id) = next {
        let child = runtime.conversations.by_id(id)?;
        let leftovers = child.wind_up().await?;
        runtime.servers.let_go(id, |_| false);
        runtime.sessions.forget(id);
        let record = child.record();
        for leftover in leftovers {
            let Some(at) = record.workspaces.iter().find(|at| at.machine == leftover.machine) else { continue };
            let host = runtime.hosts.find(&at.host, &context.caller_or(at.ssh_config.as_ref())).await;
            host.into_iter().for_each(|host| host.release(leftover.job));
        }
        next = record.successor;
    }
    Ok(())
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
