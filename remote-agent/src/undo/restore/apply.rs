//! Carries out a plan. What it replaces is in the restore's own record, and on the disk, before a file is touched.

use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    item::{Item, Keeping, Way},
    plan::{Plan, parking_name},
    transfer,
};
use crate::{
    disk, files, locks, save,
    sys::{self, Identity, Shape},
    undo::{
        path_set::PathSet,
        record::{Change, Record, Records},
        state::{self, Kept, Node, State},
    },
};

/// How it went at one path.
pub enum Ending {
    Restored,
    /// A folder that the turn made has other things in it.
    Stays,
    /// What the user agreed to go without.
    Lost,
    Failed(String),
}

#[derive(Default)]
pub struct Applied {
    pub endings: BTreeMap<PathBuf, Ending>,
    pub notes: Vec<String>,
}

struct Run<'a> {
    records: &'a Records,
    /// Parents come before what is in them.
    items: Vec<(&'a Path, &'a Item)>,
    kept: HashMap<&'a Path, Kept>,
    /// By the path that each came from.
    parked: HashMap<&'a Path, PathBuf>,
    /// Where each file that had several names has been made again.
    remade: HashMap<Identity, &'a Path>,
    /// Folders that were made writable, with their own modes.
    opened: BTreeMap<PathBuf, u32>,
    applied: Applied,
}

pub fn apply(plan: &Plan, records: &Records, own: &mut Record) -> io::Result<Applied> {
    let items: Vec<_> = plan.selected().filter(|(_, item)| item.has_work()).collect();
    if items.is_empty() {
        return Ok(Applied::default());
    }
    let mut run = Run {
        records,
        items,
        kept: HashMap::new(),
        parked: HashMap::new(),
        remade: HashMap::new(),
        opened: BTreeMap::new(),
        applied: Applied::default(),
    };
    let mut step = run.write_ahead(own)?;
    run.open_folders();
    run.remove_drafts();
    run.each_from_the_bottom(Run::clear);
    run.each_from_the_top(Run::build);
    run.return_the_unplaced();
    run.close_folders();
    run.each_from_the_bottom(Run::set_folder_mode);
    run.verify(&mut step);
    own.correct_last_step(step);
    // What was stored beforehand serves a redo too.
    let _ = own.save();
    Ok(run.applied)
}

impl<'a> Run<'a> {
    fn write_ahead(&mut self, own: &mut Record) -> io::Result<Vec<Change>> {
        let mut step = Vec::new();
        for (path, item) in self.items.clone() {
            let kept = match item.keeping {
                _ if matches!(item.now, State::Unknown) => Err(io::Error::other("it can't be looked at")),
                Keeping::Copy => copy(path, item, own).map(Some),
                Keeping::Aside => own.reserve_aside().map(Some),
                Keeping::Needless | Keeping::Impossible => Ok(None),
            };
            let mut before = item.now.clone();
            match kept {
                Ok(kept) => before.set_kept(kept),
                Err(error) => self.fail(path, &error),
            }
            self.kept.extend(before.kept().map(|kept| (path, kept)));
            step.push(Change::new(path, before, item.span.before.clone()));
        }
        own.add_step(step.clone());
        own.save_durably().map_err(|error| {
            let folder = self.records.folder().display();
            io::Error::other(format!("what it would replace could not be kept in {folder}: {}", files::cause(&error)))
        })?;
        Ok(step)
    }

    fn each_from_the_top(&mut self, act: fn(&mut Self, &'a Path, &'a Item) -> io::Result<()>) {
        for (path, item) in self.items.clone() {
            self.attempt(path, item, act);
        }
    }

    fn each_from_the_bottom(&mut self, act: fn(&mut Self, &'a Path, &'a Item) -> io::Result<()>) {
        for (path, item) in self.items.clone().into_iter().rev() {
            self.attempt(path, item, act);
        }
    }

    fn attempt(&mut self, path: &'a Path, item: &'a Item, act: fn(&mut Self, &'a Path, &'a Item) -> io::Result<()>) {
        if self.applied.endings.contains_key(path) {
            return;
        }
        if let Err(error) = locks::hold_unless_stuck(path).and_then(|_alone| act(self, path, item)) {
            self.fail(path, &error);
        }
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        self.applied.endings.insert(path.into(), Ending::Failed(files::cause(error)));
    }

    fn open_folders(&mut self) {
        let changed = self.items.iter().filter(|(_, item)| item.way != Way::SetMode);
        // A folder that moves to another parent is itself written to.
        let folders: PathSet = changed.flat_map(|(path, _)| path.ancestors().take(2)).collect();
        for folder in folders.iter().filter(|folder| state::has_real_folder(folder)) {
            if let Ok(facts) = sys::facts_of(folder)
                && facts.shape == Shape::Folder
                && facts.mode & 0o700 != 0o700
                && sys::set_mode(folder, facts.mode | 0o700).is_ok()
            {
                self.opened.insert(folder.into(), facts.mode);
            }
        }
    }

