//! How a client finds the controller: a file in `data/` that only the user can read.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use mework_shared::Id;
use serde::{Deserialize, Serialize};

use crate::home::Home;

/// Carries [`Endpoint::proof`] in each answer.
pub const PROOF_HEADER: &str = "mework-proof";

/// What a new controller prints once it listens. Anything else is why it doesn't.
pub const LISTENING: &str = "listening";
const PORT_FILE: &str = "page-port";

#[derive(Clone, Serialize, Deserialize)]
pub struct Endpoint {
    pub port: u16,
    /// The client sends this.
    pub token: String,
    /// The controller sends this back. After a crash, another user's program could be listening on the port, and a
    /// client must find that out before it sends its keys.
    pub proof: String,
    pub pid: u32,
    pub build: Build,
}

/// Orders the binaries that may share a home.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    version: Vec<u64>,
    modified: u64,
}

impl Build {
    pub fn own() -> Self {
        Self::of_file(&std::env::current_exe().unwrap_or_default())
    }

    /// Taking it for a build of this version.
    pub fn of_file(program: &Path) -> Self {
        let modified = fs::metadata(program).and_then(|program| program.modified());
        let modified =
            modified.ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default();
        let version = env!("CARGO_PKG_VERSION").split('.').filter_map(|part| part.parse().ok()).collect();
        Self { version, modified: modified.as_secs() }
    }

    /// In seconds since 1970.
    pub fn modified(&self) -> u64 {
        self.modified
    }
}

impl Endpoint {
    pub fn new(port: u16) -> Self {
        Self { port, token: Id::secret(), proof: Id::secret(), pid: std::process::id(), build: Build::own() }
    }

    pub fn read(home: &Home) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::file(home)).ok()?).ok()
    }

    /// Held by the controller for as long as it lives.
    pub fn lock_file(home: &Home) -> io::Result<File> {
        File::options().create(true).append(true).read(true).open(home.data().join("controller.lock"))
    }

    pub fn publish(&self, home: &Home) -> io::Result<()> {
        // A temporary file is made with mode 0600.
        let mut draft = tempfile::NamedTempFile::new_in(home.data())?;
        draft.write_all(&serde_json::to_vec(self)?)?;
        Ok(draft.persist(Self::file(home)).map(drop)?)
    }

    /// A browser keeps a page's theme and unsent text by its port, so the next controller tries for the same one.
    pub fn remember_port(&self, home: &Home) -> io::Result<()> {
        fs::write(home.data().join(PORT_FILE), self.port.to_string())
    }

    pub fn remembered_port(home: &Home) -> Option<u16> {
        fs::read_to_string(home.data().join(PORT_FILE)).ok()?.parse().ok()
    }

    pub fn withdraw(home: &Home) {
        let _ = fs::remove_file(Self::file(home));
    }

    fn file(home: &Home) -> PathBuf {
        home.data().join("controller.json")
    }
}
