//! `[notify]`: how the user hears that work needs them, or has ended.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use mework_formats::variables;
use mework_protocol::providers::KeyCommand;
use serde::Deserialize;

use crate::context::Context;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifyConfig {
    pub command: Option<KeyCommand>,
    /// It may hold `${NAME}`.
    url: Option<String>,
    after_seconds: u32,
}

impl Default for NotifyConfig {
    fn default() -> Self {
        Self { command: None, url: None, after_seconds: 30 }
    }
}

impl NotifyConfig {
    pub fn is_set(&self) -> bool {
        self.command.is_some() || self.url.is_some()
    }

    /// How long a card waits, or a turn runs, before the user is taken to be away.
    pub fn delay(&self) -> Duration {
        Duration::from_secs(self.after_seconds.into())
    }

    /// It may be a secret.
    pub fn url(&self, context: &Context) -> Result<Option<String>> {
        let expand = |url: &String| variables::expand(url, &|name| context.variable(name).map(str::to_owned));
        self.url.as_ref().map(expand).transpose().map_err(|name| anyhow!("its url needs ${name}, and that is not set"))
    }

    pub(super) fn variables(&self) -> Vec<String> {
        self.url.as_deref().map(variables::names).unwrap_or_default()
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_a_url = |url: &String| ["http://", "https://", "${"].iter().any(|start| url.starts_with(start));
        ensure!(self.url.as_ref().is_none_or(is_a_url), "[notify]: url must start with http:// or https://");
        let is_empty = match &self.command {
            Some(KeyCommand::Line(line)) => line.trim().is_empty(),
            Some(KeyCommand::Words(words)) => words.is_empty(),
            None => false,
        };
        ensure!(!is_empty, "[notify]: command is empty");
        Ok(())
    }
}
