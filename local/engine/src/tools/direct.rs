//! One tool run by the user, outside any conversation: no card, and no need to read before writing.

use anyhow::Result;
use mework_hosts::{
    Host, Machine,
    calls::{self, Scoped},
};
use mework_shared::{
    Id,
    wire::{Change, Command, Guard, Place, Request, Scope},
};

use super::{Action, Parsed, results};
use crate::{CallResult, Context, Engine, WrongCall};

/// Where the output of such calls spills.
pub const SPILL: &str = "000000000000";

impl Engine {
    pub async fn run_tool(
        &self,
        context: &Context,
        workspace: &str,
        name: &str,
        arguments: &str,
    ) -> Result<CallResult> {
        let address = context.address(workspace)?;
        let usable: Vec<_> = super::all().iter().filter(|tool| tool.acts_on_a_workspace()).cloned().collect();
        if !usable.iter().any(|tool| tool.name == name) {
            return Err(WrongCall(crate::words::unknown("tool", name, usable.iter().map(|tool| &*tool.name))).into());
        }
        let call = match super::parse(&usable, name, arguments, 1) {
            Ok(call) => call,
            Err(why) => return Ok(CallResult::error(why)),
        };
        let host = self.connect(context, &address.machine).await?;
        let scope = Scope {
            allowed: vec![Place::Inside, Place::Protected, Place::Outside],
            ..self.scope(address.machine == Machine::Local, address.path, SPILL.parse()?)
        };
        match run(&host, scope, call, context).await {
            Err(error) if !error.is_about_the_link() => Ok(CallResult::error(error)),
            result => Ok(result?),
        }
    }
}

/// A command ends with its caller, as it would under `ssh`, unless it was meant to go on.
struct Collected<'a>(Option<(&'a Host, mework_shared::RequestId)>);

impl Drop for Collected<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|(host, id)| host.release(*id));
    }
}

fn outside(request: &Request) -> CallResult {
    CallResult::error(format!("{} is outside the workspaces.", request.path))
}

pub async fn run(
    host: &Host,
    scope: Scope,
    call: Parsed,
    context: &Context,
) -> Result<CallResult, mework_hosts::Error> {
    match call.action {
        Action::Look(look) => match host.work(calls::look(scope, look.clone())).await? {
            Scoped::Done(looked) => Ok(results::of_look(&look, looked, || 1).await),
            Scoped::NeedsApproval(request) => Ok(outside(&request)),
        },
        Action::Change { path, kind } => {
            let ticket = host.ticket().await?;
            let _release = host.release_on_drop(ticket.id);
            let change = Change { path: path.clone(), kind, seen: None, guard: Guard::None };
            match host.work(calls::change(ticket, scope, change)).await? {
                Scoped::Done(changed) => Ok(results::of_change(&path, changed)),
                Scoped::NeedsApproval(request) => Ok(outside(&request)),
            }
        }
        Action::Shell(shell) => {
            let wait_ms = shell.wait_ms();
            let command = Command {
                shell: Some(call.tool.name.clone()),
                text: shell.command,
                folder: scope.root,
                hidden_variables: context.config.key_variables(),
            };
            run_command(host, command, scope.spill, wait_ms).await
        }
        _ => Ok(CallResult::error(format!("{} works only in a conversation.", call.tool.name))),
    }
}

async fn run_command(
    host: &Host,
    command: Command,
    spill: Id,
    wait_ms: u64,
) -> Result<CallResult, mework_hosts::Error> {
    let ticket = host.ticket().await?;
    let mut collected = Collected(Some((host, ticket.id)));
    let report = host.work(calls::run(ticket, command, spill, wait_ms, Guard::None)).await?;
    if report.exit.is_some() {
        return Ok(results::of_report(report));
    }
    collected.0 = None;
    let job = ticket.id;
    let output = results::output_of(report);
    Ok(CallResult::ok(format!(
        "Running in the background as job {job}; see `mework jobs logs {job}`. Output so far:\n{output}"
    )))
}
