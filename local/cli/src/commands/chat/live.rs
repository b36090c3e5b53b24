//! `chat` at a terminal is `mework-chat`'s. This lends it the commands that the command line has too.

use std::{process::Command, rc::Rc, time::Duration};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use futures_util::{FutureExt, future::LocalBoxFuture};
use mework_chat::{CommandLine, CommandSummary, Occasion, Options, Outcome};
use mework_protocol::{
    api::{Sender, command},
    view::Overview,
    words::WrongCall,
};
use tokio::task::LocalSet;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::slash::{self, Slash};
use crate::{
    args::{self, Json, RulesCommand, TurnArgs},
    commands::{forward, open, rules, turn},
    controller::Controller,
    terminal::{self, Interrupted, redirect},
};

/// For the forwarded connections to be closed on their hosts.
const PATIENCE_AT_THE_END: Duration = Duration::from_secs(1);

/// Those that a chat without a terminal does not have.
#[derive(Parser)]
#[command(multicall = true, disable_help_subcommand = true)]
enum Further {
    /// List what was allowed or denied, or revoke a rule
    Rules {
        #[command(subcommand)]
        command: Option<RulesCommand>,
    },
    /// Show this conversation on the web page
    Open {
        /// Only print the address
        #[arg(long)]
        no_browser: bool,
    },
    /// Bring a port of the workspace's machine to this one, until you leave
    Forward {
        #[arg(value_name = "PORT[:LOCAL_PORT]", value_parser = args::ports)]
        ports: (u16, u16),
        /// The number of the workspace
        #[arg(short, long, default_value = "1")]
        workspace: usize,
    },
}

struct Lent {
    controller: Controller,
    agrees_to_all: bool,
    forwards: TaskTracker,
    leaving: CancellationToken,
}

pub async fn run(controller: &Controller, arguments: &TurnArgs, resumes: bool) -> Result<Option<Overview>> {
    let agrees_to_all = arguments.yes.is_given;
    let options = Options {
        open: turn::open_options(arguments),
        turn: turn::options(arguments),
        attachments: turn::attachments(&arguments.attach)?,
        resumes,
        agrees_to_all,
    };
    let lent = Rc::new(Lent {
        controller: controller.clone(),
        agrees_to_all,
        forwards: TaskTracker::new(),
        leaving: CancellationToken::new(),
    });
    let chat = async {
        let last =
            mework_chat::run(controller.client().clone(), controller.sender().clone(), options, lent.clone()).await;
        redirect::set(None);
        lent.leaving.cancel();
        lent.forwards.close();
        let _ = tokio::time::timeout(PATIENCE_AT_THE_END, lent.forwards.wait()).await;
        last
    };
    LocalSet::new().run_until(chat).await
}

impl CommandLine for Lent {
    fn commands(&self) -> Vec<CommandSummary> {
        let groups = [Slash::command(), Further::command()];
        groups.iter().flat_map(clap::Command::get_subcommands).map(summary_of).collect()
    }

    fn perform(&self, line: String, occasion: Occasion) -> LocalBoxFuture<'_, Result<Outcome>> {
        let Occasion { console, sender, overview } = occasion;
        redirect::set(Some(console));
        let controller = self.controller.with_sender(sender);
        let perform = async move {
            let name = line[1..].split_whitespace().next().unwrap_or_default();
            if Further::command().find_subcommand(name).is_some() {
                return self.perform_further(controller, overview, slash::parse_as(&line[1..])?).await;
            }
            let command = slash::parse(&line).context("that is no command")??;
            slash::perform(&controller, &overview, self.agrees_to_all, command).await
        };
        perform.map(|performed| performed.or_else(show_help)).boxed_local()
    }

    fn shell(&self, sender: &Sender, workspace: &str) -> Result<Command> {
        let mut command = mework_config::program::command()?;
        if let Some(file) = &sender.surroundings.ssh_config {
            command.arg("--ssh-config").arg(file);
        }
        command.args(["shell", "--", workspace]);
        Ok(command)
    }
}

impl Lent {
    async fn perform_further(&self, controller: Controller, overview: Overview, command: Further) -> Result<Outcome> {
        match command {
            Further::Rules { command } => rules::rules(&controller, command, Json { wanted: false }).await?,
            Further::Open { no_browser } => {
                let page =
                    command::OpenPage { workspaces: Vec::new(), conversation: Some(overview.record.id.to_string()) };
                open::open(&controller, page, no_browser).await?;
            }
            Further::Forward { ports, workspace } => {
                let found = overview.record.workspaces.get(workspace.wrapping_sub(1));
                let host = found.context(WrongCall(format!("there is no workspace {workspace}")))?.host.clone();
                let listener = forward::listen(&controller, &host, ports).await?;
                let leaving = self.leaving.clone();
                self.forwards.spawn_local(async move {
                    let ended = forward::forward(&controller, &host, ports.0, listener, leaving.cancelled()).await;
                    if let Some(error) = ended.err().filter(|error| !error.is::<Interrupted>()) {
                        terminal::warn(format!("port {} is no longer forwarded: {error:#}", ports.0));
                    }
                });
            }
        }
        Ok(Outcome::Done)
    }
}

fn show_help(error: anyhow::Error) -> Result<Outcome> {
    terminal::print_line(error.downcast::<slash::Help>()?)?;
    Ok(Outcome::Done)
}

fn summary_of(command: &clap::Command) -> CommandSummary {
    let text = |help: Option<&clap::builder::StyledStr>| help.map(ToString::to_string).unwrap_or_default();
    let mut words = Vec::new();
    for argument in command.get_arguments() {
        match argument.get_long() {
            Some(flag) => words.push((format!("--{flag}"), text(argument.get_help()))),
            None => words
                .extend(argument.get_possible_values().iter().map(|value| (value.get_name().into(), String::new()))),
        }
    }
    let mut built = command.clone();
    built.build();
    let actions = built.get_subcommands().filter(|action| action.get_name() != "help");
    words.extend(actions.map(|action| (action.get_name().into(), text(action.get_about()))));
    CommandSummary {
        name: command.get_name().into(),
        aliases: command.get_all_aliases().map(str::to_owned).collect(),
        about: text(command.get_about()),
        words,
    }
}
