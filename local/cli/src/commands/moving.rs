//! `conversation move`, `task move` and `/move`.

use anyhow::Result;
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
    let moved = controller.call_confirmed(command, false).await?;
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
