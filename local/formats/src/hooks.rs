//! `hooks.json`

use std::{collections::BTreeMap, fmt, time::Duration};

use regex::Regex;
use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::{Value, json};

use crate::{
    Declared, Problem, digest, first_chars,
    json::{self, Node},
    unknown,
};

/// The start of the cause for an event that Mework doesn't have.
pub const UNSUPPORTED: &str = "unsupported event";
const SHELLS: [&str; 4] = ["bash", "sh", "zsh", "powershell"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    Stop,
    InstructionsLoaded,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug)]
pub struct Handler {
    pub event: Event,
    matcher: Option<Regex>,
    pub command: String,
    /// With these, the command is a program, and no shell reads it.
    pub arguments: Option<Vec<String>>,
    pub shell: Option<String>,
    pub command_on_windows: Option<String>,
    pub status_message: Option<String>,
    pub timeout: Duration,
    /// For a global one: on the workspace's machine instead of the user's own.
    pub runs_on_workspace: bool,
}

impl Handler {
    pub fn matches(&self, subject: &str) -> bool {
        self.matcher.as_ref().is_none_or(|matcher| matcher.is_match(subject))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    r#type: Option<String>,
    command: String,
    args: Option<Vec<String>>,
    shell: Option<String>,
    command_windows: Option<String>,
    status_message: Option<String>,
    timeout: Option<f64>,
    r#async: bool,
    async_rewake: bool,
    run_on: Option<String>,
    r#if: Option<Value>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// A handler, with where it stands.
struct Found<'a> {
    event: &'a str,
    matcher: Value,
    /// Its group's fields, apart from the matcher and the handlers.
    group: BTreeMap<String, Value>,
    /// Counted from 1 within its event.
    number: usize,
    node: Node<'a>,
}

/// An event whose list can't be read, and why.
type Malformed<'a> = (&'a str, Problem);

/// Identical handlers are one entry.
pub fn parse(text: &str) -> Result<Vec<Declared<Handler>>, Problem> {
    json::read(text, |root| {
        let mut entries: Vec<Declared<Handler>> = Vec::new();
        for found in find(root)? {
            let entry = found.map_or_else(malformed, |found| found.declare());
            if entries.iter().all(|known| known.key != entry.key) {
                entries.push(entry);
            }
        }
        Ok(entries)
    })
}

fn find(root: Node<'_>) -> Result<Vec<Result<Found<'_>, Malformed<'_>>>, Problem> {
    root.members("the file")?;
    let mut found = Vec::new();
    for (event, groups) in root.get("hooks").map(|hooks| hooks.members("hooks")).transpose()?.unwrap_or_default() {
        let first = found.len();
        for group in groups
            .elements(event)
            .map_or_else(|problem| vec![Err(problem)], |groups| groups.into_iter().map(Ok).collect())
        {
            let handlers = group.and_then(|group| {
                let handlers =
                    group.get("hooks").ok_or_else(|| group.problem("a group needs a list called \"hooks\""))?;
                let mut fields: BTreeMap<String, Value> = group.typed()?;
                fields.remove("hooks");
                Ok((fields.remove("matcher").unwrap_or_default(), fields, handlers.elements("hooks")?))
            });
            match handlers {
                Ok((matcher, group, nodes)) => nodes.into_iter().for_each(|node| {
                    found.push(Ok(Found {
                        event,
                        matcher: matcher.clone(),
                        group: group.clone(),
                        number: found.len() - first + 1,
                        node,
                    }));
                }),
                Err(problem) => found.push(Err((event, problem))),
            }
        }
    }
    Ok(found)
}

fn malformed((event, problem): Malformed) -> Declared<Handler> {
    Declared { key: format!("{event}-malformed"), name: event.into(), detail: String::new(), item: Err(problem) }
}

fn key(event: &str, matcher: &Value, handler: &Value) -> String {
    let matcher = matcher.as_str().filter(|matcher| *matcher != "*").unwrap_or_default();
    let what = ["command", "prompt", "url"].iter().find_map(|field| handler[field].as_str()).unwrap_or_default();
    // Another command for Windows, other arguments or another shell are another thing to agree to.
    let mut texts: Vec<Value> =
        [matcher, what].into_iter().chain(handler["commandWindows"].as_str()).map(Value::from).collect();
    texts.extend(handler.get("args").filter(|arguments| !arguments.is_null()).cloned());
    texts.extend(handler["shell"].as_str().filter(|shell| *shell != "bash").map(|shell| json!({"shell": shell})));
    format!("{event}-{}", digest(&Value::from(texts).to_string()))
}

