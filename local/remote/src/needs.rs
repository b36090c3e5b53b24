//! What is checked before a move: what the work needs, and whether the other controller has all of that.

use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::future::join_all;
use mework_catalog::{
    entries::Thing,
    level,
    read::{Wanted, read_levels},
    selected::Selected,
};
use mework_config::{context::Context, providers::Choice};
use mework_conversation::tasks::BackgroundTask;
use mework_formats::long_digest;
use mework_hosts::{
    Host, calls,
    names::{Meaning, Names},
};
use mework_models::ErrorKind;
use mework_phased::lookup;
use mework_protocol::{
    address::Machine,
    ids::PhasedTaskId,
    moves::{MachineMark, Movable, MoveCheck, NeededMachine, Needs},
    phased::Site,
    settings::{GLOBAL, Kind, parts_of},
    view::BackgroundKind,
    workspace::Workspace,
};
use mework_runtime::Runtime;
use mework_shared::{HostPath, Id};
use mework_store::record::Record;

use crate::{Remotes, set_up};

const PROVIDER_PATIENCE: Duration = Duration::from_secs(15);

pub async fn describe(remotes: &Remotes, context: &Context, subject: &Movable) -> Result<Needs> {
    let runtime = &remotes.runtime;
    let mut needs = stored_needs(remotes, subject)?;
    if let Movable::Conversation(id) = &needs.subject {
        let record = runtime.conversations.latest_successor(id)?.record();
        needs.obstacles.extend(sign_ins(runtime, context, &record).await);
    }
    Ok(needs)
}

/// All that can be told without asking a machine.
pub(crate) fn stored_needs(remotes: &Remotes, subject: &Movable) -> Result<Needs> {
    let Remotes { runtime, scheduler, .. } = remotes;
    let store = &runtime.store;
    let mut needs = Needs {
        subject: subject.clone(),
        machines: Vec::new(),
        models: Default::default(),
        site: None,
        workers: Vec::new(),
        obstacles: Vec::new(),
    };
    match subject {
        Movable::Conversation(id) => {
            let record = store.record(runtime.conversations.whole_id(id)?)?;
            if let Some(parent) = &record.parent {
                bail!("it is a subagent's, and moves with the conversation {}", parent.conversation);
            }
            if let Some(work) = &record.phase_work {
                bail!("it is a phase of the task {}, and moves with that", work.task);
            }
            ensure!(
                !record.title.is_empty(),
                "it has no message yet. Send one first, or begin it on the host with --on"
            );
            needs.subject = Movable::Conversation(record.id.to_string());
        }
        Movable::Task(id) => {
            let task = lookup::phased_task(store, id)?;
            let Site { host, ssh_config, key, path, .. } = task.original_site();
            add_folder(&mut needs, NeededMachine { host, ssh_config, key, folders: Vec::new(), mark: None }, &path);
            needs.obstacles.extend(mework_phased::moving::ties_of(scheduler, &task)?);
            let left_behind = set_up::left_behind(remotes)?.into_iter();
            let hooks = left_behind.filter(|(kind, _)| *kind == Kind::Hook && task.preset.is_none() && task.is_open());
            needs
                .obstacles
                .extend(hooks.map(|(_, name)| format!("each phase gets the hook {name}, which runs on this machine")));
            needs.workers = mework_phased::moving::workers_of_task(scheduler, &task)?;
            needs.site = task.is_open().then(|| task.workspace.clone());
            needs.models.extend(task.is_open().then(|| task.model.clone()));
            needs.subject = Movable::Task(task.id.to_string());
        }
    }
    for id in store.going_with(&needs.subject)? {
        let record = store.record(id)?;
        // A subagent or a phase that has ended is only a transcript.
        let is_live = record.successor.is_none() && (record.wakes_by_itself() || record.ending.is_none());
        for workspace in &record.workspaces {
            add_workspace(&mut needs, workspace, is_live);
        }
        if !is_live {
            continue;
        }
        if record.settings.panel.tools.contains(mework_phased::moving::DISPATCH) {
            needs.workers = scheduler.workers.list()?;
        }
        needs.models.insert(record.settings.model.clone());
        needs.models.extend(record.settings.panel.roles.iter().filter_map(|role| role.model.clone()));
        needs.obstacles.extend(laptops_own(&record));
        let tasks = store.parts::<BackgroundTask>(id)?;
        let dispatched = tasks.iter().filter(|task| task.kind == BackgroundKind::Phased && task.is_outstanding());
        needs.obstacles.extend(dispatched.map(|task| mework_phased::moving::waits_for(PhasedTaskId(task.job.0))));
    }
    let mut seen = std::collections::HashSet::new();
    needs.obstacles.retain(|obstacle| seen.insert(obstacle.clone()));
    Ok(needs)
}

