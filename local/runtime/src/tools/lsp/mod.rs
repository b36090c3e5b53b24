//! The tool that asks a language server.

mod answers;
mod rename;
mod run;
mod symbol;

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::prompts;
use mework_protocol::timeline::CallResult;
use mework_shared::{HostPath, Ticket};
use schemars::JsonSchema;
use serde::Deserialize;

use super::files;
use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action, check_length},
};

const MAX_NAME_CHARS: usize = 500;

pub fn tools() -> Vec<Tool> {
    let tool = Tool::of::<Lsp>("lsp", Group::LanguageServers).in_a_workspace().running_commands();
    vec![tool.offered_while("a workspace's machine has a language server", |now| now.has_a_language_server)]
}

/// Asks a language server about the `symbol` on a `line` of a file. `symbols` outlines the file, or with `symbol`, searches
/// the project. Once it has been used, edits report their new errors.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lsp {
    action: Verb,
    path: String,
    line: Option<u32>,
    symbol: Option<String>,
    /// For `rename`, which edits all of its uses.
    new_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Definition,
    References,
    Hover,
    Symbols,
    Implementations,
    Callers,
    Diagnostics,
    Rename,
}

struct Question {
    verb: Verb,
    path: HostPath,
    line: Option<u32>,
    /// These are empty where the verb needs none.
    symbol: String,
    new_name: String,
}

impl Arguments for Lsp {
    fn into_action(self) -> Result<impl Action, String> {
        let [symbol, new_name] = [self.symbol, self.new_name].map(|name| name.unwrap_or_default().trim().to_owned());
        let line = self.line.filter(|line| *line > 0);
        let needs_a_symbol = !matches!(self.action, Verb::Symbols | Verb::Diagnostics);
        check_length("symbol", &symbol, usize::from(needs_a_symbol)..=MAX_NAME_CHARS)?;
        if self.action == Verb::Rename {
            check_length("new_name", &new_name, 1..=MAX_NAME_CHARS)?;
            if !symbol::can_become(&symbol, &new_name) {
                return Err("new_name is not a name".into());
            }
            line.ok_or("rename needs the line")?;
        }
        Ok(Question { verb: self.action, path: files::path(Some(self.path))?, line, symbol, new_name })
    }
}

impl Action for Question {
    fn summary(&self) -> String {
        let verb = format!("{:?}", self.verb).to_lowercase();
        match self.verb {
            Verb::Rename => format!("{verb} {} → {} in {}", self.symbol, self.new_name, self.path),
            _ if self.symbol.is_empty() => format!("{verb} of {}", self.path),
            _ => format!("{verb} of {} in {}", self.symbol, self.path),
        }
    }

    fn has_effects(&self, _: &Tool) -> bool {
        self.verb == Verb::Rename
    }

    fn changes_files_as(&self) -> &'static [&'static str] {
        if self.verb == Verb::Rename { &["edit"] } else { &[] }
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::ask(running, self).boxed()
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        files::change::recall(running, ticket, prompts::NOT_RUN_INTERRUPTED).boxed()
    }
}
