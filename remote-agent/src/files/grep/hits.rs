//! What a search finds in one file, and how that is shown.

use std::{
    io,
    ops::{Range, RangeInclusive},
    path::Path,
};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkMatch};
use mework_shared::wire::GrepOutput;

use crate::files::search_file::search_file;

const MAX_LINE_CHARS: usize = 500;
/// How much of a long line is shown before its match.
const LEAD_BYTES: usize = 200;
const MAX_LINES_OF_A_MATCH: usize = 50;

pub struct Hits {
    output: GrepOutput,
    count: usize,
    /// The lines of each match.
    matches: Vec<RangeInclusive<u64>>,
    lines: Vec<Line>,
}

struct Line {
    number: u64,
    is_match: bool,
    text: String,
}

struct Collector<'a> {
    hits: Hits,
    matcher: &'a RegexMatcher,
    wanted: usize,
}

impl Hits {
    /// It stops at `wanted` matches, unless it is to count them.
    pub fn of(
        path: &Path,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        output: GrepOutput,
        wanted: usize,
    ) -> io::Result<Self> {
        let hits = Self { output, count: 0, matches: Vec::new(), lines: Vec::new() };
        let mut collector = Collector { hits, matcher, wanted };
        search_file(searcher, matcher, path, Box::new(&mut collector))?;
        Ok(collector.hits)
    }

    /// How many places it takes on a page.
    pub fn items(&self) -> usize {
        if self.output == GrepOutput::Content { self.count } else { self.count.min(1) }
    }

    /// `items` is not empty.
    pub fn show(&self, path: &str, items: Range<usize>, context: u64, shown: &mut Vec<String>) {
        match self.output {
            GrepOutput::Files => shown.push(path.into()),
            GrepOutput::Count => shown.push(format!("{path}:{}", self.count)),
            GrepOutput::Content => {
                let first = self.matches[items.start].start().saturating_sub(context);
                let last = self.matches[items.end - 1].end() + context;
                let mut next = None;
                for Line { number, is_match, text } in &self.lines {
                    if !(first..=last).contains(number) {
                        continue;
                    }
                    if context > 0 && next != Some(*number) && !shown.is_empty() {
                        shown.push("--".into());
                    }
                    let divider = if *is_match { ':' } else { '-' };
                    shown.push(format!("{path}{divider}{number}{divider}{text}"));
                    next = Some(number + 1);
                }
            }
        }
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let hits = &mut self.hits;
        hits.count += 1;
        if hits.output != GrepOutput::Content {
            return Ok(hits.output == GrepOutput::Count);
        }
        let first = found.line_number().unwrap_or(1);
        let lines = found.lines().count();
        for (number, line) in (first..).zip(found.lines().take(MAX_LINES_OF_A_MATCH)) {
            let mut start = 0;
            if number == first && line.len() > MAX_LINE_CHARS {
                start = self.matcher.find(found.bytes()).ok().flatten().map_or(0, |place| place.start());
            }
            hits.lines.push(Line { number, is_match: true, text: excerpt(line, start.min(line.len())) });
        }
        if let Some(last) = hits.lines.last_mut().filter(|_| lines > MAX_LINES_OF_A_MATCH) {
            last.text += &format!(" [… the match has {lines} lines]");
        }
        hits.matches.push(first..=first + lines.saturating_sub(1) as u64);
        Ok(hits.count < self.wanted)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        let number = line.line_number().unwrap_or(1);
        self.hits.lines.push(Line { number, is_match: false, text: excerpt(line.bytes(), 0) });
        Ok(true)
    }
}

/// All of a short line, and of a long one, the part around the byte `at`.
fn excerpt(line: &[u8], at: usize) -> String {
    let is_inside_a_character = |byte: &&u8| *byte & 0xc0 == 0x80;
    let is_short = line.len() <= 4 * MAX_LINE_CHARS + 2
        && String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']).chars().count() <= MAX_LINE_CHARS;
    let mut start = if is_short { 0 } else { at.saturating_sub(LEAD_BYTES) };
    if start > 0 {
        start += line[start..].iter().take(3).take_while(is_inside_a_character).count();
    }
    let text = String::from_utf8_lossy(&line[start..line.len().min(start + 4 * MAX_LINE_CHARS + 4)]);
    let mut chars = text.trim_end_matches(['\r', '\n']).chars();
    let kept: String = chars.by_ref().take(MAX_LINE_CHARS).collect();
    format!("{}{kept}{}", if start > 0 { "…" } else { "" }, if chars.next().is_some() { "…" } else { "" })
}
