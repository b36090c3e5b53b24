//! OpenAI Chat Completions, as spoken by Gemini, DeepSeek, Mistral, OpenRouter, Ollama, llama.cpp and many more.

mod assembly;
mod messages;

use serde_json::{Value, json};

pub use self::assembly::Assembly;
use crate::{Adjustment, Request, ToolSpec};

pub fn body(request: &Request, origin: &str) -> Value {
    let model = &request.model;
    let mut body = json!({"model": model.id, "stream": true});
    if !model.needs(Adjustment::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    if model.needs(Adjustment::CacheKey) && !model.needs(Adjustment::NoCacheKey) {
        body["prompt_cache_key"] = request.cache_key.as_str().into();
    }
    if let Some(limit) = model.max_output {
        let name = if model.needs(Adjustment::MaxCompletionTokens) { "max_completion_tokens" } else { "max_tokens" };
        body[name] = limit.into();
    }
    if let Some(effort) = request.sent_effort() {
        body["reasoning_effort"] = json!(effort);
    }
    if request.declared_tools(false).next().is_some() {
        body["tools"] = request.declared_tools(false).map(declare).collect();
    }

    let mut messages = messages::of(request, origin);
    if model.cache_markers {
        for at in [0, messages.len().saturating_sub(1)] {
            if let Some(message) = messages.get_mut(at) {
                mark_for_cache(&mut message["content"]);
            }
        }
    }
    body["messages"] = messages.into();
    body
}

fn declare(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{"type": "text", "text": content.take()}]);
    }
    if let Some(part) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        part["cache_control"] = json!({"type": "ephemeral"});
    }
}
