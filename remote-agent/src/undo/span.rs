//! Puts the changes of several steps together, path by path.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use mework_shared::wire::{FileStatus, Reason};

use super::{
    path_set::PathSet,
    record::{Change, Fate, Record},
    state::{FolderKind, Node, State},
};
use crate::sys::Identity;

/// A change among several records.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub record: usize,
    pub step: usize,
    pub change: usize,
}

pub type PlacedStep<'a> = Vec<(Place, &'a Change)>;

/// One path, from before its first change to after its last.
pub struct Span {
    pub before: State,
    pub after: State,
    pub doubt: Option<Reason>,
    pub members: Vec<(Place, Fate)>,
    /// Tools make and remove such things all the time, so it is neither counted nor taken back.
    pub is_routine: bool,
}

pub type Spans = BTreeMap<PathBuf, Span>;

impl Span {
    pub fn new(before: State, after: State) -> Self {
        Self { before, after, doubt: None, members: Vec::new(), is_routine: false }
    }

    pub fn status(&self) -> FileStatus {
        status_of(&self.before, &self.after)
    }

    pub fn is_undone(&self) -> bool {
        self.members.iter().all(|(_, fate)| matches!(fate, Fate::Undone(_)))
    }

    pub fn is_lost(&self) -> bool {
        self.members.iter().any(|(_, fate)| matches!(fate, Fate::Lost(_)))
    }
}

pub fn status_of(before: &State, after: &State) -> FileStatus {
    match (before, after) {
        (State::Absent, _) => FileStatus::Created,
        (_, State::Absent) => FileStatus::Deleted,
        _ => FileStatus::Changed,
    }
}

pub fn steps_of<'a>(records: &'a [Record], is_wanted: impl Fn(&Change) -> bool) -> Vec<PlacedStep<'a>> {
    let mut steps = Vec::new();
    for (record, content) in records.iter().enumerate() {
        for (step, changes) in content.steps().iter().enumerate() {
            let wanted = changes.iter().enumerate().filter(|(_, change)| is_wanted(change));
            steps.push(wanted.map(|(change, content)| (Place { record, step, change }, content)).collect());
        }
    }
    steps
}

/// Splits steps into those that can be taken back together, the latest first.
///
/// A closed folder moves with all that is in it. So a path inside it means something else before the move than after.
pub fn rounds<'a, 'b>(steps: &'a [PlacedStep<'b>]) -> Vec<&'a [PlacedStep<'b>]> {
    let mut rounds = Vec::new();
    let mut end = steps.len();
    let mut paths = PathSet::default();
    let mut closed = PathSet::default();
    let is_closed = |change: &Change| change.before.is_closed_folder() || change.after.is_closed_folder();
    for (at, step) in steps.iter().enumerate().rev() {
        let clashes = |(_, change): &(Place, &Change)| {
            closed.has_one_above(&change.path) || (is_closed(change) && paths.has_one_below(&change.path))
        };
        if step.iter().any(clashes) {
            rounds.push(&steps[at + 1..end]);
            end = at + 1;
            paths = PathSet::default();
            closed = PathSet::default();
        }
        for (_, change) in step {
            paths.insert(&change.path);
            if is_closed(change) {
                closed.insert(&change.path);
            }
        }
    }
    rounds.push(&steps[..end]);
    rounds
}

pub fn merge(steps: &[PlacedStep]) -> Spans {
    let mut merger = Merger::default();
    for step in steps {
        merger.add(step);
    }
    let mut spans = merger.spans;
    mark_routine(&mut spans);
    trust_moves_between_workspaces(&mut spans);
    spans
}

/// The spans that a user is shown. A folder that came or went with its files goes without saying.
pub fn listed(spans: &Spans) -> impl Iterator<Item = (&Path, &Span)> {
    let changed = || spans.iter().filter(|(_, span)| !span.is_routine && !span.before.is_same(&span.after));
    let paths: PathSet = changed().map(|(path, _)| path.as_path()).collect();
    let shown = changed().filter(move |(path, span)| !goes_without_saying(path, &span.before, &span.after, &paths));
    shown.map(|(path, span)| (path.as_path(), span))
}

pub fn goes_without_saying(path: &Path, before: &State, after: &State, changed: &PathSet) -> bool {
    let came_or_went = (before.is_absent() && after.is_open_folder()) || (before.is_open_folder() && after.is_absent());
    came_or_went && changed.has_one_below(path)
}

#[derive(Default)]
struct Merger {
    spans: Spans,
    /// What was there before the first step and has no copy.
    irreplaceable: HashSet<Identity>,
    /// What the steps made.
    made: HashSet<Identity>,
    /// For each file with several names, its oldest known state.
    linked: HashMap<Identity, State>,
}

