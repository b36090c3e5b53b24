//! Each conversation's one page. Its browser starts when it is needed, and ends when it no longer is.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use anyhow::{Context as _, Result};
use mework_browser::{Action, Browser, Program, Seen};
use mework_config::context::Context;
use mework_conversation::{Conversation, state::State};
use mework_hosts::Host;
use mework_protocol::{address::Machine, ids::ConversationId, workspace::Workspace};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep_until},
};

const MAX_BROWSERS: usize = 8;
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 60);

pub struct Pages {
    /// A conversation has a slot for as long as a call or an open page holds it.
    slots: Mutex<HashMap<ConversationId, Weak<Slot>>>,
    browsers: Arc<Semaphore>,
}

type Slot = tokio::sync::Mutex<Option<Page>>;

struct Page {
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

impl Default for Pages {
    fn default() -> Self {
        Self { slots: Mutex::default(), browsers: Arc::new(Semaphore::new(MAX_BROWSERS)) }
    }
}

impl Pages {
    /// Those that no call is using.
    pub fn close_all(&self) {
        for slot in self.slots.lock().unwrap().values().filter_map(Weak::upgrade) {
            if let Ok(mut page) = slot.try_lock() {
                *page = None;
            }
        }
    }

    fn slot_of(&self, conversation: ConversationId) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap();
        slots.retain(|_, slot| slot.strong_count() > 0);
        let slot = slots.get(&conversation).and_then(Weak::upgrade).unwrap_or_default();
        slots.insert(conversation, Arc::downgrade(&slot));
        slot
    }

    /// Without an action, it loads the page afresh.
    pub async fn use_page(
        &self,
        context: &Context,
        conversation: &Arc<Conversation>,
        visit: Visit<'_>,
        action: Option<&Action>,
    ) -> Result<Option<Seen>> {
        let shared = self.slot_of(conversation.id);
        let mut slot = shared.lock().await;
        let was_empty = slot.is_none();
        let page = match slot.take().filter(|page| page.machine == visit.workspace.key && !page.browser.has_ended()) {
            Some(page) => slot.insert(page),
            None => slot.insert(self.launch_browser(context, &visit).await?),
        };
        if was_empty {
            tokio::spawn(close_when_unneeded(conversation.clone(), shared.clone()));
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

async fn close_when_unneeded(conversation: Arc<Conversation>, shared: Arc<Slot>) {
    let has_no_server = |state: &State| state.running_tasks().all(|task| task.server.is_none());
    loop {
        let mut slot = shared.lock().await;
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
