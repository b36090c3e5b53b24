//! The tools for a shelf of named Markdown documents with an index: memory, and the notes of a handoff.

mod memory;

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::documents::{DocumentAction, content};
use mework_protocol::timeline::CallResult;
use mework_shared::Ticket;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Family, Group, Tool, action::Action},
};

const WRITING: Family = Family { name: "memory", about: "save what later conversations should know" };
const NOTE: &str = "handoff note, which a fresh conversation gets in place of this one's history";
const GLOBAL: &str = "document of global memory, which holds what is true of the user in every project";
const PROJECT: &str = "document of project memory, which holds what later conversations in this workspace should know";

pub fn memory_tools() -> Vec<Tool> {
    let global = shelf("global_memory", Group::GlobalMemory, GLOBAL)
        .map(|tool| tool.offered_while("`memory.global` is on", |now| now.panel.memory.global));
    let project = shelf("project_memory", Group::ProjectMemory, PROJECT)
        .map(|tool| tool.offered_while("`memory.project` is on", |now| now.panel.memory.project).in_a_workspace());
    let defer_writing = |tool: Tool| if tool.name.starts_with("read_") { tool } else { tool.deferred_as(WRITING) };
    global.into_iter().chain(project).map(defer_writing).collect()
}

pub fn handoff_tools() -> Vec<Tool> {
    let [read, create, edit] = shelf("handoff_note", Group::HandOff, NOTE);
    let read =
        read.offered_while("a handoff is due, or there are notes from one", |now| now.hands_off || now.has_notes);
    let others = [create, edit, Tool::of::<HandOff>("handoff", Group::HandOff)];
    [read].into_iter().chain(others.map(|tool| tool.offered_while("a handoff is due", |now| now.hands_off))).collect()
}

fn shelf(name: &str, group: Group, subject: &str) -> [Tool; 3] {
    [
        Tool::of::<Read>(&format!("read_{name}"), group).about(subject),
        Tool::of::<Create>(&format!("create_{name}"), group).about(subject),
        Tool::of::<Edit>(&format!("edit_{name}"), group).about(subject),
    ]
}

const MAX_NAME_CHARS: usize = 120;
const MAX_DESCRIPTION_CHARS: usize = 300;

/// Reads one {subject}.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// Its name, as in the index.
    name: String,
}

impl Arguments for Read {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(DocumentAction::Read { name: name(&self.name)? })
    }
}

/// Creates one {subject}, and lists it in the index. It never overwrites.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Create {
    /// A short file name, such as `next-steps`.
    name: String,
    /// Markdown.
    content: String,
    /// One line for the index, which says when it is worth reading.
    description: String,
}

impl Arguments for Create {
    fn into_action(self) -> Result<impl Action, String> {
        let name = name(&self.name)?;
        let content = content(self.content)?;
        let description = description(&self.description)?;
        Ok(DocumentAction::Create { name, content, description })
    }
}

/// Replaces text in one {subject}.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    /// Its name, as in the index.
    name: String,
    /// The exact text to replace. It must occur once.
    old_text: String,
    /// What to put in its place.
    new_text: String,
    /// Its line in the index from now on.
    description: String,
}

impl Arguments for Edit {
    fn into_action(self) -> Result<impl Action, String> {
        let name = name(&self.name)?;
        let description = description(&self.description)?;
        let old_text = content(self.old_text)?;
        let new_text = self.new_text;
        Ok(DocumentAction::Edit { name, old_text, new_text, description })
    }
}

/// Ends this conversation's work and starts a fresh one, which has your handoff notes and nothing else. Call it last.
#[derive(Deserialize, JsonSchema)]
pub struct HandOff {}

impl Arguments for HandOff {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(self)
    }
}

/// It must be a file's name on every system.
fn name(text: &str) -> Result<String, String> {
    let ending = text.len().saturating_sub(3);
    let name =
        text.split_at_checked(ending).filter(|(_, end)| end.eq_ignore_ascii_case(".md")).map_or(text, |(name, _)| name);
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_port = ["COM", "LPT"]
        .iter()
        .filter_map(|kind| stem.strip_prefix(kind))
        .any(|rest| matches!(rest.as_bytes(), [b'1'..=b'9']));
    let why = match name {
        _ if name.is_empty() || name.chars().count() + 3 > MAX_NAME_CHARS => "it has 1 to 120 characters with its .md",
        _ if name.contains(|c: char| c.is_control() || r#"/\:<>"|?*"#.contains(c)) || name.contains("..") => {
            r#"it has no .., no control character and none of / \ : < > " | ? *"#
        }
        _ if name.starts_with('.') || name.ends_with(['.', ' ']) => {
            "it can't start with a dot, or end in a dot or a space"
        }
        _ if is_port || ["CON", "PRN", "AUX", "NUL"].contains(&&*stem) => "Windows keeps that name for a device",
        _ => return Ok(name.into()),
    };
    Err(format!("the name won't do: {why}"))
}

fn description(text: &str) -> Result<String, String> {
    match text.split_whitespace().collect::<Vec<_>>().join(" ") {
        line if (1..=MAX_DESCRIPTION_CHARS).contains(&line.chars().count()) => Ok(line),
        _ => Err(format!("description has 1 to {MAX_DESCRIPTION_CHARS} characters")),
    }
}

impl Action for DocumentAction {
    fn summary(&self) -> String {
        self.name().into()
    }

    fn has_effects(&self, _: &Tool) -> bool {
        !matches!(self, Self::Read { .. })
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        match running.parsed.tool.group {
            Group::GlobalMemory => memory::use_memory(running, self, true).boxed(),
            Group::ProjectMemory => memory::use_memory(running, self, false).boxed(),
            _ => async { Ok(running.turn.conversation().use_notes(self)?) }.boxed(),
        }
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async move {
            if running.parsed.tool.group != Group::ProjectMemory {
                return Err(Halt::interrupted());
            }
            memory::recall(running, running.host_if_up()?, ticket, mework_conversation::prompts::NOT_RUN_INTERRUPTED)
                .await
        }
        .boxed()
    }
}

impl Action for HandOff {
    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async { hand_off(running) }.boxed()
    }
}

fn hand_off(running: &Running<'_>) -> Result<CallResult, Halt> {
    if running.turn.conversation().state().notes().is_empty() {
        return Err(Halt::told("Refused: there are no notes to hand over. Write them with create_handoff_note."));
    }
    if let Some(delegates) = running.turn.conversation().state().delegates() {
        return Err(Halt::told(format!(
            "Refused: these report to this conversation: {delegates}. Wait with task_wait, or end them with task_stop."
        )));
    }
    running.turn.begin_handoff();
    Ok(CallResult::ok("A fresh conversation takes over."))
}
