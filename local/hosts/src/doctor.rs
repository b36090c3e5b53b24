//! Checks each step from configuration to a running command, and stops at the first that fails.

use std::{sync::Arc, time::Instant};

use mework_protocol::{address::Machine, machines::Check};
use mework_shared::{
    Id,
    wire::{Clipped, Command, Run},
};

use crate::{Caller, Error, ErrorKind, Host, Hosts, calls};

impl Hosts {
    pub async fn examine(self: &Arc<Self>, machine: &Machine, caller: &Caller) -> Vec<Check> {
        let mut checks = Vec::new();
        if let Err((step, error)) = self.examine_steps(machine, caller, &mut checks).await {
            checks.push(Check::new(step, false, error.to_string()));
        }
        checks
    }

    async fn examine_steps(
        self: &Arc<Self>,
        machine: &Machine,
        caller: &Caller,
        checks: &mut Vec<Check>,
    ) -> Result<(), (&'static str, Error)> {
        let host = self.find(machine, caller).await.map_err(|error| ("route", error))?;
        checks.push(Check::new("route", true, format!("{} is {}", host.label(), host.key())));
        for warning in host.unapplied_settings().await {
            checks.push(Check { is_warning: true, ..Check::new("settings", true, warning) });
        }

        // A link of its own, so that one that is already up hides nothing.
        let host = host.on_own_link();
        let started = Instant::now();
        let platform = host.connect().await.map_err(|error| {
            checks.extend(error.is_past_login.then(|| Check::new("login", true, "accepted")));
            let step = match error.kind {
                _ if error.is_past_login => "agent",
                ErrorKind::Unreachable => "connection",
                ErrorKind::NeedsInput | ErrorKind::Refused => "login",
                ErrorKind::Unusable | ErrorKind::Agent => "agent",
            };
            (step, error)
        })?;
        checks.push(Check::new("login", true, format!("connected in {} ms", started.elapsed().as_millis())));
        let running = format!("{} {}, {} (process {})", platform.os, platform.arch, platform.agent, platform.agent_pid);
        checks.push(Check::new("agent", true, running));
        let shells: Vec<_> = platform.shells.iter().map(|shell| shell.name.as_str()).collect();
        checks.push(Check::new("shells", !shells.is_empty(), shells.join(", ")));
        let profile = platform.warnings.first().map_or("captured", String::as_str);
        checks.push(Check::new("login environment", platform.warnings.is_empty(), profile));
        checks.push(Check::new("jobs", true, platform.jobs_survive.to_string()));
        let is_warning = platform.sandbox.mechanism.is_none();
        checks.push(Check { is_warning, ..Check::new("sandbox", true, platform.sandbox.to_string()) });

        let started = Instant::now();
        let echoed = echo(&host).await.map_err(|error| ("command", error))?;
        let detail = format!("`echo ok` printed {:?} in {} ms", echoed.trim(), started.elapsed().as_millis());
        checks.push(Check::new("command", echoed.trim() == "ok", detail));
        Ok(())
    }
}

async fn echo(host: &Host) -> Result<String, Error> {
    let ticket = host.ticket().await?;
    let command = Command { shell: None, text: "echo ok".into(), folder: "~".into(), hidden_variables: Vec::new() };
    let report = host.work(calls::run(Run::plain(ticket, command, Id::random(), 10_000))).await;
    host.release(ticket.id);
    let (Clipped::Whole(text) | Clipped::Spilled { start: text, .. }) = report?.output;
    Ok(text)
}
