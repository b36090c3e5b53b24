//! `conversation tasks` and `/tasks`: what a model has going in the background.

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use mework_config::desktop;
use mework_protocol::{
    api::command,
    view::BackgroundView,
    words::{self, WrongCall},
};

use super::conversation::fetch;
use crate::{
    args::TasksArgs,
    controller::Controller,
    terminal::{note, print_json, print_line, print_table},
};

pub async fn tasks(controller: &Controller, id: &str, arguments: TasksArgs, json: bool) -> Result<()> {
    let mut tasks = fetch(controller, id, Some(0)).await?.overview.tasks;
    let running = || tasks.iter().filter(|task| task.status == "running");
    if let Some(named) = arguments.open {
        let latest = || Some(running().rfind(|task| task.url.is_some())?.address.clone());
        let task = named.or_else(latest).context(WrongCall("no dev server is running in this conversation".into()))?;
        let url: String = controller.call(command::OpenPreview { conversation: id.into(), task }).await?;
        print_line(&url)?;
        if !arguments.no_browser && !desktop::open(&url, &controller.variables_without_keys()).await {
            note("No browser could be started. That address works for as long as the dev server runs.");
        }
        return Ok(());
    }
    if let Some(mut named) = arguments.stop {
        if named.is_empty() {
            named.extend(running().map(|task| task.address.clone()));
        }
        let stop = |task| controller.call(command::StopTask { conversation: id.into(), task, for_all: false });
        try_join_all(named.into_iter().map(stop)).await?;
        tasks = fetch(controller, id, Some(0)).await?.overview.tasks;
    }
    match tasks {
        tasks if json => print_json(&tasks)?,
        tasks if tasks.is_empty() => note("The model has started no tasks."),
        tasks => print_table(["TASK", "STATUS", "COST", "WHERE", "WHAT"], tasks.iter().flat_map(rows))?,
    }
    Ok(())
}

/// `WHERE` is a subagent's transcript, a dev server's URL, or else the machine.
fn rows(task: &BackgroundView) -> Vec<[String; 5]> {
    let cost = task.spent.and_then(|spent| spent.usd).map(words::dollars).unwrap_or_default();
    let place = match (task.conversation, &task.url) {
        (Some(transcript), _) => transcript.to_string(),
        (_, Some(url)) => format!("{} {url}", task.machine),
        _ => task.machine.clone(),
    };
    let progress = task
        .progress
        .iter()
        .filter(|_| ["running", "failed"].contains(&&*task.status))
        .map(|line| format!(" ({line})"));
    let what = words::headline(&task.command, 60) + &progress.collect::<String>();
    let steps = task.steps.iter().map(|step| {
        let transcript = step.conversation.map(|id| id.to_string()).unwrap_or_default();
        [
            format!("  step {}", step.number),
            step.status.clone(),
            String::new(),
            transcript,
            words::headline(&step.title, 60),
        ]
    });
    [[task.address.clone(), task.status.clone(), cost, place, what]].into_iter().chain(steps).collect()
}
