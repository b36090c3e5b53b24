//! Phased tasks, their cost and their messages.

use std::io;

use console::Style;
use indicatif::HumanCount;
use jiff::{SignedDuration, Timestamp};
use mework_protocol::{
    board::{InboxMessage, PhasedDetails, PhasedStatus},
    costs::{Cost, Costs},
    phased::{PhasedState, PhasedTaskView, Run},
    words,
};

use super::local_time;
use crate::terminal::{note, print_line, print_table, show, styled, warn};

fn dollars(usd: Option<f64>) -> String {
    usd.map_or("-".into(), words::dollars)
}

fn time(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.1}s"),
        _ => format!("{:#}", SignedDuration::from_secs(seconds.round() as i64)),
    }
}

/// `running in execute, attempt 2: it waits for SSH: devbox to answer`
pub fn status_line(PhasedStatus { task, waiting, .. }: &PhasedStatus) -> String {
    let phase = match task.state {
        PhasedState::Running | PhasedState::Failed | PhasedState::Cancelled => format!(" in {}", task.phase),
        _ => String::new(),
    };
    let attempt = if task.attempt > 1 { format!(", attempt {}", task.attempt) } else { String::new() };
    let why = waiting.as_ref().map(|waiting| &waiting.text).or(task.reason.as_ref());
    format!(
        "{}{phase}{attempt}{}",
        task.state,
        why.map(|why| format!(": {}", words::headline(why, 400))).unwrap_or_default()
    )
}

pub fn show_heading(line: &str) {
    show(format!("{}\n", styled(Style::new().bold(), format!("▸ {line}"))));
}

pub fn note_status(status: &PhasedStatus) {
    note(format!("{}'s task is {}", status.task.worker, status_line(status)));
    if !status.task.state.has_ended() {
        note(format!("Follow it with: mework task wait {}", status.task.id));
    }
}

fn next_steps(id: impl std::fmt::Display, state: PhasedState, digest: Option<&str>) -> Option<String> {
    let digest = digest.map(|digest| format!(" --digest {digest}")).unwrap_or_default();
    match state {
        PhasedState::PendingApproval => Some(format!(
            "Approve this with:  mework task approve {id}{digest}\nOr send it back:    mework task reject {id} --feedback \"…\""
        )),
        PhasedState::Failed => Some(format!(
            "Fix the cause, or leave advice for the next attempt in _lessons.md. Then: mework task retry {id}"
        )),
        _ => None,
    }
}

pub fn print_list(tasks: &[PhasedStatus]) -> io::Result<()> {
    let row = |PhasedStatus { task, usd, waiting, on, .. }: &PhasedStatus| {
        let waits = waiting.as_ref().filter(|_| task.state != PhasedState::PendingApproval);
        let waits =
            waits.map(|waiting| format!(" (waits: {:?})", waiting.waits_for).to_lowercase()).unwrap_or_default();
        let attempt = if task.attempt > 1 { format!(" #{}", task.attempt) } else { String::new() };
        let on = on.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
        let (state, phase) = (format!("{}{on}{waits}", task.state), format!("{}{attempt}", task.phase));
        [task.id.to_string(), state, phase, task.priority.to_string(), task.worker.clone(), dollars(*usd), task.title()]
    };
    print_table(["ID", "STATE", "PHASE", "PRI", "WORKER", "COST", "TASK"], tasks.iter().map(row))
}

