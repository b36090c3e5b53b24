//! Workers: named agents, each with a workspace, a model and a preset.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mework_config::{context::Context, providers::Choice};
use mework_conversation::library::{self, Library};
use mework_machines::Machines;
use mework_protocol::{
    board::{Worker, WorkerChange},
    presets::Preset,
    problem::Problem,
    projects::Project,
    surroundings::Surroundings,
    words::{self, WrongCall},
};
use mework_store::Store;

use crate::site::{self, context_for_site};

const MAX_NAME_CHARS: usize = 64;
const MAX_AT_ONCE: usize = 256;

pub(super) fn check_name(name: &str) -> Result<(), WrongCall> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)) && !name.starts_with('-');
    match is_plain && (1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        true => Ok(()),
        false => Err(WrongCall(format!(
            "{:?} won't do: a name has 1 to {MAX_NAME_CHARS} letters, digits and . _ -",
            words::headline(name, 80)
        ))),
    }
}

fn names_in(change: &WorkerChange) -> Result<Vec<String>, WrongCall> {
    let wrong = |why: String| Err(WrongCall(why));
    check_name(&change.worker)?;
    match (change.each, change.workspaces.len()) {
        (false, 0 | 1) => Ok(vec![change.worker.clone()]),
        (false, _) => wrong("a worker has one workspace; add --each to make one worker for each -w".into()),
        (true, 0) => wrong("--each needs workspaces; name each with -w".into()),
        (true, count @ ..=MAX_AT_ONCE) => Ok((1..=count).map(|number| format!("{}-{number}", change.worker)).collect()),
        (true, _) => wrong(format!("--each takes at most {MAX_AT_ONCE} workspaces")),
    }
}

pub struct Workers {
    store: Arc<Store>,
    machines: Arc<Machines>,
    library: Arc<Library>,
}

impl Workers {
    pub fn new(store: Arc<Store>, machines: Arc<Machines>, library: Arc<Library>) -> Self {
        Self { store, machines, library }
    }

    pub fn list(&self) -> Result<Vec<Worker>> {
        self.store.workers()
    }

    pub(super) fn find(&self, name: &str) -> Result<Worker> {
        if let Some(worker) = self.store.worker(name)? {
            return Ok(worker);
        }
        let all = self.list()?;
        bail!(WrongCall(words::unknown("worker", name, all.iter().map(|worker| worker.name.as_str()))))
    }

    pub(super) fn preset_of(&self, worker: &Worker) -> Result<Preset> {
        let is_its_own = |project: &Project| matches!(&project.workspaces[..], [only] if (&*only.key, only.path.as_str()) == worker.workspace.id());
        let usual = self.library.projects()?.into_iter().find(is_its_own).and_then(|project| project.default_preset);
        self.library.preset(worker.preset.as_deref().or(usual.as_deref()).unwrap_or(library::BUILT_IN_PRESET))
    }

    /// Returns warnings.
    pub async fn set(&self, context: &Context, change: &WorkerChange) -> Result<Vec<String>> {
        context.surroundings.require_user("change a worker")?;
        let mut warnings = Vec::new();
        let workers = self.draw_up(context, change, &mut warnings).await?;
        self.store.transact(None, |batch| workers.iter().try_for_each(|worker| batch.worker(worker)))?;
        Ok(warnings)
    }

    /// Its tasks stay.
    pub fn remove(&self, client: &Surroundings, name: &str) -> Result<()> {
        client.require_user("remove a worker")?;
        self.find(name)?;
        let unfinished =
            self.store.open_tasks()?.into_iter().find(|task| task.worker == name && !task.state.has_ended());
        if let Some(task) = unfinished {
            return Err(anyhow::Error::new(Problem::TaskIsUnfinished { task: task.id })
                .context(format!("{name} has an unfinished task")));
        }
        self.store.transact(None, |batch| batch.remove_worker(name).and_then(|()| batch.clear_inbox(Some(name))))
    }

    /// Stores nothing. What is wrong with the words is said before any host is dialled.
    pub(super) async fn draw_up(
        &self,
        context: &Context,
        change: &WorkerChange,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Worker>> {
        ensure!(change.also_in.len() < MAX_AT_ONCE, WrongCall(format!("at most {MAX_AT_ONCE} folders go at once")));
        let addresses = change.also_in.iter().map(|text| context.address(text)).collect::<Result<_>>()?;
        let mut workers = self.draw_up_named(context, change, warnings).await?;
        let known = self.list()?;
        for workspace in site::find_sites(&self.machines, context, addresses, warnings).await? {
            let is_there = |worker: &Worker| worker.workspace.id() == workspace.id();
            ensure!(!workers.iter().any(is_there), WrongCall(format!("{workspace} is named twice")));
            let is_taken =
                |name: &String| known.iter().chain(&workers).any(|other| other.name == *name && !is_there(other));
            let mut names = (2..).map(|number: u32| format!("{}-{number}", change.worker));
            let name = names.find(|name| !is_taken(name)).expect("only so many names are taken");
            check_name(&name)?;
            workers.push(Worker { name, workspace, ..workers[0].clone() });
        }
        Ok(workers)
    }

    async fn draw_up_named(
        &self,
        context: &Context,
        change: &WorkerChange,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Worker>> {
        let names = names_in(change)?;
        let known = names.iter().map(|name| self.store.worker(name)).collect::<Result<Vec<_>>>()?;
        let preset =
            change.preset.as_deref().map(|name| self.library.preset(name).map(|preset| preset.name)).transpose()?;
        let chosen = change.model.as_deref().map(|name| Choice::pick(context, name)).transpose()?;
        warnings.extend(chosen.as_ref().and_then(Choice::doubt));

        let sites = if change.workspaces.is_empty() {
            let with_advice = |error| WrongCall(format!("{error}\nTo make it, give its workspace with -w"));
            let site = self.find(&change.worker).map_err(with_advice)?.workspace;
            let found =
                site::find_sites(&self.machines, &context_for_site(&site, context), vec![site.address()], warnings)
                    .await?
                    .remove(0);
            vec![if found.is_found || found.key != site.key { found } else { site }]
        } else {
            let addresses = change.workspaces.iter().map(|text| context.address(text)).collect::<Result<_>>()?;
            site::find_sites(&self.machines, context, addresses, warnings).await?
        };
        if let Some(twice) =
            sites.iter().enumerate().find_map(|(at, site)| sites[..at].iter().find(|other| other.id() == site.id()))
        {
            bail!(WrongCall(format!("{twice} is named twice")));
        }
        let mut workers = Vec::new();
        for ((name, known), workspace) in names.into_iter().zip(known).zip(sites) {
            let before = known.as_ref().map(|known| &known.workspace);
            let moved = before.filter(|before| before.is_found && workspace.is_found && before.id() != workspace.id());
            warnings.extend(moved.map(|before| format!("{name} now works in {workspace}, and no longer in {before}")));
            let model = match (&chosen, &known) {
                (Some(chosen), _) => chosen.name(),
                (None, Some(known)) => known.model.clone(),
                (None, None) => Choice::find(context, None)?.name(),
            };
            workers.push(Worker {
                name,
                workspace,
                model,
                preset: preset.clone().or(known.and_then(|known| known.preset)),
            });
        }
        Ok(workers)
    }
}
