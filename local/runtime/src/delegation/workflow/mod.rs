//! Runs a workflow's script, and answers its steps from the journal where that can.

mod step;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::{StreamExt, stream::FuturesUnordered};
use mework_conversation::{
    Conversation,
    starter::Starter,
    tasks::{BackgroundResult, BackgroundTask},
};
use mework_script::{Said, Script};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::step::{Asked, Ended};
use super::attend::SubagentEnd;
use crate::{
    Runtime,
    journal::{Journal, Step, StepEnd},
};

const STEPS_AT_ONCE: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);

pub struct Workflow<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub parent: &'a Conversation,
    pub task: &'a BackgroundTask,
    pub starter: &'a Starter,
    pub pool: Semaphore,
    /// Ends its steps, once the script no longer listens: none of them is then taken to have failed.
    pub stop: CancellationToken,
}

pub async fn run_workflow(
    runtime: &Arc<Runtime>,
    parent: &Conversation,
    task: &BackgroundTask,
    starter: &Starter,
) -> BackgroundResult {
    let (pool, stop) = (Semaphore::new(STEPS_AT_ONCE), CancellationToken::new());
    let workflow = Workflow { runtime, parent, task, starter, pool, stop };
    workflow.run().await.unwrap_or_else(|error| SubagentEnd::Failed(format!("{error:#}")).into())
}

impl Workflow<'_> {
    async fn run(&self) -> Result<BackgroundResult> {
        let mut journal = Journal::load(&self.runtime.store, self.parent.id, self.task.job)?;
        // The script says it all again.
        self.alter(|task| task.progress.clear())?;
        let mut running = FuturesUnordered::new();
        let script = self.follow_script(&mut journal, &mut running, |asked, begun| self.perform(asked, begun));
        let ending = tokio::time::timeout(TIME_LIMIT, script).await;
        let too_long =
            |_| Ok(SubagentEnd::Failed(format!("it was stopped after {} minutes", TIME_LIMIT.as_secs() / 60)));
        let ending = ending.unwrap_or_else(too_long).unwrap_or_else(|error| SubagentEnd::Failed(format!("{error:#}")));

        self.stop.cancel();
        let (unawaited, mut left_halfway) = (running.len(), Vec::new());
        // All are wound up before anything here can fail.
        for ended in running.collect::<Vec<_>>().await {
            match ended.ending {
                SubagentEnd::Done(_) => drop(self.note(&mut journal, ended)?),
                _ => left_halfway.extend(ended.kept.map(|kept| (ended.asked.number, kept))),
            }
        }
        self.alter(|task| {
            task.steps
                .iter_mut()
                .filter(|step| step.status == "running")
                .for_each(|step| step.status = "stopped".into())
        })?;

        let is_done = matches!(ending, SubagentEnd::Done(_));
        let mut result = BackgroundResult::from(ending);
        let has_finished_steps =
            journal.steps.values().any(|step| step.end.as_ref().is_some_and(|end| end.outcome.is_ok()));
        let kept = journal.steps.into_values().filter_map(|step| Some((step.number, step.end?.kept?)));
        for (number, kept) in kept.chain(left_halfway) {
            result.text += &format!("\n[Step {number} left changes in {kept}.]");
        }
        if is_done && unawaited > 0 {
            result.text += &format!(
                "\n[The script returned without awaiting {}.]",
                mework_protocol::words::count(unawaited as u64, "step")
            );
        } else if !is_done && has_finished_steps {
            let address = self.task.address();
            result.text += &format!(
                "\n[To go on without repeating finished steps, give the script again with resume_run_id {address}.]"
            );
        }
        Ok(result)
    }

    async fn follow_script<F: Future<Output = Ended>>(
        &self,
        journal: &mut Journal,
        running: &mut FuturesUnordered<F>,
        perform: impl Fn(Asked, Option<mework_protocol::ids::ConversationId>) -> F,
    ) -> Result<SubagentEnd> {
        let (mut script, mut progress) =
            Script::start(journal.run.script.clone(), &journal.run.args, self.task.options.budget).await;
        let mut answered = BTreeMap::new();
        loop {
            let (mut lines, mut replayed) = (Vec::new(), Vec::new());
            for said in progress.said {
                match said {
                    Said::Phase(title) => lines.push(format!("Phase: {title}")),
                    Said::Log(text) => lines.push(text),
                    Said::Step { number, prompt, options } => {
                        let asked = Asked { number, prompt, options };
                        match self.recall(journal, &asked)? {
                            Some(Step { end: Some(end), conversation, .. }) => {
                                replayed.push(asked.view(conversation, status(&end)));
                                answered.insert(end.order, (number, end));
                            }
                            begun => running.push(perform(asked, begun.and_then(|step| step.conversation))),
                        }
                    }
                }
            }
            if !lines.is_empty() || !replayed.is_empty() {
                self.alter(|task| {
                    lines.iter().for_each(|line| task.report(line));
                    replayed.into_iter().for_each(|step| task.show_step(step));
                })?;
            }
            if let Some(end) = progress.end {
                return Ok(end.map_or_else(SubagentEnd::Failed, SubagentEnd::Done));
            }
            let (number, end) = match answered.pop_first() {
                Some((_, answer)) => answer,
                None => match self.task.stop.run_until_cancelled(running.next()).await.flatten() {
                    Some(ended) => self.note(journal, ended)?,
                    None => return Ok(SubagentEnd::Stopped),
                },
            };
            progress = script.settle(number, &end.outcome, end.spent).await;
        }
    }

    /// A step that is asked for differently than before voids itself and all later ones.
    fn recall(&self, journal: &mut Journal, asked: &Asked) -> Result<Option<Step>> {
        if journal.steps.get(&asked.number).is_some_and(|step| step.digest != asked.digest()) {
            let void = journal.steps.split_off(&asked.number);
            self.runtime.store.write(self.parent.id, |batch| void.values().try_for_each(|step| batch.remove(step)))?;
        }
        Ok(journal.steps.get(&asked.number).cloned())
    }

    /// It is in the journal before the script hears of it.
    fn note(
        &self,
        journal: &mut Journal,
        Ended { asked, conversation, ending, kept }: Ended,
    ) -> Result<(u32, StepEnd)> {
        let outcome = match ending {
            SubagentEnd::Done(value) => Ok(value),
            SubagentEnd::Failed(why) => Err(why),
            SubagentEnd::Stopped => Err("it was stopped".into()),
        };
        let order = journal.steps.values().filter_map(|step| Some(step.end.as_ref()?.order + 1)).max().unwrap_or(0);
        let spent = self.parent.state().numbered(self.task.number).spent.and_then(|spent| spent.usd).unwrap_or(0.0);
        let end = StepEnd { order, outcome, spent, kept };
        let step = Step {
            run: self.task.job,
            number: asked.number,
            digest: asked.digest(),
            conversation,
            end: Some(end.clone()),
        };
        self.parent.save_unless_paused(&step)?;
        self.alter(|task| task.show_step(asked.view(step.conversation, status(&end))))?;
        journal.steps.insert(asked.number, step);
        Ok((asked.number, end))
    }

    pub fn alter(&self, change: impl FnOnce(&mut BackgroundTask)) -> Result<()> {
        self.parent.state().update_task(self.task.number, change)
    }
}

fn status(end: &StepEnd) -> &'static str {
    if end.outcome.is_ok() { "completed" } else { "failed" }
}
