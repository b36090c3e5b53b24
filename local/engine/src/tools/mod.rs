//! The built-in tools. Each is declared once, as the type of its arguments: the schema, the description and the
//! checks all come from that type. Parsing a call gives an [`Action`]; [`results`] turns what a host answers into text.

mod action;
pub mod ask;
pub mod direct;
pub mod documents;
mod files;
pub mod images;
pub mod mcp;
pub mod phased;
pub mod plan;
pub mod results;
mod schema;
pub mod served;
mod shell;
mod tasks;

use std::sync::{Arc, LazyLock};

use mework_approvals::{Access, Call, Policy, Verdict, shell::Analysis};
use mework_models::ToolSpec;
use mework_shared::wire::Place;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub use self::action::{Action, ShellAction, TaskAction};
use crate::{Panel, conversation::head::McpTool, prompts::Wording, words};

pub const BOX: &str = "box";
pub const SKILL: &str = "skill";
pub const VERDICT: &str = "verdict";
pub const TASK_DISPATCH: &str = "task_dispatch";
pub const TASK_REVIEW: &str = "task_review";
pub const MAX_NAME_CHARS: usize = 64;

/// What a tool touches, and what it takes for it to be on offer.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Reading,
    Writing,
    Shell,
    Agents,
    /// Off in the built-in preset.
    Workers,
    /// The rest have no switch of their own.
    Tasks,
    GlobalMemory,
    ProjectMemory,
    Skill,
    ToolSearch,
    Mcp,
    Plan,
    ReadNotes,
    HandOff,
    Phase,
    Always,
}

/// The type's doc comment is the tool's description, and its fields' are the parameters'.
trait Arguments: DeserializeOwned + JsonSchema {
    fn into_action(self) -> Result<Action, String>;
}

pub struct Tool {
    pub name: String,
    pub group: Group,
    /// For a tool of an MCP server.
    pub remote: Option<McpTool>,
    description: String,
    parameters: Value,
    parse: fn(Map<String, Value>) -> Result<Action, String>,
}

#[derive(Clone)]
pub struct Parsed {
    pub tool: Arc<Tool>,
    pub action: Action,
    /// Counted from 0.
    pub workspace: usize,
}

/// What brings in the tools that have no switch.
#[derive(Clone, Copy, Default)]
pub struct Occasion {
    pub plans: bool,
    pub hands_off: bool,
    pub has_notes: bool,
    pub loads_skills: bool,
    pub searches_tools: bool,
    pub is_a_phase: bool,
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
            Tool::of::<ask::AskUser>("ask_user", Group::Agents),
            Tool::of::<phased::Dispatch>(TASK_DISPATCH, Group::Workers),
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

pub fn switchable() -> impl Iterator<Item = &'static Arc<Tool>> {
    all().iter().filter(|tool| !tool.group_name().is_empty())
}

