//! How much of its context a conversation has used.

use std::sync::Arc;

use mework_protocol::timeline::{Entry, Item};

use super::State;
use crate::size::{of_result, tokens_of};

impl State {
    pub fn context_tokens(&self) -> u64 {
        let Some(last) = &self.last_request else { return tokens_of(&self.timeline) };
        let newer = self.timeline.iter().rev().take_while(|entry| entry.id >= last.next_entry && !entry.by_hand);
        // The reply itself was counted by the provider.
        let uncounted = |entry: &Arc<Entry>| match entry.item {
            Item::Reasoning { .. } | Item::Reply { .. } | Item::ToolCall(_) => of_result(&entry.item),
            _ => tokens_of([entry]),
        };
        last.tokens + newer.map(uncounted).sum::<u64>()
    }

    pub fn next_image(&mut self) -> usize {
        self.images += 1;
        self.images
    }

    /// The one whose text calls it `[Image #number]`.
    pub fn image(&self, number: usize) -> Option<mework_models::Image> {
        let label = format!("{number}]");
        self.timeline.iter().rev().find_map(|entry| {
            let content = match &entry.item {
                Item::User(content) => content,
                Item::ToolCall(call) => &call.result.as_ref()?.content,
                _ => return None,
            };
            let at = content.text.split("[Image #").skip(1).position(|rest| rest.starts_with(&label))?;
            content.images.get(at).cloned()
        })
    }
}
