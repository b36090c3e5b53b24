//! The history of a request: a pure function of the timeline, the tools and the model. Whatever the timeline holds, a
//! provider accepts the result.

use std::{collections::HashMap, sync::Arc};

use mework_models::{Block, BlockKind, Content, FILLER, Message, Model, Protocol, ToolCall, ToolResult, ToolSpec};
use mework_protocol::timeline::{CallResult, Entry, Item, Topic};

use crate::{known_tools, prompts};

pub struct History {
    /// The system prompts at the very top.
    pub opening: Vec<String>,
    /// The tools that no message adds.
    pub declared: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

/// For each tool that was ever appended, the entry that last did so. Only that one counts.
pub fn additions(timeline: &[Arc<Entry>]) -> HashMap<&str, u32> {
    let mut additions = HashMap::new();
    for entry in timeline {
        if let Item::ToolsAdded { tools } = &entry.item {
            additions.extend(tools.iter().map(|name| (name.as_str(), entry.id)));
        }
    }
    additions
}

pub fn history(timeline: &[Arc<Entry>], tools: Vec<ToolSpec>, model: &Model, protocol: Protocol) -> History {
    let takes_system = protocol.takes_system_messages(model);
    let opening = timeline.iter().map_while(|entry| match &entry.item {
        Item::System { text } => Some(text.trim().to_owned()),
        _ => None,
    });
    let (opening, additions): (Vec<_>, _) = (opening.collect(), additions(timeline));
    let (mut appended, declared): (Vec<_>, Vec<_>) =
        tools.into_iter().partition(|tool| additions.contains_key(&*tool.name));

    let mut builder = Builder { messages: Vec::new(), group: None, has_user: false, model };
    for entry in &timeline[opening.len()..] {
        builder.enter(entry.group);
        match &entry.item {
            Item::Hook(_) => {}
            // The user's wording may have removed it.
            Item::System { text } | Item::Notice { text, .. } if text.trim().is_empty() => {}
            Item::System { text } => builder.messages.push(Message::System(text.clone())),
            Item::Notice { text, topic: Some(Topic::PlanOn | Topic::PlanOff), .. } if takes_system => {
                builder.messages.push(Message::System(text.clone()));
            }
            Item::ToolsAdded { .. } => {
                let tools: Vec<_> = appended.extract_if(.., |tool| additions[&*tool.name] == entry.id).collect();
                builder.messages.extend((!tools.is_empty()).then_some(Message::Tools(tools)));
            }
            Item::User(content) => builder.user(content),
            // No provider takes reasoning that it didn't sign, so a person's goes as text.
            Item::Reasoning { text, .. } if entry.by_hand => {
                builder.block(entry, BlockKind::Text(format!("<reasoning>\n{text}\n</reasoning>\n")), None);
            }
            Item::Reasoning { text, .. } => builder.block(entry, BlockKind::Reasoning(text.clone()), None),
            Item::Reply { text, .. } => builder.block(entry, BlockKind::Text(text.clone()), None),
            Item::ToolCall(call) => {
                let unknown = || CallResult::error(prompts::MAY_HAVE_RUN);
                builder.call(entry, call.call.clone(), &call.result.clone().unwrap_or_else(unknown));
            }
            Item::Notice { text, .. } if !protocol.takes_notices_as_calls() => builder.notice(text),
            Item::Notice { text, .. } => {
                let call =
                    ToolCall { id: format!("box_{}", entry.id), name: known_tools::BOX.into(), arguments: "{}".into() };
                builder.call(entry, call, &CallResult::ok(text));
            }
        }
        builder.group = Some(entry.group);
    }
    History { opening, declared, messages: builder.finish() }
}

struct Builder<'a> {
    messages: Vec<Message>,
    /// Of the entry before.
    group: Option<u32>,
    has_user: bool,
    model: &'a Model,
}

