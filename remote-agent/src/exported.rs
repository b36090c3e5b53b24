//! The variables that a conversation's commands have exported. They may be secrets, so their values stay here.

use std::{collections::BTreeMap, fs, io, path::Path, time::Duration};

use mework_shared::{Id, mux, wire::Exported};
use serde::{Deserialize, Serialize};

use crate::{definitions::quoted, disk, places::is_key_variable, sys};

const MAX_BYTES: usize = 200_000;
const MAX_SHOWN_CHARS: usize = 1_000;
const KEEP: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The shell sets these itself.
const SHELLS_OWN: [&str; 8] = ["_", "COLUMNS", "LINES", "LOGNAME", "OLDPWD", "PWD", "SHLVL", "__CF_USER_TEXT_ENCODING"];
/// These make a shell run something, or change what a command's words mean.
const NEVER_CARRIED: [&str; 10] =
    ["BASHOPTS", "BASH_ENV", "CDPATH", "ENV", "GLOBIGNORE", "HOME", "IFS", "PS4", "SHELLOPTS", "ZDOTDIR"];

pub type Values = BTreeMap<String, String>;

/// How they differ from those that a command starts with.
#[derive(Default, Serialize, Deserialize)]
pub struct Exports {
    id: Option<Id>,
    changes: BTreeMap<String, Change>,
    were_confined: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
enum Change {
    Unset,
    Set(String),
    /// A list of paths has grown. The sandbox's own list is another than the login's.
    Around(String, String),
}

impl Exports {
    /// `None` if they are gone. A confined command gets no secret that was set outside.
    pub fn load(folder: &Path, id: Option<Id>, is_confined: bool) -> Option<Self> {
        let Some(id) = id else { return Some(Self::default()) };
        let mut exports: Self = mux::decode(&fs::read(folder.join(id.to_string())).ok()?).ok()?;
        if is_confined && !exports.were_confined {
            exports.changes.retain(|name, change| !change.looks_secret(name));
        }
        Some(exports)
    }

    pub fn script(&self, is_powershell: bool) -> String {
        // PowerShell takes curly quotes for straight ones.
        let literal = |text: &str| {
            let doubled = |c: char| if "'‘’‚‛".contains(c) { format!("{c}{c}") } else { c.into() };
            format!("'{}'", text.chars().map(doubled).collect::<String>())
        };
        let line = |(name, change): (&String, &Change)| match (change, is_powershell) {
            (Change::Unset, false) => format!("unset {name}\n"),
            (Change::Set(value), false) => format!("export {name}={}\n", quoted(value)),
            (Change::Around(start, end), false) => {
                format!("export {name}={}\"${name}\"{}\n", quoted(start), quoted(end))
            }
            (Change::Unset, true) => format!("$env:{name} = $null\n"),
            (Change::Set(value), true) => format!("$env:{name} = {}\n", literal(value)),
            (Change::Around(start, end), true) => {
                format!("$env:{name} = {} + $env:{name} + {}\n", literal(start), literal(end))
            }
        };
        self.changes.iter().map(line).collect()
    }

    /// Those of a command that was `given` some variables, ran [`Self::script`], and `ended` with others.
    pub fn after(
        self,
        given: &Values,
        ended: &Values,
        hidden: &[String],
        is_confined: bool,
        folder: &Path,
    ) -> Exported {
        let mut changes = BTreeMap::new();
        let mut left_out = Vec::new();
        let mut bytes = 0;
        for name in ended.keys().chain(given.keys().filter(|name| !ended.contains_key(*name))) {
            let Some(change) = Change::between(name, given.get(name), ended.get(name)) else { continue };
            let size = name.len() + ended.get(name).map_or(0, String::len);
            if NEVER_CARRIED.contains(&&**name) || hidden.contains(name) || bytes + size > MAX_BYTES {
                left_out.push(name.clone());
            } else {
                bytes += size;
                changes.insert(name.clone(), change);
            }
        }
        if changes == self.changes {
            return self.summary(left_out);
        }
        let new = Self { id: (!changes.is_empty()).then(Id::random), changes, were_confined: is_confined };
        if new.save(folder).is_ok() {
            return new.summary(left_out);
        }
        left_out.extend(
            new.changes.iter().filter(|(name, now)| self.changes.get(*name) != Some(now)).map(|(name, _)| name.clone()),
        );
        self.summary(left_out)
    }

    fn save(&self, folder: &Path) -> io::Result<()> {
        let Some(id) = self.id else { return Ok(()) };
        sys::make_private(folder)?;
        fs::write(folder.join(id.to_string()), mux::encode(self))
    }

    fn summary(&self, left_out: Vec<String>) -> Exported {
        let line = |(name, change): (&String, &Change)| {
            let value = match change {
                Change::Unset => return format!("unset {name}"),
                _ if change.looks_secret(name) => "…".into(),
                Change::Set(value) => value.clone(),
                Change::Around(start, end) => format!("{start}${name}{end}"),
            };
            let kept: String = value.chars().take(MAX_SHOWN_CHARS).collect();
            format!("{name}={kept}{}", if kept.len() < value.len() { "…" } else { "" })
        };
        Exported { id: self.id, shown: self.changes.iter().map(line).collect(), left_out }
    }
}

impl Change {
    fn between(name: &str, given: Option<&String>, ended: Option<&String>) -> Option<Self> {
        let is_a_name = !name.is_empty()
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if given == ended || !is_a_name || SHELLS_OWN.contains(&name) || name.starts_with("MEWORK_") {
            return None;
        }
        let Some(ended) = ended else { return Some(Self::Unset) };
        let list = given.filter(|given| !given.is_empty() && name.to_ascii_uppercase().ends_with("PATH"));
        Some(match list.and_then(|given| ended.split_once(given.as_str())) {
            Some((start, end)) => Self::Around(start.into(), end.into()),
            None => Self::Set(ended.clone()),
        })
    }

    fn looks_secret(&self, name: &str) -> bool {
        matches!(self, Self::Set(value) if is_key_variable(name.as_ref(), value.as_ref()))
    }
}

pub fn tidy(folder: &Path) {
    for file in disk::children(folder).filter(|file| disk::is_older(file, KEEP)) {
        let _ = fs::remove_file(file);
    }
}
