use anyhow::Result;
use mework_protocol::{
    address::Machine,
    api::command::{self, Connected},
    machines::{KnownHost, LinkState},
};

use crate::{
    args::Json,
    controller::Controller,
    terminal::{self, print_json, print_line},
};

pub async fn list(controller: &Controller, json: Json) -> Result<()> {
    let hosts: Vec<KnownHost> = controller.call(command::Hosts {}).await?;
    if json.wanted {
        return Ok(print_json(&hosts)?);
    }
    if hosts.is_empty() {
        terminal::note("Your ssh_config names no hosts. Any USER@HOST works too: mework connect me@example.com");
        return Ok(());
    }
    let rows = hosts.into_iter().map(|host| {
        let state = match host.state {
            LinkState::Disconnected => "disconnected",
            LinkState::Connecting => "connecting",
            LinkState::Connected => "connected",
            LinkState::Reconnecting => "reconnecting",
            LinkState::NeedsLogin => "needs a login",
        };
        [host.name.to_string(), host.machine, state.into(), host.source]
    });
    Ok(terminal::print_table(["HOST", "MACHINE", "LINK", "FROM"], rows)?)
}

pub async fn connect(controller: &Controller, host: Machine, json: Json) -> Result<()> {
    let connected: Connected = controller.call(command::Connect { host }).await?;
    let Connected { machine, platform } = &connected;
    platform.warnings.iter().for_each(|warning| terminal::warn(format!("{machine}: {warning}")));
    if json.wanted {
        return Ok(print_json(&connected)?);
    }
    let shells: Vec<&str> = platform.shells.iter().map(|shell| shell.name.as_str()).collect();
    let login_shell =
        platform.login_shell.as_ref().map(|shell| format!(" (login shell: {})", shell.name)).unwrap_or_default();
    print_line(format!("{machine} is connected: {} {}, home {}", platform.os, platform.arch, platform.home))?;
    Ok(print_line(format!(
        "shells: {}{login_shell}\nsandbox: {}\n{}",
        shells.join(", "),
        platform.sandbox,
        platform.jobs_survive
    ))?)
}

pub async fn disconnect(controller: &Controller, host: Machine, uninstall: bool, yes: bool) -> Result<()> {
    let machine: String = controller.call_confirmed(command::Disconnect { host, uninstall }, yes).await?;
    Ok(print_line(format!("{machine} is disconnected{}", if uninstall { ", and the agent is removed" } else { "" }))?)
}
