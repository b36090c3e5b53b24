//! Has a conversation's model write a message for what is staged. Its timeline and its cache are left alone.

use std::{path::Path, sync::Arc, time::Instant};

use anyhow::{Result, ensure};
use mework_approvals::READ;
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{Conversation, prompts, request};
use mework_machines::git::Repository;
use mework_models::{BlockKind, NoImages, Request};
use mework_protocol::{
    costs::Spent,
    timeline::{Entry, Item},
    words::{self, WrongCall},
    workspace::Workspace,
};
use mework_shared::{Id, PathGlob};
use mework_store::bill::Bill;

use crate::{Runtime, model_line::ModelLine, turn::call::rules};

const MAX_DIFF_BYTES: usize = 24_000;
const MAX_DIFFED_FILES: usize = 200;

/// `workspace` counts from 1.
pub async fn suggest(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
    workspace: usize,
) -> Result<String> {
    let record = conversation.record();
    let unknown = || WrongCall(format!("this conversation has no workspace {workspace}"));
    let workspace = record.workspaces.get(workspace.wrapping_sub(1)).ok_or_else(unknown)?;
    let line = ModelLine::open(Choice::of(context, &record.settings)?, &runtime.models, context).await?;
    let repository =
        Repository::new(context, runtime.machines.reach(context, workspace).await?, workspace.path.clone());
    rules::read_files(runtime, context, &record).await?;
    let denied = rules::policy(runtime, context, &record)?.denied_globs(READ);
    let staged = runtime.redactor.redact(&describe_staged(&repository, workspace, &denied).await?);

    let endpoint = line.endpoint();
    let model = line.model();
    let message = Entry { id: 1, group: 1, by_hand: false, item: Item::User(staged.into()) };
    let history = request::history(&[Arc::new(message)], Vec::new(), &model, endpoint.protocol);
    let system = Some(conversation.state().wording().say(prompts::COMMIT_MESSAGE, &[]));
    let cache_key = Id::random().to_string();
    let mut request = Request { model, system, messages: history.messages, tools: Vec::new(), effort: None, cache_key };
    let sent = Instant::now();
    let reply = runtime.models.complete(&endpoint, &mut request, Arc::new(NoImages), drop).await;
    let reply = reply.map_err(|error| line.problem(&error, &runtime.redactor))?;

    let spent = Spent { usage: reply.usage, usd: request.model.cost(reply.usage) };
    let bill = Bill::of_request(&record, &line.name(), Some(sent.elapsed()));
    conversation.bill(&Bill { tokens: Some(spent.usage), usd: spent.usd, ..bill })?;
    conversation.update_record(|record| record.count(spent))?;
    let mut text = String::new();
    for block in reply.blocks {
        if let BlockKind::Text(part) = block.kind {
            text += &part;
        }
    }
    let text = text.trim().trim_matches('`').trim();
    ensure!(!text.is_empty(), "{} wrote no message", line.name());
    Ok(text.into())
}

/// A file that the model may not read is only named.
async fn describe_staged(repository: &Repository, workspace: &Workspace, denied: &[String]) -> Result<String> {
    let diff = ["diff", "--cached", "--relative", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv"];
    let names = repository.read(&[&diff[..], &["--name-only", "-z"]].concat()).await?;
    let names: Vec<&str> = names.split_terminator('\0').collect();
    ensure!(!names.is_empty(), "nothing is staged, so there is nothing to describe");
    let mut globs = Vec::new();
    for glob in denied {
        globs.extend(PathGlob::all_of(glob, Path::new(workspace.home.as_str()), &[workspace.path.as_str().into()])?);
    }
    let is_readable =
        |name: &&&str| globs.iter().all(|glob| !glob.covers(Path::new(workspace.path.join(name).as_str())));
    let paths: Vec<String> =
        names.iter().filter(is_readable).take(MAX_DIFFED_FILES).map(|name| format!(":(literal){name}")).collect();
    let mut changes = String::new();
    if !paths.is_empty() {
        let arguments: Vec<&str> = diff.into_iter().chain(["--"]).chain(paths.iter().map(String::as_str)).collect();
        changes = repository.read(&arguments).await?;
    }
    // There may be no commit yet.
    let subjects =
        repository.read(&["log", "--no-show-signature", "-n", "10", "--format=%s"]).await.unwrap_or_default();
    Ok(format!(
        "Earlier subjects:\n{subjects}\nFiles:\n{}\n\n{}",
        words::shorten(&names.join("\n"), MAX_DIFF_BYTES / 4),
        words::shorten(&changes, MAX_DIFF_BYTES)
    ))
}