pub fn print_details(PhasedDetails { status, artifacts, plan_digest }: &PhasedDetails) -> io::Result<()> {
    let PhasedTaskView { id, priority, worker, from, workspace, model, text, runs, .. } = &status.task;
    let mut cost = status.usd.map(|usd| format!(" · {}", words::dollars(usd))).unwrap_or_default();
    if let Some((spent, budget)) = status.budget_spent.zip(status.task.budget) {
        cost += &format!(" · budget: {} of {} spent", words::dollars(spent), words::dollars(budget));
    }
    print_line(format!("{id} {}", status_line(status)))?;
    print_line(format!("{priority} · from {from} to {worker} · {workspace} · {model}{cost}\n\n{text}\n"))?;
    let row = |Run { phase, attempt, conversation, started, ended, passed, .. }: &Run| {
        let took = time(ended.unwrap_or_else(Timestamp::now).duration_since(*started).as_secs_f64());
        [
            format!("{phase}{}", passed.map_or("", |passed| if passed { " (passed)" } else { " (failed)" })),
            attempt.to_string(),
            local_time(*started),
            took,
            format!("mework conversation show {conversation}"),
        ]
    };
    if !runs.is_empty() {
        print_table(["PHASE", "ATTEMPT", "STARTED", "TOOK", "TRANSCRIPT"], runs.iter().map(row))?;
    }
    let latest = if plan_digest.is_some() { "_plan.md" } else { "report" };
    if let Some(text) = artifacts.get(latest) {
        print_line(format!("\n── {latest} ──\n{}\n", text.trim_end()))?;
    }
    status.task.warnings.iter().for_each(warn);
    let named =
        |name: &&String| name.contains('-') && status.task.warnings.iter().any(|warning| warning.ends_with(*name));
    for name in artifacts.keys().filter(named) {
        note(format!("To get it back: mework task show {id} --artifact {name}"));
    }
    if status.task.state.has_ended() && status.task.worktree.is_some() && status.task.worktree_finish.is_none() {
        note(format!("Merge, keep or discard its worktree with: mework task finish {id}"));
    }
    match next_steps(id, status.task.state, plan_digest.as_deref()) {
        _ if status.task.is_over_budget => note(format!("Give it more with: mework task retry {id} --budget USD")),
        steps => steps.into_iter().for_each(note),
    }
    Ok(())
}

pub fn print_costs(costs: &Costs) -> io::Result<()> {
    let Costs { total, by_task, by_phase, by_worker, conversations_usd, hosts_left_out } = costs;
    let row = |kind: &str, cost: &Cost| {
        let count = |count: fn(&mework_models::Usage) -> u64| {
            cost.tokens.as_ref().map_or("-".into(), |tokens| HumanCount(count(tokens)).to_string())
        };
        let [prompt, cached, output] =
            [count(|used| used.prompt()), count(|used| used.cache_read), count(|used| used.output)];
        [
            kind.into(),
            cost.name.clone(),
            dollars(cost.usd),
            time(cost.seconds),
            cost.replies.to_string(),
            prompt,
            cached,
            output,
        ]
    };
    let groups =
        [("phase", &by_phase[..]), ("worker", by_worker), ("task", by_task), ("", std::slice::from_ref(total))];
    let rows = groups.into_iter().flat_map(|(kind, costs)| costs.iter().map(move |cost| row(kind, cost)));
    print_table(["BY", "NAME", "COST", "TIME", "REPLIES", "TOKENS IN", "CACHED", "OUT"], rows)?;
    if total.unpriced > 0 {
        warn(format!(
            "the cost of {} is unknown, and left out: interrupted, or of a model with no price",
            words::count(total.unpriced.into(), "request")
        ));
    }
    conversations_usd
        .iter()
        .for_each(|usd| note(format!("Conversations outside any task have cost {}.", words::dollars(*usd))));
    for host in hosts_left_out {
        note(format!(
            "What is spent on {host} is left out; see `mework --on {host} task cost`. A task that has moved is in both."
        ));
    }
    Ok(())
}

pub fn print_inbox_message(
    InboxMessage { time, task, title, worker, state, text, plan_digest, .. }: &InboxMessage,
) -> io::Result<()> {
    print_line(format!("── {} · {task} {state} · {worker}: {title}\n{}", local_time(*time), text.trim_end()))?;
    next_steps(task, *state, plan_digest.as_deref()).into_iter().for_each(note);
    print_line("")
}
