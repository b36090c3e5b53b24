//! The files that a phased task keeps in a workspace's root. Repeating any of this does no harm.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Digest;

pub const MAX_ARTIFACT_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ArtifactWork {
    /// Answered by [`super::Outcome::Texts`]. A link is not followed.
    Read(Vec<String>),
    Remove(Vec<String>),
    /// Lists them in `.git/info/exclude`, if the workspace is in a repository.
    HideFromGit(Vec<String>),
    /// Answered by a [`Fingerprint`]: against `commit`, or else against `HEAD`.
    Fingerprint {
        commit: Option<String>,
        also: Vec<String>,
    },
}

/// Enough to tell later whether a tracked file has changed, without a word about those that match the commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// `None` outside Git, and before the first commit.
    pub commit: Option<String>,
    /// The tracked files that differ from it, and those that were asked for. `None` for one that is gone.
    pub files: BTreeMap<String, Option<Digest>>,
}
