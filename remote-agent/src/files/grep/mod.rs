//! Searches many files side by side, and gives one page of what comes first by path.

mod hits;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Mutex,
};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::WalkState;
use mework_shared::{
    Id,
    wire::{Fault, Grep, GrepOutput, Matches},
};

use self::hits::Hits;
use super::{
    Bounds,
    walk::{self, Ignored, NameGlob},
};
use crate::spill;

const SPILL_CHARS: usize = 20_000;
/// A file with a longer line counts as unreadable.
const MAX_LINE_BYTES: usize = 128 * 1024 * 1024;
/// Files with a longer line than this take turns, so that the threads don't each hold one.
const USUAL_LINE_BYTES: usize = 8 * 1024 * 1024;
/// For each thread's cache of regex states. A pattern that needs more goes on by a slower method that needs none.
const MAX_CACHE_BYTES: usize = 16 * 1024 * 1024;

pub fn grep(bounds: &Bounds, top: &Path, grep: &Grep) -> Result<Matches, Fault> {
    if !top.is_dir() && !top.is_file() {
        return Err(Fault::failed(format!("{}: it is not a regular file or a folder", bounds.shown(top))));
    }
    let matcher = matcher_for(grep)?;
    let glob = grep.glob.as_deref().map(NameGlob::negatable).transpose()?;
    let page = grep.offset as usize..grep.offset as usize + grep.limit as usize;
    // One more than the page, to know whether another follows.
    let wanted = page.end + 1;
    let first = Mutex::new(FirstMatches { wanted, ..FirstMatches::default() });
    let for_long_lines = Mutex::new(searcher_for(grep, MAX_LINE_BYTES));

    walk::in_parallel(walk::walker(bounds, top, Ignored::Skip))?.run(|| {
        let matcher = &matcher;
        let glob = &glob;
        let first = &first;
        let for_long_lines = &for_long_lines;
        let mut searcher = searcher_for(grep, USUAL_LINE_BYTES);
        Box::new(move |entry| {
            let Ok(entry) = entry else {
                first.lock().unwrap().unreadable += 1;
                return WalkState::Continue;
            };
            if first.lock().unwrap().comes_too_late(entry.path()) {
                return WalkState::Skip;
            }
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if is_file && glob.as_ref().is_none_or(|glob| glob.matches(&entry, top)) {
                let search = |searcher: &mut _| Hits::of(entry.path(), searcher, matcher, grep.output, wanted);
                let mut found = search(&mut searcher);
                // The searcher's own error, as opposed to the system's, is about a line that is too long.
                if found.as_ref().is_err_and(|error| error.raw_os_error().is_none()) {
                    found = search(&mut for_long_lines.lock().unwrap());
                }
                match found {
                    Ok(hits) if hits.items() == 0 => {}
                    Ok(hits) => first.lock().unwrap().add(entry.into_path(), hits),
                    Err(_) => first.lock().unwrap().unreadable += 1,
                }
            }
            WalkState::Continue
        })
    });

    let FirstMatches { files, count, unreadable, .. } = first.into_inner().unwrap();
    let mut shown = Vec::new();
    let mut passed = 0;
    for (path, hits) in &files {
        let own = page.start.saturating_sub(passed)..page.end.saturating_sub(passed).min(hits.items());
        passed += hits.items();
        if !own.is_empty() {
            hits.show(&bounds.shown(path), own, grep.context.into(), &mut shown);
        }
    }
    Ok(Matches {
        lines: spill::clip(shown.join("\n"), SPILL_CHARS, &bounds.spill.join(format!("grep-{}.txt", Id::random()))),
        count: count.min(page.end).saturating_sub(page.start) as u32,
        more: count > page.end,
        unreadable,
        withheld: bounds.screen().withheld(),
    })
}

fn matcher_for(grep: &Grep) -> Result<RegexMatcher, Fault> {
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).case_insensitive(grep.ignores_case).dfa_size_limit(MAX_CACHE_BYTES);
    builder.line_terminator((!grep.is_multiline).then_some(b'\n')).dot_matches_new_line(grep.is_multiline);
    builder.build(&grep.pattern).map_err(|error| {
        let advice = if !grep.is_multiline && grep.pattern.contains("\\n") { "; set multiline" } else { "" };
        Fault::failed(format!("the pattern is not a valid regex: {error}{advice}"))
    })
}

fn searcher_for(grep: &Grep, line_bytes: usize) -> Searcher {
    let context = if grep.output == GrepOutput::Content { grep.context as usize } else { 0 };
    let mut builder = SearcherBuilder::new();
    builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(line_bytes));
    builder.multi_line(grep.is_multiline).before_context(context).after_context(context).build()
}

/// The matches that come first by path. Threads find them in any order, and paging needs the same order every time.
#[derive(Default)]
struct FirstMatches {
    files: BTreeMap<PathBuf, Hits>,
    count: usize,
    wanted: usize,
    unreadable: u32,
}

impl FirstMatches {
    fn comes_too_late(&self, path: &Path) -> bool {
        self.count >= self.wanted && self.files.last_key_value().is_some_and(|(last, _)| path > last.as_path())
    }

    fn add(&mut self, path: PathBuf, hits: Hits) {
        self.count += hits.items();
        self.files.insert(path, hits);
        while let Some(last) = self.files.last_entry()
            && self.count - last.get().items() >= self.wanted
        {
            self.count -= last.remove().items();
        }
    }
}
