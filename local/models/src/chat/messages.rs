//! A history as the messages of Chat Completions, in an order and a form that the model's server takes.

use serde_json::{Map, Value, json};

use super::assembly::THINKING_PART;
use crate::{
    Adjustment, Block, BlockKind, Content, Message, Model, Request, ToolResult,
    json::{object, with_fields},
    message::{as_user_text, framed_notice, sendable_id, without_notice_tags},
};

/// Google's stand-in for the signature of a call that Gemini did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";
/// What the model is made to have said, where a user may not speak right after a tool.
const BRIDGE: &str = "I have the results.";

pub fn of(request: &Request, origin: &str) -> Vec<Value> {
    let system = request.system.iter().map(|system| json!({"role": "system", "content": system}));
    let mut writer = Writer { model: &request.model, origin, messages: system.collect() };
    for message in &request.messages {
        match message {
            Message::System(system) => writer.user(&as_user_text(system).into()),
            Message::Tools(_) => {}
            Message::User(said) => writer.user(said),
            Message::Notice(text) => writer.notice(text),
            Message::Assistant { blocks, results } => {
                writer.assistant(blocks);
                writer.results(results);
            }
        }
    }
    writer.messages
}

struct Writer<'a> {
    model: &'a Model,
    origin: &'a str,
    messages: Vec<Value>,
}

impl Writer<'_> {
    fn last_is(&self, role: &str) -> bool {
        self.messages.last().is_some_and(|last| last["role"] == role)
    }

    fn keeps_user_from_tool(&self) -> bool {
        self.model.needs(Adjustment::NoUserAfterTool) || self.model.needs(Adjustment::AlternatingRoles)
    }

    fn user(&mut self, said: &Content) {
        if self.last_is("tool") && self.keeps_user_from_tool() {
            self.assistant(&[Block { kind: BlockKind::Text(BRIDGE.into()), replay: None }]);
        }
        if self.last_is("user") && self.model.needs(Adjustment::AlternatingRoles) {
            return self.add_to_last(said);
        }
        let content = if said.images.is_empty() { said.text.as_str().into() } else { Value::from(parts(said)) };
        self.messages.push(json!({"role": "user", "content": content}));
    }

    fn notice(&mut self, text: &str) {
        let notice = framed_notice(text).into();
        if self.last_is("tool") && self.keeps_user_from_tool() { self.add_to_last(&notice) } else { self.user(&notice) }
    }

    fn add_to_last(&mut self, more: &Content) {
        let Some(last) = self.messages.last_mut() else { return };
        match &mut last["content"] {
            Value::String(text) if more.images.is_empty() => *text += &format!("\n\n{}", more.text),
            Value::Array(earlier) => earlier.extend(parts(more)),
            text => {
                let earlier = json!({"type": "text", "text": text.take()});
                *text = [earlier].into_iter().chain(parts(more)).collect();
            }
        }
    }

    fn assistant(&mut self, blocks: &[Block]) {
        let mut said = String::new();
        let mut calls = Vec::new();
        let mut reasoning = Map::new();
        for block in blocks {
            let replay = block.replay_for(self.origin).cloned().unwrap_or_default();
            match &block.kind {
                BlockKind::Text(text) => said += text,
                BlockKind::Reasoning(_) => reasoning.extend(replay),
                BlockKind::Call(call) => {
                    let id = sendable_id(&call.id, self.model);
                    let function = json!({"name": call.name, "arguments": call.valid_arguments()});
                    calls.push(with_fields(json!({"id": id, "type": "function", "function": function}), replay));
                }
            }
        }
        if calls.is_empty() && said.is_empty() {
            return;
        }
        // Gemini signs only the first call of a reply.
        if let Some(first) = calls.first_mut()
            && self.model.needs(Adjustment::SignedCalls)
            && first.get("extra_content").is_none()
        {
            first["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
        if self.model.needs(Adjustment::ReasoningInEveryReply) {
            reasoning.entry("reasoning_content").or_insert(" ".into());
        }
        let said = Some(said).filter(|said| !said.is_empty());
        let content = match reasoning.shift_remove(THINKING_PART) {
            Some(part) => [part].into_iter().chain(said.map(|text| json!({"type": "text", "text": text}))).collect(),
            None => Value::from(said),
        };
        let mut message = json!({"role": "assistant", "content": content});
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        self.messages.push(with_fields(message, reasoning));
    }

    /// A tool's message can't hold an image, so images follow in a user's.
    fn results(&mut self, results: &[ToolResult]) {
        for ToolResult { call_id, content, .. } in results {
            // Where notices are added to results, a file must not be able to pose as one.
            let text =
                if self.keeps_user_from_tool() { without_notice_tags(&content.text) } else { content.text.clone() };
            let id = sendable_id(call_id, self.model);
            self.messages.push(object([
                ("role", "tool".into()),
                ("tool_call_id", id.into()),
                ("content", text.into()),
            ]));
        }
        let images: Vec<_> = results.iter().flat_map(|result| result.content.images.clone()).collect();
        if !images.is_empty() {
            self.user(&Content { text: "The images from the results above, in order:".into(), images });
        }
    }
}

fn parts(content: &Content) -> Vec<Value> {
    let images =
        content.images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
    [json!({"type": "text", "text": content.text})].into_iter().chain(images).collect()
}
