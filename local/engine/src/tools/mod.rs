//! The built-in tools. Each is declared once, as the type of its arguments: the schema, the description and the
//! checks all come from that type. Parsing a call gives an [`Action`]; [`results`] turns what a host answers into text.

mod direct;
mod files;
mod images;
pub mod results;
mod shell;
mod tasks;

use std::{sync::LazyLock, time::Duration};

use mework_models::ToolSpec;
use mework_shared::{
    HostPath,
    wire::{ChangeKind, Look},
};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{Settings, words};

pub const BOX: &str = "box";

/// A call, understood and checked.
#[derive(Clone, Debug)]
pub enum Action {
    Look(Look),
    Change { path: HostPath, kind: ChangeKind },
    Shell(ShellAction),
    Task(TaskAction),
    Nothing,
}

#[derive(Clone, Debug)]
pub struct ShellAction {
    pub command: String,
    pub timeout: Duration,
    pub in_background: bool,
}

#[derive(Clone, Debug)]
pub enum TaskAction {
    Wait { tasks: Vec<String>, timeout: Duration },
    List,
    Output { task: String, offset: Option<u64> },
    Stop { task: String },
}

#[derive(Clone, Copy, PartialEq)]
enum Group {
    Files,
    Shell,
    /// Present while any shell is.
    Tasks,
    Always,
}

/// The type's doc comment is the tool's description, and its fields' are the parameters'.
trait Arguments: DeserializeOwned + JsonSchema {
    fn into_action(self) -> Result<Action, String>;
}

pub struct Tool {
    pub name: &'static str,
    group: Group,
    description: String,
    parameters: Value,
    parse: fn(Map<String, Value>) -> Result<Action, String>,
}

#[derive(Clone)]
pub struct Parsed {
    pub tool: &'static Tool,
    pub action: Action,
    /// Counted from 0.
    pub workspace: usize,
}

pub fn all() -> &'static [Tool] {
    static ALL: LazyLock<Vec<Tool>> = LazyLock::new(|| {
        vec![
            Tool::of::<files::Ls>("ls", Group::Files),
            Tool::of::<files::Find>("find", Group::Files),
            Tool::of::<files::Grep>("grep", Group::Files),
            Tool::of::<files::Read>("read", Group::Files),
            Tool::of::<files::Write>("write", Group::Files),
            Tool::of::<files::Edit>("edit", Group::Files),
            Tool::of::<shell::Shell>("bash", Group::Shell),
            Tool::of::<shell::Shell>("zsh", Group::Shell),
            Tool::of::<shell::Shell>("sh", Group::Shell),
            Tool::of::<shell::Shell>("powershell", Group::Shell),
            Tool::of::<tasks::Wait>("task_wait", Group::Tasks),
            Tool::of::<tasks::List>("task_list", Group::Tasks),
            Tool::of::<tasks::Output>("task_output", Group::Tasks),
            Tool::of::<tasks::Stop>("task_stop", Group::Tasks),
            Tool::of::<tasks::Notices>(BOX, Group::Always),
        ]
    });
    &ALL
}

pub fn find(name: &str) -> Option<&'static Tool> {
    all().iter().find(|tool| tool.name == name)
}

/// Each workspace adds its machine's usual shell to these.
pub fn default_names() -> Vec<String> {
    all().iter().filter(|tool| tool.group == Group::Files).map(|tool| tool.name.into()).collect()
}

/// Always in the order of [`all`], whatever order they were turned on in.
pub fn enabled(settings: &Settings) -> impl Iterator<Item = &'static Tool> + Clone {
    let is_on = |tool: &Tool| settings.tools.iter().any(|name| name == tool.name);
    let has_shell = all().iter().any(|tool| tool.is_shell() && is_on(tool));
    all().iter().filter(move |tool| match tool.group {
        Group::Files | Group::Shell => is_on(tool),
        Group::Tasks => has_shell,
        Group::Always => true,
    })
}

