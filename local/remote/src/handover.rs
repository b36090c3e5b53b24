//! The steps of a move that change a controller's own database. A laptop and a host do them alike.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context as _, Result, ensure};
use mework_conversation::Conversation;
use mework_phased::moving::Hold;
use mework_protocol::{
    address::Machine,
    api::VERSION,
    board::Worker,
    ids::{ConversationId, MoveId, PhasedTaskId},
    moves::{Movable, Needs},
    projects::Project,
    rules::StoredRule,
    surroundings::Surroundings,
};
use mework_runtime::pausing;
use mework_shared::Id;
use mework_store::parcel::{PackedConversation, PackedTask};
use serde::{Deserialize, Serialize};

use crate::{Remotes, archive, needs};

#[derive(Serialize, Deserialize)]
struct Parcel {
    /// That of the API. A controller would drop what a later version has added.
    version: u32,
    projects: Vec<Project>,
    conversations: Vec<PackedConversation>,
    task: Option<PackedTask>,
    /// A task's own, and those that it may dispatch to.
    workers: Vec<Worker>,
}

impl Parcel {
    /// A host's controller has none, or another laptop's, and must not choose a file of this machine.
    fn use_ssh_config(&mut self, file: Option<&PathBuf>) {
        let of_projects = self.projects.iter_mut().flat_map(|project| &mut project.workspaces);
        let of_conversations = self.conversations.iter_mut().flat_map(|packed| &mut packed.record.workspaces);
        for workspace in of_projects.chain(of_conversations) {
            workspace.ssh_config = file.cloned();
        }
        let of_task = self.task.iter_mut().map(|packed| &mut packed.task.workspace);
        for site in of_task.chain(self.workers.iter_mut().map(|worker| &mut worker.workspace)) {
            site.ssh_config = file.cloned();
        }
    }
}

/// From here until [`settle`], nothing changes it. If this fails, it goes on as it was.
pub async fn pack(remotes: &Remotes, client: &Surroundings, id: MoveId, subject: &Movable) -> Result<String> {
    let _one_at_a_time = remotes.handing_over.lock().await;
    let mut paused = Vec::new();
    let packed = pause_and_pack(remotes, id, subject, &mut paused).await;
    if packed.is_err() {
        // If that can't be stored, the laptop's own settling tries again.
        let _ = remotes.runtime.store.settle(id, false);
        let ids: Vec<_> = paused.iter().map(|conversation| conversation.id).collect();
        go_on(remotes, client, &ids);
    }
    packed
}

async fn pause_and_pack(
    remotes: &Remotes,
    id: MoveId,
    subject: &Movable,
    paused: &mut Vec<Arc<Conversation>>,
) -> Result<String> {
    let Remotes { runtime, scheduler, .. } = remotes;
    let store = &runtime.store;
    store.require_staying(subject.id())?;
    let task = match subject {
        Movable::Task(task) => Some(PhasedTaskId(task.parse()?)),
        Movable::Conversation(_) => None,
    };
    let hold = task.map(|task| Hold::on(scheduler, task));
    // One may hand off, or start a subagent, while the pause waits for it.
    loop {
        let mut new = Vec::new();
        for going in store.going_with(subject)? {
            if paused.iter().all(|known| known.id != going) {
                new.push(runtime.conversations.by_id(going)?);
            }
        }
        if new.is_empty() {
            break;
        }
        paused.extend(new.iter().cloned());
        pausing::pause(runtime, &new).await?;
    }
    let conversations = paused.iter().map(|conversation| conversation.id.to_string());
    let leaving: Vec<String> = conversations.chain(task.map(|task| task.to_string())).collect();
    match &hold {
        Some(hold) => hold.while_unchanged(|| store.mark_leaving(id, &leaving))?,
        None => store.mark_leaving(id, &leaving)?,
    }
    let Needs { obstacles, workers, .. } = needs::stored_needs(remotes, subject)?;
    ensure!(obstacles.is_empty(), "it has changed since it was checked: {}", obstacles.join("; "));
    tracing::info!(%id, subject = subject.id(), "packed for a move");
    archive::pack(&parcel_of(remotes, paused, task, workers)?).context("it can't be moved")
}

