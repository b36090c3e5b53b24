//! A scripted model behind a real HTTP server.

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{Protocol, Vendor, vendors::aws_frame, watched::Watched};

#[derive(Clone, Default)]
pub struct Reply {
    pub reasoning: Option<String>,
    pub text: String,
    /// Names, and arguments as the model writes them.
    pub calls: Vec<(String, String)>,
    pub hits_token_limit: bool,
    /// By default 100.
    pub prompt_tokens: Option<u64>,
}

pub fn say(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

pub fn call(name: &str, arguments: Value) -> Reply {
    Reply::default().and(name, arguments)
}

impl Reply {
    pub fn and(self, name: &str, arguments: Value) -> Self {
        self.and_raw(name, &arguments.to_string())
    }

    pub fn and_raw(mut self, name: &str, arguments: &str) -> Self {
        self.calls.push((name.into(), arguments.into()));
        self
    }

    pub fn counting(self, prompt_tokens: u64) -> Self {
        Self { prompt_tokens: Some(prompt_tokens), ..self }
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: Some(reasoning.into()), ..self }
    }
}

pub enum Step {
    Reply(Reply),
    /// With this long between its events.
    Paced(Reply, Duration),
    /// The reply up to and including the event that holds this text. Then the stream ends.
    BreaksAfter(Reply, &'static str),
    /// The same, but then the stream only pings.
    HangsAfter(Reply, &'static str),
    /// The same, but then the stream reports an overload.
    OverloadsAfter(Reply, &'static str),
    /// It opens the stream, and is then silent for this long.
    Late(Reply, Duration),
    /// These events, as they are.
    Events(Vec<Value>),
    /// A line that never ends. It comes in pieces of 64 KiB, with this long between them.
    EndlessLine(Duration),
    /// The body of an answer that is not streamed.
    Whole(Value),
    Error {
        status: u16,
        retry_after: Option<u32>,
        body: Value,
    },
}

impl From<Reply> for Step {
    fn from(reply: Reply) -> Self {
        Self::Reply(reply)
    }
}

#[derive(Clone)]
pub struct Recorded {
    pub arrived: Instant,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
    /// The text of each tool result and notice in it, in order.
    pub results: Vec<String>,
    /// The names of the tools on offer, declared or added.
    pub tools: Vec<String>,
}

impl Recorded {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    pub fn holds(&self, phrase: &str) -> bool {
        self.body.to_string().contains(Value::from(phrase).to_string().trim_matches('"'))
    }

    /// The text of its first message of a role, over Chat Completions.
    pub fn first_from(&self, role: &str) -> &str {
        let first = self.body["messages"].as_array().unwrap().iter().find(|message| message["role"] == role);
        first.and_then(|message| message["content"].as_str()).unwrap_or_default()
    }

    fn replies(&self) -> usize {
        self.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant").count()
    }

    pub fn last_result(&self) -> &str {
        self.results.last().expect("the request has a tool result")
    }
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: Vec<Recorded>,
    rejections: Vec<String>,
    is_over: bool,
    improvise: Option<Improviser>,
    most_bytes: Option<usize>,
    is_blind: bool,
    /// By path, what is answered to other requests than those for a reply.
    pages: BTreeMap<String, Value>,
    visits: Vec<String>,
}

type Improviser = Box<dyn FnMut(&Recorded) -> Step + Send>;

/// A request that finds no step waits for one. A request that a vendor would reject fails the test.
pub struct Model {
    pub protocol: Protocol,
    pub vendor: Option<Vendor>,
    pub url: String,
    script: Arc<Watched<Script>>,
    _runtime: Runtime,
}

impl Model {
    pub fn start(protocol: Protocol) -> Self {
        Self::serve(protocol, None)
    }

    /// It also refuses what that vendor would, and answers in its style.
    pub fn strict(vendor: Vendor) -> Self {
        Self::serve(vendor.protocol(), Some(vendor))
    }

    fn serve(protocol: Protocol, vendor: Option<Vendor>) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, script) = (format!("http://{}/v1", listener.local_addr().unwrap()), Arc::default());
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state((
            protocol,
            vendor,
            Arc::clone(&script),
        ));
        runtime.spawn(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).into_future());
        let model = Self { protocol, vendor, url, script, _runtime: runtime };
        model.answer_at("/v1/models", json!({"data": [{"id": "m"}, {"id": "other"}]}));
        model
    }

