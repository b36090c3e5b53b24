use anyhow::Result;
use mework_protocol::{address::Machine, api::command};

use crate::{
    Status,
    args::Json,
    controller::Controller,
    terminal::{note, print_json, print_line},
};

pub async fn doctor(
    controller: &Controller,
    host: Option<Machine>,
    model: Option<String>,
    json: Json,
) -> Result<Status> {
    let checks = match model {
        Some(model) => {
            note(format!("Holding a short conversation with {model}…"));
            controller.call(command::TestModel { model }).await?
        }
        None => controller.call(command::Doctor { host }).await?,
    };
    if json.wanted {
        print_json(&checks)?;
    } else {
        for check in &checks {
            let mark = match (check.ok, check.is_warning) {
                (false, _) => '✗',
                (true, true) => '!',
                (true, false) => '✓',
            };
            print_line(format!("{mark} {}: {}", check.step, check.detail))?;
        }
    }
    Ok(if checks.iter().all(|check| check.ok) { Status::SUCCESS } else { Status::FAILURE })
}
