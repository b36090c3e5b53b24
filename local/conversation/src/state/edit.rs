//! Inserts, changes and deletes entries of a timeline.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mework_protocol::{
    requests::Edit,
    timeline::{Entry, Item},
    words::{self, WrongCall},
    written::Written,
};

use super::{State, update::Update};
use crate::{Conversation, size, written};

impl State {
    pub fn position(&self, id: u32) -> Result<usize> {
        let found = self.timeline.iter().rposition(|entry| entry.id == id);
        Ok(found.ok_or_else(|| WrongCall(format!("there is no entry {id} in this conversation")))?)
    }
}

impl Conversation {
    /// Returns the id of the entry that it concerned.
    pub fn edit(&self, edit: Edit) -> Result<u32> {
        let mut state = self.state();
        state.activity.require_idle("the timeline can't be edited")?;
        let (mut update, timeline) = (Update::of(&state), &state.timeline);
        let (id, at, removed, message) = match edit {
            Edit::Insert { before, message } => {
                let at = before.map_or(Ok(timeline.len()), |id| state.position(id))?;
                update.record.next_entry += 1;
                (state.record.next_entry, at, 0, Some(message))
            }
            Edit::Replace { entry, message } => (entry, state.position(entry)?, 1, Some(message)),
            Edit::Reword { entry, text } => {
                let at = state.position(entry)?;
                (entry, at, 1, Some(reworded(&timeline[at].item, text)?))
            }
            Edit::Delete { entry } => (entry, state.position(entry)?, 1, None),
        };
        message.iter().try_for_each(written::check).map_err(WrongCall)?;
        let mut entry =
            message.map(|message| written::into_entry(&*state.tools, written::redacted(message, &state.redactor), id));
        if let Some(entry) = entry.as_mut().filter(|_| removed == 1) {
            entry.group = timeline[at].group;
        }

        // A provider checks that the parts of a reply come back as they were, so one that is touched loses its links.
        let group = timeline.get(at).map(|entry| entry.group);
        let start = timeline[..at].iter().rposition(|entry| Some(entry.group) != group).map_or(0, |other| other + 1);
        let length = timeline[at..].iter().take_while(|entry| Some(entry.group) == group).count();
        let end = if removed == 0 && start == at { at } else { at + length };
        let unlinked = |entry: &Arc<Entry>| Arc::new(entry.unlinked());
        let (before, after) =
            (timeline[start..at].iter().map(unlinked), timeline[at + removed..end].iter().map(unlinked));
        let entries: Vec<_> = before.chain(entry.map(Arc::new)).chain(after).collect();

        if let Some(mut last) = state.last_request.clone() {
            let (old, new) = (size::tokens_of(&timeline[start..end]), size::tokens_of(&entries));
            last.tokens = (last.tokens + new).saturating_sub(old);
            update.last_request = Some(Some(last));
        }
        update.splice(start..end, entries);
        update.record.template_length = None;
        update.record.is_untouched = false;
        state.commit(update)?;
        state.announce();
        Ok(id)
    }

    pub fn rename(&self, title: &str) -> Result<()> {
        ensure!(!title.trim().is_empty(), WrongCall("the title is empty".into()));
        ensure!(!self.record().title.is_empty(), "it can't be renamed until it has a message; send one first");
        let title = self.state().redactor.redact(title);
        self.update_record(|record| record.title = words::headline(&title, 200))
    }
}

fn reworded(item: &Item, text: String) -> Result<Written> {
    match written::from_item(item) {
        Some(Written::ToolCall { tool, arguments, is_error, images, .. }) => {
            Ok(Written::ToolCall { tool, arguments, result: text, is_error, images })
        }
        Some(mut written) => {
            written.text_mut().into_iter().for_each(|old| old.clone_from(&text));
            Ok(written)
        }
        None if matches!(item, Item::Reasoning { .. }) => Ok(Written::Reasoning { text }),
        None => bail!(WrongCall("that entry is Mework's own; it can be deleted, but not changed".into())),
    }
}
