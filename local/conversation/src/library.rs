//! Projects and presets: what a conversation starts from.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use anyhow::{Context as _, Result, ensure};
use mework_protocol::{
    address::Address,
    ids::ProjectId,
    presets::Preset,
    problem::{Problem, Thing},
    projects::Project,
    settings::{Memory, Panel, Settings, USUAL_SHELL},
    surroundings::Surroundings,
    words::{self, WrongCall},
    workspace::Workspace,
    written::Written,
};
use mework_store::{Store, record::Record};

use crate::prompts;

pub const BUILT_IN_PRESET: &str = "mework";
/// It is built in too, but a user's own of that name takes its place.
pub const LEAN_PRESET: &str = "lean";

pub struct Library {
    store: Arc<Store>,
    /// Held from reading a project or a preset to saving it.
    editing: Mutex<()>,
}

impl Library {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, editing: Mutex::default() }
    }

    /// One that has the same name is replaced only if that is asked for.
    pub fn add_preset(&self, preset: &Preset, replace: bool) -> Result<()> {
        let _one_at_a_time = self.editing.lock().unwrap();
        ensure!(
            replace || self.store.preset(&preset.name)?.is_none(),
            Problem::NameInUse { kind: Thing::Preset, name: preset.name.clone() }
        );
        self.store.save_preset(&preset.name, Some(preset))
    }

    pub fn update_preset(&self, name: &str, change: impl FnOnce(&mut Preset) -> Result<()>) -> Result<Preset> {
        let _one_at_a_time = self.editing.lock().unwrap();
        let mut preset = self.preset(name)?;
        change(&mut preset)?;
        let is_free = preset.name.eq_ignore_ascii_case(name) || self.store.preset(&preset.name)?.is_none();
        ensure!(is_free, Problem::NameInUse { kind: Thing::Preset, name: preset.name.clone() });
        self.store.save_preset(name, Some(&preset))?;
        Ok(preset)
    }

    pub fn remove_preset(&self, name: &str) -> Result<()> {
        let _one_at_a_time = self.editing.lock().unwrap();
        self.store.save_preset(name, None)
    }

    pub fn projects(&self) -> Result<Vec<Project>> {
        self.store.projects()
    }

    /// Those of all projects, each once.
    pub fn every_workspace(&self) -> Result<Vec<Workspace>> {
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
        Ok(projects.pop().ok_or_else(|| Problem::missing(Thing::Project, name))?)
    }

    pub fn project_of(&self, workspaces: Vec<Workspace>, for_a_worker: bool) -> Result<Project> {
        let name = workspaces.first().context("a project needs a workspace")?.path.file_name().to_owned();
        let _one_at_a_time = self.editing.lock().unwrap();
        let project = match self.made_of(&workspaces)? {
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

    fn made_of(&self, workspaces: &[Workspace]) -> Result<Option<Project>> {
        let is_same =
            |project: &Project| project.workspaces.iter().map(Workspace::id).eq(workspaces.iter().map(Workspace::id));
        Ok(self.projects()?.into_iter().find(is_same))
    }

    /// Gives the id that another controller's project has here. A new one brings no settings with it.
    pub fn adopt_project(&self, other: &Project) -> Result<ProjectId> {
        let _one_at_a_time = self.editing.lock().unwrap();
        if let Some(known) = self.made_of(&other.workspaces)? {
            return Ok(known.id);
        }
        let is_free = self.projects()?.iter().all(|known| known.id != other.id);
        let id = if is_free { other.id } else { ProjectId::random() };
        self.store.save_project(&Project { id, default_preset: None, last_settings: None, ..other.clone() })?;
        Ok(id)
    }

    /// For a controller on a host, whose projects are as its laptop has them.
    pub fn borrow_project(&self, lent: Project) -> Result<()> {
        let change = |project: &mut Project| {
            project.name.clone_from(&lent.name);
            project.default_preset.clone_from(&lent.default_preset);
        };
        self.update_project(self.adopt_project(&lent)?, change).map(drop)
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
        self.update_project(self.project(project)?.id, |project| project.name = words::headline(name, 80))
    }

    pub fn remember_settings(&self, record: &Record) -> Result<()> {
        let panel = record.settings.panel.clone().portable(&record.workspaces);
        let settings = Settings { plan: false, panel, ..record.settings.clone() };
        self.update_project(record.project, |project| project.last_settings = Some(settings)).map(drop)
    }

    fn update_project(&self, id: ProjectId, change: impl FnOnce(&mut Project)) -> Result<Project> {
        let _one_at_a_time = self.editing.lock().unwrap();
        let mut project = self.project(&id.to_string())?;
        change(&mut project);
        self.store.save_project(&project).map(|()| project)
    }

    /// The built-in ones first.
    pub fn presets(&self) -> Result<Vec<Preset>> {
        let lean = self.is_built_in(LEAN_PRESET)?.then(lean_preset);
        Ok([built_in_preset()].into_iter().chain(lean).chain(self.store.presets()?).collect())
    }

    pub fn is_built_in(&self, name: &str) -> Result<bool> {
        let is_lean = name.eq_ignore_ascii_case(LEAN_PRESET) && self.store.preset(name)?.is_none();
        Ok(is_lean || name.eq_ignore_ascii_case(BUILT_IN_PRESET))
    }

    pub fn preset(&self, name: &str) -> Result<Preset> {
        let own = name.eq_ignore_ascii_case(BUILT_IN_PRESET).then(built_in_preset);
        let lean = || name.eq_ignore_ascii_case(LEAN_PRESET).then(lean_preset);
        if let Some(preset) = own.or(self.store.preset(name)?).or_else(lean) {
            return Ok(preset);
        }
        let all = self.presets()?;
        Err(WrongCall(words::unknown("preset", name, all.iter().map(|preset| preset.name.as_str()))).into())
    }
}

pub fn built_in_preset() -> Preset {
    let template = vec![Written::System { text: prompts::ENGINEERING.trim_end().into() }];
    Preset { name: BUILT_IN_PRESET.into(), settings: Panel::default(), template }
}

/// For a model with a small window.
fn lean_preset() -> Preset {
    let tools = ["ls", "find", "grep", "read", "write", "edit", USUAL_SHELL, "todo"].map(str::to_owned).into();
    let settings = Panel { tools, web: false, memory: Memory { global: false, project: false }, ..Panel::default() };
    Preset {
        name: LEAN_PRESET.into(),
        settings,
        template: vec![Written::System { text: prompts::LEAN.trim_end().into() }],
    }
}
