//! `open`: the web page.

use anyhow::Result;
use mework_config::desktop;
use mework_protocol::api::command;

use crate::{controller::Controller, terminal};

pub async fn open(controller: &Controller, page: command::OpenPage, no_browser: bool) -> Result<()> {
    let url = controller.call(page).await?;
    terminal::print_line(&url)?;
    if !no_browser && !desktop::open(&url, &controller.variables_without_keys()).await {
        terminal::note("No browser could be started. Open that address within ten minutes; it works once.");
    }
    Ok(())
}
