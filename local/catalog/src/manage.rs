//! What can be done to the catalog: deleting an entry, making a level's folder, and testing or signing in to a server.

use anyhow::{Context as _, Result, anyhow, bail};
use mework_config::{context::Context, desktop};
use mework_formats::{
    hooks, lsp,
    mcp::{self, Server},
};
use mework_hosts::calls;
use mework_machines::Machines;
use mework_mcp::Connection;
use mework_protocol::{
    address::Machine,
    catalog::{Among, LevelFolder, Report},
    confirmation::Concern,
    machines::Notice,
    settings::{Kind, parts_of},
    words::WrongCall,
};
use mework_shared::{HostPath, Id, wire::TextFile};

use crate::{
    Catalog,
    accounts::{self, SignIn},
    entries::Thing,
    level::Level,
    read::{Read, Wanted, read_levels},
    select,
    selected::Selected,
    servers,
};

/// False if it is on another machine, or this one has no file manager.
pub async fn show_in_file_manager(folder: &LevelFolder, context: &Context) -> bool {
    folder.at.host == Machine::Local && desktop::open(folder.path.as_str(), &context.caller.variables).await
}

/// Returns what it removed.
pub async fn delete_entry(catalog: &Catalog, context: &Context, among: &Among, id: &str) -> Result<String> {
    context.surroundings.require_user("delete an entry")?;
    let (kind, name) = Kind::split(id).map_err(WrongCall)?;
    let reads = read_levels(context, catalog.levels(context, among).await?.0, &Wanted::everything()).await;
    let (read, found) = select::find(&reads, kind, name)?;
    let (level, key) = (&read.level, parts_of(&found.key).0);
    let is_a_copy = level.workspace.is_none() && context.surroundings.loan.is_some();
    anyhow::ensure!(!is_a_copy, "a host has only a copy of that; delete it from a conversation on your own machine");
    let what = match kind {
        Kind::Skill if found.is_command => format!("the file {} on {}", found.path, level.machine),
        Kind::Skill => format!("the folder {} on {}", found.path, level.machine),
        Kind::Mcp | Kind::Hook | Kind::Lsp => {
            format!("the {} {} in {} on {}", kind.noun(), found.name, found.path, level.machine)
        }
        Kind::ToolDescriptions => {
            bail!(WrongCall(format!("to remove it, delete {} on {}", found.path, level.machine)))
        }
    };
    let concern = Concern::Deletion { machine: level.machine.clone(), path: found.path.clone() };
    context.confirm(format!("This deletes {what} from disk."), concern)?;
    if kind == Kind::Skill {
        level.work(calls::remove_skill(found.path.clone())).await?;
        return Ok(what);
    }
    let file = read.file(&found.path).context("its file is gone")?;
    let without = match kind {
        Kind::Mcp => mcp::without,
        Kind::Lsp => lsp::without,
        _ => hooks::without,
    };
    let (text, rest) =
        level.parse(file, |text| Ok((text.to_owned(), without(text, key)?))).map_err(|why| anyhow!(why))?;
    anyhow::ensure!(text != rest, "{}: {} is malformed there, and must be edited by hand", level.machine, file.path);
    rewrite(&catalog.machines, level, &file.path, Some(file), rest).await?;
    Ok(what)
}

/// Refused if the file has changed since it was read.
pub async fn rewrite(
    machines: &Machines,
    level: &Level,
    path: &HostPath,
    as_read: Option<&TextFile>,
    content: String,
) -> Result<()> {
    let seen = as_read.and_then(|file| file.stamp.clone());
    machines.write_as_user(level.host()?, level.is_local(), path.clone(), content, seen).await.map(drop)
}

/// Without a workspace's number, the global one.
pub async fn make_level_folder(
    catalog: &Catalog,
    context: &Context,
    among: &Among,
    workspace: Option<usize>,
) -> Result<LevelFolder> {
    let mut levels = catalog.levels(context, among).await?.0;
    levels.retain(|level| level.workspace.map(|at| at + 1) == workspace);
    let read = read_levels(context, levels, &Wanted::default()).await.pop();
    let Read { level, scanned, problems, .. } = read.context(WrongCall("there is no such workspace".into()))?;
    if let Some((_, why)) = problems.first().filter(|_| scanned.is_none()) {
        bail!(why.clone());
    }
    level.work(calls::make_folder(level.folder())).await?;
    Ok(LevelFolder { path: level.folder(), machine: level.machine, at: level.at })
}

/// Starts it, asks what it has, and ends it.
pub async fn test_server(
    catalog: &Catalog,
    context: &Context,
    among: &Among,
    name: &str,
    signs_in: bool,
) -> Result<Report> {
    context.surroundings.require_user("start an MCP server")?;
    let server = find_server(catalog, context, among, name).await?;
    let attendant = context.caller.attendant.clone();
    let tell = move |text| {
        if let Some(attendant) = &attendant {
            attendant.notify(Notice::Message { machine: "Local".into(), text });
        }
    };
    let desk = accounts::desk(context, &server, if signs_in { SignIn::AskedFor } else { SignIn::Never }, tell);
    let launch = servers::launch(&catalog.accounts, context, &server, Id::random().to_string())?;
    let connection = Connection::open(launch, desk).await?;
    let report = connection.report().await;
    connection.close().await;
    report
}

/// Returns whether there were tokens.
pub async fn sign_out(catalog: &Catalog, context: &Context, among: &Among, name: &str) -> Result<bool> {
    context.surroundings.require_user("sign out of an MCP server")?;
    match catalog.accounts.of(context, &find_server(catalog, context, among, name).await?) {
        Some(account) => account.sign_out().await,
        None => Ok(false),
    }
}

async fn find_server(catalog: &Catalog, context: &Context, among: &Among, name: &str) -> Result<Selected<Server>> {
    let reads = read_levels(context, catalog.levels(context, among).await?.0, &Wanted::default()).await;
    let (read, found) = select::find(&reads, Kind::Mcp, name)?;
    let Thing::Server(server) = found.thing.clone().map_err(|why| anyhow!(why))? else { bail!("{name} is no server") };
    Ok(Selected { key: found.key.clone(), name: found.name.clone(), level: read.level.clone(), thing: *server })
}
