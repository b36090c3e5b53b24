//! Which files of instructions a model is given. Each text goes once.

use mework_formats::rule::{self, Rule};
use mework_protocol::catalog::{Other, OtherKind, OtherState};
use mework_shared::{HostPath, wire::Instructions};

use crate::level::Level;

/// A file of instructions.
#[derive(Clone)]
pub struct Guidance {
    pub level: Level,
    pub path: HostPath,
    pub text: String,
    pub parent: Option<HostPath>,
    /// It, or the file that includes it, waits until a file that this matches is read.
    pub rule: Option<Rule>,
}

#[derive(Default)]
pub struct Sorted {
    pub loaded: Vec<Guidance>,
    /// On those that were meant to be sent, and can't be.
    pub warnings: Vec<String>,
    /// Every file, as it is listed.
    pub listed: Vec<Other>,
}

pub fn sort(level: &Level, files: &[Instructions]) -> Sorted {
    let mut sorted = Sorted::default();
    // Also those that are not sent, since what they include may be.
    let mut readable: Vec<(&HostPath, Option<Rule>)> = Vec::new();
    for Instructions { file, is_rule, is_stray, parent } in files {
        let includer = readable.iter().find(|(path, _)| Some(*path) == parent.as_ref());
        let mut note = None;
        let read = level.parse(file, |text| {
            if !is_rule {
                return Ok((text.replace("\r\n", "\n"), includer.and_then(|(_, rule)| rule.clone())));
            }
            let rule = rule::parse(text)?;
            note.clone_from(&rule.note);
            Ok((rule.body.clone(), Some(rule).filter(|rule| !rule.globs.is_empty())))
        });
        let (state, detail) = match read {
            _ if parent.is_some() && includer.is_none() => (OtherState::LeftOut, "the file that includes it is".into()),
            Ok((text, rule)) => {
                readable.push((&file.path, rule.clone()));
                sorted.take(Guidance {
                    level: level.clone(),
                    path: file.path.clone(),
                    text,
                    parent: parent.clone(),
                    rule,
                })
            }
            Err(why) => {
                sorted.warnings.extend((!is_stray).then(|| format!("instructions are left out: {why}")));
                (OtherState::LeftOut, file.text.clone().err().unwrap_or(why))
            }
        };
        let listed = Other::new(OtherKind::Instructions, level.relative(&file.path), &file.path, state, &detail);
        sorted.listed.push(Other { notes: note.into_iter().collect(), ..listed });
    }
    sorted
}

impl Sorted {
    fn take(&mut self, file: Guidance) -> (OtherState, String) {
        let globs = |file: &Guidance| file.rule.as_ref().map(|rule| rule.globs.clone());
        let has_it = |other: &&Guidance| {
            other.text.trim() == file.text.trim() && (other.rule.is_none() || globs(other) == globs(&file))
        };
        if file.text.trim().is_empty() {
            return (OtherState::LeftOut, "it is empty".into());
        }
        if let Some(other) = self.loaded.iter().find(has_it) {
            return (
                OtherState::Used,
                format!("its text is that of {}, and goes once", file.level.relative(&other.path)),
            );
        }
        let detail = match (globs(&file), &file.parent) {
            (Some(globs), _) => format!("when a file is read that matches {}", globs.join(", ")),
            (None, Some(parent)) => format!("included by {}", file.level.relative(parent)),
            (None, None) => "always".into(),
        };
        self.loaded.push(file);
        (OtherState::Used, detail)
    }
}
