//! Skills: in the prompt, through the `skill` tool, or by `/NAME` in a message.

use anyhow::{Result, anyhow, bail};
use futures_util::future::{join_all, try_join_all};
use mework_catalog::{
    entries::{Skill, Thing},
    level::Level,
    read::{Wanted, read_levels},
    selected::Selected,
};
use mework_conversation::{
    head::{Chapter, Passage},
    known_tools, prompts,
    skill_place::SkillPlace,
    state::State,
};
use mework_formats::skill_body::{self, Piece};
use mework_hosts::calls;
use mework_protocol::{attached, catalog::SKILL_PREFIX, timeline::Topic};
use mework_shared::HostPath;

use super::{Turn, call::rules};

/// One use of a skill, by a message or a call.
#[derive(Clone, Copy)]
pub struct Use<'a> {
    /// Of that message or call.
    pub entry: u32,
    pub arguments: &'a str,
}

impl Turn {
    /// A model whose tools are fixed without `skill` gets the bodies.
    pub(super) fn loads_skills_on_demand(&self, state: &State) -> bool {
        let (settings, last) = (&self.setup.settings, state.last_request());
        let is_fixed_without = |last: &mework_conversation::lock::LastRequest| {
            !self.setup.model.mid_conversation_tools
                && last.model_name == settings.model
                && !last.tools.contains(known_tools::SKILL)
        };
        settings.panel.skills_on_demand && !last.is_some_and(is_fixed_without)
    }

    /// The selected ones that neither their own files nor a rule keep from the model.
    pub fn skills_for_the_model(&self) -> Result<Vec<&Selected<Skill>>> {
        let mut skills: Vec<_> =
            self.setup.selected.skills.iter().filter(|it| it.thing.manifest.is_for_the_model).collect();
        if !skills.is_empty() {
            let policy = rules::policy(&self.runtime, &self.setup.starter.context, &self.authority.record())?;
            skills.retain(|skill| policy.denial_of(known_tools::SKILL, &skill.name).is_none());
        }
        Ok(skills)
    }

    pub(super) async fn skill_passages(&self) -> Result<Vec<Passage>> {
        let on_demand = self.loads_skills_on_demand(&self.conversation.state());
        let passages = self.skills_for_the_model()?.into_iter().map(async |skill| {
            let (chapter, text) = match on_demand {
                true => (Chapter::SkillList, format!("- {}: {}", skill.name, skill.thing.manifest.trigger)),
                false => (Chapter::SkillBodies, self.skill_text(skill, None).await?),
            };
            Ok(Passage {
                chapter,
                key: format!("skill {}", skill.key),
                title: format!("the skill {}", skill.name),
                text,
            })
        });
        try_join_all(passages).await
    }

    /// Where its files are, and its body. Its inline commands run only when it is `used`.
    pub async fn skill_text(&self, skill: &Selected<Skill>, used: Option<Use<'_>>) -> Result<String> {
        let mut places = Vec::new();
        for place in self.stop.run_until_cancelled(self.place(skill)).await.unwrap_or_default() {
            match place {
                Ok(place) => places.push(place),
                Err(error) => {
                    self.conversation.warn(format!("the files of the skill {} were not copied: {error:#}", skill.name))
                }
            }
        }
        let at = skill.level.workspace.unwrap_or(0);
        let workspace = &self.setup.workspaces[at];
        let here = places.iter().find(|place| place.machine == workspace.machine);
        let variables = [
            ("CLAUDE_SKILL_DIR", here.map_or(&skill.thing.real_folder, |place| &place.folder).as_str()),
            ("CLAUDE_PROJECT_DIR", workspace.original().as_str()),
            ("CLAUDE_SESSION_ID", &self.conversation.id.to_string()),
        ];
        let pieces = skill_body::fill(&skill.thing.manifest, used.map_or("", |used| used.arguments), &variables);
        if used.is_some_and(|used| !used.arguments.trim().is_empty())
            && skill_body::counts_from_one(&skill.thing.manifest.body)
        {
            self.conversation
                .warn(format!("{} has $1 and no $0. The first argument is $0, and $1 is the second", skill.name));
        }
        let mut body = String::new();
        for (number, piece) in pieces.into_iter().enumerate() {
            body += &match (piece, used) {
                (Piece::Text(text), _) => text,
                (Piece::Command(command), None) => format!("!`{command}`"),
                (Piece::Command(command), Some(used)) => {
                    self.run_inline(format!("inline_{}_{number}", used.entry), at, &command).await?
                }
            };
        }
        let folders: Vec<String> =
            places.iter().map(|place| format!("{} on {}", place.folder, place.machine)).collect();
        let values = [("name", &*skill.name), ("folders", &folders.join(", and ")), ("body", &body)];
        Ok(self.setup.selected.wording.say(prompts::SKILL, &values))
    }

