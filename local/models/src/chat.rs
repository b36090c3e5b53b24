//! OpenAI Chat Completions, as spoken by Ollama, vLLM, llama.cpp, DeepSeek, OpenRouter and many more.

use serde_json::{Map, Value, json};

use crate::{
    Block, BlockKind, Content, Delta, Error, Message, Replay, Reply, Request, Stop, ToolCall, ToolResult, ToolSpec,
    Usage,
    client::text,
    message::as_user_text,
    stream::{Assembler, Flow},
};

/// Servers disagree on the name. Each gets back the one that it used.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

pub fn body(request: &Request, origin: &str, base_url: &str) -> Value {
    let model = &request.model;
    let mut body = json!({"model": model.id, "stream": true, "stream_options": {"include_usage": true}});
    // Other servers reject what they don't know, and OpenAI rejects the older name.
    let is_openai = base_url.contains("//api.openai.com");
    if is_openai {
        body["prompt_cache_key"] = request.cache_key.as_str().into();
    }
    if let Some(limit) = model.max_output {
        body[if is_openai { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
    }
    if let Some(effort) = request.effort {
        body["reasoning_effort"] = json!(effort);
    }
    if request.declared_tools(false).next().is_some() {
        let declare = |ToolSpec { name, description, parameters }: &ToolSpec| json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}});
        body["tools"] = request.declared_tools(false).map(declare).collect();
    }

    let mut messages = Vec::from_iter(request.system.iter().map(|system| json!({"role": "system", "content": system})));
    for message in &request.messages {
        match message {
            Message::System(system) => messages.push(user(&as_user_text(system).into())),
            Message::Tools(_) => {}
            Message::User(said) => messages.push(user(said)),
            Message::Assistant { blocks, results } => {
                messages.extend(assistant(blocks, origin));
                messages.extend(tool_results(results));
            }
        }
    }
    if model.cache_markers {
        let last = messages.len().saturating_sub(1);
        for message in messages.iter_mut().enumerate().filter(|(index, _)| [0, last].contains(index)).map(|(_, m)| m) {
            mark_for_cache(&mut message["content"]);
        }
    }
    body["messages"] = messages.into();
    body
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{"type": "text", "text": content.take()}]);
    }
    if let Some(part) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        part["cache_control"] = json!({"type": "ephemeral"});
    }
}

fn user(content: &Content) -> Value {
    if content.images.is_empty() {
        return json!({"role": "user", "content": content.text});
    }
    let images =
        content.images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
    let parts: Vec<Value> = [json!({"type": "text", "text": content.text})].into_iter().chain(images).collect();
    json!({"role": "user", "content": parts})
}

fn assistant(blocks: &[Block], origin: &str) -> Option<Value> {
    let (mut said, mut calls, mut reasoning) = (String::new(), Vec::new(), Map::new());
    for block in blocks {
        let replay = block.replay_for(origin).cloned().unwrap_or_default();
        match &block.kind {
            BlockKind::Text(text) => said += text,
            BlockKind::Reasoning(_) => reasoning.extend(replay),
            BlockKind::Call(call) => {
                let function = json!({"name": call.name, "arguments": call.valid_arguments()});
                calls.push(with_fields(json!({"id": call.id, "type": "function", "function": function}), replay));
            }
        }
    }
    let mut message = json!({"role": "assistant", "content": (!said.is_empty()).then_some(&said)});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    } else if said.is_empty() {
        return None;
    }
    Some(with_fields(message, reasoning))
}

pub fn with_fields(mut object: Value, fields: Map<String, Value>) -> Value {
    fields.into_iter().for_each(|(name, value)| object[name] = value);
    object
}

/// A tool message can't hold an image, so images follow in a user message.
fn tool_results(results: &[ToolResult]) -> impl Iterator<Item = Value> {
    let images: Vec<_> = results.iter().flat_map(|result| result.content.images.clone()).collect();
    let shown = (!images.is_empty())
        .then(|| user(&Content { text: "The images from the results above, in order:".into(), images }));
    let answer =
        |result: &ToolResult| json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content.text});
    results.iter().map(answer).chain(shown)
}

#[derive(Default)]
pub struct Assembly {
    said: String,
    thought: String,
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
    calls: Vec<PartialCall>,
    stop: Option<Stop>,
    usage: Usage,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
    /// Such as Gemini's thought signature.
    extras: Map<String, Value>,
}

impl Assembly {
    /// Servers leave out the index, give every call index 0, repeat ids and names in each piece, or interleave calls.
    fn add_to_call(&mut self, piece: &Value) {
        let (index, id, name) = (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let arguments = match &piece["function"]["arguments"] {
            whole @ Value::Object(_) => whole.to_string(),
            part => text(part).to_owned(),
        };
        let belongs = |open: &PartialCall| {
            let same_index = index.is_none() || open.index == index;
            same_index && (id.is_empty() || open.call.id.is_empty() || open.call.id == id || name.is_empty())
        };
        let starts_another = |open: &PartialCall| {
            let is_whole = || serde_json::from_str::<Value>(&open.call.arguments).is_ok();
            let repeats_itself = !id.is_empty() && arguments.is_empty() && open.call.name == name;
            !name.is_empty() && !open.call.name.is_empty() && !repeats_itself && (open.call.name != name || is_whole())
        };
        let by_id = self.calls.iter().rposition(|open| !id.is_empty() && open.call.id == id && belongs(open));
        let found =
            by_id.or_else(|| self.calls.iter().rposition(belongs)).filter(|at| !starts_another(&self.calls[*at]));
        let at = found.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });

