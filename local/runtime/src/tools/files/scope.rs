//! Only the host knows where a path really leads, so a request says which places need no card. If a path is elsewhere,
//! the host says where, the user is asked, and the request goes again with those paths granted.

use std::path::{Path, PathBuf};

use mework_approvals::{Access, EDIT, Judgement, Level, READ, Rule};
use mework_hosts::Host;
use mework_protocol::{address::Machine, timeline::CallResult, words};
use mework_shared::{
    HostPath, PathGlob,
    wire::{ChangeKind, DeniedPath, FileStep, Place, Request, Scope, Stamp},
};

use crate::turn::call::{Halt, Running, approval::Details, siblings::Covered};

/// [`Access::Read`] or [`Access::Write`].
pub type Purpose = fn(Place) -> Access<'static>;

pub fn of(running: &Running<'_>, host: &Host, access: Purpose) -> Result<Scope, Halt> {
    let workspace = &running.workspace;
    let mut scope = running.turn.runtime().machines.scope(
        workspace.host == Machine::Local,
        workspace.path.clone(),
        running.turn.spill(),
    );
    let policy = running.policy(Some(host))?;
    scope.other_roots = running.site().roots();
    scope.limits = running.site().path_limits(&policy);
    scope.is_sandboxed = policy.level == Level::Sandboxed;
    scope.allowed_globs =
        policy.allowed_globs(if matches!(access(Place::Inside), Access::Read(_)) { READ } else { EDIT });
    scope.skill_roots = running.turn.skill_roots(&workspace.machine);
    for place in [Place::Inside, Place::Protected, Place::Outside, Place::Hidden] {
        match running.judge(Some(host), access(place))? {
            Judgement::Run => scope.allowed.push(place),
            Judgement::Ask(question) if question.mandatory => scope.allowed_globs.clear(),
            _ => {}
        }
    }
    Ok(scope)
}

/// For paths that the host has opened with no card. It does not say which leave it went by, so this goes by their names.
pub fn note_rules_used(
    running: &Running<'_>,
    host: &Host,
    scope: &Scope,
    access: Purpose,
    paths: &[HostPath],
) -> Result<(), Halt> {
    let is_inside = |path: &HostPath| scope.other_roots.iter().any(|root| path == root || path.below(root).is_some());
    let access = access(if paths.iter().all(is_inside) { Place::Inside } else { Place::Outside });
    if !scope.granted.is_empty() || matches!(access, Access::Read(Place::Inside)) {
        return Ok(());
    }
    running.note_rules_behind(Some(host), access)?;
    if !scope.allowed_globs.is_empty() && matches!(running.judgement(Some(host), access)?, Judgement::Ask(_)) {
        let roots: Vec<PathBuf> = scope.other_roots.iter().map(|root| root.as_str().into()).collect();
        let covers_one = |text: &&String| {
            let globs = PathGlob::all_of(text, Path::new(running.workspace.home.as_str()), &roots).unwrap_or_default();
            globs.iter().any(|glob| paths.iter().any(|path| glob.covers(Path::new(path.as_str()))))
        };
        let kind = if matches!(access, Access::Read(_)) { READ } else { EDIT };
        let rule = |text: &String| Rule { tool: kind.into(), prefix: vec![text.clone()] };
        running.note_rules_used(scope.allowed_globs.iter().filter(covers_one).map(rule).collect());
    }
    Ok(())
}

fn rule_against(request: &Request) -> Option<Rule> {
    let (kind, glob) = match request.denied_by.as_ref()? {
        DeniedPath::Unreadable(glob) => (READ, glob),
        DeniedPath::Unwritable(glob) => (EDIT, glob),
    };
    Some(Rule { tool: kind.into(), prefix: vec![glob.clone()] })
}

/// Fails for a deny rule. For an ask rule it returns true, and the host's next answer is for a card that must be shown.
pub fn heed_path_rule(running: &Running<'_>, scope: &mut Scope, request: &Request) -> Result<bool, Halt> {
    let Some(rule) = rule_against(request) else { return Ok(false) };
    let policy = running.policy(None)?;
    if policy.denials.contains(&rule) || !policy.ask_rules.contains(&rule) {
        return Err(running.denied_by_rule(rule));
    }
    let globs = if rule.tool == READ { &mut scope.limits.unreadable } else { &mut scope.limits.unwritable };
    globs.retain(|glob| *glob != rule.prefix[0]);
    scope.allowed.clear();
    scope.allowed_globs.clear();
    running.note_asked_path(rule);
    Ok(true)
}

pub async fn grant(
    running: &Running<'_>,
    host: &Host,
    scope: &mut Scope,
    access: Purpose,
    request: Request,
    covered: Covered,
) -> Result<(), Halt> {
    if heed_path_rule(running, scope, &request)? {
        return Ok(());
    }
    if !scope.granted.is_empty() {
        return Err(Halt::told("Not run: after it was approved, the path led somewhere else, or other files matched."));
    }
    let names: Vec<&str> = request.paths.iter().map(HostPath::as_str).collect();
    let subject = match (&names[..], request.place) {
        ([only], _) => (*only).into(),
        // The diff names each.
        (_, Place::Inside) if request.diff.is_some() => words::count(names.len() as u64, "file"),
        _ => names.iter().map(|name| words::on_one_line(name)).collect::<Vec<_>>().join("\n"),
    };
    let details = Details { folder: running.workspace.path.clone(), subject, diff: request.diff, covered };
    running.approve(Some(host), access(request.place), details).await?;
    scope.granted = request.paths;
    Ok(())
}

/// The versions that the model has seen of the files that these steps might change.
pub fn seen(running: &Running<'_>, steps: &[FileStep]) -> Option<Vec<Stamp>> {
    if running.turn.confinement().knows_that_file {
        return None;
    }
    let has = |is_it: fn(&ChangeKind) -> bool| steps.iter().any(|step| is_it(&step.kind));
    let names: Vec<&str> = steps.iter().map(|step| step.path.file_name()).collect();
    let names = (!has(|kind| matches!(kind, ChangeKind::ReplaceWord { .. }))).then_some(&names[..]);
    let is_for_an_edit = !has(|kind| matches!(kind, ChangeKind::Write { .. } | ChangeKind::Remove));
    Some(running.turn.conversation().state().seen_as(&running.workspace.key, names, is_for_an_edit))
}

/// For a call outside a conversation, which gets no card.
pub fn outside(request: &Request) -> CallResult {
    CallResult::error(format!("{} is outside the workspaces.", words::list(&request.paths)))
}

/// For a result that could surprise a model whose shell has moved.
pub fn note_on_folders(running: &Running<'_>, path: &HostPath) -> String {
    let (root, shell) = (&running.workspace.path, &running.workspace.current_folder);
    if root == shell || root.resolve(path.as_str()) == *path {
        return String::new();
    }
    format!("\n[A file tool's path starts at {root}, although the shell is in {shell}.]")
}
