//! `skills/<folder>/SKILL.md`, and `commands/<name>.md`, which is a skill of one file.

use crate::{Problem, first_chars, front_matter::Fields};

const MAX_TRIGGER_CHARS: usize = 2_000;
const USED: [&str; 7] =
    ["name", "description", "when_to_use", "disable-model-invocation", "user-invocable", "argument-hint", "arguments"];
const REASONS: [(&str, &str); 8] = [
    ("allowed-tools", "a skill's calls are judged like any others"),
    ("disallowed-tools", "write a deny rule instead"),
    ("model", "a skill runs on the conversation's model"),
    ("effort", "a skill runs at the conversation's effort"),
    ("context", "a skill runs in the conversation itself"),
    ("agent", "a skill runs in the conversation itself"),
    ("hooks", "hooks are read only from hooks.json and settings.json"),
    ("paths", "the model chooses a skill by its description"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    /// For people. A model goes by the folder's name.
    pub label: String,
    /// Tells a model when to use it.
    pub trigger: String,
    pub body: String,
    pub is_for_the_model: bool,
    /// `/NAME` runs it.
    pub is_for_the_user: bool,
    /// What to type after `/NAME`.
    pub argument_hint: Option<String>,
    /// `$NAME` stands for the argument at that position.
    pub argument_names: Vec<String>,
    /// What it has that Mework does not act on.
    pub notes: Vec<String>,
}

pub fn parse(name: &str, text: &str) -> Result<Manifest, Problem> {
    if name.contains(|c: char| "(),".contains(c) || c.is_control()) || name.trim() != name {
        let cause = "its name has a parenthesis, a comma, a control character or a space at an end".into();
        return Err(Problem { line: 1, cause });
    }
    let (fields, body) = Fields::of(text)?;
    let first = |is_heading| {
        let line = body.lines().find(|line| !line.trim().is_empty() && line.starts_with('#') == is_heading)?;
        Some(first_chars(line.trim_start_matches('#'), 300))
    };
    let trigger = match (fields.text("description"), fields.text("when_to_use")) {
        (Some(description), Some(when)) => format!("{description} - {when}"),
        (description, when) => description.or(when).or_else(|| first(false)).unwrap_or_default(),
    };
    let label = fields.text("name").or_else(|| first(true)).unwrap_or(name.into());
    Ok(Manifest {
        label: first_chars(&label, 120),
        trigger: first_chars(&trigger, MAX_TRIGGER_CHARS),
        body: body.trim_matches('\n').into(),
        is_for_the_model: fields.switch("disable-model-invocation")? != Some(true),
        is_for_the_user: fields.switch("user-invocable")? != Some(false),
        argument_hint: fields.text("argument-hint").map(|hint| first_chars(&hint, 120)),
        argument_names: fields.list("arguments").unwrap_or_default(),
        notes: fields.notes(&USED, &REASONS),
    })
}
