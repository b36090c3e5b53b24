//! A command in a skill's text. It is a call like any other, with its judgement, its hooks and its card.

use anyhow::Result;
use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::state::{State, update::Update};
use mework_models::ToolCall;
use mework_protocol::timeline::{CallEntry, Item};
use serde_json::json;

use super::{
    Turn,
    call::{PendingCall, tool},
};

impl Turn {
    /// Returns what takes its place in the text. After a restart, `id` finds the result that it already has.
    pub(super) fn run_inline<'a>(
        &'a self,
        id: String,
        workspace: usize,
        command: &'a str,
    ) -> BoxFuture<'a, Result<String>> {
        async move {
            if let Some(output) = output_of(&self.conversation.state(), &id, command) {
                return Ok(output);
            }
            let pending = self.append_inline(&id, workspace, command)?;
            self.run_call(&pending).await?;
            Ok(output_of(&self.conversation.state(), &id, command).unwrap_or_default())
        }
        .boxed()
    }

    fn append_inline(&self, id: &str, workspace: usize, command: &str) -> Result<PendingCall> {
        let mut state = self.conversation.state();
        let tools = self.tools(&state);
        let place = &self.setup.workspaces[workspace];
        let shell = place.shells.iter().find(|shell| tools.iter().any(|tool| tool.name == **shell));
        let name = shell.map_or("bash", String::as_str);
        let arguments = json!({"command": command, "workspace": workspace + 1}).to_string();
        let parsed = match shell {
            Some(_) => tool::parse(&tools, name, &arguments, self.setup.workspaces.len()),
            None => Err("Not run: this conversation has no shell turned on.".into()),
        };
        let call = CallEntry {
            call: ToolCall { id: id.into(), name: name.into(), arguments },
            machine: Some(place.machine.clone()),
            summary: parsed.as_ref().map(|parsed| parsed.summary()).unwrap_or_default(),
            is_command: true,
            is_inline: true,
            ..CallEntry::default()
        };
        let mut update = Update::of(&state);
        let entry = update.append(vec![Item::ToolCall(Box::new(call.clone()))]).start;
        state.commit(update)?;
        Ok(PendingCall { entry, call, parsed })
    }
}

fn output_of(state: &State, id: &str, command: &str) -> Option<String> {
    let result = state.timeline().iter().rev().find_map(|entry| match &entry.item {
        Item::ToolCall(call) if call.is_inline && call.call.id == id => call.result.as_ref(),
        _ => None,
    })?;
    let text = &result.content.text;
    Some(if result.is_error { format!("[The command `{command}` failed: {text}]") } else { text.clone() })
}
