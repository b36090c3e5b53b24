//! A conversation's one page. Its browser starts when it is needed, and ends when it no longer is.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result};
use mework_browser::{Action, Browser, Program, Seen};
use mework_hosts::Host;
use mework_protocol::{address::Machine, workspace::Workspace};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{Instant, sleep_until},
};

use crate::{context::Context, conversation::Conversation, engine::Engine};

pub const MAX_BROWSERS: usize = 8;
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 60);

pub struct Page {
    browser: Browser,
    /// The key of the machine from which its connections leave.
    machine: String,
    last_used: Instant,
    _place: OwnedSemaphorePermit,
}

/// A dev server's page.
pub struct Visit<'a> {
    pub workspace: &'a Workspace,
    pub host: &'a Host,
    pub url: &'a str,
}

impl Engine {
    /// Without an action, it loads the page afresh.
    pub(crate) async fn use_page(
        &self,
        context: &Context,
        conversation: &Arc<Conversation>,
        visit: Visit<'_>,
        action: Option<&Action>,
    ) -> Result<Option<Seen>> {
        let mut slot = conversation.page.lock().await;
        let was_empty = slot.is_none();
        let page = match slot.take().filter(|page| page.machine == visit.workspace.key && !page.browser.has_ended()) {
            Some(page) => slot.insert(page),
            None => slot.insert(self.launch_browser(context, &visit).await?),
        };
        if was_empty {
            tokio::spawn(close_when_unneeded(conversation.clone()));
        }
        page.last_used = Instant::now();
        page.browser.open(visit.url, action.is_none()).await?;
        match action {
            Some(action) => page.browser.act(action).await.map(Some),
            None => Ok(None),
        }
    }

    async fn launch_browser(&self, context: &Context, visit: &Visit<'_>) -> Result<Page> {
        let place = self.browsers.clone().try_acquire_owned().ok();
        let place = place
            .with_context(|| format!("{MAX_BROWSERS} conversations have a page open; stop the dev servers of one"))?;
        let program =
            Program { chosen: context.config.preview.browser.as_deref(), variables: &context.caller.variables };
        let through = (visit.workspace.host != Machine::Local).then(|| visit.host.unattended());
        let browser = Browser::launch(program, through).await?;
        Ok(Page { browser, machine: visit.workspace.key.clone(), last_used: Instant::now(), _place: place })
    }
}

async fn close_when_unneeded(conversation: Arc<Conversation>) {
    let has_no_server = |state: &crate::conversation::State| state.running_tasks().all(|task| task.server.is_none());
    loop {
        let mut slot = conversation.page.lock().await;
        let Some(until) = slot.as_ref().map(|page| page.last_used + KEPT_UNUSED) else { return };
        if until <= Instant::now() || has_no_server(&conversation.state()) {
            return *slot = None;
        }
        drop(slot);
        tokio::select! {
            () = sleep_until(until) => {}
            () = conversation.wait_until(has_no_server) => {}
        }
    }
}
