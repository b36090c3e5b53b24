//! Follows the catalog as its files change, on any machine.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_hosts::pipe::Pipe;
use mework_protocol::catalog::{Among, Section};
use mework_shared::wire::Job;
use tokio::{sync::Notify, task::JoinSet};

use crate::{Catalog, level::Level, listing};

/// For a machine that is down, or whose agent was replaced.
const RETRY: Duration = Duration::from_secs(5);

pub struct CatalogWatch {
    catalog: Arc<Catalog>,
    context: Context,
    among: Among,
    changed: Arc<Notify>,
    watchers: JoinSet<()>,
    shown: Option<Vec<Section>>,
}

impl CatalogWatch {
    pub fn new(catalog: Arc<Catalog>, context: Context, among: Among) -> Self {
        Self { catalog, context, among, changed: Arc::default(), watchers: JoinSet::new(), shown: None }
    }

    /// The catalog as it is, and after that, each time that it differs.
    pub async fn next(&mut self) -> Result<Vec<Section>> {
        loop {
            let mut choices = self.catalog.choices.subscribe();
            let (levels, conversation) = self.catalog.levels(&self.context, &self.among).await?;
            // Nobody is asked to log in again and again.
            self.context = self.context.unattended();
            if self.watchers.is_empty() {
                levels.iter().for_each(|level| drop(self.watchers.spawn(follow(level.clone(), self.changed.clone()))));
            }
            let panel = conversation.as_ref().map(|conversation| conversation.record().settings);
            let sections =
                listing::sections(&self.catalog, &self.context, &self.among, levels, conversation.as_deref()).await?;
            if self.shown.as_ref() != Some(&sections) {
                return Ok(self.shown.insert(sections).clone());
            }
            tokio::select! {
                () = self.changed.notified() => {}
                _ = choices.changed() => {}
                () = settings_change(conversation.as_deref(), panel) => {}
                _ = self.watchers.join_next() => self.watchers = JoinSet::new(),
            }
        }
    }
}

async fn settings_change(conversation: Option<&Conversation>, from: Option<mework_protocol::settings::Settings>) {
    match conversation {
        Some(conversation) => conversation.wait_until(|state| Some(&state.record().settings) != from.as_ref()).await,
        None => std::future::pending().await,
    }
}

/// Ends a while after the watch does.
async fn follow(level: Level, changed: Arc<Notify>) {
    if let Ok(host) = &level.host
        && let Ok((Pipe { input: _open, mut output }, running)) =
            host.unattended().start(Job::WatchLevel { root: level.root.clone(), parts: level.layout().parts() }).await
    {
        let lines = async {
            while output.recv().await.is_some() {
                changed.notify_one();
            }
        };
        let _ = tokio::join!(running, lines);
    }
    tokio::time::sleep(RETRY).await;
}