    pub fn answer_at(&self, path: &str, page: Value) {
        self.script.update(|script| script.pages.insert(path.into(), page));
    }

    /// The paths of the requests that were not for a reply.
    pub fn visits(&self) -> Vec<String> {
        self.script.get().visits.clone()
    }

    /// Why it has refused requests. They then no longer fail the test.
    pub fn take_rejections(&self) -> Vec<String> {
        self.script.update(|script| std::mem::take(&mut script.rejections))
    }

    pub fn then(&self, step: impl Into<Step>) -> &Self {
        self.script.update(|script| script.steps.push_back(step.into()));
        self
    }

    /// For each request that finds no step. Unlike steps, this serves conversations that run side by side.
    pub fn improvise(&self, answer: impl FnMut(&Recorded) -> Step + Send + 'static) {
        self.script.update(|script| script.improvise = Some(Box::new(answer)));
    }

    /// Gives each conversation, by a phrase of its first message, its own replies and then "Done.". Over Chat Completions.
    pub fn cast(&self, parts: impl IntoIterator<Item = (impl Into<String>, Vec<Reply>)>) {
        let parts: Vec<(String, _)> = parts.into_iter().map(|(phrase, replies)| (phrase.into(), replies)).collect();
        self.improvise(move |request| {
            let part = parts.iter().find(|(phrase, _)| request.first_from("user").contains(phrase));
            part.and_then(|(_, replies)| replies.get(request.replies()).cloned()).unwrap_or_else(|| say("Done.")).into()
        });
    }

    /// The requests of the conversation whose first message holds `phrase`. Over Chat Completions.
    pub fn requests_of(&self, phrase: &str) -> Vec<Recorded> {
        self.script
            .get()
            .requests
            .iter()
            .filter(|request| request.first_from("user").contains(phrase))
            .cloned()
            .collect()
    }

    /// A larger request is refused as too long for the context, and is not recorded.
    pub fn limit_context(&self, bytes: usize) {
        self.script.update(|script| script.most_bytes = Some(bytes));
    }

    /// It takes each request in without parsing or checking it, so that a timing is not of this model.
    pub fn stop_reading(&self) {
        self.script.update(|script| script.is_blind = true);
    }

    /// For a long run, in which they would fill the memory. Not for use with steps.
    pub fn forget_requests(&self) {
        self.script.update(|script| script.requests.clear());
    }

    pub fn request_count(&self) -> usize {
        self.script.get().requests.len()
    }

    pub fn requests(&self) -> Vec<Recorded> {
        self.script.get().requests.clone()
    }

    pub fn last_request(&self) -> Recorded {
        self.script.get().requests.last().cloned().expect("there has been a request")
    }

    /// Counted from 1.
    #[track_caller]
    pub fn wait_for_request(&self, number: usize) -> Recorded {
        let script = self.script.wait(
            |script| script.requests.len() >= number,
            |script| format!("for request {number}; {} came", script.requests.len()),
        );
        script.requests[number - 1].clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let rejections = self.script.update(|script| {
            script.is_over = true;
            script.rejections.clone()
        });
        rejections.iter().for_each(|why| eprintln!("a vendor would have rejected a request: {why}"));
        assert!(std::thread::panicking() || rejections.is_empty());
    }
}

