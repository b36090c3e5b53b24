//! What a laptop lends to a controller on a host, with each request.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{address::Machine, ids::PhasedTaskId, phased::Site, rules::StoredRule, workspace::WorkspaceId};

/// It holds keys, so it is never stored or logged.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loan {
    /// The laptop's name for the host, and its key for that.
    pub host: Machine,
    pub host_key: String,
    /// `config.toml`, with a variable as the source of each key.
    pub config: String,
    /// Those that providers and `[notify]` read. An empty one hides the host's own.
    pub variables: BTreeMap<String, String>,
    /// Names the copy of the global level, which was sent before.
    pub set_up: String,
    pub project_rules: Vec<ProjectRules>,
    /// The laptop's unfinished tasks. A folder takes one task at a time.
    pub tasks: Vec<(PhasedTaskId, Site)>,
    /// As in a listing.
    pub artifact_digests: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ProjectRules {
    /// Two controllers may have different ids for one project.
    pub workspaces: Vec<WorkspaceId>,
    pub rules: Vec<StoredRule>,
}
