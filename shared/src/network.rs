//! Where a confined command connects, and the patterns by which `net:` rules name that.

use std::{fmt, net::IpAddr, str::FromStr};

use serde::{Deserialize, Serialize};

const LOCALHOST: &str = "localhost";
const WEB_PORTS: [u16; 2] = [80, 443];
const MAX_NAME_BYTES: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Destination {
    host: String,
    port: u16,
}

/// `example.com`, `*.example.com`, `localhost:5432` or `db.internal:*`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    host: String,
    ports: Ports,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Ports {
    Unnamed,
    One(u16),
    All,
}

#[derive(Debug, thiserror::Error)]
#[error("write a name or an address, as in net:example.com, net:*.example.com or net:localhost:5432")]
pub struct BadPattern;

/// The one spelling of a name or an address. `None` if it is neither.
fn normal_host(text: &str) -> Option<String> {
    let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    if let Ok(address) = bare.parse() {
        return Some(host_of(address));
    }
    let name = text.trim_end_matches('.').to_ascii_lowercase();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    (is_plain && (1..=MAX_NAME_BYTES).contains(&name.len())).then_some(name)
}

fn host_of(address: IpAddr) -> String {
    match address.to_canonical() {
        address if address.is_loopback() || address.is_unspecified() => LOCALHOST.into(),
        address => address.to_string(),
    }
}

/// Splits `HOST:PORT`, where the port may be missing and an IPv6 address has brackets.
pub fn split_port(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (text, None),
    }
}

impl Destination {
    pub fn new(host: &str, port: u16) -> Option<Self> {
        Some(Self { host: normal_host(host)?, port })
    }

    pub fn of_address(address: IpAddr, port: u16) -> Self {
        Self { host: host_of(address), port }
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn is_loopback(&self) -> bool {
        self.host == LOCALHOST
    }

    fn is_web_site(&self) -> bool {
        WEB_PORTS.contains(&self.port) && !self.is_loopback()
    }
}

/// As the narrowest pattern that allows it.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(f, "[{}]", self.host)?;
        } else {
            f.write_str(&self.host)?;
        }
        if self.is_web_site() { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

impl Pattern {
    pub fn everything() -> Self {
        Self { host: "*".into(), ports: Ports::All }
    }

    /// With no port named, only the web's are meant.
    pub fn allows(&self, destination: &Destination) -> bool {
        self.denies(destination) && (self.ports != Ports::Unnamed || destination.is_web_site())
    }

    /// With no port named, all are meant.
    pub fn denies(&self, destination: &Destination) -> bool {
        let has_host = match self.host.strip_prefix('*') {
            Some(ending) => destination.host.ends_with(ending),
            None => destination.host == self.host,
        };
        has_host && !matches!(self.ports, Ports::One(port) if port != destination.port)
    }

    /// Whether it could allow anything.
    pub fn can_allow(&self) -> bool {
        self.host != LOCALHOST || self.ports != Ports::Unnamed
    }

    /// Whether a word of a command, such as a URL, seems to name it.
    pub fn is_named_in(&self, word: &str) -> bool {
        let name = match (self.host.trim_start_matches('*'), self.ports) {
            ("", _) => "://".into(),
            (host, Ports::One(port)) if !WEB_PORTS.contains(&port) => format!("{host}:{port}"),
            (host, _) => host.into(),
        };
        word.to_ascii_lowercase().contains(&name)
    }
}

impl FromStr for Pattern {
    type Err = BadPattern;

    fn from_str(text: &str) -> Result<Self, BadPattern> {
        let (host, port) = split_port(text);
        let ports = match port {
            None => Ports::Unnamed,
            Some("*") => Ports::All,
            Some(port) => Ports::One(port.parse().map_err(|_| BadPattern)?),
        };
        let host = match host.strip_prefix("*.") {
            _ if host == "*" => host.into(),
            Some(domain) => format!("*.{}", normal_host(domain).ok_or(BadPattern)?),
            None => normal_host(host).ok_or(BadPattern)?,
        };
        Ok(Self { host, ports })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_allows_narrowly_and_denies_widely() {
        for (pattern, host, port, allows, denies) in [
            ("example.com", "Example.COM.", 443, true, true),
            ("example.com", "example.com", 22, false, true),
            ("example.com", "www.example.com", 443, false, false),
            ("*.example.com", "a.b.example.com", 80, true, true),
            ("*.example.com", "badexample.com", 80, false, false),
            ("db:5432", "db", 5433, false, false),
            ("db:*", "db", 5433, true, true),
            ("127.0.0.1:5432", "[::1]", 5432, true, true),
            ("localhost:5432", "::ffff:127.0.0.2", 5432, true, true),
            ("*", "0.0.0.0", 80, false, true),
        ] {
            let parsed: Pattern = pattern.parse().unwrap();
            let destination = Destination::new(host, port).unwrap();
            assert_eq!(
                (parsed.allows(&destination), parsed.denies(&destination)),
                (allows, denies),
                "{pattern} {host}"
            );
        }
    }

    #[test]
    fn a_destination_is_shown_as_a_pattern_that_allows_it() {
        for (host, port) in [("example.com", 443), ("localhost", 80), ("2001:db8::1", 443), ("2001:db8::1", 22)] {
            let destination = Destination::new(host, port).unwrap();
            assert!(destination.to_string().parse::<Pattern>().unwrap().allows(&destination), "{destination}");
        }
    }

    #[test]
    fn what_is_no_name_is_refused() {
        for text in ["", "https://example.com", "example.com/path", "a b", "ex*.com", "a:99999"] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
    }
}
