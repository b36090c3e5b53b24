//! The agent binaries that this controller can install: its own, and any in `agents/` of the Mework home.

use std::{
    borrow::Cow,
    fs,
    io::{self, Read},
    path::Path,
};

use flate2::{
    Compression,
    read::{GzDecoder, GzEncoder},
};

struct Embedded {
    platform: &'static str,
    hash: &'static str,
    size: usize,
    gzipped: &'static [u8],
}

const EMBEDDED: &[Embedded] = include!(concat!(env!("OUT_DIR"), "/agents.rs"));

pub struct HostPlatform {
    pub name: &'static str,
    /// What `uname -sm` prints there.
    pub unames: &'static [&'static str],
    rust_target: &'static str,
}

pub const HOST_PLATFORMS: [HostPlatform; 4] = [
    HostPlatform { name: "linux-x86_64", unames: &["Linux x86_64"], rust_target: "x86_64-unknown-linux-musl" },
    HostPlatform {
        name: "linux-aarch64",
        unames: &["Linux aarch64", "Linux arm64"],
        rust_target: "aarch64-unknown-linux-musl",
    },
    HostPlatform { name: "macos-aarch64", unames: &["Darwin arm64"], rust_target: "aarch64-apple-darwin" },
    HostPlatform { name: "macos-x86_64", unames: &["Darwin x86_64"], rust_target: "x86_64-apple-darwin" },
];

pub struct Agent {
    /// Names the agent's folder on a host.
    pub hash: String,
    pub size: usize,
    bytes: Stored,
}

enum Stored {
    Gzipped(&'static [u8]),
    Plain(Vec<u8>),
}

impl Agent {
    pub fn find(platform: &str, mework_home: &Path) -> Option<Self> {
        let (hash, size, bytes) = match EMBEDDED.iter().find(|agent| agent.platform == platform) {
            Some(agent) => (agent.hash.to_owned(), agent.size, Stored::Gzipped(agent.gzipped)),
            None => {
                let bytes = fs::read(mework_home.join("agents").join(format!("mework-agent-{platform}"))).ok()?;
                (blake3::hash(&bytes).to_string(), bytes.len(), Stored::Plain(bytes))
            }
        };
        Some(Self { hash: hash[..16].into(), size, bytes })
    }

    pub fn bytes(&self, gzipped: bool) -> io::Result<Cow<'_, [u8]>> {
        let mut converted = Vec::new();
        match (&self.bytes, gzipped) {
            (Stored::Gzipped(bytes), true) => return Ok(Cow::Borrowed(bytes)),
            (Stored::Plain(bytes), false) => return Ok(Cow::Borrowed(bytes)),
            (Stored::Gzipped(bytes), false) => GzDecoder::new(*bytes).read_to_end(&mut converted)?,
            (Stored::Plain(bytes), true) => {
                GzEncoder::new(&bytes[..], Compression::fast()).read_to_end(&mut converted)?
            }
        };
        Ok(converted.into())
    }
}

pub const WINDOWS_UNSUPPORTED: &str =
    "Windows is not supported as an SSH host; run an SSH server inside WSL there, or run Mework on that machine";

/// Why there is no agent for a host that printed this for `uname -sm`.
pub fn why_missing(uname: &str, mework_home: &Path) -> String {
    match HOST_PLATFORMS.iter().find(|platform| platform.unames.contains(&uname)) {
        Some(HostPlatform { name, rust_target, .. }) => format!(
            "this build of mework has no agent for {uname}. In Mework's source folder{}, run \
             `scripts/build-agent {rust_target}`, which writes {}",
            if name.starts_with("macos") { " on a Mac" } else { "" },
            mework_home.join("agents").join(format!("mework-agent-{name}")).display(),
        ),
        None if ["MINGW", "MSYS", "CYGWIN", "Windows"].iter().any(|name| uname.starts_with(name)) => {
            WINDOWS_UNSUPPORTED.into()
        }
        None => format!("the host is {uname}; the agent runs on Linux and macOS, on x86_64 and aarch64"),
    }
}
