//! Changes one file or many, all or none: the guards, the diff and the replacement.

mod draft;
mod nearest;
mod patch;
pub mod replace;
mod spans;
mod style;
mod word;

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath,
    wire::{Change, ChangeKind, Changed, Extent, Fault, FileStep, Guard, MAX_CHANGED_FILES, Outcome, Place, Stamp},
};
use tokio_util::sync::CancellationToken;

use self::draft::Draft;
pub use self::style::without_style;
use super::{
    Bounds,
    bounds::{Target, request_for},
    cause, host_path,
};
use crate::{
    locks,
    offload::refuse_if_abandoned,
    undo::{Keeper, KnownWrite, written},
};

const REFUSED_IN_A_PLAN: &str =
    "Plan mode is on, so no file can be changed. Put the change in the plan, and call exit_plan_mode when it is ready";
/// Of the files of one change together, and of their diffs.
const MAX_TOTAL_BYTES: usize = 128 * 1024 * 1024;
const MAX_DIFF_BYTES: usize = 190_000;
/// Of the texts that go back for a language server.
const MAX_TEXT_BYTES: usize = 8 * 1024 * 1024;

/// A change's steps, with their paths followed to the real files.
#[derive(Default)]
struct Resolved {
    steps: Vec<(PathBuf, Action)>,
    /// With the name that its first step has for each.
    targets: BTreeMap<PathBuf, (HostPath, Target)>,
    passed_over: Vec<String>,
}

enum Action {
    Alter(ChangeKind),
    MoveTo(PathBuf),
}

pub fn change(
    bounds: &Bounds,
    keeper: &Keeper,
    change: Change,
    abandoned: &CancellationToken,
) -> Result<Outcome, Fault> {
    let Change { steps, seen, guard, extent, texts_of } = change;
    let Resolved { steps, targets, passed_over } = resolve(bounds, steps, abandoned)?;
    for path in targets.keys() {
        check_guard(&guard, &bounds.shown(path))?;
    }
    let all: Vec<&Target> = targets.values().map(|(_, target)| target).collect();
    let only_shows = matches!(extent, Extent::JustShow);
    match extent {
        Extent::JustName => return Ok(Outcome::NeedsApproval(request_for(&all, None))),
        Extent::Only(named) if targets.keys().any(|path| !named.contains(&host_path(path))) => {
            return Err(Fault::failed("nothing was changed, since other files match by now; call it again"));
        }
        Extent::Any | Extent::JustShow | Extent::Only(_) => {}
    }
    let barred: Vec<&Target> = all.into_iter().filter(|target| only_shows || !target.allowed).collect();
    if barred.iter().any(|target| target.is_secret()) {
        return Ok(Outcome::NeedsApproval(request_for(&barred, None)));
    }

    let paths: Vec<&Path> = targets.keys().map(PathBuf::as_path).collect();
    let _known = barred.is_empty().then(|| KnownWrite::at_each(keeper, &paths));
    // From reading a file to replacing it, so that two conversations never lose each other's edits.
    let _alone: Vec<_> = paths.iter().map(|path| locks::hold(path)).collect();
    let drafts = match draw_up(bounds, &paths, steps, seen.as_deref()) {
        // Why it would fail says something about a file that the model has no leave to see.
        Err(_) if barred.iter().any(|target| target.place == Place::Outside) => {
            return Ok(Outcome::NeedsApproval(request_for(&barred, None)));
        }
        drafts => drafts?,
    };
    let diff = diff_of(bounds, &drafts);
    if !barred.is_empty() {
        return Ok(Outcome::NeedsApproval(request_for(&barred, Some(diff))));
    }

    let stamps = apply(bounds, keeper, &guard, &drafts, abandoned)?;
    let mut room = MAX_TEXT_BYTES;
    let mut files = Vec::new();
    for (draft, stamp) in drafts.into_iter().zip(stamps) {
        let is_source = texts_of.iter().any(|ending| stamp.path.as_str().ends_with(ending));
        let left = room.checked_sub(draft.bytes()).filter(|_| is_source);
        room = left.unwrap_or(room);
        let named = targets[draft.path()].0.clone();
        files.push(draft.into_changed(named, stamp, left.is_some()));
    }
    Ok(Outcome::Changed(Changed { files, diff, passed_over }))
}

fn resolve(bounds: &Bounds, steps: Vec<FileStep>, abandoned: &CancellationToken) -> Result<Resolved, Fault> {
    let mut resolved = Resolved::default();
    for FileStep { path, kind } in steps {
        if matches!(kind, ChangeKind::MoveTo(_) | ChangeKind::Remove) && bounds.is_a_link(&path) {
            return Err(Fault::failed(format!("{path}: it is a link; move or remove it with a shell command")));
        }
        match kind {
            ChangeKind::ReplaceWord { ref old_text, ref glob, .. } => {
                for file in word::files_with(bounds, &path, glob, old_text, &mut resolved.passed_over, abandoned)? {
                    let real = resolved.follow(bounds, bounds.shown(&file).into())?;
                    resolved.steps.push((real, Action::Alter(kind.clone())));
                }
            }
            ChangeKind::MoveTo(target) => {
                let real = resolved.follow(bounds, path)?;
                let target = resolved.follow(bounds, target)?;
                resolved.steps.push((real, Action::MoveTo(target)));
            }
            kind => {
                let real = resolved.follow(bounds, path)?;
                resolved.steps.push((real, Action::Alter(kind)));
            }
        }
    }
    Ok(resolved)
}

