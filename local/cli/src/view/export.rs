//! A whole conversation as a Markdown document.

use mework_protocol::{timeline::Item, view::View, words};

use super::timeline;

pub fn markdown(view: &View) -> String {
    let record = &view.overview.record;
    let entries = view.timeline.iter().map(|entry| match &entry.item {
        Item::System { text } => format!("## System\n\n{}", fenced(text)),
        Item::User(content) => format!("## User\n\n{}", content.text.trim()),
        Item::Reasoning { text, .. } => format!("## Reasoning\n\n{}", text.trim()),
        Item::Reply { text, .. } => format!("## Model\n\n{}", text.trim()),
        Item::Notice { text, .. } => format!("## Notice\n\n{}", fenced(text)),
        Item::Hook(_) => format!("## Hook\n\n{}", fenced(&timeline::notice_line(&entry.item).unwrap_or_default())),
        Item::ToolsAdded { tools } => format!("## Tools added\n\n{}", words::list(tools)),
        Item::ToolCall(call) => {
            let machine = call.machine.as_ref().map(|machine| format!(" on {machine}")).unwrap_or_default();
            let result = call.result.as_ref().map_or("(no result yet)", |result| &result.content.text);
            format!("## Call: {}{machine}\n\n{}\n\n{}", call.call.name, fenced(&call.call.arguments), fenced(result))
        }
    });
    let head = format!("# {}\n\n{}", record.title, timeline::heading(&view.overview));
    let plan = view.plan.iter().map(|plan| format!("## Plan\n\n{}", fenced(plan)));
    [head].into_iter().chain(entries).chain(plan).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// The fence is longer than any in the text.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
