//! A Jupyter notebook as text: each cell's source under a heading such as `[cell 3: code]`.
//!
//! While it is edited, each heading is one character of a private-use plane, so that no search can match a part of
//! one. Only the JSON of a cell that has changed is written anew.

use std::{collections::HashSet, fmt::Write, path::Path};

use mework_shared::Id;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

const KINDS: [&str; 3] = ["code", "markdown", "raw"];
const FIRST_HEADING: u32 = 0xF_0000;
const MAX_CELLS: usize = 20_000;
const MAX_OUTPUT_CHARS: usize = 2_000;

pub struct Notebook<'a> {
    json: &'a str,
    list: &'a str,
    cells: Vec<Cell<'a>>,
    has_ids: bool,
}

struct Cell<'a> {
    json: &'a str,
    source_json: &'a str,
    source: String,
    kind: usize,
    outputs: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct WrittenNotebook<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    nbformat_minor: u32,
}

#[derive(Deserialize)]
struct WrittenCell<'a> {
    cell_type: &'a str,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

/// A new cell has the number 0.
#[derive(Clone, Copy)]
struct Heading {
    number: usize,
    kind: usize,
}

pub fn is_named_like_one(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("ipynb"))
}

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text.trim_start_matches('\u{feff}')).is_ok()
}

pub fn hide_headings(text: &str) -> String {
    let hide = |line: &str| Heading::of_line(line).map_or(line.into(), |heading| heading.hidden().to_string());
    text.split('\n').map(hide).collect::<Vec<_>>().join("\n")
}

pub fn show_headings(text: &str) -> String {
    text.chars().map(|c| Heading::of_char(c).map_or(c.into(), Heading::shown)).collect()
}

impl Heading {
    fn of_line(line: &str) -> Option<Self> {
        let (name, kind) = line.strip_prefix('[')?.strip_suffix(']')?.split_once(": ")?;
        let number = if name == "new cell" { 0 } else { name.strip_prefix("cell ")?.parse().ok()? };
        (number <= MAX_CELLS).then_some(Self { number, kind: KINDS.iter().position(|known| *known == kind)? })
    }

    fn of_char(c: char) -> Option<Self> {
        let code = (c as u32).checked_sub(FIRST_HEADING)? as usize;
        Some(Self { number: code / KINDS.len(), kind: code % KINDS.len() })
            .filter(|heading| heading.number <= MAX_CELLS)
    }

    fn hidden(self) -> char {
        char::from_u32(FIRST_HEADING + (self.number * KINDS.len() + self.kind) as u32).expect("the plane has room")
    }

    fn shown(self) -> String {
        match self.number {
            0 => format!("[new cell: {}]", KINDS[self.kind]),
            number => format!("[cell {number}: {}]", KINDS[self.kind]),
        }
    }
}

impl<'a> Notebook<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        let written: WrittenNotebook = serde_json::from_str(json.trim_start_matches('\u{feff}')).ok()?;
        let listed: Vec<&RawValue> = serde_json::from_str(written.cells.get()).ok()?;
        let cells: Vec<Cell> = listed.into_iter().map(|cell| Cell::parse(cell.get())).collect::<Option<_>>()?;
        let has_ids = written.nbformat_minor >= 5;
        (cells.len() <= MAX_CELLS).then_some(Self { json, list: written.cells.get(), cells, has_ids })
    }

    fn headed(&self) -> impl Iterator<Item = (Heading, &Cell<'a>)> {
        (1..).zip(&self.cells).map(|(number, cell)| (Heading { number, kind: cell.kind }, cell))
    }

    /// With the outputs, for `read`.
    pub fn shown(&self) -> String {
        let mut text = String::from(
            "[A notebook. Edit its cells as they are shown here, but not their outputs. A line `[new cell: code]` or \
             `[new cell: markdown]` starts a new one, and a cell goes with its heading.]\n",
        );
        for (heading, cell) in self.headed() {
            let _ = writeln!(text, "{}\n{}", heading.shown(), cell.source);
            let outputs = cell.outputs.and_then(|outputs| serde_json::from_str::<Vec<Value>>(outputs.get()).ok());
            let outputs: String = outputs.iter().flatten().map(text_of_output).collect();
            if !outputs.is_empty() {
                let kept: String = outputs.chars().take(MAX_OUTPUT_CHARS).collect();
                let cut = if kept.len() < outputs.len() { "… [cut]" } else { "" };
                let _ = writeln!(text, "[output]\n{}{cut}", kept.trim_end());
            }
        }
        text
    }

    /// With hidden headings.
    pub fn sources(&self) -> String {
        self.headed().map(|(heading, cell)| format!("{}\n{}\n", heading.hidden(), cell.source)).collect()
    }

    /// The JSON of the notebook whose [`Self::sources`] these are.
    pub fn with_sources(&self, sources: &str) -> Result<String, String> {
        let mut drafts: Vec<(Heading, Vec<&str>)> = Vec::new();
        for line in sources.strip_suffix('\n').unwrap_or(sources).split('\n') {
            match (line.chars().find_map(Heading::of_char), drafts.last_mut()) {
                (Some(heading), _) if line.chars().count() == 1 => drafts.push((heading, Vec::new())),
                (Some(heading), _) => return Err(format!("{} must stay on a line of its own", heading.shown())),
                (None, Some((_, lines))) => lines.push(line),
                (None, None) if line.is_empty() => {}
                (None, None) => return Err("there would be text before the first cell's heading".into()),
            }
        }
        let layout = Layout::of(self);
        let mut used = HashSet::new();
        let mut cells = Vec::new();
        for (heading, lines) in drafts {
            let source = lines.join("\n");
            let old = self.cells.get(heading.number.wrapping_sub(1));
            cells.push(match old.filter(|old| old.kind == heading.kind && used.insert(heading.number)) {
                Some(old) if old.source == source => old.json.to_owned(),
                Some(old) => spliced(old.json, old.source_json, &layout.source(&source)),
                None => layout.cell(heading.kind, &source, self.has_ids),
            });
        }
        Ok(spliced(self.json, self.list, &layout.list('[', &cells, 1, ']')))
    }
}

