//! Finds or starts a file's language server, and puts a question to it.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};
use mework_approvals::Access;
use mework_hosts::Host;
use mework_lsp::{Relation, Server};
use mework_protocol::{files::Position, timeline::CallResult, words};
use mework_shared::{
    HostPath,
    wire::{FileStep, Scope},
};

use super::{Question, Verb, answers, rename, symbol};
use crate::{
    tools::files::scope,
    turn::call::{Halt, Running, site::joined},
};

const MAX_HOVER_BYTES: usize = 8_000;
const LINK_CHECK: Duration = Duration::from_secs(1);

enum Answer {
    Text(String),
    Edit(Vec<FileStep>),
}

pub async fn ask(running: &Running<'_>, question: &Question) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let earlier_faults =
        running.turn.runtime().language_servers.take_faults(&running.workspace.key, &running.workspace.path);
    let server = server_for(running, host, &question.path).await?;
    let scope = scope::of(running, host, Access::Read)?;
    let answering = async {
        tokio::select! {
            biased;
            error = attend_link(host) => Err(Halt::from(error)),
            answer = answer(running, host, &scope, &server, question) => Ok(answer),
        }
    };
    let mut result = match running.unless_stopped(answering).await? {
        Ok(Answer::Edit(steps)) => rename::apply(running, host, &question.symbol, &steps).await?,
        Ok(Answer::Text(text)) if server.is_indexing() => {
            CallResult::ok(format!("{text}\n[The server is still indexing, so this may be incomplete.]"))
        }
        Ok(Answer::Text(text)) => CallResult::ok(text),
        Err(error) => {
            // If it has ended, this result says so.
            running.turn.runtime().language_servers.take_faults(&running.workspace.key, &running.workspace.path);
            CallResult::error(format!("{error:#}"))
        }
    };
    result.content.text.extend(earlier_faults.iter().map(|fault| format!("\n[Before this call: {fault}]")));
    Ok(result)
}

/// A server belongs to no client, so it waits out a lost link in silence. The caller is to be told, and may have to log in.
async fn attend_link(host: &Host) -> mework_hosts::Error {
    loop {
        if let Err(error) = host.await_link().await {
            return error;
        }
        tokio::time::sleep(LINK_CHECK).await;
    }
}

/// Starting one is judged like a command. One that runs already needs no card, but a deny rule still holds.
async fn server_for(running: &Running<'_>, host: &Host, path: &HostPath) -> Result<Arc<Server>, Halt> {
    let workspace = &running.workspace;
    let pool = &running.turn.runtime().language_servers;
    let declared =
        running.turn.setup().selected.language_server_for(running.parsed.workspace, path).map_err(Halt::told)?;
    let declared = declared.for_workspace(workspace.path.as_str());
    let command = joined(&declared.program, &declared.arguments);
    let analysis = running.site().analyse("sh", &command, &workspace.path);
    // Calls side by side share one card.
    let _one_at_a_time = running.turn.starting_a_server.lock().await;
    let reach = running.judge(Some(host), Access::Shell(&analysis))?.reach();
    if let Some(server) = pool.find(&workspace.key, &workspace.path, &declared, reach) {
        return Ok(server);
    }
    let subject = format!(
        "{}\n# A language server. It stays, and may run the project's build scripts as files change.",
        declared.launch()
    );
    let reach = running.approve_command(Some(host), Access::Shell(&analysis), running.details(subject)).await?;
    Ok(pool.start(running.site().launch(&running.policy(Some(host))?, host, declared, reach, running.turn.spill())))
}

async fn answer(
    running: &Running<'_>,
    host: &Host,
    scope: &Scope,
    server: &Server,
    question: &Question,
) -> Result<Answer> {
    let (path, text) = server.open(scope, &question.path).await?;
    let position = || position_of(question, &text);
    let related = async |relation| server.related(relation, &path, position()?).await;
    let found = match question.verb {
        Verb::Definition => related(Relation::Definition).await?,
        Verb::References => related(Relation::References).await?,
        Verb::Implementations => related(Relation::Implementations).await?,
        Verb::Callers => related(Relation::Callers).await?,
        Verb::Symbols if question.symbol.is_empty() => server.outline(&path).await?,
        Verb::Symbols => server.symbols_named(&question.symbol).await?,
        Verb::Diagnostics => return answers::of_problems(running, server, &path).await.map(Answer::Text),
        Verb::Hover => {
            let hover = server.hover(&path, position()?).await?.filter(|text| !text.trim().is_empty());
            let text = hover.map_or("The language server knows nothing of it.".into(), |text| {
                words::shorten(text.trim(), MAX_HOVER_BYTES)
            });
            return Ok(Answer::Text(text + &note_on_line(question, position()?)));
        }
        Verb::Rename => {
            return rename::steps(running, server, question, (&path, &text), position()?).await.map(Answer::Edit);
        }
    };
    let mut text = answers::of_places(running, host, scope, found).await?;
    if question.verb != Verb::Symbols {
        text += &note_on_line(question, position()?);
    }
    Ok(Answer::Text(text))
}

fn position_of(Question { verb, path, line, symbol, .. }: &Question, text: &str) -> Result<Position> {
    match symbol::find(text, symbol, *line) {
        None => bail!("{path} doesn't have the word {symbol}"),
        // Another line's may be another symbol.
        Some(found) if *verb == Verb::Rename && Some(found.line + 1) != *line => {
            bail!("{symbol} is not on that line of {path}. The nearest that has it is {}", found.line + 1)
        }
        Some(found) => Ok(found),
    }
}

fn note_on_line(question: &Question, found: Position) -> String {
    if question.line == Some(found.line + 1) {
        String::new()
    } else {
        format!("\n[That is for the {} on line {}.]", question.symbol, found.line + 1)
    }
}
