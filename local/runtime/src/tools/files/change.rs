//! Runs a change to files, whichever tool it comes from.

use futures_util::{FutureExt, future::BoxFuture};
use mework_approvals::Access;
use mework_conversation::prompts;
use mework_formats::hooks::Event;
use mework_hosts::{
    Host,
    calls::{self, Recalled, Scoped},
};
use mework_protocol::{timeline::CallResult, words};
use mework_shared::{
    HostPath, Ticket,
    wire::{Change, ChangeKind, Changed, Extent, FileStep, Guard, How, Hunk, Knowledge, LineFate},
};
use serde_json::json;

use super::{scope, together};
use crate::turn::call::{
    Halt, Running, after_sending,
    hooks::{A_WRITE, AN_EDIT, Likeness},
    results,
    tool::action::{Action, Direct},
};

/// Of the diff that a call outside a conversation prints.
const MAX_PRINTED_DIFF_BYTES: usize = 8_000;

pub struct FileChange {
    /// There is at least one.
    pub steps: Vec<FileStep>,
    /// See [`Action::changes_files_as`].
    pub counts_as: &'static [&'static str],
}

impl Action for FileChange {
    fn summary(&self) -> String {
        let mut subjects = Vec::new();
        for FileStep { path, kind } in &self.steps {
            let subject = match kind {
                ChangeKind::ReplaceWord { old_text, new_text, glob } => format!("{old_text} → {new_text} in {glob}"),
                _ => path.to_string(),
            };
            if !subjects.contains(&subject) {
                subjects.push(subject);
            }
        }
        words::list(&subjects)
    }

    fn file_steps(&self) -> &[FileStep] {
        &self.steps
    }

    fn changes_files_as(&self) -> &'static [&'static str] {
        self.counts_as
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run(running, &self.steps).boxed()
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        recall(running, ticket, prompts::NOT_RUN_INTERRUPTED).boxed()
    }

    fn run_directly<'a>(&'a self, direct: Direct<'a>) -> BoxFuture<'a, Result<CallResult, mework_hosts::Error>> {
        run_directly(direct, &self.steps).boxed()
    }
}

pub async fn run(running: &Running<'_>, steps: &[FileStep]) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let mut extent = Extent::Any;
    if !running.parsed.action.changes_files_as().is_empty() && running.has_hooks_for(Event::PreToolUse) {
        extent = ask_hooks(running, host, steps).await?;
    }
    let note = scope::note_on_folders(running, &steps[0].path);
    let mut scope = scope::of(running, host, Access::Write)?;
    scope.granted = together::allowed_already(running)?;
    loop {
        let guard = match running.turn.confinement().only_file {
            Some(name) => Guard::Artifact(name.into()),
            None if running.is_planning() => Guard::Plan,
            None => running.undo_guard()?,
        };
        let texts_of = running.turn.checked_endings(&running.workspace);
        let change =
            Change { steps: steps.into(), seen: scope::seen(running, steps), guard, extent: extent.clone(), texts_of };
        let ticket = running.take_ticket(host).await?;
        let work = calls::change(ticket, scope.clone(), change);
        let Some(outcome) = running.turn.stop().run_until_cancelled(running.send(host, work)).await else {
            return recall(running, ticket, prompts::NOT_RUN_STOPPED).await;
        };
        match outcome {
            Err(error) if error.is_about_the_link() => return Err(after_sending(error)),
            Err(error) => return Err(Halt::told(format!("{error}{note}"))),
            Ok(Scoped::Done(changed)) => {
                let mut result = record(running, &changed)?;
                let paths: Vec<_> = changed.files.iter().map(|file| file.stamp.path.clone()).collect();
                scope::note_rules_used(running, host, &scope, Access::Write, &paths)?;
                let has_created = changed.files.iter().any(|file| matches!(file.how, How::Created { .. }));
                result.content.text += &running.turn.check_edited(&running.workspace, &scope, changed.files).await?;
                if has_created {
                    result.advise(&note);
                }
                return Ok(result);
            }
            Ok(Scoped::NeedsApproval(request)) => {
                running.note_ticket(None)?;
                host.release(ticket.id);
                let (request, covered) =
                    running.unless_stopped(together::widen(running, host, &scope, steps, request)).await?;
                scope::grant(running, host, &mut scope, Access::Write, request, covered).await?;
            }
        }
    }
}

