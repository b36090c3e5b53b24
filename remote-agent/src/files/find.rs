use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use ignore::{DirEntry, WalkState};
use mework_shared::wire::{Fault, Found};

use super::{
    Bounds,
    walk::{self, Ignored, NameGlob},
};

const MAX_RESULTS: usize = 100;
const MAX_VISITED: usize = 200_000;

struct Search<'a> {
    top: &'a Path,
    glob: NameGlob,
    visited: AtomicUsize,
    /// One more than are shown, by whether they are ignored and then by path. The value says whether it is a folder.
    first: Mutex<BTreeMap<(bool, PathBuf), bool>>,
}

/// Reads each folder once. The ignored ones come last, since they are often the largest.
pub fn find(bounds: &Bounds, top: &Path, pattern: &str) -> Result<Found, Fault> {
    let glob = NameGlob::new(pattern)?;
    let search = Search { top, glob, visited: 0.into(), first: Mutex::default() };
    let put_off = Mutex::new(Vec::new());
    walk::in_parallel(walk::walker(bounds, top, Ignored::Enter))?.run(|| {
        let (search, put_off, mut is_ignored) = (&search, &put_off, walk::judge(top));
        Box::new(move |entry| {
            search.visit(entry, |entry| {
                let is_ignored = is_ignored(entry);
                put_off.lock().unwrap().extend((is_ignored && is_folder(entry)).then(|| entry.path().to_owned()));
                (is_ignored, !is_ignored)
            })
        })
    });
    if let Some((one, others)) = put_off.into_inner().unwrap().split_first() {
        let mut walker = walk::walker(bounds, one, Ignored::Enter);
        others.iter().for_each(|folder| _ = walker.add(folder));
        walk::in_parallel(walker)?.run(|| Box::new(|entry| search.visit(entry, |_| (true, true))));
    }

    let (gave_up, first) = (search.is_over(), search.first.into_inner().unwrap());
    let withheld = bounds.screen().withheld();
    let mut found =
        Found { withheld, paths: Vec::new(), ignored_paths: Vec::new(), more: first.len() > MAX_RESULTS, gave_up };
    for ((is_ignored, path), is_folder) in first.into_iter().take(MAX_RESULTS) {
        let list = if is_ignored { &mut found.ignored_paths } else { &mut found.paths };
        list.push(bounds.shown(&path) + if is_folder { "/" } else { "" });
    }
    Ok(found)
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

impl Search<'_> {
    fn is_over(&self) -> bool {
        self.visited.load(Relaxed) > MAX_VISITED
    }

    /// `judge` says whether the entry is ignored, and whether to enter it now.
    fn visit(
        &self,
        entry: Result<DirEntry, ignore::Error>,
        judge: impl FnOnce(&DirEntry) -> (bool, bool),
    ) -> WalkState {
        let Some(entry) = entry.ok().filter(|entry| entry.depth() > 0 && !entry.path_is_symlink()) else {
            return WalkState::Continue;
        };
        self.visited.fetch_add(1, Relaxed);
        let matches = self.glob.matches(&entry, self.top);
        if !matches && !is_folder(&entry) {
            return WalkState::Continue;
        }
        let ((is_ignored, enters), mut first) = (judge(&entry), self.first.lock().unwrap());
        let (is_folder, key) = (is_folder(&entry), (is_ignored, entry.into_path()));
        let comes_too_late = first.len() > MAX_RESULTS && first.last_key_value().is_some_and(|(last, _)| key > *last);
        if matches && !comes_too_late {
            first.insert(key, is_folder);
            (first.len() > MAX_RESULTS + 1).then(|| first.pop_last());
        }
        match self.is_over() {
            true => WalkState::Quit,
            false if enters && !comes_too_late => WalkState::Continue,
            false => WalkState::Skip,
        }
    }
}
