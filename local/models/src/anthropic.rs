//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{
    Adjustment, Block, BlockKind, Content, Delta, Effort, Error, FILLER, Message, Model, Replay, Reply, Request, Stop,
    ToolCall, ToolSpec, Usage,
    json::{object, text},
    message::{as_user_text, framed_notice},
    reply::{Assembler, Flow},
};

/// The protocol demands a limit, and every current model allows this much.
const DEFAULT_MAX_OUTPUT: u64 = 16_384;
/// The oldest models allow this much.
const SHORT_MAX_OUTPUT: u64 = 4_096;

pub fn body(request: &Request, origin: &str) -> Value {
    let model = &request.model;
    let marker =
        if model.wants_hour_cache() { json!({"type": "ephemeral", "ttl": "1h"}) } else { json!({"type": "ephemeral"}) };
    let mut turns = turns(request, origin);
    // The end of this request, to write the cache, and the end of the one before, to find it.
    let marks_the_cache = !model.needs(Adjustment::NoCacheMarkers);
    for (_, blocks) in turns.iter_mut().rev().filter(|(role, _)| marks_the_cache && *role == "user").take(2) {
        blocks.last_mut().into_iter().for_each(|block| block["cache_control"] = marker.clone());
    }

    let fitting = DEFAULT_MAX_OUTPUT.min(model.context_window.map_or(u64::MAX, |window| window / 4));
    let ceiling = if model.needs(Adjustment::ShortReplies) { SHORT_MAX_OUTPUT } else { u64::MAX };
    let max_tokens = model.max_output.unwrap_or(fitting).min(ceiling);
    let mut body = json!({"model": model.id, "max_tokens": max_tokens, "stream": true});
    if request.sent_effort() != Some(Effort::None) && model.reasoning {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        if binds_thinking(model) {
            // Thinking is bound to all that came before it. By default, a request whose history was edited is refused.
            body["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
        }
    }
    if let Some(effort) = request.sent_effort() {
        let lowest = matches!(effort, Effort::None | Effort::Minimal);
        body["output_config"] = json!({"effort": if lowest { Effort::Low } else { effort }});
    }
    let declare = |tool| declare(tool, model);
    let deferred = request.added_tools().filter(|_| model.mid_conversation_tools).map(|tool| {
        let mut declared = declare(tool);
        declared["defer_loading"] = true.into();
        declared
    });
    let tools: Vec<Value> = request.declared_tools(model.mid_conversation_tools).map(declare).chain(deferred).collect();
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    if let Some(system) = &request.system {
        body["system"] = json!([{"type": "text", "text": system}]);
        if marks_the_cache {
            body["system"][0]["cache_control"] = marker;
        }
    }
    body["messages"] =
        turns.into_iter().map(|(role, blocks)| object([("role", role.into()), ("content", blocks.into())])).collect();
    body
}

/// The beta features that the request needs.
pub fn betas(request: &Request) -> impl Iterator<Item = &'static str> {
    let appends = request.model.mid_conversation_tools && request.added_tools().next().is_some();
    let needed = [
        (binds_thinking(&request.model), "thinking-binding-controls-2026-08-01"),
        (appends, "mid-conversation-tool-changes-2026-07-01"),
    ];
    needed.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name))
}

fn binds_thinking(model: &Model) -> bool {
    model.reasoning && !model.needs(Adjustment::NoBetas)
}

fn declare(tool: &ToolSpec, model: &Model) -> Value {
    let mut declared = json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters});
    // Otherwise a long argument is held back until it is whole, which looks like a stream that has stalled.
    if !model.needs(Adjustment::NoEagerInput) {
        declared["eager_input_streaming"] = true.into();
    }
    declared
}

/// User and assistant alternate, and no turn is empty. A system turn may only stand between the two, in that order.
#[derive(Default)]
struct Turns {
    turns: Vec<(&'static str, Vec<Value>)>,
    waiting_system: Vec<Value>,
}

impl Turns {
    fn add(&mut self, role: &'static str, blocks: Vec<Value>) {
        if blocks.is_empty() {
            return;
        }
        if role == "assistant" {
            self.place_system();
        }
        match self.turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => self.turns.push((role, blocks)),
        }
    }

    fn place_system(&mut self) {
        if !self.waiting_system.is_empty() {
            if self.turns.last().is_none_or(|(role, _)| *role != "user") {
                self.turns.push(("user", content(&FILLER.into())));
            }
            self.turns.push(("system", std::mem::take(&mut self.waiting_system)));
        }
    }
}

fn turns(request: &Request, origin: &str) -> Vec<(&'static str, Vec<Value>)> {
    let (mut turns, takes_system) = (Turns::default(), request.model.mid_conversation_tools);
    for message in &request.messages {
        match message {
            Message::System(system) if takes_system => turns.waiting_system.extend(content(&system.as_str().into())),
            Message::System(system) => turns.add("user", content(&as_user_text(system).into())),
            Message::Tools(tools) => {
                turns.waiting_system.extend(tools.iter().filter(|_| takes_system).map(
                    |tool| json!({"type": "tool_addition", "tool": {"type": "tool_reference", "name": tool.name}}),
                ))
            }
            Message::User(said) => turns.add("user", content(said)),
            Message::Notice(text) => turns.add("user", content(&framed_notice(text).into())),
            Message::Assistant { blocks, results } => {
                // A turn may not end in thinking.
                let said = blocks.iter().rposition(|block| !matches!(block.kind, BlockKind::Reasoning(_)));
                let blocks = &blocks[..said.map_or(0, |last| last + 1)];
                turns.add("assistant", blocks.iter().filter_map(|block| replay(block, origin)).collect());
                let results = results.iter().map(|result| {
                    let (id, content) = (call_id(&result.call_id), content(&result.content));
                    object([
                        ("type", "tool_result".into()),
                        ("tool_use_id", id.into()),
                        ("content", content.into()),
                        ("is_error", result.is_error.into()),
                    ])
                });
                turns.add("user", results.collect());
            }
        }
    }
    turns.place_system();
    turns.turns
}

fn content(content: &Content) -> Vec<Value> {
    let text = (!content.text.trim().is_empty()).then(|| json!({"type": "text", "text": content.text}));
    let images = content.images.iter().map(|image| {
        json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type(), "data": image.data()}})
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

/// A count that is left out stays as it is.
pub fn count(Usage { input, output, cache_read, cache_write }: &mut Usage, usage: &Value) {
    for (count, name) in [
        (input, "input_tokens"),
        (output, "output_tokens"),
        (cache_read, "cache_read_input_tokens"),
        (cache_write, "cache_creation_input_tokens"),
    ] {
        *count = usage[name].as_u64().unwrap_or(*count);
    }
}

fn reason_for_refusal(details: &Value) -> String {
    match (text(&details["explanation"]), text(&details["category"])) {
        (reason, "") | ("", reason) => reason.into(),
        (explanation, category) => format!("{} ({category})", explanation.trim_end_matches('.')),
    }
}

impl Assembler for Assembly {
    fn event(&mut self, event: Value, report: &mut dyn FnMut(Delta)) -> Result<Flow, Error> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => {
                count(&mut self.usage, &event["message"]["usage"]);
                return Ok(Flow::Ping);
            }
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
                count(&mut self.usage, &event["usage"]);
                self.stop = Some(match text(&event["delta"]["stop_reason"]) {
                    "max_tokens" | "model_context_window_exceeded" => Stop::TokenLimit,
                    "refusal" => Stop::Refused(reason_for_refusal(&event["delta"]["stop_details"])),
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
        Ok(Reply::new(blocks.collect(), stop, self.usage))
    }
}
