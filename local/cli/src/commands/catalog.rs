use anyhow::{Result, ensure};
use console::Style;
use mework_protocol::{
    api::{Update, command},
    catalog::{Among, CatalogEntry, Import, Report, Section, Status},
    words,
};

use crate::{
    args::{CatalogArgs, CatalogCommand, ImportArgs},
    controller::Controller,
    terminal::{self, keyboard, note, print_json, print_line, print_styled, print_table, warn},
};

pub async fn catalog(controller: &Controller, arguments: CatalogArgs) -> Result<()> {
    let CatalogArgs { command, mut workspace, conversation, watch, json } = arguments;
    workspace.extend((workspace.is_empty() && conversation.is_none()).then(|| ".".into()));
    let among = Among { conversation, workspaces: workspace, preset: None };
    match command {
        None if watch => {
            let mut exchange = controller.begin(command::WatchCatalog { among }).await?;
            while let Update::Catalog(sections) = exchange.next_for_caller().await? {
                if json.wanted { print_line(serde_json::to_string(&sections)?) } else { print(&sections) }?;
            }
        }
        None if json.wanted => print_json(&controller.call(command::Catalog { among }).await?)?,
        None => list(controller, among).await?,
        Some(CatalogCommand::Test { server }) => {
            match controller.call(command::TestServer { among, entry: server }).await? {
                report if json.wanted => print_json(&report)?,
                Report { name, version, tools, prompts, resources, stderr } => {
                    print_line(format!("{name} {version}"))?;
                    for (noun, names) in [("tool", tools), ("prompt", prompts), ("resource", resources)] {
                        print_line(
                            format!("{}: {}", words::count(names.len() as u64, noun), words::list(&names))
                                .trim_end_matches(": "),
                        )?;
                    }
                    (!stderr.is_empty()).then(|| print_line(format!("stderr: {stderr}"))).transpose()?;
                }
            }
        }
        Some(CatalogCommand::Delete { entry, yes }) => {
            let deleted: String =
                controller.call_confirmed(command::DeleteEntry { among, entry }, yes.is_given).await?;
            note(format!("Deleted {deleted}."));
        }
        Some(CatalogCommand::Folder { global }) => {
            let make = command::MakeLevelFolder { among, workspace: (!global).then_some(1), show: false };
            print_line(controller.call(make).await?.folder.path)?;
        }
        Some(CatalogCommand::Prompts) => print_json(&controller.call(command::Prompts {}).await?)?,
    }
    Ok(())
}

pub async fn list(controller: &Controller, among: Among) -> Result<()> {
    Ok(print(&controller.call(command::Catalog { among }).await?)?)
}

fn print(sections: &[Section]) -> std::io::Result<()> {
    for Section { machine, path, workspace, error, entries } in sections {
        let title = match workspace {
            None => "Global".into(),
            Some(number) if sections.len() > 2 => format!("Workspace {number}"),
            Some(_) => "Workspace".to_owned(),
        };
        print_styled(&format!("{title}: {path} · {machine}"), |_| Style::new().bold())?;
        error
            .iter()
            .flat_map(|error| error.lines())
            .try_for_each(|line| print_styled(&format!("  {line}"), |_| Style::new().red()))?;
        let width =
            entries.iter().map(|entry| console::measure_text_width(&reference(entry))).max().unwrap_or(0).min(32);
        for entry in entries {
            let name = console::pad_str(&reference(entry), width, console::Alignment::Left, None).into_owned();
            let (style, about) = match (entry.status, &entry.cause) {
                (Status::Available, _) | (_, None) => (Style::new(), words::headline(&entry.detail, 90)),
                (status, Some(cause)) => {
                    (Style::new().yellow(), format!("{}: {cause}", format!("{status:?}").to_lowercase()))
                }
            };
            let lock = entry.lock.map(|mark| format!("({mark:?}) ").to_lowercase()).unwrap_or_default();
            let line = format!("{} {name}  {lock}{about}", if entry.selected { '✓' } else { ' ' }).replace('\n', " ");
            print_styled(line.trim_end(), |_| style.clone())?;
        }
        if entries.is_empty() && error.is_none() {
            print_styled("  (nothing)", |_| Style::new().dim())?;
        }
    }
    Ok(())
}

fn reference(entry: &CatalogEntry) -> String {
    format!("{}:{}", entry.kind, entry.name)
}

/// It overwrites nothing and turns nothing on, so with no terminal it goes ahead.
pub async fn import(controller: &Controller, ImportArgs { workspace, dry_run, yes }: ImportArgs) -> Result<()> {
    let plan: Import = controller.call(command::Import { workspace: workspace.clone(), apply: false }).await?;
    let row = |item: &mework_protocol::catalog::ImportItem| {
        [
            if item.is_new { "copy" } else { "there already" }.into(),
            format!("{}:{}", item.kind, item.name),
            item.from.to_string(),
        ]
    };
    if !plan.items.is_empty() {
        note(format!("Into {} on {}:", plan.folder, plan.machine));
        print_table(["ACTION", "ENTRY", "FROM"], plan.items.iter().map(row))?;
    }
    plan.problems.iter().for_each(warn);
    let new = plan.items.iter().filter(|item| item.is_new).count();
    if new == 0 {
        note(if workspace.is_some() {
            "There is nothing to import."
        } else {
            "There is nothing to import from your home. For a project, name its folder."
        });
    } else if !dry_run {
        if !yes.is_given && terminal::is_attended() {
            keyboard::agree().await?;
        }
        controller.call(command::Import { workspace, apply: true }).await?;
        note(format!("Copied {new}. Nothing runs until it is selected; see `mework catalog` and --use."));
    }
    ensure!(plan.problems.is_empty(), "some files could not be read");
    Ok(())
}
