//! How the things that the API also shows are stored. These types are the storage format.
//!
//! A field that the API renames keeps its stored name, and one that it gains or loses does not compile until it has
//! been given a place here. The values inside, such as settings and workspaces, are stored as the API has them.

use std::path::PathBuf;

use jiff::Timestamp;
use mework_approvals::Allowance;
use mework_protocol::{
    address::Machine,
    board::{InboxMessage, Worker},
    ids::{ConversationId, PhasedTaskId, ProjectId},
    machines::MachineRef,
    phased::{PhasedState, Site},
    presets::Preset,
    projects::Project,
    rules::StoredRule,
    settings::{Panel, Settings},
    undo::{MachineChanges, TurnChanges},
    workspace::Workspace,
    written::Written,
};
use mework_shared::{Id, wire::CheckpointId};
use serde::{Deserialize, Serialize};

use crate::part::Part;

/// Declares a row, and its conversions from and to the API's type.
macro_rules! row {
    ($(#[$meta:meta])* $row:ident for $shown:ident { $($(#[$field_meta:meta])* $field:ident: $kind:ty,)+ }) => {
        #[derive(Serialize, Deserialize)]
        $(#[$meta])*
        pub struct $row {
            $($(#[$field_meta])* $field: $kind,)+
        }

        impl From<&$shown> for $row {
            fn from(shown: &$shown) -> Self {
                Self { $($field: Clone::clone(&shown.$field),)+ }
            }
        }

        impl From<$row> for $shown {
            fn from(row: $row) -> Self {
                Self { $($field: row.$field,)+ }
            }
        }
    };
}

row!(ProjectRow for Project {
    id: ProjectId,
    name: String,
    workspaces: Vec<Workspace>,
    default_preset: Option<String>,
    last_settings: Option<Settings>,
    #[serde(default)]
    is_only_a_workers: bool,
});

row!(#[serde(deny_unknown_fields)] PresetRow for Preset {
    name: String,
    settings: Panel,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    template: Vec<Written>,
});

row!(RuleRow for StoredRule {
    id: Id,
    conversation: Option<ConversationId>,
    project: Option<ProjectId>,
    denies: bool,
    #[serde(flatten)]
    allowance: Allowance,
});

row!(MachineRow for MachineRef {
    host: Machine,
    ssh_config: Option<PathBuf>,
});

row!(WorkerRow for Worker {
    name: String,
    workspace: Site,
    model: String,
    preset: Option<String>,
});

row!(InboxRow for InboxMessage {
    time: Timestamp,
    to: Option<String>,
    task: PhasedTaskId,
    title: String,
    worker: String,
    state: PhasedState,
    text: String,
    plan_digest: Option<String>,
});

row!(ChangesRow for TurnChanges {
    turn: u32,
    message: String,
    machines: Vec<MachineChanges>,
    is_undone: bool,
    checkpoint: CheckpointId,
    first_entry: u32,
    #[serde(default)]
    is_passed_over: bool,
});

impl Part for ChangesRow {
    const KIND: &'static str = "changes";

    fn key(&self) -> String {
        self.checkpoint.to_string()
    }
}

pub fn shown<R, T: From<R>>(rows: Vec<R>) -> Vec<T> {
    rows.into_iter().map(T::from).collect()
}
