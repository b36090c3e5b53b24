//! The request to a model: a pure function of the timeline, the settings and the model.

use mework_models::{Block, BlockKind, Content, Message, Model, Request, ToolCall, ToolResult};

use super::{
    Record,
    timeline::{CallResult, Entry, Item},
};
use crate::{prompts, tools};

pub fn build(record: &Record, timeline: &[Entry], model: &Model) -> Request {
    let opening = timeline
        .iter()
        .map_while(|entry| if let Item::System { text } = &entry.item { Some(text.trim()) } else { None });
    let opening: Vec<&str> = opening.collect();
    let visible = |content: &Content| match model.vision {
        false if !content.images.is_empty() => format!("{}\n(This model can't see images.)", content.text).into(),
        _ => content.clone(),
    };

    let (mut messages, mut group) = (Vec::new(), None);
    for entry in &timeline[opening.len()..] {
        let (kind, replay, result) = match &entry.item {
            Item::System { text } => {
                messages.push(Message::System(text.clone()));
                continue;
            }
            Item::User(content) => {
                messages.push(Message::User(visible(content)));
                continue;
            }
            Item::Reasoning { text, replay } => (BlockKind::Reasoning(text.clone()), replay, None),
            Item::Reply { text, replay } => (BlockKind::Text(text.clone()), replay, None),
            Item::ToolCall(call) => {
                let result = call.result.clone().unwrap_or_else(|| CallResult::error(prompts::MAY_HAVE_RUN));
                (BlockKind::Call(call.call.clone()), &call.replay, Some((call.call.id.clone(), result)))
            }
            Item::Notice { text } => {
                let call =
                    ToolCall { id: format!("box_{}", entry.id), name: tools::BOX.into(), arguments: "{}".into() };
                (BlockKind::Call(call.clone()), &None, Some((call.id, CallResult::ok(text))))
            }
        };
        // Two assistant messages in a row are one: some servers insist that roles alternate.
        let is_same_reply = group.replace(entry.group) == Some(entry.group);
        if !matches!(messages.last(), Some(Message::Assistant { results, .. }) if is_same_reply || results.is_empty()) {
            messages.push(Message::Assistant { blocks: Vec::new(), results: Vec::new() });
        }
        if let Some(Message::Assistant { blocks, results }) = messages.last_mut() {
            blocks.push(Block { kind, replay: replay.clone() });
            results.extend(result.map(|(call_id, result)| ToolResult {
                call_id,
                content: visible(&result.content),
                is_error: result.is_error,
            }));
        }
    }
    Request {
        model: model.clone(),
        system: (!opening.is_empty()).then(|| opening.join("\n\n")),
        messages,
        tools: tools::enabled(&record.settings).map(|tool| tool.spec(record.workspaces.len())).collect(),
        effort: record.settings.effort,
        cache_key: record.id.to_string(),
    }
}