/// Returns the files that the hooks have heard of, if only the host could name them.
async fn ask_hooks(running: &Running<'_>, host: &Host, steps: &[FileStep]) -> Result<Extent, Halt> {
    let edit = |path: &HostPath, old: &str, new: &str| Likeness {
        names: AN_EDIT,
        path: path.clone(),
        arguments: json!({"old_text": old, "new_text": new}),
    };
    let mut changes = Vec::new();
    let mut found = Vec::new();
    for step @ FileStep { path, kind } in steps {
        match kind {
            ChangeKind::Write { content } => {
                changes.push(Likeness { names: A_WRITE, path: path.clone(), arguments: json!({"content": content}) });
            }
            ChangeKind::Edit { old_text, new_text, .. } => changes.push(edit(path, old_text, new_text)),
            ChangeKind::Patch(hunks) => {
                changes.push(edit(path, &side(hunks, LineFate::Added), &side(hunks, LineFate::Removed)))
            }
            ChangeKind::Spans { symbol, spans } => {
                changes.push(edit(path, symbol, spans.first().map_or("", |span| &span.text)))
            }
            ChangeKind::MoveTo(target) => changes.extend([edit(path, "", ""), edit(target, "", "")]),
            ChangeKind::Remove => changes.push(edit(path, "", "")),
            ChangeKind::ReplaceWord { old_text, new_text, .. } => {
                let files = files_of(running, host, step).await?;
                changes.extend(files.iter().map(|file| edit(file, old_text, new_text)));
                found.extend(files);
            }
        }
    }
    running.ask_hooks_about(&changes).await?;
    Ok(if found.is_empty() { Extent::Any } else { Extent::Only(found) })
}

fn side(hunks: &[Hunk], without: LineFate) -> String {
    hunks
        .iter()
        .flat_map(|hunk| &hunk.lines)
        .filter(|(fate, _)| *fate != without)
        .map(|(_, line)| format!("{line}\n"))
        .collect()
}

async fn files_of(running: &Running<'_>, host: &Host, step: &FileStep) -> Result<Vec<HostPath>, Halt> {
    let mut scope = scope::of(running, host, Access::Write)?;
    loop {
        let ticket = running.unless_stopped(host.ticket()).await?;
        let _release = host.release_on_drop(ticket.id);
        let change = Change { steps: vec![step.clone()], extent: Extent::JustName, ..Change::default() };
        match running.unless_stopped(host.work(calls::change(ticket, scope.clone(), change))).await? {
            Scoped::NeedsApproval(request) if scope::heed_path_rule(running, &mut scope, &request)? => {}
            Scoped::NeedsApproval(request) => return Ok(request.paths),
            Scoped::Done(_) => return Err(Halt::interrupted()),
        }
    }
}

pub async fn recall(running: &Running<'_>, ticket: Ticket, if_not_run: &str) -> Result<CallResult, Halt> {
    match running.recall(running.host_if_up()?, ticket).await? {
        Recalled::Changed(changed) => record(running, &changed),
        Recalled::NotRun => Err(Halt::told(if_not_run)),
        _ => Err(Halt::interrupted()),
    }
}

fn record(running: &Running<'_>, changed: &Changed) -> Result<CallResult, Halt> {
    for file in &changed.files {
        let mut state = running.turn.conversation().state();
        match (&file.how, file.knowledge) {
            (How::Removed, _) => state.forget_seen(&running.workspace.key, &file.stamp.path)?,
            // An edit shows the model no more of a file, so `write` must still wait for a read.
            (_, Knowledge::Unread) => {}
            (_, Knowledge::Current | Knowledge::Stale) => state.saw(&running.workspace, &file.named, &file.stamp),
        }
        drop(state);
        if file.stamp.digest.is_some() {
            running.note_changed(&file.named);
        }
        running.turn.note_written(&file.stamp.path)?;
    }
    Ok(results::of_change(changed))
}

async fn run_directly(direct: Direct<'_>, steps: &[FileStep]) -> Result<CallResult, mework_hosts::Error> {
    let ticket = direct.host.ticket().await?;
    let _release = direct.host.release_on_drop(ticket.id);
    let change = Change { steps: steps.into(), ..Change::default() };
    let changed = match direct.host.work(calls::change(ticket, direct.scope, change)).await? {
        Scoped::Done(changed) => changed,
        Scoped::NeedsApproval(request) => return Ok(scope::outside(&request)),
    };
    let mut result = results::of_change(&changed);
    if direct.tool.name != A_WRITE[1] {
        result.content.text += &format!("\n{}", words::shorten(changed.diff.trim_end(), MAX_PRINTED_DIFF_BYTES));
    }
    Ok(result)
}
