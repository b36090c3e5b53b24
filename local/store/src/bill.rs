//! What one reply or one phase cost.

use std::time::Duration;

use jiff::Timestamp;
use mework_models::Usage;
use mework_protocol::{
    ids::{ConversationId, PhasedTaskId},
    phased::Phase,
};
use serde::{Deserialize, Serialize};

use crate::record::Record;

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
