//! The hooks around a call: before it, when its card is due, and after it.

use std::sync::atomic::Ordering::Relaxed;

use mework_conversation::prompts;
use mework_formats::{
    hook_output::{HookDecision, Permission},
    hooks::Event,
    tool_names,
};
use mework_hosts::calls;
use mework_protocol::timeline::{CallEntry, CallResult};
use mework_shared::HostPath;
use serde_json::{Map, Value, json};

use super::{
    Halt, Running,
    tool::{self, Parsed},
};
use crate::turn::{Turn, hooks::Happening};

/// Our names for arguments, and Claude Code's.
const ALIASES: [(&str, &str); 3] = [("path", "file_path"), ("old_text", "old_string"), ("new_text", "new_string")];
/// The same for tools that act on no workspace.
const OTHER_ALIASES: [(&str, (&str, &str)); 2] =
    [("skill", ("name", "skill")), ("agent_spawn", ("agent_type", "subagent_type"))];

/// One change of a call that has several, as a call of its own would have it.
pub struct Likeness {
    /// `write`'s or `edit`'s, in Claude Code and here.
    pub names: [&'static str; 2],
    pub path: HostPath,
    /// Under our names.
    pub arguments: Value,
}

pub const AN_EDIT: [&str; 2] = ["Edit", "edit"];
pub const A_WRITE: [&str; 2] = ["Write", "write"];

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
        *running.permission.lock().unwrap() =
            decision.permission.map(|permission| (permission, decision.permission_reason));
        if let Some(input) = decision.updated_input {
            running.rewrite(input)?;
        }
        let mut result = running.perform().await;
        if let Err(Halt::Rewritten(input, permission)) = result {
            running.rewrite(input)?;
            if let Some(permission) = permission {
                *running.permission.lock().unwrap() = Some((permission, None));
            }
            result = running.perform().await;
        }
        let mut result = match result {
            Ok(result) => result,
            Err(Halt::Told(result)) => *result,
            halt => return halt,
        };
        running.add_rules_to(&mut result);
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
    pub fn has_hooks_for(&self, event: Event) -> bool {
        self.turn.hooks.has(event)
    }

    async fn fire(&self, event: Event, input: Value) -> Result<HookDecision, Halt> {
        let tool = &self.parsed.tool;
        // Such a hook hears of each change instead.
        let is_told_by_file = tool.name == AN_EDIT[1]
            && self.has_several_changes()
            && matches!(event, Event::PreToolUse | Event::PostToolUse);
        if !self.has_hooks_for(event) || is_told_by_file {
            return Ok(HookDecision::default());
        }
        // Theirs first: a script with no matcher goes by that name.
        let mut subjects: Vec<&str> = tool_names::theirs(&tool.name).collect();
        subjects.push(&tool.name);
        self.fire_as(event, &subjects, self.tool_input(), input).await
    }

    async fn fire_as(
        &self,
        event: Event,
        subjects: &[&str],
        tool_input: Map<String, Value>,
        mut input: Value,
    ) -> Result<HookDecision, Halt> {
        input["tool_name"] = self.parsed.tool.name.as_str().into();
        input["tool_input"] = tool_input.into();
        Ok(self.turn.fire(Happening { event, subjects, workspace: self.parsed.workspace, input }).await?)
    }

    fn has_several_changes(&self) -> bool {
        !self.parsed.action.changes_files_as().is_empty()
    }

    fn tool_input(&self) -> Map<String, Value> {
        let mut input = (*self.parsed.arguments).clone();
        // A script that allows calls by their file must not take one file for all.
        if self.has_several_changes() {
            input.shift_remove("path");
        }
        self.under_both_names(input, self.aliases())
    }

