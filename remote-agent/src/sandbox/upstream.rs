//! The host's own proxy, to which the sandbox's passes connections on.

use std::{ffi::OsStr, net::IpAddr};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use mework_shared::network::{Destination, split_port};
use percent_encoding::percent_decode_str;

use crate::environment::Variables;

pub struct Upstream {
    for_http: Option<String>,
    for_https: Option<String>,
    exceptions: String,
}

#[derive(Debug, PartialEq)]
pub struct Hop {
    pub host: String,
    pub port: u16,
    /// A header line, or nothing.
    pub login: String,
}

impl Upstream {
    pub fn of(variables: &Variables) -> Self {
        let value = |name: &str| {
            let value = variables.get(OsStr::new(name)).or(variables.get(OsStr::new(&name.to_uppercase())))?;
            Some(value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
        };
        Self {
            for_http: value("http_proxy").or(value("all_proxy")),
            for_https: value("https_proxy").or(value("all_proxy")),
            exceptions: value("no_proxy").unwrap_or_default().to_lowercase(),
        }
    }

    /// `None` if the host would connect directly.
    pub fn hop_to(&self, destination: &Destination, is_tunnel: bool) -> Result<Option<Hop>, &'static str> {
        let is_excepted = self.exceptions.split([',', ' ']).any(|exception| excepts(exception, destination));
        let url = if is_tunnel { &self.for_https } else { &self.for_http };
        let Some(url) = url.as_deref().filter(|_| !is_excepted && !destination.is_loopback()) else { return Ok(None) };
        let ("http", rest) = url.split_once("://").unwrap_or(("http", url)) else {
            return Err("the host's own proxy is not an http:// one, so the sandbox can't use it");
        };
        let (login, address) = rest.trim_end_matches('/').rsplit_once('@').unwrap_or(("", rest.trim_end_matches('/')));
        let login = match percent_decode_str(login).collect::<Vec<u8>>() {
            login if login.is_empty() => String::new(),
            login => format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(login)),
        };
        let (host, port) = split_port(address);
        let port = port.map_or(Ok(80), str::parse).map_err(|_| "the port of the host's own proxy is not a number")?;
        Ok(Some(Hop { host: host.trim_matches(['[', ']']).into(), port, login }))
    }
}

/// One entry of `no_proxy`: a domain, an address or a range.
fn excepts(exception: &str, destination: &Destination) -> bool {
    if let Some((start, bits)) = exception.split_once('/') {
        return match (start.parse(), destination.host().parse(), bits.parse::<u32>()) {
            (Ok(IpAddr::V4(start)), Ok(IpAddr::V4(address)), Ok(bits)) => {
                (start.to_bits() ^ address.to_bits()).leading_zeros() >= bits
            }
            _ => false,
        };
    }
    let domain = split_port(exception).0.trim_start_matches(['*', '.']);
    let before = destination.host().strip_suffix(domain).filter(|_| !domain.is_empty());
    exception == "*" || before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_variables_choose_the_way() {
        let variables = [
            ("HTTPS_PROXY", "http://me:p%40ss@proxy:3128/"),
            ("http_proxy", "socks5://proxy"),
            ("no_proxy", ".corp.example, 10.0.0.0/8"),
        ];
        let upstream = Upstream::of(&variables.map(|(name, value)| (name.into(), value.into())).into());
        let hop = |host, is_tunnel| upstream.hop_to(&Destination::new(host, 443).unwrap(), is_tunnel);
        let login = "Proxy-Authorization: Basic bWU6cEBzcw==\r\n".into();
        assert_eq!(hop("notcorp.example", true), Ok(Some(Hop { host: "proxy".into(), port: 3128, login })));
        for direct in ["git.corp.example", "corp.example", "10.9.8.7", "localhost"] {
            assert_eq!(hop(direct, true), Ok(None), "{direct}");
        }
        assert!(hop("11.0.0.1", true).unwrap().is_some());
        assert!(hop("example.com", false).is_err());
    }
}