impl Resolved {
    fn follow(&mut self, bounds: &Bounds, named: HostPath) -> Result<PathBuf, Fault> {
        let target = bounds.resolve(&named)?;
        let real = target.path.clone();
        // Of two names for one file, the stricter counts.
        let is_stricter = |(_, known): &(HostPath, Target)| known.allowed && !target.allowed || target.is_secret();
        if self.targets.get(&real).is_none_or(is_stricter) {
            self.targets.insert(real.clone(), (named, target));
        }
        if self.targets.len() > MAX_CHANGED_FILES {
            return Err(Fault::failed(format!("one call changes at most {MAX_CHANGED_FILES} files; narrow it")));
        }
        Ok(real)
    }
}

fn check_guard(guard: &Guard, shown: &str) -> Result<(), Fault> {
    match guard {
        Guard::Plan => Err(Fault::failed(format!("{shown}: {REFUSED_IN_A_PLAN}"))),
        Guard::Artifact(name) if shown != name => {
            Err(Fault::failed(format!("{shown}: this phase can write only {name}, in the workspace's root")))
        }
        _ => Ok(()),
    }
}

/// In the order in which they are to be applied: nothing is removed until all else is written.
fn draw_up(
    bounds: &Bounds,
    paths: &[&Path],
    steps: Vec<(PathBuf, Action)>,
    seen: Option<&[Stamp]>,
) -> Result<Vec<Draft>, Fault> {
    let count = steps.len();
    let mut drafts = BTreeMap::new();
    let mut bytes = 0;
    for path in paths {
        let draft = Draft::load(path, seen).map_err(|error| {
            let mut fault = bounds.fault(path, error);
            if paths.len() > 1 {
                fault.message += ". Nothing was changed";
            }
            fault
        })?;
        bytes += draft.bytes();
        if bytes > MAX_TOTAL_BYTES {
            return Err(Fault::failed("these files are too large to change in one call; split it"));
        }
        drafts.insert(*path, draft);
    }
    for (number, (path, action)) in (1..).zip(steps) {
        let draft = drafts.get_mut(&*path).expect("each step's file has a draft");
        let taken = match action {
            Action::Alter(kind) => draft.alter(kind),
            Action::MoveTo(target) => draft.move_out().and_then(|moved| {
                let arrived = drafts.get_mut(&*target).expect("each target has a draft").move_in(moved);
                arrived.map_err(|why| format!("{}: {why}", bounds.shown(&target)))
            }),
        };
        taken.map_err(|why| match count {
            1 => Fault::failed(format!("{}: {why}", bounds.shown(&path))),
            _ => Fault::failed(format!(
                "nothing was changed. Change {number} of {count}, {}: {why}",
                bounds.shown(&path)
            )),
        })?;
    }
    let mut drafts = one_for_each_file(bounds, drafts.into_values().filter(Draft::does_something))?;
    if drafts.is_empty() {
        return Err(Fault::failed("that would change nothing"));
    }
    drafts.sort_by_key(Draft::removes);
    Ok(drafts)
}

/// A save reaches all hard links to a file.
fn one_for_each_file(bounds: &Bounds, drafts: impl Iterator<Item = Draft>) -> Result<Vec<Draft>, Fault> {
    let mut kept: Vec<Draft> = Vec::new();
    for draft in drafts {
        match kept.iter().find(|other| draft.writes_the_file_of(other)) {
            None => kept.push(draft),
            Some(other) if draft.has_the_text_of(other) => {}
            Some(other) => {
                let [one, other] = [other, &draft].map(|draft| bounds.shown(draft.path()));
                return Err(Fault::failed(format!(
                    "nothing was changed: {one} and {other} are hard links to one file, so change only one"
                )));
            }
        }
    }
    Ok(kept)
}

/// Past the limit, files are only named.
fn diff_of(bounds: &Bounds, drafts: &[Draft]) -> String {
    let mut whole = String::new();
    for draft in drafts {
        let shown = bounds.shown(draft.path());
        let diff = draft.diff(&shown);
        if whole.len() + diff.len() <= MAX_DIFF_BYTES {
            whole += &diff;
        } else {
            whole += &format!("… the diff of {shown:?} is not shown\n");
        }
    }
    whole
}

/// If one fails, those before it are put back.
fn apply(
    bounds: &Bounds,
    keeper: &Keeper,
    guard: &Guard,
    drafts: &[Draft],
    abandoned: &CancellationToken,
) -> Result<Vec<Stamp>, Fault> {
    let for_undo = |path: &Path, write: &dyn Fn() -> io::Result<Stamp>| match guard {
        Guard::Undo(checkpoint) => written::keep_around(keeper, checkpoint, path, write),
        Guard::None | Guard::Harmless | Guard::Plan | Guard::Artifact(_) => write(),
    };
    let mut stamps: Vec<Stamp> = Vec::new();
    for draft in drafts {
        // A change that has begun is never cut.
        let may_go_on = || if stamps.is_empty() { refuse_if_abandoned(abandoned) } else { Ok(()) };
        let error = match for_undo(draft.path(), &|| draft.apply(&may_go_on)) {
            Ok(stamp) => {
                stamps.push(stamp);
                continue;
            }
            Err(error) => error,
        };
        let mut fault = bounds.fault(draft.path(), error);
        let mut stuck = Vec::new();
        for (done, stamp) in drafts.iter().zip(&stamps).rev() {
            if let Err(error) = for_undo(done.path(), &|| done.take_back(stamp)) {
                stuck.push(format!("{} ({})", bounds.shown(done.path()), cause(&error)));
            }
        }
        if !stuck.is_empty() {
            fault.message += &format!(". These were changed, and could not be put back: {}", stuck.join(", "));
        } else if drafts.len() > 1 {
            fault.message += ". Nothing was changed";
        }
        return Err(fault);
    }
    Ok(stamps)
}