/// The error is for the model: it says what was wrong and how to call the tool.
pub fn parse(
    among: impl Iterator<Item = &'static Tool> + Clone,
    name: &str,
    arguments: &str,
    workspaces: usize,
) -> Result<Parsed, String> {
    let unknown = || words::unknown("tool", name, among.clone().map(|tool| tool.name));
    let tool = among.clone().find(|tool| tool.name == name).ok_or_else(unknown)?;
    let invalid = |why: &str| format!("Invalid arguments for {}: {why}", tool.signature());
    let call = mework_models::ToolCall { arguments: arguments.into(), ..Default::default() };
    let mut arguments =
        call.parsed_arguments().map_err(|error| invalid(&format!("they are not a JSON object ({error})")))?;
    // Models that were trained on strict schemas send null for what they leave out.
    arguments.retain(|_, value| !value.is_null());
    let workspace = match arguments.shift_remove("workspace").map(|number| number.as_u64()) {
        None => 0,
        Some(Some(number)) if (1..=workspaces as u64).contains(&number) => number as usize - 1,
        Some(_) => return Err(invalid(&format!("workspace is a number from 1 to {workspaces}"))),
    };
    Ok(Parsed { tool, workspace, action: (tool.parse)(arguments).map_err(|why| invalid(&why))? })
}

impl Tool {
    fn of<A: Arguments>(name: &'static str, group: Group) -> Self {
        let mut parameters = SchemaSettings::draft07().into_generator().into_root_schema_for::<A>().to_value();
        let unwrapped = |text: &Value| {
            text.as_str().unwrap_or_default().replace("\n\n", "\0").replace('\n', " ").replace('\0', "\n")
        };
        let description = unwrapped(&parameters["description"]).replace("{shell}", name);
        // The plainest form, which every server's grammar can take: optional is "not required", not "or null".
        let mut properties = parameters["properties"].take().as_object().cloned().unwrap_or_default();
        for property in properties.values_mut() {
            let kind = property["type"].get(0).unwrap_or(&property["type"]).clone();
            let items = property["items"].take();
            *property = json!({"type": kind, "description": unwrapped(&property["description"])});
            if !items.is_null() {
                property["items"] = items;
            }
        }
        let required = parameters.get("required").cloned().unwrap_or(json!([]));
        let parse = |arguments| {
            let typed: A =
                serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| error.to_string())?;
            typed.into_action()
        };
        Self {
            name,
            group,
            description,
            parameters: json!({"type": "object", "properties": properties, "required": required}),
            parse,
        }
    }

    pub fn is_shell(&self) -> bool {
        self.group == Group::Shell
    }

    pub fn acts_on_a_workspace(&self) -> bool {
        matches!(self.group, Group::Files | Group::Shell)
    }

    pub fn spec(&self, workspaces: usize) -> ToolSpec {
        let mut parameters = self.parameters.clone();
        if workspaces > 1 && self.acts_on_a_workspace() {
            parameters["properties"]["workspace"] =
                json!({"type": "integer", "description": "The workspace's number. Default: 1."});
        }
        ToolSpec { name: self.name.into(), description: self.description.clone(), parameters }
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

impl Action {
    /// What it acts on, in a line.
    pub fn summary(&self) -> String {
        use mework_shared::wire::LookKind::{Find, Grep};
        let text = match self {
            Self::Look(Look { path, kind: Find { pattern } | Grep { pattern, .. } }) if path.as_str() == "." => {
                pattern.clone()
            }
            Self::Look(Look { path, kind: Find { pattern } | Grep { pattern, .. } }) => format!("{pattern} in {path}"),
            Self::Look(Look { path, .. }) | Self::Change { path, .. } => path.to_string(),
            Self::Shell(shell) => shell.command.clone(),
            Self::Task(TaskAction::Wait { tasks, .. }) => tasks.join(", "),
            Self::Task(TaskAction::Output { task, .. } | TaskAction::Stop { task }) => task.clone(),
            Self::Task(TaskAction::List) | Self::Nothing => String::new(),
        };
        words::headline(&text, 160)
    }
}
