//! `mework logs`

use std::time::Duration;

use anyhow::{Context, Result, bail};
use mework_protocol::{address::Machine, api::command};
use mework_shared::log::{self, LogText};

use crate::{controller::Controller, terminal};

const BETWEEN_READS: Duration = Duration::from_millis(300);

pub async fn logs(controller: &Controller, host: Option<Machine>, follows: bool) -> Result<()> {
    let LogText { text, end } = read(controller, host.clone(), None).await?;
    if text.is_empty() {
        terminal::note("Nothing has been logged yet.");
    }
    terminal::print(&text)?;
    if !follows {
        return Ok(());
    }
    let following = follow(controller, host.clone(), end);
    let Some(host) = host else { return following.await };
    // Reading on would connect again, or start another controller.
    tokio::select! {
        biased;
        ended = controller.call(command::AwaitDisconnect { host: host.clone() }) => {
            ended?;
            bail!("{host}: it was disconnected")
        }
        failed = following => failed,
    }
}

async fn follow(controller: &Controller, host: Option<Machine>, mut after: u64) -> Result<()> {
    loop {
        tokio::time::sleep(BETWEEN_READS).await;
        let LogText { text, end } = read(controller, host.clone(), Some(after)).await?;
        terminal::print(&text)?;
        after = end;
    }
}

/// The controller's own is read here, since it is most needed when no controller can start.
async fn read(controller: &Controller, host: Option<Machine>, after: Option<u64>) -> Result<LogText> {
    if controller.on().is_some() {
        return controller.call(command::ControllerLog { after }).await;
    }
    let Some(host) = host else {
        let file = controller.home().log();
        return log::read(&file, after).with_context(|| format!("Local: can't read {}", file.display()));
    };
    controller.call(command::Logs { host, after }).await
}
