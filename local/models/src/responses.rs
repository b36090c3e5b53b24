//! OpenAI Responses, used statelessly: nothing is stored at the provider, and reasoning comes back encrypted.

use serde_json::{Map, Value, json};

use crate::{
    Adjustment, Block, BlockKind, Content, Delta, Error, Message, Model, Replay, Reply, Request, Stop, ToolCall,
    ToolSpec, Usage,
    json::{text, with_fields},
    message::{framed_notice, sendable_id},
    reply::{Assembler, Flow},
};

pub fn body(request: &Request, origin: &str) -> Value {
    let model = &request.model;
    let mut body = json!({"model": model.id, "stream": true, "store": false});
    if !model.needs(Adjustment::NoCacheKey) {
        body["prompt_cache_key"] = request.cache_key.as_str().into();
    }
    if !model.needs(Adjustment::NoEncryptedReasoning) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if model.reasoning && !model.needs(Adjustment::NoSummaries) {
        body["reasoning"]["summary"] = "auto".into();
    }
    if let Some(effort) = request.sent_effort() {
        body["reasoning"]["effort"] = json!(effort);
    }
    if let Some(limit) = model.max_output {
        body["max_output_tokens"] = limit.into();
    }
    if request.declared_tools(model.mid_conversation_tools).next().is_some() {
        body["tools"] = request.declared_tools(model.mid_conversation_tools).map(declare).collect();
    }
    if let Some(system) = &request.system {
        body["instructions"] = system.as_str().into();
    }

    let mut input = Vec::new();
    for message in &request.messages {
        match message {
            Message::System(system) => {
                input.push(json!({"role": "developer", "content": parts(&system.as_str().into())}))
            }
            Message::Tools(tools) if model.mid_conversation_tools => {
                let tools: Value = tools.iter().map(declare).collect();
                input.push(json!({"type": "additional_tools", "role": "developer", "tools": tools}));
            }
            Message::Tools(_) => {}
            Message::User(said) => input.push(json!({"role": "user", "content": parts(said)})),
            Message::Notice(text) => input.push(json!({"role": "user", "content": parts(&framed_notice(text).into())})),
            Message::Assistant { blocks, results } => {
                input.extend(items(blocks, origin, model));
                input.extend(results.iter().map(|result| {
                    let content = &result.content;
                    let output = if content.images.is_empty() { content.text.as_str().into() } else { parts(content) };
                    json!({"type": "function_call_output", "call_id": sendable_id(&result.call_id, model), "output": output})
                }));
            }
        }
    }
    body["input"] = input.into();
    body
}

/// Strict mode would make every optional parameter required.
fn declare(ToolSpec { name, description, parameters }: &ToolSpec) -> Value {
    json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
}

fn parts(content: &Content) -> Value {
    let images = content
        .images
        .iter()
        .map(|image| json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"}));
    [json!({"type": "input_text", "text": content.text})].into_iter().chain(images).collect()
}

/// The provider checks that a reasoning item and the item that followed it come back together, by their ids.
fn items(blocks: &[Block], origin: &str, model: &Model) -> Vec<Value> {
    let is_reasoning = |block: &Block| matches!(block.kind, BlockKind::Reasoning(_));
    let blocks = &blocks[..blocks.iter().rposition(|block| !is_reasoning(block)).map_or(0, |last| last + 1)];
    let mut follows_reasoning = false;
    let item = |block: &Block| {
        let mut fields = block.replay_for(origin).cloned().unwrap_or_default();
        follows_reasoning = fields.contains_key("id") && (follows_reasoning || is_reasoning(block));
        if !follows_reasoning {
            fields.shift_remove("id");
        }
        let item = match &block.kind {
            BlockKind::Reasoning(_) => return (!fields.is_empty()).then_some(Value::Object(fields)),
            BlockKind::Text(text) => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text, "annotations": []}]})
            }
            BlockKind::Call(call) => {
                json!({"type": "function_call", "call_id": sendable_id(&call.id, model), "name": call.name, "arguments": call.valid_arguments()})
            }
        };
        Some(with_fields(item, fields))
    };
    blocks.iter().filter_map(item).collect()
}