fn add_workspace(needs: &mut Needs, workspace: &Workspace, is_live: bool) {
    let Workspace { host, ssh_config, key, .. } = workspace.clone();
    let machine = NeededMachine { host, ssh_config, key, folders: Vec::new(), mark: None };
    // A transcript's worktree may be gone.
    add_folder(needs, machine, if is_live { &workspace.path } else { workspace.original() });
}

fn add_folder(needs: &mut Needs, machine: NeededMachine, folder: &HostPath) {
    if machine.host == Machine::Local {
        needs.obstacles.push(format!("its folder {folder} is on this machine, which the host can't work on"));
        return;
    }
    let at = needs.machines.iter().position(|known| known.host == machine.host).unwrap_or_else(|| {
        needs.machines.push(machine);
        needs.machines.len() - 1
    });
    if !needs.machines[at].folders.contains(folder) {
        needs.machines[at].folders.push(folder.clone());
    }
}

/// The hooks and servers that it has selected, and that run on the laptop.
pub(crate) fn laptops_own(record: &Record) -> Vec<String> {
    let panel = &record.settings.panel;
    let global = panel.selected().filter(|(kind, key)| set_up::runs_on_the_laptop(*kind) && parts_of(key).1 == GLOBAL);
    let obstacle = |(kind, key): (Kind, &String)| {
        format!(
            "the {} {} of the Mework home is selected, and runs on this machine",
            kind.noun(),
            panel.name_of(kind, key)
        )
    };
    global.map(obstacle).collect()
}

/// A server's tokens stay in the keyring of the machine that signed in.
async fn sign_ins(runtime: &Runtime, context: &Context, record: &Record) -> Vec<String> {
    let selected = &record.settings.panel.mcp;
    if selected.is_empty() {
        return Vec::new();
    }
    let levels = level::levels_of(&runtime.machines, context, &record.workspaces).await;
    let mut obstacles = Vec::new();
    for read in read_levels(context, levels, &Wanted::default()).await.iter().skip(1) {
        for found in read.entries.iter().filter(|found| selected.contains(&found.key)) {
            let Ok(Thing::Server(server)) = found.thing.clone() else { continue };
            let server = Selected {
                key: found.key.clone(),
                name: found.name.clone(),
                level: read.level.clone(),
                thing: *server,
            };
            if let Some(account) = runtime.catalog.accounts.of(context, &server)
                && account.is_signed_in().await
            {
                obstacles
                    .push(format!("the MCP server {} is selected, and its sign-in stays on this machine", server.name));
            }
        }
    }
    obstacles
}

/// On the laptop: leaves a mark on each machine but `controllers`, and gives what they say.
pub(crate) async fn leave_marks(
    runtime: &Runtime,
    context: &Context,
    needs: &mut Needs,
    controllers: &Host,
) -> Vec<(Machine, String)> {
    let mut marks = Vec::new();
    for mut machine in std::mem::take(&mut needs.machines) {
        let leaving = async {
            ensure!(machine.host != Machine::Local, "it names a folder of this machine");
            let host = reach(runtime, context, &machine).await?;
            if host.key() == controllers.key() {
                return Ok(None);
            }
            let text = Id::secret();
            let file = host.work(calls::save(Id::random(), "mark".into(), text.clone().into())).await?;
            Ok(Some((MachineMark { file, digest: long_digest(&text) }, text)))
        };
        match leaving.await {
            Ok(mark) => {
                marks.extend(mark.as_ref().map(|(_, text)| (machine.host.clone(), text.clone())));
                machine.mark = mark.map(|(mark, _)| mark);
                needs.machines.push(machine);
            }
            Err(error) => needs.obstacles.push(format!("from this machine, {error:#}")),
        }
    }
    marks
}

async fn reach(runtime: &Runtime, context: &Context, machine: &NeededMachine) -> Result<Host> {
    Ok(runtime.hosts.connect(&machine.host, &context.caller_or(machine.ssh_config.as_ref())).await?)
}

