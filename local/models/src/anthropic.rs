//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{
    Block, BlockKind, Content, Delta, Effort, Error, Message, Replay, Reply, Request, Stop, ToolCall, Usage,
    client::{Assembler, Flow, text},
    message::as_user_text,
};

/// The protocol demands a limit, and every current model allows this much.
const DEFAULT_MAX_OUTPUT: u64 = 16_384;

pub fn body(request: &Request, origin: &str) -> Value {
    let model = &request.model;
    let marker =
        if model.wants_hour_cache() { json!({"type": "ephemeral", "ttl": "1h"}) } else { json!({"type": "ephemeral"}) };
    let mut turns = turns(request, origin);
    // The end of this request, to write the cache, and the end of the one before, to find it.
    for (_, blocks) in turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2) {
        blocks.last_mut().into_iter().for_each(|block| block["cache_control"] = marker.clone());
    }

    let fitting = DEFAULT_MAX_OUTPUT.min(model.context_window.map_or(u64::MAX, |window| window / 4));
    let mut body = json!({"model": model.id, "max_tokens": model.max_output.unwrap_or(fitting), "stream": true});
    if request.effort != Some(Effort::None) && model.reasoning {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    }
    if let Some(effort) = request.effort {
        let lowest = matches!(effort, Effort::None | Effort::Minimal);
        body["output_config"] = json!({"effort": if lowest { Effort::Low } else { effort }});
    }
    if !request.tools.is_empty() {
        let declare = |tool: &crate::ToolSpec| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
        body["tools"] = request.tools.iter().map(declare).collect();
    }
    if let Some(system) = &request.system {
        body["system"] = json!([{"type": "text", "text": system, "cache_control": marker}]);
    }
    body["messages"] = turns.into_iter().map(|(role, blocks)| json!({"role": role, "content": blocks})).collect();
    body
}

/// Roles alternate, and no turn is empty.
fn turns(request: &Request, origin: &str) -> Vec<(&'static str, Vec<Value>)> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut add = |role, blocks: Vec<Value>| match turns.last_mut() {
        Some((last, earlier)) if *last == role => earlier.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => turns.push((role, blocks)),
    };
    for message in &request.messages {
        match message {
            Message::System(system) => add("user", content(&as_user_text(system).into())),
            Message::User(said) => add("user", content(said)),
            Message::Assistant { blocks, results } => {
                // A turn may not end in thinking.
                let said = blocks.iter().rposition(|block| !matches!(block.kind, BlockKind::Reasoning(_)));
                add(
                    "assistant",
                    blocks[..said.map_or(0, |last| last + 1)]
                        .iter()
                        .filter_map(|block| replay(block, origin))
                        .collect(),
                );
                let results = results.iter().map(|result| {
                    let (id, content) = (call_id(&result.call_id), content(&result.content));
                    json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": result.is_error})
                });
                add("user", results.collect());
            }
        }
    }
    turns
}

fn content(content: &Content) -> Vec<Value> {
    let text = (!content.text.trim().is_empty()).then(|| json!({"type": "text", "text": content.text}));
    let images = content.images.iter().map(|image| {
        json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
    });
    text.into_iter().chain(images).collect()
}

fn replay(block: &Block, origin: &str) -> Option<Value> {
    match &block.kind {
        BlockKind::Text(text) => content(&text.as_str().into()).pop(),
        BlockKind::Reasoning(_) => block.replay_for(origin).cloned().map(Value::Object),
        BlockKind::Call(call) => {
            let input = call.parsed_arguments().unwrap_or_default();
            Some(json!({"type": "tool_use", "id": call_id(&call.id), "name": call.name, "input": input}))
        }
    }
}

/// An id that another provider made may hold characters that this one refuses.
fn call_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

#[derive(Default)]
pub struct Assembly {
    blocks: BTreeMap<u64, Map<String, Value>>,
    stop: Option<Stop>,
    usage: Usage,
}

impl Assembly {
    fn count(&mut self, usage: &Value) {
        let Usage { input, output, cache_read, cache_write } = &mut self.usage;
        for (count, name) in [
            (input, "input_tokens"),
            (output, "output_tokens"),
            (cache_read, "cache_read_input_tokens"),
            (cache_write, "cache_creation_input_tokens"),
        ] {
            *count = usage[name].as_u64().unwrap_or(*count);
        }
    }
}

impl Assembler for Assembly {
    fn event(&mut self, event: Value, report: &mut dyn FnMut(Delta)) -> Result<Flow, Error> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                self.blocks.insert(index, event["content_block"].as_object().cloned().unwrap_or_default());
            }
            "content_block_delta" => {
                let block = self.blocks.entry(index).or_default();
                for field in ["text", "thinking", "signature", "partial_json"] {
                    let Some(piece) = event["delta"][field].as_str() else { continue };
                    match block.get_mut(field) {
                        Some(Value::String(so_far)) => so_far.push_str(piece),
                        _ => drop(block.insert(field.into(), piece.into())),
                    }
                    match field {
                        "text" => report(Delta::Text(piece.into())),
                        "thinking" => report(Delta::Reasoning(piece.into())),
                        _ => {}
                    }
                }
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop = Some(match text(&event["delta"]["stop_reason"]) {
                    "max_tokens" | "model_context_window_exceeded" => Stop::TokenLimit,
                    "refusal" => Stop::Refused,
                    _ => Stop::Finished,
                });
            }
            "message_stop" => return Ok(Flow::Done),
            "content_block_stop" => {}
            _ => return Ok(Flow::Ping),
        }
        Ok(Flow::Progress)
    }

    fn finish(self: Box<Self>, origin: &str) -> Result<Reply, Error> {
        let stop = self.stop.ok_or_else(Error::ended_early)?;
        let blocks = self.blocks.into_values().filter_map(|fields| {
            let field = |name| fields.get(name).map_or("", text).to_owned();
            let kind = match field("type").as_str() {
                "text" => BlockKind::Text(field("text")),
                "thinking" | "redacted_thinking" => BlockKind::Reasoning(field("thinking")),
                "tool_use" => {
                    let given_whole =
                        fields.get("input").filter(|input| input.as_object().is_some_and(|input| !input.is_empty()));
                    let arguments = given_whole.map_or_else(|| field("partial_json"), Value::to_string);
                    BlockKind::Call(ToolCall { id: field("id"), name: field("name"), arguments })
                }
                _ => return None,
            };
            // Thinking that was cut off before its signature would be rejected.
            let is_signed = !field("signature").is_empty() || !field("data").is_empty();
            Some(Block { kind, replay: is_signed.then(|| Replay { origin: origin.into(), fields }) })
        });
        Ok(Reply { blocks: blocks.collect(), stop, usage: self.usage })
    }
}
