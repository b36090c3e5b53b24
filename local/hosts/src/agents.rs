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
    gzip: &'static [u8],
    xz: &'static [u8],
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
    Embedded(&'static Embedded),
    Plain(Vec<u8>),
}

impl Agent {
    pub fn find(platform: &str, mework_home: &Path) -> Option<Self> {
        let (hash, size, bytes) = match EMBEDDED.iter().find(|agent| agent.platform == platform) {
            Some(agent) => (agent.hash.to_owned(), agent.size, Stored::Embedded(agent)),
            None => {
                let bytes = fs::read(mework_home.join("agents").join(format!("mework-agent-{platform}"))).ok()?;
                (blake3::hash(&bytes).to_string(), bytes.len(), Stored::Plain(bytes))
            }
        };
        Some(Self { hash: hash[..16].into(), size, bytes })
    }

    /// The smallest form that one of `unpackers` can unpack, and which one that is. `cat` is always among them.
    pub fn packed_for(&self, unpackers: &[&str]) -> io::Result<(&'static str, Cow<'_, [u8]>)> {
        let has = |program| unpackers.contains(&program);
        let converted = |reader: &mut dyn Read| {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).map(|_| Cow::Owned(bytes))
        };
        Ok(match &self.bytes {
            Stored::Embedded(agent) if has("xz") => ("xz", agent.xz.into()),
            Stored::Embedded(agent) if has("gzip") => ("gzip", agent.gzip.into()),
            Stored::Embedded(agent) => ("cat", converted(&mut GzDecoder::new(agent.gzip))?),
            Stored::Plain(bytes) if has("gzip") => {
                ("gzip", converted(&mut GzEncoder::new(&bytes[..], Compression::fast()))?)
            }
            Stored::Plain(bytes) => ("cat", bytes.into()),
        })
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
