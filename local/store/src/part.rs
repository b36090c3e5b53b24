//! What belongs to a conversation, besides its record and its timeline.

use mework_models::Image;
use serde::{Serialize, de::DeserializeOwned};

pub trait Part: Serialize + DeserializeOwned {
    const KIND: &'static str;

    /// Tells it from the others of its kind, if there can be several.
    fn key(&self) -> String {
        String::new()
    }

    /// They stay for as long as the conversation shows them. `Batch::keep_images` takes whole ones out of the row.
    fn images(&self) -> &[Image] {
        &[]
    }
}

/// The store does not know the types of parts, so whoever has it look for damage names them.
pub struct PartKind {
    name: &'static str,
    parse: fn(&str) -> serde_json::Result<()>,
}

impl PartKind {
    pub const fn of<P: Part>() -> Self {
        Self { name: P::KIND, parse: |body| serde_json::from_str::<P>(body).map(drop) }
    }

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    pub(super) fn check(&self, body: &str) -> Result<(), String> {
        (self.parse)(body).map_err(|error| error.to_string())
    }
}
