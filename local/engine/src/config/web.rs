//! `[web]`: the services that search, and what they and fetch may bring back.

use std::{collections::BTreeMap, ops::RangeInclusive};

use anyhow::{Result, ensure};
use mework_lookup::{Domains, search::Service};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{KeyCommand, check_address, keys::KeySource};
use crate::{Backend, Context};

const RESULTS: RangeInclusive<usize> = 1..=50;
const TOKENS: RangeInclusive<u64> = 100..=200_000;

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

pub struct SearchService<'a> {
    pub name: &'static str,
    pub service: Service,
    backend: Backend,
    config: &'a ServiceConfig,
    usual_url: Option<&'static str>,
    usual_variable: Option<&'static str>,
}

impl Default for WebConfig {
    fn default() -> Self {
        let (allowed_domains, blocked_domains, searxng, tavily, exa) = Default::default();
        Self { allowed_domains, blocked_domains, results: 5, max_tokens: 2_000, searxng, tavily, exa }
    }
}

impl WebConfig {
    pub(super) fn services(&self) -> [SearchService<'_>; 3] {
        let of = |name, service, backend, config, usual: Option<(_, _)>| {
            let (usual_url, usual_variable) = usual.unzip();
            SearchService { name, service, backend, config, usual_url, usual_variable }
        };
        [
            of("searxng", Service::Searxng, Backend::Searxng, &self.searxng, None),
            of(
                "tavily",
                Service::Tavily,
                Backend::Tavily,
                &self.tavily,
                Some(("https://api.tavily.com", "TAVILY_API_KEY")),
            ),
            of("exa", Service::Exa, Backend::Exa, &self.exa, Some(("https://api.exa.ai", "EXA_API_KEY"))),
        ]
    }

    pub(crate) fn service(&self, backend: Backend) -> Option<SearchService<'_>> {
        self.services().into_iter().find(|service| service.backend == backend)
    }

    pub(crate) fn domains(&self) -> Domains<'_> {
        Domains { allowed: &self.allowed_domains, blocked: &self.blocked_domains }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(RESULTS.contains(&self.results), "[web]: results is from {} to {}", RESULTS.start(), RESULTS.end());
        ensure!(TOKENS.contains(&self.max_tokens), "[web]: max_tokens is from {} to {}", TOKENS.start(), TOKENS.end());
        // One that matches nothing would block nothing, in silence.
        if let Some(domain) =
            self.allowed_domains.iter().chain(&self.blocked_domains).find(|domain| Domains::host_of(domain).is_none())
        {
            anyhow::bail!("[web]: {domain:?} is not a domain, such as example.com");
        }
        self.services().iter().try_for_each(|SearchService { name, config, .. }| {
            check_address(&format!("web.{name}"), config.base_url.as_deref(), config.api_key_env.as_deref())
        })
    }

    pub fn summary(context: &Context) -> WebSummary {
        let lack = |service: SearchService| {
            let ready = service.base_url().and_then(|_| service.key_source().check(service.name, context));
            Some((service.name.into(), ready.err()?.to_string()))
        };
        let config = &context.config.web;
        WebSummary { lacks: config.services().into_iter().filter_map(lack).collect(), config: config.clone() }
    }
}

impl SearchService<'_> {
    pub fn base_url(&self) -> Result<&str> {
        let url = self.config.base_url.as_deref().or(self.usual_url);
        url.ok_or_else(|| anyhow::anyhow!("{0} needs a base_url under [web.{0}] in config.toml", self.name))
    }

    pub(super) fn key_variable(&self) -> Option<&str> {
        self.config.api_key_env.as_deref().or(self.usual_variable)
    }

    fn key_source(&self) -> KeySource {
        let ServiceConfig { api_key_env, api_key_command, keyring, .. } = self.config;
        KeySource::first_of(api_key_env, api_key_command, *keyring, self.usual_variable)
    }

    pub async fn key(&self, context: &Context) -> Result<Option<String>> {
        self.key_source().fetch(self.name, context).await
    }
}