impl Merger {
    fn add(&mut self, step: &PlacedStep) {
        // A doubt follows its file when that is moved.
        let mut carried: HashMap<Identity, Reason> = HashMap::new();
        let arrived: HashSet<Identity> = step.iter().filter_map(|(_, change)| change.after.identity()).collect();
        let mut has_lost_something = false;
        for (_, change) in step {
            let earlier_doubt = self.check_continuity(change);
            let Some(identity) = change.before.identity() else { continue };
            if !self.made.contains(&identity) && has_no_copy(&change.before) {
                self.irreplaceable.insert(identity);
            }
            let is_only_copy = matches!(earlier_doubt, Some(Reason::FromElsewhere | Reason::MayHoldLost));
            let is_precious = self.irreplaceable.contains(&identity) || (is_only_copy && change.after.is_absent());
            has_lost_something |= is_precious && !arrived.contains(&identity);
            if let Some(doubt) = earlier_doubt {
                carried.insert(identity, doubt);
            }
        }
        let left: HashMap<Identity, &State> =
            step.iter().filter_map(|(_, change)| Some((change.before.identity()?, &change.before))).collect();
        for (place, change) in step {
            let identity = change.after.identity();
            let is_new = identity.is_some_and(|identity| !left.contains_key(&identity));
            self.made.extend(identity.filter(|_| is_new));
            let is_overwritten = identity.is_some_and(|identity| {
                self.irreplaceable.contains(&identity)
                    && left.get(&identity).is_some_and(|old| !old.has_same_content(&change.after))
            });
            let may_hold_lost =
                (is_overwritten || (is_new && has_lost_something)) && matches!(change.after, State::File(_));
            let inherited = identity.and_then(|identity| carried.get(&identity)).cloned();
            let doubt = change.doubt.clone().or(inherited).or(may_hold_lost.then_some(Reason::MayHoldLost));
            let before = self.oldest_state(&change.before);
            let span = self.spans.entry(change.path.to_path_buf()).or_insert_with(|| Span::new(before, State::Absent));
            span.after = change.after.clone();
            span.doubt = span.doubt.take().or(doubt);
            span.members.push((*place, change.fate));
        }
    }

    /// Someone else may have changed the path between two steps. Gives the path's doubt so far.
    fn check_continuity(&mut self, change: &Change) -> Option<Reason> {
        let span = self.spans.get_mut(&*change.path)?;
        // Workspaces that lie inside each other both see a command's change.
        let is_seen_twice = span.after.is_same(&change.after) && !matches!(change.after, State::Unknown);
        if !span.after.is_same(&change.before) && !is_seen_twice {
            span.doubt.get_or_insert(Reason::ChangedSince);
        }
        span.doubt.clone()
    }

    /// A write through one name is not seen under the others, whose first change may come later.
    fn oldest_state(&mut self, before: &State) -> State {
        let State::File(node @ Node { is_linked: true, .. }) = before else { return before.clone() };
        let mut oldest = self.linked.entry(node.identity).or_insert(before.clone()).clone();
        // A restore keeps each name by itself, and only if it replaces that one.
        if node.kept.is_some() && oldest.has_same_content(before) {
            oldest.set_kept(node.kept);
        }
        oldest
    }
}

pub fn has_no_copy(state: &State) -> bool {
    matches!(state, State::File(_) | State::Folder(_, FolderKind::Ignored)) && state.kept().is_none()
}

/// Each workspace is looked at by itself, so what comes from another seems to come from outside.
fn trust_moves_between_workspaces(spans: &mut Spans) {
    let befores: HashSet<Identity> = spans.values().filter_map(|span| span.before.identity()).collect();
    for span in spans.values_mut() {
        if span.after.identity().is_some_and(|identity| befores.contains(&identity)) {
            span.doubt.take_if(|doubt| *doubt == Reason::FromElsewhere);
        }
    }
}

fn mark_routine(spans: &mut Spans) {
    let befores: HashSet<Identity> = spans.values().filter_map(|span| span.before.identity()).collect();
    let afters: HashSet<Identity> = spans.values().filter_map(|span| span.after.identity()).collect();
    let is_created = |span: &Span| !span.before.is_folder() && span.after.is_folder();
    let created: PathSet = spans.iter().filter(|(_, span)| is_created(span)).map(|(path, _)| path.as_path()).collect();
    for (path, span) in spans {
        let went = match &span.before {
            State::Absent => true,
            State::Folder(node, FolderKind::Generated) | State::Special(node) => {
                node.kept.is_none() && !afters.contains(&node.identity)
            }
            _ => false,
        };
        let came = match &span.after {
            State::Absent => true,
            State::Folder(node, FolderKind::Generated | FolderKind::History) | State::Special(node) => {
                !befores.contains(&node.identity) && !created.has_one_above(path)
            }
            _ => false,
        };
        span.is_routine = went && came && !span.before.is_same(&span.after);
    }
}
