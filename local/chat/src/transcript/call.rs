//! How a tool call looks, and what a command has printed.

use std::time::Duration;

use mework_protocol::{
    timeline::{CallEntry, CallResult},
    words,
};

use super::entry::Detail;
use crate::text::{
    diff::Diff,
    highlight::{self, Highlighter},
    line::{Line, hang},
    markdown,
    style::{BAD, BOLD, DIM, GOOD, PLAIN},
    units, wrap,
};

const DIFF_ROWS: usize = 40;
const OUTPUT_ROWS: usize = 6;
const COMMAND_ROWS: usize = 3;

/// What a tool is doing, and what it has done. Any other goes by its name.
const VERBS: [(&str, &str, &str); 19] = [
    ("read", "Reading", "Read"),
    ("ls", "Listing", "Listed"),
    ("find", "Searching for", "Searched for"),
    ("grep", "Searching for", "Searched for"),
    ("write", "Writing", "Wrote"),
    ("edit", "Editing", "Edited"),
    ("apply_patch", "Editing", "Edited"),
    ("web_search", "Searching the web for", "Searched the web for"),
    ("web_fetch", "Fetching", "Fetched"),
    ("agent_spawn", "Starting", "Started"),
    ("task_wait", "Waiting for", "Waited for"),
    ("task_output", "Checking", "Checked"),
    ("task_stop", "Stopping", "Stopped"),
    ("ask_user", "Asking", "Asked"),
    ("plan", "Planning", "Planned"),
    ("skill", "Loading the skill", "Loaded the skill"),
    ("create_handoff_note", "Writing the note", "Wrote the note"),
    ("read_handoff_note", "Reading the note", "Read the note"),
    ("handoff", "Handing off", "Handed off"),
];

/// Those whose result says something that their line does not.
const TELLING: [&str; 3] = ["ask_user", "task_wait", "task_stop"];

pub fn is_a_read(call: &CallEntry) -> bool {
    let has_succeeded = call.result.as_ref().is_none_or(|result| !result.is_error);
    has_succeeded && ["read", "ls", "find", "grep"].contains(&call.call.name.as_str())
}

/// For a call that is running.
pub fn doing(call: &CallEntry) -> Line {
    let verb = VERBS.iter().find(|(tool, ..)| *tool == call.call.name).map_or(call.call.name.as_str(), |verbs| verbs.1);
    let subject = subject_lines(call, subject(call)).swap_remove(0);
    Line::of(if call.is_command { "Running" } else { verb }, BOLD).with(" ", PLAIN).then(subject)
}

/// For one that has succeeded.
pub fn verb(call: &CallEntry) -> &str {
    let known = VERBS.iter().find(|(tool, ..)| *tool == call.call.name);
    if call.is_command { "Ran" } else { known.map_or(&call.call.name, |verbs| verbs.2) }
}

fn subject(call: &CallEntry) -> &str {
    if call.summary.is_empty() && call.call.name == "task_wait" { "the background tasks" } else { &call.summary }
}

fn subject_lines(call: &CallEntry, text: &str) -> Vec<Line> {
    if call.is_command {
        highlight::command(&call.call.name, text)
    } else {
        text.split('\n').map(Line::plain).collect()
    }
}

pub fn lines(call: &CallEntry, took: Option<Duration>, detail: Detail, width: usize) -> Vec<Line> {
    let has_failed = call.result.as_ref().is_some_and(|result| result.is_error);
    let tool = call.call.name.as_str();
    // The list stands above the prompt, and a plan's card tells its fate.
    if ["todo", "exit_plan_mode", "tool_search"].contains(&tool) && !has_failed && detail == Detail::Brief {
        return Vec::new();
    }
    let room = width.saturating_sub(2);
    let diff = call.result.as_ref().and_then(|result| result.diff.as_deref()).map(Diff::parse);
    let mut lines = heading(call, diff.as_ref(), took, detail, width);
    if let Some(diff) = &diff {
        let limit = if detail == Detail::Brief { DIFF_ROWS } else { usize::MAX };
        lines.extend(hang(Line::spaces(2), diff.lines(room, diff.has_several_files(), limit)));
    }
    let result = call.result_for_user().unwrap_or_default();
    let arguments = call.arguments();
    match arguments.get("content").and_then(|plan| plan.as_str()) {
        Some(plan) if tool == "plan" && detail == Detail::Whole => {
            lines.extend(hang(Line::spaces(2), markdown::lines(plan, room)))
        }
        _ if tool == "read" && !has_failed => lines.extend(file_lines(&call.summary, result, width)),
        // The diff says it all, unless a language server has added to it.
        _ if diff.is_some() && !result.contains('\n') => {}
        _ if detail == Detail::Brief && call.result.as_ref().is_some_and(|result| result.whole_output.is_some()) => {
            let first = Line::dim(as_printed(result).first().map_or("", String::as_str)).cut(width.saturating_sub(4));
            lines.extend(hang(Line::dim("  └ "), vec![first, Line::dim("… many more lines (Ctrl-O)")]));
            lines.extend(hang(Line::spaces(4), tail(result, OUTPUT_ROWS - 1, width.saturating_sub(4))));
        }
        _ if detail == Detail::Whole || has_failed || call.is_command || TELLING.contains(&tool) => {
            lines.extend(output(result, detail, width));
        }
        _ => {}
    }
    lines
}

