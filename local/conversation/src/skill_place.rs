//! Where a skill's files are.

use mework_shared::HostPath;

/// Where a skill's files are on one machine.
#[derive(Clone, PartialEq)]
pub struct SkillPlace {
    pub machine: String,
    pub folder: HostPath,
    /// For a copy: the digest of what was copied.
    pub version: Option<String>,
}
