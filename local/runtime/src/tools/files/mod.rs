//! The tools that list, search, read and change files.

pub mod change;
mod edit;
mod look;
mod patch;
pub mod scope;
mod together;

use mework_shared::HostPath;

use crate::turn::call::tool::{Group, Tool};

const MAX_PATH_BYTES: usize = 4096;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<look::Ls>("ls", Group::Reading),
        Tool::of::<look::Find>("find", Group::Reading),
        Tool::of::<look::Search>("grep", Group::Reading).translating(look::translate_grep),
        Tool::of::<look::Read>("read", Group::Reading).translating(look::translate_read),
        Tool::of::<edit::Write>("write", Group::Writing),
        Tool::of::<edit::Edit>("edit", Group::Writing),
        Tool::of::<patch::ApplyPatch>("apply_patch", Group::Writing)
            .without_a_switch()
            .offered_while("the model is OpenAI's, and `write` and `edit` are on", |now| {
                now.knows_patches && ["write", "edit"].iter().all(|name| now.panel.tools.contains(*name))
            }),
    ]
}

pub fn path(text: Option<String>) -> Result<HostPath, String> {
    match text.filter(|text| !text.is_empty()).unwrap_or_else(|| ".".into()) {
        text if text.len() > MAX_PATH_BYTES || text.contains('\0') => {
            Err(format!("path is over {MAX_PATH_BYTES} bytes, or holds a NUL"))
        }
        text => Ok(text.into()),
    }
}
