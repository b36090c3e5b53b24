//! Every built-in tool, and when each is on offer.

use std::sync::{Arc, LazyLock};

use mework_approvals::Access;

use super::{
    AGENT_SPAWN, BOX, FORK, Group, PREVIEW_START, SKILL, STRUCTURED_OUTPUT, TASK_DISPATCH, TASK_REVIEW, Tool, VERDICT,
    WORKFLOW, agents, ask, documents, files, mcp, phased, plan, preview, shell, tasks, web,
};
use crate::Panel;

const NEED_VISION: [&str; 2] = ["preview_screenshot", "preview_upload_image"];

/// What brings in the tools that have no switch, or keeps out one that is on.
#[derive(Clone, Copy, Default)]
pub struct Occasion {
    pub plans: bool,
    pub hands_off: bool,
    pub has_notes: bool,
    pub loads_skills: bool,
    pub searches_tools: bool,
    pub searches_the_web: bool,
    pub fetches_pages: bool,
    pub sees_images: bool,
    pub is_a_phase: bool,
    pub is_a_subagent: bool,
    pub is_forked: bool,
}

pub fn all() -> &'static [Arc<Tool>] {
    const NOTE: &str = "handoff note, which a fresh conversation gets in place of this one's history";
    const GLOBAL: &str = "document of global memory, which holds what is true of the user in every project";
    const PROJECT: &str =
        "document of project memory, which holds what later conversations in this workspace should know";
    static ALL: LazyLock<Vec<Arc<Tool>>> = LazyLock::new(|| {
        let tools = [
            Tool::of::<files::Ls>("ls", Group::Reading),
            Tool::of::<files::Find>("find", Group::Reading),
            Tool::of::<files::Grep>("grep", Group::Reading),
            Tool::of::<files::Read>("read", Group::Reading),
            Tool::of::<files::Write>("write", Group::Writing),
            Tool::of::<files::Edit>("edit", Group::Writing),
            Tool::of::<shell::Shell>("bash", Group::Shell).about("bash"),
            Tool::of::<shell::Shell>("zsh", Group::Shell).about("zsh"),
            Tool::of::<shell::Shell>("sh", Group::Shell).about("sh"),
            Tool::of::<shell::Shell>("powershell", Group::Shell).about("PowerShell"),
            Tool::of::<agents::Spawn>(AGENT_SPAWN, Group::Agents).needing(Access::Delegates),
            Tool::of::<agents::Workflow>(WORKFLOW, Group::Agents)
                .needing(Access::Beyond("sets many subagents to work")),
            Tool::of::<agents::Fork>(FORK, Group::Agents).needing(Access::Confirmed("starts a separate conversation")),
            Tool::of::<ask::AskUser>("ask_user", Group::Agents),
            Tool::of::<web::Search>("web_search", Group::WebSearch)
                .needing(Access::Beyond("sends this to a search service")),
            Tool::of::<web::Fetch>("web_fetch", Group::WebFetch).needing(Access::Beyond("reaches the web")),
            Tool::of::<preview::Start>(PREVIEW_START, Group::DevServers)
                .needing(Access::Beyond("opens a running server")),
            Tool::of::<preview::Stop>("preview_stop", Group::DevServers).needing(Access::Beyond("ends a dev server")),
            Tool::of::<preview::List>("preview_list", Group::DevServers),
            Tool::of::<preview::Logs>("preview_logs", Group::Preview),
            Tool::of::<preview::Snapshot>("preview_snapshot", Group::Preview),
            Tool::of::<preview::Inspect>("preview_inspect", Group::Preview),
            Tool::of::<preview::Resize>("preview_resize", Group::Preview),
            Tool::of::<preview::Console>("preview_console_logs", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Network>("preview_network", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Screenshot>("preview_screenshot", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Click>("preview_click", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Fill>("preview_fill", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Evaluate>("preview_eval", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Dialog>("preview_dialog", Group::Preview).needing(Access::Page),
            Tool::of::<preview::Upload>("preview_upload_image", Group::Preview).needing(Access::Page),
            Tool::of::<phased::Dispatch>(TASK_DISPATCH, Group::Workers)
                .needing(Access::Beyond("sets another worker to work")),
            Tool::of::<phased::Review>(TASK_REVIEW, Group::Workers),
            Tool::of::<tasks::Wait>("task_wait", Group::Tasks),
            Tool::of::<tasks::List>("task_list", Group::Tasks),
            Tool::of::<tasks::Output>("task_output", Group::Tasks),
            Tool::of::<tasks::Stop>("task_stop", Group::Tasks),
            Tool::of::<tasks::Notices>(BOX, Group::Always),
            Tool::of::<documents::Read>("read_global_memory", Group::GlobalMemory).about(GLOBAL),
            Tool::of::<documents::Create>("create_global_memory", Group::GlobalMemory).about(GLOBAL),
            Tool::of::<documents::Edit>("edit_global_memory", Group::GlobalMemory).about(GLOBAL),
            Tool::of::<documents::Read>("read_project_memory", Group::ProjectMemory).about(PROJECT),
            Tool::of::<documents::Create>("create_project_memory", Group::ProjectMemory).about(PROJECT),
            Tool::of::<documents::Edit>("edit_project_memory", Group::ProjectMemory).about(PROJECT),
            Tool::of::<mcp::LoadSkill>(SKILL, Group::Skill),
            Tool::of::<mcp::ToolSearch>("tool_search", Group::ToolSearch),
            Tool::of::<plan::Plan>("plan", Group::Plan),
            Tool::of::<plan::Exit>("exit_plan_mode", Group::Plan),
            Tool::of::<documents::Read>("read_handoff_note", Group::ReadNotes).about(NOTE),
            Tool::of::<documents::Create>("create_handoff_note", Group::HandOff).about(NOTE),
            Tool::of::<documents::Edit>("edit_handoff_note", Group::HandOff).about(NOTE),
            Tool::of::<documents::HandOff>("handoff", Group::HandOff),
            Tool::of::<agents::Progress>("report_progress", Group::Subagent),
            Tool::of::<agents::Output>(STRUCTURED_OUTPUT, Group::Subagent),
            Tool::of::<phased::Transition>("transition", Group::Phase),
            Tool::of::<phased::Verdict>(VERDICT, Group::Phase),
        ];
        tools.map(Arc::new).into()
    });
    &ALL
}

pub fn find(name: &str) -> Option<&'static Arc<Tool>> {
    all().iter().find(|tool| tool.name == name)
}

pub fn is_shell(name: &str) -> bool {
    find(name).is_some_and(|tool| tool.is_shell())
}

pub fn switchable() -> impl Iterator<Item = &'static Arc<Tool>> {
    all().iter().filter(|tool| !tool.group_name().is_empty())
}

/// Always in the order of [`all`], whatever order they were turned on in.
pub fn enabled(panel: &Panel, occasion: Occasion) -> Vec<Arc<Tool>> {
    let is_on = |tool: &Tool| panel.tools.contains(&tool.name);
    let previews = all().iter().any(|tool| tool.group == Group::Preview && is_on(tool));
    let starts_tasks = |tool: &Tool| tool.is_shell() || tool.starts_subagents() || tool.name == TASK_DISPATCH;
    let has_tasks = previews || all().iter().any(|tool| starts_tasks(tool) && is_on(tool));
    let is_enabled = |tool: &&Arc<Tool>| match tool.group {
        _ if tool.name == FORK && occasion.is_forked => false,
        _ if NEED_VISION.contains(&&*tool.name) && !occasion.sees_images => false,
        Group::Reading | Group::Writing | Group::Shell | Group::Agents | Group::Preview | Group::Workers => is_on(tool),
        Group::DevServers => previews,
        Group::Tasks => has_tasks,
        Group::WebSearch => occasion.searches_the_web,
        Group::WebFetch => occasion.fetches_pages,
        Group::Subagent => occasion.is_a_subagent,
        Group::Phase => occasion.is_a_phase,
        Group::GlobalMemory => panel.memory.global,
        Group::ProjectMemory => panel.memory.project,
        Group::Skill => occasion.loads_skills,
        Group::ToolSearch => occasion.searches_tools,
        Group::Plan => occasion.plans,
        Group::ReadNotes => occasion.hands_off || occasion.has_notes,
        Group::HandOff => occasion.hands_off,
        Group::Always | Group::Mcp => true,
    };
    all().iter().filter(is_enabled).cloned().collect()
}
