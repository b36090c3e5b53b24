//! File calls. Only the host knows where a path really leads, so a request says which places need no card. If the
//! path is elsewhere, the host says where, the user is asked, and the request goes again with that one path granted.

use futures_util::future::OptionFuture;
use mework_approvals::{Access, EDIT, Judgement, Level, READ, Rule};
use mework_hosts::{
    Host,
    calls::{self, Looked, Recalled, Scoped},
};
use mework_protocol::{address::Machine, timeline::CallResult};
use mework_shared::{
    HostPath, Ticket,
    wire::{Change, ChangeKind, Changed, DeniedPath, Guard, Look, LookKind, Place, Request, Scope, Stamp},
};

use crate::turn::call::{Halt, Running, after_sending, approval::Details, results, tool::action::Direct};

pub async fn look(running: &Running<'_>, look: &Look) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let mut scope = scope(running, host, Access::Read)?;
    let looking = async {
        loop {
            match running.unless_stopped(running.send(host, calls::look(scope.clone(), look.clone()))).await? {
                Scoped::NeedsApproval(request) => grant(running, host, &mut scope, Access::Read, request).await?,
                Scoped::Done(looked) => return Ok::<_, Halt>(looked),
            }
        }
    };
    let is_a_read = matches!(look.kind, LookKind::Read { .. });
    let (looked, nested) =
        tokio::join!(looking, OptionFuture::from(is_a_read.then(|| running.instructions_above(&look.path))));
    let looked = looked?;
    if let Looked::Content(stamp, _) = &looked {
        saw(running, &look.path, stamp);
        running.bring_in_instructions(&stamp.path, &nested.unwrap_or_default())?;
    }
    let next_image = || running.turn.conversation().state().next_image();
    Ok(results::of_look(look, looked, next_image).await)
}

pub async fn change(running: &Running<'_>, path: &HostPath, kind: &ChangeKind) -> Result<CallResult, Halt> {
    let host = running.host().await?;
    let mut scope = scope(running, host, Access::Write)?;
    loop {
        let confinement = running.turn.confinement();
        let seen = running.turn.conversation().state().seen_as(&running.workspace.key, path);
        let seen = (!confinement.knows_that_file).then_some(seen);
        let guard = match confinement.only_file {
            Some(name) => Guard::Artifact(name.into()),
            None if running.is_planning() => Guard::Plan,
            None => running.undo_guard()?,
        };
        let ticket = running.take_ticket(host).await?;
        let work = calls::change(ticket, scope.clone(), Change { path: path.clone(), kind: kind.clone(), seen, guard });
        let Some(outcome) = running.turn.stop().run_until_cancelled(running.send(host, work)).await else {
            return recall(running, path, ticket, mework_conversation::prompts::NOT_RUN_STOPPED).await;
        };
        match outcome.map_err(after_sending)? {
            Scoped::Done(answer) => return changed(running, path, answer),
            Scoped::NeedsApproval(request) => {
                running.note_ticket(None)?;
                host.release(ticket.id);
                grant(running, host, &mut scope, Access::Write, request).await?;
            }
        }
    }
}

pub async fn recall(
    running: &Running<'_>,
    path: &HostPath,
    ticket: Ticket,
    if_not_run: &str,
) -> Result<CallResult, Halt> {
    match running.recall(running.host_if_up()?, ticket).await? {
        Recalled::Changed(answer) => changed(running, path, answer),
        Recalled::NotRun => Err(Halt::told(if_not_run)),
        _ => Err(Halt::interrupted()),
    }
}

fn changed(running: &Running<'_>, path: &HostPath, changed: Changed) -> Result<CallResult, Halt> {
    saw(running, path, &changed.stamp);
    running.turn.note_written(&changed.stamp.path)?;
    Ok(results::of_change(path, changed))
}

fn saw(running: &Running<'_>, named: &HostPath, stamp: &Stamp) {
    running.turn.conversation().state().saw(&running.workspace, named, stamp);
}

fn scope(running: &Running<'_>, host: &Host, access: fn(Place) -> Access<'static>) -> Result<Scope, Halt> {
    let workspace = &running.workspace;
    let mut scope = running.turn.runtime().machines.scope(
        workspace.host == Machine::Local,
        workspace.path.clone(),
        running.turn.spill(),
    );
    let policy = running.policy(Some(host))?;
    scope.other_roots = running.roots();
    scope.limits = running.path_limits(&policy);
    scope.is_sandboxed = policy.level == Level::Sandboxed;
    scope.allowed_globs =
        policy.allowed_globs(if matches!(access(Place::Inside), Access::Read(_)) { READ } else { EDIT });
    scope.skill_roots = running.turn.skill_roots(&workspace.machine);
    for place in [Place::Inside, Place::Protected, Place::Outside, Place::Hidden] {
        scope.allowed.extend((running.judge(Some(host), access(place))? == Judgement::Run).then_some(place));
    }
    Ok(scope)
}

async fn grant(
    running: &Running<'_>,
    host: &Host,
    scope: &mut Scope,
    access: fn(Place) -> Access<'static>,
    request: Request,
) -> Result<(), Halt> {
    if let Some(denied) = request.denied_by {
        let (kind, glob) = match denied {
            DeniedPath::Unreadable(glob) => (READ, glob),
            DeniedPath::Unwritable(glob) => (EDIT, glob),
        };
        let rule = Rule { tool: kind.into(), prefix: vec![glob] };
        return Err(running.denied("rule", mework_conversation::prompts::denied_by_rule(&rule)));
    }
    if scope.granted.is_some() {
        return Err(Halt::told("Not run: the path led somewhere else after it was approved."));
    }
    let details =
        Details { folder: running.workspace.path.clone(), subject: request.path.to_string(), diff: request.diff };
    running.approve(Some(host), access(request.place), details).await?;
    scope.granted = Some(request.path);
    Ok(())
}

pub async fn look_directly(direct: Direct<'_>, look: &Look) -> Result<CallResult, mework_hosts::Error> {
    match direct.host.work(calls::look(direct.scope, look.clone())).await? {
        Scoped::Done(looked) => Ok(results::of_look(look, looked, || 1).await),
        Scoped::NeedsApproval(request) => Ok(outside(&request)),
    }
}

pub async fn change_directly(
    direct: Direct<'_>,
    path: &HostPath,
    kind: &ChangeKind,
) -> Result<CallResult, mework_hosts::Error> {
    let ticket = direct.host.ticket().await?;
    let _release = direct.host.release_on_drop(ticket.id);
    let change = Change { path: path.clone(), kind: kind.clone(), seen: None, guard: Guard::None };
    match direct.host.work(calls::change(ticket, direct.scope, change)).await? {
        Scoped::Done(changed) => Ok(results::of_change(path, changed)),
        Scoped::NeedsApproval(request) => Ok(outside(&request)),
    }
}

fn outside(request: &Request) -> CallResult {
    CallResult::error(format!("{} is outside the workspaces.", request.path))
}
