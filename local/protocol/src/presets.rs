//! Saved settings, with a template of opening messages.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    settings::{Panel, Row},
    written::Written,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub settings: Panel,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub template: Vec<Written>,
}

/// A preset as a client shows it.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct PresetView {
    pub preset: Preset,
    pub rows: Vec<Row>,
    /// It can only be saved under a new name.
    pub is_built_in: bool,
}

/// Where a new preset's settings and template come from.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum PresetSource {
    Preset {
        preset: String,
    },
    Conversation {
        conversation: String,
        with_timeline: bool,
    },
    /// `path` is only for messages: the client has read the file.
    File {
        path: String,
        text: String,
    },
}

/// Its parts apply in this order, together or not at all.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct PresetChange {
    pub name: Option<String>,
    pub settings: Option<Box<Panel>>,
    pub set: Vec<(String, String)>,
    pub roles: Option<Vec<crate::settings::Role>>,
    /// Where to look for the entries that `set` names, besides the global level.
    pub workspaces: Vec<String>,
    /// Look in the workspaces of every project instead.
    pub in_every_project: bool,
    pub template: Option<TemplateEdit>,
}

/// Takes `remove` messages out of a template from position `at`, and puts `insert` there.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct TemplateEdit {
    pub at: usize,
    #[serde(default)]
    pub remove: usize,
    #[serde(default)]
    pub insert: Vec<Written>,
}