impl<'a> Cell<'a> {
    fn parse(json: &'a str) -> Option<Self> {
        let WrittenCell { cell_type, source, outputs } = serde_json::from_str(json).ok()?;
        let kind = KINDS.iter().position(|kind| *kind == cell_type)?;
        let text = joined(&serde_json::from_str(source.get()).ok()?)?;
        let is_plain = text.chars().all(|c| Heading::of_char(c).is_none());
        is_plain.then_some(Self { json, source_json: source.get(), source: text, kind, outputs })
    }
}

/// How the file is indented. Both are empty if it is on one line.
struct Layout<'a> {
    ending: &'a str,
    indent: &'a str,
}

impl<'a> Layout<'a> {
    fn of(notebook: &Notebook<'a>) -> Self {
        let Some((first, rest)) = notebook.json.trim_end().split_once('\n') else {
            return Self { ending: "", indent: "" };
        };
        let indent = &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()];
        Self { ending: if first.ends_with('\r') { "\r\n" } else { "\n" }, indent }
    }

    /// `depth` is that of its brackets.
    fn list(&self, open: char, items: &[String], depth: usize, close: char) -> String {
        if items.is_empty() {
            return format!("{open}{close}");
        }
        let line = |depth| format!("{}{}", self.ending, self.indent.repeat(depth));
        format!("{open}{}{}{}{close}", line(depth + 1), items.join(&format!(",{}", line(depth + 1))), line(depth))
    }

    fn source(&self, source: &str) -> String {
        let lines: Vec<String> = source.split_inclusive('\n').map(|line| Value::from(line).to_string()).collect();
        self.list('[', &lines, 3, ']')
    }

    fn cell(&self, kind: usize, source: &str, has_ids: bool) -> String {
        let is_code = KINDS[kind] == "code";
        let mut fields = vec![format!("\"cell_type\": \"{}\"", KINDS[kind])];
        fields.extend(is_code.then(|| "\"execution_count\": null".into()));
        fields.extend(has_ids.then(|| format!("\"id\": \"{}\"", Id::random())));
        fields.push("\"metadata\": {}".into());
        fields.extend(is_code.then(|| "\"outputs\": []".into()));
        fields.push(format!("\"source\": {}", self.source(source)));
        self.list('{', &fields, 2, '}')
    }
}

/// `part` is a slice of `whole`.
fn spliced(whole: &str, part: &str, new: &str) -> String {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    format!("{}{new}{}", &whole[..start], &whole[start + part.len()..])
}

/// A text is written as a string, or as a list of lines.
fn joined(text: &Value) -> Option<String> {
    match text {
        Value::Array(lines) => lines.iter().map(Value::as_str).collect(),
        text => text.as_str().map(str::to_owned),
    }
}

fn text_of_output(output: &Value) -> String {
    let mut kinds = output["data"].as_object().into_iter().flat_map(|data| data.keys());
    let image = kinds.find(|kind| kind.starts_with("image/")).map(|kind| format!("[{kind}]"));
    let error =
        output["ename"].as_str().map(|name| format!("{name}: {}", output["evalue"].as_str().unwrap_or_default()));
    let text = image.or(error).or_else(|| joined(&output["text"])).or_else(|| joined(&output["data"]["text/plain"]));
    text.map(|text| format!("{}\n", text.trim_end_matches('\n'))).unwrap_or_default()
}
