//! A reply as each protocol streams it.

use serde_json::{Value, json};

use crate::{Reply, protocols::seal};

/// A word at a time, so that clients must put pieces together.
fn pieces(text: &str) -> Vec<&str> {
    if text.len() > 2_000 { vec![text] } else { text.split_inclusive([' ', ':']).collect() }
}

fn prompt_tokens(reply: &Reply) -> u64 {
    reply.prompt_tokens.unwrap_or(100)
}

pub fn message_events(reply: &Reply) -> Vec<Value> {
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

    let usage = json!({"input_tokens": prompt_tokens(reply) - 40, "cache_read_input_tokens": 40, "output_tokens": 1});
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
pub fn chat_events(reply: &Reply) -> Vec<Value> {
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
        json!({"choices": [], "usage": {"prompt_tokens": prompt_tokens(reply), "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}}}),
    ];
    deltas
        .into_iter()
        .map(|delta| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
        .chain(ending)
        .collect()
}

pub fn response_events(reply: &Reply) -> Vec<Value> {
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

    let (mut events, mut output) =
        (vec![json!({"type": "response.created", "response": {"id": "response"}})], Vec::new());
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
    let mut response = json!({"id": "response", "output": output, "usage": {"input_tokens": prompt_tokens(reply), "output_tokens": 10, "total_tokens": prompt_tokens(reply) + 10, "input_tokens_details": {"cached_tokens": 40}}});
    response["incomplete_details"] = reply.hits_token_limit.then(|| json!({"reason": "max_output_tokens"})).into();
    events.push(json!({"type": if reply.hits_token_limit { "response.incomplete" } else { "response.completed" }, "response": response}));
    events
}
