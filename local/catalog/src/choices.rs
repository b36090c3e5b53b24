//! What the user has answered about each level's set-up. It is kept on this machine, where no repository can write it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use anyhow::{Context as _, Result};
use mework_protocol::{
    settings::{GLOBAL, Kind, Panel},
    workspace::Workspace,
};
use mework_store::panel::level_id;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub type ByLevel = BTreeMap<String, Arc<LevelChoice>>;

pub struct Choices {
    file: PathBuf,
    /// `None` until the file has been read.
    levels: Mutex<Option<ByLevel>>,
    changed: watch::Sender<()>,
}

/// This is a storage format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LevelChoice {
    pub accepted: Vec<Choosable>,
    pub declined: Vec<Choosable>,
    /// The keys of what a turn has mentioned.
    pub mentioned: BTreeSet<String>,
}

/// An entry or an allow rule, as it was when the user saw it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Choosable {
    /// `None` for a rule, whose key is its text.
    pub kind: Option<Kind>,
    pub key: String,
    pub name: String,
    /// A digest of what a server runs.
    pub launch: Option<String>,
}

impl Choosable {
    pub fn is_same_entry(&self, other: &Self) -> bool {
        self.kind == other.kind && self.key == other.key
    }

    fn is_same(&self, other: &Self) -> bool {
        self.is_same_entry(other) && self.launch == other.launch
    }
}

impl LevelChoice {
    pub fn has_answered(&self, item: &Choosable) -> bool {
        self.accepted.iter().chain(&self.declined).any(|known| known.is_same(item))
    }

    pub fn accepts(&self, kind: Option<Kind>, key: &str) -> bool {
        self.accepted.iter().any(|known| known.kind == kind && known.key == key)
    }
}

impl Choices {
    pub fn at(file: PathBuf) -> Self {
        Self { file, levels: Mutex::default(), changed: watch::Sender::default() }
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn of(&self, level: &str) -> Result<Arc<LevelChoice>> {
        self.with_levels(|levels| Ok(levels.get(level).cloned().unwrap_or_default()))
    }

    pub fn all(&self) -> Result<ByLevel> {
        self.with_levels(|levels| Ok(levels.clone()))
    }

    pub fn change(&self, level: &str, change: impl FnOnce(&mut LevelChoice)) -> Result<()> {
        self.with_levels(|levels| {
            let mut changed = levels.clone();
            change(Arc::make_mut(changed.entry(level.into()).or_default()));
            if changed != *levels {
                self.save(&changed).with_context(|| format!("Local: {} can't be written", self.file.display()))?;
                *levels = changed;
                self.changed.send_replace(());
            }
            Ok(())
        })
    }

    /// Selects what the user has accepted for these workspaces, and for the global level.
    pub fn select_in(&self, panel: &mut Panel, workspaces: &[Workspace]) -> Result<()> {
        for level in level_ids(workspaces) {
            for Choosable { kind, key, name, launch } in self.of(&level)?.accepted.iter().cloned() {
                let launch = launch.map(|launch| (key.clone(), launch));
                match kind {
                    Some(Kind::Skill) => drop(panel.skills.insert(key)),
                    Some(Kind::Hook) => {
                        panel.hook_names.insert(key.clone(), name);
                        panel.hooks.insert(key);
                    }
                    Some(Kind::Mcp) if panel.mcp.insert(key.clone()) => panel.mcp_launches.extend(launch),
                    Some(Kind::Lsp) if panel.lsp.insert(key) => panel.lsp_launches.extend(launch),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub fn select_hooks_in(&self, panel: &mut Panel, workspaces: &[Workspace]) -> Result<()> {
        let mut all = Panel::default();
        self.select_in(&mut all, workspaces)?;
        panel.hooks.extend(all.hooks);
        panel.hook_names.extend(all.hook_names);
        Ok(())
    }

    fn with_levels<T>(&self, action: impl FnOnce(&mut ByLevel) -> Result<T>) -> Result<T> {
        let mut known = self.levels.lock().unwrap();
        let levels = match known.take() {
            Some(levels) => levels,
            // It may have a guard's name, so it is not passed over.
            None => self.load().with_context(|| {
                format!("Local: {} can't be read. Delete it, and each project asks again", self.file.display())
            })?,
        };
        action(known.insert(levels))
    }

    fn load(&self) -> io::Result<ByLevel> {
        match fs::read(&self.file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(ByLevel::new()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    fn save(&self, levels: &ByLevel) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(&self.file))?;
        draft.write_all(&serde_json::to_vec_pretty(levels)?)?;
        draft.as_file().sync_all()?;
        draft.persist(&self.file)?;
        Ok(())
    }
}

/// The global one first.
pub fn level_ids(workspaces: &[Workspace]) -> impl Iterator<Item = String> {
    [GLOBAL.into()].into_iter().chain(workspaces.iter().map(|workspace| level_id(&workspace.key, workspace.original())))
}
