//! `apply_patch`: the format on which OpenAI's models are trained.

use mework_shared::wire::{ChangeKind, FileStep, Hunk, LineFate};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{change::FileChange, edit::fits, path};
use crate::turn::call::tool::{Arguments, action::Action};

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// Adds, updates, moves and deletes files, all or none, by a patch from `*** Begin Patch` to `*** End Patch`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatch {
    input: String,
}

impl Arguments for ApplyPatch {
    fn into_action(self) -> Result<impl Action, String> {
        fits("the patch", self.input.len())?;
        let steps = parse(&self.input)?;
        let only_edits = steps.iter().all(|step| matches!(step.kind, ChangeKind::Patch(_)));
        Ok(FileChange {
            steps,
            counts_as: if only_edits { &["edit", "apply_patch"] } else { &["edit", "write", "apply_patch"] },
        })
    }
}

fn parse(patch: &str) -> Result<Vec<FileStep>, String> {
    let lines: Vec<&str> = patch.trim().lines().collect();
    let [first, body @ .., last] = &lines[..] else { return Err(format!("a patch starts with {BEGIN}")) };
    if first.trim() != BEGIN {
        return Err(format!("a patch starts with {BEGIN}"));
    }
    // It may have been cut off.
    if last.trim() != END {
        return Err(format!("the patch doesn't end with {END}"));
    }
    let is_a_heading =
        |line: &str| ["Add", "Update", "Delete"].iter().any(|verb| line.starts_with(&format!("*** {verb} File:")));
    let mut steps = Vec::new();
    for section in body.chunk_by(|_, next| !is_a_heading(next)) {
        let [heading, rest @ ..] = section else { continue };
        let is_blank = rest.iter().all(|line| line.is_empty());
        let Some((verb, name)) = heading.split_once(" File:").filter(|_| is_a_heading(heading)) else {
            if heading.is_empty() && is_blank {
                continue;
            }
            return Err(format!("{heading:?} is not *** Add File:, *** Update File: or *** Delete File:"));
        };
        let kinds = match verb {
            "*** Add" => added(rest).map(|content| vec![ChangeKind::Write { content }]),
            "*** Delete" if is_blank => Ok(vec![ChangeKind::Remove]),
            "*** Delete" => Err("nothing follows *** Delete File:".into()),
            _ => updated(rest),
        };
        let name = path(Some(name.trim().into()))?;
        steps.extend(
            kinds
                .map_err(|why| format!("{name}: {why}"))?
                .into_iter()
                .map(|kind| FileStep { path: name.clone(), kind }),
        );
    }
    if steps.is_empty() { Err("the patch names no file".into()) } else { Ok(steps) }
}

/// Blank lines between two files belong to neither.
fn without_final_blanks<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    &lines[..lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1)]
}

fn added(lines: &[&str]) -> Result<String, String> {
    let text = |line: &&str| match line.strip_prefix('+') {
        Some(text) => Ok(format!("{text}\n")),
        None if line.is_empty() => Ok("\n".into()),
        None => Err(format!("each line of a new file starts with +, but {line:?} doesn't")),
    };
    without_final_blanks(lines).iter().map(text).collect()
}

fn updated(mut lines: &[&str]) -> Result<Vec<ChangeKind>, String> {
    let target = lines.first().and_then(|line| line.strip_prefix("*** Move to:"));
    lines = &lines[usize::from(target.is_some())..];
    let mut hunks = Vec::new();
    let mut hunk = Hunk::default();
    for line in without_final_blanks(lines) {
        if let Some(anchor) = line.strip_prefix("@@") {
            if !hunk.lines.is_empty() {
                hunks.push(std::mem::take(&mut hunk));
            }
            // A unified diff has line numbers there, which are often wrong.
            let anchor = anchor.strip_prefix(" -").and_then(|rest| rest.split_once(" @@")).map_or(anchor, |_| "");
            hunk.anchors.extend(Some(anchor.trim().to_owned()).filter(|anchor| !anchor.is_empty()));
        } else if line.trim_end() == "*** End of File" {
            hunk.is_at_the_end = true;
        } else {
            let fate = match line.chars().next() {
                None | Some(' ') => LineFate::Kept,
                Some('-') => LineFate::Removed,
                Some('+') => LineFate::Added,
                Some(_) => {
                    return Err(format!("each line of a hunk starts with a space, - or +, but {line:?} doesn't"));
                }
            };
            hunk.lines.push((fate, line.get(1..).unwrap_or_default().into()));
        }
    }
    hunks.extend(Some(hunk).filter(|hunk| !hunk.lines.is_empty()));
    let mut kinds = Vec::from_iter((!hunks.is_empty()).then_some(ChangeKind::Patch(hunks)));
    if let Some(target) = target {
        kinds.push(ChangeKind::MoveTo(path(Some(target.trim().into()))?));
    }
    if kinds.is_empty() { Err("it has no hunk".into()) } else { Ok(kinds) }
}
