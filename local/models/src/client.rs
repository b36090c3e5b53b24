//! Gets a reply: waits for it, tries again after a passing fault, and adjusts a request that is refused.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::TryStreamExt;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    Adjusted, Adjustment, Delta, Endpoint, Error, ErrorKind, ImageSource, Limits, Model, Reply, Request, Route,
    StreamedJson, WebAnswer, WebUse, bedrock,
    http::{self, Http},
    limits, ollama,
    outgoing::{self, Outgoing},
    stream::{self, Reader},
    web,
};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A provider that asks for a longer wait is reported instead.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10 * 60);
/// After this long with no token, the user is told that Mework is waiting.
const UNREMARKED_WAIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Client {
    http: Http,
}

/// What each attempt at one request has in common.
struct Exchange<'a> {
    http: &'a Http,
    endpoint: &'a Endpoint,
    origin: String,
    images: Arc<dyn ImageSource>,
}

impl Client {
    /// Drop the future to cancel. An adjustment that it makes stays in the request's model.
    pub async fn complete(
        &self,
        endpoint: &Endpoint,
        request: &mut Request,
        images: Arc<dyn ImageSource>,
        mut report: impl FnMut(Delta) + Send,
    ) -> Result<Reply, Error> {
        let origin = format!("{}/{} ({:?})", endpoint.name, request.model.id, endpoint.protocol);
        let exchange = Exchange { http: &self.http, endpoint, origin, images };
        let mut outgoing = Outgoing::of(endpoint, request, &exchange.origin);
        let mut adjusted = Vec::new();
        loop {
            let error = match exchange.with_retries(request, &outgoing, &mut report).await {
                Ok(reply) => return Ok(Reply { adjusted, ..reply }),
                Err(error) => error,
            };
            let Some((adjustment, changed)) = exchange.adjust(request, &outgoing, &error) else {
                // Its message may quote the request.
                tracing::warn!(provider = endpoint.name, status = error.status, kind = ?error.kind, "request failed");
                return Err(error);
            };
            tracing::info!(provider = endpoint.name, %adjustment, "adjusting a refused request");
            adjusted.push(Adjusted { adjustment, refusal: error.message });
            outgoing = changed;
        }
    }

    /// The ids of the models that the provider says it has.
    pub async fn list_models(&self, endpoint: &Endpoint) -> Result<Vec<String>, Error> {
        limits::ids(&self.http, endpoint).await
    }

    /// What the provider says of a model. Many say nothing.
    pub async fn limits(&self, endpoint: &Endpoint, id: &str) -> Result<Limits, Error> {
        match endpoint.route {
            Route::Ollama => ollama::limits(&self.http, endpoint, id).await,
            _ => limits::ask(&self.http, endpoint, id).await,
        }
    }

    pub async fn use_web(&self, endpoint: &Endpoint, model: &Model, wanted: WebUse<'_>) -> Result<WebAnswer, Error> {
        let mut body: Value = web::body(endpoint.protocol, model, &wanted)?;
        outgoing::fit_to_route(endpoint, &mut body, &mut Vec::new());
        let url = endpoint.url_for_replies(&model.id, false)?;
        let answer = self.http.json(endpoint, url, Some(&body), endpoint.idle_limit).await?;
        Ok(web::read(endpoint.protocol, &wanted, &answer))
    }
}

impl Exchange<'_> {
    /// Makes the first adjustment that the refusal calls for and that changes what is sent.
    fn adjust(&self, request: &mut Request, sent: &Outgoing, refusal: &Error) -> Option<(Adjustment, Outgoing)> {
        for adjustment in Adjustment::called_for(refusal, self.endpoint.protocol) {
            let before = request.model.clone();
            request.model.adjust(adjustment);
            let changed = Outgoing::of(self.endpoint, request, &self.origin);
            if changed != *sent {
                return Some((adjustment, changed));
            }
            request.model = before;
        }
        None
    }

    async fn with_retries(
        &self,
        request: &Request,
        outgoing: &Outgoing,
        report: &mut (impl FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let endpoint = self.endpoint;
        let mut retries = 0;
        loop {
            let mut error = match self.attempt(request, outgoing, report).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            error.message = endpoint.without_keys(&error.message);
            if error.kind != ErrorKind::Transient {
                return Err(error);
            }
            let pause =
                error.retry_after.unwrap_or(FIRST_PAUSE.saturating_mul(1 << retries.min(16)).min(LONGEST_PAUSE));
            if pause > LONGEST_RETRY_AFTER {
                error.message += &format!(" (it asks to wait {} minutes)", pause.as_secs() / 60);
                return Err(error);
            }
            if retries == endpoint.max_retries {
                if retries > 0 {
                    error.message += &format!(" (tried {} times)", retries + 1);
                }
                return Err(error);
            }
            tracing::warn!(provider = endpoint.name, status = error.status, ?pause, "retrying a request");
            report(Delta::Retry { cause: error.message, pause });
            tokio::time::sleep(pause).await;
            retries += 1;
        }
    }

    async fn attempt(
        &self,
        request: &Request,
        outgoing: &Outgoing,
        report: &mut (impl FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let limit = self.endpoint.first_token_limit;
        let deadline = Instant::now() + limit;
        let mut pending = Vec::new();
        let (events, reader) = {
            let mut opening = pin!(timeout_at(deadline, self.until_first_token(request, outgoing, &mut pending)));
            let opened = match timeout(UNREMARKED_WAIT, &mut opening).await {
                Ok(opened) => opened,
                Err(_) => {
                    report(Delta::Waiting { limit });
                    opening.await
                }
            };
            let late = format!("the reply did not begin in {} s", limit.as_secs());
            opened.map_err(|_| ErrorKind::NotBegun.because(late))??
        };
        pending.into_iter().for_each(&mut *report);
        reader.finish(events, self.endpoint.idle_limit, &self.origin, report).await
    }

    async fn until_first_token(
        &self,
        request: &Request,
        outgoing: &Outgoing,
        deltas: &mut Vec<Delta>,
    ) -> Result<(stream::Events, Reader), Error> {
        let endpoint = self.endpoint;
        if endpoint.route == Route::Ollama {
            ollama::check_that_it_fits(self.http, endpoint, request, outgoing.body.len()).await?;
        }
        let body = StreamedJson::of_request(outgoing.body.clone(), self.images.clone());
        let body = body.map_err(|why| ErrorKind::Unusable.because(why))?;
        let url = endpoint.url_for_replies(&request.model.id, true)?;
        let response = self.http.send(endpoint, url, Some(&body), &outgoing.betas).await?;
        let kind = http::header(&response, "content-type").unwrap_or_default().to_owned();
        if kind.contains("html") || kind.starts_with("application/json") {
            return Err(http::refusal(endpoint, response).await);
        }
        let broke = |error: reqwest::Error| Error::from_network(&error.without_url(), "the stream broke");
        let bytes = stream::bounded(response.bytes_stream().map_err(broke));
        let mut events = if kind == bedrock::STREAM_TYPE { bedrock::events(bytes) } else { stream::events(bytes) };
        let mut reader = Reader::new(endpoint.protocol);
        reader.advance(&mut events, &mut |delta| deltas.push(delta)).await?;
        Ok((events, reader))
    }
}
