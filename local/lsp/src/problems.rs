//! A server's errors and warnings, and which of them are news to whom.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use lsp_types::{Diagnostic, DiagnosticSeverity};
use mework_protocol::files::{CodeProblem, Position};
use mework_shared::{HostPath, Id};

/// An error that comes later than this after an edit is not put down to it.
const BLAME: Duration = Duration::from_secs(120);
const MAX_FILES: usize = 5_000;
const MAX_IN_A_FILE: usize = 500;
const MAX_MESSAGE_CHARS: usize = 500;

#[derive(Default)]
pub struct Problems {
    files: BTreeMap<HostPath, File>,
    last_edit: Option<(Id, Instant)>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Published,
    Asked,
}

#[derive(Default)]
struct File {
    /// By [`Origin`].
    lists: [Vec<CodeProblem>; 2],
    /// An error goes by its message, since edits move it. One that an editor has yet to hear of has their id.
    known: Vec<(String, Option<Id>)>,
    /// What comes now was there before the server looked.
    is_first_look: bool,
}

pub fn position(position: lsp_types::Position) -> Position {
    Position { line: position.line, column: position.character }
}

impl Problems {
    pub fn set(&mut self, path: HostPath, origin: Origin, diagnostics: Vec<Diagnostic>) {
        if !self.files.contains_key(&path) && (diagnostics.is_empty() || self.files.len() >= MAX_FILES) {
            return;
        }
        let file = self.files.entry(path).or_default();
        file.lists[origin as usize] = diagnostics.into_iter().filter_map(problem).take(MAX_IN_A_FILE).collect();
        let editor = self.last_edit.filter(|(_, at)| at.elapsed() < BLAME && !file.is_first_look).map(|(id, _)| id);
        let mut unmatched = file.errors();
        for (message, _) in &file.known {
            take_one(&mut unmatched, message);
        }
        let room = (2 * MAX_IN_A_FILE).saturating_sub(file.known.len());
        file.known.extend(unmatched.into_iter().take(room).map(|error| (error.message, editor)));
    }

    pub fn is_first_look(&self, path: &HostPath) -> bool {
        self.files.get(path).is_some_and(|file| file.is_first_look)
    }

    pub fn set_first_look(&mut self, path: &HostPath, is_first_look: bool) {
        self.files.entry(path.clone()).or_default().is_first_look = is_first_look;
    }

    /// Errors that are gone are forgotten only now, since servers withdraw theirs for a moment while they check again.
    pub fn note_edit(&mut self, editor: Id) {
        self.last_edit = Some((editor, Instant::now()));
        for file in self.files.values_mut() {
            let mut present = file.errors();
            file.known.retain(|(message, _)| take_one(&mut present, message).is_some());
        }
    }

    pub fn take_new(&mut self, editor: Id) -> Vec<(HostPath, CodeProblem)> {
        let mut new = Vec::new();
        for (path, file) in &mut self.files {
            if file.known.iter().all(|(_, untold)| *untold != Some(editor)) {
                continue;
            }
            let mut present = file.errors();
            for (message, untold) in &mut file.known {
                if let Some(error) = take_one(&mut present, message)
                    && untold.take_if(|id| *id == editor).is_some()
                {
                    new.push((path.clone(), error));
                }
            }
        }
        new
    }

    pub fn of(&self, path: &HostPath) -> Vec<CodeProblem> {
        self.files.get(path).map(File::all).unwrap_or_default()
    }

    /// For an editor who has been shown all of a file's.
    pub fn mark_told(&mut self, path: &HostPath, editor: Id) {
        for (_, untold) in self.files.get_mut(path).into_iter().flat_map(|file| &mut file.known) {
            untold.take_if(|id| *id == editor);
        }
    }

    pub fn files_with_errors(&self) -> Vec<HostPath> {
        self.files.iter().filter(|(_, file)| !file.errors().is_empty()).map(|(path, _)| path.clone()).collect()
    }
}

impl File {
    fn all(&self) -> Vec<CodeProblem> {
        let mut all = self.lists.concat();
        all.sort_by_key(|problem| problem.start);
        all.dedup_by(|one, other| one.start == other.start && one.message == other.message);
        all
    }

    fn errors(&self) -> Vec<CodeProblem> {
        self.all().into_iter().filter(|problem| problem.is_error).collect()
    }
}

fn take_one(errors: &mut Vec<CodeProblem>, message: &str) -> Option<CodeProblem> {
    errors.iter().position(|error| error.message == message).map(|at| errors.remove(at))
}

/// Hints are left out.
fn problem(diagnostic: Diagnostic) -> Option<CodeProblem> {
    let severity = diagnostic.severity.unwrap_or(DiagnosticSeverity::ERROR);
    let is_error = severity == DiagnosticSeverity::ERROR;
    (is_error || severity == DiagnosticSeverity::WARNING).then(|| CodeProblem {
        start: position(diagnostic.range.start),
        end: position(diagnostic.range.end),
        is_error,
        message: diagnostic
            .message
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(MAX_MESSAGE_CHARS)
            .collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn publish(problems: &mut Problems, messages: &[&str]) {
        let at = |line| lsp_types::Range { start: lsp_types::Position::new(line, 0), ..Default::default() };
        let errors = (0..).zip(messages).map(|(line, message)| Diagnostic::new_simple(at(line), (*message).into()));
        problems.set("/a".into(), Origin::Published, errors.collect());
    }

    fn news(problems: &mut Problems, editor: Id) -> Vec<String> {
        problems.take_new(editor).into_iter().map(|(_, error)| error.message).collect()
    }

    #[test]
    fn only_the_editor_hears_of_a_new_error_and_only_once() {
        let (mut problems, editor) = (Problems::default(), Id::random());
        publish(&mut problems, &["old"]);
        problems.note_edit(editor);
        publish(&mut problems, &["new", "old"]);
        assert!(news(&mut problems, Id::random()).is_empty());
        assert_eq!(news(&mut problems, editor), ["new"]);
        publish(&mut problems, &[]);
        publish(&mut problems, &["old", "new", "old"]);
        assert_eq!(news(&mut problems, editor), ["old"]);
    }

    #[test]
    fn an_error_that_was_mended_is_news_when_it_comes_back() {
        let (mut problems, editor) = (Problems::default(), Id::random());
        for (errors, expected) in [(&["x"][..], 1), (&[], 0), (&["x"], 1), (&["x"], 0)] {
            problems.note_edit(editor);
            publish(&mut problems, errors);
            assert_eq!(news(&mut problems, editor).len(), expected);
        }
    }
}
