//! The three protocols from the server's side: what they stream, and what they refuse.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    Reply, Vendor,
    streams::{chat_events, message_events, response_events},
};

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

pub(crate) use require;

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text among a list of parts.
pub(crate) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).iter().filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

/// Stands for a vendor's signature: it fits only the exact text.
pub fn seal(reasoning: &str) -> String {
    format!("sealed:{}", reasoning.chars().rev().collect::<String>())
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

    pub(crate) fn offered(self, body: &Value) -> Vec<String> {
        let declared = list(&body["tools"]).iter().filter(|tool| tool["defer_loading"] != true);
        let added = self.history(body).iter().flat_map(|item| {
            let references = list(&item["content"]).iter().filter(|block| block["type"] == "tool_addition");
            references.map(|block| &block["tool"]).chain(list(&item["tools"]))
        });
        declared.chain(added).map(|tool| text(&tool.get("function").unwrap_or(tool)["name"])).collect()
    }

    /// What a provider caches of a request, piece by piece: the declared tools, the system prompt, and then each part of
    /// each message. Cache markers and deferred declarations are no part of it.
    pub fn cached(self, body: &Value) -> Vec<Value> {
        let tools = list(&body["tools"]).iter().filter(|tool| tool["defer_loading"] != true).cloned().collect();
        let mut pieces = vec![tools, json!([text(&body["system"]), body["instructions"]])];
        for item in self.history(body) {
            match self {
                Self::Anthropic => pieces.extend(list(&item["content"]).iter().map(|block| {
                    let mut block = block.as_object().unwrap().clone();
                    block.shift_remove("cache_control");
                    json!([item["role"], block])
                })),
                _ => pieces.push(item.clone()),
            }
        }
        pieces
    }

    /// Returns the tool results and the notices.
    pub(crate) fn check(self, path: &str, betas: &str, body: &Value) -> Result<Vec<String>, String> {
        require!(
            path == ["/v1/messages", "/v1/chat/completions", "/v1/responses"][self as usize],
            "there is nothing at {path}"
        );
        require!(body["stream"].is_boolean() && body["model"].is_string(), "stream or model is missing");
        if body["stream"] == false {
            let is_the_vendors = |tool: &Value| text(&tool["type"]).starts_with("web_");
            require!(
                matches!(list(&body["tools"]), [tool] if is_the_vendors(tool)),
                "only a use of the web is not streamed"
            );
            return Ok(Vec::new());
        }
        let mut pairing = Pairing::default();
        match self {
            Self::Anthropic => check_messages(body, betas, &mut pairing)?,
            Self::Chat => check_chat(self.history(body), &mut pairing)?,
            Self::Responses => check_responses(self.history(body), &mut pairing)?,
        }
        pairing.settled()?;
        let offered = self.offered(body);
        require!(offered.iter().collect::<HashSet<_>>().len() == offered.len(), "a tool is offered twice: {offered:?}");
        let mut spoken =
            self.history(body).iter().filter(|item| !["system", "developer"].contains(&&*text(&item["role"])));
        require!(spoken.clone().next().is_some_and(|first| first["role"] == "user"), "the user doesn't speak first");
        let last = spoken.next_back().ok_or("the history is empty")?;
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
    pub(crate) fn events(self, reply: &Reply, vendor: Option<Vendor>) -> Vec<String> {
        let mut events = match self {
            Self::Anthropic => message_events(reply),
            Self::Chat => chat_events(reply),
            Self::Responses => response_events(reply),
        };
        if let Some(vendor) = vendor {
            events.iter_mut().for_each(|event| vendor.restyle(reply, event));
        }
        events
            .into_iter()
            .map(|event| self.frame(event))
            .chain((self == Self::Chat).then(|| "data: [DONE]\n\n".into()))
            .collect()
    }

    pub(crate) fn frame(self, event: Value) -> String {
        if self == Self::Chat {
            format!("data: {event}\n\n")
        } else {
            format!("event: {}\ndata: {event}\n\n", text(&event["type"]))
        }
    }
}

fn check_messages(body: &Value, betas: &str, pairing: &mut Pairing) -> Result<(), String> {
    require!(body["max_tokens"].is_u64(), "max_tokens is missing");
    require!(body.to_string().matches("\"cache_control\":").count() <= 4, "there are over four cache markers");
    let binds = body["thinking"]["block_binding"].is_object();
    require!(!binds || betas.contains("thinking-binding-controls"), "block_binding needs its beta");
    let mut before = "assistant".to_owned();
    for (at, message) in list(&body["messages"]).iter().enumerate() {
        let role = text(&message["role"]);
        let fits =
            matches!((&*before, &*role), ("assistant", "user") | ("user", "system") | ("user" | "system", "assistant"));
        require!(fits, "message {at} is the {role}'s, after the {before}'s");
        before.clone_from(&role);
        let blocks = list(&message["content"]);
        require!(
            blocks.last().is_some_and(|last| last["type"] != "thinking"),
            "message {at} is empty, or ends in thinking"
        );
        for block in blocks {
            match text(&block["type"]).as_str() {
                "tool_result" => pairing.result(&block["tool_use_id"], &block["content"])?,
                _ if role != "assistant" && pairing.settled().is_err() => return pairing.settled(),
                "tool_addition" => {
                    let is_it = |tool: &Value| tool["name"] == block["tool"]["name"] && tool["defer_loading"] == true;
                    require!(
                        role == "system" && list(&body["tools"]).iter().any(is_it),
                        "{block} adds no deferred tool"
                    );
                    require!(betas.contains("mid-conversation-tool-changes"), "tool_addition needs its beta");
                }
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
        let said = text(&message["content"]);
        let notice = said.strip_prefix("<mework-notice>\n").and_then(|rest| rest.strip_suffix("\n</mework-notice>"));
        pairing.results.extend(notice.map(str::to_owned));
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
        // Only the items of a reply that had reasoning may keep their ids.
        let reply = items[..at].iter().rev().take_while(|earlier| earlier["id"].is_string());
        let follows_reasoning =
            item["type"] == "reasoning" || reply.into_iter().any(|earlier| earlier["type"] == "reasoning");
        let is_the_models = item["role"] == "assistant" || item["type"] == "function_call";
        require!(item["id"].is_null() || follows_reasoning || !is_the_models, "item {at} lacks its reasoning item");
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
