//! What is at a path, and how to make it so again.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use mework_shared::wire::MAX_EDITED_BYTES;
use serde::{Deserialize, Serialize};

use crate::sys;

pub const MAX_FILE_BYTES: u64 = MAX_EDITED_BYTES as u64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Nothing, or a folder.
    Absent,
    /// Git knows only whether a file is executable, so the rest of the mode is not always known.
    File {
        is_executable: bool,
        mode: Option<u32>,
    },
    Link,
    /// Too large, or not a plain file. It differs from everything, itself included.
    Unkept,
}

pub struct Version {
    pub kind: Kind,
    /// A file's content, or a link's target.
    pub bytes: Vec<u8>,
}

impl Version {
    pub const ABSENT: Self = Self { kind: Kind::Absent, bytes: Vec::new() };

    pub fn on_disk(path: &Path) -> io::Result<Self> {
        let metadata = match fs::symlink_metadata(path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(Self::ABSENT);
            }
            metadata => metadata?,
        };
        // Below what has become a link, the same name means another file.
        if metadata.is_dir() || !is_real(path.parent()) {
            Ok(Self::ABSENT)
        } else if metadata.is_symlink() {
            Ok(Self { kind: Kind::Link, bytes: fs::read_link(path)?.into_os_string().into_encoded_bytes() })
        } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
            let (mode, mut bytes) = (sys::mode_of(&metadata), Vec::new());
            sys::open_resolved(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            Ok(Self { kind: Kind::File { is_executable: mode & 0o100 != 0, mode: Some(mode) }, bytes })
        } else {
            Ok(Self { kind: Kind::Unkept, bytes: Vec::new() })
        }
    }

    pub fn put_at(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        if !is_real(folder.ancestors().find(|folder| folder.symlink_metadata().is_ok())) {
            return Err(io::Error::other("a folder above it has become a link"));
        }
        match self.kind {
            Kind::Absent => fs::remove_file(path),
            Kind::Unkept => Err(io::Error::other(format!("it was over {} MiB", MAX_FILE_BYTES >> 20))),
            Kind::Link => {
                fs::create_dir_all(folder)?;
                let _ = fs::remove_file(path);
                sys::make_link(sys::path_from_bytes(&self.bytes), path)
            }
            Kind::File { is_executable, mode } => {
                let draft = crate::disk::Draft::of(path)?;
                let now = sys::mode_of(&draft.file().metadata()?);
                let adjusted = if is_executable { now | (now & 0o444) >> 2 } else { now & !0o111 };
                sys::set_mode(draft.file(), mode.unwrap_or(adjusted))?;
                draft.commit(&self.bytes).map(drop)
            }
        }
    }
}

fn is_real(folder: Option<&Path>) -> bool {
    folder.is_some_and(|folder| sys::canonicalize(folder).is_ok_and(|real| real == folder))
}
