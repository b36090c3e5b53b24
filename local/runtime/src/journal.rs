//! What a workflow has asked for and got. These types are the storage format.

use std::collections::BTreeMap;

use anyhow::Result;
use mework_protocol::ids::ConversationId;
use mework_shared::RequestId;
use mework_store::{Store, part::Part};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub id: RequestId,
    pub script: String,
    pub args: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub run: RequestId,
    pub number: u32,
    /// Of its prompt and its options.
    pub digest: String,
    pub conversation: Option<ConversationId>,
    /// `None` for one that is running, or was interrupted.
    pub end: Option<StepEnd>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StepEnd {
    /// The script got the results in this order. With the same order, it asks for the same steps again.
    pub order: u32,
    pub outcome: Result<Value, String>,
    /// The dollars that the run had spent by then.
    pub spent: f64,
    /// Where its work is, if it left any in a worktree.
    pub kept: Option<String>,
}

impl Part for Run {
    const KIND: &'static str = "workflow";

    fn key(&self) -> String {
        self.id.to_string()
    }
}

impl Part for Step {
    const KIND: &'static str = "step";

    fn key(&self) -> String {
        format!("{} {}", self.run, self.number)
    }
}

pub struct Journal {
    pub run: Run,
    pub steps: BTreeMap<u32, Step>,
}

impl Journal {
    pub fn load(store: &Store, conversation: ConversationId, id: RequestId) -> Result<Self> {
        let run = store.parts::<Run>(conversation)?.into_iter().find(|run| run.id == id);
        let steps = store.parts::<Step>(conversation)?.into_iter().filter(|step| step.run == id);
        Ok(Self {
            run: run.ok_or_else(|| anyhow::anyhow!("the workflow has no journal"))?,
            steps: steps.map(|step| (step.number, step)).collect(),
        })
    }

    /// What a new run need not do again. A later step may have been asked for because an earlier one failed.
    pub fn steps_for(self, run: RequestId) -> Vec<Step> {
        let has_failed = |step: &Step| step.end.as_ref().is_some_and(|end| end.outcome.is_err());
        let sound = self.steps.into_values().take_while(|step| !has_failed(step));
        sound.filter_map(|step| Some(Step { run, end: Some(StepEnd { spent: 0.0, ..step.end? }), ..step })).collect()
    }
}
