//! One tool run by the user, outside any conversation: no card, and no need to read before writing.

use anyhow::Result;
use mework_config::context::Context;
use mework_protocol::{address::Machine, timeline::CallResult, words::WrongCall};
use mework_shared::wire::{Place, Scope};

use crate::{
    Runtime,
    turn::call::tool::{self, action::Direct},
};

/// Where the output of such calls spills.
pub const SPILL: &str = "000000000000";

pub async fn run(
    runtime: &Runtime,
    context: &Context,
    workspace: &str,
    name: &str,
    arguments: &str,
) -> Result<CallResult> {
    let address = context.address(workspace)?;
    let usable: Vec<_> = runtime.tools.all().iter().filter(|tool| tool.acts_on_a_workspace()).cloned().collect();
    if tool::named(&usable, name).is_none() {
        return Err(
            WrongCall(mework_protocol::words::unknown("tool", name, usable.iter().map(|tool| &*tool.name))).into()
        );
    }
    let call = match tool::parse(&usable, name, arguments, 1) {
        Ok(call) => call,
        Err(why) => return Ok(CallResult::error(why)),
    };
    let host = runtime.machines.connect(context, &address.machine).await?;
    let scope = Scope {
        allowed: vec![Place::Inside, Place::Protected, Place::Outside],
        ..runtime.machines.scope(address.machine == Machine::Local, address.path, SPILL.parse()?)
    };
    match call.action.run_directly(Direct { host: &host, scope, tool: &call.tool, context }).await {
        Err(error) if !error.is_about_the_link() => Ok(CallResult::error(error)),
        result => Ok(result?),
    }
}
