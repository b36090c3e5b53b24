//! The providers that Mework knows by name, and all that sets each apart. The addresses and variables are those of the
//! vendors' own SDKs.

use crate::{
    Adjustment::{self, *},
    AuthScheme, Cloud, Protocol, Route,
};

pub struct Vendor {
    pub name: &'static str,
    pub title: &'static str,
    pub protocol: Protocol,
    /// Empty where each customer has their own. A cloud's depends on the region.
    pub base_url: &'static str,
    /// What is added to an address that has no path.
    pub path: &'static str,
    pub base_url_variable: Option<&'static str>,
    /// How its hosts' names end, or its port. A provider there gets its adjustments under any name.
    pub hosts: &'static [&'static str],
    pub key_variables: &'static [&'static str],
    /// Holds what is sent as a Bearer token, when there is no key.
    pub token_variable: Option<&'static str>,
    /// If it is not the protocol's.
    pub auth: Option<AuthScheme>,
    /// Headers, each with the variable that gives it.
    pub header_variables: &'static [(&'static str, &'static str)],
    /// Holds more headers, a `Name: value` on each line.
    pub headers_variable: Option<&'static str>,
    pub cloud: Option<Cloud>,
    pub route: Route,
    pub adjustments: &'static [Adjustment],
    /// It passes `cache_control` on to Claude.
    pub relays_cache_markers: bool,
    /// The first is the default.
    pub models: &'static [&'static str],
    /// It is listed even when it has no key.
    pub is_built_in: bool,
}

const USUAL: Vendor = Vendor {
    name: "",
    title: "",
    protocol: Protocol::OpenaiChat,
    base_url: "",
    path: "",
    base_url_variable: None,
    hosts: &[],
    key_variables: &[],
    token_variable: None,
    auth: None,
    header_variables: &[],
    headers_variable: None,
    cloud: None,
    route: Route::Plain,
    adjustments: &[],
    relays_cache_markers: false,
    models: &[],
    is_built_in: false,
};

