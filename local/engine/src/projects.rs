//! Projects, and the draft with which a conversation in one begins.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context as _, Result, bail, ensure};
use mework_protocol::{
    address::Address,
    ids::ProjectId,
    projects::{DraftFrom, Project},
    settings::Settings,
    surroundings::Surroundings,
    words::WrongCall,
    workspace::Workspace,
};
use ts_rs::TS;

use crate::presets;
use crate::{
    context::Context,
    conversation::{Conversation, record::Record},
    engine::Engine,
    store,
};

impl Engine {
    pub fn projects(&self) -> Result<Vec<Project>> {
        self.store.projects()
    }

    /// Those of all projects, each once.
    pub(crate) fn every_workspace(&self) -> Result<Vec<Workspace>> {
        let (projects, mut seen) = (self.projects()?, HashSet::new());
        let all = projects.into_iter().flat_map(|project| project.workspaces);
        Ok(all.filter(|workspace| seen.insert(workspace.id())).collect())
    }

    /// What to type for each of those.
    pub fn known_addresses(&self) -> Result<Vec<String>> {
        let address = |Workspace { host, path, .. }| Address { machine: host, path }.to_string();
        Ok(self.every_workspace()?.into_iter().map(address).collect())
    }

    /// By its name, or the start of its id.
    pub fn project(&self, name: &str) -> Result<Project> {
        let mut projects = self.projects()?;
        projects.retain(|project| project.name == name || (name.len() > 1 && project.id.to_string().starts_with(name)));
        ensure!(projects.len() < 2, WrongCall(format!("several projects are called {name:?}; give the id")));
        Ok(projects
            .pop()
            .ok_or_else(|| WrongCall(format!("there is no project {name:?}; see `mework project list`")))?)
    }

    /// The project that these folders make. It is new if they have never been opened together.
    pub async fn open_project(&self, context: &Context, addresses: &[String]) -> Result<Project> {
        self.project_of(self.open_workspaces(context, addresses).await?, false)
    }

    pub(crate) fn project_of(&self, workspaces: Vec<Workspace>, for_a_worker: bool) -> Result<Project> {
        let name = workspaces.first().context("a project needs a workspace")?.path.file_name().to_owned();
        let _one_at_a_time = self.library.lock().unwrap();
        let is_same = |project: &Project| {
            project.workspaces.len() == workspaces.len()
                && project.workspaces.iter().zip(&workspaces).all(|(known, opened)| known.is_same(opened))
        };
        let project = match self.projects()?.into_iter().find(is_same) {
            Some(known) => Project { workspaces, is_only_a_workers: known.is_only_a_workers && for_a_worker, ..known },
            None => Project {
                id: ProjectId::random(),
                name,
                workspaces,
                default_preset: None,
                last_settings: None,
                is_only_a_workers: for_a_worker,
            },
        };
        self.store.save_project(&project).map(|()| project)
    }

    pub fn set_default_preset(&self, client: &Surroundings, project: &str, preset: Option<&str>) -> Result<Project> {
        client.require_user("choose a project's preset")?;
        let preset = preset.map(|name| self.preset(name)).transpose()?;
        self.update_project(self.project(project)?.id, |project| {
            project.default_preset = preset.map(|preset| preset.name)
        })
    }

    pub fn rename_project(&self, project: &str, name: &str) -> Result<Project> {
        ensure!(!name.trim().is_empty(), WrongCall("the name is empty".into()));
        self.update_project(self.project(project)?.id, |project| {
            project.name = mework_protocol::words::headline(name, 80)
        })
    }

    /// Its folders stay as they are.
    pub fn remove_project(&self, project: &str) -> Result<()> {
        let project = self.project(project)?;
        let records: Vec<Record> =
            self.store.records()?.into_iter().filter(|record| record.project == project.id).collect();
        if let count @ 1.. = records.iter().filter(|record| !record.title.is_empty()).count() {
            bail!(
                "{} has {}; delete those first",
                project.name,
                mework_protocol::words::count(count as u64, "conversation")
            );
        }
        records.iter().try_for_each(|record| self.delete(&record.id.to_string()))?;
        self.store.remove_project(project.id)
    }

    pub(crate) fn remember_settings(&self, record: &Record) -> Result<()> {
        let panel = record.settings.panel.clone().portable(&record.workspaces);
        let settings = Settings { plan: false, panel, ..record.settings.clone() };
        self.update_project(record.project, |project| project.last_settings = Some(settings)).map(drop)
    }

    fn update_project(&self, id: ProjectId, change: impl FnOnce(&mut Project)) -> Result<Project> {
        let _one_at_a_time = self.library.lock().unwrap();
        let mut project = self.project(&id.to_string())?;
        change(&mut project);
        self.store.save_project(&project).map(|()| project)
    }

    /// The one draft, moved to `project`. If there is none, a new one.
    pub fn draft(&self, project: &str, from: DraftFrom) -> Result<Arc<Conversation>> {
        let project = self.project(project)?;
        let _one_draft = self.drafting.lock().unwrap();
        for draft in self.store.untitled()?.into_iter().filter(|record| record.is_draft) {
            match self.conversation_by_id(draft.id) {
                Ok(draft) if draft.move_draft_to(&project)? => return Ok(draft),
                Ok(_) => {}
                // Otherwise no conversation could be started.
                Err(error) => error.downcast::<store::BadRow>()?.report(),
            }
        }
        let (mut preset, mut settings) = (presets::built_in(), None);
        match (from, &project.default_preset) {
            (DraftFrom::BuiltIn, _) => {}
            (DraftFrom::Project, Some(name)) => preset = self.preset(name)?,
            (DraftFrom::Project, None) => settings.clone_from(&project.last_settings),
        }
        let settings = settings.unwrap_or(Settings { panel: preset.settings, ..Settings::default() });
        self.create(Record { is_draft: true, ..Record::new(&project, settings) }, &preset.template)
    }
}
