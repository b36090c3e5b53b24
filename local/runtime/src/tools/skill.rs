//! The tool that loads a skill.

use futures_util::{FutureExt, future::BoxFuture};
use mework_conversation::known_tools::SKILL;
use mework_protocol::{timeline::CallResult, words};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::{
    call::{
        Halt, Running,
        tool::{Arguments, Group, Tool, action::Action},
    },
    skills::Use,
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
    /// If it takes any.
    args: Option<String>,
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

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        load_skill(running, self).boxed()
    }
}

/// It may have inline commands, so it counts as having effects.
async fn load_skill(running: &Running<'_>, LoadSkill { name, args }: &LoadSkill) -> Result<CallResult, Halt> {
    let skills = running.turn.skills_for_the_model()?;
    let unknown = || Halt::told(words::unknown("skill", name, skills.iter().map(|skill| skill.name.as_str())));
    let skill = skills.iter().find(|skill| skill.name == name.trim_start_matches('/')).ok_or_else(unknown)?;
    let used = Use { entry: running.entry, arguments: args.as_deref().unwrap_or_default() };
    Ok(CallResult::ok(running.turn.skill_text(skill, Some(used)).await?))
}
