//! A task's files in its workspace's root.

use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, ensure};
use mework_config::context::Context;
use mework_formats::digest;
use mework_hosts::{Host, calls};
use mework_machines::Machines;
use mework_protocol::{
    address::Machine,
    phased::{ArtifactFile, Phase, Site},
    problem::Problem,
    words::WrongCall,
};
use mework_shared::wire::{Fingerprint, MAX_ARTIFACT_BYTES, Stamp};
use mework_store::phased_task::PhasedTask;

use crate::{
    Scheduler, lookup, moves, moving,
    phase::{FOUND, LESSONS, PLAN, RESEARCH, SUMMARY, artifact_of},
    site,
};

#[derive(Default)]
pub struct Artifact {
    /// Empty if there is no such file.
    pub text: String,
    /// `None` if there is no such file.
    stamp: Option<Stamp>,
}

/// A workspace whose link is up.
pub struct Desk<'a> {
    machines: &'a Machines,
    pub context: &'a Context,
    pub site: &'a Site,
    pub host: Host,
}

impl Desk<'_> {
    pub async fn read(&self, name: &str) -> Result<Artifact> {
        let mut files = self.host.work(calls::read_artifacts(self.site.path.clone(), vec![name.into()])).await?;
        let Some(file) = files.pop().flatten() else { return Ok(Artifact::default()) };
        let text = file.text.map_err(|why| anyhow!("{}: {}: {why}", self.site.machine, file.path))?;
        Ok(Artifact { text: self.context.redactor.redact(&text).replace("\r\n", "\n"), stamp: file.stamp })
    }

    /// Refused if the file is no longer as it was read.
    pub async fn replace(&self, name: &str, old: Artifact, text: String) -> Result<()> {
        let (is_local, path) = (self.site.host == Machine::Local, self.site.path.join(name));
        ensure!(
            text.len() <= MAX_ARTIFACT_BYTES,
            "{}: {path} would be over the limit of {} MiB",
            self.site.machine,
            MAX_ARTIFACT_BYTES >> 20
        );
        self.machines.write_as_user(&self.host, is_local, path, text, old.stamp).await.map(drop)
    }

    pub async fn fingerprint(&self, commit: Option<String>, also: Vec<String>) -> Result<Fingerprint> {
        Ok(self.host.work(calls::fingerprint(self.site.path.clone(), commit, also)).await?)
    }

    /// The files that are not as `before` had them.
    pub async fn changed_since(&self, before: &Fingerprint) -> Result<Vec<String>> {
        let now = self.fingerprint(before.commit.clone(), before.files.keys().cloned().collect()).await?;
        let changed = now.files.into_iter().filter(|(path, digest)| before.files.get(path) != Some(digest));
        Ok(changed.map(|(path, _)| path).filter(|path| !is_artifact(path)).collect())
    }
}

pub fn is_artifact(path: &str) -> bool {
    [RESEARCH, PLAN, SUMMARY, LESSONS].contains(&path)
}

pub fn desk<'a>(machines: &'a Machines, context: &'a Context, site: &'a Site, host: Host) -> Desk<'a> {
    Desk { machines, context, site, host }
}

/// As it is in the task's workspace now. With `edited`, it is saved first.
pub async fn artifact_file(
    scheduler: &Scheduler,
    context: &Context,
    id: &str,
    name: &str,
    edited: Option<ArtifactFile>,
) -> Result<ArtifactFile> {
    ensure!(is_artifact(name), WrongCall(format!("{name:?} is no artifact")));
    let task = lookup::phased_task(&scheduler.store, id)?;
    let site = if task.worktree_finish.is_some() { task.original_site() } else { task.workspace };
    let desk = desk(
        &scheduler.runtime.machines,
        context,
        &site,
        site::connect_to(&scheduler.runtime.machines, context, &site).await?,
    );
    let found = desk.read(name).await?;
    let Some(ArtifactFile { mut text, digest: over, base }) = edited else {
        return Ok(ArtifactFile { digest: digest(&found.text), text: found.text, base: None });
    };
    if over != digest(&found.text) {
        let base = base.filter(|base| digest(base) == over);
        let changed =
            || Problem::ChangedSince { machine: site.machine.clone(), path: site.path.join(name).to_string() };
        let added = base.and_then(|base| found.text.strip_prefix(base.trim_end())).ok_or_else(changed)?;
        text = format!("{}\n\n{}", text.trim_end(), added.trim_start()).trim_start().into();
    }
    desk.replace(name, found, text.clone()).await?;
    Ok(ArtifactFile { digest: digest(&text), text, base: None })
}

/// Leaves exactly the artifacts of this task's earlier phases, so that no other can count for it. Lessons stay. A
/// text that no task has on record is somebody's work, and is kept before its file goes.
pub async fn claim_workspace(scheduler: &Arc<Scheduler>, context: &Context, task: &PhasedTask) -> Result<()> {
    let desk = desk(
        &scheduler.runtime.machines,
        context,
        &task.workspace,
        site::await_link(&scheduler.runtime.machines, context, &task.workspace).await?,
    );
    let root = &task.workspace.path;
    let names = Phase::ALL.map(|phase| artifact_of(phase).into());
    let hidden = desk.host.work(calls::hide_from_git(root.clone(), names.into())).await;
    let stored = scheduler.store.artifacts(task.id)?;
    for name in [RESEARCH, PLAN, SUMMARY] {
        let found = desk.read(name).await.context("a file is in the way of an artifact; move it, and retry")?;
        let wanted = stored.get(name);
        let is_somebodys_work = !found.text.trim().is_empty()
            && !scheduler.store.has_artifact(&found.text)?
            && !moving::is_artifact_elsewhere(scheduler, &context.surroundings, &found.text)?;
        if is_somebodys_work {
            let kept_as = format!("{FOUND}{}{name}", task.attempt);
            moves::move_from(scheduler, task, |next| {
                next.keep(&kept_as, &found.text);
                next.task.warn(format!(
                    "a {name} that no task has on record was in the way, and is gone from the workspace. It is kept as \
                     this task's artifact {kept_as}"
                ));
                Ok(())
            })?;
        }
        match wanted {
            Some(text) if *text != found.text => desk.replace(name, found, text.clone()).await?,
            None if found.stamp.is_some() => {
                desk.host.work(calls::remove_artifacts(root.clone(), vec![name.into()])).await?
            }
            _ => {}
        }
    }
    moves::move_from(scheduler, task, |next| {
        hidden.err().into_iter().for_each(|error| next.task.warn(format!("Git may list the artifacts: {error:#}")));
        next.task.workings.has_claimed = true;
        Ok(())
    })
}

/// As it is on the host, with any edits since it was handed in.
pub async fn current_plan(scheduler: &Scheduler, context: &Context, task: &PhasedTask) -> Result<String> {
    let host = site::connect_to(&scheduler.runtime.machines, context, &task.workspace).await?;
    Ok(desk(&scheduler.runtime.machines, context, &task.workspace, host).read(PLAN).await?.text)
}
