//! The three protocols from the server's side: what they stream, and what they refuse.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::Reply;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Anthropic,
    Chat,
    Responses,
}

macro_rules! require {
    ($condition:expr, $($why:tt)+) => {
        if !$condition {
            return Err(format!($($why)+));
        }
    };
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text among a list of parts.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).iter().filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

/// Stands for a vendor's signature: it fits only the exact text.
fn seal(reasoning: &str) -> String {
    format!("sealed:{}", reasoning.chars().rev().collect::<String>())
}

/// A word at a time, so that clients must put pieces together.
fn pieces(text: &str) -> Vec<&str> {
    if text.len() > 2_000 { vec![text] } else { text.split_inclusive([' ', ':']).collect() }
}

#[derive(Default)]
struct Pairing {
    seen: HashSet<String>,
    open: Vec<String>,
    results: Vec<String>,
}

impl Pairing {
    fn call(&mut self, id: &Value, name: &Value, arguments: Option<Value>) -> Result<(), String> {
        let is_plain = |text: &str| {
            !text.is_empty() && text.len() <= 64 && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        require!(is_plain(&text(id)) && is_plain(&text(name)), "the call {id} to {name} has a malformed id or name");
        require!(self.seen.insert(text(id)), "the call id {id} is used twice");
        require!(arguments.is_some_and(|arguments| arguments.is_object()), "the arguments of {id} are not an object");
        self.open.push(text(id));
        Ok(())
    }

    fn result(&mut self, id: &Value, content: &Value) -> Result<(), String> {
        require!(self.open.contains(&text(id)), "the result for {id} has no call before it");
        self.open.retain(|open| *open != text(id));
        self.results.push(text(content));
        Ok(())
    }

    fn settled(&self) -> Result<(), String> {
        require!(self.open.is_empty(), "the calls {:?} have no results", self.open);
        Ok(())
    }
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Chat, Self::Responses];

    pub fn name(self) -> &'static str {
        ["anthropic", "openai-chat", "openai-responses"][self as usize]
    }

    /// The request's history, whatever the protocol calls it.
    pub fn history(self, body: &Value) -> &[Value] {
        list(&body[if self == Self::Responses { "input" } else { "messages" }])
    }

    /// Returns the tool results.
    pub(crate) fn check(self, path: &str, body: &Value) -> Result<Vec<String>, String> {
        require!(
            path == ["/v1/messages", "/v1/chat/completions", "/v1/responses"][self as usize],
            "there is nothing at {path}"
        );
        require!(body["stream"] == true && body["model"].is_string(), "stream or model is missing");
        let mut pairing = Pairing::default();
        match self {
            Self::Anthropic => check_messages(body, &mut pairing)?,
            Self::Chat => check_chat(self.history(body), &mut pairing)?,
            Self::Responses => check_responses(self.history(body), &mut pairing)?,
        }
        pairing.settled()?;
        let last = self.history(body).last().ok_or("the history is empty")?;
        require!(last["role"] != "assistant", "the history ends with the assistant");
        Ok(pairing.results)
    }

    pub(crate) fn ping(self) -> String {
        if self == Self::Anthropic { self.frame(json!({"type": "ping"})) } else { ": still here\n\n".into() }
    }

    pub(crate) fn overload(self) -> String {
        let error = json!({"type": "overloaded_error", "code": "server_error", "message": "Overloaded"});
        self.frame(match self {
            Self::Anthropic => json!({"type": "error", "error": error}),
            Self::Chat => json!({"error": error}),
            Self::Responses => json!({"type": "response.failed", "response": {"error": error}}),
        })
    }

    /// Each reply counts 100 prompt tokens, 40 of them cached, and 10 of output. Call ids start again in each.
    pub(crate) fn events(self, reply: &Reply) -> Vec<String> {
        let events = match self {
            Self::Anthropic => message_events(reply),
            Self::Chat => chat_events(reply),
            Self::Responses => response_events(reply),
        };
        events
            .into_iter()
            .map(|event| self.frame(event))
            .chain((self == Self::Chat).then(|| "data: [DONE]\n\n".into()))
            .collect()
    }

    fn frame(self, event: Value) -> String {
        if self == Self::Chat {
            format!("data: {event}\n\n")
        } else {
            format!("event: {}\ndata: {event}\n\n", text(&event["type"]))
        }
    }
}

fn check_messages(body: &Value, pairing: &mut Pairing) -> Result<(), String> {
    require!(body["max_tokens"].is_u64(), "max_tokens is missing");
    require!(body.to_string().matches("\"cache_control\":").count() <= 4, "there are over four cache markers");
    for (at, message) in list(&body["messages"]).iter().enumerate() {
        require!(message["role"] == ["user", "assistant"][at % 2], "roles don't alternate at message {at}");
        let blocks = list(&message["content"]);
        require!(
            blocks.last().is_some_and(|last| last["type"] != "thinking"),
            "message {at} is empty, or ends in thinking"
        );
        for block in blocks {
            match text(&block["type"]).as_str() {
                "tool_result" => pairing.result(&block["tool_use_id"], &block["content"])?,
                _ if at % 2 == 0 && pairing.settled().is_err() => return pairing.settled(),
                "tool_use" => pairing.call(&block["id"], &block["name"], Some(block["input"].clone()))?,
                "thinking" => require!(
                    block["signature"] == seal(&text(&block["thinking"])),
                    "a thinking block's signature is wrong"
                ),
                "text" => require!(!text(&block["text"]).trim().is_empty(), "a text block is empty"),
                _ => {}
            }
        }
    }
    Ok(())
}

