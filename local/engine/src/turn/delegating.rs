//! The calls that start a subagent, a workflow or a fork, and those with which a subagent reports.

use std::sync::atomic::Ordering::Relaxed;

use mework_approvals::Verdict;
use mework_shared::RequestId;
use serde_json::{Map, Value};

use super::call::{Halt, Running};
use crate::{
    CallResult, TaskKind,
    conversation::{State, tasks::Task},
    delegation::{
        Assignment, Placement,
        journal::{Journal, Run},
        schema,
    },
    tools::agents::{AgentAction, Workflow},
    words,
};

const MAX_SUBAGENTS: usize = 8;
const MAX_WORKFLOWS: usize = 4;

fn not_run(why: String) -> Halt {
    Halt::told(format!("Not run: {why}"))
}

impl Running<'_> {
    pub async fn delegate(&self, action: &AgentAction) -> Result<CallResult, Halt> {
        match action {
            AgentAction::Spawn(assignment) => self.spawn(assignment).await,
            AgentAction::Workflow(workflow) => self.start_workflow(workflow).await,
            AgentAction::Fork(prompt) => self.offer_fork(prompt),
            AgentAction::Progress(text) => self.report_progress(text),
            AgentAction::Output(result) => self.give_result(result),
        }
    }

    fn require_room(&self, state: &State, kind: TaskKind) -> Result<(), Halt> {
        let (most, what) =
            if kind == TaskKind::Agent { (MAX_SUBAGENTS, "subagents") } else { (MAX_WORKFLOWS, "workflows") };
        if self.turn.hands_off.load(Relaxed) {
            return Err(not_run("this conversation has been handed off.".into()));
        } else if state.running_tasks().filter(|task| task.kind == kind).count() >= most {
            return Err(not_run(format!("{most} {what} are running already. Wait for one with task_wait.")));
        }
        state.require_room_for_a_task().map_err(Halt::told)
    }

    async fn spawn(&self, assignment: &Assignment) -> Result<CallResult, Halt> {
        let (engine, conversation, context) =
            (&self.turn.engine, &self.turn.conversation, &self.turn.setup.starter.context);
        let (record, name) = (conversation.record(), &assignment.name);
        assignment.role_in(context, &record.settings.panel, false).map_err(not_run)?;
        self.require_room(&conversation.state(), TaskKind::Agent)?;
        if engine.store.subagent_names(record.family())?.contains(name) {
            return Err(not_run(format!("a subagent has been called {name} already. Choose another name.")));
        }
        self.approve_as_declared(assignment.prompt.clone()).await?;

        let mut state = conversation.state();
        let placement = Placement { task: state.tasks().len() as u32 + 1, is_step: false, worktree: None };
        let child = assignment.draw_up(context, &state, placement).map_err(not_run)?;
        engine.store_child(&child)?;
        let summary = assignment.role.as_ref().map_or(String::new(), |role| format!("{role}: ")) + &assignment.prompt;
        let task = self.new_task(TaskKind::Agent, RequestId(child.record.id.0), &summary);
        let task = self.add_with_ticket(&mut state, Task { name: name.clone(), ..task })?;
        drop(state);
        Ok(self.set_going(&task))
    }

    async fn start_workflow(&self, workflow: &Workflow) -> Result<CallResult, Halt> {
        let (conversation, store) = (&self.turn.conversation, &self.turn.engine.store);
        self.require_room(&conversation.state(), TaskKind::Workflow)?;
        let earlier = workflow.resume_run_id.as_deref().map(|address| self.journal_of(address)).transpose()?;
        let args =
            earlier.as_ref().filter(|_| workflow.args.is_null()).map_or(&workflow.args, |earlier| &earlier.run.args);
        let run = Run { id: RequestId::random(), script: workflow.script.clone(), args: args.clone() };
        if earlier.as_ref().is_some_and(|earlier| (&earlier.run.script, &earlier.run.args) == (&run.script, &run.args))
        {
            self.judge(None, self.parsed.tool.access)?;
        } else {
            let args = if run.args.is_null() { String::new() } else { format!("// args = {}\n", run.args) };
            self.approve_as_declared(args + &run.script).await?;
        }

        let steps = earlier.map(|earlier| earlier.steps_for(run.id)).unwrap_or_default();
        store.write(conversation.id, |batch| batch.put(&run).and_then(|()| batch.put_all(&steps)))?;
        let task = self.new_task(TaskKind::Workflow, run.id, &workflow.name);
        let task = self.add_with_ticket(&mut conversation.state(), task)?;
        Ok(self.set_going(&task))
    }

    fn journal_of(&self, address: &str) -> Result<Journal, Halt> {
        let task = self.turn.conversation.state().task(address).cloned().map_err(Halt::told)?;
        match (task.kind, &task.result) {
            (TaskKind::Workflow, Some(_)) => {
                Ok(Journal::load(&self.turn.engine.store, self.turn.conversation.id, task.job)?)
            }
            (TaskKind::Workflow, None) => Err(not_run(format!("{address} is still running."))),
            _ => Err(not_run(format!("{address} is not a workflow."))),
        }
    }

    fn new_task(&self, kind: TaskKind, id: RequestId, summary: &str) -> Task {
        let task = Task::new(kind, id, self.parsed.workspace, &self.workspace.machine, &words::headline(summary, 300));
        Task { options: self.turn.setup.starter.options, ..task }
    }

    fn set_going(&self, task: &Task) -> CallResult {
        self.turn.engine.drive_delegate(&self.turn.conversation, task.number, self.turn.setup.starter.clone());
        CallResult::ok(format!(
            "Started as task {}. You will be told when it ends; task_wait, task_output and task_stop take that address.",
            task.address()
        ))
    }

    fn offer_fork(&self, prompt: &str) -> Result<CallResult, Halt> {
        let Verdict::Ask(question) = self.judge(None, self.parsed.tool.access)? else {
            return Err(not_run("a fork needs the user's approval.".into()));
        };
        let approval = self.approval(None, &question, &self.details(prompt.into()));
        let approval = crate::Approval { machine: self.workspace.machine.clone(), ..approval };
        self.turn.conversation.offer_fork(approval)?.map_err(Halt::told)?;
        Ok(CallResult::ok("It has been offered to the user. Go on with your own work."))
    }

    fn report_progress(&self, text: &str) -> Result<CallResult, Halt> {
        if let Some(parent) = &self.turn.parent {
            let line = if parent.is_step { format!("{}: {text}", parent.name) } else { text.into() };
            self.turn.authority.state().update_task(parent.task, |task| task.report(&line))?;
        }
        Ok(CallResult::ok("Noted."))
    }

    fn give_result(&self, result: &Map<String, Value>) -> Result<CallResult, Halt> {
        let mut schema = self.turn.parent.iter().filter_map(|parent| parent.schema.as_ref());
        let checked = schema.try_for_each(|schema| schema::validate(schema, result));
        checked.map_err(|why| Halt::told(format!("That does not fit the schema, so call it again. {why}")))?;
        self.turn.conversation.mark_duty_done(true);
        Ok(CallResult::ok("Your result has been passed on."))
    }
}
