//! A rename is only as complete as the server's view of the project, so it is checked before and after.

use anyhow::{Result, bail};
use mework_approvals::Access;
use mework_hosts::{
    Host,
    calls::{self, Looked, Scoped},
};
use mework_lsp::Server;
use mework_protocol::{files::Position, timeline::CallResult};
use mework_shared::{
    HostPath,
    wire::{ChangeKind, FileStep, Grep, GrepOutput, Look, LookKind, Matches, Span},
};

use super::{Question, symbol};
use crate::{
    tools::files::{change, scope},
    turn::call::{Halt, Running, results},
};

const MAX_NAMED_FILES: u32 = 20;

/// `text` is that of the file at `path`.
pub async fn steps(
    running: &Running<'_>,
    server: &Server,
    question: &Question,
    (path, text): (&HostPath, &str),
    position: Position,
) -> Result<Vec<FileStep>> {
    let Question { symbol, new_name, .. } = question;
    let spans = server.rename(path, position, new_name).await?;
    let is_renamed = |column: &u32| {
        let covers = |span: &Span| (span.start..=span.end).contains(&(position.line, *column));
        spans.get(path).is_some_and(|spans| spans.iter().any(covers))
    };
    let columns = symbol::columns(text.lines().nth(position.line as usize).unwrap_or_default(), symbol);
    if columns.len() > 1 && !columns.iter().all(is_renamed) {
        bail!("that line has {symbol} for different things; in symbol, add some of the text before or after it");
    }
    if spans.is_empty() {
        bail!("the language server can't rename {symbol}");
    }
    let step = |(path, spans): (HostPath, _)| FileStep {
        path: path.below(&running.workspace.path).map_or(path.clone(), Into::into),
        kind: ChangeKind::Spans { symbol: symbol::own_name(symbol).into(), spans },
    };
    Ok(spans.into_iter().map(step).collect())
}

pub async fn apply(running: &Running<'_>, host: &Host, symbol: &str, steps: &[FileStep]) -> Result<CallResult, Halt> {
    let mut result = change::run(running, steps).await?;
    let name = symbol::own_name(symbol);
    let remark = remark_on_remaining_uses(running, host, name).await;
    result.content.text += &remark.unwrap_or_else(|_| format!("\n[Whether any {name} is left was not checked.]"));
    Ok(result)
}

/// Empty if there are none.
async fn remark_on_remaining_uses(running: &Running<'_>, host: &Host, name: &str) -> Result<String, Halt> {
    let grep = Grep {
        pattern: format!(r"\b{}\b", regex::escape(name)),
        glob: None,
        context: 0,
        ignores_case: false,
        is_multiline: false,
        output: GrepOutput::Files,
        limit: MAX_NAMED_FILES,
        offset: 0,
    };
    let look = Look { path: ".".into(), kind: LookKind::Grep(grep) };
    let scope = scope::of(running, host, Access::Read)?;
    match running.unless_stopped(host.work(calls::look(scope, look.clone()))).await? {
        Scoped::Done(Looked::Matches(matches)) if matches.count == 0 && matches.withheld == 0 => Ok(String::new()),
        Scoped::Done(Looked::Matches(matches)) if matches.count == 0 => {
            Ok(format!("\n[No {name} is left, unless in what the user's rules or the sandbox keep from you.]"))
        }
        Scoped::Done(Looked::Matches(matches)) => {
            let rest = if matches.more { "\n[And more.]" } else { "" };
            let named = Looked::Matches(Matches { more: false, ..matches });
            let files = results::of_look(&look, named, || 1).await.content.text;
            Ok(format!("\n[The server may have missed some uses. These files still have {name}:]\n{files}{rest}"))
        }
        _ => Err(Halt::interrupted()),
    }
}
