//! How an entry of the timeline looks.

use mework_protocol::{
    attached,
    timeline::{Entry, HookEntry, HookOutcome, Item, Topic, notice_field},
    words,
};

use super::call;
use crate::text::{
    line::{Line, hang},
    markdown,
    style::{ACCENT, CAUTION, DIM, PLAIN, Tint},
    wrap,
};

const MESSAGE_ROWS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Brief,
    Whole,
}

/// Empty for an entry that is not for people.
pub fn lines(entry: &Entry, detail: Detail, width: usize) -> Vec<Line> {
    let room = width.saturating_sub(2);
    match (&entry.item, detail) {
        (Item::System { .. }, _) | (Item::ToolsAdded { .. }, Detail::Brief) => Vec::new(),
        (Item::User(content), _) => message(&content.text, detail, width),
        (Item::Reply { text, .. }, _) => hang(reply_mark(), markdown::lines(text, room)),
        (Item::Reasoning { text, .. }, Detail::Whole) => {
            hang(Line::dim("∴ "), wrap::text(text.trim(), DIM.italic(), room))
        }
        (Item::Reasoning { text, .. }, Detail::Brief) => Vec::from_iter(thought(text, width)),
        (Item::ToolCall(call), _) => call::lines(call, None, detail, width),
        (Item::ToolsAdded { tools }, Detail::Whole) => remark(&format!("Tools added: {}", words::list(tools)), width),
        (Item::Hook(hook), _) => of_hook(hook, detail, width),
        (Item::Notice { .. }, _) => notice(&entry.item, detail, width),
    }
}

pub fn reply_mark() -> Line {
    Line::plain("● ")
}

/// The first line of a model's reasoning.
pub fn thought(text: &str, width: usize) -> Option<Line> {
    let first = text.lines().map(|line| line.trim_matches(['*', '#', ' '])).find(|line| !line.is_empty())?;
    Some(Line::dim("∴ ").with(&first.replace("**", ""), DIM.italic()).cut(width))
}

/// Also for a command that the user has entered.
pub fn message(text: &str, detail: Detail, width: usize) -> Vec<Line> {
    let (typed, files) = attached::split(text);
    let room = width.saturating_sub(2);
    let mut rows = wrap::text(typed.trim(), PLAIN, room);
    if detail == Detail::Brief && rows.len() > MESSAGE_ROWS + 1 {
        let hidden = rows.split_off(MESSAGE_ROWS).len();
        rows.push(call::more_lines(hidden));
    }
    if !files.is_empty() {
        let names: Vec<&str> = files.iter().map(|file| file.name).collect();
        rows.extend(wrap::text(&format!("Attached: {}", words::list(&names)), DIM, room));
    }
    hang(Line::of("› ", ACCENT.bold()), rows).into_iter().map(|row| row.filled(Tint::Message.colour())).collect()
}

pub fn remark(text: &str, width: usize) -> Vec<Line> {
    hang(Line::dim("• "), wrap::text(text, DIM, width.saturating_sub(2)))
}

fn of_hook(
    HookEntry { name, event, machine, outcome, text, .. }: &HookEntry,
    detail: Detail,
    width: usize,
) -> Vec<Line> {
    let (what, style) = match outcome {
        HookOutcome::Passed if text.is_empty() && detail == Detail::Brief => return Vec::new(),
        HookOutcome::Passed => ("passed", DIM),
        HookOutcome::Rewrote => ("rewrote", DIM),
        HookOutcome::Blocked => ("blocked", CAUTION),
        HookOutcome::Halted => ("halted", CAUTION),
        HookOutcome::Failed => ("failed", CAUTION),
    };
    let said = format!("Hook {name} ({event} · {machine}) {what}\n{text}");
    hang(Line::of("• ", style), wrap::text(&said, style, width.saturating_sub(2)))
}

/// A notice is written for the model, so it is told in other words, or not at all.
fn notice(item: &Item, detail: Detail, width: usize) -> Vec<Line> {
    let Item::Notice { text, topic, passage } = item else { return Vec::new() };
    let field = |name| notice_field(text, name).unwrap_or_default();
    let said = match (topic, passage, field("status")) {
        (Some(Topic::PlanOn), ..) => "Plan mode is on.".into(),
        (Some(Topic::PlanOff), ..) => "Plan mode is off.".into(),
        (Some(Topic::HandOff), ..) => "The model is asked to write notes and hand off.".into(),
        (_, Some(passage), _) => format!("The model is given {}.", passage.title),
        (.., status) if !field("task-id").is_empty() => format!("{} {status}: {}", field("task-id"), field("summary")),
        (.., "new_errors") => "A language server has found new errors.".into(),
        _ if detail == Detail::Brief => return Vec::new(),
        (.., "files_changed") => "Files have changed since the model read them.".into(),
        (.., "undone") => "You undid changes.".into(),
        (.., "redone") => "You took back an undo.".into(),
        (.., "hook") => "A hook added to the context.".into(),
        _ => return Vec::new(),
    };
    let mut lines = remark(&said, width);
    if detail == Detail::Whole {
        lines.extend(call::output(field("result"), detail, width));
    }
    lines
}
