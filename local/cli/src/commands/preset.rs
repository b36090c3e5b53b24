//! Presets, and the projects that may have one as their default.

use anyhow::Result;
use mework_protocol::{
    api::command,
    presets::{Preset, PresetChange, PresetSource},
    projects::Project,
    words,
};

use crate::{
    args::{Json, PresetCommand, ProjectCommand},
    controller::Controller,
    terminal::{note, print, print_json, print_table, stdin},
    view::timeline,
};

pub async fn preset(controller: &Controller, command: Option<PresetCommand>, json: Json) -> Result<()> {
    let saved = match command.unwrap_or(PresetCommand::List) {
        PresetCommand::List => return list(controller, json.wanted).await,
        PresetCommand::Export { name } if json.wanted => {
            return controller.print(command::Preset { preset: name }).await;
        }
        PresetCommand::Export { name } => {
            return Ok(print(&controller.call(command::ExportPreset { preset: name }).await?)?);
        }
        PresetCommand::Remove { name } => {
            controller.call(command::RemovePreset { preset: name.clone() }).await?;
            note(format!("Removed the preset {name}."));
            return Ok(());
        }
        PresetCommand::Default { name, none, workspace } => {
            return make_default(controller, name, none, workspace).await;
        }

        PresetCommand::Add { name, settings, workspace, from, conversation, template, replace } => {
            let source = match conversation {
                Some(conversation) => PresetSource::Conversation { conversation, with_timeline: template },
                None => PresetSource::Preset { preset: from },
            };
            let change =
                PresetChange { name: Some(name), set: settings, workspaces: workspace, ..PresetChange::default() };
            controller.call(command::AddPreset { source, change, replace }).await?
        }
        PresetCommand::Import { file, name, replace } => {
            let source = PresetSource::File { text: stdin::text_of(&file)?, path: file.display().to_string() };
            controller
                .call(command::AddPreset { source, change: PresetChange { name, ..PresetChange::default() }, replace })
                .await?
        }
        PresetCommand::Set { name, settings, workspace } => {
            let change = PresetChange { set: settings, workspaces: workspace, ..PresetChange::default() };
            controller.call(command::ChangePreset { preset: name, change }).await?
        }
        PresetCommand::Rename { name, new_name } => {
            let change = PresetChange { name: Some(new_name), ..PresetChange::default() };
            controller.call(command::ChangePreset { preset: name, change }).await?
        }
    };
    note_saved(&saved);
    Ok(())
}

pub fn note_saved(preset: &Preset) {
    let [name, level, template, _] = row(preset);
    note(format!("Saved the preset {name}: security {level}, template {template}."));
}

pub async fn list(controller: &Controller, json: bool) -> Result<()> {
    if json {
        let presets: Vec<Preset> = controller.with_whole_images().call(command::Presets {}).await?;
        return Ok(print_json(&presets)?);
    }
    let presets: Vec<Preset> = controller.call(command::Presets {}).await?;
    Ok(print_table(["NAME", "SECURITY", "TEMPLATE", "TOOLS"], presets.iter().map(row))?)
}

fn row(Preset { name, settings, template }: &Preset) -> [String; 4] {
    let template = if template.is_empty() { "none".into() } else { words::count(template.len() as u64, "message") };
    [name.clone(), settings.security.to_string(), template, words::list(&Vec::from_iter(&settings.tools))]
}

async fn make_default(
    controller: &Controller,
    preset: Option<String>,
    none: bool,
    workspaces: Vec<String>,
) -> Result<()> {
    let mut project: Project = controller.call(command::OpenProject { workspaces }).await?;
    if preset.is_some() || none {
        project = controller.call(command::SetDefaultPreset { project: project.id.to_string(), preset }).await?;
    }
    let preset = project.default_preset.unwrap_or("the built-in preset".into());
    note(format!("New conversations in {} use {preset}.", timeline::places(&project.workspaces)));
    Ok(())
}

pub async fn project(controller: &Controller, command: Option<ProjectCommand>, json: Json) -> Result<()> {
    let row = |project: Project| {
        let preset = project.default_preset.unwrap_or("-".into());
        [project.id.to_string(), project.name, preset, timeline::places(&project.workspaces)]
    };
    match command.unwrap_or(ProjectCommand::List) {
        ProjectCommand::List => match controller.call(command::Projects {}).await? {
            projects if json.wanted => print_json(&projects)?,
            projects if projects.is_empty() => {
                note("There are no projects yet. The first conversation in a folder makes one.")
            }
            projects => print_table(["ID", "NAME", "PRESET", "WORKSPACE"], projects.into_iter().map(row))?,
        },
        ProjectCommand::Rename { project, name } => {
            drop(controller.call(command::RenameProject { project, name }).await?)
        }
        ProjectCommand::Remove { project } => controller.call(command::RemoveProject { project }).await?,
    }
    Ok(())
}
