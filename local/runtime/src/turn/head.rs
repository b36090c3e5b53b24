//! As a turn begins: brings what the model has been told up to date with the catalog.

use anyhow::Result;
use jiff::Timestamp;
use mework_conversation::{
    head::{Chapter, Head, Passage},
    lock::Lock,
    prompts,
    state::State,
};
use mework_formats::digest;
use mework_protocol::{
    settings::{Key, Panel},
    timeline::Topic,
    words,
    workspace::Workspace,
};

use super::Turn;

impl Turn {
    pub(super) async fn settle_head(&self) -> Result<()> {
        let (setup, conversation) = (&self.setup, &self.conversation);
        let (wording, is_fresh) = (&setup.selected.wording, self.starts_afresh(&conversation.state()));
        setup.selected.warnings.iter().for_each(|warning| conversation.warn(warning));
        for mention in &setup.selected.mentions {
            conversation.warn(&mention.text);
            mention.note_made(&self.runtime.catalog)?;
        }
        let (mut mcp_tools, skills, own) =
            tokio::join!(self.list_mcp_tools(is_fresh), self.skill_passages(), self.phase_skill());
        let skills = skills?.into_iter().chain(own?);
        mcp_tools.retain(|tool| self.parent.as_ref().is_none_or(|parent| parent.lends(&tool.name)));
        let mut passages = self.standing_instructions();
        passages.extend(self.memory_passages().into_iter().chain(skills).chain(self.server_passages(&mcp_tools)));

        let mut state = conversation.state();
        passages.extend(self.family_passages(&state));
        let mut head = Head { mcp_tools, choices: setup.selected.choices.clone(), ..(**state.head()).clone() };
        let untold: Vec<Passage> = if state.last_request().is_none() {
            passages.clone()
        } else {
            state.untold(&passages).into_iter().cloned().collect()
        };
        if is_fresh {
            if state.last_request().is_none() || head.wording != self.wording_digest() {
                head.briefing = self.briefing(&state);
            }
            (head.passages, head.since) = (passages, state.record().next_entry);
            (head.panel, head.wording) = (setup.settings.panel.clone(), self.wording_digest());
        }
        state.set_head(head)?;
        if !is_fresh && !untold.is_empty() {
            state.append(untold.iter().map(|passage| passage.notice(wording, Topic::Passage)).collect())?;
        }
        drop(state);
        self.announce_instructions(&untold);
        Ok(())
    }

    fn briefing(&self, state: &State) -> String {
        let (wording, panel) = (&self.setup.selected.wording, &self.setup.settings.panel);
        let roles = self.runtime.tools.start_subagents(panel);
        let roles = roles.then(|| wording.say(prompts::ROLES, &[("roles", &self.setup.roles)]));
        let addendum = self.parent.as_ref().map(|parent| {
            let result = if parent.schema.is_some() { prompts::SUBAGENT_OBJECT } else { prompts::SUBAGENT_TEXT };
            wording.say(prompts::SUBAGENT, &[("result", &wording.say(result, &[]))])
        });
        let found = (1_u32..).zip(&self.setup.workspaces).zip(&self.setup.selected.findings);
        // For a workflow's isolated step, what was read is the original's.
        let is_its_own = |workspace: &Workspace| workspace.worktree_of.is_none() || workspace.worktree.is_some();
        let git = found.filter(|((_, workspace), _)| is_its_own(workspace)).filter_map(|((number, _), found)| {
            let summary = self.runtime.redactor.redact(found.git_summary.as_ref()?);
            let summary = prompts::defused(&words::inert(&summary), "git");
            Some(wording.say(prompts::GIT, &[("number", &format!("{number}")), ("summary", &summary)]))
        });
        let parts = [prompts::workspaces(wording, &state.record().workspaces)]
            .into_iter()
            .chain(git)
            .chain(roles)
            .chain(addendum);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// Whether there is no cache to keep: it is cold, it is another model's, or the user has changed a setting that
    /// invalidates it.
    fn starts_afresh(&self, state: &State) -> bool {
        let settings = &self.setup.settings;
        let lock = Lock::of(state.last_request(), &settings.model, Timestamp::now());
        let Some(lock) = lock.filter(|lock| lock.warm_until.is_some()) else { return true };
        let reshapes = |before: &Panel| {
            settings.panel.differences(before).iter().any(|key| match key {
                Key::Skill(_) => before.is_on(key),
                Key::GlobalMemory | Key::ProjectMemory | Key::SkillsOnDemand | Key::ToolDiscovery | Key::Mcp(_) => true,
                _ => false,
            })
        };
        reshapes(&lock.last.panel) || reshapes(&state.head().panel) || state.head().wording != self.wording_digest()
    }

    fn wording_digest(&self) -> String {
        let wording = &self.setup.selected.wording.0;
        digest(&serde_json::json!([wording.prompts, wording.guidance]).to_string())
    }

    fn memory_passages(&self) -> Vec<Passage> {
        let (memory, wording) = (self.setup.settings.panel.memory, &self.setup.selected.wording);
        let indexes = self.setup.selected.memory_indexes.iter();
        let indexes =
            indexes.filter(|(level, _)| if level.workspace.is_some() { memory.project } else { memory.global });
        let passage = |(level, index): &(mework_catalog::level::Level, String)| {
            let title =
                level.workspace.map_or("global memory".into(), |at| format!("project memory of workspace {}", at + 1));
            let text = wording
                .say(prompts::MEMORY_INDEX, &[("tier", &title), ("index", &prompts::defused(index, "memory-index"))]);
            Passage { chapter: Chapter::Memory, key: format!("memory {}", level.id), title, text }
        };
        indexes.map(passage).collect()
    }
}
