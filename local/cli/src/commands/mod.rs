mod background;
mod catalog;
mod chat;
mod conversation;
mod copy;
mod doctor;
mod exec;
mod forward;
mod hosts;
mod import;
mod jobs;
mod logs;
mod mcp;
mod moving;
mod open;
mod pdf_text;
mod preset;
mod provider;
mod repair;
mod rules;
mod set_up;
mod shell;
mod task;
mod turn;
mod undo;
mod worktree;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::CommandFactory;
use mework_protocol::{address::Machine, api, home::Home, words::WrongCall};

use crate::{
    Status,
    args::{Cli, Command},
    controller::Controller,
    launch,
    terminal::{self, stdin},
};

pub async fn run(command: Command, ssh_config: Option<PathBuf>, on: Option<Machine>) -> Result<Status> {
    let is_its_own = "--on is for conversations and tasks. This command uses this machine's own links and settings";
    ensure!(on.is_none() || command.takes_on(), WrongCall(is_its_own.into()));
    let controller = &Controller::new(Home::find()?, ssh_config, on)?;
    if !matches!(
        command,
        Command::Controller
            | Command::HostController { .. }
            | Command::CloudLogin { .. }
            | Command::Shutdown
            | Command::Completions { .. }
            | Command::Logs { host: None, .. }
    ) {
        controller.replace_if_older().await?;
    }
    if let Some(host) = controller.on().filter(|_| !matches!(command, Command::Shutdown)) {
        controller.call_confirmed(api::command::TrustHost { host: host.clone() }, false).await?;
    }
    let done = |()| Status::SUCCESS;
    match command {
        Command::Open { workspaces, no_browser } => {
            open::open(controller, api::command::OpenPage { workspaces, conversation: None }, no_browser)
                .await
                .map(done)
        }
        Command::Run { mut options, steer, prompt } => {
            let prompt = prompt.or_else(|| options.worktree.give_up_name());
            turn::run(controller, &options, steer, prompt).await
        }
        Command::Chat(options) => chat::chat(controller, &options).await.map(done),
        Command::Resume { id } => chat::resume(controller, id).await.map(done),
        Command::Conversation(command) => conversation::conversation(controller, command).await.map(done),
        Command::Task { command, json } => task::task(controller, command, json).await,
        Command::Worker { command, json } => task::worker(controller, command, json).await.map(done),
        Command::Inbox(arguments) => task::inbox(controller, arguments).await.map(done),
        Command::Preset { command, json } => preset::preset(controller, command, json).await.map(done),
        Command::Project { command, json } => preset::project(controller, command, json).await.map(done),
        Command::Catalog(arguments) => catalog::catalog(controller, arguments).await.map(done),
        Command::Import(arguments) => import::import(controller, arguments).await.map(done),
        Command::Acp { workspace } => {
            let controller = controller.never_asking();
            mework_acp::serve(controller.client().clone(), controller.sender().clone(), workspace).await.map(done)
        }
        Command::Mcp { workspaces } => mcp::serve(controller, workspaces).await.map(done),
        Command::Rules { command, json } => rules::rules(controller, command, json).await.map(done),
        Command::Provider { command, json } => provider::provider(controller, command, json).await.map(done),
        Command::Hosts(json) => hosts::list(controller, json).await.map(done),
        Command::Connect { host, json } => hosts::connect(controller, host, json).await.map(done),
        Command::Disconnect { host, uninstall, yes } => {
            hosts::disconnect(controller, host, uninstall, yes).await.map(done)
        }
        Command::Doctor { host, model, json } => doctor::doctor(controller, host, model, json).await,
        Command::PdfText => pdf_text::print().map(done),
        Command::CloudLogin { cloud } => {
            terminal::print_json(&mework_cloud::login(cloud).await?)?;
            Ok(Status::SUCCESS)
        }
        Command::Logs { host, follow } => logs::logs(controller, host, follow).await.map(done),
        Command::Repair(yes) => repair::repair(controller, yes.is_given).await.map(done),
        Command::Exec(arguments) => exec::exec(controller, arguments).await,
        Command::Watch { workspace } => exec::watch(controller, &workspace).await,
        Command::Shell(arguments) => shell::shell(controller, arguments).await,
        Command::Jobs { command, host, json } => jobs::jobs(controller, command, host, json).await.map(done),
        Command::Cp { sources, target, .. } => copy::copy_all(controller, &sources, target).await.map(done),
        Command::Forward { host, ports } => forward::until_interrupted(controller, &host, ports).await.map(done),
        Command::Tool { workspace, name, arguments } => {
            let command = api::command::Tool { workspace, name, arguments: stdin::unless_dash(arguments)? };
            let result = controller.call(command).await?;
            terminal::print_line(result.content.text)?;
            Ok(if result.is_error { Status::FAILURE } else { Status::SUCCESS })
        }
        Command::Notify => {
            controller.call(api::command::TestNotify {}).await?;
            terminal::note("Sent.");
            Ok(Status::SUCCESS)
        }
        Command::Shutdown if let Some(host) = controller.on() => {
            controller.call(api::command::Shutdown { only_if_idle: false }).await?;
            terminal::note(format!("No controller is running on {host} now, so it has none of your keys."));
            Ok(Status::SUCCESS)
        }
        Command::Shutdown => {
            terminal::note(if controller.shut_down(false).await? {
                "The controller has stopped."
            } else {
                "No controller is running."
            });
            Ok(Status::SUCCESS)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mework", &mut script);
            Ok(terminal::print(&String::from_utf8_lossy(&script)).map(done)?)
        }
        Command::HostController { name } => launch::start_for_a_laptop(controller, name).await.map(done),
        Command::Controller => launch::be_the_controller(controller.home().clone()).await.map(done),
    }
}
