//! One card, with one diff, for the edits of a reply. Each is still a call of its own, with its hooks and its result.

use mework_approvals::{Access, HookSays, Judgement};
use mework_hosts::{
    Host,
    calls::{self, Scoped},
};
use mework_shared::{
    HostPath,
    wire::{Change, Extent, FileStep, Place, Request, Scope},
};

use super::scope;
use crate::turn::call::{Halt, PendingCall, Running, siblings::Covered};

/// Only ordinary files of the workspaces are shown together. Any other deserves a card of its own.
const ORDINARY: Access = Access::Write(Place::Inside);

/// The files that the card of an earlier call has shown with this one's change.
pub fn allowed_already(running: &Running<'_>) -> Result<Vec<HostPath>, Halt> {
    let paths = running.turn.siblings().allowed_paths(running.entry);
    if paths.is_empty() || running.call.rewritten.is_some() {
        return Ok(Vec::new());
    }
    let does_a_hook_ask = matches!(running.policy(None)?.hook, Some(HookSays::Ask(_)));
    Ok(if does_a_hook_ask { Vec::new() } else { paths })
}

/// Adds to a request the later edits of its reply that would succeed.
pub async fn widen(
    running: &Running<'_>,
    host: &Host,
    scope: &Scope,
    steps: &[FileStep],
    request: Request,
) -> Result<(Request, Covered), Halt> {
    let mut widest = (request, Covered::default());
    if !running.turn.setup().starter.options.groups_edits || !is_ordinary(&widest.0) || !scope.granted.is_empty() {
        return Ok(widest);
    }
    let later = later_edits(running, host)?;
    if later.is_empty() {
        return Ok(widest);
    }
    if let Some(all) = draw_up(running, host, scope, steps, &later).await? {
        return Ok(all);
    }
    let mut fitting = Vec::new();
    for edit in later {
        fitting.push(edit);
        match draw_up(running, host, scope, steps, &fitting).await? {
            Some(wider) => widest = wider,
            None => drop(fitting.pop()),
        }
    }
    Ok(widest)
}

fn is_ordinary(request: &Request) -> bool {
    // The host marks so what is too long to show.
    let is_whole = |diff: &String| !diff.lines().any(|line| line.starts_with('…'));
    request.place == Place::Inside && request.denied_by.is_none() && request.diff.as_ref().is_some_and(is_whole)
}

/// Up to a command. That would run on files as the one diff never shows them, and might change what the next edits do.
fn later_edits(running: &Running<'_>, host: &Host) -> Result<Vec<PendingCall>, Halt> {
    let mut edits = Vec::new();
    let later = running.turn.siblings().open_after(running.entry);
    for call in later {
        let Ok(parsed) = &call.parsed else { continue };
        let is_an_edit = !parsed.action.file_steps().is_empty();
        let reaches_files = parsed.tool.takes_a_workspace() || parsed.tool.remote.is_some();
        if !is_an_edit && reaches_files && parsed.action.has_effects(&parsed.tool) {
            break;
        }
        if !is_an_edit || parsed.workspace != running.parsed.workspace {
            continue;
        }
        match running.turn.running(call.entry, &call.call, parsed).judgement(Some(host), ORDINARY)? {
            Judgement::Deny(_) => {}
            _ => edits.push(call),
        }
    }
    Ok(edits)
}

/// The host changes nothing. `None` if one of them would fail, or is not ordinary.
async fn draw_up(
    running: &Running<'_>,
    host: &Host,
    scope: &Scope,
    own_steps: &[FileStep],
    later: &[PendingCall],
) -> Result<Option<(Request, Covered)>, Halt> {
    let later_steps = later.iter().flat_map(|call| &call.parsed).flat_map(|parsed| parsed.action.file_steps());
    let steps: Vec<FileStep> = own_steps.iter().chain(later_steps).cloned().collect();
    let change = Change { seen: scope::seen(running, &steps), steps, extent: Extent::JustShow, ..Change::default() };
    let ticket = host.ticket().await?;
    let _release = host.release_on_drop(ticket.id);
    let Ok(Scoped::NeedsApproval(request)) = host.work(calls::change(ticket, scope.clone(), change)).await else {
        return Ok(None);
    };
    let covered = Covered { entries: later.iter().map(|call| call.entry).collect(), paths: request.paths.clone() };
    Ok(is_ordinary(&request).then_some((request, covered)))
}
