//! The parts of `config.toml` that clients read and change.

use std::{collections::BTreeMap, path::PathBuf};

use mework_models::{Adjustment, AuthScheme, Effort, Model, Price, Protocol};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
#[ts(optional_fields)]
pub struct ProviderConfig {
    /// The well-known provider that this is, if its name does not say so.
    pub vendor: Option<String>,
    pub protocol: Option<Protocol>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub api_key_command: Option<KeyCommand>,
    /// Set by `mework provider login`. Asking a keyring can be slow or raise a dialog, so it is not done on spec.
    pub keyring: Option<bool>,
    pub auth: Option<AuthScheme>,
    /// The values of these two may hold `${NAME}`.
    pub headers: Option<BTreeMap<String, String>>,
    pub query: Option<BTreeMap<String, String>>,
    /// Of Bedrock and Vertex.
    pub region: Option<String>,
    pub project: Option<String>,
    pub proxy: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub adjustments: Option<Vec<Adjustment>>,
    pub first_token_timeout_seconds: Option<u32>,
    pub idle_timeout_seconds: Option<u32>,
    pub max_retries: Option<u32>,
    pub models: BTreeMap<String, ModelConfig>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(untagged, expecting = "a command line, or a list of a program and its arguments")]
pub enum KeyCommand {
    Line(String),
    Words(Vec<String>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    pub cache_minutes: Option<u32>,
    pub cache_markers: Option<bool>,
    pub mid_conversation_tools: Option<bool>,
    pub reasoning: Option<bool>,
    pub vision: Option<bool>,
    pub price: Option<Price>,
    #[ts(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub efforts: Option<Vec<Effort>>,
    #[ts(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adjustments: Option<Vec<Adjustment>>,
}

/// A provider that needs no more than its name to be added.
#[derive(Debug, Serialize, Deserialize, TS)]
pub struct VendorSummary {
    pub name: String,
    pub title: String,
    /// Each customer has an address of their own, and no variable gives it.
    pub needs_address: bool,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ProviderSummary {
    pub name: String,
    pub protocol: Protocol,
    pub base_url: String,
    /// Where the key comes from, never the key.
    pub key: String,
    /// False if its key variable is not set.
    pub ready: bool,
    pub models: Vec<String>,
    pub default_model: Option<String>,
    /// For each of `models`.
    pub properties: BTreeMap<String, ModelProperties>,
    /// It is a vendor that needs no entry in `config.toml`.
    pub is_built_in: bool,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct ModelProperties {
    /// What `config.toml` says of it, if anything.
    pub configured: Option<ModelConfig>,
    pub in_effect: Model,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct WebConfig {
    pub allowed_domains: Vec<String>,
    pub blocked_domains: Vec<String>,
    /// Of one search.
    pub results: usize,
    /// Of one call's result.
    pub max_tokens: u64,
    pub searxng: ServiceConfig,
    pub tavily: ServiceConfig,
    pub exa: ServiceConfig,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceConfig {
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub api_key_command: Option<KeyCommand>,
    pub keyring: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, TS)]
pub struct WebSummary {
    pub config: WebConfig,
    /// By service: what it lacks before it can search.
    pub lacks: BTreeMap<String, String>,
}

impl Default for WebConfig {
    fn default() -> Self {
        let (allowed_domains, blocked_domains, searxng, tavily, exa) = Default::default();
        Self { allowed_domains, blocked_domains, results: 5, max_tokens: 2_000, searxng, tavily, exa }
    }
}
