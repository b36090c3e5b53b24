//! `[web]`: the services that search, and what they and fetch may bring back.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use mework_lookup::{Domains, search::Service};
use mework_protocol::{
    providers::{ServiceConfig, WebConfig, WebSummary},
    settings::Backend,
};

use crate::{check_address, context::Context, keys::KeySource};

const RESULTS: RangeInclusive<usize> = 1..=50;
const TOKENS: RangeInclusive<u64> = 100..=200_000;

pub struct SearchService<'a> {
    pub name: &'static str,
    pub service: Service,
    backend: Backend,
    config: &'a ServiceConfig,
    usual_url: Option<&'static str>,
    usual_variable: Option<&'static str>,
}

pub(super) fn services(web: &WebConfig) -> [SearchService<'_>; 3] {
    let of = |name, service, backend, config, usual: Option<(_, _)>| {
        let (usual_url, usual_variable) = usual.unzip();
        SearchService { name, service, backend, config, usual_url, usual_variable }
    };
    [
        of("searxng", Service::Searxng, Backend::Searxng, &web.searxng, None),
        of("tavily", Service::Tavily, Backend::Tavily, &web.tavily, Some(("https://api.tavily.com", "TAVILY_API_KEY"))),
        of("exa", Service::Exa, Backend::Exa, &web.exa, Some(("https://api.exa.ai", "EXA_API_KEY"))),
    ]
}

pub fn service(web: &WebConfig, backend: Backend) -> Option<SearchService<'_>> {
    services(web).into_iter().find(|service| service.backend == backend)
}

pub fn domains(web: &WebConfig) -> Domains<'_> {
    Domains { allowed: &web.allowed_domains, blocked: &web.blocked_domains }
}

pub(super) fn check(web: &WebConfig) -> Result<()> {
    ensure!(RESULTS.contains(&web.results), "[web]: results is from {} to {}", RESULTS.start(), RESULTS.end());
    ensure!(TOKENS.contains(&web.max_tokens), "[web]: max_tokens is from {} to {}", TOKENS.start(), TOKENS.end());
    // One that matches nothing would block nothing, in silence.
    if let Some(domain) =
        web.allowed_domains.iter().chain(&web.blocked_domains).find(|domain| Domains::host_of(domain).is_none())
    {
        anyhow::bail!("[web]: {domain:?} is not a domain, such as example.com");
    }
    services(web).iter().try_for_each(|SearchService { name, config, .. }| {
        check_address(&format!("web.{name}"), config.base_url.as_deref(), config.api_key_env.as_deref())
    })
}

pub fn summary(context: &Context) -> WebSummary {
    let lack = |service: SearchService| {
        let ready = service.base_url().and_then(|_| service.key_source().check(service.name, context));
        Some((service.name.into(), ready.err()?.to_string()))
    };
    let config = &context.config.web;
    WebSummary { lacks: services(config).into_iter().filter_map(lack).collect(), config: config.clone() }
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
