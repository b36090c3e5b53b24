//! One HTTP request to a provider: the way there, its headers and its key.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use reqwest::{
    Body, Certificate, Method, NoProxy, Proxy, Response, Url,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
    redirect::Policy,
};
use serde_json::Value;

use crate::{Auth, AuthScheme, Endpoint, Error, ErrorKind, Network, Protocol, StreamedJson, bedrock, endpoint::shown};

const CONNECT_PATIENCE: Duration = Duration::from_secs(20);
const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_JSON_BYTES: usize = 16 * 1024 * 1024;
const MAX_CLIENTS: usize = 32;
pub const BETA_HEADER: &str = "anthropic-beta";

/// Holds connections open between requests. Nothing is set up until the first.
#[derive(Default)]
pub struct Http {
    /// By the way there, and whether it needs TLS.
    clients: Mutex<HashMap<(Network, bool), reqwest::Client>>,
}

impl Http {
    /// A POST if it has a body. Any status but success is an error.
    pub async fn send(
        &self,
        endpoint: &Endpoint,
        mut url: Url,
        body: Option<&StreamedJson>,
        betas: &[String],
    ) -> Result<Response, Error> {
        let place = shown(&url);
        for (name, value) in &endpoint.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut headers = headers(endpoint, betas)?;
        if let Auth::Aws { keys, region } = &endpoint.auth {
            for (name, value) in bedrock::signature(keys, region, &method, &url, body)? {
                set_header(&mut headers, &name, &value)?;
            }
        }
        let client = self.client(&endpoint.network, &url)?;
        let mut request = client.request(method, url).headers(headers);
        if let Some(body) = body {
            request = match body.as_text() {
                Some(text) => request.body(text.clone()),
                // Some servers refuse a body of unknown length.
                None => request
                    .header(CONTENT_LENGTH, body.length())
                    .body(Body::wrap_stream(futures_util::stream::iter(body.clone()))),
            };
        }
        // An image that can't be loaded ends the request as a broken connection would.
        let explain = |error: reqwest::Error| match body.and_then(|body| body.clone().find_map(Result::err)) {
            Some(why) => ErrorKind::Unusable.because(why),
            None => {
                let way = if endpoint.network.proxy.is_some() { " (a proxy is set)" } else { "" };
                Error::from_network(&error.without_url(), &format!("can't reach {place}{way}"))
            }
        };
        let response = request.send().await.map_err(explain)?;
        if response.status().is_success() { Ok(response) } else { Err(refusal(endpoint, response).await) }
    }

    /// Null if the answer is not JSON.
    pub async fn json(
        &self,
        endpoint: &Endpoint,
        url: Url,
        body: Option<&Value>,
        patience: Duration,
    ) -> Result<Value, Error> {
        let late = ErrorKind::Idle.because(format!("{} did not answer in {} s", shown(&url), patience.as_secs()));
        let body = body.map(StreamedJson::of_value);
        let exchange = async {
            let response = self.send(endpoint, url, body.as_ref(), &[]).await?;
            let text = start_of(response, MAX_JSON_BYTES).await;
            let text = text.map_err(|error| Error::from_network(&error.without_url(), "the answer broke off"))?;
            Ok(serde_json::from_slice(&text).unwrap_or_default())
        };
        tokio::time::timeout(patience, exchange).await.map_err(|_| late)?
    }

    fn client(&self, network: &Network, url: &Url) -> Result<reqwest::Client, Error> {
        let has_secure_proxy = network.proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        let way = (network.clone(), url.scheme() == "https" || has_secure_proxy);
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&way) {
            return Ok(client.clone());
        }
        let client = new_client(network, way.1)?;
        if clients.len() == MAX_CLIENTS {
            clients.clear();
        }
        clients.insert(way, client.clone());
        Ok(client)
    }
}

