//! The rows that say what is going on: the turn, its calls, the to-do list, the tasks and the queue.

use std::time::Duration;

use mework_protocol::{
    requests::OutputOf,
    view::{BackgroundKind, BackgroundView, Overview, Todo, TodoStatus},
    words,
};

use super::joined::Joined;
use crate::{
    text::{
        line::Line,
        style::{ACCENT, BOLD, DIM, GOOD, PLAIN, SPECIAL},
        units,
    },
    transcript::{Transcript, call},
};

pub const TICK: Duration = Duration::from_millis(100);
const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
const OUTPUT_ROWS: usize = 5;
const CALL_ROWS: usize = 4;
const LIST_ROWS: usize = 5;

/// `doing` gives way to `facts`, where both don't fit.
pub fn spinning(doing: Line, facts: &[&str], time: Duration, width: usize) -> Line {
    let spinner = SPINNER[(time.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
    let elapsed = units::duration(time);
    let mut tail = Line::default();
    for fact in [elapsed.as_str()].iter().chain(facts).filter(|fact| !fact.is_empty()) {
        let longer = tail.clone().with(&format!(" · {fact}"), DIM);
        if longer.width() <= width / 2 {
            tail = longer;
        }
    }
    Line::of(spinner, ACCENT).then(doing.cut(width.saturating_sub(tail.width() + 2))).then(tail)
}

/// The most important row comes first.
pub fn turn(joined: &Joined, transcript: &Transcript, width: usize) -> Vec<Line> {
    let mut rows = Vec::new();
    let has_a_card = |entry| joined.cards().iter().any(|card| card.entry == entry);
    let calls: Vec<_> = transcript.running_calls().filter(|(entry, _)| !has_a_card(*entry)).collect();
    if !joined.is_running() || joined.cards().iter().any(|card| !card.is_offer && card.agent.is_none()) {
        return rows;
    }
    for (entry, open) in calls.iter().take(CALL_ROWS) {
        let time = open.since.map(|since| since.elapsed()).unwrap_or_default();
        let facts = [open.call.machine.as_deref().unwrap_or_default(), "Esc stops"];
        rows.push(spinning(call::doing(&open.call), &facts, time, width));
        rows.extend(call::last_lines(joined.output(OutputOf::Call(*entry)), OUTPUT_ROWS, width));
    }
    if rows.is_empty() || joined.hold_up().is_some() {
        let doing = joined.hold_up().unwrap_or(if transcript.is_writing() { "Writing" } else { "Thinking" });
        rows.push(spinning(Line::of(doing, BOLD), &["Esc stops"], joined.turn_time(), width));
    }
    rows
}

/// From the step before the current one. A list that is all done is not shown.
pub fn todos(todos: &[Todo]) -> Vec<Line> {
    let Some(current) = todos.iter().position(|todo| todo.status != TodoStatus::Completed) else { return Vec::new() };
    let first = current.saturating_sub(1).min(todos.len().saturating_sub(LIST_ROWS));
    let row = |todo: &Todo| {
        let text = words::headline(&todo.content, 200);
        match todo.status {
            TodoStatus::Completed => Line::of("  ✓ ", GOOD).with(&text, DIM),
            TodoStatus::InProgress => Line::of("  ◐ ", ACCENT).with(&text, PLAIN),
            TodoStatus::Pending => Line::dim("  ○ ").with(&text, DIM),
        }
    };
    limited(todos[first..].iter().map(row).collect())
}

pub fn tasks(joined: &Joined, width: usize) -> Vec<Line> {
    let own = joined.foreground_command();
    let mut rows = Vec::new();
    if let Some(own) = own {
        let facts = Line::dim(&format!(" · {}{}", own.machine, if joined.is_running() { "" } else { " · Esc stops" }));
        let doing = Line::of("◇ ", SPECIAL).with("Running ", BOLD).with(&own.command, PLAIN);
        rows.push(doing.cut(width.saturating_sub(facts.width()).max(width / 2)).then(facts));
        rows.extend(call::last_lines(joined.output(OutputOf::Task(own.number)), OUTPUT_ROWS, width));
    }
    let others = joined.running_tasks().rev().filter(|task| own.is_none_or(|own| own.number != task.number));
    rows.extend(limited(others.map(|task| of_task(joined, task, width)).collect()));
    rows
}

pub fn queue(overview: &Overview) -> Vec<Line> {
    let mut rows = Vec::new();
    for (number, queued) in (1..).zip(&overview.queue) {
        let state = queued.state(overview.is_busy);
        rows.push(Line::dim(&format!("  {number}. {state}: ")).with(&words::headline(&queued.text, 200), PLAIN));
    }
    limited(rows)
}

fn of_task(joined: &Joined, task: &BackgroundView, width: usize) -> Line {
    let printed = call::as_printed(joined.output(OutputOf::Task(task.number))).pop();
    let latest = match task.kind {
        BackgroundKind::Shell => printed,
        BackgroundKind::Preview => task.url.clone(),
        BackgroundKind::Agent | BackgroundKind::Workflow | BackgroundKind::Phased => task.progress.clone(),
    };
    let name = Line::of("  ◇ ", SPECIAL).with(&task.address, SPECIAL).with(" ", PLAIN).with(&task.command, PLAIN);
    let cost = task.spent.and_then(|spent| spent.usd).map(words::dollars);
    let facts = [Some(task.machine.clone()), cost, latest].into_iter().flatten().filter(|fact| !fact.is_empty());
    facts.fold(name.cut(width * 3 / 5), |line, fact| line.with(&format!(" · {}", fact.trim()), DIM))
}

fn limited(mut rows: Vec<Line>) -> Vec<Line> {
    if rows.len() > LIST_ROWS {
        let more = rows.split_off(LIST_ROWS - 1).len();
        rows.push(Line::dim(&format!("    and {more} more")));
    }
    rows
}
