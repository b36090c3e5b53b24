//! What a hook is for: its group's `matcher`, and its own `if`.

use mework_approvals::Rule;
use regex::Regex;
use serde_json::Value;

use crate::{
    permissions::{self, Effect},
    tool_names,
};

#[derive(Clone, Debug)]
pub enum Matcher {
    All,
    Names(Vec<String>),
    /// It is looked for anywhere in the name.
    Pattern(Regex),
}

/// An `if`, which is written as a rule.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Claude Code's name for it.
    pub tool: String,
    pub rules: Vec<Rule>,
    /// The same as an allow rule, which is no wider than what is written.
    pub narrow_rules: Vec<Rule>,
}

impl Matcher {
    pub fn parse(written: &Value) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_- ,|".contains(c);
        match written {
            Value::Null => Ok(Self::All),
            Value::String(all) if ["", "*"].contains(&all.trim()) => Ok(Self::All),
            Value::String(names) if names.chars().all(is_plain) => {
                Ok(Self::Names(names.split(['|', ',']).map(|name| name.trim().to_owned()).collect()))
            }
            Value::String(pattern) => Regex::new(pattern).map(Self::Pattern).map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("the matcher {pattern:?} is not a regex: {cause}")
            }),
            _ => Err("the matcher must be text".into()),
        }
    }

    pub fn matches(&self, subject: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.iter().any(|name| name == subject),
            Self::Pattern(pattern) => pattern.is_match(subject),
        }
    }

    /// For one that is tried on tools, and can fit none.
    pub fn note_on_tools(&self) -> Option<String> {
        let Self::Names(names) = self else { return None };
        let may_fit = |name: &String| match name.strip_prefix("mcp__") {
            Some(rest) => rest.contains("__"),
            None if name.contains(char::is_uppercase) => {
                tool_names::ours(name).iter().any(|tool| tool_names::theirs(tool).any(|theirs| theirs == name))
            }
            None => true,
        };
        let advice = if names[0].starts_with("mcp__") { ". For all of a server's, write mcp__SERVER__.*" } else { "" };
        (!names.iter().any(may_fit)).then(|| format!("it never runs, since no tool here has exactly that name{advice}"))
    }
}

impl Condition {
    pub fn parse(written: &str) -> Result<Self, String> {
        let wrong = |cause| format!("its \"if\" can't be used: {cause}");
        Ok(Self {
            tool: tool_names::split(written).map_err(wrong)?.0.into(),
            rules: permissions::translate(Effect::Deny, written).map_err(wrong)?,
            narrow_rules: permissions::translate(Effect::Allow, written).unwrap_or_default(),
        })
    }
}
