//! Tells a model what has become of a task that it, or its worker, dispatched.

use std::sync::Arc;

use anyhow::{Result, bail};
use mework_config::context::Context;
use mework_conversation::{
    prompts::{self, Wording},
    starter::Starter,
    tasks::{BackgroundResult, BackgroundTask},
};
use mework_protocol::{phased::PhasedState, requests::TurnOptions, view::BackgroundKind, words};
use mework_runtime::turn::{claim, life};
use mework_shared::RequestId;
use mework_store::{Store, phased_task::PhasedTask};

use crate::{
    Scheduler,
    lookup::origin_of,
    moves,
    opening::{self, framed},
    phase::{PLAN, REPORT},
    phase_work::REVIEW,
    site::context_for_site,
    supervisor,
};

const MAX_TOLD_BYTES: usize = 200 * 1024;
const MAX_REVIEW_ROUNDS: u32 = 50;

pub fn tell_dispatcher(scheduler: &Arc<Scheduler>, task: &PhasedTask) -> Result<()> {
    let was_told = tell_origin(scheduler, task)?;
    moves::move_from(scheduler, task, |next| {
        let workings = &mut next.task.workings;
        workings.origin.take_if(|_| !was_told);
        workings.is_untold = !was_told && task.state == PhasedState::PendingApproval;
        Ok(())
    })
}

/// There, it is a background task, which has a result whenever there is something to say. False if there is no one.
pub fn tell_origin(scheduler: &Arc<Scheduler>, task: &PhasedTask) -> Result<bool> {
    let Some(origin) = origin_of(scheduler, task) else { return Ok(false) };
    let summary = format!("{}: {}", task.worker, task.title());
    let mut state = origin.state();
    let told = BackgroundTask::new(BackgroundKind::Phased, RequestId(task.id.0), 0, &task.workspace.machine, &summary);
    let number = state.add_task(told)?.number;
    let task = &scheduler.store.task(task.id)?;
    let text = match task.state {
        PhasedState::Queued | PhasedState::Running => None,
        PhasedState::PendingApproval => Some(request_for_review(&scheduler.store, state.wording(), task)?),
        PhasedState::Passed => scheduler.store.artifacts(task.id)?.remove(REPORT),
        PhasedState::Failed | PhasedState::Cancelled => Some(task.reason.clone().unwrap_or_default()),
    };
    let result = text
        .map(|text| BackgroundResult { status: task.state.to_string(), text: words::shorten(&text, MAX_TOLD_BYTES) });
    state.update_task(number, |told| (told.result, told.collected) = (result, false))?;
    life::wake(&scheduler.runtime, &origin, &mut state);
    Ok(true)
}

fn request_for_review(store: &Store, wording: &Wording, task: &PhasedTask) -> Result<String> {
    let plan = framed(PLAN, &store.artifacts(task.id)?.remove(PLAN).unwrap_or_default());
    let values = [
        ("id", &*task.id.to_string()),
        ("worker", &task.worker),
        ("workspace", &task.workspace.to_string()),
        ("task", &task.text),
        ("plan", &plan),
    ];
    Ok(wording.say(prompts::PHASE_REVIEW, &values))
}

/// A worker that is in no conversation about the task gets a short one, if its preset lets it review.
pub async fn wake_reviewer(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask) -> Result<()> {
    if let Some(reviewer) = scheduler.store.worker(&task.from)?.filter(|worker| worker.name != task.worker) {
        let preset = scheduler.workers.preset_of(&reviewer)?;
        if preset.settings.tools.contains(REVIEW) {
            let context = &context_for_site(&reviewer.workspace, context);
            // The user can decide too, so a reviewer whose machine is away is not waited for.
            let opening =
                opening::draw_up_opening(scheduler, context, task, &reviewer, task.phase_work(&reviewer.name, None))
                    .await;
            let opening = opening.map_err(|error| anyhow::anyhow!("{error:#}"))?;
            let message = request_for_review(&scheduler.store, &opening.wording, task)?;
            let (record, timeline) = opening.with(&scheduler.runtime.tools, None, message);
            scheduler.store.write(record.id, |batch| batch.conversation(&record, &timeline))?;
            let conversation = scheduler.runtime.conversations.by_id(record.id)?;
            supervisor::update_driver(scheduler, task.id, |driver| driver.conversation = Some(conversation.clone()));
            let options =
                TurnOptions { unattended: true, max_rounds: Some(MAX_REVIEW_ROUNDS), ..TurnOptions::default() };
            claim::go_on(&scheduler.runtime, Starter::new(context.clone(), options), &conversation).await?;
            if let Some(error) = conversation.turn_ended().await.error {
                bail!(error);
            }
        }
    }
    moves::move_from(scheduler, task, |next| {
        next.task.workings.is_untold = false;
        Ok(())
    })
}
