//! A model that does just what each phase of a task asks.

use serde_json::json;

use crate::{Recorded, Reply, Step, call, say};

pub fn transition(phase: &str, artifact: &str) -> Reply {
    call("transition", json!({"phase": phase, "artifact": artifact}))
}

pub fn verdict(pass: bool, report: &str) -> Reply {
    call("verdict", json!({"pass": pass, "report": report}))
}

/// Writes the phase's artifact and ends the phase, or passes.
pub fn finish(phase: &str, text: &str) -> Reply {
    let (artifact, next) = match phase {
        "research" => ("_research.md", "plan"),
        "plan" => ("_plan.md", "execute"),
        "execute" => ("_summary.md", "verify"),
        _ => return verdict(true, text),
    };
    call("write", json!({"path": artifact, "content": text}))
        .and("transition", json!({"phase": next, "artifact": artifact}))
}

/// A reply that never ends.
pub fn hold() -> Step {
    Step::HangsAfter(say("Working"), "Work")
}

pub fn diligent(request: &Recorded) -> Step {
    finish(request.phase(), &format!("The {} is done.", request.phase())).into()
}

impl Recorded {
    /// Empty outside a phase.
    pub fn phase(&self) -> &'static str {
        let phases = ["research", "plan", "execute", "verify"];
        phases.into_iter().find(|phase| self.holds(&format!("# Phase: {phase}"))).unwrap_or_default()
    }
}
