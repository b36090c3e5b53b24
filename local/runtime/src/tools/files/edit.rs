//! `write` and `edit`.

use mework_shared::wire::{ChangeKind, FileStep, MAX_CHANGED_FILES, MAX_EDITED_BYTES};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{change::FileChange, look::pattern, path};
use crate::turn::call::tool::{Arguments, action::Action};

pub fn fits(name: &str, bytes: usize) -> Result<(), String> {
    if bytes > MAX_EDITED_BYTES {
        Err(format!("{name} is over the limit of {} MiB", MAX_EDITED_BYTES >> 20))
    } else {
        Ok(())
    }
}

/// Creates a file and its folders, or replaces all of one that you have read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    path: String,
    content: String,
}

impl Arguments for Write {
    fn into_action(self) -> Result<impl Action, String> {
        fits("content", self.content.len())?;
        let step = FileStep { path: path(Some(self.path))?, kind: ChangeKind::Write { content: self.content } };
        Ok(FileChange { steps: vec![step], counts_as: &[] })
    }
}

/// Replaces exact text that occurs once in a file. You need not read the file first, or again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: Option<String>,
    old_text: Option<String>,
    new_text: Option<String>,
    replace_all: Option<bool>,
    /// Several, in any files: in order, all or none.
    edits: Option<Vec<OneEdit>>,
    /// To rename: replaces old_text as a whole word in all such files below path.
    glob: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneEdit {
    path: Option<String>,
    old_text: String,
    new_text: String,
    #[schemars(skip)]
    replace_all: Option<bool>,
}

impl Arguments for Edit {
    fn into_action(self) -> Result<impl Action, String> {
        let mut edits = self.edits.unwrap_or_default();
        let is_a_list = !edits.is_empty();
        let glob = self.glob.filter(|glob| !glob.is_empty()).map(pattern).transpose()?;
        match (self.old_text, self.new_text) {
            // Some models fill every field.
            (old, new) if is_a_list && old.iter().chain(&new).all(String::is_empty) => {}
            _ if is_a_list => return Err("give either edits, or old_text and new_text".into()),
            (Some(old_text), Some(new_text)) => {
                edits.push(OneEdit { path: None, old_text, new_text, replace_all: None })
            }
            (None, _) => return Err("missing field `old_text`".into()),
            (_, None) => return Err("missing field `new_text`".into()),
        }
        if edits.len() > MAX_CHANGED_FILES {
            return Err(format!("there are over {MAX_CHANGED_FILES} edits"));
        }
        fits("the text", edits.iter().map(|edit| edit.old_text.len().max(edit.new_text.len())).sum())?;
        let mut steps = Vec::new();
        for OneEdit { path: own, old_text, new_text, replace_all } in edits {
            let named = own.filter(|own| !own.is_empty()).or(self.path.clone());
            let kind = match glob.clone() {
                Some(_) if old_text.is_empty() || [&old_text, &new_text].iter().any(|text| text.contains('\n')) => {
                    return Err("with glob, old_text and new_text are names, on one line".into());
                }
                Some(glob) => ChangeKind::ReplaceWord { old_text, new_text, glob },
                None if named.is_none() => return Err("missing field `path`".into()),
                None => ChangeKind::Edit {
                    old_text,
                    new_text,
                    replace_all: replace_all.or(self.replace_all).unwrap_or(false),
                },
            };
            steps.push(FileStep { path: path(named)?, kind });
        }
        Ok(FileChange { steps, counts_as: if is_a_list || glob.is_some() { &["edit"] } else { &[] } })
    }
}