pub static VENDORS: [Vendor; 15] = [
    Vendor {
        name: "anthropic",
        title: "Anthropic",
        protocol: Protocol::Anthropic,
        base_url: "https://api.anthropic.com",
        base_url_variable: Some("ANTHROPIC_BASE_URL"),
        key_variables: &["ANTHROPIC_API_KEY"],
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        header_variables: &[("anthropic-workspace-id", "ANTHROPIC_WORKSPACE_ID")],
        headers_variable: Some("ANTHROPIC_CUSTOM_HEADERS"),
        models: &["claude-opus-5-5", "claude-fable-5-2", "claude-sonnet-5-5", "claude-haiku-5-5"],
        is_built_in: true,
        ..USUAL
    },
    Vendor {
        name: "openai",
        title: "OpenAI",
        protocol: Protocol::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        base_url_variable: Some("OPENAI_BASE_URL"),
        hosts: &["api.openai.com"],
        key_variables: &["OPENAI_API_KEY"],
        header_variables: &[("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")],
        adjustments: &[MaxCompletionTokens, CacheKey, ShortIds],
        models: &["gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.1-terra", "gpt-6-luna"],
        is_built_in: true,
        ..USUAL
    },
    Vendor {
        name: "bedrock",
        title: "Amazon Bedrock",
        protocol: Protocol::Anthropic,
        base_url_variable: Some("ANTHROPIC_BEDROCK_BASE_URL"),
        key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        auth: Some(AuthScheme::Bearer),
        cloud: Some(Cloud::Aws),
        route: Route::Bedrock,
        models: &[
            "global.anthropic.claude-opus-5-5",
            "global.anthropic.claude-fable-5-2",
            "global.anthropic.claude-sonnet-5-5",
            "global.anthropic.claude-haiku-5-5",
        ],
        ..USUAL
    },
    Vendor {
        name: "vertex",
        title: "Claude on Google Vertex",
        protocol: Protocol::Anthropic,
        path: "/v1",
        base_url_variable: Some("ANTHROPIC_VERTEX_BASE_URL"),
        auth: Some(AuthScheme::Bearer),
        cloud: Some(Cloud::Google),
        models: &["claude-opus-5-5", "claude-fable-5-2", "claude-sonnet-5-5", "claude-haiku-5-5"],
        ..USUAL
    },
    Vendor {
        name: "vertex-gemini",
        title: "Gemini on Google Vertex",
        path: "/v1",
        hosts: &["aiplatform.googleapis.com"],
        cloud: Some(Cloud::Google),
        adjustments: &[SignedCalls],
        models: &["google/gemini-4-neon", "google/gemini-4-carbon", "google/gemini-3.8-flash"],
        ..USUAL
    },
    Vendor {
        name: "azure",
        title: "Azure OpenAI",
        protocol: Protocol::OpenaiResponses,
        path: "/openai/v1",
        base_url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        hosts: &[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"],
        key_variables: &["AZURE_OPENAI_API_KEY"],
        token_variable: Some("AZURE_OPENAI_AD_TOKEN"),
        auth: Some(AuthScheme::ApiKey),
        adjustments: &[MaxCompletionTokens, ShortIds],
        models: &["gpt-6.2-sol"],
        ..USUAL
    },
    Vendor {
        name: "gemini",
        title: "Gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        path: "/v1beta/openai",
        hosts: &["generativelanguage.googleapis.com"],
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        adjustments: &[SignedCalls],
        models: &["gemini-4-neon", "gemini-4-carbon", "gemini-3.8-flash"],
        ..USUAL
    },
    Vendor {
        name: "deepseek",
        title: "DeepSeek",
        base_url: "https://api.deepseek.com",
        hosts: &["api.deepseek.com"],
        key_variables: &["DEEPSEEK_API_KEY"],
        adjustments: &[ReasoningInEveryReply],
        models: &["deepseek-v4-pro", "deepseek-flash"],
        ..USUAL
    },
    Vendor {
        name: "moonshot",
        title: "Kimi",
        base_url: "https://api.moonshot.ai/v1",
        hosts: &["api.moonshot.ai", "api.moonshot.cn", "api.kimi.com"],
        key_variables: &["MOONSHOT_API_KEY"],
        adjustments: &[ReasoningInEveryReply],
        models: &["kimi-k3"],
        ..USUAL
    },
    Vendor {
        name: "openrouter",
        title: "OpenRouter",
        base_url: "https://openrouter.ai/api/v1",
        hosts: &["openrouter.ai"],
        key_variables: &["OPENROUTER_API_KEY"],
        relays_cache_markers: true,
        models: &["anthropic/claude-opus-5.5"],
        ..USUAL
    },
    Vendor {
        name: "mistral",
        title: "Mistral",
        base_url: "https://api.mistral.ai/v1",
        hosts: &[".mistral.ai"],
        key_variables: &["MISTRAL_API_KEY"],
        adjustments: &[NineCharacterIds, NoUserAfterTool, NoStreamOptions, CacheKey],
        models: &["mistral-large-latest", "mistral-small-latest"],
        ..USUAL
    },
    Vendor {
        name: "xai",
        title: "xAI",
        base_url: "https://api.x.ai/v1",
        hosts: &["api.x.ai"],
        key_variables: &["XAI_API_KEY"],
        models: &["grok-4.7"],
        ..USUAL
    },
    Vendor {
        name: "groq",
        title: "Groq",
        base_url: "https://api.groq.com/openai/v1",
        hosts: &["api.groq.com"],
        key_variables: &["GROQ_API_KEY"],
        adjustments: &[MaxCompletionTokens],
        models: &["openai/gpt-oss-120b"],
        ..USUAL
    },
    Vendor {
        name: "ollama",
        title: "Ollama",
        base_url: "http://127.0.0.1:11434/v1",
        path: "/v1",
        base_url_variable: Some("OLLAMA_HOST"),
        hosts: &[":11434"],
        route: Route::Ollama,
        ..USUAL
    },
    Vendor {
        name: "lmstudio",
        title: "LM Studio",
        base_url: "http://127.0.0.1:1234/v1",
        path: "/v1",
        route: Route::LmStudio,
        ..USUAL
    },
];

pub fn named(name: &str) -> Option<&'static Vendor> {
    VENDORS.iter().find(|vendor| vendor.name == name)
}

/// The one whose host this is.
pub fn at(base_url: &str) -> Option<&'static Vendor> {
    let url = reqwest::Url::parse(base_url).ok()?;
    let place = format!("{}{}", url.host_str()?, url.port().map(|port| format!(":{port}")).unwrap_or_default());
    let is_there = |host: &&str| place == *host || (host.starts_with(['.', ':']) && place.ends_with(host));
    VENDORS.iter().find(|vendor| vendor.hosts.iter().any(is_there))
}

impl Vendor {
    /// It runs on the user's own machines, with the models that they have fetched and no key.
    pub fn is_local(&self) -> bool {
        self.key_variables.is_empty() && self.cloud.is_none()
    }
}

impl Cloud {
    pub fn region_variables(self) -> &'static [&'static str] {
        match self {
            Self::Aws => &["AWS_REGION", "AWS_DEFAULT_REGION"],
            Self::Google => &["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"],
        }
    }

    pub fn usual_region(self) -> &'static str {
        match self {
            Self::Aws => "us-east-1",
            Self::Google => "global",
        }
    }

    pub fn base_url(self, region: &str) -> String {
        match (self, region) {
            (Self::Aws, _) => format!("https://bedrock-runtime.{region}.amazonaws.com"),
            (Self::Google, "global") => "https://aiplatform.googleapis.com/v1".into(),
            (Self::Google, "us" | "eu") => format!("https://aiplatform.{region}.rep.googleapis.com/v1"),
            (Self::Google, _) => format!("https://{region}-aiplatform.googleapis.com/v1"),
        }
    }
}
