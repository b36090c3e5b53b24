//! The `permissions` of Claude Code's settings, as Mework's rules.

use mework_approvals::{BY_NAME, EDIT, NET, NOTHING_MORE, READ, Rule, WEB_FETCH};
use serde_json::Value;

use crate::{Problem, json, tool_names};

const MAX_RULES: usize = 5_000;
pub const LISTS: [(&str, Effect); 3] = [("deny", Effect::Deny), ("ask", Effect::Ask), ("allow", Effect::Allow)];
/// These do only a part of what a `read:` or an `edit:` rule is about.
const NARROWER: [&str; 4] = ["Glob", "LS", "NotebookRead", "NotebookEdit"];
/// Their scripts have names such as `test:unit`.
const SCRIPT_RUNNERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Claude Code's own agents, and the roles that do their work.
const ROLES: [(&str, &str); 2] = [("Explore", "explorer"), ("Plan", "planner")];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Deny,
    Ask,
    Allow,
}

#[derive(Clone, Debug)]
pub struct Permission {
    pub effect: Effect,
    pub written: String,
    pub rules: Result<Vec<Rule>, Problem>,
}

impl Effect {
    pub fn word(self) -> &'static str {
        LISTS[self as usize].0
    }
}

pub fn parse(text: &str) -> Result<Vec<Permission>, Problem> {
    json::read(text, |root| {
        let mut permissions = Vec::new();
        let Some(lists) = root.get("permissions").filter(|lists| !lists.to_value().is_null()) else {
            return Ok(permissions);
        };
        lists.members("permissions")?;
        for (name, effect) in LISTS {
            for node in lists.get(name).map(|list| list.elements(name)).transpose()?.unwrap_or_default() {
                if permissions.len() == MAX_RULES {
                    return Err(node.problem(format!("a file has at most {MAX_RULES} rules")));
                }
                let (written, rules) = match node.to_value() {
                    Value::String(written) => (written.clone(), translate(effect, &written)),
                    other => (other.to_string(), Err("a rule must be text".into())),
                };
                permissions.push(Permission { effect, written, rules: rules.map_err(|cause| node.problem(cause)) });
            }
        }
        Ok(permissions)
    })
}

/// For a file that can't be parsed.
pub fn may_restrict(text: &str) -> bool {
    text.contains("deny") || text.contains("\"ask\"")
}

/// `text` with these rules too.
pub fn with(text: &str, permissions: &[&Permission]) -> Result<String, Problem> {
    json::rewrite(text, |root| {
        let lists = root.object_value_or_set().object_value_or_set("permissions");
        for Permission { effect, written, .. } in permissions {
            lists.array_value_or_set(effect.word()).append(json::input(&written.as_str().into()));
        }
    })
}

/// An allow rule never comes out wider than it was written. A deny or ask rule may.
pub fn translate(effect: Effect, written: &str) -> Result<Vec<Rule>, String> {
    let (tool, argument) = tool_names::split(written)?;
    let ours = tool_names::ours(tool);
    let rule = |tool: &str, argument: &str| Rule { tool: tool.into(), prefix: vec![argument.into()] };
    let rules = match (ours.first().copied(), argument) {
        (None, None) if tool.starts_with("mcp__") => vec![Rule::whole(tool)],
        (None, Some(_)) if tool.starts_with("mcp__") => return Err("an MCP rule takes no argument".into()),
        (None, _) => return Err(format!("Mework has no tool like {tool}")),
        (Some(kind), None) if tool.starts_with("Notebook") => vec![rule(kind, "*.ipynb")],
        (Some(_), Some(_)) if effect == Effect::Allow && NARROWER.contains(&tool) => {
            return Err(format!("here, a rule for a path would allow more than {tool}"));
        }
        // There, `Edit` stands for every tool that changes files.
        (Some("edit"), None) if tool == "Edit" => ["edit", "write"].map(Rule::whole).into(),
        (Some(_), None) => ours.iter().map(|tool| Rule::whole(tool)).collect(),
        (Some("powershell"), Some(_)) if effect == Effect::Allow => {
            return Err("PowerShell commands are not analysed, so no rule can allow only some".into());
        }
        (Some("bash"), Some(command)) if effect == Effect::Allow => {
            command_rules(&["bash", "zsh", "sh"], effect, command)?
        }
        // Such a rule holds in every shell.
        (Some(shell @ ("bash" | "powershell")), Some(command)) => command_rules(&[shell], effect, command)?,
        (Some("read" | "find" | "grep" | "ls"), Some(path)) => vec![rule(READ, &glob_of(path))],
        (Some("edit" | "write"), Some(path)) => vec![rule(EDIT, &glob_of(path))],
        (Some(WEB_FETCH), Some(site)) => {
            let site = site.strip_prefix("domain:").ok_or("write it as WebFetch(domain:example.com)")?;
            vec![rule(if effect == Effect::Deny { NET } else { WEB_FETCH }, site.trim())]
        }
        (Some(tool), Some(name)) if BY_NAME.contains(&tool) => {
            let name = name.trim_end_matches(":*").trim_end_matches(" *").trim_start_matches('/');
            vec![rule(tool, ROLES.iter().find(|(theirs, _)| *theirs == name).map_or(name, |(_, ours)| ours))]
        }
        (Some(_), Some(_)) => return Err(format!("a rule for {tool} takes no argument")),
    };
    for rule in &rules {
        let names_one = !rule.prefix.is_empty() && BY_NAME.contains(&&*rule.tool);
        rule.check(effect == Effect::Deny || (effect == Effect::Ask && !names_one))?;
    }
    Ok(rules)
}

fn command_rules(shells: &[&str], effect: Effect, command: &str) -> Result<Vec<Rule>, String> {
    let mut prefixes = vec![words_of(effect, command)?];
    if let [runner, between @ .., script] = &prefixes[0][..]
        && SCRIPT_RUNNERS.contains(&runner.as_str())
        && between == ["run"]
        && command.ends_with(":*")
    {
        prefixes.push(vec![runner.clone(), "run".into(), format!("{script}:*")]);
    }
    let in_each_shell =
        |prefix: Vec<String>| shells.iter().map(move |shell| Rule { tool: (*shell).into(), prefix: prefix.clone() });
    Ok(prefixes.into_iter().flat_map(in_each_shell).collect())
}

/// There, a command without a wildcard at its end takes no further arguments.
fn words_of(effect: Effect, command: &str) -> Result<Vec<String>, String> {
    let start = command.strip_suffix(":*").unwrap_or(command);
    // A rule that was pasted from a page may have no-break spaces, and would then fit nothing.
    let mut words = shlex::split(&start.replace('\u{a0}', " ")).ok_or("a quotation mark in it is not closed")?;
    words.pop_if(|last| last == "*");
    if words.is_empty() {
        return Err("it names no command".into());
    }
    if effect == Effect::Allow && !command.ends_with('*') {
        words.push(NOTHING_MORE.into());
    }
    Ok(words)
}

/// There, one slash starts at the project, and two at the file system's root.
fn glob_of(path: &str) -> String {
    match path.strip_prefix('/') {
        Some(absolute) if absolute.starts_with('/') => absolute.into(),
        Some(inside) => format!("./{inside}"),
        None => path.into(),
    }
}
