//! A call of the timeline, as the editor shows it.

use agent_client_protocol::v1::schema::{
    ToolCall, ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use mework_protocol::{
    address::Machine, ids::ConversationId, settings::is_shell, timeline::CallEntry, words, workspace::Workspace,
};
use serde_json::{Map, Value};

use crate::{
    editor::{fenced, markdown},
    places,
};

/// After a handoff the session goes on in another conversation, which counts its entries afresh.
pub fn id_of(conversation: ConversationId, entry: u32) -> String {
    format!("{conversation}-{entry}")
}

pub fn kind_of(tool: &str) -> ToolKind {
    match tool {
        "read" | "ls" | "skill" => ToolKind::Read,
        "write" | "edit" | "apply_patch" => ToolKind::Edit,
        "find" | "grep" | "lsp" | "web_search" | "tool_search" => ToolKind::Search,
        "web_fetch" => ToolKind::Fetch,
        "plan" | "todo" | "agent_spawn" | "workflow" => ToolKind::Think,
        "exit_plan_mode" => ToolKind::SwitchMode,
        shell if is_shell(shell) => ToolKind::Execute,
        _ => ToolKind::Other,
    }
}

/// `machine` is the call's. `None` if no workspace is there.
pub fn workspace_of<'a>(
    workspaces: &'a [Workspace],
    machine: &str,
    arguments: &Map<String, Value>,
) -> Option<&'a Workspace> {
    let number = arguments.get("workspace").and_then(|number| number.as_u64().or(number.as_str()?.parse().ok()));
    let named = workspaces.get(usize::try_from(number.unwrap_or(1)).ok()?.wrapping_sub(1));
    named.filter(|workspace| workspace.machine == machine)
}

pub fn title_of(tool: &str, subject: &str, machine: Option<&str>) -> String {
    let place = machine.filter(|machine| *machine != "Local").map(|machine| format!(" · {machine}"));
    words::inert(&format!("{tool} {}{}", words::headline(subject, 160), place.unwrap_or_default()))
}

pub fn announced(id: String, entry: &CallEntry, workspaces: &[Workspace]) -> ToolCall {
    let arguments = entry.arguments();
    let workspace = entry.machine.as_deref().and_then(|machine| workspace_of(workspaces, machine, &arguments));
    let named = ["path", "file_path"].iter().find_map(|name| arguments.get(*name)?.as_str());
    let line = arguments.get("start_line").and_then(Value::as_u64).and_then(|line| u32::try_from(line).ok());
    let path = workspace.zip(named).and_then(|(workspace, path)| places::local_path(workspace, path));
    let is_here = entry.machine.is_none() || workspace.is_some_and(|workspace| workspace.host == Machine::Local);
    let mut call = ToolCall::new(id, title_of(&entry.call.name, &entry.summary, entry.machine.as_deref()))
        .kind(kind_of(&entry.call.name))
        .locations(Vec::from_iter(path.map(|path| ToolCallLocation::new(path).line(line))))
        // Editors look for paths in it.
        .raw_input(is_here.then(|| Value::from(arguments)));
    call.update(outcome(entry, workspaces));
    call
}

pub fn ended(id: String, entry: &CallEntry, workspaces: &[Workspace]) -> ToolCallUpdate {
    ToolCallUpdate::new(id, outcome(entry, workspaces))
}

fn outcome(entry: &CallEntry, workspaces: &[Workspace]) -> ToolCallUpdateFields {
    let Some(result) = &entry.result else { return ToolCallUpdateFields::new() };
    let workspace = entry.machine.as_deref().and_then(|machine| workspace_of(workspaces, machine, &entry.arguments()));
    let content = match (&result.diff, workspace) {
        (Some(diff), Some(workspace)) => places::diff(workspace, diff),
        (Some(diff), None) => vec![markdown(fenced("diff", diff))],
        (None, _) => vec![markdown(fenced("", entry.result_for_user().unwrap_or_default()))],
    };
    let status = if result.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    ToolCallUpdateFields::new().status(status).content(content)
}
