//! What a provider says of its models. Each has its own words for the same few things.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Effort, Endpoint, Error, ErrorKind, Price, Protocol, Route,
    endpoint::shown,
    http::Http,
    json::{list, text},
    ollama,
};

/// A turn waits for this, and can do without it.
pub const PATIENCE: Duration = Duration::from_secs(5);
const LIST_PATIENCE: Duration = Duration::from_secs(30);

/// Anthropic and LiteLLM, OpenRouter, Groq, vLLM, LM Studio, Mistral, and llama.cpp.
const WINDOWS: [&str; 7] = [
    "/max_input_tokens",
    "/context_length",
    "/context_window",
    "/max_model_len",
    "/loaded_context_length",
    "/max_context_length",
    "/meta/n_ctx",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    pub vision: Option<bool>,
    pub reasoning: Option<bool>,
    pub efforts: Option<Vec<Effort>>,
    pub price: Option<Price>,
    /// Whatever the user calls the provider, and whichever port it has.
    pub is_ollama: bool,
}

pub async fn ids(http: &Http, endpoint: &Endpoint) -> Result<Vec<String>, Error> {
    let models = listed(http, endpoint, LIST_PATIENCE).await?;
    Ok(models.iter().map(id_of).filter(|id| !id.is_empty()).map(str::to_owned).collect())
}

pub async fn ask(http: &Http, endpoint: &Endpoint, id: &str) -> Result<Limits, Error> {
    let models = match endpoint.route {
        Route::LmStudio => {
            let url = endpoint.url_from_root(&["api", "v0", "models"])?;
            list(&http.json(endpoint, url, None, PATIENCE).await?["data"]).to_vec()
        }
        _ => listed(http, endpoint, PATIENCE).await?,
    };
    // It serves its one model under any id.
    let is_llama_cpp = |model: &Value| model["owned_by"] == "llamacpp" && models.len() == 1;
    let is_it = |listed: &str| listed == id || listed.strip_suffix(":latest") == Some(id);
    let Some(model) = models.iter().find(|model| is_it(id_of(model)) || is_llama_cpp(model)) else {
        return Ok(Limits::default());
    };
    if models.iter().any(|model| model["owned_by"] == "library") {
        return ollama::limits(http, endpoint, id).await;
    }
    let mut limits = read(model);
    if is_llama_cpp(model) {
        let properties = http.json(endpoint, endpoint.url_from_root(&["props"])?, None, PATIENCE).await?;
        limits.context_window = properties["default_generation_settings"]["n_ctx"].as_u64().or(limits.context_window);
        limits.vision = properties["modalities"]["vision"].as_bool();
    }
    Ok(limits)
}

async fn listed(http: &Http, endpoint: &Endpoint, patience: Duration) -> Result<Vec<Value>, Error> {
    let url = match (&endpoint.route, endpoint.protocol) {
        (Route::Bedrock | Route::Vertex { .. }, _) => {
            return Err(ErrorKind::Unusable.because("it lists its models only in its console"));
        }
        (_, Protocol::Anthropic) => {
            let mut url = endpoint.url_from_root(&["v1", "models"])?;
            url.query_pairs_mut().append_pair("limit", "1000");
            url
        }
        _ => endpoint.url(&["models"])?,
    };
    let not_a_list = ErrorKind::Unusable.because(format!("{} did not answer with a list of models", shown(&url)));
    match http.json(endpoint, url, None, patience).await?.get_mut("data").map(Value::take) {
        Some(Value::Array(models)) => Ok(models),
        // Ollama, before any model is pulled.
        Some(Value::Null) => Ok(Vec::new()),
        _ => Err(not_a_list),
    }
}

/// Gemini lists `models/ID`, and takes either.
fn id_of(model: &Value) -> &str {
    text(&model["id"]).trim_start_matches("models/")
}

fn read(model: &Value) -> Limits {
    let count = |pointer: &&str| model.pointer(pointer)?.as_u64().filter(|count| *count > 0);
    let able = &model["capabilities"];
    let takes_images =
        model["architecture"]["input_modalities"].as_array().map(|kinds| kinds.contains(&"image".into()));
    Limits {
        context_window: WINDOWS.iter().find_map(count),
        max_output: ["/max_tokens", "/max_output_tokens"].iter().find_map(count),
        vision: able["image_input"]["supported"].as_bool().or(able["vision"].as_bool()).or(takes_images),
        reasoning: able["thinking"]["types"]["adaptive"]["supported"].as_bool(),
        efforts: efforts(model),
        price: price(&model["pricing"]),
        is_ollama: false,
    }
}

fn efforts(model: &Value) -> Option<Vec<Effort>> {
    if let Some(by_name) = model["capabilities"]["effort"].as_object() {
        let is_supported =
            |effort: &Effort| by_name.get(&effort.to_string()).is_some_and(|one| one["supported"] == true);
        return Some(Effort::ALL.into_iter().filter(is_supported).collect());
    }
    let names = model["reasoning"]["supported_efforts"].as_array().or(model["reasoning_efforts"].as_array())?;
    Some(Effort::ALL.into_iter().filter(|effort| names.contains(&effort.to_string().into())).collect())
}

/// OpenRouter gives dollars per token, as text. A router's price is -1.
fn price(pricing: &Value) -> Option<Price> {
    let per_million = |name: &str| {
        let per_token = text(&pricing[name]).parse::<f64>().ok().filter(|rate| rate.is_finite() && *rate >= 0.0)?;
        Some((per_token * 1e12).round() / 1e6)
    };
    Some(Price {
        input: per_million("prompt")?,
        output: per_million("completion")?,
        cache_read: per_million("input_cache_read"),
        cache_write: per_million("input_cache_write"),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The shapes are `Model` in `openrouter` 1.3.277 and `BaseModelCard` in `mistralai` 3.14.0.
    #[test]
    fn each_providers_words_are_understood() {
        let routed = read(&json!({
            "context_length": 200_000,
            "architecture": {"input_modalities": ["text"]},
            "reasoning": {"supported_efforts": ["high", "low", null]},
            "pricing": {"prompt": "0.0000003", "completion": "0.0000012"},
        }));
        assert_eq!((routed.context_window, routed.vision), (Some(200_000), Some(false)));
        assert_eq!(routed.efforts.unwrap(), [Effort::Low, Effort::High]);
        assert_eq!(routed.price, Some(Price { input: 0.3, output: 1.2, cache_read: None, cache_write: None }));
        assert_eq!(read(&json!({"pricing": {"prompt": "-1", "completion": "-1"}})), Limits::default());

        let mistral =
            read(&json!({"max_context_length": 32_768, "capabilities": {"vision": true}, "reasoning_efforts": []}));
        assert_eq!((mistral.context_window, mistral.vision, mistral.efforts), (Some(32_768), Some(true), Some(vec![])));
    }
}
