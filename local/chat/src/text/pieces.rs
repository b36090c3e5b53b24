//! Markdown as pieces that can be printed one by one: lines of prose or code, and tables.

use std::ops::Range;

use anstyle::Style;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use super::{
    line::Line,
    marks,
    style::{ACCENT, DIM, NAME, PLAIN},
    table::Table,
};

/// Deeper margins would leave no room for the text.
const MAX_NESTING: usize = 8;

pub struct Piece {
    /// Where it ends in the source.
    pub end: usize,
    /// The start of the outermost block that it is in. The source can be read afresh from there.
    pub outermost: usize,
    pub is_after_a_gap: bool,
    /// Of its first row, and of its others.
    pub margins: [Line; 2],
    pub body: Body,
}

pub enum Body {
    Prose(Line),
    Code { block: CodeBlock, text: String },
    Table(Table),
    Rule,
}

#[derive(Clone, PartialEq)]
pub struct CodeBlock {
    start: usize,
    pub language: String,
}

enum Container {
    Quote,
    /// Its marker stands before its first line only.
    Item {
        marker: Option<String>,
        width: usize,
    },
}

#[derive(Default)]
struct Reader<'a> {
    source: &'a str,
    pieces: Vec<Piece>,
    depth: usize,
    outermost: usize,
    is_after_a_gap: bool,
    containers: Vec<Container>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    styles: Vec<Style>,
    /// Where each open link leads, unless it says that itself.
    links: Vec<Option<String>>,
    line: Line,
    line_end: usize,
    code: Option<(CodeBlock, String)>,
    table: Option<Table>,
}

/// Those of `source` from the block that starts at `from`.
pub fn read(source: &str, from: usize) -> Vec<Piece> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut events = Parser::new_ext(&source[from..], options).into_offset_iter();
    let mut reader = Reader { source, outermost: from, ..Reader::default() };
    for (event, range) in events.by_ref() {
        reader.take(event, from + range.start..from + range.end);
    }
    // A link that was printed before its definition came does not say where it leads.
    for (_, definition) in events.reference_definitions().iter() {
        let place = from + definition.span.start..from + definition.span.end;
        reader.note_gap_before(place.start);
        reader.outermost = from;
        reader.add(place.end, Body::Prose(Line::dim(&source[place])));
    }
    reader.pieces.sort_by_key(|piece| piece.end);
    reader.pieces
}

