use std::{
    collections::BTreeMap,
    io,
    ops::Range,
    path::{Path, PathBuf},
    sync::Mutex,
};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::WalkState;
use mework_shared::{
    Id,
    wire::{Fault, Matches},
};

use super::{
    Bounds,
    walk::{self, Ignored},
};
use crate::spill;

const MAX_LINE_CHARS: usize = 500;
const SPILL_CHARS: usize = 20_000;
/// A file with a longer line counts as unreadable.
const MAX_LINE_BYTES: usize = 128 * 1024 * 1024;
/// Files with a longer line than this take turns, so that the threads don't each hold one.
const USUAL_LINE_BYTES: usize = 8 * 1024 * 1024;
/// For each thread's cache of regex states. A pattern that needs more goes on by a slower method that needs none.
const MAX_CACHE_BYTES: usize = 16 * 1024 * 1024;

pub fn grep(bounds: &Bounds, top: &Path, pattern: &str, page: Range<usize>) -> Result<Matches, Fault> {
    if !top.is_dir() && !top.is_file() {
        return Err(Fault::failed(format!("{}: it is not a regular file or a folder", bounds.shown(top))));
    }
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n')).dfa_size_limit(MAX_CACHE_BYTES);
    let matcher =
        builder.build(pattern).map_err(|error| Fault::failed(format!("the pattern is not a valid regex: {error}")))?;
    // One more than the page, to know whether another follows.
    let wanted = page.end + 1;
    let first = Mutex::new(FirstMatches { wanted, ..FirstMatches::default() });
    let for_long_lines = Mutex::new(searcher_for(MAX_LINE_BYTES));

    walk::in_parallel(walk::walker(bounds, top, Ignored::Skip))?.run(|| {
        let matcher = &matcher;
        let first = &first;
        let for_long_lines = &for_long_lines;
        let mut searcher = searcher_for(USUAL_LINE_BYTES);
        Box::new(move |entry| {
            let Ok(entry) = entry else {
                first.lock().unwrap().unreadable += 1;
                return WalkState::Continue;
            };
            if first.lock().unwrap().comes_too_late(entry.path()) {
                return WalkState::Skip;
            }
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                let mut found = search(&mut searcher, matcher, entry.path(), wanted);
                // The searcher's own error, as opposed to the system's, is about a line that is too long.
                if found.as_ref().is_err_and(|error| error.raw_os_error().is_none()) {
                    found = search(&mut for_long_lines.lock().unwrap(), matcher, entry.path(), wanted);
                }
                match found {
                    Ok(lines) if lines.is_empty() => {}
                    Ok(lines) => first.lock().unwrap().add(entry.into_path(), lines),
                    Err(_) => first.lock().unwrap().unreadable += 1,
                }
            }
            WalkState::Continue
        })
    });

    let FirstMatches { files, count, unreadable, .. } = first.into_inner().unwrap();
    let all = files.iter().flat_map(|(path, lines)| lines.iter().map(move |line| (path, line)));
    let shown: Vec<_> =
        all.skip(page.start).take(page.len()).map(|(path, line)| format!("{}:{line}", bounds.shown(path))).collect();
    let lines = spill::clip(shown.join("\n"), SPILL_CHARS, &bounds.spill.join(format!("grep-{}.txt", Id::random())));
    Ok(Matches {
        lines,
        count: shown.len() as u32,
        more: count > page.end,
        unreadable,
        withheld: bounds.screen().withheld(),
    })
}

fn searcher_for(line_bytes: usize) -> Searcher {
    SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(line_bytes)).build()
}

fn search(searcher: &mut Searcher, matcher: &RegexMatcher, path: &Path, wanted: usize) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    let sink = sinks::Bytes(|number, line: &[u8]| {
        let text = String::from_utf8_lossy(&line[..line.len().min(4 * MAX_LINE_CHARS + 4)]);
        let mut chars = text.trim_end_matches(['\r', '\n']).chars();
        let kept: String = chars.by_ref().take(MAX_LINE_CHARS).collect();
        lines.push(format!("{number}:{kept}{}", if chars.next().is_some() { "…" } else { "" }));
        Ok(lines.len() < wanted)
    });
    searcher.search_path(matcher, path, sink)?;
    Ok(lines)
}

/// The matches that come first by path. Threads find them in any order, and paging needs the same order every time.
#[derive(Default)]
struct FirstMatches {
    files: BTreeMap<PathBuf, Vec<String>>,
    count: usize,
    wanted: usize,
    unreadable: u32,
}

impl FirstMatches {
    fn comes_too_late(&self, path: &Path) -> bool {
        self.count >= self.wanted && self.files.last_key_value().is_some_and(|(last, _)| path > last.as_path())
    }

    fn add(&mut self, path: PathBuf, lines: Vec<String>) {
        self.count += lines.len();
        self.files.insert(path, lines);
        while let Some(last) = self.files.last_entry()
            && self.count - last.get().len() >= self.wanted
        {
            self.count -= last.remove().len();
        }
    }
}
