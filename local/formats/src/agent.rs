//! `agents/<name>.md`: a role for subagents.

use crate::{Problem, first_chars, front_matter::Fields};

const MAX_DESCRIPTION_CHARS: usize = 1_000;
const USED: [&str; 5] = ["name", "description", "tools", "disallowedTools", "model"];
const REASONS: [(&str, &str); 6] = [
    ("permissionMode", "a subagent has its parent's level"),
    ("skills", "a subagent has its parent's skills"),
    ("mcpServers", "a subagent has its parent's servers"),
    ("hooks", "hooks are read only from hooks.json and settings.json"),
    ("isolation", "only a workflow's step can have a worktree"),
    ("memory", "a subagent shares the project's memory"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub name: String,
    pub description: String,
    /// As they are written. `None` is all of its parent's.
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Vec<String>,
    /// `None` is its parent's.
    pub model: Option<String>,
    pub system_prompt: String,
    /// What it has that Mework does not act on.
    pub notes: Vec<String>,
}

pub fn parse(file_name: &str, text: &str) -> Result<Agent, Problem> {
    let (fields, body) = Fields::of(text)?;
    let description = fields.text("description").ok_or_else(|| Problem {
        line: 1,
        cause: "its front matter has no description, by which a model would choose it".into(),
    })?;
    let mut notes = fields.notes(&USED, &REASONS);
    if description.chars().count() > MAX_DESCRIPTION_CHARS {
        notes.push(format!("the model is told the first {MAX_DESCRIPTION_CHARS} characters of its description"));
    }
    Ok(Agent {
        name: first_chars(&fields.text("name").unwrap_or(file_name.into()), 64),
        description: first_chars(&description, MAX_DESCRIPTION_CHARS),
        tools: fields.list("tools").filter(|tools| tools.iter().all(|tool| tool != "*")),
        disallowed_tools: fields.list("disallowedTools").unwrap_or_default(),
        model: fields.text("model").filter(|model| model != "inherit"),
        system_prompt: body.trim().into(),
        notes,
    })
}
