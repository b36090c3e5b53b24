//! The commands of `chat` that show or change settings.

use anyhow::Result;
use clap::Subcommand;
use mework_protocol::{
    api::command,
    catalog::Among,
    settings::{Change, Key, Row},
    view::View,
    words,
};

use crate::{
    args::{self, Json},
    commands::{catalog, conversation, preset, provider},
    controller::Controller,
    terminal::{note, print_line},
    view::settings,
};

#[derive(Subcommand)]
pub enum Setting {
    /// List the models, or pick one
    Model { name: Option<String> },
    /// Show or set the security level: manual, accept-edits, sandboxed or full
    #[command(alias = "security")]
    Level { level: Option<String> },
    /// Show or set the reasoning effort
    Effort { level: Option<String> },
    /// Switch Plan mode; `show` prints the plan
    Plan {
        #[arg(value_parser = ["on", "off", "show"])]
        state: Option<String>,
    },
    /// List the tools with their locks, or switch some: +zsh -write
    #[command(alias = "tool")]
    Tools {
        #[arg(allow_hyphen_values = true)]
        switches: Vec<String>,
    },
    /// List all settings, or change some: KEY=VALUE
    #[command(alias = "settings")]
    Set {
        #[arg(value_name = "KEY=VALUE", value_parser = args::assignment)]
        settings: Vec<(String, String)>,
    },
    /// List the skills, MCP servers and hooks, or select some: skill:NAME
    #[command(alias = "catalog", alias = "skills", alias = "mcp", alias = "hooks")]
    Use { entries: Vec<String> },
    /// List the presets, or apply one
    #[command(alias = "presets")]
    Preset { name: Option<String> },
}

pub async fn perform(controller: &Controller, id: &str, yes: bool, command: Setting) -> Result<()> {
    let view = conversation::fetch(controller, id, Some(0)).await?;
    let now = &view.overview.record.settings;
    let change = async |set, preset| {
        anyhow::Ok(conversation::change(controller, id, Change { set, preset, roles: None }, yes).await?.overview)
    };
    let (key, value) = match command {
        Setting::Model { name } => {
            if name.is_none() {
                provider::provider(controller, None, Json { wanted: false }).await?;
            }
            (Key::Model, name)
        }
        Setting::Level { level } => {
            if level.as_deref().is_none_or(|level| level == "sandboxed") {
                for sandbox in controller.call(command::Sandboxes { conversation: id.into() }).await? {
                    note(format!("The sandbox on {}: {}.", sandbox.machine, sandbox.summary));
                }
            }
            (Key::Security, level)
        }
        Setting::Effort { level } => {
            if level.is_none()
                && let Ok(model) = controller.call(command::DescribeModel { model: Some(now.model.clone()) }).await
                && let Some(efforts) = model.efforts
            {
                note(match efforts.is_empty() {
                    true => "This model has no efforts to choose from.".into(),
                    false => format!("This model has: {}.", words::list(&efforts)),
                });
            }
            (Key::Effort, level)
        }
        Setting::Plan { state } if state.as_deref() == Some("show") => {
            return Ok(print_line(view.plan.as_deref().unwrap_or("There is no plan yet.").trim_end())?);
        }
        Setting::Plan { state } => (Key::Plan, state.or(Some((!now.plan).to_string()))),
        Setting::Tools { switches } => {
            let changed = change(switches.iter().map(|text| switch(text, &view)).collect(), None).await?;
            return Ok(settings::print(&changed, |row| matches!(row.key, Key::Tool(_)))?);
        }
        Setting::Set { settings } => {
            let is_shown =
                |row: &Row| settings.is_empty() || settings.iter().any(|(key, _)| *key == row.key.to_string());
            return Ok(settings::print(&change(settings.clone(), None).await?, is_shown)?);
        }
        Setting::Use { entries } => {
            let assignment = |id: &String| match id.split_once(':') {
                Some(("tool_descriptions", name)) => ("tool_descriptions".into(), name.into()),
                Some(("command", name)) => (format!("skill.{name}"), "on".into()),
                _ => (id.replacen(':', ".", 1), "on".into()),
            };
            change(entries.iter().map(assignment).collect(), None).await?;
            return catalog::list(controller, Among { conversation: Some(id.into()), ..Among::default() }).await;
        }
        Setting::Preset { name: None } => return preset::list(controller, false).await,
        Setting::Preset { name } => return Ok(settings::print(&change(Vec::new(), name).await?, |_| true)?),
    };
    let changed = change(Vec::from_iter(value.map(|value| (key.to_string(), value))), None).await?;
    Ok(settings::print(&changed, |row| row.key == key)?)
}

/// `+name` is on, `-name` is off, and a bare name toggles. A group's name stands for its tools.
fn switch(text: &str, view: &View) -> (String, String) {
    let (name, rows) = (text.trim_start_matches(['+', '-']), &view.overview.rows);
    let key = format!("{}.{name}", if rows.iter().any(|row| row.group == name) { "tools" } else { "tool" });
    let is_on = rows.iter().any(|row| (row.key.to_string() == key || row.group == name) && row.value == "on");
    match text.split_once('=') {
        Some((name, value)) => (switch(name, view).0, value.into()),
        None => (key, (text.starts_with('+') || (!text.starts_with('-') && !is_on)).to_string()),
    }
}
