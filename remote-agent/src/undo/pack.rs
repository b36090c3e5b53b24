//! A file to which versions of other files are appended.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};

pub type Digest = [u8; 32];

pub fn digest_of(bytes: &[u8]) -> Digest {
    blake3::hash(bytes).into()
}

/// Where one version is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed {
    pub digest: Digest,
    pub offset: u64,
    pub length: u64,
}

pub struct Pack {
    file: File,
    length: u64,
}

impl Pack {
    pub fn open_or_create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let length = file.metadata()?.len();
        Ok(Self { file, length })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<Packed> {
        let packed = Packed { digest: digest_of(bytes), offset: self.length, length: bytes.len() as u64 };
        self.file.seek(SeekFrom::Start(packed.offset))?;
        if let Err(error) = self.file.write_all(bytes) {
            // Half a copy would take the room that the change itself needs.
            let _ = self.file.set_len(packed.offset);
            return Err(error);
        }
        self.length += packed.length;
        Ok(packed)
    }

    pub fn read(&self, packed: &Packed) -> io::Result<Vec<u8>> {
        read(&self.file, packed)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

pub fn read(mut file: &File, packed: &Packed) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(packed.length as usize);
    file.seek(SeekFrom::Start(packed.offset))?;
    file.take(packed.length).read_to_end(&mut bytes)?;
    if digest_of(&bytes) != packed.digest {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "its copy is damaged"));
    }
    Ok(bytes)
}