/// Some servers send neither item ids nor indexes, so only whole items are relied on.
#[derive(Default)]
pub struct Assembly {
    items: Vec<Value>,
    /// An item that was announced and never finished, as at the token limit.
    open: Option<Value>,
    open_text: String,
    stop: Option<Stop>,
    usage: Usage,
}

impl Assembler for Assembly {
    fn event(&mut self, mut event: Value, report: &mut dyn FnMut(Delta)) -> Result<Flow, Error> {
        let piece = text(&event["delta"]).to_owned();
        match text(&event["type"]).to_owned().strip_prefix("response.").unwrap_or_default() {
            "output_text.delta" | "refusal.delta" => {
                self.open_text += &piece;
                report(Delta::Text(piece));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => report(Delta::Reasoning(piece)),
            "output_item.added" => (self.open, self.open_text) = (Some(event["item"].take()), String::new()),
            "output_item.done" => {
                self.open = None;
                self.items.push(event["item"].take());
            }
            "failed" => {
                return Err(Error::from_provider(200, &json!({"error": event["response"]["error"]}).to_string()));
            }
            "completed" | "incomplete" => {
                let response = &event["response"];
                if let Some(output) = response["output"].as_array().filter(|output| output.len() > self.items.len()) {
                    (self.items, self.open) = (output.clone(), None);
                }
                let usage = &response["usage"];
                self.usage =
                    Usage::from_totals(&usage["input_tokens"], &usage["input_tokens_details"], &usage["output_tokens"]);
                self.stop = Some(match text(&response["incomplete_details"]["reason"]) {
                    "" => Stop::Finished,
                    "content_filter" => Stop::Refused("its content filter stopped the reply".into()),
                    _ => Stop::TokenLimit,
                });
                return Ok(Flow::Done);
            }
            "" | "created" | "in_progress" | "queued" => return Ok(Flow::Ping),
            _ => {}
        }
        Ok(Flow::Progress)
    }

    fn finish(self: Box<Self>, origin: &str) -> Result<Reply, Error> {
        let stop = self.stop.ok_or_else(Error::ended_early)?;
        let unfinished = self.open.and_then(|item| match text(&item["type"]) {
            "message" => Some(json!({"type": "message", "content": [{"text": self.open_text}]})),
            "function_call" => Some(item),
            _ => None,
        });
        let blocks = self.items.into_iter().chain(unfinished).filter_map(|item| block(&item, origin));
        Ok(Reply::new(blocks.collect(), stop, self.usage))
    }
}

fn block(item: &Value, origin: &str) -> Option<Block> {
    let texts = |list: &str| {
        let parts = item[list].as_array().into_iter().flatten();
        parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())).collect::<Vec<_>>()
    };
    let field = |name: &str| text(&item[name]).to_owned();
    let mut fields: Map<String, Value> = item.as_object()?.clone();
    let kind = match text(&item["type"]) {
        "message" => BlockKind::Text(texts("content").concat()),
        "function_call" => {
            BlockKind::Call(ToolCall { id: field("call_id"), name: field("name"), arguments: field("arguments") })
        }
        "reasoning" => BlockKind::Reasoning([texts("summary"), texts("content")].concat().join("\n\n")),
        _ => return None,
    };
    match kind {
        // With nothing stored, a bare id would point at nothing.
        BlockKind::Reasoning(_) if field("encrypted_content").is_empty() && texts("content").is_empty() => {
            fields.clear()
        }
        BlockKind::Reasoning(_) => {}
        _ => fields
            .retain(|name, _| !["type", "role", "content", "call_id", "name", "arguments"].contains(&name.as_str())),
    }
    Some(Block { kind, replay: (!fields.is_empty()).then(|| Replay { origin: origin.into(), fields }) })
}
