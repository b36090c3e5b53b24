//! What a page has done by itself: its console, its requests, its dialogs and its loading.

use std::collections::VecDeque;

use serde_json::Value;

use crate::Severity;

const KEPT_MESSAGES: usize = 200;
const KEPT_REQUESTS: usize = 500;
const MAX_MESSAGE_CHARS: usize = 2_000;
const MAX_URL_CHARS: usize = 300;

#[derive(Default)]
pub struct Observed {
    /// The page's own frame has its target's id.
    pub frame: String,
    pub is_loading: bool,
    /// It shows the browser's own error page, or has crashed.
    pub is_broken: bool,
    pub dialog: Option<String>,
    console: VecDeque<(Severity, String)>,
    requests: VecDeque<Request>,
}

struct Request {
    id: String,
    line: String,
    status: Option<u64>,
    failure: Option<String>,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn cut(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// An exception, or a value that the page holds.
pub fn describe(object: &Value) -> String {
    let property = |property: &Value| format!("{}: {}", text(&property["name"]), text(&property["value"]));
    match (object.get("value"), object["preview"]["properties"].as_array().filter(|_| object["subtype"] != "error")) {
        (Some(value), _) => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
        (None, Some(properties)) => format!("{{{}}}", properties.iter().map(property).collect::<Vec<_>>().join(", ")),
        (None, None) => object["description"].as_str().unwrap_or(text(&object["type"])).into(),
    }
}

impl Observed {
    pub fn note(&mut self, method: &str, event: &Value) {
        let (request, is_own) =
            (text(&event["requestId"]), event["frameId"] == self.frame || event["frame"]["id"] == self.frame);
        match method {
            "Page.frameStartedLoading" if is_own => self.is_loading = true,
            "Page.frameStoppedLoading" if is_own => self.is_loading = false,
            "Page.frameNavigated" if is_own => self.is_broken = event["frame"]["unreachableUrl"].is_string(),
            "Inspector.targetCrashed" => (self.is_broken, self.is_loading) = (true, false),
            "Page.javascriptDialogOpening" => {
                self.dialog =
                    Some(format!("{}: {}", text(&event["type"]), cut(text(&event["message"]), MAX_MESSAGE_CHARS)))
            }
            "Page.javascriptDialogClosed" => self.dialog = None,

            "Runtime.consoleAPICalled" => {
                let words: Vec<String> = event["args"].as_array().into_iter().flatten().map(describe).collect();
                self.log(text(&event["type"]), &words.join(" "));
            }
            "Runtime.exceptionThrown" => {
                self.log("error", &format!("Uncaught {}", describe(&event["exceptionDetails"]["exception"])))
            }
            "Log.entryAdded" => {
                let entry = &event["entry"];
                self.log(text(&entry["level"]), format!("{} {}", text(&entry["text"]), text(&entry["url"])).trim_end());
            }

            "Network.requestWillBeSent" => {
                self.update(request, |earlier| earlier.status = event["redirectResponse"]["status"].as_u64());
                self.begin(request, text(&event["request"]["method"]), text(&event["request"]["url"]));
            }
            "Network.webSocketCreated" => self.begin(request, "WebSocket", text(&event["url"])),
            "Network.responseReceived" | "Network.webSocketHandshakeResponseReceived" => {
                self.update(request, |request| request.status = event["response"]["status"].as_u64())
            }
            "Network.loadingFailed" => {
                self.update(request, |request| request.failure = Some(text(&event["errorText"]).into()))
            }
            "Network.webSocketFrameError" => {
                self.update(request, |request| request.failure = Some(text(&event["errorMessage"]).into()))
            }
            _ => {}
        }
    }

    fn log(&mut self, level: &str, message: &str) {
        let severity = match level {
            "error" | "assert" => Severity::Error,
            "warning" => Severity::Warning,
            _ => Severity::Any,
        };
        if self.console.len() == KEPT_MESSAGES {
            self.console.pop_front();
        }
        self.console.push_back((severity, format!("[{level}] {}", cut(message, MAX_MESSAGE_CHARS))));
    }

    fn begin(&mut self, id: &str, method: &str, url: &str) {
        if self.requests.len() == KEPT_REQUESTS {
            self.requests.pop_front();
        }
        let line = format!("{} {}", cut(method, 20), cut(url, MAX_URL_CHARS));
        self.requests.push_back(Request { id: id.into(), line, status: None, failure: None });
    }

    fn update(&mut self, id: &str, change: impl FnOnce(&mut Request)) {
        self.requests.iter_mut().rfind(|request| request.id == id).map(change);
    }

    pub fn console(&self, lines: usize, least: Severity) -> String {
        let wanted: Vec<&str> =
            self.console.iter().filter(|(severity, _)| *severity >= least).map(|(_, line)| line.as_str()).collect();
        if wanted.is_empty() {
            "The console has no such messages.".into()
        } else {
            wanted[wanted.len().saturating_sub(lines)..].join("\n")
        }
    }

    pub fn requests(&self, only_failed: bool) -> String {
        let is_wanted = |request: &&Request| !only_failed || request.failure.is_some() || request.status >= Some(400);
        let line = |Request { id, line, status, failure }: &Request| {
            let outcome: Vec<String> =
                status.map(|status| status.to_string()).into_iter().chain(failure.clone()).collect();
            format!("[{id}] {line} → {}", if outcome.is_empty() { "pending".into() } else { outcome.join(" ") })
        };
        let lines: Vec<String> = self.requests.iter().filter(is_wanted).map(line).collect();
        if lines.is_empty() { "There are no such requests.".into() } else { lines.join("\n") }
    }
}
