//! Fields that Mework doesn't know. One might change what runs, so its hook or server is unavailable.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::SWITCHED_OFF;

/// They are for people, or for what another program shows or approves.
const INERT: [&str; 22] = [
    "alwaysAllow",
    "alwaysLoad",
    "author",
    "autoApprove",
    "comment",
    "comments",
    "description",
    "docs",
    "gallery",
    "homepage",
    "icon",
    "icons",
    "id",
    "label",
    "name",
    "note",
    "notes",
    "once",
    "source",
    "tags",
    "title",
    "version",
];

pub fn refuse(fields: &BTreeMap<String, Value>) -> Result<(), String> {
    let is_inert = |name: &str, value: &Value| match name {
        "disabled" => value == false,
        "enabled" => value == true,
        _ => value.is_null() || INERT.contains(&name) || name.starts_with(['_', '$', '/', '#']),
    };
    let active = fields.iter().filter(|(name, value)| !is_inert(name, value));
    match active.min_by_key(|(name, _)| !["disabled", "enabled"].contains(&name.as_str())) {
        None => Ok(()),
        Some((name, _)) if name == "disabled" || name == "enabled" => Err(format!("its field {name:?} {SWITCHED_OFF}")),
        Some((name, _)) => Err(format!(
            "Mework doesn't know the field {name:?}, which might change what runs. Remove it, or correct its name"
        )),
    }
}

/// For fields that Mework knows to change nothing here.
pub fn note_on(names: &[&str]) -> Option<String> {
    let verb = if names.len() == 1 { "has" } else { "have" };
    (!names.is_empty()).then(|| format!("{} {verb} no effect here", names.join(", ")))
}

/// Of fields that [`refuse`] lets pass. `used` are read elsewhere.
pub fn note_on_inert(fields: &BTreeMap<String, Value>, used: &[&str]) -> Option<String> {
    let is_unused = |name: &&str| !used.contains(name) && !["disabled", "enabled"].contains(name);
    refuse(fields).ok().and_then(|()| note_on(&fields.keys().map(String::as_str).filter(is_unused).collect::<Vec<_>>()))
}
