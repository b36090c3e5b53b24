//! For a controller on a host: what laptops call the machines.
//!
//! A workspace keeps its name and its key wherever its conversation is, since rules, undo and a warm cache go by them.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::Path,
    sync::Mutex,
};

use mework_protocol::address::Machine;
use serde::{Deserialize, Serialize};

static ONE_WRITER: Mutex<()> = Mutex::new(());

/// Empty on a laptop. This is a storage format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Names(BTreeMap<String, Meaning>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// This very machine.
    Here { key: String },
    /// It holds for as long as the name leads to `own_key` from here.
    Elsewhere { key: String, own_key: String },
}

impl Names {
    pub fn load(file: &Path) -> io::Result<Self> {
        match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    pub fn remember(file: &Path, name: &Machine, meaning: Meaning) -> io::Result<()> {
        let _turn = ONE_WRITER.lock().unwrap();
        let known = Self::load(file)?;
        if known.of(name) == Some(&meaning) {
            return Ok(());
        }
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        draft.write_all(&serde_json::to_vec_pretty(&known.with(name, meaning))?)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(file).map(drop)?)
    }

    pub fn with(mut self, name: &Machine, meaning: Meaning) -> Self {
        self.0.insert(name.to_string(), meaning);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of(&self, name: &Machine) -> Option<&Meaning> {
        self.0.get(&name.to_string())
    }
}
