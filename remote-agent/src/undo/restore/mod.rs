//! Takes changes back. A restore keeps a record of its own, as a turn does, so a redo is the restore of an undo.

mod apply;
mod item;
mod left;
mod plan;
mod redo;
mod transfer;

use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use mework_shared::{
    HostPath, Id,
    wire::{ChangeSet, Doubt, FileChange, Reason, RestoreId, Restored, Selection, Subject},
};

pub use self::transfer::{remove, transfer};
use self::{
    apply::{Applied, Ending},
    item::{Item, Keeping, Way},
    plan::Plan,
};
use super::{
    Git, Keeper, diff, heads,
    losses::Losses,
    path_set::PathSet,
    record::{Fate, Record, Records},
    span::{self, Spans},
    state::RecordId,
    watch::KnownWrite,
};
use crate::{
    files::host_path,
    sys::{self, Identity, Time, lag_of},
};

pub fn preview(records: &Records, selection: &Selection) -> io::Result<Vec<Doubt>> {
    if is_gone(records, &selection.subject)? {
        return Ok(Vec::new());
    }
    let subject = open(records, &selection.subject)?;
    let losses = losses_since(&subject, records, selection)?;
    let mut doubts = BTreeMap::new();
    let mut changed = PathSet::default();
    for (round, spans) in pending_rounds(&subject, &losses).into_iter().enumerate() {
        let plan = Plan::new(spans, &selection.paths, records, Time::MAX);
        let at_work = || plan.selected().filter(|(_, item)| item.has_work());
        for (path, item) in at_work() {
            // How it will be found depends on the later rounds, which have not been carried out.
            let awaits_its_original = || plan.last_place_of(item).is_some_and(|place| changed.touches(place));
            let is_unsettled = changed.touches(path) || (round > 0 && item.way == Way::Lost && awaits_its_original());
            let doubt = if is_unsettled { item.span.doubt.clone() } else { item.doubt() };
            doubts.extend(doubt.map(|reason| (path.to_path_buf(), reason)));
        }
        for (path, _) in at_work() {
            changed.insert(path);
        }
    }
    let moved = git_doubts(&subject).into_iter().filter(|(repository, _)| changed.has_one_below(repository));
    Ok(moved.chain(doubts).map(|(path, reason)| Doubt { path: host_path(&path), reason }).collect())
}

pub fn restore(
    keeper: &Keeper,
    id: RestoreId,
    owner: Id,
    selection: &Selection,
    agreed: &[HostPath],
) -> io::Result<Restored> {
    let records = &keeper.records;
    if let Some(answer) = records.open(RecordId::Restore(id))?.and_then(|own| own.answer().cloned()) {
        return Ok(answer);
    }
    if is_gone(records, &selection.subject)? {
        let failures = vec!["nothing is kept of that undo: it never arrived, or was over 30 days ago".into()];
        return Ok(Restored {
            changes: ChangeSet { failures, ..ChangeSet::default() },
            turns: Vec::new(),
            is_finished: true,
        });
    }
    let paths = pending_paths(&open(records, &selection.subject)?);
    let _known = KnownWrite::at_all(keeper, paths);
    let own = records.open_or_create(RecordId::Restore(id), owner)?;
    if let Some(answer) = own.answer() {
        return Ok(answer.clone());
    }
    let subject = open(records, &selection.subject)?;
    let restore = Restore {
        id,
        records,
        git: keeper.git.as_ref(),
        own,
        git_doubts: git_doubts(&subject),
        losses: losses_since(&subject, records, selection)?,
        subject,
        wanted: &selection.paths,
        agreed: agreed.iter().map(HostPath::as_str).collect(),
        unfinished: PathSet::default(),
        changed_since: PathSet::default(),
        routine: PathSet::default(),
        originals: HashSet::new(),
        answer: Restored::default(),
    };
    restore.run(&selection.subject)
}

/// That is not an error, which would keep the controller from ever getting to the undo before it.
fn is_gone(records: &Records, subject: &Subject) -> io::Result<bool> {
    match subject {
        Subject::Turns(_) => Ok(false),
        Subject::Undo(id) => Ok(records.open(RecordId::Restore(*id))?.is_none()),
    }
}

fn open(records: &Records, subject: &Subject) -> io::Result<Vec<Record>> {
    match subject {
        Subject::Turns(turns) => turns.iter().map(|id| records.require(RecordId::Turn(*id))).collect(),
        Subject::Undo(id) => Ok(vec![records.require(RecordId::Restore(*id))?]),
    }
}

