//! Tells one version of a file from another.

use std::{
    fs::{self, File, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read},
    path::Path,
};

use mework_shared::wire::{Digest, MAX_EDITED_BYTES, Stamp};

use super::host_path;

/// `content` may be left out for a file that is too large to edit. Its size and time then stand for it.
pub fn stamp(path: &Path, metadata: &Metadata, content: Option<&[u8]>) -> Stamp {
    let summary = summarise(metadata);
    let digest = match content {
        Some(content) if content.len() <= MAX_EDITED_BYTES => digest(content),
        _ => digest(&summary.to_le_bytes()),
    };
    Stamp { path: host_path(path), digest: Some(digest), metadata: summary }
}

/// Hashes a file as it is read, so that its stamp costs no memory.
pub struct Stamping<R> {
    file: R,
    hasher: blake3::Hasher,
}

impl<R: Read> Stamping<R> {
    pub fn new(file: R) -> Self {
        Self { file, hasher: blake3::Hasher::new() }
    }

    /// Reads what is left of the file, and gives the same as [`stamp`].
    pub fn finish(mut self, path: &Path, metadata: &Metadata) -> io::Result<Stamp> {
        let mut stamp = stamp(path, metadata, None);
        if metadata.len() <= MAX_EDITED_BYTES as u64 {
            io::copy(&mut (&mut self).take(MAX_EDITED_BYTES as u64 + 1), &mut io::sink())?;
            if !self.is_too_large() {
                stamp.digest = Some(shortened(self.hasher.finalize()));
            }
        }
        Ok(stamp)
    }

    fn is_too_large(&self) -> bool {
        self.hasher.count() > MAX_EDITED_BYTES as u64
    }
}

impl<R: Read> Read for Stamping<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if !self.is_too_large() {
            self.hasher.update(&buffer[..count]);
        }
        Ok(count)
    }
}

/// The file's current stamp, if its content differs.
pub fn changed_since(seen: &Stamp) -> Option<Stamp> {
    current(seen).filter(|now| now.digest != seen.digest)
}

fn current(seen: &Stamp) -> Option<Stamp> {
    let path = Path::new(seen.path.as_str());
    match fs::metadata(path) {
        Ok(metadata) if summarise(&metadata) == seen.metadata => None,
        Ok(metadata) if metadata.is_file() => Stamping::new(File::open(path).ok()?).finish(path, &metadata).ok(),
        _ => Some(Stamp { path: seen.path.clone(), digest: None, metadata: 0 }),
    }
}

fn summarise(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    hasher.finish()
}

fn digest(bytes: &[u8]) -> Digest {
    shortened(blake3::hash(bytes))
}

fn shortened(hash: blake3::Hash) -> Digest {
    *hash.as_bytes().first_chunk().expect("a hash is longer than a digest")
}