    /// An attempt that was cut short may have left one.
    fn remove_drafts(&self) {
        let written = self.items.iter().filter(|(_, item)| matches!(item.span.before, State::File(_)));
        let folders: PathSet = written.filter_map(|(path, _)| path.parent()).collect();
        for folder in folders.iter().filter(|folder| state::has_real_folder(folder)) {
            save::remove_stale_drafts(folder);
        }
    }

    fn close_folders(&mut self) {
        for (folder, mode) in self.opened.iter().rev() {
            if State::at(folder).is_folder() {
                let _ = sys::set_mode(folder, *mode);
            }
        }
    }

    fn clear(&mut self, path: &'a Path, item: &'a Item) -> io::Result<()> {
        if !item.clears() {
            return Ok(());
        }
        if item.moves_to.is_some() {
            return self.park(path, item);
        }
        let is_full = || item.now.is_open_folder() && disk::children(path).next().is_some();
        let result = match self.kept.get(path) {
            Some(Kept::Aside(..)) if is_full() => Err(io::ErrorKind::DirectoryNotEmpty.into()),
            Some(Kept::Aside(holder, number)) => transfer::transfer(path, &self.records.aside(*holder, *number)),
            _ if item.now.is_open_folder() => fs::remove_dir(path),
            _ => require_unchanged(path, item).and_then(|()| transfer::remove(path)),
        };
        let stays = |error: &io::Error| error.kind() == io::ErrorKind::DirectoryNotEmpty && item.now.is_open_folder();
        if !item.builds() && result.as_ref().is_err_and(stays) {
            self.applied.endings.insert(path.into(), Ending::Stays);
            return Ok(());
        }
        result
    }

    fn park(&mut self, path: &'a Path, item: &Item) -> io::Result<()> {
        let is_cleared = |folder: &Path| {
            let found = self.items.binary_search_by(|(other, _)| (*other).cmp(folder));
            found.is_ok_and(|at| self.items[at].1.clears())
        };
        let folder = path.ancestors().skip(1).find(|folder| !is_cleared(folder)).ok_or(io::ErrorKind::InvalidInput)?;
        let mut place = folder.join(parking_name(item.now.identity().unwrap_or_default()));
        // Two names of one file may both be on their way.
        while place.symlink_metadata().is_ok() {
            place.add_extension("too");
        }
        transfer::transfer(path, &place)?;
        self.parked.insert(path, place);
        Ok(())
    }

    fn build(&mut self, path: &'a Path, item: &'a Item) -> io::Result<()> {
        let aim = &item.span.before;
        if (item.builds() || item.way != Way::Replace) && item.way != Way::Lost && !state::has_real_folder(path) {
            return Err(io::Error::other("a folder above it has become a link or a file"));
        }
        match &item.way {
            Way::Done | Way::Routine | Way::Lost => return Ok(()),
            Way::SetMode => {}
            Way::Rewrite => self.rewrite(path, item)?,
            Way::Replace => self.make(path, aim)?,
            Way::Move(source) => {
                let missing = || io::Error::other(format!("{} could not be moved", source.display()));
                transfer::transfer(self.parked.get(source.as_path()).ok_or_else(missing)?, path)?;
                self.parked.remove(source.as_path());
            }
            Way::Unpark(place) => transfer::transfer(place, path)?,
        }
        match aim {
            State::File(node) | State::Special(node) => set_mode(path, node.mode),
            // It gets its own mode last, which may forbid writing in it.
            State::Folder(node, _) if item.builds() => set_mode(path, node.mode & 0o7077 | 0o700),
            _ => Ok(()),
        }
    }

    fn rewrite(&mut self, path: &Path, item: &Item) -> io::Result<()> {
        // It may have been rewritten under another name.
        if State::at(path).has_same_content(&item.span.before) {
            return Ok(());
        }
        require_unchanged(path, item)?;
        let (Some(now), Some(aim)) = (item.now.node(), item.span.before.node()) else { return Ok(()) };
        let bytes = self.bytes_of(aim)?;
        if now.is_linked {
            let _ = set_mode(path, now.mode | 0o200);
        }
        save::save_if(path, &bytes, &|| require_unchanged(path, item))?;
        // Access rules that someone has set since are theirs.
        let is_as_left = item.span.after.node().is_some_and(|after| after.attributes == now.attributes);
        if is_as_left && aim.attributes != now.attributes {
            self.set_attributes(path, aim);
        }
        Ok(())
    }

    fn make(&mut self, path: &'a Path, aim: &State) -> io::Result<()> {
        if let Some(Kept::Aside(holder, number)) = aim.kept() {
            return transfer::transfer(&self.records.aside(holder, number), path);
        }
        match aim {
            State::Link(target) => sys::make_link(&**target, path),
            State::Folder(..) => fs::create_dir(path),
            State::File(node) => self.make_file(path, aim, node),
            State::Absent | State::Unknown | State::Special(_) => Ok(()),
        }
    }