fn losses_since(subject: &[Record], records: &Records, selection: &Selection) -> io::Result<Losses> {
    let mut losses = Losses::default();
    for (at, record) in subject.iter().enumerate() {
        losses.add(at, record);
    }
    for turn in &selection.later_turns {
        if let Some(record) = records.open(RecordId::Turn(*turn))? {
            losses.add(subject.len(), &record);
        }
    }
    Ok(losses)
}

fn pending_rounds(subject: &[Record], losses: &Losses) -> Vec<Spans> {
    let steps = span::steps_of(subject, |change| change.fate == Fate::Pending);
    let mut rounds: Vec<Spans> = span::rounds(&steps).into_iter().map(span::merge).collect();
    for spans in &mut rounds {
        losses.cast_doubt(spans);
    }
    // All that an undo did was deliberate.
    if subject.iter().any(|record| matches!(record.id(), RecordId::Restore(_))) {
        for span in rounds.iter_mut().flat_map(Spans::values_mut) {
            span.is_routine = false;
            span.doubt.take_if(|doubt| *doubt == Reason::MayHoldLost);
        }
    }
    rounds
}

fn pending_paths(subject: &[Record]) -> PathSet {
    let changes = subject.iter().flat_map(Record::steps).flatten();
    changes.filter(|change| change.fate == Fate::Pending).map(|change| &*change.path).collect()
}

fn git_doubts(subject: &[Record]) -> Vec<(PathBuf, Reason)> {
    let mut earliest = BTreeMap::new();
    for (repository, head) in subject.iter().flat_map(Record::heads) {
        earliest.entry(repository).or_insert(head);
    }
    let mut moved = Vec::new();
    for (repository, from) in earliest {
        if let Some(to) = heads::of(repository).filter(|to| to != from) {
            moved.push((repository.to_path_buf(), Reason::HeadMoved { from: from.clone(), to }));
        }
    }
    for (repository, stashes) in subject.iter().flat_map(Record::stashes) {
        let now = heads::stashes(repository);
        let is_known = moved.iter().any(|(other, _)| *other == **repository);
        if !is_known && stashes.iter().any(|stash| !now.contains(stash)) {
            moved.push((repository.to_path_buf(), Reason::StashGone));
        }
    }
    moved
}

struct Restore<'a> {
    id: RestoreId,
    records: &'a Records,
    git: Option<&'a Git>,
    own: Record,
    subject: Vec<Record>,
    wanted: &'a [HostPath],
    agreed: HashSet<&'a str>,
    git_doubts: Vec<(PathBuf, Reason)>,
    losses: Losses,
    /// What the rounds so far have not taken back. The earlier changes there must wait.
    unfinished: PathSet,
    /// Where it has replaced someone's later work.
    changed_since: PathSet,
    /// What is left as it is, since tools make and remove such things all the time.
    routine: PathSet,
    /// The closed folders that the rounds so far have dealt with.
    originals: HashSet<Identity>,
    answer: Restored,
}