fn heading(call: &CallEntry, diff: Option<&Diff>, took: Option<Duration>, detail: Detail, width: usize) -> Vec<Line> {
    let (mark, name) = match &call.result {
        None => (Line::dim("… "), call.call.name.as_str()),
        Some(CallResult { is_error: true, .. }) => (Line::of("✗ ", BAD), call.call.name.as_str()),
        Some(_) => (Line::of("✓ ", GOOD), verb(call)),
    };
    let arguments = call.arguments();
    let whole_command = arguments.get("command").and_then(|command| command.as_str());
    let text = match whole_command.filter(|_| call.is_command && detail == Detail::Whole) {
        Some(command) => command,
        None if call.call.name == "ask_user" => "",
        None => subject(call),
    };
    let mut text_lines = subject_lines(call, text);
    text_lines[0] = Line::of(name, BOLD).with(" ", PLAIN).then(text_lines[0].clone());

    let mut facts = diff.map(|diff| Line::plain(" ").then(diff.counts())).unwrap_or_default();
    if let Some(took) = took.filter(|took| call.is_command && took.as_secs() > 0) {
        facts.push(&format!(" · {}", units::duration(took)), DIM);
    }
    if let Some(machine) = &call.machine {
        facts.push(&format!(" · {machine}"), DIM);
    }
    let room = width.saturating_sub(2);
    let mut rows: Vec<Line> = text_lines.iter().flat_map(|line| wrap::at_words(line, room)).collect();
    if detail == Detail::Brief && rows.len() > COMMAND_ROWS {
        rows.truncate(COMMAND_ROWS);
        facts = Line::dim(" …").then(facts);
    }
    match rows.pop_if(|last| last.width() + facts.width() <= room) {
        Some(last) => rows.push(last.then(facts)),
        None => rows.extend(wrap::at_words(&facts.slice(1..usize::MAX), room)),
    }
    hang(mark, rows)
}

/// What `read` gives has a number and a tab before each line.
fn file_lines(path: &str, result: &str, width: usize) -> Vec<Line> {
    let numbered: Vec<(&str, &str)> = result.lines().map(|line| line.split_once('\t').unwrap_or(("", line))).collect();
    let digits = numbered.iter().map(|(number, _)| number.len()).max().unwrap_or(0);
    let mut highlighter = Highlighter::new(path);
    let mut lines = Vec::new();
    for (number, text) in numbered {
        let gutter = Line::dim(&format!("  {number:>digits$}  "));
        let code = if number.is_empty() { Line::dim(text) } else { highlighter.line(text) };
        let rows = wrap::anywhere(&code, width.saturating_sub(gutter.width()));
        lines.extend(hang(gutter, rows));
    }
    lines
}

/// Briefly, the first line, which has a failure's cause, and the last few.
pub fn output(text: &str, detail: Detail, width: usize) -> Vec<Line> {
    let room = width.saturating_sub(4);
    let mut printed = as_printed(text);
    printed.retain(|line| detail == Detail::Whole || !line.trim().is_empty());
    let mut rows = Vec::new();
    match (detail, printed.len().checked_sub(OUTPUT_ROWS)) {
        (Detail::Whole, _) => rows.extend(printed.iter().flat_map(|line| wrap::anywhere(&Line::plain(line), room))),
        (Detail::Brief, Some(hidden @ 2..)) => {
            rows.push(Line::dim(&printed[0]).cut(room));
            rows.push(more_lines(hidden));
            rows.extend(printed[hidden + 1..].iter().map(|line| Line::dim(line).cut(room)));
        }
        (Detail::Brief, _) => {
            let wrapped = |line: &String| wrap::at_words(&Line::dim(line).cut(room * 3), room);
            rows.extend(printed.iter().flat_map(wrapped));
        }
    }
    hang(Line::dim("  └ "), rows)
}

pub fn last_lines(text: &str, count: usize, width: usize) -> Vec<Line> {
    hang(Line::dim("  └ "), tail(text, count, width.saturating_sub(4)))
}

fn tail(text: &str, count: usize, width: usize) -> Vec<Line> {
    let printed = as_printed(text);
    printed[printed.len().saturating_sub(count)..].iter().map(|line| Line::dim(line).cut(width)).collect()
}

pub fn more_lines(count: usize) -> Line {
    Line::dim(&format!("… {} (Ctrl-O)", words::count(count as u64, "more line")))
}

/// Without escape sequences. A line that was drawn again, as a progress bar is, shows as it was last.
pub fn as_printed(text: &str) -> Vec<String> {
    let as_last_drawn = |line: &str| {
        let line = line.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default();
        anstream::adapter::strip_str(line).to_string()
    };
    text.trim_end().lines().map(as_last_drawn).collect()
}
