//! What a turn takes from the client that started it.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use mework_config::context::Context;
use mework_protocol::requests::TurnOptions;

/// What it takes to start a turn. It may hold keys, so it lives only in memory.
#[derive(Clone)]
pub struct Starter {
    pub context: Context,
    pub options: TurnOptions,
    /// The dollars that count against `options.budget`. The subagents that it leads to share them.
    spent: Arc<Mutex<f64>>,
}

impl Starter {
    pub fn new(context: Context, options: TurnOptions) -> Self {
        Self { context, options, spent: Arc::default() }
    }

    pub fn count(&self, usd: Option<f64>) {
        *self.spent.lock().unwrap() += usd.unwrap_or(0.0);
    }

    pub fn budget_left(&self) -> Option<f64> {
        self.options.budget.map(|budget| budget - *self.spent.lock().unwrap())
    }

    /// With the configuration as it is now.
    pub fn refreshed(self) -> Result<Self> {
        Ok(Self { context: self.context.refreshed()?, ..self })
    }
}
