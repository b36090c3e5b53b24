//! A conversation without its timeline. This is a storage format.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use mework_models::Usage;
use mework_protocol::{
    conversation::{ConversationRecord, Ending, Parent, Told},
    costs::Spent,
    ids::{ConversationId, ProjectId},
    phased::PhaseWork,
    problem::{self, Problem},
    projects::Project,
    settings::Settings,
    workspace::Workspace,
    worktree::Worktree,
};
use serde::{Deserialize, Serialize};

use crate::panel::for_workspaces;

/// Its fields mean what those of [`ConversationRecord`] do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: ConversationId,
    pub title: String,
    pub project: ProjectId,
    pub is_draft: bool,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub workspaces: Vec<Workspace>,
    pub settings: Settings,
    pub usage: Usage,
    pub usd: Option<f64>,
    pub turns: u32,
    pub ending: Option<Ending>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "problem::if_known")]
    pub problem: Option<Problem>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preset: Option<String>,
    pub successor: Option<ConversationId>,
    pub handoffs: u32,
    #[serde(default, rename = "duty")]
    pub phase_work: Option<PhaseWork>,
    #[serde(default)]
    pub parent: Option<Parent>,

    pub next_entry: u32,
    pub cache_key: ConversationId,
    pub template_length: Option<usize>,
    pub was_warned_of_cache: bool,
    pub told: Option<Told>,
    pub fewest_tokens: Option<u64>,
    pub refused_appending: BTreeSet<String>,
    #[serde(default)]
    pub family: Option<ConversationId>,
    #[serde(default)]
    pub is_forked: bool,
    /// It is a fork or a branch, and has had no turn of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unused_copy: bool,
    /// It is the draft, and the user has changed neither its settings nor its timeline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_untouched: bool,
    /// Entries of the catalog that were turned off because they were broken, as `KIND:NAME@LEVEL`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lapsed: BTreeSet<String>,
    /// By model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, LeftOut>,
}

/// What a model has refused of a conversation's past, and so is not sent again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// An entry's id, and the position of an image in it.
    pub images_before: (u32, usize),
    /// An entry's id.
    pub signatures_before: u32,
}

impl Record {
    pub fn new(project: &Project, settings: Settings) -> Self {
        Self::blank(project.id, project.workspaces.clone(), settings)
    }

    /// Another conversation in the same places, with the same settings and no past.
    pub fn sibling(&self, title: String) -> Self {
        let blank = Self::blank(self.project, self.workspaces.clone(), self.settings.clone());
        let (refused_appending, family) = (self.refused_appending.clone(), Some(self.family()));
        Self { title, refused_appending, family, is_forked: self.is_forked, lapsed: self.lapsed.clone(), ..blank }
    }

    /// Only the first workspace can have one.
    pub fn worktree(&self) -> Option<&Worktree> {
        self.workspaces.first()?.worktree.as_deref()
    }

    pub fn family(&self) -> ConversationId {
        self.family.unwrap_or(self.id)
    }

    /// The turns of a phase or a subagent are started by what drives it.
    pub fn wakes_by_itself(&self) -> bool {
        self.phase_work.is_none() && self.parent.is_none()
    }

    /// It is running, or the controller ended in the middle of it.
    pub fn has_an_open_turn(&self) -> bool {
        // Version 2 of the database did not mark its copies.
        let is_unused = self.is_unused_copy || self.updated == self.created;
        self.ending.is_none() && self.turns > 0 && !is_unused
    }

    pub fn is_a_step(&self) -> bool {
        self.parent.as_ref().is_some_and(|parent| parent.is_step)
    }

    pub fn count(&mut self, spent: Spent) {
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
            settings: Settings { panel: for_workspaces(settings.panel, &workspaces), ..settings },
            workspaces,
            usage: Usage::default(),
            usd: None,
            turns: 0,
            ending: None,
            failure: None,
            problem: None,
            preset: None,
            is_untouched: false,
            lapsed: BTreeSet::new(),
            left_out: BTreeMap::new(),
            successor: None,
            handoffs: 0,
            phase_work: None,
            parent: None,
            family: None,
            is_forked: false,
            is_unused_copy: false,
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
    pub fn set_workspaces(&mut self, workspaces: Vec<Workspace>) {
        self.settings.panel = for_workspaces(self.settings.panel.clone().portable(&self.workspaces), &workspaces);
        self.workspaces = workspaces;
    }
}

impl From<Record> for ConversationRecord {
    fn from(record: Record) -> Self {
        Self {
            id: record.id,
            title: record.title,
            project: record.project,
            is_draft: record.is_draft,
            created: record.created,
            updated: record.updated,
            workspaces: record.workspaces,
            settings: record.settings,
            usage: record.usage,
            usd: record.usd,
            turns: record.turns,
            ending: record.ending,
            failure: record.failure,
            problem: record.problem,
            preset: record.preset,
            successor: record.successor,
            handoffs: record.handoffs,
            phase_work: record.phase_work,
            parent: record.parent,
            next_entry: record.next_entry,
            cache_key: record.cache_key,
            template_length: record.template_length,
            was_warned_of_cache: record.was_warned_of_cache,
            told: record.told,
            fewest_tokens: record.fewest_tokens,
            refused_appending: record.refused_appending,
            family: record.family,
            is_forked: record.is_forked,
        }
    }
}
