//! What each vendor refuses beyond its protocol, in its own words. None of this was run against a vendor: each rule
//! names the SDK or the report that it is taken from.

use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    Protocol, Reply,
    protocols::{list, require, seal, text},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Anthropic,
    Bedrock,
    Vertex,
    OpenAi,
    Azure,
    Gemini,
    DeepSeek,
    Kimi,
    Mistral,
    Groq,
    Xai,
    OpenRouter,
    /// With a chat template such as Gemma's.
    LlamaCpp,
}

/// `MessageCreateParams` and `ToolParam` in `anthropic` 2.25.0, as far as a coding agent has a use for them.
const CLAUDE_FIELDS: &str = "max_tokens messages model output_config stream system thinking tools";
const CLAUDE_TOOL_FIELDS: &str = "name description input_schema defer_loading eager_input_streaming cache_control";
/// `ChatCompletionStreamRequest` and `AssistantMessage` in `mistralai` 3.14.0.
const MISTRAL_FIELDS: &str = "max_tokens messages model prompt_cache_key reasoning_effort stream tools";
const MISTRAL_MESSAGE_FIELDS: &str = "role content tool_calls tool_call_id name";
/// `ChatCompletionAssistantMessageParam` in `groq` 1.7.0.
const GROQ_MESSAGE_FIELDS: &str = "role content name reasoning tool_calls tool_call_id";

impl Vendor {
    pub const ALL: [Self; 13] = [
        Self::Anthropic,
        Self::Bedrock,
        Self::Vertex,
        Self::OpenAi,
        Self::Azure,
        Self::Gemini,
        Self::DeepSeek,
        Self::Kimi,
        Self::Mistral,
        Self::Groq,
        Self::Xai,
        Self::OpenRouter,
        Self::LlamaCpp,
    ];

    /// Azure and OpenAI take both of OpenAI's protocols, so each stands for one.
    pub fn protocol(self) -> Protocol {
        match self {
            Self::Anthropic | Self::Bedrock | Self::Vertex => Protocol::Anthropic,
            Self::OpenAi => Protocol::Responses,
            _ => Protocol::Chat,
        }
    }

    /// For its table in `config.toml`.
    pub fn settings(self) -> String {
        let name = match self {
            Self::LlamaCpp => return String::new(),
            Self::Kimi => "moonshot".into(),
            _ => format!("{self:?}").to_lowercase(),
        };
        let project = if self == Self::Vertex { "project = \"shop\"\n" } else { "" };
        format!("vendor = {name:?}\napi_key_command = \"echo the-key\"\n{project}")
    }

    /// Gives the request as its plain protocol would have it: the path, the betas and the body.
    pub(crate) fn unwrap(self, path: &str, betas: &str, mut body: Value) -> Result<(String, String, Value), String> {
        let (version, model) = match self {
            // `_cloud_clients/bedrock/_client.py` in `anthropic` 2.25.0.
            Self::Bedrock => {
                require!(betas.is_empty() && body["stream"].is_null(), "stream: Extra inputs are not permitted");
                let model =
                    path.split_once("/model/").and_then(|(_, rest)| rest.strip_suffix("/invoke-with-response-stream"));
                ("bedrock-2023-05-31", model)
            }
            // `_cloud_clients/vertex/_client.py` there.
            Self::Vertex => {
                let model = path.strip_prefix("/v1/projects/shop/locations/global/publishers/anthropic/models/");
                ("vertex-2023-10-16", model.and_then(|rest| rest.strip_suffix(":streamRawPredict")))
            }
            // Each has a prefix of its own.
            _ => {
                let start = ["/chat/", "/responses", "/messages"].iter().find_map(|start| path.rfind(start));
                return Ok((format!("/v1{}", &path[start.unwrap_or(0)..]), betas.into(), body));
            }
        };
        let model = model.ok_or(format!("there is nothing at {path}"))?;
        require!(body["model"].is_null(), "model: Extra inputs are not permitted");
        let fields = body.as_object_mut().unwrap();
        require!(fields.shift_remove("anthropic_version") == Some(version.into()), "anthropic_version: Field required");
        let in_body = fields.shift_remove("anthropic_beta").filter(|_| self == Self::Bedrock);
        fields.extend([("model".into(), model.into()), ("stream".into(), true.into())]);
        Ok(("/v1/messages".into(), in_body.map_or(betas.into(), |betas| betas.to_string()), body))
    }

