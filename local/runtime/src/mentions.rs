//! Attaches the files of its workspaces that a message names with `@`.

use anyhow::Result;
use futures_util::future::try_join_all;
use mework_approvals::READ;
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_hosts::calls::{self, Scoped};
use mework_models::Content;
use mework_protocol::{address::Machine, attached, workspace::Workspace};
use mework_shared::wire::{FileBody, Look, LookKind, Place};
use mework_store::record::Record;

use crate::{
    Runtime,
    attachments::{self, MAX_QUOTED_BYTES},
    turn::call::rules,
};

const MAX_MENTIONS: usize = 20;

/// A word that names no file stays what it is, since `@` also starts names and decorators.
pub async fn attach(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
    content: &mut Content,
    mentions: &[String],
) -> Result<()> {
    let (mentions, further) = mentions.split_at(mentions.len().min(MAX_MENTIONS));
    if let Some(first) = further.first() {
        conversation.warn(format!("a message attaches at most {MAX_MENTIONS} files with @, so none from {first} on"));
    }
    let record = conversation.record();
    if !mentions.is_empty() {
        rules::read_files(runtime, context, &record).await?;
    }
    let files = try_join_all(mentions.iter().map(|mention| read(runtime, context, &record, mention))).await?;
    for (mention, file) in mentions.iter().zip(files) {
        match file {
            Ok(FileBody::Text(text)) if text.len() <= MAX_QUOTED_BYTES => {
                attachments::append(content, &attached::quote(mention, &text));
            }
            Ok(FileBody::Other(bytes)) if mework_images::is_image(&bytes) => {
                attachments::add(&runtime.machines, context, conversation, content, mention, bytes.into()).await?;
            }
            Ok(_) => {
                conversation.warn(format!("{mention} is not attached: it is long, or no text. The model can read it"))
            }
            Err(Unread::Denied) => {
                conversation.warn(format!("{mention} is not attached, since a rule denies reading it"))
            }
            Err(Unread::Hidden) => conversation.warn(format!("{mention} is not attached, since it may hold a key")),
            Err(Unread::LeadsOutside) => {
                conversation.warn(format!("{mention} is not attached, since it leads out of the workspaces"))
            }
            Err(Unread::Failed(error)) if mention.contains(['/', '.']) => {
                conversation.warn(format!("not attached: {error}"))
            }
            Err(Unread::Failed(_)) => {}
        }
    }
    Ok(())
}

enum Unread {
    Denied,
    Hidden,
    LeadsOutside,
    Failed(mework_hosts::Error),
}

/// It fails if the link does.
async fn read(
    runtime: &Runtime,
    context: &Context,
    record: &Record,
    mention: &str,
) -> Result<Result<FileBody, Unread>> {
    let (workspace, path) = place_of(mention, &record.workspaces);
    let host = runtime.machines.reach(context, workspace).await?;
    // A scope that allows nothing has the host say only where the path leads, and whether a rule denies that.
    let mut scope = runtime.machines.scope(workspace.host == Machine::Local, workspace.path.clone(), record.id.0);
    scope.other_roots =
        record.workspaces.iter().filter(|other| other.key == workspace.key).map(|other| other.path.clone()).collect();
    scope.limits.unreadable = rules::policy(runtime, context, record)?.denied_globs(READ);
    scope.is_sandboxed = true;
    let says_it_is_outside = path.starts_with(['/', '~']) || path.starts_with("..") || path.get(1..2) == Some(":");
    let look = Look { path: path.into(), kind: LookKind::Read { first_line: 1, last_line: 1 } };
    let judged = host.work(calls::look(scope, look));
    match tokio::try_join!(judged, host.work(calls::read_file(workspace.path.resolve(path)))) {
        Ok((Scoped::NeedsApproval(request), _)) if request.denied_by.is_some() => Ok(Err(Unread::Denied)),
        Ok((Scoped::NeedsApproval(request), _)) if request.place == Place::Hidden => Ok(Err(Unread::Hidden)),
        // A repository may have a link to anywhere.
        Ok((Scoped::NeedsApproval(request), _)) if request.place == Place::Outside && !says_it_is_outside => {
            Ok(Err(Unread::LeadsOutside))
        }
        Ok((_, file)) => Ok(Ok(file.body)),
        Err(error) if error.is_about_the_link() => Err(error.into()),
        Err(error) => Ok(Err(Unread::Failed(error))),
    }
}

fn place_of<'a>(mention: &'a str, workspaces: &'a [Workspace]) -> (&'a Workspace, &'a str) {
    let numbered = || {
        let (number, path) = mention.split_once(':')?;
        Some((workspaces.get(number.parse::<usize>().ok()?.checked_sub(1)?)?, path))
    };
    numbered().unwrap_or((&workspaces[0], mention))
}