fn new_client(network: &Network, needs_tls: bool) -> Result<reqwest::Client, Error> {
    // A redirect would carry `x-api-key` to wherever it points.
    let mut builder = reqwest::Client::builder()
        .redirect(Policy::none())
        .connect_timeout(CONNECT_PATIENCE)
        .user_agent(concat!("mework/", env!("CARGO_PKG_VERSION")));
    if let Some(proxy) = &network.proxy {
        let proxy = Proxy::all(proxy).map_err(|_| ErrorKind::Unusable.because("the proxy's address is not a URL"))?;
        builder = builder.proxy(proxy.no_proxy(network.no_proxy.as_deref().and_then(NoProxy::from_string)));
    }
    if needs_tls {
        for file in &network.ca_files {
            let unusable = |why: &dyn std::fmt::Display| {
                ErrorKind::Unusable.because(format!("Local: can't use the certificates in {}: {why}", file.display()))
            };
            let pem = std::fs::read(file).map_err(|error| unusable(&error))?;
            let certificates = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
            builder = builder.tls_certs_merge(certificates.ok_or_else(|| unusable(&"it has none in PEM format"))?);
        }
    } else {
        // Loading the system's certificates takes longer than a local model needs to answer.
        builder = builder.tls_certs_only([]);
    }
    builder
        .build()
        .map_err(|error| ErrorKind::Unusable.because(Error::from_network(&error, "can't set up HTTPS").message))
}

fn headers(endpoint: &Endpoint, betas: &[String]) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    set_header(&mut headers, CONTENT_TYPE.as_str(), "application/json")?;
    if endpoint.protocol == Protocol::Anthropic {
        set_header(&mut headers, "anthropic-version", "2023-06-01")?;
    }
    if let Auth::Key { scheme, key } = &endpoint.auth {
        let set = match scheme {
            AuthScheme::Bearer => set_header(&mut headers, "authorization", &format!("Bearer {key}")),
            AuthScheme::XApiKey => set_header(&mut headers, "x-api-key", key),
            AuthScheme::ApiKey => set_header(&mut headers, "api-key", key),
            AuthScheme::None => Ok(()),
        };
        set.map_err(|_| ErrorKind::BadKey.because("the key holds a line break or another control character"))?;
    }
    for (name, value) in &endpoint.headers {
        set_header(&mut headers, name, value)?;
    }
    // These include the user's own.
    if !betas.is_empty() {
        set_header(&mut headers, BETA_HEADER, &betas.join(","))?;
    }
    Ok(headers)
}

fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Error> {
    let unusable = |why| ErrorKind::Unusable.because(format!("the header {name:?} {why}"));
    let header = HeaderName::try_from(name).map_err(|_| unusable("has a name that HTTP does not allow"))?;
    let mut value = HeaderValue::try_from(value).map_err(|_| unusable("holds a control character"))?;
    value.set_sensitive(true);
    headers.insert(header, value);
    Ok(())
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// For an answer that is not the one that was asked for.
pub async fn refusal(endpoint: &Endpoint, response: Response) -> Error {
    let status = response.status().as_u16();
    let place = shown(response.url());
    let seconds = |name, scale: f64| {
        let number: f64 = header(&response, name)?.parse().ok()?;
        Duration::try_from_secs_f64(number * scale).ok()
    };
    let retry_after = seconds("retry-after-ms", 1e-3).or_else(|| seconds("retry-after", 1.0));
    let body = start_of(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    let mut error = Error::from_provider(status, &endpoint.without_keys(&String::from_utf8_lossy(&body)));
    error.status = Some(status);
    error.retry_after = retry_after.or(error.retry_after);
    match status {
        200..400 => {
            return ErrorKind::Unusable
                .because(format!("{place} did not answer with an event stream; check base_url. {error}"));
        }
        407 => error.message = "HTTP 407: the proxy wants a login. Put it in the proxy's URL".into(),
        404 if endpoint.route == crate::Route::Ollama => {
            error.message += " (`ollama list` shows the models that it has, and `ollama pull` fetches one)"
        }
        404 => {
            error.message += &format!(" (from {place}; check the model's id, and base_url, which often ends in /v1)")
        }
        _ => {}
    }
    error
}

async fn start_of(mut response: Response, bytes: usize) -> reqwest::Result<Vec<u8>> {
    let mut start = Vec::new();
    while start.len() < bytes
        && let Some(chunk) = response.chunk().await?
    {
        start.extend(chunk);
    }
    Ok(start)
}