impl Reader<'_> {
    fn take(&mut self, event: Event, place: Range<usize>) {
        if self.depth == 0 {
            self.outermost = self.line_start(place.start);
        }
        match event {
            Event::Start(tag) => {
                self.depth += 1;
                self.start(tag, place);
            }
            Event::End(tag) => {
                self.depth -= 1;
                self.end(tag, place);
            }
            Event::Text(text) if self.code.is_some() => self.write_code(&text, place),
            Event::Code(text) => self.write(&text, ACCENT | self.style().get_effects(), place.end),
            Event::InlineHtml(tag) if self.table.is_some() && tag.starts_with("<br") => {
                self.write(" ", PLAIN, place.end)
            }
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => self.write(if is_done { "[x] " } else { "[ ] " }, DIM, place.end),
            Event::Rule => {
                self.begin_block(place.start);
                self.add(place.end, Body::Rule);
            }
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => {
                if marks::keeps_backslash(self.source, place.start, &self.line) && self.line_end < place.start {
                    self.write("\\", self.style(), place.start);
                }
                self.write(text.trim_end_matches(['\r', '\n']), self.style(), place.end);
                if text.ends_with('\n') {
                    self.end_line();
                }
            }
        }
    }

    fn start(&mut self, tag: Tag, place: Range<usize>) {
        let style = self.style();
        match tag {
            Tag::Emphasis | Tag::Strong if !marks::is_emphasis(self.source, &place) => {
                let length = if tag == Tag::Strong { 2 } else { 1 };
                self.write(&self.source[place.start..place.start + length], style, place.start + length);
            }
            Tag::Emphasis => self.styles.push(style.italic()),
            Tag::Strong => self.styles.push(style.bold()),
            Tag::Strikethrough => self.styles.push(style.strikethrough()),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let says_it = matches!(link_type, LinkType::Autolink | LinkType::Email);
                self.links.push((!says_it).then(|| dest_url.into_string()));
                self.styles.push(NAME.underline() | style.get_effects());
            }
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|table| table.rows.push(Vec::new())),
            Tag::TableCell => {}
            block => {
                self.begin_block(place.start);
                self.start_block(block, place.start);
            }
        }
    }

    fn start_block(&mut self, tag: Tag, start: usize) {
        match tag {
            Tag::Heading { level, .. } => {
                self.is_after_a_gap = true;
                self.styles.push(match level {
                    HeadingLevel::H1 => PLAIN.bold().underline(),
                    HeadingLevel::H2 => PLAIN.bold(),
                    _ => PLAIN.bold().italic(),
                });
            }
            Tag::BlockQuote(_) => self.containers.push(Container::Quote),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                self.containers.push(Container::Item { width: marker.chars().count(), marker: Some(marker) });
            }
            Tag::CodeBlock(kind) => {
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => info.split([' ', ',', ':']).next().unwrap_or_default(),
                    CodeBlockKind::Indented => "",
                };
                self.is_after_a_gap = true;
                self.code = Some((CodeBlock { start, language: language.into() }, String::new()));
            }
            Tag::Table(alignments) => self.table = Some(Table { alignments, rows: Vec::new() }),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, place: Range<usize>) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong if !marks::is_emphasis(self.source, &place) => {
                let length = if tag == TagEnd::Strong { 2 } else { 1 };
                self.write(&self.source[place.end - length..place.end], self.style(), place.end);
            }
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => drop(self.styles.pop()),
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                if let Some(address) = self.links.pop().flatten().filter(|address| !self.line.text().ends_with(address))
                {
                    self.write(&format!(" ({address})"), DIM, place.end);
                }
            }
            TagEnd::TableCell => {
                self.line_end = place.end;
                let cell = marks::with_missed_bold(std::mem::take(&mut self.line));
                if let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) {
                    row.push(cell);
                }
            }
            TagEnd::TableRow => self.keep_all_cells(place),
            TagEnd::Table => self.table.take().into_iter().for_each(|table| self.add(place.end, Body::Table(table))),
            TagEnd::CodeBlock => {
                if let Some((block, text)) = self.code.take().filter(|(_, text)| !text.is_empty()) {
                    self.add(self.line_end, Body::Code { block, text });
                }
                self.is_after_a_gap = true;
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.end_line();
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.end_line();
                if let Some(Container::Item { marker: Some(_), .. }) = self.containers.last() {
                    self.add(place.start + 1, Body::Prose(Line::default()));
                }
                self.containers.pop();
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            _ => self.end_line(),
        }
    }

    /// The rules drop the cells that the heading has no column for.
    fn keep_all_cells(&mut self, place: Range<usize>) {
        let after_the_last = self.source.get(self.line_end..place.end).unwrap_or_default();
        let Some(row) = self.table.as_mut().and_then(|table| table.rows.last_mut()) else { return };
        if after_the_last.trim_matches(['|', ' ', '\r', '\n']).is_empty() {
            return;
        }
        let last = row.len().saturating_sub(1);
        row.fill(Line::default());
        for (at, text) in marks::cells_of(&self.source[place]).into_iter().enumerate() {
            let line = match read(text, 0).pop() {
                Some(Piece { body: Body::Prose(line), margins: [margin, _], .. }) => margin.then(line),
                _ => Line::plain(text),
            };
            let Some(cell) = row.get_mut(at.min(last)) else { return };
            *cell = if at > last { std::mem::take(cell).with(" | ", PLAIN).then(line) } else { line };
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn write(&mut self, text: &str, style: Style, end: usize) {
        self.line.push(text, style);
        self.line_end = end;
    }

    fn write_code(&mut self, text: &str, place: Range<usize>) {
        let mut end = place.start;
        for part in text.split_inclusive('\n') {
            end = place.end.min(end + part.len());
            self.line_end = end;
            let Some((block, line)) = &mut self.code else { return };
            *line += part.trim_end_matches(['\r', '\n']);
            if part.ends_with('\n') {
                let body = Body::Code { block: block.clone(), text: std::mem::take(line) };
                self.add(end, body);
            }
        }
    }

    fn end_line(&mut self) {
        if self.line != Line::default() {
            let line = marks::with_missed_bold(std::mem::take(&mut self.line));
            self.add(self.line_end, Body::Prose(line));
        }
    }

    fn begin_block(&mut self, start: usize) {
        self.end_line();
        self.note_gap_before(start);
    }

    /// A gap is where the source has one. Going by the kind of list, a later item could add one to what is printed.
    fn note_gap_before(&mut self, start: usize) {
        let line_before = self.source[..self.line_start(start)].lines().next_back();
        self.is_after_a_gap |= line_before.is_some_and(|line| line.trim_matches([' ', '\t', '>']).is_empty());
    }

    fn line_start(&self, at: usize) -> usize {
        self.source[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn add(&mut self, end: usize, body: Body) {
        let mut first = Line::default();
        let mut others = Line::default();
        for container in self.containers.iter_mut().rev().take(MAX_NESTING).rev() {
            let (marker, margin) = match container {
                Container::Quote => (None, Line::dim("│ ")),
                Container::Item { marker, width } => (marker.take(), Line::spaces(*width)),
            };
            first = first.then(marker.map_or(margin.clone(), |marker| Line::plain(&marker)));
            others = others.then(margin);
        }
        let is_after_a_gap = std::mem::take(&mut self.is_after_a_gap);
        self.pieces.push(Piece { end, outermost: self.outermost, is_after_a_gap, margins: [first, others], body });
    }
}
