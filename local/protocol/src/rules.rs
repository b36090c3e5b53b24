//! An allow or deny rule.

use mework_approvals::Allowance;
use mework_shared::Id;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::ids::{ConversationId, ProjectId};

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct StoredRule {
    pub id: Id,
    pub conversation: Option<ConversationId>,
    pub project: Option<ProjectId>,
    pub denies: bool,
    #[serde(flatten)]
    pub allowance: Allowance,
}