        let PartialCall { call, extras, .. } = &mut self.calls[at];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = value.into();
            }
        }
        call.arguments += &arguments;
        let is_extra = |(name, value): &(&String, &Value)| {
            !["index", "id", "type", "function"].contains(&name.as_str()) && !value.is_null()
        };
        extras.extend(
            piece.as_object().into_iter().flatten().filter(is_extra).map(|(name, value)| (name.clone(), value.clone())),
        );
    }

    /// OpenRouter streams each detail in pieces, and wants it back whole.
    fn add_to_details(&mut self, piece: &Value) {
        let continues = |last: &&mut Value| {
            last["type"] == piece["type"] && last["index"] == piece["index"] && piece["data"].is_null()
        };
        let Some(Value::Object(last)) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (name, value) in
            piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null() && *value != "")
        {
            match (name.as_str(), last.get_mut(name)) {
                ("text" | "summary", Some(Value::String(so_far))) => so_far.push_str(text(value)),
                _ => drop(last.insert(name.clone(), value.clone())),
            }
        }
    }
}

impl Assembler for Assembly {
    fn event(&mut self, event: Value, report: &mut dyn FnMut(Delta)) -> Result<Flow, Error> {
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        let (delta, mut flow) = (&choice["delta"], Flow::Ping);
        if usage.is_object() {
            self.usage = Usage::from_totals(
                &usage["prompt_tokens"],
                &usage["prompt_tokens_details"],
                &usage["completion_tokens"],
            );
        }
        if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            (self.reasoning_field, flow) = (Some(field), Flow::Progress);
            self.thought += text(&delta[field]);
            report(Delta::Reasoning(text(&delta[field]).into()));
        }
        for piece in [text(&delta["content"]), text(&delta["refusal"])].into_iter().filter(|piece| !piece.is_empty()) {
            self.said += piece;
            report(Delta::Text(piece.into()));
            flow = Flow::Progress;
        }
        for piece in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.add_to_details(piece);
            flow = Flow::Progress;
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(piece);
            flow = Flow::Progress;
        }
        self.stop = match text(&choice["finish_reason"]) {
            "" => return Ok(flow),
            "length" => Some(Stop::TokenLimit),
            "content_filter" => Some(Stop::Refused),
            _ => Some(Stop::Finished),
        };
        Ok(Flow::Progress)
    }

    fn finish(self: Box<Self>, origin: &str) -> Result<Reply, Error> {
        let Self { said, thought, reasoning_field, reasoning_details, calls, stop, usage } = *self;
        let stop = stop.ok_or_else(Error::ended_early)?;
        let replay =
            |fields: Map<String, Value>| (!fields.is_empty()).then(|| Replay { origin: origin.into(), fields });
        let details = (!reasoning_details.is_empty()).then(|| ("reasoning_details".into(), reasoning_details.into()));
        let reasoning = reasoning_field.map(|field| (field.into(), thought.as_str().into())).into_iter().chain(details);

        let mut blocks = Vec::new();
        blocks.extend(
            replay(reasoning.collect())
                .map(|replay| Block { kind: BlockKind::Reasoning(thought), replay: Some(replay) }),
        );
        blocks.push(Block { kind: BlockKind::Text(said), replay: None });
        blocks.extend(
            calls.into_iter().map(|open| Block { kind: BlockKind::Call(open.call), replay: replay(open.extras) }),
        );
        Ok(Reply { blocks, stop, usage })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
        json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}})
    }

    #[test]
    fn two_calls_stay_two_however_they_are_streamed() {
        let (zero, one) = (Some(0), Some(1));
        let (a, b) = ([r#"{"path":"#, r#""a"}"#], [r#"{"path":"#, r#""b"}"#]);
        let in_turn = |first, second, ids: [&str; 2]| {
            vec![
                piece(first, ids[0], "read", a[0]),
                piece(first, "", "", a[1]),
                piece(second, ids[1], "read", b[0]),
                piece(second, "", "", b[1]),
            ]
        };
        let styles = [
            ("no index", in_turn(None, None, ["x", "y"])),
            ("both index 0", in_turn(zero, zero, ["x", "y"])),
            ("both index 0, no ids", in_turn(zero, zero, ["", ""])),
            ("one id for both", in_turn(zero, one, ["x", "x"])),
            (
                "interleaved",
                vec![
                    piece(zero, "x", "read", a[0]),
                    piece(one, "y", "read", b[0]),
                    piece(zero, "", "", a[1]),
                    piece(one, "", "", b[1]),
                ],
            ),
            (
                "interleaved by id",
                vec![
                    piece(None, "x", "read", a[0]),
                    piece(None, "y", "read", b[0]),
                    piece(None, "x", "", a[1]),
                    piece(None, "y", "", b[1]),
                ],
            ),
            (
                "names repeated",
                vec![
                    piece(zero, "x", "read", a[0]),
                    piece(zero, "x", "read", a[1]),
                    piece(zero, "x", "read", ""),
                    piece(one, "y", "read", &b.concat()),
                ],
            ),
        ];
        for (style, pieces) in styles {
            let mut assembly = Assembly::default();
            pieces.iter().for_each(|piece| assembly.add_to_call(piece));
            let calls: Vec<_> =
                assembly.calls.iter().map(|open| format!("{} {}", open.call.name, open.call.arguments)).collect();
            assert_eq!(calls, [r#"read {"path":"a"}"#, r#"read {"path":"b"}"#], "{style}");
        }
    }

    #[test]
    fn reasoning_details_are_put_back_together() {
        let mut assembly = Assembly::default();
        for (text, signature) in [("Let me ", ""), ("think", ""), ("", "sig")] {
            assembly
                .add_to_details(&json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature}));
        }
        let whole = json!({"type": "reasoning.text", "index": 0, "text": "Let me think", "signature": "sig"});
        assert_eq!(assembly.reasoning_details, [whole]);
    }
}