/// Always in the order of [`all`], whatever order they were turned on in.
pub fn enabled(panel: &Panel, occasion: Occasion) -> Vec<Arc<Tool>> {
    let is_on = |tool: &Tool| panel.tools.contains(&tool.name);
    let starts_tasks = all().iter().any(|tool| (tool.is_shell() || tool.name == TASK_DISPATCH) && is_on(tool));
    let is_enabled = |tool: &&Arc<Tool>| match tool.group {
        Group::Reading | Group::Writing | Group::Shell | Group::Agents | Group::Workers => is_on(tool),
        Group::Tasks => starts_tasks,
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

/// Providers refuse a history with a name that no tool could have.
pub fn sendable_name(name: &str) -> String {
    let plain = name.chars().take(MAX_NAME_CHARS).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    plain.chain(name.is_empty().then_some('_')).collect()
}

/// The error is for the model: it says what was wrong and how to call the tool.
pub fn parse(among: &[Arc<Tool>], name: &str, arguments: &str, workspaces: usize) -> Result<Parsed, String> {
    let unknown = || words::unknown("tool", name, among.iter().map(|tool| tool.name.as_str()));
    let tool = among.iter().find(|tool| tool.name == name).ok_or_else(unknown)?;
    let invalid = |why: &str| format!("Invalid arguments for {}: {why}", tool.signature());
    let call = mework_models::ToolCall { arguments: arguments.into(), ..Default::default() };
    let mut arguments =
        call.parsed_arguments().map_err(|error| invalid(&format!("they are not a JSON object ({error})")))?;
    if tool.remote.is_some() {
        return Ok(Parsed { tool: tool.clone(), workspace: 0, action: Action::Mcp(arguments) });
    }
    // Models that were trained on strict schemas send null for what they leave out.
    arguments.retain(|_, value| !value.is_null());
    let workspace = match arguments.shift_remove("workspace").map(|number| number.as_u64()) {
        None => 0,
        Some(Some(number)) if (1..=workspaces as u64).contains(&number) => number as usize - 1,
        Some(_) => return Err(invalid(&format!("workspace is a number from 1 to {workspaces}"))),
    };
    Ok(Parsed { tool: tool.clone(), workspace, action: (tool.parse)(arguments).map_err(|why| invalid(&why))? })
}

impl Tool {
    fn of<A: Arguments>(name: &str, group: Group) -> Self {
        let (description, parameters) = schema::of::<A>();
        let parse = |arguments| {
            let typed: A =
                serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| error.to_string())?;
            typed.into_action()
        };
        Self { name: name.into(), group, remote: None, description, parameters, parse }
    }

    /// Its server checks its arguments.
    pub fn of_server(tool: &McpTool) -> Arc<Self> {
        let (name, description, parameters) = (tool.name.clone(), tool.description.clone(), tool.schema.clone());
        Arc::new(Self {
            name,
            group: Group::Mcp,
            remote: Some(tool.clone()),
            description,
            parameters,
            parse: |arguments| Ok(Action::Mcp(arguments)),
        })
    }

    /// For a type that serves several tools.
    fn about(self, subject: &str) -> Self {
        Self { description: self.description.replace("{subject}", subject), ..self }
    }

    pub fn is_shell(&self) -> bool {
        self.group == Group::Shell
    }

    pub fn acts_on_a_workspace(&self) -> bool {
        matches!(self.group, Group::Reading | Group::Writing | Group::Shell)
    }

    pub fn takes_a_workspace(&self) -> bool {
        self.acts_on_a_workspace() || self.group == Group::ProjectMemory
    }

    /// Where its switch is listed. Empty if it has none.
    pub fn group_name(&self) -> &'static str {
        match self.group {
            Group::Reading | Group::Writing => "files",
            Group::Shell => "shell",
            Group::Agents => "agents",
            Group::Workers => "workers",
            _ => "",
        }
    }

    /// Whether even its most harmless call waits for approval at the Manual level.
    pub fn needs_review(&self) -> bool {
        static HARMLESS: LazyLock<Analysis> = LazyLock::new(|| Analysis::anywhere("sh", "true"));
        let access = match self.group {
            Group::Reading => Access::Read(Place::Inside),
            Group::Writing => Access::Write(Place::Inside),
            Group::Shell => Access::Shell(&HARMLESS),
            _ if self.name == TASK_DISPATCH => Access::Beyond(""),
            _ => Access::Free,
        };
        Policy::default().judge(Call { tool: &self.name, access, machine: "", workspace: "" }) != Verdict::Run
    }

    /// `workspace` is there even while there is only one, so that adding another changes no declaration.
    pub fn spec(&self, wording: &Wording) -> ToolSpec {
        let mut parameters = self.parameters.clone();
        if self.takes_a_workspace() {
            parameters["properties"]["workspace"] =
                json!({"type": "integer", "description": "The workspace's number, if there are several. Default: 1."});
        }
        ToolSpec { name: self.name.clone(), description: wording.describe(&self.name, &self.description), parameters }
    }

    /// `read(path, start_line?, end_line?)`
    fn signature(&self) -> String {
        let is_required =
            |name: &str| self.parameters["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let names = self.parameters["properties"].as_object().into_iter().flat_map(Map::keys);
        let names: Vec<String> =
            names.map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" })).collect();
        format!("{}({})", self.name, names.join(", "))
    }
}
