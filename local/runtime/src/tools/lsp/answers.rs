//! A server's answers, as the model reads them.

use anyhow::Result;
use mework_hosts::{Host, calls};
use mework_lsp::{Found, Server};
use mework_protocol::words;
use mework_shared::{
    HostPath,
    wire::{Quote, Scope},
};

use crate::turn::{
    call::Running,
    language_servers::{problem_line, shown},
};

const MAX_PLACES: usize = 200;
const MAX_NAMED_FILES: usize = 20;

/// `path:line: text`
pub async fn of_places(running: &Running<'_>, host: &Host, scope: &Scope, mut found: Vec<Found>) -> Result<String> {
    found.dedup_by(|one, other| {
        (&one.place.path, one.place.position.line, &one.label)
            == (&other.place.path, other.place.position.line, &other.label)
    });
    if found.is_empty() {
        return Ok("The language server found none.".into());
    }
    let more = found.split_off(found.len().min(MAX_PLACES)).len();
    let places = found.iter().map(|found| (found.place.path.clone(), found.place.position.line)).collect();
    let quotes = host.work(calls::quotes(scope.clone(), places)).await?;
    let mut lines = Vec::new();
    let mut withheld = 0;
    for (Found { place, label }, quote) in found.into_iter().zip(quotes) {
        let start = format!("{}:{}", shown(&place.path, &running.workspace), place.position.line.saturating_add(1));
        let label = label.map(|label| format!(" [{label}]")).unwrap_or_default();
        match quote {
            Quote::Line(text) => lines.push(format!("{start}: {text}{label}")),
            Quote::Missing => lines.push(format!("{start}{label}")),
            Quote::Withheld => withheld += 1,
        }
    }
    lines.extend((more > 0).then(|| format!("[And {more} more.]")));
    lines.extend(
        (withheld > 0)
            .then(|| format!("[The user's rules or the sandbox keep back {}.]", words::count(withheld, "place"))),
    );
    Ok(lines.join("\n"))
}

pub async fn of_problems(running: &Running<'_>, server: &Server, path: &HostPath) -> Result<String> {
    let workspace = &running.workspace;
    let (problems, is_done) = server.problems_of(path, Some(running.turn.conversation().id.0)).await?;
    let mut lines: Vec<String> =
        problems.iter().take(MAX_PLACES).map(|problem| problem_line(shown(path, workspace), problem)).collect();
    lines.extend((problems.len() > MAX_PLACES).then(|| format!("[And {} more.]", problems.len() - MAX_PLACES)));
    lines.extend(lines.is_empty().then(|| "No errors or warnings.".into()));
    let may_be_named = running.turn.may_be_named_in(workspace)?;
    let mut others = server.files_with_errors();
    others.retain(|other| other != path && may_be_named(other));
    if !others.is_empty() {
        let names: Vec<&str> = others.iter().take(MAX_NAMED_FILES).map(|other| shown(other, workspace)).collect();
        let rest = if others.len() > names.len() { ", and more" } else { "" };
        lines.push(format!("[These have errors too: {}{rest}.]", words::list(&names)));
    }
    lines.extend((!is_done && !server.is_indexing()).then(|| "[The server is still checking.]".into()));
    Ok(lines.join("\n"))
}
