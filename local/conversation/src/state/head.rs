//! What the model has been told.

use std::{collections::HashMap, sync::Arc};

use mework_formats::digest;
use mework_protocol::timeline::{Entry, Item};

use super::State;
use crate::head::{Head, Passage};

impl State {
    pub fn set_head(&mut self, head: Head) -> anyhow::Result<()> {
        if head != *self.head {
            self.save(&head)?;
            self.head = head.into();
        }
        Ok(())
    }

    pub fn sent_entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        let is_for_people = |item: &Item| matches!(item, Item::Hook(_)) || item.is_an_inline_command();
        self.timeline.iter().filter(move |entry| !self.head.replaces(entry) && !is_for_people(&entry.item))
    }

    /// Those of which the model has no version, or another.
    pub fn untold<'a>(&self, passages: &'a [Passage]) -> Vec<&'a Passage> {
        let mut told: HashMap<&str, String> =
            self.head.passages.iter().map(|passage| (&*passage.key, digest(&passage.text))).collect();
        for entry in self.sent_entries() {
            if let Item::Notice { passage: Some(mark), .. } = &entry.item {
                told.insert(&mark.key, mark.digest.clone());
            }
        }
        passages.iter().filter(|passage| told.get(&*passage.key) != Some(&digest(&passage.text))).collect()
    }
}
