use std::{fmt, path::Path, str::FromStr};

use mework_shared::{PathGlob, network::Pattern};
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use wildmatch::WildMatch;

use crate::level::Risk;

pub const READ: &str = "read";
pub const EDIT: &str = "edit";
pub const NET: &str = "net";
pub const WEB_FETCH: &str = "web_fetch";
/// Their rules can name one skill or one role.
pub const BY_NAME: [&str; 2] = ["skill", "agent_spawn"];
/// As the last word of a command's rule, it allows no further arguments.
pub const NOTHING_MORE: &str = "$";
/// Commands that run outside the sandbox.
pub const UNSANDBOXED: &str = "unsandboxed";
/// Commands that only read, which then run confined to that.
pub const READ_ONLY: &str = "read-only";
const MCP: &str = "mcp__";
/// Their argument is one text, not a command's words.
const WITH_ONE_ARGUMENT: [&str; 6] = [READ, EDIT, NET, WEB_FETCH, BY_NAME[0], BY_NAME[1]];
const SHELL_OPERATORS: [&str; 8] = ["&&", "||", "|", "&", ">", ">>", "<", "2>&1"];

/// A tool (`edit`), or a kind and what it applies to: `bash:cargo test`, `read:.env`, `net:example.com`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub struct Rule {
    pub tool: String,
    pub prefix: Vec<String>,
}

/// A rule that lets calls run without a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct Allowance {
    pub rule: Rule,
    /// The risk of the card that granted it. A riskier call asks again.
    pub up_to: Risk,
    /// The machine's key. `None` only for a rule that the user wrote, which holds everywhere.
    pub machine: Option<String>,
    pub workspace: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a rule; write a tool (edit), a shell and the start of a command (\"bash:cargo test\"), a path \
     (read:.env) or a site (net:example.com)"
)]
pub struct BadRule(String);

impl Allowance {
    /// As a card grants it.
    pub fn on(machine: &str, rule: Rule, up_to: Risk) -> Self {
        Self { rule, up_to, machine: Some(machine.into()), workspace: None }
    }

    pub(crate) fn is_from_a_card(&self) -> bool {
        self.machine.is_some()
    }
}

impl Rule {
    pub fn whole(tool: &str) -> Self {
        Self { tool: tool.into(), prefix: Vec::new() }
    }

    /// Whether it is about something else than one built-in tool.
    pub fn names_no_tool(&self) -> bool {
        self.tool.starts_with(MCP) || [NET, UNSANDBOXED, READ_ONLY].contains(&&*self.tool)
    }

    /// `mcp__db` and `mcp__db__*` are for each tool of that server.
    pub fn is_for_all_of(&self, tool: &str) -> bool {
        if !self.tool.starts_with(MCP) {
            return self.prefix.is_empty() && self.tool == tool;
        }
        // A model sees other characters as underscores, and a rule may have either spelling.
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-*".contains(c), "_");
        let (pattern, tool) = (plain(&self.tool), plain(tool));
        [pattern.clone(), pattern + "__*"].iter().any(|pattern| WildMatch::new(pattern).matches(&tool))
    }

    pub fn command(&self) -> Option<&[String]> {
        (!self.prefix.is_empty() && !WITH_ONE_ARGUMENT.contains(&&*self.tool)).then_some(&self.prefix)
    }

    /// `kind` is [`READ`] or [`EDIT`].
    pub fn glob_for(&self, kind: &str) -> Option<&str> {
        self.prefix.first().filter(|_| self.tool == kind).map(String::as_str)
    }

    pub fn is_about_files(&self) -> bool {
        [READ, EDIT, "write", "ls", "find", "grep"].contains(&&*self.tool)
    }

    /// A rule about files that would hold in every workspace, for `folder` alone.
    pub fn below(self, folder: &str) -> Self {
        let is_a_change = [EDIT, "write"].contains(&&*self.tool);
        let relative = match self.prefix.first() {
            None if is_a_change => "**".into(),
            Some(glob) if self.is_about_files() && !glob.starts_with(['/', '~']) => {
                let is_a_bare_name = !glob.trim_end_matches('/').contains('/') && glob != ".";
                if is_a_bare_name { format!("**/{glob}") } else { glob.trim_start_matches("./").into() }
            }
            _ => return self,
        };
        let literal = |c: char| match c {
            '*' | '?' | '[' | ']' | '{' | '}' => format!("[{c}]"),
            '\\' => "/".into(),
            _ => c.into(),
        };
        let folder: String = folder.chars().map(literal).collect();
        Self { tool: if is_a_change { EDIT.into() } else { self.tool }, prefix: vec![format!("{folder}/{relative}")] }
    }

    pub fn network_pattern(&self) -> Option<Pattern> {
        let pattern = self.prefix.first().map_or(Ok(Pattern::everything()), |text| text.parse());
        pattern.ok().filter(|_| self.tool == NET)
    }

