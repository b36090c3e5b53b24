//! Something to read, before its width is known.

use std::sync::Arc;

use mework_protocol::timeline::Entry;

use super::entry::{self, Detail};
use crate::text::{diff::Diff, line::Line, markdown, wrap};

#[derive(Clone)]
pub enum Block {
    Prose(Vec<Line>),
    /// Such as a command, in which every character counts.
    Verbatim(Vec<Line>),
    Markdown(String),
    /// Several files are always named.
    Diff {
        diff: String,
        names_one_file: bool,
    },
    /// With all of its output.
    Entry(Arc<Entry>),
}

impl Block {
    /// None is wider than `width`.
    pub fn rows(&self, width: usize) -> Vec<Line> {
        let lines = match self {
            Self::Prose(lines) => lines.iter().flat_map(|line| wrap::at_words(line, width)).collect(),
            Self::Verbatim(lines) => lines.clone(),
            Self::Markdown(text) => markdown::lines(text, width),
            Self::Diff { diff, names_one_file } => {
                let diff = Diff::parse(diff);
                diff.lines(width, *names_one_file || diff.has_several_files(), usize::MAX)
            }
            Self::Entry(entry) => entry::lines(entry, Detail::Whole, width),
        };
        lines.iter().flat_map(|line| wrap::anywhere(line, width)).collect()
    }
}
