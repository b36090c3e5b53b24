//! What went wrong, told from a provider's words where its status does not say.

use std::time::Duration;

use serde_json::Value;

const QUOTA: &[&str] =
    &["insufficient_quota", "credit balance", "billing_error", "usage limits", "insufficient balance"];
/// Gemini and xAI answer these with 400, and AWS with 403.
const BAD_KEY: &[&str] = &[
    "api key not valid",
    "pass a valid api key",
    "incorrect api key",
    "security token included",
    "signature we calculated",
    "api key is valid",
    "bearer token has expired",
];
const POLICY: &[&str] = &[
    "content_policy",
    "content_filter",
    "responsibleaipolicyviolation",
    "usage policy",
    "usage policies",
    "cyber_policy",
    "invalid_prompt",
    "our safety system",
    "content filtering policy",
    "requires moderation",
];
const OVERFLOW: &[&str] = &[
    "context_length",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "input is too long",
    "request_too_large",
    "maximum number of tokens allowed",
    "maximum prompt length",
    "exceeded model token limit",
    "reduce the length of the messages",
];
/// Local servers answer these with 500, and would do so again.
const LASTING: &[&str] = &["roles must alternate", "length of 9", "length 9", "image input", "does not support"];
const TEXT_ONLY: &[&str] = &[
    "image input",
    "not support image",
    "not support vision",
    "not a multimodal model",
    "unknown variant `image_url`",
    "image_url is only supported",
];
const STALE_REASONING: &[&str] = &[
    "`signature` in `thinking`",
    "`redacted_thinking` block",
    "thinking block",
    "invalid_encrypted_content",
    "could not be verified",
    "corrupted thought signature",
    "thought signature is not valid",
];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// That of HTTP, if the provider answered.
    pub(crate) status: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
    /// All that the provider said, in lower case. A gateway may have the cause only in a field of its own.
    body: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Overload, a rate limit or a broken connection. Only this kind is sent again as it is.
    Transient,
    BadKey,
    QuotaSpent,
    ContextOverflow,
    /// No first token came.
    NotBegun,
    /// The stream stayed open and said nothing more.
    Idle,
    /// The provider's policy forbids the request.
    Refused,
    /// The provider found fault with the request, and might take another.
    Rejected,
    /// The fault is in the settings, the network or the answer.
    Unusable,
}

/// What a refusal says of a request's images.
#[derive(Clone, Copy, PartialEq)]
pub enum ImageFault {
    TextOnly,
    /// There are too many, they are too large, or one can't be read.
    SomeOfThem,
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), status: None, retry_after: None, body: String::new() }
    }
}

impl Error {
    /// The provider was reached.
    pub fn is_an_answer(&self) -> bool {
        self.status.is_some()
    }

    /// From an error response, or an error event in a stream that began well (`status` 200).
    pub(crate) fn from_provider(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let spellings =
            ["/error/metadata/raw", "/error/message", "/0/error/message", "/error", "/message", "/Message", "/detail"];
        let said = spellings.iter().find_map(|pointer| json.pointer(pointer)?.as_str()).unwrap_or(body);
        let is_page = said.trim_start().starts_with('<');
        let said: String = if is_page { "a web page".into() } else { said.trim().chars().take(600).collect() };

        let message = if status == 200 { said } else { format!("HTTP {status}: {said}") };
        let error = Self { body: body.to_lowercase(), ..ErrorKind::Rejected.because(message) };
        let code = json["error"]["code"].as_u64().filter(|code| status == 200 && (400..600).contains(code));
        Self { kind: error.kind_at(code.unwrap_or(status.into())), retry_after: retry_delay(&json), ..error }
    }