fn check_chat(messages: &[Value], pairing: &mut Pairing) -> Result<(), String> {
    for (at, message) in messages.iter().enumerate() {
        if message["role"] == "tool" {
            pairing.result(&message["tool_call_id"], &message["content"])?;
            continue;
        }
        pairing.settled()?;
        require!(message["role"] != "system" || at == 0, "a system message is not the first");
        require!(!message["content"].is_null() || !list(&message["tool_calls"]).is_empty(), "message {at} is empty");
        for call in list(&message["tool_calls"]) {
            pairing.call(&call["id"], &call["function"]["name"], text(&call["function"]["arguments"]).parse().ok())?;
        }
    }
    Ok(())
}

fn check_responses(items: &[Value], pairing: &mut Pairing) -> Result<(), String> {
    for (at, item) in items.iter().enumerate() {
        match text(&item["type"]).as_str() {
            "function_call" => pairing.call(&item["call_id"], &item["name"], text(&item["arguments"]).parse().ok())?,
            "function_call_output" => pairing.result(&item["call_id"], &item["output"])?,
            "reasoning" => {
                require!(
                    item["encrypted_content"] == seal(&text(&item["summary"])),
                    "a reasoning item can't be decrypted"
                );
                require!(
                    items.get(at + 1).is_some_and(|next| next["id"].is_string()),
                    "a reasoning item lacks its following item"
                );
            }
            _ if item["role"] != "assistant" => pairing.settled()?,
            _ => {}
        }
    }
    Ok(())
}

fn message_events(reply: &Reply) -> Vec<Value> {
    let deltas = |kind: &str, field: &str, text: &str| {
        pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect::<Vec<_>>()
    };
    let thinking = reply.reasoning.iter().map(|thought| {
        let signature = json!({"type": "signature_delta", "signature": seal(thought)});
        (
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            [deltas("thinking_delta", "thinking", thought), vec![signature]].concat(),
        )
    });
    let said = (!reply.text.is_empty())
        .then(|| (json!({"type": "text", "text": ""}), deltas("text_delta", "text", &reply.text)));
    let calls = reply.calls.iter().enumerate().map(|(at, (name, arguments))| {
        (
            json!({"type": "tool_use", "id": format!("toolu_{at}"), "name": name, "input": {}}),
            deltas("input_json_delta", "partial_json", arguments),
        )
    });

    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1});
    let mut events =
        vec![json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}})];
    for (index, (block, deltas)) in thinking.chain(said).chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if reply.hits_token_limit {
        "max_tokens"
    } else if reply.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    events
}

/// Ends with `stop` even after calls, as several servers do.
fn chat_events(reply: &Reply) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    deltas.extend(
        pieces(reply.reasoning.as_deref().unwrap_or_default()).iter().map(|piece| json!({"reasoning_content": piece})),
    );
    deltas.extend(pieces(&reply.text).iter().map(|piece| json!({"content": piece})));
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let mut first = json!({"index": index, "id": format!("call_{index}"), "type": "function", "function": {"name": name, "arguments": ""}});
        if let Some(thought) = &reply.reasoning {
            first["extra_content"] = json!({"google": {"thought_signature": seal(thought)}});
        }
        deltas.push(json!({"tool_calls": [first]}));
        deltas.extend(
            pieces(arguments)
                .iter()
                .map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
        );
    }
    let ending = [
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": if reply.hits_token_limit { "length" } else { "stop" }}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}}),
    ];
    deltas
        .into_iter()
        .map(|delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
        .chain(ending)
        .collect()
}

fn response_events(reply: &Reply) -> Vec<Value> {
    let reasoning = reply.reasoning.iter().map(|thought| {
        let item = json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": thought}], "encrypted_content": seal(thought)});
        (item, "reasoning_summary_text", thought)
    });
    let content = json!([{"type": "output_text", "text": reply.text, "annotations": []}]);
    let said = (!reply.text.is_empty())
        .then(|| (json!({"type": "message", "role": "assistant", "content": content}), "output_text", &reply.text));
    let calls = reply.calls.iter().enumerate().map(|(at, (name, arguments))| {
        (
            json!({"type": "function_call", "call_id": format!("call_{at}"), "name": name, "arguments": arguments}),
            "function_call_arguments",
            arguments,
        )
    });

    let (mut events, mut output) = (vec![json!({"type": "response.created", "response": {}})], Vec::new());
    for (index, (mut item, kind, streamed)) in reasoning.chain(said).chain(calls).enumerate() {
        item["id"] = format!("item_{:x}", rand::random::<u64>()).into();
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": {"type": item["type"], "id": item["id"]}}));
        events.extend(
            pieces(streamed)
                .iter()
                .map(|piece| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": piece})),
        );
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        output.push(item);
    }
    let mut response = json!({"output": output, "usage": {"input_tokens": 100, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 40}}});
    response["incomplete_details"] = reply.hits_token_limit.then(|| json!({"reason": "max_output_tokens"})).into();
    events.push(json!({"type": if reply.hits_token_limit { "response.incomplete" } else { "response.completed" }, "response": response}));
    events
}
