//! Keeps a phase's conversation going until the phase ends.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use mework_config::context::Context;
use mework_conversation::{Conversation, prompts, starter::Starter};
use mework_protocol::{conversation::Ending, requests::TurnOptions, words};
use mework_runtime::turn::claim;
use mework_store::{bill::Bill, phased_task::PhasedTask};

use crate::{Scheduler, moves, opening::way_out, site, supervisor};

/// One turn, or the wait before one.
pub async fn run_phase(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask) -> Result<()> {
    let run = task.open_run().context("no phase is under way")?;
    let conversation = scheduler.runtime.conversations.latest_successor(&run.conversation.to_string())?;
    supervisor::update_driver(scheduler, task.id, |driver| driver.conversation = Some(conversation.clone()));
    conversation.wait_until(|state| !state.awaits_dispatched()).await;
    if !conversation.state().activity().is_running() {
        site::await_link(&scheduler.runtime.machines, context, &task.workspace).await?;
        pick_up(&conversation, task)?;
        claim::go_on(&scheduler.runtime, Starter::new(context.clone(), TurnOptions::default()), &conversation).await?;
    }
    let summary = conversation.turn_ended().await;
    match summary.ending {
        // The next controller goes on from here.
        Ending::Stopped if scheduler.runtime.closing.is_cancelled() => std::future::pending().await,
        Ending::Stopped => moves::move_from(scheduler, task, |next| next.cancel(Some("its turn was stopped".into()))),
        Ending::Failed => moves::move_from(scheduler, task, |next| {
            next.task.problem = summary.problem;
            next.fail(&summary.error.unwrap_or_default())
        }),
        Ending::Budget => {
            let (spent, budget) = (scheduler.store.paid_by(task.payer())?, task.budget.unwrap_or_default());
            moves::move_from(scheduler, task, |next| {
                next.task.is_over_budget = true;
                next.fail(&format!(
                    "{} has been spent, and the budget is {}",
                    words::dollars(spent),
                    words::dollars(budget)
                ))
            })
        }
        Ending::Finished | Ending::HandedOff | Ending::MaxRounds | Ending::Transitioned => Ok(()),
    }
}

/// Before a turn that is not the first: reminds a model that just stopped, or accounts for a crash.
fn pick_up(conversation: &Conversation, task: &PhasedTask) -> Result<()> {
    let mut state = conversation.state();
    if state.has_stopped_talking() {
        let text = state.wording().say(prompts::PHASE_REMINDER, &[("way_out", &way_out(state.wording(), task.phase))]);
        return state.remind(&text, &format!("ending the {} phase", task.phase));
    }
    let was_cut_off = state.record().turns > 0 && state.record().ending.is_none();
    if was_cut_off && state.timeline().iter().all(|entry| entry.open_call().is_none()) {
        conversation.bill(&Bill::of_request(state.record(), &state.record().settings.model, None))?;
    }
    Ok(())
}
