//! `conversation move`, `task move` and `/move`.

use anyhow::{Result, bail};
use mework_client::exchange::ControllerGone;
use mework_protocol::{address::Machine, api::command::Command, moves::Moved};

use crate::{
    controller::Controller,
    terminal::{note, print_json, warn},
};

pub async fn perform(
    controller: &Controller,
    command: impl Command<Answer = Moved>,
    to: &Machine,
    json: bool,
) -> Result<()> {
    // Only a person gives a host their keys, so no flag answers for them.
    let moved = match controller.call_confirmed(command, false).await {
        Err(error) if error.is::<ControllerGone>() => {
            bail!(
                "the controller exited during the move. Nothing is lost; move it again, which also says if it has arrived"
            )
        }
        result => result?,
    };
    if json {
        return Ok(print_json(&moved)?);
    }
    moved.warnings.iter().for_each(warn);
    note(match to {
        Machine::Local => format!("{} is on this machine.", moved.id),
        _ => format!("{} is on {}, and goes on there if this machine sleeps.", moved.id, moved.machine),
    });
    Ok(())
}
