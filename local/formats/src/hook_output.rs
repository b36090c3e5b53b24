//! What a hook's exit code and output mean.

use serde_json::{Map, Value};

use crate::hooks::Event;

/// The stricter of two counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Allow,
    Ask,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HookDecision {
    /// Blocks the event, for this reason.
    pub block: Option<String>,
    /// Ends the turn, for this reason.
    pub halt: Option<String>,
    pub permission: Option<Permission>,
    pub permission_reason: Option<String>,
    pub updated_input: Option<Map<String, Value>>,
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub message: Option<String>,
}

/// The error is a failure, which decides nothing.
pub fn read(event: Event, code: i32, stdout: &str, stderr: &str) -> Result<HookDecision, String> {
    let (stdout, stderr) = (stdout.trim_start_matches('\u{feff}').trim(), stderr.trim());
    match (code, serde_json::from_str::<Value>(stdout).ok().filter(Value::is_object)) {
        (2, _) => Ok(HookDecision { block: Some(stderr.into()), ..HookDecision::default() }),
        (0, Some(output)) => Ok(of_json(event, &output)),
        (0, None) if stdout.is_empty() => Ok(HookDecision::default()),
        (0, None) => match event {
            Event::SessionStart | Event::UserPromptSubmit => {
                Ok(HookDecision { context: Some(stdout.into()), ..HookDecision::default() })
            }
            Event::Stop | Event::SubagentStop => {
                Ok(HookDecision { message: Some(stdout.into()), ..HookDecision::default() })
            }
            _ => Ok(HookDecision::default()),
        },
        _ => Err(format!("exit code {code}{}{stderr}", if stderr.is_empty() { "" } else { ": " })),
    }
}

fn of_json(event: Event, output: &Value) -> HookDecision {
    let text = |value: &Value| value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
    let reason = text(&output["reason"]);
    let specific = output.get("hookSpecificOutput").filter(|specific| specific["hookEventName"] == event.to_string());
    let mut decided = HookDecision {
        halt: (output["continue"] == false).then(|| text(&output["stopReason"]).or(reason.clone()).unwrap_or_default()),
        message: text(&output["systemMessage"]),
        context: specific.and_then(|specific| text(&specific["additionalContext"])),
        ..HookDecision::default()
    };
    let (decision, why, input) = match (event, specific) {
        (Event::PreToolUse, Some(specific)) => {
            (&specific["permissionDecision"], text(&specific["permissionDecisionReason"]), &specific["updatedInput"])
        }
        (Event::PermissionRequest, Some(specific)) if specific["decision"].is_object() => {
            let decision = &specific["decision"];
            (&decision["behavior"], text(&decision["message"]), &decision["updatedInput"])
        }
        _ => (&output["decision"], reason, &Value::Null),
    };
    let decides_a_call = matches!(event, Event::PreToolUse | Event::PermissionRequest);
    match decision.as_str() {
        Some("block" | "deny") => decided.block = Some(why.clone().unwrap_or_default()),
        // What was to be allowed is not what would run.
        Some("allow" | "approve") if decides_a_call && (input.is_null() || input.is_object()) => {
            decided.permission = Some(Permission::Allow)
        }
        Some("ask") if event == Event::PreToolUse => decided.permission = Some(Permission::Ask),
        _ => {}
    }
    if specific.is_some_and(|specific| specific["decision"]["interrupt"] == true) && event == Event::PermissionRequest {
        decided.halt = decided.halt.or(decided.block.clone());
    }
    HookDecision { permission_reason: why, updated_input: input.as_object().cloned(), ..decided }
}

impl HookDecision {
    /// Of handlers that ran side by side. The last to give new input counts.
    pub fn and(self, other: Self) -> Self {
        let both = |one: Option<String>, other: Option<String>| {
            one.into_iter().chain(other).reduce(|one, other| format!("{one}\n{other}"))
        };
        Self {
            permission_reason: if other.permission > self.permission {
                other.permission_reason
            } else {
                self.permission_reason
            },
            permission: self.permission.max(other.permission),
            block: both(self.block, other.block),
            halt: both(self.halt, other.halt),
            updated_input: other.updated_input.or(self.updated_input),
            context: both(self.context, other.context),
            message: both(self.message, other.message),
        }
    }
}
