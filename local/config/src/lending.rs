//! The configuration and the keys, as a controller on a host gets them.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::future::join_all;
use mework_models::vendors::VENDORS;
use mework_protocol::loan::Loan;
use toml::{Table, Value};

use crate::{context::Context, keys::KeySource, notify::NotifyConfig, providers::PROJECT_VARIABLES};

/// A password manager may want a fingerprint for each fetch.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// Without them, the host's own chain of credentials is used.
const AWS_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// They are about the laptop itself.
const NOT_LENT: [&str; 2] = ["controller", "preview"];

pub struct Lent {
    pub config: String,
    pub variables: BTreeMap<String, String>,
    /// Why a key that was just asked for is not among them.
    pub failures: Vec<String>,
}

/// Whether to run key commands and open the keyring, or to do with what they gave before.
#[derive(Clone, Copy, PartialEq)]
pub enum Fetch {
    Keys,
    Nothing,
}

/// Keeps the keys that it has fetched, by the variable in which each is lent.
#[derive(Default)]
pub struct Lender(tokio::sync::Mutex<HashMap<String, (Instant, String)>>);

/// A key that comes from a command or the keyring.
struct Fetchable {
    owner: String,
    variable: String,
    source: KeySource,
}

impl Lender {
    pub async fn lend(&self, context: &Context, fetch: Fetch) -> Result<Lent> {
        let mut table: Table = crate::read_with_plain_line_ends(&context.home.config_file())?.parse()?;
        table.retain(|name, _| !NOT_LENT.contains(&name));
        let fetchables = name_variables_in(&mut table);

        let mut fetched = self.0.lock().await;
        let is_due = |key: &&Fetchable| fetched.get(&key.variable).is_none_or(|(time, _)| time.elapsed() > FRESH_FOR);
        let due: Vec<&Fetchable> = fetchables.iter().filter(|key| fetch == Fetch::Keys && is_due(key)).collect();
        let results = join_all(due.iter().map(|key| key.source.fetch(&key.owner, context))).await;
        let mut failures = Vec::new();
        for (key, result) in due.into_iter().zip(results) {
            match result {
                Ok(value) => drop(fetched.insert(key.variable.clone(), (Instant::now(), value.unwrap_or_default()))),
                Err(error) => failures.push(format!("{error:#}")),
            }
        }

        let mut variables = variables_of(context);
        for Fetchable { variable, .. } in fetchables {
            let key = fetched.get(&variable).map(|(_, key)| key.clone());
            variables.insert(variable, key.unwrap_or_default());
        }
        Ok(Lent { config: table.to_string(), variables, failures })
    }
}

/// For a loan that has no `[notify]` of its own: whoever was to hear of the work still does.
pub fn with_notify_of(earlier: &Loan, loan: &Loan) -> Option<Loan> {
    let mut config: Table = loan.config.parse().ok()?;
    if config.contains_key("notify") {
        return None;
    }
    let notify = earlier.config.parse::<Table>().ok()?.remove("notify")?;
    let mut variables = loan.variables.clone();
    for name in notify.clone().try_into::<NotifyConfig>().ok()?.variables() {
        variables.extend(earlier.variables.get(&name).cloned().map(|value| (name, value)));
    }
    config.insert("notify".into(), notify);
    Some(Loan { config: config.to_string(), variables, ..loan.clone() })
}

/// Gives each provider and search service whose key is fetched a variable for it instead.
fn name_variables_in(config: &mut Table) -> Vec<Fetchable> {
    let mut fetchables = Vec::new();
    for section in ["providers", "web"] {
        let owners = config.get_mut(section).and_then(Value::as_table_mut).into_iter().flatten();
        for (owner, settings) in owners {
            let Some(settings) = settings.as_table_mut().filter(|it| !it.contains_key("api_key_env")) else { continue };
            let command = settings.remove("api_key_command").and_then(|command| command.try_into().ok());
            let keyring = settings.remove("keyring").and_then(|keyring| keyring.as_bool());
            let source = KeySource::first_of(&None, &command, keyring, None);
            if matches!(source, KeySource::None) {
                continue;
            }
            // A key must not go on to another address than the one that it was fetched for.
            let digest = blake3::hash(format!("{section} {owner} {settings} {command:?}").as_bytes());
            let variable = format!("MEWORK_LENT_KEY_{}", digest.to_hex()[..12].to_uppercase());
            settings.insert("api_key_env".into(), variable.clone().into());
            fetchables.push(Fetchable { owner: owner.clone(), variable, source });
        }
    }
    fetchables
}

/// All that say where a provider is and who the user is there. Proxies and certificates are the host's own.
fn variables_of(context: &Context) -> BTreeMap<String, String> {
    let mut names = context.config.key_variables();
    for vendor in &VENDORS {
        names.extend(vendor.base_url_variable.map(str::to_owned));
        names.extend(vendor.header_variables.iter().map(|(_, variable)| (*variable).to_owned()));
    }
    if crate::providers::has_a_cloud(context) {
        let regions = VENDORS.iter().filter_map(|vendor| vendor.cloud).flat_map(|cloud| cloud.region_variables());
        let of_clouds = regions.chain(&PROJECT_VARIABLES).chain(&AWS_VARIABLES);
        names.extend(of_clouds.filter(|name| context.variable(name).is_some()).map(|name| (*name).to_owned()));
    }
    let value_of = |name: String| {
        let value = context.variable(&name).unwrap_or_default().to_owned();
        (name, value)
    };
    names.into_iter().map(value_of).collect()
}
