//! Where a daemon keeps its socket and scratch files.
//!
//! They are node-local, because a home may be shared between machines or unable to hold sockets and locks, and
//! outside `XDG_RUNTIME_DIR`, because a logout removes that.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mework_shared::Id;

use crate::sys;

/// A socket's path must fit in about a hundred bytes.
const LONGEST_BASE: usize = 60;

pub const LOCK: &str = "lock";
pub const SOCKET: &str = "socket";

#[derive(Clone)]
pub struct Folders {
    /// This binary, at `…/agent/<hash>/mework-agent`.
    pub program: PathBuf,
    /// One of [`bases`].
    base: PathBuf,
    /// Shared by every version that was installed beside this one.
    family: PathBuf,
    own: PathBuf,
}

impl Folders {
    /// In the first base that can hold them.
    pub fn find() -> io::Result<Self> {
        let mut tried = Vec::new();
        for base in bases() {
            match Self::at(&base) {
                Ok(folders) => return Ok(folders),
                Err(error) => tried.push(format!("{}: {error}", base.display())),
            }
        }
        let tried = tried.join("; ");
        Err(io::Error::other(format!("no folder can hold the agent's socket ({tried}); set MEWORK_RUN_DIR")))
    }

    pub fn at(base: &Path) -> io::Result<Self> {
        if cfg!(unix) && base.as_os_str().len() > LONGEST_BASE {
            return Err(io::Error::other("too long for a socket's path"));
        }
        let program = own_program()?;
        let mut parents = program.ancestors().skip(1);
        let (version, installs) = parents.next().zip(parents.next()).ok_or(io::ErrorKind::NotFound)?;
        sys::make_private(base)?;
        let family = sys::canonicalize(base)?.join(short_hash(installs));
        let own = family.join(short_hash(version));
        fs::create_dir_all(&own)?;
        Ok(Self { program, base: base.into(), family, own })
    }

    /// For when they have been removed. Another user may have taken the base's name since.
    pub fn make(&self) -> io::Result<()> {
        sys::make_private(self.real_base())?;
        fs::create_dir_all(&self.own)
    }

    /// Whoever has taken the base's name would choose a command's ssh-agent, and the folder of the next one.
    pub fn refuse_if_taken(&self) -> io::Result<()> {
        match sys::is_own_folder(self.real_base()) {
            Ok(false) => Err(io::Error::other(format!(
                "{} now belongs to another user, or is a link. Remove it, or run `mework disconnect` for this host, \
                 after which the agent uses another folder",
                self.base.display()
            ))),
            _ => Ok(()),
        }
    }

    fn real_base(&self) -> &Path {
        self.family.parent().unwrap_or(&self.base)
    }

    pub fn base(&self) -> &Path {
        &self.base
    }

    /// It has the lock and the socket of this version's daemon.
    pub fn own(&self) -> &Path {
        &self.own
    }

    /// Where this daemon listens if another has taken [`Self::own`].
    pub fn aside(&self) -> PathBuf {
        self.family.join(std::process::id().to_string())
    }

    pub fn socket(&self) -> PathBuf {
        self.own.join(SOCKET)
    }

    /// It has a folder for each daemon of this version.
    pub fn journals(&self) -> PathBuf {
        self.own.join("journal")
    }

    pub fn journal(&self) -> PathBuf {
        self.journals().join(std::process::id().to_string())
    }

    pub fn scratch(&self) -> PathBuf {
        self.own.join("scratch")
    }

    pub fn log(&self) -> PathBuf {
        self.family.join("agent.log")
    }

    pub fn spills(&self) -> PathBuf {
        self.family.join("spill")
    }

    pub fn spills_of(&self, conversation: Id) -> PathBuf {
        self.spills().join(conversation.to_string())
    }

    pub fn exported(&self) -> PathBuf {
        self.family.join("exported")
    }

    pub fn temporaries(&self) -> PathBuf {
        self.family.join("tmp")
    }

    /// The `TMPDIR` of a conversation's confined commands.
    pub fn temporary(&self, conversation: Id) -> PathBuf {
        self.temporaries().join(conversation.to_string())
    }

    /// Beside the installed versions, so that it outlasts a reboot and an upgrade.
    pub fn undo(&self) -> PathBuf {
        self.installs().join("undo")
    }

    /// The old bytes of files that are being written in place.
    pub fn rescues(&self) -> PathBuf {
        self.installs().join("rescue")
    }

    /// Copies of the skills of the user's own machine.
    pub fn skill_cache(&self) -> PathBuf {
        self.installs().join("skills")
    }

    pub fn installs(&self) -> &Path {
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
        let is_another =
            |folder: &PathBuf| *folder != self.own && *folder != self.aside() && folder.join(LOCK).exists();
        crate::disk::children(&self.family).filter(is_another).map(|folder| folder.join(SOCKET)).collect()
    }
}

/// From the command line, since `current_exe` needs `/proc`, which some hosts hide.
pub fn own_program() -> io::Result<PathBuf> {
    sys::canonicalize(Path::new(&std::env::args_os().next().unwrap_or_default()))
}

pub fn short_hash(path: &Path) -> String {
    blake3::hash(path.as_os_str().as_encoded_bytes()).to_hex()[..10].to_owned()
}

/// The folders that may hold the others, the best first.
pub fn bases() -> Vec<PathBuf> {
    let chosen = std::env::var_os("MEWORK_RUN_DIR").map(PathBuf::from);
    // A daemon may live in a later one, if an earlier one was full when it started.
    let mut usual = sys::run_folders();
    usual.sort_by_key(|base| !base.exists());
    chosen.into_iter().chain(usual).collect()
}
