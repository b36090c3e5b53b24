//! The built-in tools. A family's module has all of it: the types of its arguments, from which the schemas and the
//! descriptions come; when each tool is on offer and what it needs approval for; and the [`Action`]s that run a call and
//! recover one. A new family takes its own module, and a line in [`table`].

mod action;
pub mod agents;
pub mod ask;
pub mod direct;
pub mod documents;
mod files;
pub mod images;
pub mod mcp;
pub mod phased;
pub mod plan;
pub mod preview;
#[cfg(test)]
mod reference;
pub mod results;
mod schema;
mod scope;
pub mod served;
mod shell;
pub mod skill;
mod table;
pub mod tasks;
mod web;

use std::{
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use mework_approvals::{Access, Call, Judgement, Policy, shell::Analysis};
use mework_models::ToolSpec;
use mework_protocol::words;
use mework_shared::wire::Place;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub use self::{
    action::Action,
    table::{Occasion, all, enabled, find, is_shell, switchable},
};
use crate::{conversation::head::McpTool, prompts::Wording};

pub const MAX_NAME_CHARS: usize = 64;

/// What a tool touches.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Reading,
    Writing,
    Shell,
    Agents,
    Preview,
    /// Off in the built-in preset.
    Workers,
    /// The rest have no switch of their own.
    Tasks,
    DevServers,
    Web,
    Subagent,
    GlobalMemory,
    ProjectMemory,
    Skill,
    ToolSearch,
    Mcp,
    Plan,
    HandOff,
    Phase,
    Always,
}

/// The type's doc comment is the tool's description, and its fields' are the parameters'.
trait Arguments: DeserializeOwned + JsonSchema + 'static {
    fn into_action(self) -> Result<impl Action, String>;
}

type Parse = fn(Map<String, Value>) -> Result<Arc<dyn Action>, String>;

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub group: Group,
    /// For a tool of an MCP server.
    pub remote: Option<McpTool>,
    /// What a call is judged as, unless its arguments decide that.
    pub access: Access<'static>,
    description: String,
    parameters: Value,
    parse: Parse,
    /// Besides its switch, if it has one.
    condition: Option<Condition>,
    /// Claude Code's name for it, which a hook's matcher may use.
    pub name_in_hooks: Option<&'static str>,
    starts_subagents: bool,
    takes_a_workspace: bool,
}

#[derive(Clone, Copy)]
struct Condition {
    /// For the reference, after "While".
    #[cfg_attr(not(test), expect(dead_code))]
    text: &'static str,
    holds: fn(&Occasion) -> bool,
}

#[derive(Clone)]
pub struct Parsed {
    pub tool: Arc<Tool>,
    pub action: Arc<dyn Action>,
    /// Counted from 0.
    pub workspace: usize,
}

impl Parsed {
    /// What it acts on, in a line.
    pub fn summary(&self) -> String {
        words::headline(&self.action.summary(), 160)
    }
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
    // Their schemas are somebody else's.
    if tool.remote.is_some() || tool.name == agents::STRUCTURED_OUTPUT {
        return Ok(Parsed { tool: tool.clone(), workspace: 0, action: (tool.parse)(arguments)? });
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

fn check_length(name: &str, text: &str, chars: RangeInclusive<usize>) -> Result<(), String> {
    let fits = text.trim().chars().count() >= *chars.start() && text.chars().count() <= *chars.end();
    if fits { Ok(()) } else { Err(format!("{name} has from {} to {} characters", chars.start(), chars.end())) }
}

impl Tool {
    fn of<A: Arguments>(name: &str, group: Group) -> Self {
        let (description, parameters) = schema::of::<A>();
        let parse = |arguments| {
            let typed: A =
                serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| error.to_string())?;
            Ok(Arc::new(typed.into_action()?) as Arc<dyn Action>)
        };
        Self::new(name, group, description, parameters, parse)
    }

    pub fn of_server(tool: &McpTool) -> Arc<Self> {
        let parse = |arguments| Ok(Arc::new(mcp::ServerCall(arguments)) as Arc<dyn Action>);
        let plain = Self::new(&tool.name, Group::Mcp, tool.description.clone(), tool.schema.clone(), parse);
        Arc::new(Self { remote: Some(tool.clone()), access: Access::Mcp, ..plain })
    }

    fn new(name: &str, group: Group, description: String, parameters: Value, parse: Parse) -> Self {
        Self {
            name: name.into(),
            group,
            remote: None,
            access: Access::Free,
            description,
            parameters,
            parse,
            condition: None,
            name_in_hooks: None,
            starts_subagents: false,
            takes_a_workspace: false,
        }
    }

    fn offered_while(self, text: &'static str, holds: fn(&Occasion) -> bool) -> Self {
        Self { condition: Some(Condition { text, holds }), ..self }
    }

    fn known_to_hooks_as(self, name: &'static str) -> Self {
        Self { name_in_hooks: Some(name), ..self }
    }

    fn starting_subagents(self) -> Self {
        Self { starts_subagents: true, ..self }
    }

    fn in_a_workspace(self) -> Self {
        Self { takes_a_workspace: true, ..self }
    }

    /// For a type that serves several tools.
    fn about(self, subject: &str) -> Self {
        Self { description: self.description.replace("{subject}", subject), ..self }
    }

    fn needing(self, access: Access<'static>) -> Self {
        Self { access, ..self }
    }

    pub fn taking(&self, schema: &Map<String, Value>) -> Arc<Self> {
        Arc::new(Self { parameters: mcp::sendable_schema(schema.clone()), ..self.clone() })
    }

    pub fn starts_subagents(&self) -> bool {
        self.starts_subagents
    }

    pub fn is_shell(&self) -> bool {
        self.group == Group::Shell
    }

    pub fn acts_on_a_workspace(&self) -> bool {
        matches!(self.group, Group::Reading | Group::Writing | Group::Shell)
    }

    pub fn takes_a_workspace(&self) -> bool {
        self.takes_a_workspace || self.acts_on_a_workspace()
    }

    fn has_a_switch(&self) -> bool {
        !self.group_name().is_empty()
    }

    fn is_offered(&self, occasion: &Occasion) -> bool {
        let is_on = !self.has_a_switch() || occasion.panel.tools.contains(&self.name);
        is_on && self.condition.is_none_or(|condition| (condition.holds)(occasion))
    }

    /// Where its switch is listed. Empty if it has none.
    pub fn group_name(&self) -> &'static str {
        match self.group {
            Group::Reading | Group::Writing => "files",
            Group::Shell => "shell",
            Group::Agents => "agents",
            Group::Preview => "preview",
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
            _ => self.access,
        };
        Policy::default().judge(Call { tool: &self.name, access, machine: "", workspace: "" }) != Judgement::Run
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
