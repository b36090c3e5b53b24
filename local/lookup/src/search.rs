//! SearXNG, Tavily and Exa.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::{Domains, cause, client_for, start_of};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 8 * 1024 * 1024;
const TAVILYS_MOST: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    Searxng,
    Tavily,
    Exa,
}

pub struct Search<'a> {
    pub service: Service,
    pub base_url: &'a str,
    pub key: Option<&'a str>,
    pub domains: Domains<'a>,
    pub results: usize,
    /// Of each result, where a service can be told.
    pub chars: usize,
}

/// The three services answer alike.
#[derive(Debug, Deserialize)]
pub struct Hit {
    pub url: String,
    pub title: Option<String>,
    #[serde(alias = "text")]
    pub content: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    results: Vec<Hit>,
    /// SearXNG's: each a name and a cause.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<String>>,
}

impl Search<'_> {
    pub async fn run(&self, query: &str) -> Result<Vec<Hit>> {
        let Self { service, key, domains, results, chars, .. } = *self;
        let url = Url::parse(&format!("{}/search", self.base_url.trim_end_matches('/').trim_end_matches("/search")))?;
        let (client, key) = (client_for(&url).timeout(PATIENCE).build()?, key.unwrap_or_default());
        // The services take one list. Both are applied below.
        let listed = |mut body: serde_json::Value, [only, except]: [&str; 2]| {
            match (domains.allowed, domains.blocked) {
                ([], []) => {}
                ([], blocked) => body[except] = json!(blocked),
                (allowed, _) => body[only] = json!(allowed),
            }
            body
        };
        let request = match service {
            Service::Searxng => client.get(url.clone()).query(&[("q", query), ("format", "json")]),
            Service::Tavily => {
                let body = json!({"query": query, "max_results": results.min(TAVILYS_MOST)});
                client.post(url.clone()).bearer_auth(key).json(&listed(body, ["include_domains", "exclude_domains"]))
            }
            Service::Exa => {
                let body =
                    json!({"query": query, "numResults": results, "contents": {"text": {"maxCharacters": chars}}});
                client
                    .post(url.clone())
                    .header("x-api-key", key)
                    .json(&listed(body, ["includeDomains", "excludeDomains"]))
            }
        };
        let response = request.send().await.map_err(cause).with_context(|| format!("can't reach {url}"))?;
        let (status, (bytes, is_cut)) = (response.status(), start_of(response, MAX_ANSWER_BYTES).await?);
        if (service, status) == (Service::Searxng, StatusCode::FORBIDDEN) {
            bail!("{url} answered {status}; json must be among search.formats in its settings.yml");
        }
        ensure!(
            status.is_success(),
            "{url} answered {status}: {}",
            String::from_utf8_lossy(&bytes[..bytes.len().min(300)])
        );
        ensure!(!is_cut, "the answer of {url} is over {} MiB", MAX_ANSWER_BYTES >> 20);
        let answer: Answer =
            serde_json::from_slice(&bytes).with_context(|| format!("{url} did not answer with results"))?;
        let failures: Vec<String> = answer.unresponsive_engines.iter().map(|failure| failure.join(": ")).collect();
        ensure!(!answer.results.is_empty() || failures.is_empty(), "its engines failed: {}", failures.join("; "));
        let is_wanted = |hit: &Hit| Url::parse(&hit.url).is_ok_and(|url| domains.admit(&url));
        Ok(answer.results.into_iter().filter(is_wanted).take(results).collect())
    }
}
