//! A `[providers.NAME]` table: whether it makes sense, which vendor it means, and which variables hold its keys.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use mework_formats::variables;
use mework_models::{
    Cloud, Protocol,
    vendors::{self, VENDORS, Vendor},
};
use mework_protocol::{providers::ProviderConfig, words};

/// A header may name the user. That is no secret, and commands need these.
const NOT_KEYS: [&str; 5] = ["USER", "LOGNAME", "USERNAME", "HOSTNAME", "HOME"];
const OWN_HEADERS: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];

/// A table with a protocol and an address of its own is the user's own provider, whatever it is called: a vendor's key
/// must not go there unasked.
pub fn vendor_of(name: &str, config: &ProviderConfig) -> Option<&'static Vendor> {
    if let Some(vendor) = &config.vendor {
        return vendors::named(vendor);
    }
    let stands_alone = config.protocol.is_some() && config.base_url.is_some();
    vendors::named(name).filter(|vendor| vendor.is_built_in || vendor.is_local() || !stands_alone)
}

pub fn check(name: &str, config: &ProviderConfig) -> Result<()> {
    ensure!(!name.is_empty() && !name.contains('/'), "the provider name {name:?} is empty or has a slash");
    let vendor = vendor_of(name, config);
    if let Some(wanted) = &config.vendor {
        let known = VENDORS.iter().map(|vendor| vendor.name);
        ensure!(vendor.is_some(), "[providers.{name}]: {}", words::unknown("vendor", wanted, known));
    }
    if vendor.is_none() {
        let known = words::list(&VENDORS.each_ref().map(|vendor| vendor.name));
        ensure!(config.base_url.is_some(), "[providers.{name}] needs a base_url. These need none: {known}");
        ensure!(
            config.protocol.is_some(),
            "[providers.{name}] needs a protocol: openai-chat, openai-responses or anthropic"
        );
    }
    let cloud = vendor.and_then(|vendor| vendor.cloud);
    ensure!(config.region.is_none() || cloud.is_some(), "[providers.{name}]: only Bedrock and Vertex have a region");
    ensure!(config.project.is_none() || cloud == Some(Cloud::Google), "[providers.{name}]: only Vertex has a project");
    for header in config.headers.iter().flat_map(BTreeMap::keys) {
        let is_a_token = header.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        ensure!(
            is_a_token && !header.is_empty(),
            "[providers.{name}.headers]: a name has only letters, digits, - and _"
        );
        ensure!(
            !OWN_HEADERS.contains(&header.to_lowercase().as_str()),
            "[providers.{name}.headers]: Mework sets {header} itself"
        );
    }
    Ok(())
}

/// `changes` to the table `existing`, with what must be said for them to mean what the user does.
pub fn completed(name: &str, existing: Option<&ProviderConfig>, changes: &ProviderConfig) -> ProviderConfig {
    let mut changes = changes.clone();
    let vendor = match existing {
        Some(existing) => vendor_of(name, existing),
        None if changes.vendor.is_some() => None,
        None => {
            let is_its_address = |vendor: &&Vendor| match &changes.base_url {
                Some(url) => vendors::at(url).is_some_and(|there| there.name == vendor.name),
                None => true,
            };
            vendors::named(name).filter(|vendor| vendor.is_built_in || vendor.is_local() || is_its_address(vendor))
        }
    };
    match vendor {
        // With a protocol and an address, the name would no longer say it.
        Some(vendor) if !vendor.is_built_in && (changes.protocol.is_some() || changes.base_url.is_some()) => {
            changes.vendor.get_or_insert(vendor.name.into());
        }
        None if existing.is_none() && changes.vendor.is_none() && changes.base_url.is_some() => {
            changes.protocol.get_or_insert(Protocol::OpenaiChat);
        }
        _ => {}
    }
    changes
}

pub fn key_variables(providers: &BTreeMap<String, ProviderConfig>) -> impl Iterator<Item = String> {
    let of_vendors = VENDORS.iter().flat_map(|vendor| {
        vendor.key_variables.iter().copied().chain(vendor.token_variable).chain(vendor.headers_variable)
    });
    let configured = providers.values().flat_map(|config| {
        let tables = [&config.headers, &config.query].into_iter().flatten().flat_map(BTreeMap::values);
        let named = tables.chain(&config.proxy).flat_map(|value| variables::names(value));
        config.api_key_env.clone().into_iter().chain(named.filter(|name| !NOT_KEYS.contains(&name.as_str())))
    });
    of_vendors.map(str::to_owned).chain(configured)
}