    fn kind_at(&self, status: u64) -> ErrorKind {
        match status {
            _ if status == 402 || self.mentions(QUOTA) => ErrorKind::QuotaSpent,
            401 => ErrorKind::BadKey,
            413 => ErrorKind::ContextOverflow,
            408 | 409 | 429 => ErrorKind::Transient,
            _ if self.mentions(BAD_KEY) => ErrorKind::BadKey,
            _ if self.mentions(POLICY) => ErrorKind::Refused,
            _ if self.mentions(OVERFLOW) => ErrorKind::ContextOverflow,
            200 | 500 if self.mentions(LASTING) => ErrorKind::Rejected,
            500.. => ErrorKind::Transient,
            200 if !self.mentions(&["invalid_", "permission_error", "authentication_error"]) => ErrorKind::Transient,
            _ => ErrorKind::Rejected,
        }
    }

    pub(crate) fn from_network(error: &(dyn std::error::Error + 'static), doing: &str) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        let message = format!("{doing}: {root}");
        if message.contains("certificate") {
            return ErrorKind::Unusable.because(format!(
                "{message}. If your company has its own CA, name its file in ca_file for this provider"
            ));
        }
        if message.contains("proxy authorization") || message.contains("proxy authentication") {
            return ErrorKind::Unusable.because(format!("{message}. Put your login in the proxy's URL"));
        }
        ErrorKind::Transient.because(message)
    }

    pub(crate) fn ended_early() -> Self {
        ErrorKind::Transient.because("the stream ended before the reply did")
    }

    /// The phrases are in lower case.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.body.contains(phrase))
    }

    pub fn image_fault(&self) -> Option<ImageFault> {
        match self.kind {
            ErrorKind::Rejected if self.mentions(TEXT_ONLY) => Some(ImageFault::TextOnly),
            ErrorKind::Rejected if self.mentions(&["image", "too much media"]) => Some(ImageFault::SomeOfThem),
            // It is too many bytes, not too many tokens.
            ErrorKind::ContextOverflow if self.status == Some(413) => Some(ImageFault::SomeOfThem),
            _ => None,
        }
    }

    /// The provider no longer takes back reasoning that it signed, as after an edit or with another account's key.
    pub fn blames_earlier_reasoning(&self) -> bool {
        self.kind == ErrorKind::Rejected && self.mentions(STALE_REASONING)
    }
}

/// Gemini says how long to wait in the body, and not in a header.
fn retry_delay(body: &Value) -> Option<Duration> {
    let details = body.pointer("/error/details").or(body.pointer("/0/error/details"))?.as_array()?;
    let delay = details.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_that_the_body_asks_for_is_kept() {
        let body = r#"[{"error": {"code": 429, "details": [{"links": []}, {"retryDelay": "37.5s"}]}}]"#;
        assert_eq!(Error::from_provider(429, body).retry_after, Some(Duration::from_millis(37_500)));
    }

    /// The phrases are those that `exception_mapping_utils.py` in `litellm` 1.115.1 has collected.
    #[test]
    fn a_providers_words_decide_where_its_status_does_not() {
        for (status, said, kind) in [
            (
                400,
                "The input token count (2) exceeds the maximum number of tokens allowed (1).",
                ErrorKind::ContextOverflow,
            ),
            (400, "Input is too long for requested model.", ErrorKind::ContextOverflow),
            (400, "API key not valid. Please pass a valid API key.", ErrorKind::BadKey),
            (403, "The security token included in the request is expired", ErrorKind::BadKey),
            (
                200,
                "Invalid prompt: your prompt was flagged as potentially violating our usage policy.",
                ErrorKind::Refused,
            ),
            (500, "Your request was rejected as a result of our safety system.", ErrorKind::Refused),
            (500, "image input is not supported", ErrorKind::Rejected),
            (429, "Insufficient balance or no resource package.", ErrorKind::QuotaSpent),
            (500, "Internal error", ErrorKind::Transient),
            (429, "Too many tokens for this context window per minute", ErrorKind::Transient),
        ] {
            let body = serde_json::json!([{"error": {"message": said}}]).to_string();
            let error = Error::from_provider(status, &body);
            assert_eq!((error.kind, error.message.ends_with(said)), (kind, true), "{said}");
        }
    }
}
