//! HTTP and retries: what the three protocols share.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use futures_util::TryStreamExt;
use reqwest::{
    Body, Method, RequestBuilder, Response,
    header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue},
    redirect::Policy,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;
use ts_rs::TS;

use crate::{
    Error, ErrorKind, ImageSource, Model, Reply, Request, StreamedJson, WebAnswer, WebUse, anthropic, chat, responses,
    stream, web,
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A provider that asks for a longer wait is reported instead.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10 * 60);
const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_JSON_BYTES: usize = 16 * 1024 * 1024;
const LIST_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
}

impl Protocol {
    /// Whether a system message can stand in mid-conversation. Elsewhere it goes as a user's text.
    pub fn takes_system_messages(self, model: &Model) -> bool {
        self == Self::OpenaiResponses || (self == Self::Anthropic && model.mid_conversation_tools)
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub name: String,
    pub protocol: Protocol,
    pub base_url: String,
    pub key: Option<String>,
    /// How long a reply may make no progress. Pings are not progress.
    pub idle_limit: Duration,
    pub max_retries: u32,
}

pub enum Delta {
    Text(String),
    Reasoning(String),
    /// Everything reported so far is void: the request will be sent again after `pause`.
    Retry {
        cause: String,
        pause: Duration,
    },
}

/// Holds connections open between requests. Nothing is set up until the first.
#[derive(Default)]
pub struct Client {
    http: OnceLock<Result<reqwest::Client, String>>,
    plain_http: OnceLock<Result<reqwest::Client, String>>,
}

impl Client {
    /// Drop the future to cancel.
    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: &Request,
        images: Arc<dyn ImageSource>,
        mut report: impl FnMut(Delta) + Send,
    ) -> Result<Reply, Error> {
        let origin = format!("{}/{} ({:?})", endpoint.name, request.model.id, endpoint.protocol);
        let body = match endpoint.protocol {
            Protocol::Anthropic => anthropic::body(request, &origin),
            Protocol::OpenaiChat => chat::body(request, &origin, &endpoint.base_url),
            Protocol::OpenaiResponses => responses::body(request, &origin),
        };
        // The tree is many times the size of its text, so it goes before the wait for a reply.
        let body = Bytes::from(serde_json::to_vec(&{ body }).expect("JSON has string keys"));
        let body = StreamedJson::of_request(body, images).map_err(|why| ErrorKind::Rejected.because(why))?;
        let betas = anthropic::betas(request).filter(|_| endpoint.protocol == Protocol::Anthropic);
        let mut retries = 0;
        loop {
            let mut error = match self.attempt(endpoint, &body, betas.as_deref(), &origin, &mut report).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            error.message = endpoint.without_key(&error.message);
            let pause =
                error.retry_after.unwrap_or(FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE));
            match error.kind {
                ErrorKind::Transient if pause > LONGEST_RETRY_AFTER => {
                    error.message += &format!(" (it asks to wait {} minutes)", pause.as_secs() / 60);
                }
                ErrorKind::Transient if retries == endpoint.max_retries => {
                    error.message += &format!(" (tried {} times)", retries + 1);
                }
                ErrorKind::Transient => {
                    tracing::warn!(provider = endpoint.name, status = error.status, ?pause, "retrying a request");
                    report(Delta::Retry { cause: error.message, pause });
                    tokio::time::sleep(pause).await;
                    retries += 1;
                    continue;
                }
                _ => {}
            }
            // Its message may quote the request.
            tracing::warn!(provider = endpoint.name, status = error.status, kind = ?error.kind, "request failed");
            return Err(error);
        }
    }

    async fn attempt(
        &self,
        endpoint: &Endpoint,
        body: &StreamedJson,
        betas: Option<&str>,
        origin: &str,
        report: &mut (impl FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let response = timeout(endpoint.idle_limit, self.send(endpoint, body, betas))
            .await
            .map_err(|_| stream::idle(endpoint))??;
        let bytes = response.bytes_stream().map_err(|error| Error::from_network(&error, "the stream broke"));
        stream::read(endpoint, bytes, origin, report).await
    }

    async fn send(&self, endpoint: &Endpoint, body: &StreamedJson, betas: Option<&str>) -> Result<Response, Error> {
        let url = endpoint.url();
        let mut request = self.request(endpoint, Method::POST, &url)?.header(CONTENT_TYPE, "application/json");
        request = match body.as_text() {
            Some(text) => request.body(text.clone()),
            // Some servers refuse a body of unknown length.
            None => request
                .header(CONTENT_LENGTH, body.length())
                .body(Body::wrap_stream(futures_util::stream::iter(body.clone()))),
        };
        if let Some(betas) = betas {
            request = request.header("anthropic-beta", betas);
        }
        // An image that can't be loaded ends the request as a broken connection would.
        let explain = |error| match body.clone().find_map(Result::err) {
            Some(why) => ErrorKind::Rejected.because(why),
            None => Error::from_network(&error, &format!("can't reach {url}")),
        };
        let response = request.send().await.map_err(explain)?;

        let header = |name| response.headers().get(name).and_then(|value: &HeaderValue| value.to_str().ok());
        let is_page = header(CONTENT_TYPE.as_str())
            .is_some_and(|kind| kind.contains("html") || kind.starts_with("application/json"));
        let status = response.status();
        if status.is_success() && !is_page {
            return Ok(response);
        }
        let seconds = |name, scale: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * scale).ok();
        let retry_after = seconds("retry-after-ms", 1e-3).or_else(|| seconds("retry-after", 1.0));
        let text = start_of(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let error = Error::from_provider(status.as_u16(), &endpoint.without_key(&String::from_utf8_lossy(&text)));
        let error = Error { status: Some(status.as_u16()), ..error };
        Err(match status.as_u16() {
            200..400 => ErrorKind::Rejected
                .because(format!("{url} did not answer with an event stream; check base_url. {error}")),
            404 => Error {
                message: format!("{error} (from {url}; check the model's id, and base_url, which often ends in /v1)"),
                ..error
            },
            _ => Error { retry_after, ..error },
        })
    }

    /// The ids of the models that the provider says it has.
    pub async fn list_models(&self, endpoint: &Endpoint) -> Result<Vec<String>, Error> {
        let base = endpoint.base_url.trim_end_matches('/');
        let url = match endpoint.protocol {
            Protocol::Anthropic => format!("{}/v1/models?limit=1000", base.trim_end_matches("/v1")),
            Protocol::OpenaiChat | Protocol::OpenaiResponses => format!("{base}/models"),
        };
        let list =
            json_answer(endpoint, &url, self.request(endpoint, Method::GET, &url)?.timeout(LIST_PATIENCE)).await?;
        let not_a_list = || ErrorKind::Rejected.because(format!("{url} did not answer with a list of models"));
        let models = list["data"].as_array().ok_or_else(not_a_list)?;
        Ok(models.iter().filter_map(|model| model["id"].as_str()).map(str::to_owned).collect())
    }

    pub async fn use_web(&self, endpoint: &Endpoint, model: &Model, wanted: WebUse<'_>) -> Result<WebAnswer, Error> {
        let (url, body) = (endpoint.url(), web::body(endpoint.protocol, model, &wanted)?);
        let request = self.request(endpoint, Method::POST, &url)?.json(&body).timeout(endpoint.idle_limit);
        Ok(web::read(endpoint.protocol, &wanted, &json_answer(endpoint, &url, request).await?))
    }

    fn request(&self, endpoint: &Endpoint, method: Method, url: &str) -> Result<RequestBuilder, Error> {
        let mut request = self.http_for(url)?.request(method, url);
        if endpoint.protocol == Protocol::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = &endpoint.key {
            let (name, value) = match endpoint.protocol {
                Protocol::Anthropic => ("x-api-key", key.clone()),
                _ => ("authorization", format!("Bearer {key}")),
            };
            let not_a_key = |_| ErrorKind::BadKey.because("the key holds a line break or another control character");
            let mut value = HeaderValue::try_from(value).map_err(not_a_key)?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        Ok(request)
    }

    /// Loading the system's certificates takes longer than a local model needs to answer, so plain HTTP skips it.
    fn http_for(&self, url: &str) -> Result<&reqwest::Client, Error> {
        let is_plain = url.starts_with("http://");
        let client = if is_plain { &self.plain_http } else { &self.http }.get_or_init(|| {
            // A redirect would carry `x-api-key` to wherever it points.
            let builder = reqwest::Client::builder().redirect(Policy::none()).connect_timeout(Duration::from_secs(20));
            let builder = if is_plain { builder.tls_certs_only([]) } else { builder };
            builder
                .user_agent(concat!("mework/", env!("CARGO_PKG_VERSION")))
                .build()
                .map_err(|error| Error::from_network(&error, "can't set up HTTPS").message)
        });
        client.as_ref().map_err(|message| ErrorKind::Rejected.because(message))
    }
}

/// Null if it is not JSON.
async fn json_answer(endpoint: &Endpoint, url: &str, request: RequestBuilder) -> Result<Value, Error> {
    let response = request.send().await.map_err(|error| Error::from_network(&error, &format!("can't reach {url}")))?;
    let (status, text) = (response.status(), start_of(response, MAX_JSON_BYTES).await);
    let text = text.map_err(|error| Error::from_network(&error, "the answer broke off"))?;
    if !status.is_success() {
        return Err(Error::from_provider(status.as_u16(), &endpoint.without_key(&String::from_utf8_lossy(&text))));
    }
    Ok(serde_json::from_slice(&text).unwrap_or_default())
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

impl Endpoint {
    fn url(&self) -> String {
        let base = self.base_url.trim_end_matches('/');
        match self.protocol {
            Protocol::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Protocol::OpenaiChat => format!("{base}/chat/completions"),
            Protocol::OpenaiResponses => format!("{base}/responses"),
        }
    }

    pub fn without_key(&self, text: &str) -> String {
        without_key(text, self.key.as_deref().unwrap_or_default())
    }
}

/// Placeholders such as `ollama` are too short to be secrets, and too common to remove.
pub fn without_key(text: &str, key: &str) -> String {
    if key.len() >= 12 { text.replace(key, "[API key]") } else { text.into() }
}

/// `json!` would copy each value, and these hold the whole history.
pub(crate) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