impl Restore<'_> {
    fn run(mut self, subject: &Subject) -> io::Result<Restored> {
        for repository in self.subject.iter().flat_map(|record| record.heads().keys()) {
            self.own.note_head(repository);
        }
        if let Subject::Turns(turns) = subject {
            self.own.set_turns(turns.clone());
        }
        self.answer.changes.gaps = self.subject.iter().flat_map(Record::gaps).cloned().collect();
        // A file system's clock is a little behind.
        let began = sys::now() - lag_of(sys::now());
        for (round, spans) in pending_rounds(&self.subject, &self.losses).into_iter().enumerate() {
            let began = if round == 0 { Time::MAX } else { began };
            self.take_back(Plan::new(spans, self.wanted, self.records, began))?;
        }
        self.say_what_is_left();
        self.answer.is_finished = self.unfinished.iter().next().is_none();
        for record in &self.subject {
            record.save()?;
        }
        self.answer.turns = match subject {
            Subject::Turns(turns) => turns.iter().copied().zip(self.subject.iter().map(diff::progress)).collect(),
            Subject::Undo(id) => {
                let redone =
                    redo::Redone { undo: *id, own: &self.own, wanted: self.wanted, changed_since: &self.changed_since };
                redone.reopen_turns(self.records, &self.subject[0])?
            }
        };
        self.own.set_answer(self.answer.clone());
        self.own.save()?;
        Ok(self.answer)
    }

    fn say_what_is_left(&mut self) {
        let regenerated = self.subject.iter().flat_map(Record::regenerated);
        for folder in regenerated.filter(|folder| diff::is_among(folder, self.wanted) && folder.exists()) {
            self.routine.insert(folder);
        }
        let changes = &mut self.answer.changes;
        changes.gaps.extend(left::of_generated(&self.routine));
        // After a redo, the index fits the files again.
        if let Some(git) = self.git.filter(|_| !self.own.turns().is_empty()) {
            for repository in self.own.heads().keys() {
                changes.gaps.extend(left::of_index(git, repository, &changes.files));
            }
        }
    }

    fn take_back(&mut self, mut plan: Plan) -> io::Result<()> {
        self.leave_the_doubtful(&mut plan);
        plan.set_aside_among(&self.originals);
        self.originals.extend(plan.closed_folders());
        let of_repositories = self.git_doubts.iter().map(|(_, doubt)| doubt.clone());
        let mut doubts = plan.selected().filter_map(|(_, item)| item.doubt()).chain(of_repositories);
        if doubts.any(|doubt| doubt.may_be_only_copy()) {
            self.own.mark_precious()?;
        }
        let applied = apply::apply(&plan, self.records, &mut self.own)?;
        for path in plan.passed_over() {
            self.unfinished.insert(path);
        }
        self.list_restored(&plan, &applied);
        // From the bottom, since a folder that stays is settled only if all that the turn put in it is.
        for (path, item) in plan.selected().rev() {
            let fate = self.fate_of(path, item, applied.endings.get(path));
            if fate == Fate::Pending {
                self.unfinished.insert(path);
            }
            for (place, _) in &item.span.members {
                self.subject[place.record].set_fate(place.step, place.change, fate);
            }
        }
        self.answer.changes.gaps.extend(applied.notes);
        Ok(())
    }

    fn leave_the_doubtful(&mut self, plan: &mut Plan) {
        let mut left = PathSet::default();
        let mut notes = Vec::new();
        for (path, item) in plan.selected() {
            let is_in =
                |(repository, _): &&(PathBuf, Reason)| path.starts_with(repository) && !self.is_agreed(repository);
            let note = if self.unfinished.touches(path) {
                format!("{} waits for a later change there to be taken back", path.display())
            } else if let Some((repository, reason)) = self.git_doubts.iter().find(is_in).filter(|_| item.has_work()) {
                format!("{} {reason}, and its files are left as they are", repository.display())
            } else if let Some(reason) = item.doubt().filter(|_| !self.is_agreed(path)) {
                format!("{} {reason}, and is left as it is", path.display())
            } else {
                continue;
            };
            left.insert(path);
            if notes.last() != Some(&note) {
                notes.push(note);
            }
        }
        for path in plan.leave(|path, _| left.contains(path)) {
            notes.push(format!("{} can't be restored without what is left as it is", path.display()));
        }
        self.answer.changes.gaps.extend(notes);
    }

    fn is_agreed(&self, path: &Path) -> bool {
        self.agreed.contains(&*path.to_string_lossy())
    }

    fn list_restored(&mut self, plan: &Plan, applied: &Applied) {
        let is_restored = |path: &Path| matches!(applied.endings.get(path), Some(Ending::Restored));
        let restored: PathSet = plan.selected().map(|(path, _)| path).filter(|path| is_restored(path)).collect();
        for (path, item) in plan.selected().filter(|(path, _)| restored.contains(path)) {
            if item.is_changed_since() {
                self.changed_since.insert(path);
            }
            if !span::goes_without_saying(path, &item.span.before, &item.now, &restored) {
                let file = FileChange::new(host_path(path), item.span.status());
                self.answer.changes.files.push(FileChange { changed_since: item.is_changed_since(), ..file });
            }
        }
    }

    fn fate_of(&mut self, path: &Path, item: &Item, ending: Option<&Ending>) -> Fate {
        let shown = path.display();
        let changes = &mut self.answer.changes;
        match ending {
            None if item.way == Way::Routine => self.routine.insert(path),
            Some(Ending::Restored) if item.keeping == Keeping::Impossible => {
                changes.gaps.push(format!("what was at {shown} could not be kept, and is gone for good"))
            }
            Some(Ending::Restored) if item.destroys() && item.may_be_from_elsewhere() => changes.gaps.push(format!(
                "{shown} is set aside, not put back where it came from. If it is the only copy, redo within 30 days"
            )),
            None | Some(Ending::Restored) => {}
            Some(Ending::Stays) if self.unfinished.has_one_below(path) => return Fate::Pending,
            Some(Ending::Stays) => changes.gaps.push(format!("{shown} stays, since other files are in it")),
            Some(Ending::Lost) => {
                changes.gaps.push(format!("{shown} {}", Reason::Lost));
                return Fate::Lost(self.id);
            }
            Some(Ending::Failed(why)) => {
                changes.failures.push(format!("{shown} can't be put back: {why}"));
                return Fate::Pending;
            }
        }
        Fate::Undone(self.id)
    }
}
