//! A conversation without its timeline. This is a storage format.

use std::collections::BTreeSet;

use jiff::Timestamp;
use mework_approvals::Level;
use mework_models::Usage;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::events::Ending;
use crate::{Parent, PhaseWork, Project, ProjectId, Settings, Spent, Workspace};

mework_shared::id_type!(ConversationId);

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(rename = "ConversationRecord")]
pub struct Record {
    pub id: ConversationId,
    /// At first, the start of the first message. Empty until there is one.
    pub title: String,
    pub project: ProjectId,
    pub is_draft: bool,
    #[ts(type = "string")]
    pub created: Timestamp,
    #[ts(type = "string")]
    pub updated: Timestamp,
    pub workspaces: Vec<Workspace>,
    pub settings: Settings,
    pub usage: Usage,
    /// `None` while no model with a known price has answered.
    pub usd: Option<f64>,
    /// How many have been started.
    pub turns: u32,
    /// How the last turn ended. `None` while one runs, and after a crash.
    pub ending: Option<Ending>,
    /// The conversation that this one was handed off to.
    pub successor: Option<ConversationId>,
    /// How many handoffs led to this one.
    pub handoffs: u32,
    /// If it is a part of a phased task.
    #[serde(default, rename = "duty")]
    pub phase_work: Option<PhaseWork>,
    /// If it is a subagent's.
    #[serde(default)]
    pub parent: Option<Parent>,

    /// Ids are never used twice, and so say which of two entries is older.
    pub(crate) next_entry: u32,
    /// A fork has its original's, so that both reach the same cache.
    pub(crate) cache_key: ConversationId,
    /// Of the template that was last applied.
    pub(crate) template_length: Option<usize>,
    pub(crate) was_warned_of_cache: bool,
    /// What the model last knew. `None` before the first request.
    pub(crate) told: Option<Told>,
    /// The tokens of the first request: no handoff can leave fewer.
    pub(crate) fewest_tokens: Option<u64>,
    /// The models whose endpoint refused an appended tool.
    pub(crate) refused_appending: BTreeSet<String>,
    /// The conversation from which its branches, forks and successors all stem, unless it is that one.
    #[serde(default)]
    pub(crate) family: Option<ConversationId>,
    /// The `fork` tool started it.
    #[serde(default)]
    pub(crate) is_forked: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub(crate) struct Told {
    pub security: Level,
    pub roles: String,
}

impl Record {
    pub(crate) fn new(project: &Project, settings: Settings) -> Self {
        Self::blank(project.id, project.workspaces.clone(), settings)
    }

    /// Another conversation in the same places, with the same settings and no past.
    pub(crate) fn sibling(&self, title: String) -> Self {
        let blank = Self::blank(self.project, self.workspaces.clone(), self.settings.clone());
        let (refused_appending, family) = (self.refused_appending.clone(), Some(self.family()));
        Self { title, refused_appending, family, is_forked: self.is_forked, ..blank }
    }

    pub(crate) fn family(&self) -> ConversationId {
        self.family.unwrap_or(self.id)
    }

    /// The turns of a phase or a subagent are started by what drives it.
    pub(crate) fn wakes_by_itself(&self) -> bool {
        self.phase_work.is_none() && self.parent.is_none()
    }

    pub(crate) fn is_a_step(&self) -> bool {
        self.parent.as_ref().is_some_and(|parent| parent.is_step)
    }

    pub(crate) fn count(&mut self, spent: Spent) {
        spent.add_to(&mut self.usage, &mut self.usd);
    }

    fn blank(project: ProjectId, workspaces: Vec<Workspace>, settings: Settings) -> Self {
        let (id, now) = (ConversationId::random(), Timestamp::now());
        Self {
            id,
            title: String::new(),
            project,
            is_draft: false,
            created: now,
            updated: now,
            settings: Settings { panel: settings.panel.for_workspaces(&workspaces), ..settings },
            workspaces,
            usage: Usage::default(),
            usd: None,
            turns: 0,
            ending: None,
            successor: None,
            handoffs: 0,
            phase_work: None,
            parent: None,
            family: None,
            is_forked: false,
            next_entry: 1,
            cache_key: id,
            template_length: None,
            was_warned_of_cache: false,
            told: None,
            fewest_tokens: None,
            refused_appending: BTreeSet::new(),
        }
    }

    /// If the usual shells were on, those of the new workspaces are too.
    pub(crate) fn set_workspaces(&mut self, workspaces: Vec<Workspace>) {
        self.settings.panel = self.settings.panel.clone().portable(&self.workspaces).for_workspaces(&workspaces);
        self.workspaces = workspaces;
    }
}
