//! One tool run by the user, outside any conversation: no card, and no need to read before writing.

use anyhow::Result;
use mework_hosts::{Host, Machine};
use mework_shared::wire::{Change, Command, Guard, Outcome, Place, Request, Scope, Work};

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
pub struct Collected<'a>(pub Option<(&'a Host, mework_shared::RequestId)>);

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
    if let Action::Look(look) = &call.action {
        let outcome = host.work(Work::Look(scope, look.clone())).await?;
        if let Outcome::NeedsApproval(request) = outcome {
            return Ok(outside(&request));
        }
        return results::of_look(look, outcome, || 1).await.ok_or_else(|| host.unexpected_answer());
    }
    let ticket = host.ticket().await?;
    let mut collected = Collected(Some((host, ticket.id)));
    let work = match call.action.clone() {
        Action::Change { path, kind } => {
            Work::Change(ticket, scope, Change { path, kind, seen: None, guard: Guard::None })
        }
        Action::Shell(shell) => {
            let (wait_ms, hidden_variables) = (shell.wait_ms(), context.config.key_variables());
            let command = Command {
                shell: Some(call.tool.name.clone()),
                text: shell.command,
                folder: scope.root,
                hidden_variables,
            };
            Work::Run { ticket, command, spill: scope.spill, wait_ms, guard: Guard::None }
        }
        _ => Work::Nothing,
    };
    match (host.work(work).await?, call.action) {
        (Outcome::Changed(changed), Action::Change { path, .. }) => Ok(results::of_change(&path, changed)),
        (Outcome::NeedsApproval(request), _) => Ok(outside(&request)),
        (Outcome::Report(report), _) if report.exit.is_some() => Ok(results::of_report(report)),
        (Outcome::Report(report), _) => {
            collected.0 = None;
            let (job, output) = (ticket.id, results::output_of(report));
            Ok(CallResult::ok(format!(
                "Running in the background as job {job}; see `mework jobs logs {job}`. Output so far:\n{output}"
            )))
        }
        _ => Err(host.unexpected_answer()),
    }
}
