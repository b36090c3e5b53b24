//! Where a daemon keeps its socket and scratch files.
//!
//! They are node-local, because a home may be shared between machines or unable to hold sockets and locks, and
//! outside `XDG_RUNTIME_DIR`, because a logout removes that.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::sys;

/// A socket's path must fit in about a hundred bytes.
const LONGEST_BASE: usize = 60;

#[derive(Clone)]
pub struct Folders {
    /// This binary, at `…/agent/<hash>/mework-agent`.
    pub program: PathBuf,
    /// Shared by every version that was installed beside this one.
    family: PathBuf,
    own: PathBuf,
}

impl Folders {
    pub fn find() -> io::Result<Self> {
        let program = own_program()?;
        let mut parents = program.ancestors().skip(1);
        let (version, installs) = parents.next().zip(parents.next()).ok_or(io::ErrorKind::NotFound)?;
        let family = private_base()?.join(short_hash(installs));
        let own = family.join(short_hash(version));
        fs::create_dir_all(&own)?;
        Ok(Self { program, family, own })
    }

    pub fn socket(&self) -> PathBuf {
        self.own.join("socket")
    }

    pub fn lock(&self) -> PathBuf {
        self.own.join("lock")
    }

    pub fn journal(&self) -> PathBuf {
        self.own.join("journal")
    }

    pub fn scratch(&self) -> PathBuf {
        self.own.join("scratch")
    }

    pub fn spills(&self) -> PathBuf {
        self.family.join("spill")
    }

    /// Beside the installed versions, so that it outlasts a reboot and an upgrade.
    pub fn undo(&self) -> PathBuf {
        self.installs().join("undo")
    }

    /// Copies of the skills of the user's own machine.
    pub fn skill_cache(&self) -> PathBuf {
        self.installs().join("skills")
    }

    fn installs(&self) -> &Path {
        self.program.ancestors().nth(2).unwrap_or(&self.family)
    }

    /// A link to the forwarded ssh-agent of the latest connection, so that older shells follow a reconnect.
    pub fn ssh_agent(&self) -> PathBuf {
        self.family.join("ssh-agent")
    }

    pub fn family(&self) -> &Path {
        &self.family
    }

    /// The sockets that daemons of other versions have, or had.
    pub fn other_sockets(&self) -> Vec<PathBuf> {
        let folders = crate::disk::children(&self.family);
        folders.filter(|folder| *folder != self.own && folder.join("lock").exists()).map(|f| f.join("socket")).collect()
    }
}

/// From the command line, since `current_exe` needs `/proc`, which some hosts hide.
pub fn own_program() -> io::Result<PathBuf> {
    sys::canonicalize(Path::new(&std::env::args_os().next().unwrap_or_default()))
}

pub fn short_hash(path: &Path) -> String {
    blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..10].to_owned()
}

fn private_base() -> io::Result<PathBuf> {
    let chosen = std::env::var_os("MEWORK_RUN_DIR").map(PathBuf::from);
    let mut tried = Vec::new();
    // A daemon may live in a later one, if an earlier one was full when it started.
    let mut usual = sys::run_folders();
    usual.sort_by_key(|base| !base.exists());
    for base in chosen.into_iter().chain(usual) {
        let fits = cfg!(windows) || base.as_os_str().len() <= LONGEST_BASE;
        match if fits { sys::make_private(&base) } else { Err(io::Error::other("too long for a socket's path")) } {
            Ok(()) => return sys::canonicalize(&base),
            Err(error) => tried.push(format!("{}: {error}", base.display())),
        }
    }
    Err(io::Error::other(format!("no folder can hold the agent's socket ({}); set MEWORK_RUN_DIR", tried.join("; "))))
}
