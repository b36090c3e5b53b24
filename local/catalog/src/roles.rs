//! The agents of the levels' files, as roles.

use std::collections::BTreeSet;

use mework_config::context::Context;
use mework_formats::{
    agent::{self, Agent},
    tool_names,
};
use mework_protocol::{
    catalog::{Other, OtherKind, OtherState},
    settings::{Backend, Panel, Role, SHELLS, USUAL_SHELL, USUAL_TOOLS, built_in_roles},
    written::Written,
};
use mework_shared::wire::Document;

use crate::{
    layout::Holds,
    level::Level,
    read::{Read, Wanted, read_levels},
};

pub const WEB_TOOLS: [&str; 2] = ["web_search", "web_fetch"];
const EVERY_MCP_TOOL: &str = "mcp__*";
/// A subagent has these with no switch, or never.
const NOT_UP_TO_A_ROLE: [&str; 9] = [
    "skill",
    "tool_search",
    "task_output",
    "task_stop",
    "todo",
    "ask_user",
    "exit_plan_mode",
    "agent_spawn",
    "workflow",
];

/// The list of a turn has only the start of each file, so there `role` has no template.
#[derive(Clone)]
pub struct FileRole {
    pub role: Role,
    file_name: String,
}

/// A workspace's agent takes the place of a global one. `listed` gets every file of `reads`, level by level.
fn sort(reads: &[Read]) -> (Vec<FileRole>, Vec<Vec<Other>>) {
    let mut roles: Vec<(FileRole, &Document)> = Vec::new();
    let mut listed = vec![Vec::new(); reads.len()];
    let mut in_order: Vec<(usize, &Read)> = reads.iter().enumerate().collect();
    in_order.sort_by_key(|(_, read)| read.level.workspace.is_none());
    for (at, Read { level, scanned, .. }) in in_order {
        let collections = level.layout().collections.iter().zip(scanned.iter().flat_map(|it| &it.collections));
        for document in collections.filter(|((holds, _), _)| *holds == Holds::Agents).flat_map(|(_, all)| all) {
            let path = &document.file.path;
            let own_name = document.name.rsplit(':').next().unwrap_or_default();
            let agent = match level.parse(&document.file, |text| agent::parse(own_name, text)) {
                Ok(agent) => agent,
                Err(why) => {
                    listed[at].push(Other::left_out(OtherKind::Agent, own_name, path, &why));
                    continue;
                }
            };
            if let Some((_, first)) = roles.iter().find(|(known, _)| known.role.name == agent.name) {
                let why = format!("the one in {} is used instead", level.relative(&first.file.path));
                listed[at].push(Other::left_out(OtherKind::Agent, agent.name, path, &why));
                continue;
            }
            let (role, notes) = role_of(agent);
            let used = Other::new(OtherKind::Agent, &role.name, path, OtherState::Used, &role.description);
            listed[at].push(Other { notes, ..used });
            roles.push((FileRole { role, file_name: document.name.clone() }, document));
        }
    }
    (roles.into_iter().map(|(role, _)| role).collect(), listed)
}

pub fn of(reads: &[Read]) -> Vec<FileRole> {
    sort(reads).0
}

pub(crate) fn listed(reads: &[Read]) -> Vec<Vec<Other>> {
    sort(reads).1
}

/// Read afresh, and the one called `name` whole.
pub async fn with_one_whole(context: &Context, levels: Vec<Level>, name: &str) -> Vec<FileRole> {
    let read = async |file_name: &str| {
        let wanted = Wanted { agents: [file_name.into()].into(), ..Wanted::default() };
        of(&read_levels(context, levels.clone(), &wanted).await)
    };
    let roles = read(name).await;
    match roles.iter().find(|known| known.role.name == name && known.file_name != name) {
        Some(known) => read(&known.file_name).await,
        None => roles,
    }
}

/// A file takes the place of a built-in role, but not of one that the user has set. It makes no role required.
pub fn merged(panel: &Panel, from_files: &[FileRole]) -> Panel {
    let mut merged = Panel { roleless_subagents: !panel.requires_a_role(), ..panel.clone() };
    for FileRole { role, .. } in from_files {
        match merged.roles.iter_mut().find(|known| known.name == role.name) {
            Some(known) if built_in_roles().contains(known) => *known = role.clone(),
            Some(_) => {}
            None => merged.roles.push(role.clone()),
        }
    }
    merged
}

fn role_of(agent: Agent) -> (Role, Vec<String>) {
    let mut notes = agent.notes;
    let mut tools = match &agent.tools {
        Some(written) => tools_of(written, &mut notes),
        None => every_tool().collect(),
    };
    let disallowed = tools_of(&agent.disallowed_tools, &mut notes);
    let is_mcp = |name: &String| name.starts_with("mcp__");
    if disallowed.iter().any(is_mcp) && tools.iter().any(is_mcp) {
        tools.retain(|name| !is_mcp(name));
        notes.push("with an MCP tool in disallowedTools, it gets no MCP tool at all".into());
    }
    tools.retain(|name| !disallowed.contains(name));
    if let Some(model) = agent.model.as_ref().filter(|model| !model.contains('/')) {
        notes.push(format!("if the conversation's provider has no model like {model}, it runs on the conversation's"));
    }
    let has_the_web = WEB_TOOLS.iter().any(|tool| tools.contains(*tool));
    let template = Some(agent.system_prompt).filter(|text| !text.is_empty()).map(|text| Written::System { text });
    let role = Role {
        name: agent.name,
        description: agent.description,
        model: agent.model,
        tools,
        web_search: (!has_the_web).then_some(Backend::None),
        template: template.into_iter().collect(),
    };
    (role, notes)
}

fn every_tool() -> impl Iterator<Item = String> {
    let shells = SHELLS.map(|(name, _)| name);
    USUAL_TOOLS.iter().copied().chain(shells).chain(WEB_TOOLS).chain([EVERY_MCP_TOOL]).map(str::to_owned)
}

/// Both products' names will do.
fn tools_of(written: &[String], notes: &mut Vec<String>) -> BTreeSet<String> {
    let mut tools = BTreeSet::new();
    for text in written {
        let (name, argument) = tool_names::split(text).unwrap_or((text, None));
        match tool_names::ours(name) {
            [] if name.starts_with("mcp__") || every_tool().any(|tool| tool == name) => drop(tools.insert(name.into())),
            [] => notes.push(format!("Mework has no tool like {name}")),
            [tool] if NOT_UP_TO_A_ROLE.contains(tool) => {}
            ours => tools.extend(ours.iter().map(|tool| (*tool).to_owned())),
        }
        if name == "Bash" || name == USUAL_SHELL {
            tools.extend(SHELLS.map(|(shell, _)| shell).into_iter().chain([USUAL_SHELL]).map(str::to_owned));
        }
        notes.extend(argument.map(|_| format!("{text} counts as {name}; only rules can narrow a tool")));
    }
    tools
}