    pub(crate) fn check(self, headers: &HeaderMap, body: &Value) -> Result<(), String> {
        let key_headers: &[&str] = match self {
            Self::Anthropic => &["x-api-key", "authorization"],
            Self::Azure => &["api-key", "authorization"],
            Self::LlamaCpp => &["host"],
            _ => &["authorization"],
        };
        require!(key_headers.iter().any(|name| headers.contains_key(*name)), "no key was sent");
        let messages = self.protocol().history(body);
        let replies = || messages.iter().filter(|message| message["role"] == "assistant");
        let calls = || replies().flat_map(|reply| list(&reply["tool_calls"]));
        match self {
            Self::Anthropic | Self::Bedrock | Self::Vertex => {
                only_fields(body, CLAUDE_FIELDS)?;
                list(&body["tools"]).iter().try_for_each(|tool| only_fields(tool, CLAUDE_TOOL_FIELDS))?;
                let effort = text(&body["output_config"]["effort"]);
                require!(
                    !["none", "minimal"].contains(&&*effort),
                    "output_config.effort: Input should be 'low' or more"
                );
            }
            Self::OpenAi => {
                require!(
                    messages.iter().all(|item| text(&item["call_id"]).len() <= 64),
                    "string too long: maximum length 64"
                );
            }
            // `gpt_reasoning_transformation.py` in `litellm` 1.115.1.
            Self::Azure => {
                require!(
                    body["max_tokens"].is_null(),
                    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
                );
                require!(calls().all(|call| text(&call["id"]).len() <= 40), "string too long: maximum length 40");
            }
            // ai.google.dev/gemini-api/docs/thought-signatures, as karthink/gptel#1146 quotes its refusal.
            Self::Gemini => {
                for first in replies().filter_map(|reply| reply["tool_calls"].get(0)) {
                    let signature = text(&first["extra_content"]["google"]["thought_signature"]);
                    require!(
                        signature.starts_with("sealed:") || signature == "skip_thought_signature_validator",
                        "Function call is missing a thought_signature in functionCall parts."
                    );
                }
            }
            // `llms/deepseek` and `llms/moonshot` in `litellm` 1.115.1.
            Self::DeepSeek => require!(
                replies().all(|reply| reply["reasoning_content"].is_string()),
                "The `reasoning_content` in the thinking mode must be passed back to the API."
            ),
            Self::Kimi => require!(
                replies().all(|reply| reply["tool_calls"].is_null() || !text(&reply["reasoning_content"]).is_empty()),
                "thinking is enabled but reasoning_content is missing in assistant tool call message"
            ),
            // The refusal of ids is in nearai/ironclaw#1241, and that of roles in `mistral-common`'s validator.
            Self::Mistral => {
                only_fields(body, MISTRAL_FIELDS)?;
                messages.iter().try_for_each(|message| only_fields(message, MISTRAL_MESSAGE_FIELDS))?;
                for id in calls().map(|call| text(&call["id"])) {
                    let is_nine = id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
                    require!(is_nine, "Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9.");
                }
                require!(!follows(messages, "tool", "user"), "Unexpected role 'user' after role 'tool'");
            }
            Self::Groq => messages.iter().try_for_each(|message| only_fields(message, GROQ_MESSAGE_FIELDS))?,
            Self::Xai | Self::OpenRouter => {}
            Self::LlamaCpp => require!(
                !follows(messages, "user", "user") && !follows(messages, "tool", "user"),
                "Conversation roles must alternate user/assistant/user/assistant/..."
            ),
        }
        Ok(())
    }

    /// Changes the chunks of Chat Completions to what it would send.
    pub(crate) fn restyle(self, reply: &Reply, event: &mut Value) {
        let Some(delta) = event.pointer_mut("/choices/0/delta").and_then(Value::as_object_mut) else { return };
        if let Some(call) = delta.get_mut("tool_calls").map(|calls| &mut calls[0]).filter(|call| call["id"].is_string())
        {
            call.as_object_mut().unwrap().shift_remove("extra_content");
            if self == Self::Gemini && call["index"] == 0 {
                call["extra_content"] = json!({"google": {"thought_signature": seal(&reply.text)}});
            }
        }
        let Some(thought) = delta.shift_remove("reasoning_content") else { return };
        match self {
            Self::Gemini | Self::Azure => None,
            // `ThinkChunk` in `mistralai` 3.14.0.
            Self::Mistral => {
                let part = json!({"type": "thinking", "thinking": [{"type": "text", "text": thought}]});
                delta.insert("content".into(), json!([part]))
            }
            Self::Groq | Self::OpenRouter => delta.insert("reasoning".into(), thought),
            _ => delta.insert("reasoning_content".into(), thought),
        };
    }
}

fn follows(messages: &[Value], earlier: &str, later: &str) -> bool {
    messages.windows(2).any(|pair| pair[0]["role"] == earlier && pair[1]["role"] == later)
}

fn only_fields(object: &Value, known: &str) -> Result<(), String> {
    let unknown = object.as_object().unwrap().keys().find(|name| !known.split(' ').any(|known| known == *name));
    unknown.map_or(Ok(()), |name| Err(format!("{name}: Extra inputs are not permitted")))
}

/// A server-sent event as a frame of AWS's event stream, by `eventstream.py` in `botocore` 1.45.9.
pub(crate) fn aws_frame(event: &str) -> Vec<u8> {
    let data = event.split_once("data: ").unwrap().1.trim();
    let (kind, payload) = match data.contains("overloaded_error") {
        true => {
            ([":message-type", "exception", ":exception-type", "throttlingException"], json!({"message": "Overloaded"}))
        }
        false => ([":message-type", "event", ":event-type", "chunk"], json!({"bytes": BASE64_STANDARD.encode(data)})),
    };
    let mut headers = Vec::new();
    for pair in kind.chunks(2) {
        const STRING: u8 = 7;
        headers.push(pair[0].len() as u8);
        headers
            .extend(pair[0].bytes().chain([STRING]).chain((pair[1].len() as u16).to_be_bytes()).chain(pair[1].bytes()));
    }
    let payload = payload.to_string();
    let add_checksum = |frame: &mut Vec<u8>| {
        let mut checksum = flate2::Crc::new();
        checksum.update(frame);
        frame.extend(checksum.sum().to_be_bytes());
    };
    let lengths = [16 + headers.len() + payload.len(), headers.len()];
    let mut frame: Vec<u8> = lengths.iter().flat_map(|length| (*length as u32).to_be_bytes()).collect();
    add_checksum(&mut frame);
    frame.extend(headers.into_iter().chain(payload.bytes()));
    add_checksum(&mut frame);
    frame
}
