use anyhow::Result;
use mework_protocol::{
    api::{Update, command},
    catalog::{Among, Report},
    words,
};

use super::set_up;
use crate::{
    args::{CatalogArgs, CatalogCommand},
    controller::Controller,
    terminal::{note, print_json, print_line},
    view::catalog::print,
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
        Some(CatalogCommand::Use { none, global, yes }) => {
            set_up::choose(controller, if global { Among::default() } else { among }, !none, yes.is_given).await?;
        }
        Some(CatalogCommand::Login { server }) => {
            let report = controller.call(command::TestServer { among, entry: server.clone(), signs_in: true }).await?;
            note(format!("{server} lets you in, and has {}.", words::count(report.tools.len() as u64, "tool")));
        }
        Some(CatalogCommand::Logout { server }) => {
            match controller.call(command::SignOut { among, entry: server.clone() }).await? {
                true => note(format!("The tokens for {server} are gone from this machine.")),
                false => note(format!("There are no tokens for {server}.")),
            }
        }
        Some(CatalogCommand::Test { server }) => {
            match controller.call(command::TestServer { among, entry: server, signs_in: false }).await? {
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
