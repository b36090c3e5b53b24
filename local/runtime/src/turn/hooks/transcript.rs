//! A timeline as the JSON Lines that Claude Code's hooks read. A host is sent only what it does not have.

use std::sync::Arc;

use mework_protocol::{
    ids::ConversationId,
    timeline::{Entry, Item},
    words,
};
use mework_shared::wire::Transcript;
use serde_json::{Value, json};

/// Past it, the oldest lines are left out, a quarter of it at a time.
const MAX_BYTES: usize = 16 * 1024 * 1024;
const MAX_RESULT_BYTES: usize = 16 * 1024;

/// What is kept of a line that a host has.
pub type Mark = [u8; 8];

pub struct Lines {
    conversation: ConversationId,
    lines: Vec<String>,
}

impl Lines {
    pub fn of(conversation: ConversationId, timeline: &[Arc<Entry>]) -> Self {
        let mut lines = Vec::new();
        for entry in timeline {
            for (role, content) in messages_of(&entry.item) {
                let uuid = format!("{conversation}-{}-{role}", entry.id);
                let message = json!({"role": role, "content": content});
                lines.push(format!(
                    "{}\n",
                    json!({"type": role, "uuid": uuid, "sessionId": conversation, "message": message})
                ));
            }
        }
        let excess = lines.iter().map(String::len).sum::<usize>().saturating_sub(MAX_BYTES);
        let mut to_drop = excess.next_multiple_of(MAX_BYTES / 4);
        lines.retain(|line| {
            let stays = to_drop == 0;
            to_drop = to_drop.saturating_sub(line.len());
            stays
        });
        Self { conversation, lines }
    }

    pub fn marks(&self) -> Vec<Mark> {
        self.lines.iter().map(|line| mark_of(line)).collect()
    }

    /// For a host that has the lines of these marks.
    pub fn after(&self, had: &[Mark], placeholder: &str) -> Transcript {
        let same = self.lines.iter().zip(had).take_while(|(line, mark)| mark_of(line) == **mark).count();
        Transcript {
            conversation: self.conversation.0,
            placeholder: placeholder.into(),
            kept_bytes: self.lines[..same].iter().map(|line| line.len() as u64).sum(),
            rest: self.lines[same..].concat().into(),
        }
    }
}

fn mark_of(line: &str) -> Mark {
    *blake3::hash(line.as_bytes()).as_bytes().first_chunk().expect("a hash is longer")
}

fn messages_of(item: &Item) -> Vec<(&'static str, Value)> {
    match item {
        Item::User(content) => vec![("user", content.text.as_str().into())],
        Item::Reply { text, .. } => vec![("assistant", json!([{"type": "text", "text": text}]))],
        Item::Reasoning { text, .. } => vec![("assistant", json!([{"type": "thinking", "thinking": text}]))],
        Item::ToolCall(entry) => {
            let call = &entry.call;
            let name = mework_formats::tool_names::theirs(&call.name).next().unwrap_or(&call.name);
            let mut input = entry.arguments();
            input.extend(input.get("path").cloned().map(|path| ("file_path".into(), path)));
            let used = json!([{"type": "tool_use", "id": call.id, "name": name, "input": input}]);
            let result = entry.result.iter().map(|result| {
                let content = words::shorten(&result.content.text, MAX_RESULT_BYTES);
                ("user", json!([{"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": result.is_error}]))
            });
            [("assistant", used)].into_iter().chain(result).collect()
        }
        Item::System { .. } | Item::Notice { .. } | Item::ToolsAdded { .. } | Item::Hook(_) => Vec::new(),
    }
}
