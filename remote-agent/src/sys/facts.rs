//! What the system says about a file, apart from its content, or about a terminal.

use serde::{Deserialize, Serialize};

/// Begins the name of a file that is being written, and will then take another's place.
pub const DRAFT_PREFIX: &str = ".mework-draft-";

/// Nanoseconds since 1970.
pub type Time = i64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub shape: Shape,
    pub identity: Identity,
    pub mode: u32,
    pub size: u64,
    /// When the content last changed. Programs can set it, and `mv` keeps it.
    pub modified: Time,
    /// When anything about it last changed. No program can set it.
    pub touched: Time,
    /// It is a file that has another name too.
    pub is_linked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Special,
}

/// It stays the same through a rename.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub device: u64,
    pub number: u64,
    /// A number is soon used again, and this tells the two files apart. Some file systems don't have it.
    pub born: Option<Time>,
}

/// Who owns a file, and its extended attributes, among which Linux keeps the access control list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    /// The user and the group.
    pub owner: Option<(u32, u32)>,
    /// Names and values.
    pub extended: Vec<(Vec<u8>, Vec<u8>)>,
}

pub fn time_of(time: std::time::SystemTime) -> Time {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as Time)
}

pub fn now() -> Time {
    time_of(std::time::SystemTime::now())
}

/// How far behind the clock a file's time can be. One with no fraction is from a file system that counts seconds.
pub fn lag_of(time: Time) -> Time {
    const SECOND: Time = 1_000_000_000;
    if time % SECOND == 0 { 2 * SECOND } else { SECOND / 50 }
}

/// How a terminal takes what is typed.
pub struct Echo {
    pub is_on: bool,
    pub waits_for_a_line: bool,
}
