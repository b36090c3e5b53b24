//! A stored conversation as plain text.

use mework_engine::{CallEntry, Entry, Item, Record};

pub fn heading(record: &Record) -> String {
    let places: Vec<String> =
        record.workspaces.iter().map(|workspace| format!("{} {}", workspace.machine, workspace.path)).collect();
    format!("{} · {} · {} · {}", record.id, record.settings.model, record.settings.security, places.join(" + "))
}

pub fn call_line(call: &CallEntry) -> String {
    format!("{} {}", call.call.name, call.summary).trim_end().into()
}

pub fn notice_line(notice: &str) -> String {
    let field = |name: &str| Some(notice.split_once(&format!("<{name}>"))?.1.split_once("</")?.0);
    match field("task-id") {
        Some(task) => {
            format!("{task} {}: {}", field("status").unwrap_or_default(), field("summary").unwrap_or_default())
        }
        None => field("result").unwrap_or(notice).replace('\n', "; "),
    }
}

/// System prompts and reasoning are left to `--json`. `result_lines` limits each tool result.
pub fn transcript(entries: &[Entry], result_lines: usize) -> String {
    let indented = |text: &str, margin: &str, limit: usize| {
        let more = text
            .lines()
            .count()
            .checked_sub(limit)
            .filter(|more| *more > 0 && limit > 0)
            .map(|more| format!("… {more} more lines"));
        text.lines().take(limit).chain(more.as_deref()).map(|line| format!("{margin}{line}\n")).collect::<String>()
    };
    let shown = entries.iter().map(|entry| match &entry.item {
        Item::System { .. } | Item::Reasoning { .. } => String::new(),
        Item::User(content) => format!("\n{}\n", indented(&content.text, "> ", usize::MAX)),
        Item::Reply { text, .. } => format!("{}\n", text.trim_end()),
        Item::Notice { text } => format!("• {}\n", notice_line(text)),
        Item::ToolCall(call) => {
            let (mark, result) = match &call.result {
                Some(result) => (if result.is_error { '✗' } else { '✓' }, result.content.text.as_str()),
                None => ('…', "(no result yet)"),
            };
            let machine = call.machine.as_ref().map(|machine| format!(" · {machine}")).unwrap_or_default();
            format!("{mark} {}{machine}\n{}", call_line(call), indented(result, "    ", result_lines))
        }
    });
    shown.collect()
}
