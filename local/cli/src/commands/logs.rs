//! `mework logs`

use std::time::Duration;

use anyhow::{Context, Result};
use mework_protocol::{address::Machine, api::command};
use mework_shared::log::{self, LogText};

use crate::{controller::Controller, terminal};

const BETWEEN_READS: Duration = Duration::from_millis(300);

pub async fn logs(controller: &Controller, host: Option<Machine>, follows: bool) -> Result<()> {
    let mut after = None;
    loop {
        let LogText { text, end } = read(controller, host.clone(), after).await?;
        if after.is_none() && text.is_empty() {
            terminal::note("Nothing has been logged yet.");
        }
        terminal::print(&text)?;
        if !follows {
            return Ok(());
        }
        after = Some(end);
        tokio::time::sleep(BETWEEN_READS).await;
    }
}

/// The controller's own is read here, since it is most needed when no controller can start.
async fn read(controller: &Controller, host: Option<Machine>, after: Option<u64>) -> Result<LogText> {
    let Some(host) = host else {
        let file = controller.home().log();
        return log::read(&file, after).with_context(|| format!("Local: can't read {}", file.display()));
    };
    controller.call(command::Logs { host, after }).await
}
