//! Tells one version of a file from another.

use std::{
    fs::{self, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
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

/// The file's current stamp, if its content differs.
pub fn changed_since(seen: &Stamp) -> Option<Stamp> {
    current(seen).filter(|now| now.digest != seen.digest)
}

fn current(seen: &Stamp) -> Option<Stamp> {
    let path = Path::new(seen.path.as_str());
    match fs::metadata(path) {
        Ok(metadata) if summarise(&metadata) == seen.metadata => None,
        Ok(metadata) if metadata.is_file() => {
            let content = (metadata.len() <= MAX_EDITED_BYTES as u64).then(|| fs::read(path)).transpose().ok()?;
            Some(stamp(path, &metadata, content.as_deref()))
        }
        _ => Some(Stamp { path: seen.path.clone(), digest: None, metadata: 0 }),
    }
}

fn summarise(metadata: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
    hasher.finish()
}

fn digest(bytes: &[u8]) -> Digest {
    *blake3::hash(bytes).as_bytes().first_chunk().expect("a hash is longer than a digest")
}
