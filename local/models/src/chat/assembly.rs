//! From the chunks of Chat Completions to a reply.

use serde_json::{Map, Value, json};

use crate::{
    Block, BlockKind, Delta, Error, ErrorKind, Replay, Reply, Stop, ToolCall, Usage,
    json::{list, text},
    reply::{Assembler, Flow},
};

/// Servers disagree on the name. Each gets back the one that it used.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// Where a reply keeps reasoning that came as a part of `content`, as Mistral's does.
pub const THINKING_PART: &str = "thinking_part";

#[derive(Default)]
pub struct Assembly {
    said: String,
    thought: String,
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
    /// Without its text, which is in `thought`.
    thinking_part: Option<Value>,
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
            let so_far = &open.call.arguments;
            let is_whole = || so_far.trim_end().ends_with('}') && serde_json::from_str::<Value>(so_far).is_ok();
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

    fn add_text(&mut self, piece: &str, report: &mut dyn FnMut(Delta)) {
        self.said += piece;
        report(Delta::Text(piece.into()));
    }

    fn add_thought(&mut self, piece: &str, report: &mut dyn FnMut(Delta)) {
        self.thought += piece;
        report(Delta::Reasoning(piece.into()));
    }

    fn add_part(&mut self, part: &Value, report: &mut dyn FnMut(Delta)) {
        if part["type"] != "thinking" {
            return self.add_text(text(&part["text"]), report);
        }
        for piece in list(&part["thinking"]) {
            self.add_thought(text(&piece["text"]), report);
        }
        let whole = self.thinking_part.get_or_insert_with(|| json!({"type": "thinking"}));
        if part["signature"].is_string() {
            whole["signature"] = part["signature"].clone();
        }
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
        let choice = &event["choices"][0];
        let delta = &choice["delta"];
        let mut flow = Flow::Ping;
        if let Some(usage) = [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
            self.usage = count(usage);
        }
        if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !text(&delta[field]).is_empty()) {
            self.reasoning_field = Some(field);
            self.add_thought(text(&delta[field]), report);
            flow = Flow::Progress;
        }
        for piece in [text(&delta["content"]), text(&delta["refusal"])].into_iter().filter(|piece| !piece.is_empty()) {
            self.add_text(piece, report);
            flow = Flow::Progress;
        }
        for part in list(&delta["content"]) {
            self.add_part(part, report);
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
        // Gemini puts its own reason after a colon.
        let reason = text(&choice["finish_reason"]);
        self.stop = match reason.split(':').next().unwrap_or_default() {
            "" => return Ok(flow),
            "length" | "model_length" => Some(Stop::TokenLimit),
            "content_filter" => Some(Stop::Refused(format!("its content filter stopped the reply ({reason})"))),
            "error" if choice["error"].is_object() => return Err(Error::from_provider(200, &choice.to_string())),
            "error" | "insufficient_system_resource" | "function_call_filter" => {
                return Err(ErrorKind::Transient.because(format!("the provider broke off the reply ({reason})")));
            }
            _ => Some(Stop::Finished),
        };
        Ok(Flow::Progress)
    }

    fn finish(self: Box<Self>, origin: &str) -> Result<Reply, Error> {
        let Self { said, thought, reasoning_field, reasoning_details, thinking_part, calls, stop, usage } = *self;
        let stop = stop.ok_or_else(Error::ended_early)?;
        let replay =
            |fields: Map<String, Value>| (!fields.is_empty()).then(|| Replay { origin: origin.into(), fields });
        let details = (!reasoning_details.is_empty()).then(|| ("reasoning_details".into(), reasoning_details.into()));
        let part = thinking_part.map(|mut part| {
            part["thinking"] = json!([{"type": "text", "text": thought}]);
            (THINKING_PART.into(), part)
        });
        let field = reasoning_field.map(|field| (field.into(), thought.as_str().into()));
        let reasoning = field.into_iter().chain(details).chain(part);

        let mut blocks = Vec::new();
        blocks.extend(
            replay(reasoning.collect())
                .map(|replay| Block { kind: BlockKind::Reasoning(thought), replay: Some(replay) }),
        );
        blocks.push(Block { kind: BlockKind::Text(said), replay: None });
        blocks.extend(
            calls.into_iter().map(|open| Block { kind: BlockKind::Call(open.call), replay: replay(open.extras) }),
        );
        Ok(Reply::new(blocks, stop, usage))
    }
}

/// Gemini and xAI count reasoning in the total, but not in the completion.
fn count(counted: &Value) -> Usage {
    let mut usage =
        Usage::from_totals(&counted["prompt_tokens"], &counted["prompt_tokens_details"], &counted["completion_tokens"]);
    let total = counted["total_tokens"].as_u64().unwrap_or(0);
    usage.output = usage.output.max(total.saturating_sub(usage.prompt()));
    usage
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
