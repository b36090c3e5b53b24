//! What turns have destroyed that has no copy, and which of their files may therefore be all that is left of it.
//!
//! One command may copy or pack what another removes, also in a later turn.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    slice,
};

use mework_shared::wire::Reason;

use super::{
    record::{Change, Record},
    span::{self, Place, Span, Spans},
    state::{FolderKind, State},
};
use crate::sys::Identity;

const ARCHIVES: [&str; 8] = ["tar", "tgz", "gz", "bz2", "xz", "zst", "zip", "7z"];

#[derive(Default)]
pub struct Losses {
    /// A large file or an ignored folder is gone, or a part of one.
    has_precious: bool,
    /// Where a generated folder last went.
    last_generated: Option<Place>,
}

impl Losses {
    /// Adds those of the next record, whose position is `at`.
    pub fn add(&mut self, at: usize, record: &Record) {
        self.has_precious |= record.has_lost_ignored_files() || !lost_paths(record).is_empty();
        let is_generated = |state: &State| matches!(state, State::Folder(_, FolderKind::Generated));
        for (step, changes) in record.steps().iter().enumerate() {
            let arrived: HashSet<_> = changes.iter().map(|change| change.after.identity()).collect();
            if changes.iter().any(|change| is_generated(&change.before) && !arrived.contains(&change.before.identity()))
            {
                self.last_generated = Some(Place { record: at, step, change: usize::MAX });
            }
        }
    }

    /// Any new file may hold what was precious. Builds come and go, so for those only an earlier archive counts.
    pub fn cast_doubt(&self, spans: &mut Spans) {
        for (path, span) in spans {
            let is_new_file = span.before.is_absent() && matches!(span.after, State::File(_));
            let is_archive = is_new_archive(path, &span.before, &span.after);
            let came_first = span.members.first().map(|(place, _)| *place) <= self.last_generated;
            if (self.has_precious && (is_new_file || is_archive)) || (is_archive && came_first) {
                span.doubt.get_or_insert(Reason::MayHoldLost);
            }
        }
    }
}

pub fn is_new_archive(path: &Path, before: &State, after: &State) -> bool {
    let is_archive = path.extension().is_some_and(|found| ARCHIVES.iter().any(|known| found == *known));
    is_archive && matches!(after, State::File(_)) && !after.has_same_content(before)
}

/// Where something was that has no copy, and is now nowhere. A file that has only grown, as logs do, is still there.
pub fn lost_paths(record: &Record) -> Vec<PathBuf> {
    let is_uncopied = |change: &Change| span::has_no_copy(&change.before) || span::has_no_copy(&change.after);
    let spans = span::merge(&span::steps_of(slice::from_ref(record), is_uncopied));
    let now: HashMap<Identity, &State> =
        spans.values().filter_map(|span| Some((span.after.identity()?, &span.after))).collect();
    let is_lost = |span: &Span| {
        let Some(old) = span.before.node().filter(|_| span::has_no_copy(&span.before)) else { return false };
        let has_grown = |state: &State| state.node().is_some_and(|node| node.size > old.size);
        !now.get(&old.identity).is_some_and(|state| state.has_same_content(&span.before) || has_grown(state))
    };
    spans.iter().filter(|(_, span)| is_lost(span)).map(|(path, _)| path.clone()).collect()
}
