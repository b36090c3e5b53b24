//! What a word could be completed to.

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::join_all;
use mework_approvals::Level;
use mework_protocol::{
    address::Machine, api::command, catalog::SlashCommand, settings::Key, view::Overview, words, workspace::Workspace,
};

use super::mentions;
use crate::{CommandSummary, flows::commands, session::Session};

/// The paths of further workspaces are not completed.
const MAX_SEARCHED_WORKSPACES: usize = 4;

#[derive(Clone, PartialEq)]
pub enum Source {
    Commands,
    /// Those of the command with this name.
    Arguments(String),
    /// Those that are like this, in the workspaces.
    Paths(String),
    /// Those in a folder of any machine, for a command.
    Entries {
        folder: String,
        takes_files: bool,
    },
}

#[derive(Clone)]
pub struct Candidate {
    pub text: String,
    pub about: String,
}

fn candidate(text: impl ToString, about: &str) -> Candidate {
    Candidate { text: text.to_string(), about: words::headline(about, 200) }
}

/// Those that need no call.
pub fn at_hand(source: &Source, commands: &[CommandSummary]) -> Vec<Candidate> {
    match source {
        Source::Commands => {
            commands.iter().map(|command| candidate(format!("/{}", command.name), &command.about)).collect()
        }
        Source::Arguments(name) if name == "level" => Level::ALL.map(|level| candidate(level, level.summary())).into(),
        Source::Arguments(name) => {
            let words = commands.iter().filter(|command| command.name == *name).flat_map(|command| &command.words);
            words.map(|(word, about)| candidate(word, about)).collect()
        }
        Source::Paths(_) | Source::Entries { .. } => Vec::new(),
    }
}

pub async fn fetch(session: Rc<Session>, overview: Overview, source: Source) -> Result<Vec<Candidate>> {
    match source {
        Source::Commands => {
            let found =
                session.look_up(command::SlashCommands { conversation: overview.record.id.to_string() }).await?;
            let listed = |SlashCommand { name, about, hint }| {
                let about = hint.map_or(format!("Skill: {about}"), |hint| format!("{hint}  {about}"));
                candidate(format!("/{name}"), &about)
            };
            Ok(commands::reachable(&session, found).into_iter().map(listed).collect())
        }
        Source::Arguments(name) => arguments(&session, &overview, &name).await,
        Source::Paths(typed) => Ok(paths(&session, &overview.record.workspaces, &typed).await),
        Source::Entries { folder, takes_files } => entries(&session, &folder, takes_files).await,
    }
}

async fn arguments(session: &Session, overview: &Overview, name: &str) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    match name {
        "model" => {
            for provider in session.look_up(command::Providers {}).await?.iter().filter(|provider| provider.ready) {
                found.extend(provider.models.iter().map(|id| candidate(format!("{}/{id}", provider.name), "")));
            }
        }
        "effort" => {
            let model =
                session.look_up(command::DescribeModel { model: Some(overview.record.settings.model.clone()) }).await?;
            found.extend(model.efforts.iter().flatten().map(|effort| candidate(effort, "")));
            found.push(candidate("default", "The provider chooses"));
        }
        "preset" => {
            found.extend(session.look_up(command::Presets {}).await?.iter().map(|preset| candidate(&preset.name, "")))
        }
        "use" => {
            let sections = session.look_up(commands::catalog_of(overview)).await?;
            let entries = sections.iter().flat_map(|section| &section.entries);
            found.extend(entries.map(|entry| candidate(&entry.id, &entry.detail)));
        }
        "resume" => {
            let mut records = session.look_up(command::Conversations {}).await?;
            records.retain(|listed| listed.can_be_resumed());
            found.extend(records.iter().map(|listed| candidate(listed.record.id, &listed.record.title)));
        }
        "tools" => {
            for row in &overview.rows {
                if let Key::Tool(tool) = &row.key {
                    let (sign, about) = if row.value == "on" { ('-', "Turns it off") } else { ('+', "Turns it on") };
                    found.push(candidate(format!("{sign}{tool}"), about));
                }
            }
        }
        "set" => found.extend(overview.rows.iter().map(|row| candidate(format!("{}=", row.key), &row.value))),
        "tasks" => found.extend(overview.tasks.iter().map(|task| candidate(&task.address, &task.command))),
        "steer" | "unqueue" => {
            found.extend((1..).zip(&overview.queue).map(|(number, queued)| candidate(number, &queued.text)))
        }
        _ => {}
    }
    Ok(found)
}

/// A machine that does not answer adds none.
async fn paths(session: &Session, workspaces: &[Workspace], typed: &str) -> Vec<Candidate> {
    let search = async |(number, workspace): (usize, &Workspace)| {
        let prefix = if number == 1 { String::new() } else { format!("{number}:") };
        let typed = typed.strip_prefix(&prefix).unwrap_or(typed).into();
        let complete = command::CompletePath { host: workspace.host.clone(), folder: workspace.path.clone(), typed };
        let place =
            if workspaces.len() > 1 { format!("{} {}", workspace.machine, workspace.path) } else { String::new() };
        let paths = session.look_up(complete).await.unwrap_or_default();
        Vec::from_iter(paths.iter().map(|path| candidate(mentions::written(&format!("{prefix}{path}")), &place)))
    };
    let found = join_all((1..).zip(workspaces).take(MAX_SEARCHED_WORKSPACES).map(search)).await;
    let most = found.iter().map(Vec::len).max().unwrap_or(0);
    (0..most).flat_map(|rank| found.iter().filter_map(move |paths| paths.get(rank).cloned())).collect()
}

async fn entries(session: &Session, folder: &str, takes_files: bool) -> Result<Vec<Candidate>> {
    let mut found = Vec::new();
    if folder.is_empty() && !takes_files {
        let hosts =
            session.look_up(command::Hosts {}).await?.into_iter().filter(|host| matches!(host.name, Machine::Named(_)));
        found.extend(
            hosts.map(|host| candidate(format!("{}:", host.name.to_string().trim_end_matches(':')), &host.machine)),
        );
    }
    let address = session.sender().surroundings.address(if folder.is_empty() { "." } else { folder })?;
    let listed = session.look_up(command::ListFolder { host: address.machine, path: address.path }).await?;
    for entry in listed.entries.entries.iter().filter(|entry| entry.is_folder || takes_files) {
        found.push(candidate(format!("{folder}{}{}", entry.name, if entry.is_folder { "/" } else { "" }), ""));
    }
    Ok(found)
}