impl Found<'_> {
    fn declare(&self) -> Declared<Handler> {
        let written = self.node.to_value();
        let text =
            |field: &str| written[field].as_str().map(|text| first_chars(text, 120)).filter(|text| !text.is_empty());
        let matcher = self.matcher.as_str().filter(|matcher| !matcher.is_empty()).map(|matcher| format!(" {matcher}"));
        let arguments = written["args"].as_array().into_iter().flatten();
        let words: Vec<&str> = [&written["command"]].into_iter().chain(arguments).filter_map(Value::as_str).collect();
        Declared {
            key: key(self.event, &self.matcher, &written),
            name: text("name").or(text("statusMessage")).unwrap_or(format!("{} #{}", self.event, self.number)),
            detail: format!("{}{}: {}", self.event, matcher.unwrap_or_default(), first_chars(&words.join(" "), 120)),
            item: self.node.typed().and_then(|written| self.check(written).map_err(|cause| self.node.problem(cause))),
        }
    }

    fn check(&self, written: Written) -> Result<Handler, String> {
        let event = Event::deserialize(self.event.into_deserializer())
            .map_err(|_: serde::de::value::Error| format!("{UNSUPPORTED} {}", self.event))?;
        let matcher = match &self.matcher {
            _ if matches!(event, Event::UserPromptSubmit | Event::Stop) => None,
            Value::Null => None,
            Value::String(all) if all.is_empty() || all == "*" => None,
            Value::String(pattern) => Some(Regex::new(pattern).map_err(|error| {
                format!(
                    "the matcher {pattern:?} is not a regex: {}",
                    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
                )
            })?),
            _ => return Err("the matcher must be text".into()),
        };
        let seconds = written.timeout.unwrap_or(30.0);
        let program = written.command.trim().rsplit('/').next().unwrap_or_default();
        let is_bare_shell = SHELLS.contains(&program) && written.args.as_ref().is_none_or(Vec::is_empty);
        let why_not = match written.r#type.as_deref() {
            Some(other) if other != "command" => "only hooks of the type \"command\" are supported",
            _ if written.command.trim().is_empty() => "it has no command",
            _ if is_bare_shell => "a shell with no script would run the hook's input as one; name the script in args",
            _ if written.shell.as_deref().is_some_and(|shell| !SHELLS.contains(&shell)) => {
                "shell is bash, sh, zsh or powershell"
            }
            _ if !(1.0..=600.0).contains(&seconds) => "timeout is from 1 to 600 seconds",
            _ if written.async_rewake || (written.r#async && event != Event::InstructionsLoaded) => {
                "async hooks are not supported"
            }
            // Run without its condition, a hook that allows one command would allow them all.
            _ if written.r#if.is_some() => "\"if\" is not supported; test the input in the command",
            _ if written.run_on.as_deref().is_some_and(|place| place != "workspace") => {
                "runOn can only be \"workspace\""
            }
            _ => {
                unknown::refuse(&self.group)?;
                unknown::refuse(&written.others)?;
                return Ok(Handler {
                    event,
                    matcher,
                    command: written.command,
                    arguments: written.args,
                    shell: written.shell,
                    command_on_windows: written.command_windows,
                    status_message: written.status_message,
                    timeout: Duration::from_secs_f64(seconds),
                    runs_on_workspace: written.run_on.is_some(),
                });
            }
        };
        Err(why_not.into())
    }
}

/// A group that loses its last handler goes too.
pub fn without(text: &str, removed: &str) -> Result<String, Problem> {
    json::rewrite(text, |root| {
        for member in
            root.object_value().and_then(|file| file.object_value("hooks")).iter().flat_map(|hooks| hooks.properties())
        {
            let event = member.name().and_then(|name| name.decoded_value().ok()).unwrap_or_default();
            for group in member.array_value().iter().flat_map(|groups| groups.elements()) {
                let matcher = group.to_serde_value().unwrap_or_default()["matcher"].clone();
                let Some(handlers) = group.as_object().and_then(|group| group.array_value("hooks")) else { continue };
                let mut matching = handlers.elements();
                matching
                    .retain(|handler| key(&event, &matcher, &handler.to_serde_value().unwrap_or_default()) == removed);
                if !matching.is_empty() && matching.len() == handlers.elements().len() {
                    group.remove();
                } else {
                    matching.into_iter().for_each(|handler| handler.remove());
                }
            }
        }
    })
}

/// `text` with these handlers of `source`.
pub fn with(text: &str, source: &str, keys: &[&str]) -> Result<String, Problem> {
    // A group's other fields go with its handlers, or the copy would run where the original does not.
    let copied = |found: Found| {
        let mut handler = found.node.to_value();
        if let Some(fields) = handler.as_object_mut().filter(|_| unknown::refuse(&found.group).is_err()) {
            fields.extend(found.group);
        }
        (found.event.to_owned(), found.matcher, handler)
    };
    let handlers: Vec<_> = json::read(source, |root| Ok(find(root)?.into_iter().flatten().map(copied).collect()))?;
    json::rewrite(text, |root| {
        let events = root.object_value_or_set().object_value_or_set("hooks");
        for (event, matcher, handler) in
            handlers.iter().filter(|(event, matcher, handler)| keys.contains(&&*key(event, matcher, handler)))
        {
            let group = if matcher.is_null() {
                json!({"hooks": [handler]})
            } else {
                json!({"matcher": matcher, "hooks": [handler]})
            };
            events.array_value_or_set(event).append(json::input(&group));
        }
    })
}
