//! The tool that loads a skill.

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::known_tools::SKILL;
use mework_protocol::{timeline::CallResult, words};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<LoadSkill>(SKILL, Group::Skill)
            .offered_while("`skills_on_demand` is on and a skill is selected", |now| now.loads_skills),
    ]
}

/// Loads a skill: its instructions, and the folder with its scripts and references. When a listed skill fits the task,
/// load it before you start.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadSkill {
    /// As in the list of skills.
    name: String,
}

impl Arguments for LoadSkill {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(self)
    }
}

impl Action for LoadSkill {
    fn summary(&self) -> String {
        self.name.clone()
    }

    fn has_effects(&self, _: &Tool) -> bool {
        false
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        load_skill(running, &self.name).boxed()
    }
}

async fn load_skill(running: &Running<'_>, name: &str) -> Result<CallResult, Halt> {
    let skills = &running.turn.setup().selected.skills;
    let unknown = || Halt::told(words::unknown("skill", name, skills.iter().map(|skill| skill.name.as_str())));
    let skill = skills.iter().find(|skill| skill.name == name.trim_start_matches('/')).ok_or_else(unknown)?;
    running.unless_stopped(async { Ok::<_, Halt>(CallResult::ok(running.turn.skill_text(skill).await)) }).await
}
