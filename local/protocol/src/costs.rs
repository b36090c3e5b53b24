//! What has been spent.

use mework_models::Usage;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, TS)]
pub struct Spent {
    pub usage: Usage,
    /// `None` while no model with a known price has answered.
    pub usd: Option<f64>,
}

impl Spent {
    pub fn add_to(self, usage: &mut Usage, usd: &mut Option<f64>) {
        *usage += self.usage;
        self.usd.into_iter().for_each(|more| *usd.get_or_insert_default() += more);
    }
}

impl std::ops::AddAssign for Spent {
    fn add_assign(&mut self, more: Self) {
        more.add_to(&mut self.usage, &mut self.usd);
    }
}

impl std::fmt::Display for Spent {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} tokens in, {} out", self.usage.prompt(), self.usage.output)?;
        self.usd.into_iter().try_for_each(|usd| write!(f, ", {}", crate::words::dollars(usd)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Cost {
    /// The task's id, the phase or the worker.
    pub name: String,
    pub replies: u32,
    /// Those of them whose cost is unknown, and so is missing from `usd`.
    pub unpriced: u32,
    pub tokens: Option<Usage>,
    pub usd: Option<f64>,
    /// From each phase's start to its end. The queue and the wait for approval don't count.
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
pub struct Costs {
    pub total: Cost,
    pub by_task: Vec<Cost>,
    /// A worker's review of a plan counts as `review`.
    pub by_phase: Vec<Cost>,
    pub by_worker: Vec<Cost>,
    /// Outside any task. `None` in a report on one task.
    pub conversations_usd: Option<f64>,
    /// Their controllers have work, and keep their own accounts.
    #[serde(default)]
    pub hosts_left_out: Vec<crate::address::Machine>,
}
