//! `task`, `worker` and `inbox`.

mod wait;

use anyhow::{Context, Result};
use mework_protocol::{
    api::command::{self, Command},
    board::{Dispatch, Dispatched, PhasedDetails, PhasedStatus, Worker},
    phased::PhasedState,
    words::{self, WrongCall},
};

use super::{
    moving, undo,
    worktree::{self, Owner},
};
use crate::{
    Status,
    args::{DispatchArgs, InboxArgs, Json, TaskCommand, WhichTask, WorkerCommand},
    controller::Controller,
    terminal::{note, print_json, print_line, print_table, stdin::unless_dash, warn},
    view::task as view,
};

pub async fn task(controller: &Controller, command: Option<TaskCommand>, json: Json) -> Result<Status> {
    match command.unwrap_or(TaskCommand::List) {
        TaskCommand::Dispatch(arguments) => dispatch(controller, arguments, json).await?,
        TaskCommand::List => match controller.call(command::PhasedTasks { as_last_seen: false }).await? {
            tasks if json.wanted => print_json(&tasks)?,
            tasks if tasks.is_empty() => note("There are no tasks yet. Start one with `mework task dispatch`."),
            tasks => view::print_list(&tasks)?,
        },
        TaskCommand::Show { id, artifact } => {
            let details: PhasedDetails = controller.call(command::PhasedTask { id }).await?;
            match artifact {
                Some(name) => print_line(find_artifact(&details, &name)?.trim_end())?,
                None if json.wanted => print_json(&details)?,
                None => view::print_details(&details)?,
            }
        }
        TaskCommand::Diff { id } => undo::print_diff(&controller.call(command::TaskDiff { id }).await?, json.wanted)?,
        TaskCommand::Finish { id, how } => worktree::finish(controller, &Owner::Task(id), &how).await?,
        TaskCommand::Wait { id } => return wait::wait(controller, id, json).await,
        TaskCommand::Approve { id, reviewer, digest } => {
            change_task(controller, json, command::ApprovePlan { id, by: reviewer.from, digest }).await?
        }
        TaskCommand::Reject { id, feedback, reviewer } => {
            change_task(
                controller,
                json,
                command::RejectPlan { id, by: reviewer.from, feedback: unless_dash(feedback)? },
            )
            .await?
        }
        TaskCommand::Retry { id, budget } => change_task(controller, json, command::RetryTask { id, budget }).await?,
        TaskCommand::Cancel { id } => change_task(controller, json, command::CancelTask { id }).await?,
        TaskCommand::Move { id, to } => {
            moving::perform(controller, command::MoveTask { id, to: to.clone() }, &to, json.wanted).await?
        }
        TaskCommand::Delete { id, yes } => {
            controller.call_confirmed(command::DeleteTask { id: id.clone() }, yes.is_given).await?;
            note(format!("Deleted {id}."));
        }
        TaskCommand::Cost { id } => match controller.call(command::Costs { id }).await? {
            costs if json.wanted => print_json(&costs)?,
            costs => view::print_costs(&costs)?,
        },
        TaskCommand::Transition { which: WhichTask { id, worker }, phase, artifact } => {
            change_task(controller, json, command::Transition { worker, id, phase, artifact }).await?
        }
        TaskCommand::Verdict { which: WhichTask { id, worker }, pass, report, .. } => {
            change_task(controller, json, command::Verdict { worker, id, pass, report: unless_dash(report)? }).await?
        }
    }
    Ok(Status::SUCCESS)
}

async fn change_task(controller: &Controller, json: Json, command: impl Command<Answer = PhasedStatus>) -> Result<()> {
    let status = controller.call(command).await?;
    if json.wanted {
        print_json(&status)?;
    } else {
        view::note_status(&status);
    }
    Ok(())
}

async fn dispatch(controller: &Controller, arguments: DispatchArgs, json: Json) -> Result<()> {
    let DispatchArgs { to, task, from, priority, worker, worktree, security, budget, max_retries, language } =
        arguments;
    let dispatch = Dispatch {
        task: unless_dash(task)?,
        to: worker.of(to),
        from,
        priority,
        security,
        budget,
        max_retries,
        language,
        worktree: worktree.wanted(),
    };
    let Dispatched { tasks, warnings } = controller.call(command::Dispatch { dispatch }).await?;
    warnings.iter().for_each(warn);
    for status in &tasks {
        print_line(if json.wanted { serde_json::to_string(status)? } else { status.task.id.to_string() })?;
        status.task.warnings.iter().for_each(warn);
    }
    match &tasks[..] {
        [only] => view::note_status(only),
        several => {
            note(format!("Dispatched to {}; see `mework task list`.", words::count(several.len() as u64, "worker")))
        }
    }
    Ok(())
}

/// `plan` will do for `_plan.md`.
fn find_artifact<'a>(PhasedDetails { artifacts, .. }: &'a PhasedDetails, name: &str) -> Result<&'a str> {
    let found = artifacts.get(name).or_else(|| artifacts.get(&format!("_{name}.md")));
    let unknown = || WrongCall(words::unknown("artifact", name, artifacts.keys().map(String::as_str)));
    found.map(String::as_str).with_context(unknown)
}

pub async fn worker(controller: &Controller, command: Option<WorkerCommand>, json: Json) -> Result<()> {
    let row = |Worker { name, workspace, model, preset }| {
        [name, workspace.to_string(), model, preset.unwrap_or("(its project's)".into())]
    };
    match command.unwrap_or(WorkerCommand::List) {
        WorkerCommand::List => match controller.call(command::Workers {}).await? {
            workers if json.wanted => print_json(&workers)?,
            workers if workers.is_empty() => {
                note("This controller has no workers yet. Make one with `mework worker add NAME -w WORKSPACE`.")
            }
            workers => print_table(["NAME", "WORKSPACE", "MODEL", "PRESET"], workers.into_iter().map(row))?,
        },
        WorkerCommand::Add { name, worker } => {
            controller.call(command::SetWorkers { change: worker.of(name.clone()) }).await?.iter().for_each(warn);
            note(format!("Saved {name}."));
        }
        WorkerCommand::Remove { name } => {
            controller.call(command::RemoveWorker { worker: name.clone() }).await?;
            note(format!("Removed {name}."));
        }
    }
    Ok(())
}

pub async fn inbox(controller: &Controller, InboxArgs { worker, clear, json }: InboxArgs) -> Result<()> {
    if clear {
        controller.call(command::ClearInbox { worker: worker.clone() }).await?;
    }
    let messages = controller.call(command::Inbox { worker: worker.clone() }).await?;
    if worker.is_none() && !json.wanted {
        let tasks: Vec<PhasedStatus> = controller.call(command::PhasedTasks { as_last_seen: true }).await?;
        let stuck =
            tasks.iter().filter(|status| status.needs_person && status.task.state != PhasedState::PendingApproval);
        stuck.for_each(|status| warn(format!("the task {} is {}", status.task.id, view::status_line(status))));
    }
    match messages {
        messages if json.wanted => print_json(&messages)?,
        messages if messages.is_empty() => note(if clear { "The inbox is cleared." } else { "The inbox is empty." }),
        messages => messages.iter().try_for_each(view::print_inbox_message)?,
    }
    Ok(())
}