    fn make_file(&mut self, path: &'a Path, aim: &State, node: &Node) -> io::Result<()> {
        if node.is_linked && self.other_name_of(aim, node).is_some_and(|other| fs::hard_link(other, path).is_ok()) {
            return Ok(());
        }
        if let Err(error) = save::create(path, &self.bytes_of(node)?, node.mode, &node.attributes)? {
            self.note_attributes(path, &error);
        }
        if node.is_linked {
            self.remade.insert(node.identity, path);
            let is_name =
                |(other, item): &(&Path, &Item)| *other != path && item.span.before.identity() == aim.identity();
            if node.twin.is_some() || !self.items.iter().any(is_name) {
                self.applied.notes.push(format!("{} is back as a copy, and is no longer a hard link", path.display()));
            }
        }
        Ok(())
    }

    fn other_name_of<'b>(&'b self, aim: &State, node: &'b Node) -> Option<&'b Path> {
        let is_that_file = |twin: &&Path| {
            let found = State::at(twin);
            found.identity() == aim.identity() && found.is_same(aim)
        };
        node.twin.as_deref().filter(is_that_file).or(self.remade.get(&node.identity).copied())
    }

    fn bytes_of(&self, node: &Node) -> io::Result<Vec<u8>> {
        match node.kept {
            Some(Kept::Packed(holder, packed)) => self.records.read(holder, &packed),
            _ => Err(io::Error::other("it has no copy")),
        }
    }

    fn set_attributes(&mut self, path: &Path, aim: &Node) {
        // Without an owner, they were never read.
        if aim.attributes.owner.is_some()
            && let Err(error) = sys::open_resolved(path).and_then(|file| sys::set_attributes(&file, &aim.attributes))
        {
            self.note_attributes(path, &error);
        }
    }

    fn note_attributes(&mut self, path: &Path, error: &io::Error) {
        let cause = files::cause(error);
        self.applied.notes.push(format!("{} is back without its owner or some attributes: {cause}", path.display()));
    }

    fn return_the_unplaced(&mut self) {
        for (source, place) in std::mem::take(&mut self.parked) {
            let why = match transfer::transfer(&place, source) {
                Ok(()) => "its old place could not be made ready".into(),
                Err(_) => format!("its old place could not be made ready, so it is now {}", place.display()),
            };
            self.applied.endings.insert(source.into(), Ending::Failed(why));
        }
    }

    fn set_folder_mode(&mut self, path: &'a Path, item: &'a Item) -> io::Result<()> {
        let State::Folder(aim, _) = &item.span.before else { return Ok(()) };
        if item.way == Way::Lost {
            return Ok(());
        }
        if item.way == Way::Replace && aim.kept.is_none() {
            self.set_attributes(path, aim);
        }
        set_mode(path, aim.mode)
    }

    /// Nothing counts as restored before it has been seen so. The step becomes what really happened.
    fn verify(&mut self, step: &mut Vec<Change>) {
        for ((path, item), change) in self.items.iter().zip(step.iter_mut()) {
            let aim = &item.span.before;
            let mut found = State::at(path);
            let is_untouched = found.identity() == item.now.identity() && !item.builds();
            let like = if is_untouched || self.applied.endings.contains_key(*path) { &item.now } else { aim };
            if let (State::Folder(_, kind), State::Folder(_, known)) = (&mut found, like) {
                *kind = *known;
            }
            // It is a copy by now if it has been on another file system.
            let has_come_back = item.builds() && aim.node().is_some_and(|node| node.digest.is_none());
            let is_right = found.is_same(aim) || (has_come_back && found.mode() == aim.mode());
            self.applied.endings.entry(path.to_path_buf()).or_insert_with(|| match item.way {
                Way::Lost => Ending::Lost,
                _ if is_right => Ending::Restored,
                _ => Ending::Failed("it did not stay as it was put back".into()),
            });
            change.after = found;
        }
        step.retain(|change| !change.before.is_same(&change.after));
    }
}

fn copy(path: &Path, item: &Item, own: &mut Record) -> io::Result<Kept> {
    match State::read(path) {
        (found, Some(bytes)) if found.is_same(&item.now) => own.keep(&bytes),
        _ => Err(changing()),
    }
}

/// Since it was kept.
fn require_unchanged(path: &Path, item: &Item) -> io::Result<()> {
    let is_unchanged = match item.now.node() {
        Some(node) => item.now.is_folder() || Node::new(&sys::facts_of(path)?, Default::default()).is_unwritten(node),
        None => State::at(path).is_same(&item.now),
    };
    if is_unchanged { Ok(()) } else { Err(changing()) }
}

fn changing() -> io::Error {
    io::Error::other("something is changing it right now")
}

/// Only a file's owner may set its mode, even to what it is.
fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let facts = sys::facts_of(path)?;
    if facts.mode == mode || facts.shape == Shape::Link { Ok(()) } else { sys::set_mode(path, mode) }
}
