//! What each reply and each phase cost, and the sums of that.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use mework_models::Usage;
use mework_protocol::{
    costs::{Cost, Costs},
    ids::{ConversationId, PhasedTaskId},
    phased::Phase,
};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{conversation::record::Record, engine::Engine, phased::task::PhasedTask};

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

pub fn add_to_cost(cost: &mut Cost, bill: &Bill) {
    if bill.kind == BillKind::Reply {
        cost.replies += 1;
        cost.unpriced += u32::from(bill.usd.is_none());
        bill.tokens.into_iter().for_each(|tokens| *cost.tokens.get_or_insert_default() += tokens);
        bill.usd.into_iter().for_each(|usd| *cost.usd.get_or_insert_default() += usd);
    }
    // A review is no phase, so no transition has its time.
    if bill.kind == BillKind::Transition || bill.phase.is_none() {
        cost.seconds += bill.seconds.unwrap_or(0.0);
    }
}

fn add_to_costs(costs: &mut Costs, bill: &Bill) {
    let rows = [
        (&mut costs.by_task, bill.task.map(|id| id.to_string()).unwrap_or_default()),
        (&mut costs.by_phase, bill.phase.map_or("review".into(), |phase| phase.to_string())),
        (&mut costs.by_worker, bill.worker.clone().unwrap_or_default()),
    ];
    for (rows, name) in rows {
        let at = rows.iter().rposition(|row| row.name == name).unwrap_or_else(|| {
            rows.push(Cost { name, ..Cost::default() });
            rows.len() - 1
        });
        add_to_cost(&mut rows[at], bill);
    }
    add_to_cost(&mut costs.total, bill);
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
        bills
            .into_iter()
            .chain(open.iter().filter_map(PhasedTask::bill_for_time))
            .for_each(|bill| add_to_costs(&mut costs, &bill));
        Ok(costs)
    }
}
