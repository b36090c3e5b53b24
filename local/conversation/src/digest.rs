//! A handoff note that is made from the timeline alone, with no model's help.

use std::sync::Arc;

use mework_protocol::{
    timeline::{Entry, Item},
    words,
};

const MESSAGES_HEADING: &str = "# What the user said, in order\n";
const STEPS_HEADING: &str = "\n# The last steps\n";
/// Together about 3,000 tokens, so that a small context holds it.
const MESSAGES_BYTES: usize = 8_000;
const STEPS: usize = 20;
const STEP_BYTES: usize = 200;

/// `earlier` is the digest of the conversation before, if that was handed off in the same way.
pub fn of(timeline: &[Arc<Entry>], earlier: Option<&str>) -> String {
    let inherited = earlier.and_then(|earlier| earlier.strip_prefix(MESSAGES_HEADING)?.rsplit_once(STEPS_HEADING));
    let mut messages = inherited.map(|(messages, _)| messages.to_owned()).unwrap_or_default();
    let mut steps = Vec::new();
    for entry in timeline {
        match &entry.item {
            Item::User(content) => messages += &format!("\n{}\n", content.text.trim()),
            Item::Reply { text, .. } => steps.push(format!("said: {text}")),
            Item::ToolCall(call) => {
                let result = call.result.as_ref().map_or("", |result| &result.content.text);
                steps.push(format!("{} {} → {}", call.call.name, call.summary, words::headline(result, STEP_BYTES)));
            }
            _ => {}
        }
    }
    let last = steps[steps.len().saturating_sub(STEPS)..].iter();
    let last: String = last.map(|step| format!("- {}\n", words::headline(step, STEP_BYTES))).collect();
    format!("{MESSAGES_HEADING}{}{STEPS_HEADING}{last}", words::shorten(&messages, MESSAGES_BYTES))
}
