//! Fields that Mework doesn't know. One might change what runs, so its hook or server is unavailable.

use std::collections::BTreeMap;

use serde_json::Value;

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
    match fields.iter().find(|(name, value)| !is_inert(name, value)) {
        None => Ok(()),
        Some((name, _)) if name == "disabled" || name == "enabled" => {
            Err(format!("its field {name:?} switches it off"))
        }
        Some((name, _)) => Err(format!(
            "Mework doesn't know the field {name:?}, which might change what runs. Remove it, or correct its name"
        )),
    }
}