    /// A global skill is copied to each other machine that is up, so that its scripts can run there.
    async fn place(&self, skill: &Selected<Skill>) -> Vec<Result<SkillPlace>> {
        let own =
            SkillPlace { machine: skill.level.machine.clone(), folder: skill.thing.real_folder.clone(), version: None };
        let mut targets: Vec<&Level> = Vec::new();
        let has_files_to_copy = skill.level.workspace.is_none() && !skill.thing.is_command;
        for level in self.setup.selected.levels[1..].iter().filter(|level| level.host.is_ok() && has_files_to_copy) {
            targets.extend(targets.iter().all(|known| known.machine != level.machine).then_some(level));
        }
        let copies = targets
            .iter()
            .map(async |target| if target.is_local() { Ok(own.clone()) } else { self.copy(skill, target).await });
        let places = if targets.is_empty() { vec![Ok(own)] } else { join_all(copies).await };
        for place in places.iter().flatten() {
            self.conversation.state().note_skill_place(place);
        }
        places
    }

    async fn copy(&self, skill: &Selected<Skill>, target: &Level) -> Result<SkillPlace> {
        let archive = skill.level.work(calls::pack_skill(skill.thing.real_folder.clone())).await?;
        let version = Some(format!("{} {}", skill.name, blake3::hash(&archive)));
        let is_it = |place: &&SkillPlace| place.machine == target.machine && place.version == version;
        if let Some(place) = self.conversation.state().skill_places().iter().find(is_it) {
            return Ok(place.clone());
        }
        let folder = target.work(calls::cache_skill(skill.name.clone(), archive)).await?;
        Ok(SkillPlace { machine: target.machine.clone(), folder, version })
    }

    /// The built-in one, unless the catalog has one of its name.
    pub(super) async fn phase_skill(&self) -> Result<Option<Passage>> {
        let work = self.phase_work().filter(|_| self.parent.is_none());
        let Some((name, built_in)) = work.and_then(|work| self.runtime.phases.skill(&work)) else { return Ok(None) };
        let text = match self.find_skill(&name).await? {
            Some(skill) => self.skill_text(&skill, None).await?,
            None => format!("The skill {name}.\n\n{}", self.setup.selected.wording.say(built_in, &[]).trim_end()),
        };
        Ok(Some(Passage {
            chapter: Chapter::SkillBodies,
            key: format!("phase {name}"),
            title: format!("the skill {name}"),
            text,
        }))
    }

    /// In the whole catalog, selected or not.
    async fn find_skill(&self, name: &str) -> Result<Option<Selected<Skill>>> {
        let (setup, levels) = (&self.setup, self.setup.selected.levels.clone());
        let wanted =
            Wanted { skills: levels.iter().map(|level| format!("{name}@{}", level.id)).collect(), ..Wanted::default() };
        let reads = read_levels(&setup.starter.context, levels, &wanted).await;
        let named = reads.iter().flat_map(|read| read.entries.iter().map(move |found| (&read.level, found)));
        let mut named: Vec<_> =
            named.filter(|(_, found)| found.kind == mework_protocol::settings::Kind::Skill).collect();
        // The selected one, or else a workspace's.
        named.sort_by_key(|(level, found)| {
            (!setup.settings.panel.skills.contains(&found.key), level.workspace.is_none())
        });
        let Some((level, found)) = named.first() else { return Ok(None) };
        Ok(match found.thing.clone().map_err(|why| anyhow!("the skill {name} is unavailable: {why}"))? {
            Thing::Skill(thing) => {
                Some(Selected { key: found.key.clone(), name: name.into(), level: (*level).clone(), thing })
            }
            _ => None,
        })
    }

    /// For a message that starts with `/NAME`: a skill, a command, or an MCP server's prompt.
    pub(super) async fn invoke(&self, entry: u32, message: &str) -> Result<()> {
        let Some(typed) = message.strip_prefix('/') else { return Ok(()) };
        // Files that are quoted in the message are no arguments.
        let typed = attached::split(typed).0;
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((&typed, ""));
        let name = name.strip_prefix(SKILL_PREFIX).unwrap_or(name);
        let setup = &self.setup;
        let text = match self.stop.run_until_cancelled(self.find_skill(name)).await.transpose()?.flatten() {
            Some(skill) if !skill.thing.manifest.is_for_the_user => {
                bail!("the skill {name} has user-invocable: false, so only the model can load it");
            }
            Some(skill) => {
                let text = self.skill_text(&skill, Some(Use { entry, arguments })).await?;
                Some(format!("{}\n\n{text}", setup.selected.wording.say(prompts::SKILL_INVOKED, &[("name", name)])))
            }
            None => self.stop.run_until_cancelled(self.prompt_text(name, arguments)).await.transpose()?.flatten(),
        };
        let Some(text) = text.filter(|_| !self.stop.is_cancelled()) else { return Ok(()) };
        let passage = Passage {
            chapter: Chapter::SkillBodies,
            key: format!("invoked {name}"),
            title: format!("the skill {name}"),
            text,
        };
        self.conversation.state().append(vec![passage.notice(&setup.selected.wording, Topic::Brought)])
    }

    /// The folders on a machine that file tools may read without asking.
    pub fn skill_roots(&self, machine: &str) -> Vec<HostPath> {
        let selected = self.setup.selected.skills.iter().filter(|skill| skill.level.machine == machine);
        let state = self.conversation.state();
        let placed = state.skill_places().iter().filter(|place| place.machine == machine).map(|place| &place.folder);
        selected.map(|skill| &skill.thing.real_folder).chain(placed).cloned().collect()
    }
}