async fn answer(
    State((protocol, vendor, script)): State<(Protocol, Option<Vendor>, Arc<Watched<Script>>)>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let arrived = Instant::now();
    let page = script.get().pages.get(uri.path()).cloned();
    if page.is_some() || body.is_empty() {
        script.update(|script| script.visits.push(uri.path().into()));
        return page.map_or(StatusCode::NOT_FOUND.into_response(), |page| page.to_string().into_response());
    }
    if script.get().most_bytes.is_some_and(|most| body.len() > most) {
        let error = json!({"error": {"type": "invalid_request_error", "message": "prompt is too long"}});
        return (StatusCode::BAD_REQUEST, error.to_string()).into_response();
    }
    let is_blind = script.get().is_blind;
    let bytes = if is_blind { Bytes::new() } else { body };
    let mut body: Value = if is_blind { Value::Null } else { serde_json::from_slice(&bytes).unwrap() };
    let checked = if is_blind { Ok(Vec::new()) } else { check(protocol, vendor, &uri, &headers, &mut body) };
    let (number, improvised) = script.update(|script| {
        let (results, tools) = (checked.clone().unwrap_or_default(), protocol.offered(&body));
        let request = Recorded { arrived, path: uri.to_string(), headers, bytes, body, results, tools };
        let improvise = script.improvise.as_mut().filter(|_| script.steps.is_empty() && checked.is_ok());
        let improvised = improvise.map(|improvise| improvise(&request));
        script.requests.push(request);
        script.rejections.extend(checked.clone().err());
        (script.requests.len(), improvised)
    });
    if let Err(why) = checked {
        return (
            StatusCode::BAD_REQUEST,
            json!({"error": {"type": "invalid_request_error", "message": why}}).to_string(),
        )
            .into_response();
    }
    // A request that was given up on, and so has a successor, takes no step.
    let next_step = move || {
        if improvised.is_some() {
            return improvised;
        }
        let mut script =
            script.wait_for_ever(|script| !script.steps.is_empty() || script.is_over || script.requests.len() > number);
        (script.requests.len() == number).then(|| script.steps.pop_front()).flatten()
    };
    let up_to = |reply: &Reply, phrase: &str| {
        let mut events = protocol.events(reply, vendor);
        events
            .truncate(events.iter().position(|event| event.contains(phrase)).expect("the reply holds the phrase") + 1);
        events
    };
    let (events, hangs) = match tokio::task::spawn_blocking(next_step).await.ok().flatten() {
        None => return StatusCode::GONE.into_response(),
        Some(Step::Error { status, retry_after, body }) => {
            let headers =
                axum::response::AppendHeaders(retry_after.map(|seconds| ("retry-after", seconds.to_string())));
            return (StatusCode::from_u16(status).unwrap(), headers, body.to_string()).into_response();
        }
        Some(Step::Whole(body)) => return body.to_string().into_response(),
        Some(Step::Reply(reply)) => (protocol.events(&reply, vendor), false),
        Some(Step::Paced(reply, pause)) => {
            return event_stream(
                vendor,
                stream::iter(protocol.events(&reply, vendor)).then(move |event| after(pause, event)),
            );
        }
        Some(Step::Late(reply, pause)) => {
            let events = stream::iter(protocol.events(&reply, vendor)).enumerate();
            return event_stream(vendor, events.then(move |(at, event)| after(pause * u32::from(at == 1), event)));
        }
        Some(Step::Events(events)) => (events.into_iter().map(|event| protocol.frame(event)).collect(), false),
        Some(Step::EndlessLine(pause)) => {
            let pieces = stream::repeat("x".repeat(64 * 1024)).then(move |piece| after(pause, piece));
            return event_stream(None, stream::iter(["data: ".into()]).chain(pieces));
        }
        Some(Step::BreaksAfter(reply, phrase)) => (up_to(&reply, phrase), false),
        Some(Step::HangsAfter(reply, phrase)) => (up_to(&reply, phrase), true),
        Some(Step::OverloadsAfter(reply, phrase)) => {
            ([up_to(&reply, phrase), vec![protocol.overload()]].concat(), false)
        }
    };
    let pings = stream::repeat(protocol.ping()).take(if hangs { usize::MAX } else { 0 });
    event_stream(vendor, stream::iter(events).chain(pings.then(|ping| after(Duration::from_millis(100), ping))))
}

/// Leaves in `body` what the plain protocol would have there.
fn check(
    protocol: Protocol,
    vendor: Option<Vendor>,
    uri: &Uri,
    headers: &HeaderMap,
    body: &mut Value,
) -> Result<Vec<String>, String> {
    let betas = headers.get("anthropic-beta").map_or("", |betas| betas.to_str().unwrap());
    let Some(vendor) = vendor else { return protocol.check(uri.path(), betas, body) };
    let (path, betas, plain) = vendor.unwrap(uri.path(), betas, body.clone())?;
    *body = plain;
    vendor.check(headers, body)?;
    protocol.check(&path, &betas, body)
}

async fn after(pause: Duration, event: String) -> String {
    tokio::time::sleep(pause).await;
    event
}

fn event_stream(vendor: Option<Vendor>, events: impl Stream<Item = String> + Send + 'static) -> Response {
    if vendor == Some(Vendor::Bedrock) {
        let frames = events.map(|event| Ok::<_, Infallible>(aws_frame(&event)));
        return ([("content-type", "application/vnd.amazon.eventstream")], Body::from_stream(frames)).into_response();
    }
    ([("content-type", "text/event-stream")], Body::from_stream(events.map(Ok::<_, Infallible>))).into_response()
}