/// On the controller that would take it.
pub async fn check(remotes: &Remotes, context: &Context, needs: &Needs) -> Result<MoveCheck> {
    let runtime = &remotes.runtime;
    for machine in needs.machines.iter().filter(|machine| machine.mark.is_none()) {
        if context.surroundings.loan.as_ref().is_some_and(|loan| loan.host != machine.host) {
            Names::remember(&context.home.machine_names(), &machine.host, Meaning::Here { key: machine.key.clone() })?;
        }
    }
    let context = &context.refreshed()?;
    let machines = join_all(needs.machines.iter().map(|machine| check_machine(runtime, context, machine, needs)));
    let models = join_all(needs.models.iter().map(|model| check_model(runtime, context, model)));
    let (machines, models) = tokio::join!(machines, models);

    let here = context.surroundings.loan.as_ref().map_or("this machine".into(), |loan| loan.host.to_string());
    let mut check = MoveCheck::default();
    for result in machines {
        match result {
            Ok(mark) => check.marks.extend(mark),
            Err(error) => check.obstacles.push(format!("from {here}, {error:#}")),
        }
    }
    for (model, result) in needs.models.iter().zip(models) {
        match result {
            Ok(is_on_loopback) if is_on_loopback && runtime.is_on_a_host() => {
                check.warnings.push(format!("{model} has a loopback address, which now means {here}'s own"));
            }
            Ok(_) => {}
            Err(error) => check.obstacles.push(format!("{here} can't use {model}: {error:#}")),
        }
    }
    for worker in &needs.workers {
        let name = &worker.name;
        match runtime.store.worker(name)? {
            Some(known) if known.workspace.id() == worker.workspace.id() => {}
            Some(known) => {
                let folder = known.workspace;
                check.obstacles.push(format!("it may dispatch to {name}, and on {here} that works in another folder, {folder}; remove one of the two"));
            }
            None if needs.machines.iter().any(|machine| machine.host == worker.workspace.host) => {}
            None => check.warnings.push(format!("the worker {name} stays behind, so it can't dispatch to that")),
        }
    }
    for other in runtime.store.open_tasks()? {
        if needs.site.as_ref().is_some_and(|site| site.overlaps(&other.workspace))
            && other.id.to_string() != needs.subject.id()
        {
            check.obstacles.push(format!("the task {} on {here} has the same folder", other.id));
        }
    }
    Ok(check)
}

/// Gives the text of its mark, if that is there.
async fn check_machine(
    runtime: &Runtime,
    context: &Context,
    machine: &NeededMachine,
    needs: &Needs,
) -> Result<Option<String>> {
    let host = reach(runtime, context, machine).await?;
    let mut text = None;
    if let Some(mark) = machine.mark.as_ref().filter(|_| runtime.is_on_a_host()) {
        let found = host.work(calls::download(mark.file.clone())).await.ok();
        text = found
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .filter(|text| long_digest(text) == mark.digest);
        ensure!(
            text.is_some(),
            "the name {} leads to another machine or account than it does from yours",
            machine.host
        );
        if host.key() != machine.key {
            let meaning = Meaning::Elsewhere { key: machine.key.clone(), own_key: host.own_key().into() };
            Names::remember(&context.home.machine_names(), &machine.host, meaning)?;
        }
    }
    let is_the_tasks = needs.site.as_ref().is_some_and(|site| site.host == machine.host);
    ensure!(
        !is_the_tasks || runtime.is_on_a_host() || host.key() == machine.key,
        "{} is reached as {}, and the task was dispatched to {}",
        machine.host,
        host.key(),
        machine.key
    );
    for folder in &machine.folders {
        host.work(calls::open_folder(folder.clone())).await?;
    }
    Ok(text)
}

/// Gives whether its address is on loopback. It asks for the list of models, which costs nothing.
async fn check_model(runtime: &Runtime, context: &Context, name: &str) -> Result<bool> {
    let choice = Choice::find(context, Some(name).filter(|name| !name.is_empty()))?;
    let asking = async {
        let endpoint = choice.endpoint(context).await?;
        match runtime.models.list_models(&endpoint).await {
            Err(error) if !error.is_an_answer() && choice.is_on_loopback() && runtime.is_on_a_host() => {
                bail!("it runs on your own machine ({error})")
            }
            // A gateway may have no such list.
            Err(error) if !error.is_an_answer() || error.kind == ErrorKind::BadKey => bail!("{error}"),
            _ => Ok(choice.is_on_loopback()),
        }
    };
    tokio::time::timeout(PROVIDER_PATIENCE, asking).await.context("its provider does not answer")?
}