    /// The site of `web_fetch:example.com`.
    pub fn fetched_site(&self) -> Option<Pattern> {
        self.prefix.first().filter(|_| self.tool == WEB_FETCH)?.parse().ok()
    }

    /// `tool` is one of [`BY_NAME`].
    pub fn names(&self, tool: &str, name: &str) -> bool {
        self.tool == tool && self.prefix.first().is_some_and(|pattern| WildMatch::new(pattern).matches(name))
    }

    /// Says why it could never apply. This is apart from parsing, so that a stored rule always opens.
    pub fn check(&self, denies: bool) -> Result<(), String> {
        self.flaw(denies).map_or(Ok(()), |flaw| Err(format!("{self}: {flaw}")))
    }

    fn flaw(&self, denies: bool) -> Option<String> {
        let Some(first) = self.prefix.first() else {
            let is_useless = (denies && self.tool == READ_ONLY) || self.tool == MCP;
            return is_useless.then(|| "it would apply to nothing".into());
        };
        let has = |is_it: fn(&str) -> bool| self.prefix.iter().any(|word| is_it(word));
        let flaw = match self.tool.as_str() {
            READ | EDIT if first.starts_with('!') => "a glob can't be negated; a deny rule wins over an allow rule",
            READ | EDIT if first.starts_with('$') => "a glob takes no variables; for the home, write ~/",
            READ | EDIT => {
                return PathGlob::all_of(first, Path::new("/"), &["/".into()])
                    .err()
                    .map(|error| error.kind().to_string());
            }
            NET => match first.parse::<Pattern>() {
                Ok(pattern) if denies || pattern.can_allow() => return None,
                Ok(_) => "name the service's port, as in net:localhost:5432, or all with net:localhost:*",
                Err(error) => return Some(error.to_string()),
            },
            WEB_FETCH => return first.parse::<Pattern>().err().map(|error| error.to_string()),
            tool if BY_NAME.contains(&tool) && denies => return None,
            tool if BY_NAME.contains(&tool) => "only a deny rule can name one skill or role",
            tool if tool.starts_with(MCP) => "an MCP rule takes no argument; write mcp__SERVER or mcp__SERVER__TOOL",
            READ_ONLY => "it takes no argument",
            _ if has(|word| SHELL_OPERATORS.contains(&word) || (word.len() > 1 && word.ends_with(';'))) => {
                "a rule is for one command; write one for each side of &&, | or ;, and leave out redirections"
            }
            _ if first.starts_with('*') && !first.contains('/') && self.prefix.len() == 1 => {
                "a rule's first word names a program. For a file, write read:GLOB or edit:GLOB"
            }
            _ if !denies && without_end(&self.prefix).iter().any(|word| word.starts_with(['$', '`', '~'])) => {
                "a rule's words are taken as they are, with no variables and no ~"
            }
            _ => return None,
        };
        Some(flaw.into())
    }
}

/// A command's words without [`NOTHING_MORE`].
pub(crate) fn without_end(prefix: &[String]) -> &[String] {
    match prefix {
        [words @ .., last] if last == NOTHING_MORE && !words.is_empty() => words,
        words => words,
    }
}

impl FromStr for Rule {
    type Err = BadRule;

    fn from_str(text: &str) -> Result<Self, BadRule> {
        let (tool, argument) = text.split_once(':').unwrap_or((text, ""));
        let (tool, argument) = (tool.trim(), argument.trim());
        // It is what `"bash:$COMMAND"` gives when the variable is not set, and would cover everything.
        let is_cut_short = argument.is_empty() && text.contains(':');
        if tool.is_empty() || tool.contains(char::is_whitespace) || is_cut_short {
            return Err(BadRule(text.into()));
        }
        let mut prefix = match argument {
            "" => Vec::new(),
            _ if WITH_ONE_ARGUMENT.contains(&tool) => vec![argument.into()],
            command => shlex::split(command.trim_end_matches(":*")).ok_or_else(|| BadRule(text.into()))?,
        };
        // A prefix covers whatever follows anyway.
        prefix.pop_if(|last| last == "*" && tool != NET);
        Ok(Self { tool: tool.into(), prefix })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tool)?;
        for (index, word) in self.prefix.iter().enumerate() {
            let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:@+,%*".contains(c));
            let stays = self.command().is_none() || word == NOTHING_MORE || (is_plain && !word.ends_with(":*"));
            let word = if stays { word.into() } else { shlex::try_quote(word).unwrap_or(word.into()) };
            write!(f, "{}{word}", if index == 0 { ':' } else { ' ' })?;
        }
        Ok(())
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl TryFrom<String> for Rule {
    type Error = BadRule;

    fn try_from(text: String) -> Result<Self, BadRule> {
        text.parse()
    }
}