fn parcel_of(
    remotes: &Remotes,
    conversations: &[Arc<Conversation>],
    task: Option<PhasedTaskId>,
    mut workers: Vec<Worker>,
) -> Result<Parcel> {
    let runtime = &remotes.runtime;
    let store = &runtime.store;
    let task = task.map(|task| store.pack_task(task)).transpose()?;
    if let Some(packed) = &task {
        workers.extend(store.worker(&packed.task.worker)?);
    }
    let mut parcel = Parcel { version: VERSION, projects: Vec::new(), conversations: Vec::new(), task, workers };
    for conversation in conversations {
        let mut packed = store.pack_conversation(conversation.id)?;
        let project = packed.record.project;
        // A laptop lends its projects' rules. Those that were made on a host go on as the conversation's own.
        if runtime.is_on_a_host() && packed.record.parent.is_none() {
            for rule in store.rules_of_project(project)? {
                if packed.rules.iter().all(|own| (own.denies, &own.allowance) != (rule.denies, &rule.allowance)) {
                    packed.rules.push(StoredRule { id: Id::random(), ..rule });
                }
            }
        }
        if parcel.projects.iter().all(|known| known.id != project) {
            parcel.projects.push(runtime.library.project(&project.to_string())?);
        }
        parcel.conversations.push(packed);
    }
    Ok(parcel)
}

/// Once this is stored, it is this controller's. `machines` are those that were checked.
pub fn take(remotes: &Remotes, client: &Surroundings, id: MoveId, parcel: &str, machines: &[Machine]) -> Result<()> {
    let runtime = &remotes.runtime;
    let mut parcel: Parcel = archive::unpack(parcel).context("it can't be taken")?;
    ensure!(
        parcel.version <= VERSION,
        "it comes from a newer Mework (API {}) than the one that is to take it (API {VERSION}); upgrade that one",
        parcel.version
    );
    refuse_unchecked(&parcel, machines)?;
    if !runtime.is_on_a_host() {
        parcel.use_ssh_config(client.ssh_config.as_ref());
    }
    for packed in &mut parcel.conversations {
        let project = parcel.projects.iter().find(|project| project.id == packed.record.project);
        packed.record.project = runtime.library.adopt_project(project.context("its project has not come with it")?)?;
    }
    for worker in parcel.workers.iter().filter(|worker| machines.contains(&worker.workspace.host)) {
        if runtime.store.worker(&worker.name)?.is_none() {
            runtime.store.transact(None, |batch| batch.worker(worker))?;
        }
    }
    let ids: Vec<_> = parcel.conversations.iter().map(|packed| packed.record.id).collect();
    runtime.store.take(id, parcel.conversations, parcel.task)?;
    tracing::info!(%id, "took a move");
    go_on(remotes, client, &ids);
    Ok(())
}

/// A host must not be able to hand the laptop work on a machine that it can't reach itself.
fn refuse_unchecked(parcel: &Parcel, machines: &[Machine]) -> Result<()> {
    let records = || parcel.conversations.iter().map(|packed| &packed.record);
    let of_workspaces = records().flat_map(|record| &record.workspaces).map(|workspace| &workspace.host);
    for host in of_workspaces.chain(parcel.task.iter().map(|packed| &packed.task.workspace.host)) {
        ensure!(machines.contains(host), "it has a workspace on {host}, which it did not have when it was checked");
    }
    let goes_on = records().filter(|record| record.successor.is_none() && record.has_an_open_turn());
    let selected: Vec<String> = goes_on.flat_map(needs::laptops_own).collect();
    ensure!(selected.is_empty(), "it has changed since it was checked: {}", selected.join("; "));
    Ok(())
}

/// On the controller that packed it, once it is certain whether the other has taken it.
pub async fn settle(remotes: &Remotes, client: &Surroundings, id: MoveId, was_taken: bool) -> Result<()> {
    let _one_at_a_time = remotes.handing_over.lock().await;
    let store = &remotes.runtime.store;
    let ids = store.leaving_with(id)?.iter().map(|id| Ok(ConversationId(id.parse()?))).collect::<Result<Vec<_>>>()?;
    store.settle(id, was_taken)?;
    tracing::info!(%id, was_taken, "settled a move");
    go_on(remotes, client, &ids);
    Ok(())
}

fn go_on(remotes: &Remotes, client: &Surroundings, conversations: &[ConversationId]) {
    let Remotes { runtime, scheduler, .. } = remotes;
    runtime.conversations.forget_paused(conversations);
    pausing::go_on(runtime, client);
    mework_phased::moving::go_on(scheduler, client);
    runtime.store.changed.send_replace(());
}
