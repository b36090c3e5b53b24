use std::time::Duration;

use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// That of HTTP, if the provider answered.
    pub(crate) status: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Overload, a rate limit or a broken connection. Only this kind is retried.
    Transient,
    BadKey,
    QuotaSpent,
    ContextOverflow,
    /// The stream stayed open and said nothing.
    Idle,
    Rejected,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), status: None, retry_after: None }
    }
}

impl Error {
    /// From an error response, or an error event in a stream that began well (`status` 200).
    pub(crate) fn from_provider(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let spellings = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
        let said = spellings.iter().find_map(|pointer| json.pointer(pointer)?.as_str()).unwrap_or(body);
        let is_page = said.trim_start().starts_with('<');
        let said: String = if is_page { "a web page".into() } else { said.trim().chars().take(600).collect() };

        let lower = body.to_lowercase();
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let code = json["error"]["code"].as_u64().filter(|_| status == 200).unwrap_or(status.into());
        let kind = match code {
            _ if code == 402 || has(&["insufficient_quota", "credit balance", "billing_error", "usage limits"]) => {
                ErrorKind::QuotaSpent
            }
            401 => ErrorKind::BadKey,
            413 => ErrorKind::ContextOverflow,
            408 | 409 | 429 => ErrorKind::Transient,
            _ if has(&[
                "context_length",
                "context length",
                "context window",
                "context size",
                "prompt is too long",
                "request_too_large",
            ]) =>
            {
                ErrorKind::ContextOverflow
            }
            500.. => ErrorKind::Transient,
            200 if !has(&["invalid_", "permission_error", "authentication_error"]) => ErrorKind::Transient,
            _ => ErrorKind::Rejected,
        };
        kind.because(if status == 200 { said } else { format!("HTTP {status}: {said}") })
    }

    pub(crate) fn from_network(error: &(dyn std::error::Error + 'static), doing: &str) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        ErrorKind::Transient.because(format!("{doing}: {root}"))
    }

    pub(crate) fn ended_early() -> Self {
        ErrorKind::Transient.because("the stream ended before the reply did")
    }
}
