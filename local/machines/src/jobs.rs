//! Finds jobs on every machine that may have some, also after a restart, and disconnects from one.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use mework_config::context::Context;
use mework_protocol::{
    address::Machine,
    confirmation::Concern,
    machines::{JobList, LinkState, MachineJob, MachineRef},
    words,
};
use mework_shared::wire::{Holdings, JobSummary};

use crate::Machines;

/// One machine that is down must not hold up the list for long.
const PATIENCE: Duration = Duration::from_secs(8);

pub async fn disconnect(machines: &Machines, context: &Context, machine: &Machine, uninstall: bool) -> Result<String> {
    let host = machines.hosts.find(machine, &context.caller).await?;
    if uninstall {
        host.connect().await?;
        confirm_uninstall(context, host.label(), &host.holdings().await?)?;
    }
    let has_no_jobs = async { host.platform().is_some() && host.jobs().await.is_ok_and(|jobs| jobs.is_empty()) };
    let has_no_jobs = tokio::time::timeout(Duration::from_secs(2), has_no_jobs).await.unwrap_or(false);
    host.disconnect(uninstall).await?;
    // A machine that can't be forgotten is only asked for its jobs once more.
    let remembered = machines.store.machines().unwrap_or_default();
    for known in remembered.iter().filter(|known| known.host == *machine && (has_no_jobs || uninstall)) {
        let _ = machines.store.forget_machine(known);
    }
    Ok(host.label().into())
}

/// On `only`, or else on every connected machine, and every remembered one that can be reached without typing.
pub async fn list(machines: &Machines, context: &Context, only: Option<&Machine>) -> Result<JobList> {
    if let Some(machine) = only {
        machines.connect(context, machine).await?;
    }
    let connected =
        machines.hosts.list(&context.caller).await.into_iter().filter(|known| known.state == LinkState::Connected);
    let connected =
        connected.map(|known| MachineRef { host: known.name, ssh_config: context.caller.ssh_config.clone() });
    let mut list = JobList::default();
    let mut places = machines.store.machines().unwrap_or_else(|error| {
        list.errors.push(format!("only connected machines were asked. {error:#}"));
        Vec::new()
    });
    places.extend(connected.filter(|at| places.iter().all(|known| known.host != at.host)).collect::<Vec<_>>());
    let places = places.into_iter().filter(|known| only.is_none_or(|only| *only == known.host));
    let answers = places.map(|at| async move {
        let answer = tokio::time::timeout(PATIENCE, jobs_at(machines, context, &at)).await;
        (answer.unwrap_or_else(|_| Err(anyhow::anyhow!("{}: no answer", at.host))), at)
    });
    let mut listed = HashSet::new();
    for (answer, at) in join_all(answers).await {
        match answer {
            Ok((machine, jobs)) => {
                let new = jobs.into_iter().filter(|job| listed.insert(job.id));
                list.jobs.extend(new.map(|job| MachineJob {
                    machine: machine.clone(),
                    at: at.clone(),
                    job,
                    task: None,
                }));
            }
            Err(error) => list.errors.push(error.to_string()),
        }
    }
    list.jobs.sort_by_key(|found| found.job.started);
    Ok(list)
}

async fn jobs_at(machines: &Machines, context: &Context, at: &MachineRef) -> Result<(String, Vec<JobSummary>)> {
    let caller = mework_hosts::Caller { ssh_config: at.ssh_config.clone(), ..context.caller.unattended() };
    let host = machines.hosts.find(&at.host, &caller).await?;
    let was_connected = host.platform().is_some();
    host.connect().await?;
    let jobs = host.jobs().await?;
    if jobs.is_empty() && !was_connected {
        let _ = machines.store.forget_machine(at);
    }
    Ok((host.label().into(), jobs))
}

fn confirm_uninstall(context: &Context, machine: &str, holdings: &Holdings) -> Result<()> {
    let kinds = [
        (holdings.turns_of_others, "the undo copies of", "turn", ", which may be another computer's"),
        (holdings.restores, "the files that were replaced by", "undo", ", which may be the only copies"),
        (holdings.results, "the results of", "call", ", which another computer has yet to collect"),
        (holdings.rescues, "the old content of", "file", ", which a crash left half-written"),
    ];
    let mut losses = Vec::new();
    for (count, what, noun, why) in kinds.into_iter().filter(|(count, ..)| *count > 0) {
        losses.push(format!("{what} {}{why}", words::count(count as u64, noun)));
    }
    if losses.is_empty() {
        return Ok(());
    }
    let question = format!("Removing the agent from {machine} also destroys:\n  {}", losses.join("\n  "));
    context.confirm(question, Concern::Uninstall { machine: machine.into() })
}
