//! Finds a text in a folder's files, for a person.

use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks::Lossy};
use mework_shared::{
    HostPath,
    wire::{Fault, Snippet, TextHit, TextHits},
};

use super::{host_path, real_folder, search_file::search_file, walk};

const MAX_HITS: usize = 500;
/// A file with a longer line counts as unreadable.
const MAX_LINE_BYTES: usize = 64 * 1024 * 1024;

pub fn find(folder: &HostPath, text: &str) -> Result<TextHits, Fault> {
    let folder = real_folder(folder)?;
    let matcher = RegexMatcherBuilder::new()
        .fixed_strings(true)
        .case_insensitive(!text.contains(char::is_uppercase))
        .line_terminator(Some(b'\n'))
        .build(text)
        .map_err(Fault::failed)?;
    let mut searcher =
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build();
    let mut found = TextHits::default();
    let mut walker = walk::walker_without(Default::default(), &folder, walk::Ignored::Skip);
    for entry in walker.sort_by_file_name(Ord::cmp).build() {
        let Ok(entry) = entry else {
            found.unreadable += 1;
            continue;
        };
        if !entry.file_type().is_some_and(|kind| kind.is_file()) {
            continue;
        }
        let note = Lossy(|number, line: &str| {
            found.is_cut = found.hits.len() == MAX_HITS;
            if let Some(matched) = matcher.find(line.as_bytes())?.filter(|_| !found.is_cut) {
                found.hits.push(TextHit {
                    path: host_path(entry.path()),
                    line: number as u32 - 1,
                    column: line[..matched.start()].encode_utf16().count() as u32,
                    snippet: Snippet::of(line, matched.start()..matched.end()),
                });
            }
            Ok(!found.is_cut)
        });
        if search_file(&mut searcher, &matcher, entry.path(), Box::new(note)).is_err() {
            found.unreadable += 1;
        }
        if found.is_cut {
            break;
        }
    }
    Ok(found)
}
