//! What each reply and each phase cost, and the sums of that.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use mework_models::Usage;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{ConversationId, Engine, Phase, PhasedTask, PhasedTaskId, Record};

/// A line of the billing log. This is a storage format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bill {
    pub time: Timestamp,
    pub kind: BillKind,
    pub task: Option<PhasedTaskId>,
    pub worker: Option<String>,
    pub phase: Option<Phase>,
    pub attempt: Option<u32>,
    pub conversation: ConversationId,
    pub model: String,
    /// `None` if the request was interrupted, or its server counts nothing.
    pub tokens: Option<Usage>,
    pub usd: Option<f64>,
    pub seconds: Option<f64>,
    /// For a transition: the next phase, or the state that the task is left in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// The task whose budget it counts against.
    #[serde(skip)]
    pub payer: Option<PhasedTaskId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BillKind {
    Reply,
    Transition,
}

impl Bill {
    /// With nothing known of what it used.
    pub fn of_request(record: &Record, model: &str, took: Option<Duration>) -> Self {
        let phase_work = record.phase_work.as_ref();
        Self {
            time: Timestamp::now(),
            kind: BillKind::Reply,
            task: phase_work.map(|phase_work| phase_work.task),
            worker: phase_work.map(|phase_work| phase_work.worker.clone()),
            phase: phase_work.and_then(|phase_work| phase_work.phase),
            attempt: phase_work.map(|phase_work| phase_work.attempt),
            conversation: record.id,
            model: model.into(),
            tokens: None,
            usd: None,
            seconds: took.map(|took| took.as_millis() as f64 / 1e3),
            to: None,
            payer: phase_work.map(|phase_work| phase_work.payer),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, TS)]
pub struct Spent {
    pub usage: Usage,
    /// `None` while no model with a known price has answered.
    pub usd: Option<f64>,
}

impl Spent {
    pub(crate) fn add_to(self, usage: &mut Usage, usd: &mut Option<f64>) {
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
}

impl Cost {
    pub(crate) fn add(&mut self, bill: &Bill) {
        if bill.kind == BillKind::Reply {
            self.replies += 1;
            self.unpriced += u32::from(bill.usd.is_none());
            bill.tokens.into_iter().for_each(|tokens| *self.tokens.get_or_insert_default() += tokens);
            bill.usd.into_iter().for_each(|usd| *self.usd.get_or_insert_default() += usd);
        }
        // A review is no phase, so no transition has its time.
        if bill.kind == BillKind::Transition || bill.phase.is_none() {
            self.seconds += bill.seconds.unwrap_or(0.0);
        }
    }
}

impl Costs {
    fn add(&mut self, bill: &Bill) {
        let rows = [
            (&mut self.by_task, bill.task.map(|id| id.to_string()).unwrap_or_default()),
            (&mut self.by_phase, bill.phase.map_or("review".into(), |phase| phase.to_string())),
            (&mut self.by_worker, bill.worker.clone().unwrap_or_default()),
        ];
        for (rows, name) in rows {
            let at = rows.iter().rposition(|row| row.name == name).unwrap_or_else(|| {
                rows.push(Cost { name, ..Cost::default() });
                rows.len() - 1
            });
            rows[at].add(bill);
        }
        self.total.add(bill);
    }
}

impl Engine {
    /// Of one task and what it dispatched, or of all. A phase that is under way counts with its time so far.
    pub fn costs(&self, task: Option<&str>) -> Result<Costs> {
        let (bills, open, conversations_usd) = match task.map(|id| self.phased_task(id)).transpose()? {
            Some(task) => (self.store.bills_under(task.id)?, vec![task], None),
            None => (self.store.bills_of_all_tasks()?, self.store.open_tasks()?, self.store.spent_on(None)?),
        };
        let by_phase = Phase::ALL.map(|phase| Cost { name: phase.to_string(), ..Cost::default() }).into();
        let mut costs = Costs { by_phase, conversations_usd, ..Costs::default() };
        costs.total.name = "total".into();
        bills.into_iter().chain(open.iter().filter_map(PhasedTask::bill_for_time)).for_each(|bill| costs.add(&bill));
        Ok(costs)
    }
}
