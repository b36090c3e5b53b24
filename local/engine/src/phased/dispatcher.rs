//! Tells a model what has become of a task that it, or its worker, dispatched.

use std::sync::Arc;

use anyhow::{Result, bail};
use mework_protocol::{phased::PhasedState, requests::TurnOptions, view::BackgroundKind, words};
use mework_shared::RequestId;

use super::site::context_for_site;
use super::{
    opening::framed,
    phase::{PLAN, REPORT},
};
use crate::{
    context::Context,
    conversation::{
        Conversation,
        tasks::{BackgroundResult, BackgroundTask},
    },
    engine::Engine,
    phased::task::PhasedTask,
    prompts::{self, Wording},
    tools,
    turn::Starter,
};

const MAX_TOLD_BYTES: usize = 200 * 1024;
const MAX_REVIEW_ROUNDS: u32 = 50;

impl Engine {
    /// The conversation that dispatched it, unless that is gone or its phase is over.
    pub(crate) fn origin_of(&self, task: &PhasedTask) -> Option<Arc<Conversation>> {
        let origin = self.latest_successor(&task.workings.origin?.to_string()).ok()?;
        let phase_work = origin.record().phase_work;
        phase_work.is_none_or(|phase_work| self.task_at(&phase_work).is_ok()).then_some(origin)
    }

    pub(super) fn tell_dispatcher(self: &Arc<Self>, task: &PhasedTask) -> Result<()> {
        let was_told = self.tell_origin(task)?;
        self.move_from(task, |next| {
            let workings = &mut next.task.workings;
            workings.origin.take_if(|_| !was_told);
            workings.is_untold = !was_told && task.state == PhasedState::PendingApproval;
            Ok(())
        })
    }

    /// There, it is a background task, which has a result whenever there is something to say. False if there is no one.
    pub(crate) fn tell_origin(self: &Arc<Self>, task: &PhasedTask) -> Result<bool> {
        let Some(origin) = self.origin_of(task) else { return Ok(false) };
        let summary = format!("{}: {}", task.worker, task.title());
        let mut state = origin.state();
        let told =
            BackgroundTask::new(BackgroundKind::Phased, RequestId(task.id.0), 0, &task.workspace.machine, &summary);
        let number = state.add_task(told)?.number;
        let task = &self.store.task(task.id)?;
        let text = match task.state {
            PhasedState::Queued | PhasedState::Running => None,
            PhasedState::PendingApproval => Some(self.request_for_review(state.wording(), task)?),
            PhasedState::Passed => self.store.artifacts(task.id)?.remove(REPORT),
            PhasedState::Failed | PhasedState::Cancelled => Some(task.reason.clone().unwrap_or_default()),
        };
        let result = text.map(|text| BackgroundResult {
            status: task.state.to_string(),
            text: words::shorten(&text, MAX_TOLD_BYTES),
        });
        state.update_task(number, |told| (told.result, told.collected) = (result, false))?;
        self.wake(&origin, &mut state);
        Ok(true)
    }

    fn request_for_review(&self, wording: &Wording, task: &PhasedTask) -> Result<String> {
        let plan = framed(PLAN, &self.store.artifacts(task.id)?.remove(PLAN).unwrap_or_default());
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
    pub(super) async fn wake_reviewer(self: &Arc<Self>, context: &Context, task: &PhasedTask) -> Result<()> {
        if let Some(reviewer) = self.store.worker(&task.from)?.filter(|worker| worker.name != task.worker) {
            let preset = self.preset_of(&reviewer)?;
            if preset.settings.tools.contains(tools::phased::REVIEW) {
                let context = &context_for_site(&reviewer.workspace, context);
                // The user can decide too, so a reviewer whose machine is away is not waited for.
                let opening =
                    self.draw_up_opening(context, task, &reviewer, task.phase_work(&reviewer.name, None)).await;
                let opening = opening.map_err(|error| anyhow::anyhow!("{error:#}"))?;
                let message = self.request_for_review(&opening.wording, task)?;
                let (record, timeline) = opening.with(None, message);
                self.store.write(record.id, |batch| batch.conversation(&record, &timeline))?;
                let conversation = self.conversation_by_id(record.id)?;
                self.update_driver(task.id, |driver| driver.conversation = Some(conversation.clone()));
                let options = TurnOptions { unattended: true, max_rounds: Some(MAX_REVIEW_ROUNDS), budget: None };
                self.go_on(Starter::new(context.clone(), options), &conversation).await?;
                if let Some(error) = conversation.turn_ended().await.error {
                    bail!(error);
                }
            }
        }
        self.move_from(task, |next| {
            next.task.workings.is_untold = false;
            Ok(())
        })
    }
}