impl Builder<'_> {
    fn enter(&mut self, group: u32) {
        if self.group != Some(group) {
            self.end_reply();
        }
    }

    /// Reasoning that led to nothing can't be sent back.
    fn end_reply(&mut self) {
        if let Some(Message::Assistant { blocks, .. }) = self.messages.last_mut() {
            while blocks.pop_if(|block| matches!(block.kind, BlockKind::Reasoning(_))).is_some() {}
        }
        self.messages.pop_if(|last| matches!(last, Message::Assistant { blocks, .. } if blocks.is_empty()));
    }

    fn user(&mut self, content: &Content) {
        self.has_user = true;
        self.messages.push(Message::User(self.visible(content)));
    }

    fn notice(&mut self, text: &str) {
        self.has_user = true;
        self.messages.push(Message::Notice(text.into()));
    }

    fn call(&mut self, entry: &Entry, call: ToolCall, result: &CallResult) {
        let result =
            ToolResult { call_id: call.id.clone(), content: self.visible(&result.content), is_error: result.is_error };
        self.block(entry, BlockKind::Call(call), Some(result));
    }

    fn block(&mut self, entry: &Entry, kind: BlockKind, result: Option<ToolResult>) {
        if !self.has_user {
            self.user(&FILLER.into());
        }
        // Two assistant messages in a row are one: some servers insist that roles alternate.
        let is_same_reply = self.group == Some(entry.group);
        if !matches!(self.messages.last(), Some(Message::Assistant { results, .. }) if is_same_reply || results.is_empty())
        {
            self.messages.push(Message::Assistant { blocks: Vec::new(), results: Vec::new() });
        }
        if let Some(Message::Assistant { blocks, results }) = self.messages.last_mut() {
            blocks.push(Block { kind, replay: entry.item.replay().cloned() });
            results.extend(result);
        }
    }

    fn visible(&self, content: &Content) -> Content {
        match self.model.vision {
            false if !content.images.is_empty() => format!("{}\n(This model can't see images.)", content.text).into(),
            _ => content.clone(),
        }
    }

    fn finish(mut self) -> Vec<Message> {
        self.end_reply();
        let awaits_model = self.messages.iter().rev().find_map(|message| match message {
            Message::System(_) | Message::Tools(_) => None,
            Message::User(_) | Message::Notice(_) => Some(true),
            Message::Assistant { results, .. } => Some(!results.is_empty()),
        });
        if awaits_model != Some(true) {
            self.user(&FILLER.into());
        }
        self.messages
    }
}

#[cfg(test)]
mod tests {
    use mework_models::Image;
    use mework_protocol::timeline::CallEntry;

    use super::*;

    fn user(text: &str) -> Item {
        Item::User(text.into())
    }

    fn reply(text: &str) -> Item {
        Item::Reply { text: text.into(), replay: None }
    }

    fn call(id: &str, result: Option<&str>) -> Item {
        let call = ToolCall { id: id.into(), name: "read".into(), arguments: "{}".into() };
        Item::ToolCall(Box::new(CallEntry { call, result: result.map(CallResult::ok), ..CallEntry::default() }))
    }

    /// The items of each inner list are one reply.
    fn timeline(groups: Vec<Vec<Item>>) -> Vec<Arc<Entry>> {
        let items = (0..).zip(groups).flat_map(|(group, items)| items.into_iter().map(move |item| (group, item)));
        (0..).zip(items).map(|(id, (group, item))| Arc::new(Entry { id, group, by_hand: false, item })).collect()
    }

    fn describe(message: &Message) -> String {
        let block = |block: &Block| match &block.kind {
            BlockKind::Text(text) | BlockKind::Reasoning(text) => text.clone(),
            BlockKind::Call(call) => call.id.clone(),
        };
        match message {
            Message::System(text) => format!("system {text}"),
            Message::User(content) => format!("user {}", content.text),
            Message::Notice(text) => format!("notice {text}"),
            Message::Tools(tools) => format!("tools {:?}", Vec::from_iter(tools.iter().map(|tool| &tool.name))),
            Message::Assistant { blocks, results } => {
                let results = results.iter().map(|result| format!("{}={}", result.call_id, result.content.text));
                let parts: Vec<String> = blocks.iter().map(block).chain(results).collect();
                format!("assistant {}", parts.join(" "))
            }
        }
    }