    fn aliases(&self) -> &'static [(&'static str, &'static str)] {
        match OTHER_ALIASES.iter().find(|(tool, _)| *tool == self.parsed.tool.name) {
            Some((_, alias)) => std::slice::from_ref(alias),
            None if self.parsed.tool.acts_on_a_workspace() => &ALIASES,
            None => &[],
        }
    }

    /// Scripts count on `file_path` being absolute.
    fn under_both_names(&self, mut input: Map<String, Value>, aliases: &[(&str, &str)]) -> Map<String, Value> {
        for &(ours, theirs) in aliases {
            input.extend(input.get(ours).cloned().map(|value| (theirs.into(), value)));
        }
        if let Some(Value::String(path)) = input.get_mut("file_path").filter(|_| !aliases.is_empty()) {
            *path = self.workspace.path.resolve(path).to_string();
        }
        input
    }

    async fn fire_for(&self, event: Event, change: &Likeness, input: Value) -> Result<HookDecision, Halt> {
        let mut arguments = change.arguments.as_object().cloned().unwrap_or_default();
        arguments.insert("path".into(), change.path.as_str().into());
        self.fire_as(event, &change.names, self.under_both_names(arguments, &ALIASES), input).await
    }

    /// One that is blocked blocks all. The card is skipped only if each is allowed.
    pub async fn ask_hooks_about(&self, changes: &[Likeness]) -> Result<(), Halt> {
        let mut asking = None;
        let mut are_all_allowed = true;
        for change in changes {
            let decision = self.fire_for(Event::PreToolUse, change, json!({"tool_use_id": self.call.call.id})).await?;
            self.obey(&decision)?;
            if decision.updated_input.is_some() {
                let why =
                    format!("Not run: a hook rewrites the change to {}. Make that in an edit of its own.", change.path);
                return Err(self.denied("hook", why));
            }
            are_all_allowed &= decision.permission == Some(Permission::Allow);
            if decision.permission == Some(Permission::Ask) {
                asking = Some((Permission::Ask, decision.permission_reason));
            }
        }
        let mut permission = self.permission.lock().unwrap();
        if asking.is_some() {
            *permission = asking;
        } else if are_all_allowed && permission.is_none() {
            *permission = Some((Permission::Allow, None));
        }
        Ok(())
    }

    pub fn note_changed(&self, named: &HostPath) {
        self.changed_files.lock().unwrap().push(named.clone());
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
        // The hook was not shown it, and so can't have meant to drop it.
        if let Some(path) = self.parsed.arguments.get("path").filter(|_| self.has_several_changes()) {
            input.entry("path").or_insert(path.clone());
        }
        for &(ours, theirs) in self.aliases() {
            let changed = input
                .shift_remove(theirs)
                .filter(|value| Some(value) != before.get(theirs) || !input.contains_key(ours));
            input.extend(changed.map(|value| (ours.into(), value)));
        }
        if self.parsed.tool.acts_on_a_workspace() {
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
        let input = json!({"tool_use_id": self.call.call.id, "tool_response": response});
        let mut decision = self.fire(Event::PostToolUse, input.clone()).await?;
        let changed = self.changed_files.lock().unwrap().clone();
        for path in changed.iter().filter(|_| self.has_several_changes()) {
            let change = Likeness { names: AN_EDIT, path: path.clone(), arguments: Value::Null };
            decision = decision.and(self.fire_for(Event::PostToolUse, &change, input.clone()).await?);
        }
        if is_error {
            let input = json!({"tool_use_id": self.call.call.id, "error": result.content.text, "is_interrupt": false});
            // There is no result to withhold, so the model gets the hook's words with the error.
            if let Some(reason) = self.fire(Event::PostToolUseFailure, input).await?.block {
                result.content.text += &format!("\n[The user's hook {reason}]");
            }
        }
        if self.turn.conversation.state().record().next_entry > entries
            && !is_error
            && self.accept_rewritten_files(&changed).await?
        {
            result.content.text += "\n[A hook then changed the file.]";
        }
        Ok(decision.block.map_or(result, |reason| CallResult::error(prompts::rejected_by_hook(&reason))))
    }

    /// What a formatter makes of a file that the model has just changed counts as seen.
    async fn accept_rewritten_files(&self, paths: &[HostPath]) -> Result<bool, Halt> {
        let Some(host) = self.turn.setup.host_if_up(self.parsed.workspace).filter(|_| !paths.is_empty()) else {
            return Ok(false);
        };
        self.turn.stop.run_until_cancelled(self.send(host, calls::nothing())).await;
        let mut has_changed = false;
        for path in paths {
            has_changed |= self.turn.conversation.accept_change(&self.workspace.key, path)?;
        }
        Ok(has_changed)
    }
}
