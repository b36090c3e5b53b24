//! Where a provider is, and how a request proves who sends it.

use std::{path::PathBuf, time::Duration};

use reqwest::Url;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{Error, ErrorKind, Model};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    Anthropic,
    #[default]
    OpenaiChat,
    OpenaiResponses,
}

impl Protocol {
    /// Whether a system message can stand in mid-conversation. Elsewhere it goes as a user's text.
    pub fn takes_system_messages(self, model: &Model) -> bool {
        self == Self::OpenaiResponses || (self == Self::Anthropic && model.mid_conversation_tools)
    }

    /// Many servers of Chat Completions refuse a call that the model did not make.
    pub fn takes_notices_as_calls(self) -> bool {
        self != Self::OpenaiChat
    }

    pub fn usual_auth(self) -> AuthScheme {
        if self == Self::Anthropic { AuthScheme::XApiKey } else { AuthScheme::Bearer }
    }
}

#[derive(Clone, Default)]
pub struct Endpoint {
    pub name: String,
    pub protocol: Protocol,
    pub base_url: String,
    pub route: Route,
    pub auth: Auth,
    /// These and `query` may hold keys.
    pub headers: Vec<(String, String)>,
    pub query: Vec<(String, String)>,
    pub network: Network,
    pub first_token_limit: Duration,
    /// How long a reply may make no progress. Pings are not progress.
    pub idle_limit: Duration,
    pub max_retries: u32,
}

/// What a server does beyond its protocol.
#[derive(Clone, Default, PartialEq)]
pub enum Route {
    #[default]
    Plain,
    Bedrock,
    Vertex {
        project: String,
        region: String,
    },
    Ollama,
    LmStudio,
}

#[derive(Clone, Default, PartialEq)]
pub enum Auth {
    #[default]
    None,
    Key {
        scheme: AuthScheme,
        key: String,
    },
    Aws {
        keys: AwsKeys,
        region: String,
    },
}

/// The header in which a key is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum AuthScheme {
    Bearer,
    XApiKey,
    ApiKey,
    None,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct AwsKeys {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: Option<String>,
}

/// A vendor whose own chain of credentials stands in for a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cloud {
    Aws,
    Google,
}

/// What such a chain finds.
#[derive(Serialize, Deserialize)]
pub enum CloudLogin {
    Aws { keys: AwsKeys, region: Option<String> },
    Google { token: String, project: Option<String> },
}

/// What a company puts between a laptop and a provider.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Network {
    pub proxy: Option<String>,
    /// As in `NO_PROXY`.
    pub no_proxy: Option<String>,
    /// PEM files, trusted beside the system's certificates.
    pub ca_files: Vec<PathBuf>,
}

impl Endpoint {
    pub(crate) fn url_for_replies(&self, model: &str, is_streamed: bool) -> Result<Url, Error> {
        match (&self.route, self.protocol) {
            (Route::Bedrock, Protocol::Anthropic) => {
                self.url(&["model", model, if is_streamed { "invoke-with-response-stream" } else { "invoke" }])
            }
            (Route::Vertex { project, region }, protocol) => {
                let method = format!("{model}:{}", if is_streamed { "streamRawPredict" } else { "rawPredict" });
                let rest = match protocol {
                    Protocol::Anthropic => ["publishers", "anthropic", "models", &method],
                    _ => ["endpoints", "openapi", "chat", "completions"],
                };
                self.url(&[["projects", project, "locations", region], rest].concat())
            }
            (_, Protocol::Anthropic) => self.url_from_root(&["v1", "messages"]),
            (_, Protocol::OpenaiChat) => self.url(&["chat", "completions"]),
            (_, Protocol::OpenaiResponses) => self.url(&["responses"]),
        }
    }

    pub(crate) fn url(&self, segments: &[&str]) -> Result<Url, Error> {
        let unusable = || ErrorKind::Unusable.because("base_url is not a URL");
        let mut url = Url::parse(&self.base_url).map_err(|_| unusable())?;
        url.path_segments_mut().map_err(|()| unusable())?.pop_if_empty().extend(segments);
        Ok(url)
    }

    /// Leaves out a `/v1` at the end of `base_url`.
    pub(crate) fn url_from_root(&self, segments: &[&str]) -> Result<Url, Error> {
        let mut url = self.url(&[])?;
        let root = url.path().trim_end_matches("/v1").to_owned();
        url.set_path(&format!("{}/{}", root.trim_end_matches('/'), segments.join("/")));
        Ok(url)
    }

    /// A provider's message may quote any part of the request.
    pub fn without_keys(&self, text: &str) -> String {
        let mut keys: Vec<&str> = self.headers.iter().chain(&self.query).map(|(_, value)| value.as_str()).collect();
        match &self.auth {
            Auth::None => {}
            Auth::Key { key, .. } => keys.push(key),
            Auth::Aws { keys: aws, .. } => keys.extend(aws.secrets()),
        }
        keys.into_iter().fold(text.into(), |text, key| without_key(&text, key))
    }
}

impl AwsKeys {
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        [self.secret_access_key.as_str()].into_iter().chain(self.session_token.as_deref())
    }
}

/// Placeholders such as `ollama` are too short to be secrets, and too common to remove.
pub fn without_key(text: &str, key: &str) -> String {
    if key.len() < 12 {
        return text.into();
    }
    let in_a_query: String = url::form_urlencoded::byte_serialize(key.as_bytes()).collect();
    let text = text.replace(key, "[API key]").replace(&in_a_query, "[API key]");
    // A server may escape a URL in its own way.
    match percent_encoding::percent_decode_str(&text).decode_utf8_lossy() {
        decoded if decoded.contains(key) => decoded.replace(key, "[API key]"),
        _ => text.clone(),
    }
}

/// For messages. A login and a query may be secret.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_removed_however_a_url_spells_it() {
        for spelling in ["ab+cd/ef gh12==", "ab%2Bcd%2Fef+gh12%3D%3D", "ab%2bcd/ef%20gh12%3d%3d"] {
            assert_eq!(super::without_key(&format!("?key={spelling}"), "ab+cd/ef gh12=="), "?key=[API key]");
        }
    }
}
