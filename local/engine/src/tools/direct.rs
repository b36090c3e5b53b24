//! One tool run by the user, outside any conversation: no card, and no need to read before writing.

use anyhow::Result;
use mework_hosts::Host;
use mework_protocol::{address::Machine, timeline::CallResult, words::WrongCall};
use mework_shared::wire::{Place, Scope};

use super::Tool;
use crate::{context::Context, engine::Engine};

/// Where the output of such calls spills.
pub const SPILL: &str = "000000000000";

pub struct Direct<'a> {
    pub host: &'a Host,
    pub scope: Scope,
    pub tool: &'a Tool,
    pub context: &'a Context,
}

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
            return Err(WrongCall(mework_protocol::words::unknown(
                "tool",
                name,
                usable.iter().map(|tool| &*tool.name),
            ))
            .into());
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
        match call.action.run_directly(Direct { host: &host, scope, tool: &call.tool, context }).await {
            Err(error) if !error.is_about_the_link() => Ok(CallResult::error(error)),
            result => Ok(result?),
        }
    }
}