    fn sent(groups: Vec<Vec<Item>>) -> Vec<String> {
        sent_over(Protocol::Anthropic, groups)
    }

    fn sent_over(protocol: Protocol, groups: Vec<Vec<Item>>) -> Vec<String> {
        history(&timeline(groups), Vec::new(), &Model::default(), protocol).messages.iter().map(describe).collect()
    }

    #[test]
    fn every_call_has_its_result_in_the_message_of_its_reply() {
        let first = vec![reply("one"), call("a", Some("A")), call("b", None)];
        let messages = sent(vec![vec![user("go")], first, vec![call("c", Some("C"))]]);
        let unknown = format!("assistant one a b a=A b={}", prompts::MAY_HAVE_RUN);
        assert_eq!(messages, ["user go", &unknown, "assistant c c=C"]);
    }

    #[test]
    fn a_history_begins_and_ends_with_the_user_and_has_no_two_replies_in_a_row() {
        let filler = format!("user {FILLER}");
        assert_eq!(sent(vec![vec![reply("one")], vec![reply("two")]]), [&filler, "assistant one two", &filler]);
        assert_eq!(sent(Vec::new()), [filler]);
    }

    #[test]
    fn reasoning_that_led_to_nothing_is_left_out() {
        let thought = || Item::Reasoning { text: "hm".into(), replay: None };
        let groups = vec![vec![user("go")], vec![thought()], vec![user("on")], vec![thought(), call("a", Some("A"))]];
        assert_eq!(sent(groups), ["user go", "user on", "assistant hm a a=A"]);
    }

    #[test]
    fn a_notice_never_comes_as_the_users_words() {
        let groups = vec![vec![user("go")], vec![Item::notice("news".into())]];
        assert_eq!(sent(groups.clone()), ["user go", "assistant box_1 box_1=news"]);
        assert_eq!(sent_over(Protocol::OpenaiChat, groups), ["user go", "notice news"]);
    }

    #[test]
    fn a_tool_that_was_added_is_not_declared_and_comes_where_it_was_last_added() {
        let added = || vec![Item::ToolsAdded { tools: vec!["late".into()] }];
        let opening = vec![Item::System { text: " rules ".into() }];
        let timeline = timeline(vec![opening, vec![user("one")], added(), vec![user("two")], added()]);
        let spec = |name: &str| ToolSpec { name: name.into(), description: String::new(), parameters: ().into() };
        let history =
            history(&timeline, vec![spec("early"), spec("late")], &Model::default(), Protocol::OpenaiResponses);
        assert_eq!(history.opening, ["rules"]);
        assert_eq!(Vec::from_iter(history.declared.iter().map(|tool| &tool.name)), ["early"]);
        assert_eq!(
            Vec::from_iter(history.messages.iter().map(describe)),
            ["user one", "user two", r#"tools ["late"]"#]
        );
    }

    #[test]
    fn a_model_without_vision_is_told_of_an_image_and_not_sent_it() {
        let images = vec![Image::Stored { media_type: "image/png".into(), reference: "a".repeat(64) }];
        let timeline = timeline(vec![vec![Item::User(Content { text: "look".into(), images })]]);
        for vision in [true, false] {
            let history = history(&timeline, Vec::new(), &Model { vision, ..Model::default() }, Protocol::OpenaiChat);
            let [Message::User(content)] = &history.messages[..] else { panic!("there is one message") };
            assert_eq!((content.images.len(), content.text.contains("can't see images")), (vision.into(), !vision));
        }
    }
}
