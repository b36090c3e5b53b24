//! The calls that start a subagent, a workflow or a fork, and those with which a subagent reports.

use mework_approvals::Judgement;
use mework_conversation::{prompts, state::State, tasks::BackgroundTask};
use mework_protocol::{timeline::CallResult, view::BackgroundKind, words};
use mework_shared::RequestId;
use serde_json::{Map, Value};

use super::{AgentAction, Workflow};
use crate::{
    delegation::{
        child::{self, Assignment, Placement},
        driver, schema,
    },
    journal::{Journal, Run},
    turn::call::{Halt, Running},
};

const MAX_SUBAGENTS: usize = 8;
const MAX_WORKFLOWS: usize = 4;

fn not_run(why: String) -> Halt {
    Halt::told(format!("Not run: {why}"))
}

pub async fn delegate(running: &Running<'_>, action: &AgentAction) -> Result<CallResult, Halt> {
    match action {
        AgentAction::Spawn(assignment) => spawn(running, assignment).await,
        AgentAction::Workflow(workflow) => start_workflow(running, workflow).await,
        AgentAction::Fork(prompt) => offer_fork(running, prompt),
        AgentAction::Progress(text) => report_progress(running, text),
        AgentAction::Output(result) => give_result(running, result),
    }
}

fn require_room(running: &Running<'_>, state: &State, kind: BackgroundKind) -> Result<(), Halt> {
    let (most, what) =
        if kind == BackgroundKind::Agent { (MAX_SUBAGENTS, "subagents") } else { (MAX_WORKFLOWS, "workflows") };
    if running.turn.is_handing_off() {
        return Err(not_run("this conversation has been handed off.".into()));
    } else if state.running_tasks().filter(|task| task.kind == kind).count() >= most {
        return Err(not_run(format!("{most} {what} are running already. Wait for one with task_wait.")));
    }
    state.require_room_for_a_task().map_err(Halt::told)
}

async fn spawn(running: &Running<'_>, assignment: &Assignment) -> Result<CallResult, Halt> {
    let runtime = running.turn.runtime();
    let conversation = running.turn.conversation();
    let context = &running.turn.setup().starter.context;
    let record = conversation.record();
    let name = &assignment.name;
    let finding =
        assignment.find_role(runtime, context, conversation, Some(&running.turn.setup().selected.roles), false);
    let role = running.unless_stopped(async { finding.await.map_err(not_run) }).await?;
    require_room(running, &conversation.state(), BackgroundKind::Agent)?;
    if runtime.store.subagent_names::<BackgroundTask>(record.family())?.contains(name) {
        return Err(not_run(format!("a subagent has been called {name} already. Choose another name.")));
    }
    running.approve_as_declared(assignment.prompt.clone()).await?;

    let mut state = conversation.state();
    let placement = Placement { task: state.tasks().len() as u32 + 1, is_step: false, worktree: None };
    let child = assignment.draw_up(&running.turn.runtime().tools, role.as_ref(), &state, placement);
    child::store_child(&runtime.store, &child)?;
    let summary = assignment.role.as_ref().map_or(String::new(), |role| format!("{role}: ")) + &assignment.prompt;
    let task = new_task(running, BackgroundKind::Agent, RequestId(child.record.id.0), &summary);
    let task = running.add_with_ticket(&mut state, BackgroundTask { name: name.clone(), ..task })?;
    drop(state);
    Ok(set_going(running, &task))
}

async fn start_workflow(running: &Running<'_>, workflow: &Workflow) -> Result<CallResult, Halt> {
    let conversation = running.turn.conversation();
    let store = &running.turn.runtime().store;
    require_room(running, &conversation.state(), BackgroundKind::Workflow)?;
    let earlier = workflow.resume_run_id.as_deref().map(|address| journal_of(running, address)).transpose()?;
    let args = earlier.as_ref().filter(|_| workflow.args.is_null()).map_or(&workflow.args, |earlier| &earlier.run.args);
    let run = Run { id: RequestId::random(), script: workflow.script.clone(), args: args.clone() };
    if earlier.as_ref().is_some_and(|earlier| (&earlier.run.script, &earlier.run.args) == (&run.script, &run.args)) {
        running.judge(None, running.parsed.tool.access)?;
    } else {
        let args = if run.args.is_null() { String::new() } else { format!("// args = {}\n", run.args) };
        running.approve_as_declared(args + &run.script).await?;
    }

    let steps = earlier.map(|earlier| earlier.steps_for(run.id)).unwrap_or_default();
    store.write(conversation.id, |batch| batch.put(&run).and_then(|()| batch.put_all(&steps)))?;
    let task = new_task(running, BackgroundKind::Workflow, run.id, &workflow.name);
    let task = running.add_with_ticket(&mut conversation.state(), task)?;
    Ok(set_going(running, &task))
}

fn journal_of(running: &Running<'_>, address: &str) -> Result<Journal, Halt> {
    let task = running.turn.conversation().state().task(address).cloned().map_err(Halt::told)?;
    match (task.kind, &task.result) {
        (BackgroundKind::Workflow, Some(_)) => {
            Ok(Journal::load(&running.turn.runtime().store, running.turn.conversation().id, task.job)?)
        }
        (BackgroundKind::Workflow, None) => Err(not_run(format!("{address} is still running."))),
        _ => Err(not_run(format!("{address} is not a workflow."))),
    }
}

fn new_task(running: &Running<'_>, kind: BackgroundKind, id: RequestId, summary: &str) -> BackgroundTask {
    let task = BackgroundTask::new(
        kind,
        id,
        running.parsed.workspace,
        &running.workspace.machine,
        &words::headline(summary, 300),
    );
    BackgroundTask { options: running.turn.setup().starter.options, ..task }
}

fn set_going(running: &Running<'_>, task: &BackgroundTask) -> CallResult {
    driver::drive_delegate(
        running.turn.runtime(),
        running.turn.conversation(),
        task.number,
        running.turn.setup().starter.clone(),
    );
    let address = task.address();
    CallResult::ok(format!("Started as {}", prompts::started_as(&address))).shown_as(format!("It runs as {address}."))
}

fn offer_fork(running: &Running<'_>, prompt: &str) -> Result<CallResult, Halt> {
    let Judgement::Ask(question) = running.judge(None, running.parsed.tool.access)? else {
        return Err(not_run("a fork needs the user's approval.".into()));
    };
    let approval = running.approval(None, &question, &running.details(prompt.into()));
    let approval = mework_protocol::cards::Approval { machine: running.workspace.machine.clone(), ..approval };
    running.turn.conversation().offer_fork(approval)?.map_err(Halt::told)?;
    Ok(CallResult::ok("It has been offered to the user. Go on with your own work."))
}

fn report_progress(running: &Running<'_>, text: &str) -> Result<CallResult, Halt> {
    if let Some(parent) = running.turn.parent() {
        let line = if parent.is_step { format!("{}: {text}", parent.name) } else { text.into() };
        running.turn.authority().state().update_task(parent.task, |task| task.report(&line))?;
    }
    Ok(CallResult::ok("Noted."))
}

fn give_result(running: &Running<'_>, result: &Map<String, Value>) -> Result<CallResult, Halt> {
    if let Some(schema) = running.turn.parent().and_then(|parent| parent.schema.as_ref()) {
        let checked = schema::validate(schema, result);
        checked.map_err(|why| Halt::told(format!("That does not fit the schema, so call it again. {why}")))?;
    }
    running.turn.conversation().set_work_ended(true);
    Ok(CallResult::ok("Your result has been passed on."))
}
