//! The way to a provider: a proxy and a company's certificates, from its settings or the client's variables.

use std::{net::Ipv4Addr, path::PathBuf};

use mework_models::Network;
use url::{Host, Url};

use crate::context::Context;

/// Those of OpenSSL, Node, Python and AWS.
const CA_VARIABLES: [&str; 4] = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"];
const LOCAL_DOMAINS: [&str; 4] = [".local", ".lan", ".home.arpa", ".ts.net"];

pub fn to(base_url: &str, proxy: Option<String>, ca_file: Option<&PathBuf>, context: &Context) -> Network {
    let either_case = |name: &str| context.variable(&name.to_lowercase()).or(context.variable(name)).map(str::to_owned);
    // A variable may be left over from a set-up that is gone.
    let of_variables = CA_VARIABLES.iter().filter_map(|name| context.variable(name).map(PathBuf::from));
    let mut ca_files: Vec<PathBuf> = ca_file.map(|file| from_home(file, context)).into_iter().collect();
    ca_files.extend(of_variables.filter(|file| file.is_file()));
    ca_files.dedup();
    if proxy.is_some() {
        return Network { proxy, no_proxy: None, ca_files };
    }
    if is_on_loopback(base_url) {
        return Network { proxy: None, no_proxy: None, ca_files };
    }
    let own = if base_url.starts_with("https:") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let proxy = either_case(own).or_else(|| either_case("ALL_PROXY"));
    Network { proxy, no_proxy: either_case("NO_PROXY"), ca_files }
}

/// A relative path starts at the folder of `config.toml`.
fn from_home(file: &std::path::Path, context: &Context) -> PathBuf {
    match (file.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => context.home.path().join(file),
    }
}

/// It is on the user's own machine or network.
pub fn is_local(base_url: &str) -> bool {
    // Where Tailscale has its addresses.
    let is_shared = |address: Ipv4Addr| address.octets()[0] == 100 && (64..128).contains(&address.octets()[1]);
    host_of(base_url).is_some_and(|host| match &host {
        _ if is_loopback(&host) => true,
        Host::Domain(name) => !name.contains('.') || LOCAL_DOMAINS.iter().any(|domain| name.ends_with(domain)),
        Host::Ipv4(address) => address.is_private() || is_shared(*address),
        Host::Ipv6(address) => address.is_unique_local(),
    })
}

pub fn is_on_loopback(base_url: &str) -> bool {
    host_of(base_url).is_some_and(|host| is_loopback(&host))
}

fn host_of(base_url: &str) -> Option<Host> {
    Some(Url::parse(base_url).ok()?.host()?.to_owned())
}

fn is_loopback(host: &Host) -> bool {
    match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.is_loopback(),
    }
}
