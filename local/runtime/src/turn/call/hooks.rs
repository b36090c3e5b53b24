//! The hooks around a call: before it, when its card is due, and after it.

use std::sync::atomic::Ordering::Relaxed;

use mework_conversation::prompts;
use mework_formats::{
    hook_output::{HookDecision, Permission},
    hooks::Event,
};
use mework_hosts::calls;
use mework_protocol::timeline::{CallEntry, CallResult};
use serde_json::{Map, Value, json};

use super::{
    Halt, Running,
    tool::{self, Parsed},
};
use crate::turn::{Turn, hooks::Happening};

/// Our names for arguments, and Claude Code's.
const ALIASES: [(&str, &str); 3] = [("path", "file_path"), ("old_text", "old_string"), ("new_text", "new_string")];

impl Turn {
    pub(super) async fn perform_with_hooks(
        &self,
        entry: u32,
        call: &CallEntry,
        parsed: &Parsed,
    ) -> Result<CallResult, Halt> {
        let mut running = self.running(entry, call, parsed);
        let decision = running.fire(Event::PreToolUse, json!({"tool_use_id": call.call.id})).await?;
        running.obey(&decision)?;
        running.permission = decision.permission.map(|permission| (permission, decision.permission_reason));
        if let Some(input) = decision.updated_input {
            running.rewrite(input)?;
        }
        let mut result = running.perform().await;
        if let Err(Halt::Rewritten(input, permission)) = result {
            running.rewrite(input)?;
            running.permission = permission.map(|permission| (permission, None)).or(running.permission.take());
            result = running.perform().await;
        }
        let mut result = match result {
            Ok(result) | Err(Halt::Told(result)) => result,
            halt => return halt,
        };
        if let Some(arguments) = &running.call.rewritten {
            result.content.text +=
                &format!("\n[A hook changed the arguments to {}]", mework_protocol::words::shorten(arguments, 2_000));
        }
        if running.was_denied.load(Relaxed) || self.stop.is_cancelled() {
            Ok(result)
        } else {
            running.after(result).await
        }
    }
}

impl Running<'_> {
    async fn fire(&self, event: Event, mut input: Value) -> Result<HookDecision, Halt> {
        if !self.turn.setup.selected.hooks.iter().any(|hook| hook.thing.event == event) {
            return Ok(HookDecision::default());
        }
        (input["tool_name"], input["tool_input"]) = (self.parsed.tool.name.as_str().into(), self.tool_input().into());
        // Theirs first: a script with no matcher goes by that name.
        let subjects: Vec<&str> = self.parsed.tool.name_in_hooks.into_iter().chain([&*self.parsed.tool.name]).collect();
        Ok(self.turn.fire(Happening { event, subjects: &subjects, workspace: self.parsed.workspace, input }).await?)
    }

    /// The arguments under both names. Scripts count on `file_path` being absolute.
    fn tool_input(&self) -> Map<String, Value> {
        let mut input = self.call.arguments();
        if self.parsed.tool.acts_on_a_workspace() {
            for (ours, theirs) in ALIASES {
                input.extend(input.get(ours).cloned().map(|value| (theirs.into(), value)));
            }
            if let Some(Value::String(path)) = input.get_mut("file_path") {
                *path = self.workspace.path.resolve(path).to_string();
            }
        }
        input
    }

    fn obey(&self, decision: &HookDecision) -> Result<(), Halt> {
        match decision.block.as_ref().or(decision.halt.as_ref()) {
            Some(reason) => Err(self.denied("hook", prompts::denied_by_hook(reason))),
            None if self.turn.stop.is_cancelled() => Err(Halt::told(prompts::NOT_RUN_STOPPED)),
            None => Ok(()),
        }
    }

    /// The call is judged afresh, and stays in its workspace. The history keeps what the model wrote.
    fn rewrite(&mut self, mut input: Map<String, Value>) -> Result<(), Halt> {
        let before = self.tool_input();
        if self.parsed.tool.acts_on_a_workspace() {
            for (ours, theirs) in ALIASES {
                let changed = input
                    .shift_remove(theirs)
                    .filter(|value| Some(value) != before.get(theirs) || !input.contains_key(ours));
                input.extend(changed.map(|value| (ours.into(), value)));
            }
            input.shift_remove("description");
            input.shift_remove("workspace");
            input.extend(before.get("workspace").map(|number| ("workspace".into(), number.clone())));
        }
        let (arguments, tool) = (Value::from(input).to_string(), &self.parsed.tool);
        self.parsed = tool::parse(std::slice::from_ref(tool), &tool.name, &arguments, usize::MAX)
            .map_err(|why| self.denied("hook", format!("Not run: a hook gave it arguments that won't do. {why}")))?;
        (self.call.summary, self.call.rewritten) = (self.parsed.summary(), Some(arguments));
        let conversation = &self.turn.conversation;
        conversation.state().update_call(self.entry, |call| {
            (call.summary, call.rewritten) = (self.call.summary.clone(), self.call.rewritten.clone());
        })?;
        Ok(())
    }

    /// When a card is due. True if a hook allows the call. They are asked once.
    pub async fn request_permission(&self) -> Result<bool, Halt> {
        if self.has_asked_hooks.swap(true, Relaxed) {
            return Ok(false);
        }
        let decision = self.fire(Event::PermissionRequest, json!({"permission_suggestions": []})).await?;
        self.obey(&decision)?;
        match decision.updated_input {
            Some(input) => Err(Halt::Rewritten(input, decision.permission)),
            None => Ok(decision.permission == Some(Permission::Allow)),
        }
    }

    async fn after(&self, mut result: CallResult) -> Result<CallResult, Halt> {
        let (text, is_error) = (&result.content.text, result.is_error);
        let mut response = json!({"content": text, "is_error": is_error, "success": !is_error});
        if self.parsed.tool.is_shell() {
            (response["stdout"], response["stderr"]) = (text.as_str().into(), "".into());
        }
        let entries = self.turn.conversation.state().record().next_entry;
        let decision =
            self.fire(Event::PostToolUse, json!({"tool_use_id": self.call.call.id, "tool_response": response})).await?;
        if self.turn.conversation.state().record().next_entry > entries
            && !is_error
            && self.accept_rewritten_file().await?
        {
            result.content.text += "\n[A hook then changed the file.]";
        }
        Ok(decision.block.map_or(result, |reason| CallResult::error(prompts::rejected_by_hook(&reason))))
    }

    /// What a formatter makes of a file that the model has just changed counts as seen.
    async fn accept_rewritten_file(&self) -> Result<bool, Halt> {
        let (Some(path), Some(host)) =
            (self.parsed.action.changed_file(), self.turn.setup.host_if_up(self.parsed.workspace))
        else {
            return Ok(false);
        };
        self.turn.stop.run_until_cancelled(self.send(host, calls::nothing())).await;
        Ok(self.turn.conversation.accept_change(&self.workspace.key, path)?)
    }
}
