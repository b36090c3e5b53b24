//! `write` and `edit`: the guards, the diff and the atomic replacement.

use std::{
    io::{self, Read},
    path::Path,
};

use mework_shared::wire::{Change, ChangeKind, Changed, Fault, Guard, How, MAX_EDITED_BYTES, Outcome, Place, Stamp};
use tokio_util::sync::CancellationToken;

use super::{Bounds, read, replace::replace, stamp::stamp, unified_diff};
use crate::{
    locks,
    offload::refuse_if_abandoned,
    save::save_if,
    sys::{self, Identity, Time},
    undo::{Keeper, KnownWrite, written},
};

const BOM: &str = "\u{feff}";
const REFUSED_IN_A_PLAN: &str =
    "Plan mode is on, so no file can be changed. Put the change in the plan, and call exit_plan_mode when it is ready";

struct Existing {
    stamp: Stamp,
    /// `None` if the file is too large to edit.
    text: Option<String>,
}

struct Plan {
    existing: Option<Existing>,
    text: String,
    how: How,
    was_stale: bool,
}

pub fn change(
    bounds: &Bounds,
    keeper: &Keeper,
    mut change: Change,
    abandoned: &CancellationToken,
) -> Result<Outcome, Fault> {
    let target = bounds.resolve(&change.path)?;
    let (path, shown) = (&target.path, bounds.shown(&target.path));
    let guard = std::mem::take(&mut change.guard);
    if matches!(guard, Guard::Plan) {
        return Err(Fault::failed(format!("{shown}: {REFUSED_IN_A_PLAN}")));
    }
    if let Guard::Artifact(name) = &guard
        && shown != *name
    {
        return Err(Fault::failed(format!("{shown}: this phase can write only {name}, in the workspace's root")));
    }
    if target.is_secret() {
        return Ok(target.needs_approval(None));
    }
    let _known = target.allowed.then(|| KnownWrite::at(keeper, path));
    // From reading the file to replacing it, so that two conversations never lose each other's edits.
    let _alone = locks::hold(path);
    let version = version_of(path);
    let plan = match plan(path, change) {
        // Why it would fail says something about a file that the model has no leave to see.
        Err(_) if !target.allowed && target.place == Place::Outside => return Ok(target.needs_approval(None)),
        plan => plan.map_err(|error| bounds.fault(path, error))?,
    };
    let diff = plan.diff(&shown);
    if !target.allowed {
        return Ok(target.needs_approval(Some(diff)));
    }
    let last_check = || {
        refuse_if_abandoned(abandoned)?;
        if version_of(path) == version {
            Ok(())
        } else {
            refuse("something else has just changed the file; read it again")
        }
    };
    let apply = || last_check().and_then(|()| plan.apply(path, &last_check));
    let applied = match &guard {
        Guard::Undo(checkpoint) => written::keep_around(keeper, checkpoint, path, apply),
        Guard::None | Guard::Harmless | Guard::Plan | Guard::Artifact(_) => apply(),
    };
    let stamp = applied.map_err(|error| bounds.fault(path, error))?;
    Ok(Outcome::Changed(Changed { stamp, how: plan.how, diff, was_stale: plan.was_stale }))
}

fn version_of(path: &Path) -> Option<(Identity, u64, Time)> {
    sys::facts_of(path).ok().map(|facts| (facts.identity, facts.size, facts.modified))
}

fn refuse<T>(why: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(why.into()))
}

fn plan(path: &Path, change: Change) -> io::Result<Plan> {
    let existing = load(path)?;
    let was_stale = match (&existing, &change.seen) {
        (Some(now), Some(seen)) => match seen.iter().find(|seen| seen.path == now.stamp.path) {
            Some(seen) => seen.digest != now.stamp.digest,
            None => return refuse("the file exists and has not been read in this conversation; read it first"),
        },
        _ => false,
    };
    let changed_since = || refuse("the file has changed since it was read; read it again");
    let old_text = existing.as_ref().map(|existing| existing.text.as_deref());
    let (text, how) = match (change.kind, old_text) {
        (ChangeKind::Write { .. }, _) if was_stale => return changed_since(),
        (ChangeKind::Write { content }, None) => {
            let how = How::Created { lines: content.lines().count() as u64 };
            (content, how)
        }
        (ChangeKind::Write { content }, Some(old)) => in_the_style_of(old.unwrap_or_default(), content),
        (ChangeKind::Edit { .. }, None) => return refuse("no such file; to create one, use write"),
        (ChangeKind::Edit { .. }, Some(None)) => {
            return refuse(format!("the file is over the {} MiB that edit opens", MAX_EDITED_BYTES >> 20));
        }
        (ChangeKind::Edit { old_text, new_text, replace_all }, Some(Some(old))) => {
            match replace(old, &old_text, &new_text, replace_all) {
                Ok((_, 2..)) | Err(_) if was_stale => return changed_since(),
                Ok((text, replacements)) => (text, How::Edited { replacements }),
                Err(why) => return refuse(why),
            }
        }
    };
    Ok(Plan { existing, text, how, was_stale })
}

fn load(path: &Path) -> io::Result<Option<Existing>> {
    let (mut file, metadata) = match read::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    sys::check_writable(path)?;
    if metadata.len() > MAX_EDITED_BYTES as u64 {
        return Ok(Some(Existing { stamp: stamp(path, &metadata, None), text: None }));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let stamp = stamp(path, &metadata, Some(&bytes));
    let Ok(text) = String::from_utf8(bytes) else {
        return refuse(
            "the file is not UTF-8, and changing it here would damage it; use a shell command such as iconv",
        );
    };
    Ok(Some(Existing { stamp, text: Some(text) }))
}

/// `read` shows neither a byte-order mark nor CRLF, so a model can't be expected to write them back.
fn in_the_style_of(old: &str, mut content: String) -> (String, How) {
    let lines = content.lines().count() as u64;
    let kept_crlf = is_all_crlf(old) && content.contains('\n') && !content.contains('\r');
    if kept_crlf {
        content = content.replace('\n', "\r\n");
    }
    if old.starts_with(BOM) && !content.starts_with(BOM) {
        content.insert_str(0, BOM);
    }
    (content, How::Overwritten { lines, kept_crlf })
}

/// Takes off just what [`in_the_style_of`] puts back.
pub fn without_style(text: &str) -> String {
    let text = text.strip_prefix(BOM).filter(|rest| !rest.starts_with(BOM)).unwrap_or(text);
    let plain = is_all_crlf(text).then(|| text.replace("\r\n", "\n"));
    plain.filter(|plain| !plain.contains('\r')).unwrap_or_else(|| text.into())
}

fn is_all_crlf(text: &str) -> bool {
    text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count()
}

impl Plan {
    fn diff(&self, name: &str) -> String {
        let old = self.existing.as_ref().and_then(|existing| existing.text.as_deref()).unwrap_or_default();
        unified_diff([if self.existing.is_some() { name } else { "/dev/null" }, name], [old, &self.text])
    }

    fn apply(&self, path: &Path, last_check: &dyn Fn() -> io::Result<()>) -> io::Result<Stamp> {
        let metadata = save_if(path, self.text.as_bytes(), last_check)?;
        Ok(stamp(path, &metadata, Some(self.text.as_bytes())))
    }
}
