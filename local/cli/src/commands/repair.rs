//! `mework repair`. It works on the file itself, while it holds the lock that keeps any controller from starting.

use std::{convert::Infallible, fs::File, time::Duration};

use anyhow::{Context, Result};
use mework_engine::parts::PART_KINDS;
use mework_protocol::{endpoint::Endpoint, words};
use mework_store::repair::Repaired;

use crate::{
    controller::Controller,
    terminal::{keyboard, print_line},
};

const BUSY: &str = "The controller is in use, and a repair stops it and its turns. Jobs on hosts go on.";
const PATIENCE: Duration = Duration::from_secs(30);
const BETWEEN_SHUTDOWNS: Duration = Duration::from_millis(100);

pub async fn repair(controller: &Controller, yes: bool) -> Result<()> {
    controller.require_user("repair the database")?;
    let database = controller.home().database();
    if !database.exists() {
        return Ok(print_line(format!("There is no {} yet, so nothing was changed.", database.display()))?);
    }
    if !controller.shut_down(true).await? && controller.is_running().await {
        keyboard::confirm(BUSY, yes).await?;
    }
    let _lock = keep_controllers_out(controller).await?;
    match mework_store::repair::repair(&database, PART_KINDS)? {
        Some(repaired) => show(&repaired),
        None => Ok(print_line(format!("{} is whole, so nothing was changed.", database.display()))?),
    }
}

async fn keep_controllers_out(controller: &Controller) -> Result<File> {
    let lock = Endpoint::lock_file(controller.home())?;
    let locked = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock));
    tokio::select! {
        locked = tokio::time::timeout(PATIENCE, locked) => {
            Ok(locked.context("the controller did not exit; end its process, and try again")???)
        }
        Err(error) = shut_each_down(controller) => Err(error),
    }
}

/// A client that was attached starts a new controller at once, and that one may get the lock first.
async fn shut_each_down(controller: &Controller) -> Result<Infallible> {
    loop {
        controller.shut_down(false).await?;
        tokio::time::sleep(BETWEEN_SHUTDOWNS).await;
    }
}

fn show(repaired: &Repaired) -> Result<()> {
    print_line(format!("The new database has {}.", words::count(repaired.conversations.into(), "conversation")))?;
    if !repaired.losses.is_empty() {
        print_line("This could not be read, and is left out:")?;
    }
    for loss in &repaired.losses {
        print_line(format!("  {loss}"))?;
    }
    if repaired.has_lost_a_rule() {
        print_line("A lost rule may have denied something. Check `mework rules`, and add what is missing.")?;
    }
    print_line(format!("The damaged one is kept in {}", repaired.kept_in.display()))?;
    if repaired.has_text_of_losses {
        print_line("There, left-out.txt has the text of each such row that was found.")?;
    }
    if let Some(backup) = &repaired.latest_backup {
        print_line(format!("The backup from before the last upgrade is {}", backup.display()))?;
    }
    Ok(())
}
