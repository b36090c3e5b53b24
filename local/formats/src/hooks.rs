//! `hooks.json`, and the `hooks` of Claude Code's settings.

use std::{collections::BTreeMap, fmt, time::Duration};

use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::{Value, json};

use crate::{
    Declared, Problem, digest, first_chars,
    json::{self, Node},
    matcher::{Condition, Matcher},
    unknown,
};

/// The start of the cause for an event that Mework doesn't have.
pub const UNSUPPORTED: &str = "unsupported event";
const USUAL_SECONDS: f64 = 600.0;
/// The user waits for these.
const USUAL_SECONDS_FOR_A_PROMPT: f64 = 30.0;
const MOST_SECONDS: f64 = 24.0 * 60.0 * 60.0;
const SHELLS: [&str; 4] = ["bash", "sh", "zsh", "powershell"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStart,
    SubagentStop,
    PreCompact,
    Notification,
    SessionEnd,
    InstructionsLoaded,
}

impl Event {
    fn is_about_a_call(self) -> bool {
        matches!(self, Self::PreToolUse | Self::PermissionRequest | Self::PostToolUse | Self::PostToolUseFailure)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug)]
pub struct Handler {
    pub event: Event,
    pub matcher: Matcher,
    pub condition: Option<Condition>,
    pub command: String,
    /// With these, the command is a program, and no shell reads it.
    pub arguments: Option<Vec<String>>,
    pub shell: Option<String>,
    pub command_on_windows: Option<String>,
    pub status_message: Option<String>,
    pub timeout: Duration,
    /// For a global one: on the workspace's machine instead of the user's own.
    pub runs_on_workspace: bool,
    /// Nothing waits for it, and it decides nothing.
    pub is_async: bool,
    pub blocks_on_failure: bool,
    /// As in Claude Code, where `PostToolUse` is not for a call that has failed.
    pub hears_only_of_successes: bool,
}

impl Handler {
    /// All that it runs, as it is written.
    pub fn command_line(&self) -> String {
        let words = [&self.command].into_iter().chain(self.arguments.iter().flatten());
        let on_windows = self.command_on_windows.iter().map(|command| format!("(on Windows: {command})"));
        words.cloned().chain(on_windows).collect::<Vec<_>>().join(" ")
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
    r#if: Option<String>,
    on_failure: Option<String>,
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
    Declared {
        key: format!("{event}-malformed"),
        name: event.into(),
        detail: String::new(),
        item: Err(problem),
        notes: Vec::new(),
    }
}

fn key(event: &str, matcher: &Value, handler: &Value) -> String {
    let matcher = matcher.as_str().filter(|matcher| *matcher != "*").unwrap_or_default();
    let what = ["command", "prompt", "url"].iter().find_map(|field| handler[field].as_str()).unwrap_or_default();
    // Another command for Windows, other arguments or another shell are another thing to agree to.
    let mut texts: Vec<Value> =
        [matcher, what].into_iter().chain(handler["commandWindows"].as_str()).map(Value::from).collect();
    texts.extend(handler.get("args").filter(|arguments| !arguments.is_null()).cloned());
    texts.extend(handler["shell"].as_str().filter(|shell| *shell != "bash").map(|shell| json!({"shell": shell})));
    texts.extend(handler["if"].as_str().map(|condition| json!({"if": condition})));
    format!("{event}-{}", digest(&Value::from(texts).to_string()))
}

impl Found<'_> {
    fn declare(&self) -> Declared<Handler> {
        let written = self.node.to_value();
        let text =
            |field: &str| written[field].as_str().map(|text| first_chars(text, 120)).filter(|text| !text.is_empty());
        let matcher = self.matcher.as_str().filter(|matcher| !matcher.is_empty()).map(|matcher| format!(" {matcher}"));
        let condition = text("if").map(|condition| format!(" if {condition}"));
        let arguments = written["args"].as_array().into_iter().flatten();
        let words: Vec<&str> = [&written["command"]].into_iter().chain(arguments).filter_map(Value::as_str).collect();
        let when: String = [self.event.to_owned()].into_iter().chain(matcher).chain(condition).collect();
        let mut notes = Vec::new();
        let check = |written| self.check(written, &mut notes).map_err(|cause| self.node.problem(cause));
        Declared {
            key: key(self.event, &self.matcher, &written),
            name: text("name").or(text("statusMessage")).unwrap_or(format!("{} #{}", self.event, self.number)),
            detail: format!("{when}: {}", first_chars(&words.join(" "), 120)),
            item: self.node.typed().and_then(check),
            notes,
        }
    }

    fn check(&self, written: Written, notes: &mut Vec<String>) -> Result<Handler, String> {
        let event = Event::deserialize(self.event.into_deserializer())
            .map_err(|_: serde::de::value::Error| format!("{UNSUPPORTED} {}", self.event))?;
        let matcher = match event {
            Event::UserPromptSubmit | Event::Stop => Matcher::All,
            _ => Matcher::parse(&self.matcher)?,
        };
        if let Some(flaw) = written.flaw(event) {
            return Err(flaw.into());
        }
        unknown::refuse(&self.group)?;
        unknown::refuse(&written.others)?;
        let usual = if event == Event::UserPromptSubmit { USUAL_SECONDS_FOR_A_PROMPT } else { USUAL_SECONDS };
        let seconds = written.timeout.unwrap_or(usual);

        notes.extend(matcher.note_on_tools().filter(|_| event.is_about_a_call()));
        notes.extend((seconds > MOST_SECONDS).then(|| "its timeout is in seconds, and is cut to a day".into()));
        notes.extend(written.async_rewake.then(|| "asyncRewake starts no turn: it runs as async does".into()));
        notes.extend(unknown::note_on_inert(&self.group, &[]));
        notes.extend(unknown::note_on_inert(&written.others, &["name"]));
        Ok(Handler {
            event,
            matcher,
            condition: written.r#if.as_deref().map(Condition::parse).transpose()?,
            command: written.command,
            arguments: written.args,
            shell: written.shell,
            command_on_windows: written.command_windows,
            status_message: written.status_message,
            timeout: Duration::from_secs_f64(seconds.min(MOST_SECONDS)),
            runs_on_workspace: written.run_on.is_some(),
            is_async: written.r#async || written.async_rewake,
            blocks_on_failure: written.on_failure.as_deref() == Some("block"),
            hears_only_of_successes: false,
        })
    }
}

impl Written {
    fn flaw(&self, event: Event) -> Option<&'static str> {
        let program = self.command.trim().rsplit('/').next().unwrap_or_default();
        let is_bare_shell = SHELLS.contains(&program) && self.args.as_ref().is_none_or(Vec::is_empty);
        let is_not = |field: &Option<String>, known: &[&str]| field.as_deref().is_some_and(|it| !known.contains(&it));
        Some(match () {
            () if is_not(&self.r#type, &["command"]) => "only hooks of the type \"command\" are supported",
            () if self.command.trim().is_empty() => "it has no command",
            () if is_bare_shell => "a shell with no script would run the hook's input as one; name the script in args",
            () if is_not(&self.shell, &SHELLS) => "shell is bash, sh, zsh or powershell",
            () if self.timeout.is_some_and(|seconds| seconds <= 0.0) => "timeout is a number of seconds above 0",
            () if self.r#if.is_some() && !event.is_about_a_call() => "\"if\" is only for the events of a tool's call",
            () if is_not(&self.run_on, &["workspace"]) => "runOn can only be \"workspace\"",
            () if is_not(&self.on_failure, &["continue", "block"]) => "onFailure is \"continue\" or \"block\"",
            () => return None,
        })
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
