use anyhow::{Result, ensure};
use mework_protocol::{api::command, catalog::reference};
use mework_shared::HostPath;

use crate::{
    args::ImportArgs,
    controller::Controller,
    terminal::{self, keyboard, note, print_line, print_table, warn},
    view::catalog,
};

/// It overwrites nothing and turns nothing on, so with no terminal it goes ahead.
pub async fn import(controller: &Controller, ImportArgs { workspace, dry_run, yes }: ImportArgs) -> Result<()> {
    let plan = controller.call(command::Import { workspace: workspace.clone(), apply: false }).await?;
    let items =
        plan.items.iter().map(|item| (item.is_new, reference(item.kind, &item.name, item.is_command), &item.from));
    let files = plan.files.iter().map(|file| (file.is_new, catalog::name_of(file.kind, &file.name), &file.from));
    let all: Vec<(bool, String, &HostPath)> = items.chain(files).collect();
    let row = |(is_new, name, from): &(bool, String, &HostPath)| {
        [if *is_new { "copy" } else { "there already" }.into(), name.clone(), from.to_string()]
    };
    if !all.is_empty() {
        note(format!("Into {} on {}:", plan.folder, plan.machine));
        print_table(["ACTION", "ENTRY", "FROM"], all.iter().map(row))?;
    }
    if !plan.left.is_empty() {
        print_line("Not copied:")?;
        catalog::print_left_out(&plan.left)?;
    }
    plan.problems.iter().for_each(warn);
    let new = all.iter().filter(|(is_new, ..)| *is_new).count();
    if new == 0 {
        note(if workspace.is_some() {
            "There is nothing to import."
        } else {
            "There is nothing to import from your home. A project's files are read where they are."
        });
    } else if !dry_run {
        if workspace.is_some() {
            note(
                "Mework reads a project's .claude and .mcp.json where they are. A copy takes the place of its original.",
            );
        }
        if !yes.is_given && terminal::is_attended() {
            keyboard::agree().await?;
        }
        controller.call(command::Import { workspace, apply: true }).await?;
        note(format!(
            "Copied {new}, and selected nothing. `mework catalog` shows what can be used, and `mework catalog use` chooses."
        ));
    }
    ensure!(plan.problems.is_empty(), "some files could not be read");
    Ok(())
}
