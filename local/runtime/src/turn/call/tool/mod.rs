//! What a tool is: its declaration, when it is on offer, and how a call to it is understood.

pub mod action;
pub mod normalise;
pub mod remote;
mod schema;
pub mod table;

use std::{
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use mework_approvals::{Access, Call, Judgement, Policy, shell::Analysis};
use mework_conversation::{head::McpTool, known_tools, prompts::Wording};
use mework_formats::tool_names;
use mework_models::ToolSpec;
use mework_protocol::{settings::Panel, words};
use mework_shared::wire::Place;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use self::{action::Action, remote::sendable_schema};

/// What a tool touches.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Reading,
    Writing,
    LanguageServers,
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
pub trait Arguments: DeserializeOwned + JsonSchema + 'static {
    fn into_action(self) -> Result<impl Action, String>;
}

pub type Parse = Arc<dyn Fn(Map<String, Value>) -> Result<Arc<dyn Action>, String> + Send + Sync>;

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
    /// With tool discovery, its schema is sent only once the model asks for this.
    pub family: Option<Family>,
    /// Takes another product's arguments for the same thing, where a new name is not enough.
    translate: Option<Translate>,
    follows_other_switches: bool,
    starts_subagents: bool,
    starts_tasks: bool,
    runs_commands: bool,
    takes_a_workspace: bool,
}

pub type Translate = fn(&mut Map<String, Value>) -> Result<(), String>;

/// Tools that are rarely used, and then together.
#[derive(Clone, Copy, PartialEq)]
pub struct Family {
    pub name: &'static str,
    pub about: &'static str,
}

#[derive(Clone, Copy)]
struct Condition {
    /// For the reference, after "While".
    text: &'static str,
    holds: fn(&Occasion) -> bool,
}

#[derive(Clone)]
pub struct Parsed {
    pub tool: Arc<Tool>,
    pub action: Arc<dyn Action>,
    /// As they were understood. Cards and hooks get these.
    pub arguments: Arc<Map<String, Value>>,
    /// Counted from 0.
    pub workspace: usize,
}

impl Parsed {
    /// What it acts on, in a line.
    pub fn summary(&self) -> String {
        words::headline(&self.action.summary(), 160)
    }
}

/// The error is for the model: it says what was wrong and how to call the tool.
pub fn parse(among: &[Arc<Tool>], name: &str, arguments: &str, workspaces: usize) -> Result<Parsed, String> {
    let unknown = || words::unknown("tool", name, among.iter().map(|tool| tool.name.as_str()));
    let tool = named(among, name).ok_or_else(unknown)?;
    let invalid = |why: &str| format!("Invalid arguments for {}: {why}", tool.signature());
    let call = mework_models::ToolCall { arguments: normalise::unquoted(arguments), ..Default::default() };
    let mut arguments =
        call.parsed_arguments().map_err(|error| invalid(&format!("they are not a JSON object ({error})")))?;
    // Their schemas are somebody else's.
    if tool.remote.is_some() || tool.name == known_tools::STRUCTURED_OUTPUT {
        let action = (tool.parse)(arguments.clone())?;
        return Ok(Parsed { tool: tool.clone(), workspace: 0, action, arguments: arguments.into() });
    }
    normalise::arguments(&mut arguments, &tool.parameters, tool.translate).map_err(|why| invalid(&why))?;
    let understood = Arc::new(arguments.clone());
    let workspace = match arguments.shift_remove("workspace").map(|number| number.as_u64()) {
        None => 0,
        Some(Some(number)) if (1..=workspaces as u64).contains(&number) => number as usize - 1,
        Some(_) => return Err(invalid(&format!("workspace is a number from 1 to {workspaces}"))),
    };
    let action = (tool.parse)(arguments).map_err(|why| invalid(&why))?;
    Ok(Parsed { tool: tool.clone(), workspace, action, arguments: understood })
}

/// Another case will do, or Claude Code's name, unless that leaves a choice.
pub fn named<'a>(among: &'a [Arc<Tool>], name: &str) -> Option<&'a Arc<Tool>> {
    let only = |fits: &dyn Fn(&Tool) -> bool| {
        let mut alike = among.iter().filter(|tool| fits(tool));
        alike.next().filter(|_| alike.next().is_none())
    };
    let exact = among.iter().find(|tool| tool.name == name);
    exact
        .or_else(|| only(&|tool| tool.name.eq_ignore_ascii_case(name)))
        .or_else(|| only(&|tool| tool_names::theirs(&tool.name).any(|theirs| theirs == name) && !tool.is_shell()))
}

pub fn check_length(name: &str, text: &str, chars: RangeInclusive<usize>) -> Result<(), String> {
    let fits = text.trim().chars().count() >= *chars.start() && text.chars().count() <= *chars.end();
    if fits { Ok(()) } else { Err(format!("{name} has from {} to {} characters", chars.start(), chars.end())) }
}

impl Tool {
    pub fn of<A: Arguments>(name: &str, group: Group) -> Self {
        Self::with(name, group, |arguments: A| Ok(Arc::new(arguments.into_action()?)))
    }

