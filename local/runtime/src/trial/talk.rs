//! A conversation that is kept only in memory. Its requests are built as a real one's are, and its tools do nothing.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use mework_conversation::request;
use mework_models::{
    Adjusted, Block, BlockKind, Client, Content, Error, Model, NoImages, Reply, Request, ToolCall, ToolSpec, Usage,
};
use mework_protocol::{
    costs::Spent,
    timeline::{CallEntry, CallResult, Entry, Item},
    words,
};
use mework_shared::Id;
use serde_json::json;

use crate::model_line::ModelLine;

pub const LOOKUP: &str = "lookup";
pub const COUNT: &str = "count";
const SYSTEM: &str = "This is a test of the connection to you. Do exactly as you are asked, and be brief.";
const RESULT: &str = "The value is 4711.";
/// For one message.
const MOST_ROUNDS: usize = 3;

pub struct Talk<'a> {
    client: &'a Client,
    line: &'a ModelLine,
    cache_key: String,
    timeline: Vec<Arc<Entry>>,
    tools: Vec<ToolSpec>,
    next_entry: u32,
    adjusted: Vec<Adjusted>,
    requests: u64,
    usage: Usage,
    usd: Option<f64>,
}

/// All that a model did about one message.
pub struct Heard {
    pub text: String,
    /// For each reply, the tools that it called.
    pub calls: Vec<Vec<String>>,
    pub took: Duration,
}

impl<'a> Talk<'a> {
    pub fn new(client: &'a Client, line: &'a ModelLine) -> Self {
        Self {
            client,
            line,
            cache_key: Id::random().to_string(),
            timeline: Vec::new(),
            tools: Vec::new(),
            next_entry: 1,
            adjusted: Vec::new(),
            requests: 0,
            usage: Usage::default(),
            usd: None,
        }
    }

    /// With the adjustments of the step so far.
    pub fn model(&self) -> Model {
        let mut model = self.line.model();
        for adjusted in &self.adjusted {
            model.adjust(adjusted.adjustment);
        }
        model
    }

    pub fn is_local(&self) -> bool {
        self.line.is_local()
    }

    pub fn timeline(&self) -> &[Arc<Entry>] {
        &self.timeline
    }

    pub fn replace_timeline(&mut self, timeline: Vec<Arc<Entry>>) {
        self.timeline = timeline;
    }

    pub fn take_adjusted(&mut self) -> Vec<Adjusted> {
        std::mem::take(&mut self.adjusted)
    }

    pub fn cached_tokens(&self) -> u64 {
        self.usage.cache_read
    }

    pub fn cost(&self) -> String {
        let price = self.usd.map_or("at a price that is unknown".into(), words::dollars);
        let requests = words::count(self.requests, "request");
        format!("{requests}, {} tokens in and {} out, {price}", self.usage.prompt(), self.usage.output)
    }

    pub fn offer(&mut self, tool: &str) {
        let parameters = json!({"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]});
        self.tools.push(ToolSpec { name: tool.into(), description: format!("Gives the {tool} of a key."), parameters });
    }

    pub fn withdraw_tools(&mut self) {
        self.tools.clear();
    }

    pub fn add(&mut self, item: Item) {
        self.add_to_group(self.next_entry, item);
    }

    fn add_to_group(&mut self, group: u32, item: Item) {
        self.timeline.push(Arc::new(Entry { id: self.next_entry, group, by_hand: false, item }));
        self.next_entry += 1;
    }

    pub fn add_written_call(&mut self, key: &str) {
        let call = ToolCall { id: "written_1".into(), name: LOOKUP.into(), arguments: json!({"key": key}).to_string() };
        let entry = CallEntry { call, result: Some(CallResult::ok(RESULT)), ..CallEntry::default() };
        self.add(Item::ToolCall(Box::new(entry)));
    }

    pub fn reword_first_message(&mut self, text: &str) {
        if let Some(first) = self.timeline.first_mut() {
            Arc::make_mut(first).item = Item::User(text.into());
        }
    }

    pub async fn say(&mut self, content: Content) -> Result<Heard, Error> {
        self.add(Item::User(content));
        self.listen().await
    }

    /// Answers the model's calls until it makes no more.
    pub async fn listen(&mut self) -> Result<Heard, Error> {
        let began = Instant::now();
        let mut heard = Heard { text: String::new(), calls: Vec::new(), took: Duration::ZERO };
        for _ in 0..MOST_ROUNDS {
            let blocks = self.ask().await?.blocks;
            let calls = self.keep(blocks, &mut heard.text);
            if calls.is_empty() {
                break;
            }
            heard.calls.push(calls);
        }
        Ok(Heard { took: began.elapsed(), ..heard })
    }

    async fn ask(&mut self) -> Result<Reply, Error> {
        let endpoint = self.line.endpoint();
        let model = self.model();
        let history = request::history(&self.timeline, self.tools.clone(), &model, endpoint.protocol);
        let mut request = Request {
            model,
            system: Some(SYSTEM.into()),
            messages: history.messages,
            tools: history.declared,
            effort: None,
            cache_key: self.cache_key.clone(),
        };
        let mut reply = self.client.complete(&endpoint, &mut request, Arc::new(NoImages), drop).await?;
        self.adjusted.append(&mut reply.adjusted);
        self.requests += 1;
        Spent { usage: reply.usage, usd: request.model.cost(reply.usage) }.add_to(&mut self.usage, &mut self.usd);
        Ok(reply)
    }

    /// Gives the tools that the reply calls.
    fn keep(&mut self, blocks: Vec<Block>, said: &mut String) -> Vec<String> {
        let group = self.next_entry;
        let mut calls = Vec::new();
        for Block { kind, replay } in blocks {
            let item = match kind {
                BlockKind::Text(text) if text.trim().is_empty() => continue,
                BlockKind::Text(text) => {
                    *said += &text;
                    Item::Reply { text, replay }
                }
                BlockKind::Reasoning(text) => Item::Reasoning { text, replay },
                BlockKind::Call(mut call) => {
                    let has_its_id =
                        |entry: &Arc<Entry>| matches!(&entry.item, Item::ToolCall(other) if other.call.id == call.id);
                    if call.id.is_empty() || self.timeline.iter().any(has_its_id) {
                        call.id = format!("call_{}", self.next_entry);
                    }
                    calls.push(call.name.clone());
                    let result = Some(CallResult::ok(RESULT));
                    Item::ToolCall(Box::new(CallEntry { call, replay, result, ..CallEntry::default() }))
                }
            };
            self.add_to_group(group, item);
        }
        calls
    }
}
