//! What is at a path at one moment. Records store these.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use mework_shared::wire::{CheckpointId, MAX_EDITED_BYTES, RestoreId};
use serde::{Deserialize, Serialize};

use super::pack::{Digest, Packed, digest_of};
use crate::any_path::AnyPath;
use crate::sys::{self, Attributes, Facts, Identity, Shape, Time};

/// A larger file is known by its identity, and is only ever renamed.
pub const MAX_COPIED_BYTES: u64 = MAX_EDITED_BYTES as u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum State {
    Absent,
    /// It differs from everything, itself included.
    Unknown,
    Link(AnyPath),
    File(Node),
    Folder(Node, FolderKind),
    /// A pipe, a socket or a device.
    Special(Node),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Node {
    pub mode: u32,
    pub identity: Identity,
    pub size: u64,
    pub modified: Time,
    /// When it was found so.
    pub seen: Time,
    /// It has another name too.
    pub is_linked: bool,
    /// Another of its names, which was still there when this one was removed or replaced.
    pub twin: Option<AnyPath>,
    pub attributes: Attributes,
    /// Of a file that could be read.
    pub digest: Option<Digest>,
    pub kept: Option<Kept>,
}

/// Every kind but the first is closed: what is in it is not known, so it moves as one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FolderKind {
    Open,
    /// Ignored, or unreadable.
    Ignored,
    /// Dependencies, build output or a cache.
    Generated,
    /// Such as `.git`.
    History,
}

/// Where the content is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Kept {
    Packed(RecordId, Packed),
    /// The file or folder itself, under this number.
    Aside(RecordId, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RecordId {
    Turn(CheckpointId),
    Restore(RestoreId),
}

impl Node {
    pub fn new(facts: &Facts, attributes: Attributes) -> Self {
        Self {
            mode: facts.mode,
            identity: facts.identity,
            size: facts.size,
            modified: facts.modified,
            seen: sys::now(),
            is_linked: facts.is_linked,
            twin: None,
            attributes,
            digest: None,
            kept: None,
        }
    }

    /// Whether it is the same file, and nobody has written to it.
    pub fn is_unwritten(&self, other: &Self) -> bool {
        self.identity == other.identity && self.size == other.size && self.modified == other.modified
    }
}

impl State {
    /// With a file's bytes, if they can be copied. A folder is taken to be open.
    pub fn read(path: &Path) -> (Self, Option<Vec<u8>>) {
        let facts = match sys::facts_of(path) {
            Err(error) if is_absent(&error) => return (Self::Absent, None),
            // Below what has become a link, the same name means another file.
            _ if !has_real_folder(path) => return (Self::Absent, None),
            Err(_) => return (Self::Unknown, None),
            Ok(facts) => facts,
        };
        let state = match facts.shape {
            Shape::Link => fs::read_link(path).map_or(Self::Unknown, |target| Self::Link(AnyPath::new(target))),
            Shape::Special => Self::Special(Node::new(&facts, Attributes::default())),
            Shape::Folder => Self::Folder(Node::new(&facts, folder_attributes(path)), FolderKind::Open),
            Shape::File => {
                let (attributes, bytes) = read_file(path, facts.size <= MAX_COPIED_BYTES);
                let digest = bytes.as_deref().map(digest_of);
                return (Self::File(Node { digest, ..Node::new(&facts, attributes) }), bytes);
            }
        };
        (state, None)
    }

    pub fn at(path: &Path) -> Self {
        Self::read(path).0
    }

    pub fn node(&self) -> Option<&Node> {
        match self {
            Self::File(node) | Self::Folder(node, _) | Self::Special(node) => Some(node),
            Self::Absent | Self::Unknown | Self::Link(_) => None,
        }
    }

    pub fn node_mut(&mut self) -> Option<&mut Node> {
        match self {
            Self::File(node) | Self::Folder(node, _) | Self::Special(node) => Some(node),
            Self::Absent | Self::Unknown | Self::Link(_) => None,
        }
    }

    pub fn mode(&self) -> Option<u32> {
        self.node().map(|node| node.mode)
    }

    pub fn identity(&self) -> Option<Identity> {
        self.node().map(|node| node.identity)
    }

    pub fn kept(&self) -> Option<Kept> {
        self.node().and_then(|node| node.kept)
    }

    pub fn set_kept(&mut self, kept: Option<Kept>) {
        if let Some(node) = self.node_mut() {
            node.kept = kept;
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder(..))
    }

    pub fn is_open_folder(&self) -> bool {
        matches!(self, Self::Folder(_, FolderKind::Open))
    }

    pub fn is_closed_folder(&self) -> bool {
        self.is_folder() && !self.is_open_folder()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.has_same_content(other) && self.mode() == other.mode()
    }

    /// What is in an open folder has states of its own.
    pub fn has_same_content(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Absent, Self::Absent) => true,
            (Self::Link(one), Self::Link(other)) => one.as_os_str() == other.as_os_str(),
            (Self::File(one), Self::File(other)) => match one.digest.zip(other.digest) {
                Some((one, other)) => one == other,
                None => one.is_unwritten(other),
            },
            (Self::Folder(_, FolderKind::Open), Self::Folder(_, FolderKind::Open)) => true,
            (Self::Folder(one, _), Self::Folder(other, _)) | (Self::Special(one), Self::Special(other)) => {
                one.identity == other.identity
            }
            _ => false,
        }
    }

    /// Whether `other`, at another path, is this very file or folder.
    pub fn has_moved_to(&self, other: &Self) -> bool {
        let Some((one, two)) = self.node().zip(other.node()) else { return false };
        // Without a birth time, a new folder may have been given the old one's number.
        let is_certain = one.identity.born.is_some() || one.modified == two.modified;
        one.identity == two.identity && is_certain && self.has_same_content(other)
    }
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// False if a link leads to the path's folder.
pub fn has_real_folder(path: &Path) -> bool {
    let Some(folder) = path.parent() else { return true };
    match sys::canonicalize(folder) {
        Ok(real) => real == folder,
        Err(error) => error.kind() == io::ErrorKind::PermissionDenied,
    }
}

/// The bytes are `None` if they are not wanted, are too many, or can't be read.
pub fn read_file(path: &Path, wants_bytes: bool) -> (Attributes, Option<Vec<u8>>) {
    let Ok(file) = sys::open_resolved(path) else { return (Attributes::default(), None) };
    let attributes = sys::attributes_of(&file).unwrap_or_default();
    let mut bytes = Vec::new();
    let is_whole = wants_bytes
        && file.take(MAX_COPIED_BYTES + 1).read_to_end(&mut bytes).is_ok_and(|size| size as u64 <= MAX_COPIED_BYTES);
    (attributes, is_whole.then_some(bytes))
}

pub fn folder_attributes(path: &Path) -> Attributes {
    sys::open_resolved(path).and_then(|folder| sys::attributes_of(&folder)).unwrap_or_default()
}
