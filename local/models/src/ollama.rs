//! Ollama cuts a prompt that is too long without a word, and its OpenAI routes can't raise the limit. So it is asked
//! for that limit first.

use std::time::Duration;

use serde_json::json;

use crate::{
    Endpoint, Error, ErrorKind, Limits, Request,
    http::Http,
    json::{list, text},
    limits::PATIENCE,
};

/// Code and JSON take more tokens than prose does.
const BYTES_PER_TOKEN: f64 = 3.5;
/// What a message and a reply need beside the system prompt and the tools.
const LEAST_ROOM: u64 = 1_024;
const ENOUGH: u64 = 32_768;

pub async fn limits(http: &Http, endpoint: &Endpoint, id: &str) -> Result<Limits, Error> {
    let url = endpoint.url_from_root(&["api", "show"])?;
    let shown = http.json(endpoint, url, Some(&json!({"model": id})), PATIENCE).await?;
    let vision = shown["capabilities"].as_array().map(|able| able.contains(&"vision".into()));
    let context_window = loaded_window(http, endpoint, id).await;
    Ok(Limits { context_window, vision, is_ollama: true, ..Limits::default() })
}

/// A server that won't say is sent the request all the same, which then names any fault.
pub async fn check_that_it_fits(
    http: &Http,
    endpoint: &Endpoint,
    request: &Request,
    bytes: usize,
) -> Result<(), Error> {
    let id = &request.model.id;
    let mut window = loaded_window(http, endpoint, id).await;
    if window.is_none() {
        // With no prompt, this only loads the model. The caller limits the wait.
        let url = endpoint.url_from_root(&["api", "generate"])?;
        let _ = http.json(endpoint, url, Some(&json!({"model": id, "stream": false})), Duration::MAX).await;
        window = loaded_window(http, endpoint, id).await;
    }
    let tokens = |bytes: usize| (bytes as f64 / BYTES_PER_TOKEN) as u64;
    let needed = tokens(bytes);
    let Some(window) = window.filter(|window| needed > *window) else { return Ok(()) };

    let tools = request.declared_tools(false).map(|tool| tool.description.len() + tool.parameters.to_string().len());
    let head = tokens(tools.sum::<usize>() + request.system.as_ref().map_or(0, String::len));
    let kind = if head + LEAST_ROOM > window { ErrorKind::Unusable } else { ErrorKind::ContextOverflow };
    let enough = (needed * 2).next_power_of_two().max(ENOUGH);
    Err(kind.because(format!(
        "Ollama runs {id} with a context of {window} tokens, and would cut this request of about {needed} in silence. \
         Restart Ollama with OLLAMA_CONTEXT_LENGTH={enough}, or raise the context length in its settings. If \
         the model itself has no more, use another"
    )))
}

async fn loaded_window(http: &Http, endpoint: &Endpoint, id: &str) -> Option<u64> {
    let loaded = http.json(endpoint, endpoint.url_from_root(&["api", "ps"]).ok()?, None, PATIENCE).await.ok()?;
    let is_it = |name: &str| name.trim_end_matches(":latest").eq_ignore_ascii_case(id.trim_end_matches(":latest"));
    list(&loaded["models"]).iter().find(|model| is_it(text(&model["name"])))?["context_length"].as_u64()
}
