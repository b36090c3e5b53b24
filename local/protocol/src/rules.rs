//! An allow or deny rule.

use mework_approvals::{Allowance, Rule};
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

/// All that hold in one conversation.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct RulesInForce {
    /// Its own and its project's.
    pub stored: Vec<StoredRule>,
    /// Those of `config.toml`.
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// Those of the levels' files, each with its effect before it.
    #[serde(default)]
    pub from_files: Vec<crate::catalog::Other>,
}
