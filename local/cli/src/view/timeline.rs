//! A stored conversation as plain text.

use std::sync::Arc;

use mework_protocol::{
    conversation::ConversationRecord,
    timeline::{CallEntry, Entry, HookEntry, Item, Topic, notice_field},
    view::{Overview, QueuedMessage, Todo, TodoStatus},
    words,
    workspace::Workspace,
};

pub fn heading(overview: &Overview) -> String {
    let ConversationRecord { id, settings, workspaces, .. } = &overview.record;
    let plan = if settings.plan { " · plan" } else { "" };
    let on = overview.on.as_ref().map(|host| format!(" · runs on {host}")).unwrap_or_default();
    format!("{id} · {} · {}{plan} · {}{on}", settings.model, settings.panel.security, places(workspaces))
}

pub fn places(workspaces: &[Workspace]) -> String {
    workspaces
        .iter()
        .map(|workspace| format!("{} {}", workspace.machine, workspace.path))
        .collect::<Vec<_>>()
        .join(" + ")
}

pub fn queue_lines(overview: &Overview) -> Vec<String> {
    let line = |(number, queued): (u32, &QueuedMessage)| {
        format!("{number}. {}: {}", queued.state(overview.is_busy), words::headline(&queued.text, 60))
    };
    (1..).zip(&overview.queue).map(line).collect()
}

pub fn todo_line(Todo { content, status }: &Todo) -> String {
    let mark = match status {
        TodoStatus::Pending => '○',
        TodoStatus::InProgress => '◐',
        TodoStatus::Completed => '●',
    };
    format!("{mark} {}", words::headline(content, 70))
}

pub fn entry_row(entry: &Entry) -> [String; 3] {
    let (kind, text) = match &entry.item {
        Item::System { text } => ("system", text.clone()),
        Item::User(content) => ("user", content.text.clone()),
        Item::Reasoning { text, .. } => ("reasoning", text.clone()),
        Item::Reply { text, .. } => ("reply", text.clone()),
        Item::ToolCall(call) => ("tool-call", call_line(call)),
        Item::Hook(_) => ("hook", notice_line(&entry.item).unwrap_or_default()),
        Item::Notice { .. } | Item::ToolsAdded { .. } => ("notice", notice_line(&entry.item).unwrap_or_default()),
    };
    [entry.id.to_string(), kind.into(), words::headline(&text, 60)]
}

/// Up to `limit` lines, each after `margin`.
pub fn indented(text: &str, margin: &str, limit: usize) -> String {
    let more = text.lines().count().checked_sub(limit).filter(|more| *more > 0 && limit > 0);
    let more = more.map(|more| format!("… {more} more lines"));
    text.lines().take(limit).chain(more.as_deref()).map(|line| format!("{margin}{line}\n")).collect()
}

pub fn call_line(call: &CallEntry) -> String {
    format!("{} {}", call.call.name, call.summary).trim_end().into()
}

/// `None` unless Mework itself said it.
pub fn notice_line(item: &Item) -> Option<String> {
    let notice = match item {
        Item::ToolsAdded { tools } => return Some(format!("tools added: {}", words::list(tools))),
        Item::Notice { topic: Some(Topic::PlanOn), .. } => return Some("Plan mode is on".into()),
        Item::Notice { topic: Some(Topic::PlanOff), .. } => return Some("Plan mode is off".into()),
        Item::Notice { topic: Some(Topic::HandOff), .. } => {
            return Some("the model is asked to write notes and hand off".into());
        }
        Item::Notice { passage: Some(passage), .. } => return Some(format!("the model is given {}", passage.title)),
        Item::Hook(HookEntry { name, event, machine, outcome, text, .. }) => {
            let (outcome, colon) = (format!("{outcome:?}").to_lowercase(), if text.is_empty() { "" } else { ": " });
            return Some(format!("hook {name} ({event} · {machine}) {outcome}{colon}{}", text.replace('\n', "\n    ")));
        }
        Item::Notice { text, .. } => text,
        _ => return None,
    };
    let field = |name| notice_field(notice, name);
    let summary = field("summary").unwrap_or(notice);
    Some(match (field("task-id"), field("status")) {
        (Some(task), Some(status)) => format!("{task} {status}: {summary}"),
        (_, Some("files_changed")) => field("result").unwrap_or_default().replace('\n', "; "),
        _ => words::headline(summary, 160),
    })
}

/// System prompts and reasoning are left to `--json`. `result_lines` limits each tool result.
pub fn transcript(entries: &[Arc<Entry>], result_lines: usize) -> String {
    let shown = entries.iter().map(|entry| match &entry.item {
        Item::System { .. } | Item::Reasoning { .. } => String::new(),
        Item::User(content) => format!("\n{}\n", indented(&content.text, "> ", usize::MAX)),
        Item::Reply { text, .. } => format!("{}\n", text.trim_end()),
        Item::Notice { .. } | Item::ToolsAdded { .. } | Item::Hook(_) => {
            format!("• {}\n", notice_line(&entry.item).unwrap_or_default())
        }
        Item::ToolCall(call) => {
            let mark = call.result.as_ref().map_or('…', |result| if result.is_error { '✗' } else { '✓' });
            let result = call.result_for_user().unwrap_or("(no result yet)");
            let machine = call.machine.as_ref().map(|machine| format!(" · {machine}")).unwrap_or_default();
            format!("{mark} {}{machine}\n{}", call_line(call), indented(result, "    ", result_lines))
        }
    });
    shown.collect()
}