    /// For a tool whose calls need more than their arguments.
    pub fn with<A: DeserializeOwned + JsonSchema>(
        name: &str,
        group: Group,
        into_action: impl Fn(A) -> Result<Arc<dyn Action>, String> + Send + Sync + 'static,
    ) -> Self {
        let (description, parameters) = schema::of::<A>();
        let parse = move |arguments| {
            into_action(serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| error.to_string())?)
        };
        Self::new(name, group, description, parameters, Arc::new(parse))
    }

    pub fn of_server(tool: &McpTool, parse: Parse) -> Self {
        let plain = Self::new(&tool.name, Group::Mcp, tool.description.clone(), tool.schema.clone(), parse);
        Self { remote: Some(tool.clone()), access: Access::Mcp, ..plain }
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
            family: None,
            translate: None,
            follows_other_switches: false,
            starts_subagents: false,
            starts_tasks: false,
            runs_commands: false,
            takes_a_workspace: false,
        }
    }

    pub fn offered_while(self, text: &'static str, holds: fn(&Occasion) -> bool) -> Self {
        Self { condition: Some(Condition { text, holds }), ..self }
    }

    pub fn deferred_as(self, family: Family) -> Self {
        Self { family: Some(family), ..self }
    }

    pub fn translating(self, translate: Translate) -> Self {
        Self { translate: Some(translate), ..self }
    }

    pub fn without_a_switch(self) -> Self {
        Self { follows_other_switches: true, ..self }
    }

    pub fn starting_subagents(self) -> Self {
        Self { starts_subagents: true, ..self }
    }

    pub fn starting_tasks(self) -> Self {
        Self { starts_tasks: true, ..self }
    }

    pub fn running_commands(self) -> Self {
        Self { runs_commands: true, ..self }
    }

    pub fn in_a_workspace(self) -> Self {
        Self { takes_a_workspace: true, ..self }
    }

    /// For a type that serves several tools.
    pub fn about(self, subject: &str) -> Self {
        Self { description: self.description.replace("{subject}", subject), ..self }
    }

    pub fn needing(self, access: Access<'static>) -> Self {
        Self { access, ..self }
    }

    pub fn taking(&self, schema: &Map<String, Value>) -> Arc<Self> {
        Arc::new(Self { parameters: sendable_schema(schema.clone()), ..self.clone() })
    }

    pub fn starts_subagents(&self) -> bool {
        self.starts_subagents
    }

    /// With it on, a model may have work in the background to wait for.
    pub fn starts_tasks(&self) -> bool {
        self.starts_tasks || self.starts_subagents || matches!(self.group, Group::Shell | Group::Preview)
    }

    pub fn runs_commands(&self) -> bool {
        self.runs_commands || self.is_shell()
    }

    /// When it is on offer, apart from its switch. It completes "While".
    pub fn condition(&self) -> Option<&'static str> {
        self.condition.map(|condition| condition.text)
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

    pub fn has_a_switch(&self) -> bool {
        !self.group_name().is_empty()
    }

    pub fn is_offered(&self, occasion: &Occasion) -> bool {
        let is_on = !self.has_a_switch() || occasion.panel.tools.contains(&self.name);
        is_on && self.condition.is_none_or(|condition| (condition.holds)(occasion))
    }

    /// Where its switch is listed. Empty if it has none.
    pub fn group_name(&self) -> &'static str {
        match self.group {
            _ if self.follows_other_switches => "",
            Group::Reading | Group::Writing | Group::LanguageServers => "files",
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

    /// `workspace` is there even while there is only one, so that adding another changes no declaration. The system
    /// prompt explains it when there are several.
    pub fn spec(&self, wording: &Wording) -> ToolSpec {
        let mut parameters = self.parameters.clone();
        if self.takes_a_workspace() {
            parameters["properties"]["workspace"] = json!({"type": "integer"});
        }
        ToolSpec { name: self.name.clone(), description: wording.describe(&self.name, &self.description), parameters }
    }

    /// `read(path, start_line?, end_line?)`
    pub fn signature(&self) -> String {
        let is_required =
            |name: &str| self.parameters["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let names = self.parameters["properties"].as_object().into_iter().flat_map(Map::keys);
        let names: Vec<String> =
            names.map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" })).collect();
        format!("{}({})", self.name, names.join(", "))
    }
}

/// What brings in the tools that have no switch, or keeps out one that is on.
pub struct Occasion<'a> {
    pub tools: &'a [Arc<Tool>],
    pub panel: &'a Panel,
    pub plans: bool,
    pub hands_off: bool,
    pub has_notes: bool,
    pub loads_skills: bool,
    pub searches_tools: bool,
    pub searches_the_web: bool,
    pub fetches_pages: bool,
    pub sees_images: bool,
    pub knows_patches: bool,
    pub has_a_language_server: bool,
    pub is_a_phase: bool,
    pub is_a_subagent: bool,
    pub is_forked: bool,
}

impl Occasion<'_> {
    pub fn has_one_on(&self, is_wanted: impl Fn(&Tool) -> bool) -> bool {
        self.tools.iter().any(|tool| is_wanted(tool) && self.panel.tools.contains(&tool.name))
    }
}
