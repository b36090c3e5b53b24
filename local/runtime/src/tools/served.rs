//! The file and shell tools, as `mework mcp` offers them to other agents. Those agents do their own asking.

use anyhow::Result;
use mework_config::context::Context;
use mework_conversation::prompts::{self, Wording};
use mework_protocol::{
    address::Machine,
    catalog::{Offer, OfferedTool},
    settings::Panel,
    timeline::CallResult,
    workspace::Workspace,
};
use mework_shared::wire::{Place, Scope};
use mework_store::panel::for_workspaces;

use super::direct;
use crate::{
    Runtime,
    turn::call::tool::{self, Group, Tool, action::Direct, table::Tools},
};

fn offered(tools: &Tools, workspaces: &[Workspace]) -> Vec<std::sync::Arc<Tool>> {
    let panel = for_workspaces(Panel::default(), workspaces);
    tools.all().iter().filter(|tool| tool.acts_on_a_workspace() && panel.tools.contains(&tool.name)).cloned().collect()
}

pub async fn offer_tools(runtime: &Runtime, context: &Context, addresses: &[String]) -> Result<Offer> {
    let (workspaces, wording) = (runtime.machines.open_workspaces(context, addresses).await?, Wording::default());
    let places: Vec<String> =
        workspaces.iter().map(|workspace| format!("{} on {}", workspace.path, workspace.machine)).collect();
    let numbered =
        (1..).zip(&places).map(|(number, place)| format!("{number}: {place}")).collect::<Vec<_>>().join("; ");
    let describe = |tool: &std::sync::Arc<Tool>| {
        let spec = tool.spec(&wording);
        let own = if tool.is_shell() {
            wording.say(prompts::SERVED_SHELL, &[("shell", &tool.name)])
        } else {
            spec.description
        };
        let description = format!("{own}\n{}", wording.say(prompts::SERVED_PLACES, &[("workspaces", &numbered)]));
        OfferedTool {
            name: spec.name,
            description,
            parameters: spec.parameters,
            is_read_only: tool.group == Group::Reading,
            is_shell: tool.is_shell(),
        }
    };
    Ok(Offer {
        tools: offered(&runtime.tools, &workspaces).iter().map(describe).collect(),
        instructions: prompts::workspaces(&wording, &workspaces),
        workspaces,
    })
}

/// It waits out a lost link. File tools reach nothing outside the workspaces.
pub async fn run_offered_tool(
    runtime: &Runtime,
    context: &Context,
    workspaces: &[Workspace],
    name: &str,
    arguments: &str,
) -> Result<CallResult> {
    let call = match tool::parse(&offered(&runtime.tools, workspaces), name, arguments, workspaces.len()) {
        Ok(call) => call,
        Err(why) => return Ok(CallResult::error(why)),
    };
    let Some(own) = workspaces.get(call.workspace) else { return Ok(CallResult::error("There is no workspace.")) };
    let host = runtime.hosts.find(&own.host, &context.caller_or(own.ssh_config.as_ref())).await?;
    let scope = Scope {
        allowed: vec![Place::Inside, Place::Protected],
        other_roots: workspaces.iter().filter(|other| other.key == own.key).map(|other| other.path.clone()).collect(),
        ..runtime.machines.scope(own.host == Machine::Local, own.path.clone(), direct::SPILL.parse()?)
    };
    let direct = Direct { host: &host, scope, tool: &call.tool, context };
    Ok(call.action.run_directly(direct).await.unwrap_or_else(CallResult::error))
}
