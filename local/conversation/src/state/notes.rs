//! What a model writes outside any workspace: its plan, and the notes for a handoff.

use anyhow::Result;
use mework_protocol::{timeline::CallResult, words};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

use crate::{
    Conversation, digest,
    documents::{DocumentAction, edited, index_line},
};

const MAX_NOTES: usize = 64;
const INDEX: &str = "HANDOFF";
const OWN_NOTE: &str = "where-it-stopped";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan(pub String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    name: String,
    description: String,
    content: String,
}

impl Part for Plan {
    const KIND: &'static str = "plan";
}

impl Part for Note {
    const KIND: &'static str = "note";

    fn key(&self) -> String {
        self.name.clone()
    }
}

pub fn index(notes: &[Note]) -> String {
    notes.iter().map(|note| index_line(&note.name, &note.description)).collect::<Vec<_>>().join("\n")
}

impl Conversation {
    pub fn write_plan(&self, content: &str) -> Result<()> {
        let (mut state, plan) = (self.state(), Plan(content.into()));
        self.save(&plan)?;
        state.plan = Some(plan);
        Ok(())
    }

    /// For a model that has not written its own. An earlier one of these is replaced, but its start is kept.
    pub fn write_note_for_the_model(&self) -> Result<()> {
        let mut state = self.state();
        let at = state.notes.iter().position(|note| note.name == OWN_NOTE);
        let content = digest::of(&state.timeline, at.map(|at| state.notes[at].content.as_str()));
        let description = "The user's messages and the last steps, as Mework wrote them down".into();
        let note = Note { name: OWN_NOTE.into(), description, content };
        self.save(&note)?;
        match at {
            Some(at) => state.notes[at] = note,
            None => state.notes.push(note),
        }
        Ok(())
    }

    pub fn use_notes(&self, action: &DocumentAction) -> Result<CallResult> {
        let mut state = self.state();
        let (name, notes) = (action.name(), &mut state.notes);
        let at = notes.iter().position(|note| note.name == name);
        let (content, description) = match (action, at) {
            (DocumentAction::Read { .. }, _) if name.eq_ignore_ascii_case(INDEX) => {
                return Ok(CallResult::ok(if notes.is_empty() { "There are no notes.".into() } else { index(notes) }));
            }
            _ if name.eq_ignore_ascii_case(INDEX) => return Ok(CallResult::error("Mework keeps the index itself.")),
            (DocumentAction::Read { .. }, Some(at)) => return Ok(CallResult::ok(&notes[at].content)),
            (DocumentAction::Create { .. }, Some(_)) => {
                return Ok(CallResult::error(format!("The note {name} exists. Edit it, or choose another name.")));
            }
            (DocumentAction::Create { .. }, None) if notes.len() >= MAX_NOTES => {
                return Ok(CallResult::error(format!("There are {MAX_NOTES} notes already. Edit one of them.")));
            }
            (DocumentAction::Create { content, description, .. }, None) => (content.clone(), description),
            (DocumentAction::Edit { old_text, new_text, description, .. }, Some(at)) => {
                match edited(&notes[at].content, old_text, new_text) {
                    Ok(content) => (content, description),
                    Err(why) => return Ok(CallResult::error(why)),
                }
            }
            (_, None) => {
                return Ok(CallResult::error(words::unknown("note", name, notes.iter().map(|note| &*note.name))));
            }
        };
        let note = Note { name: name.into(), description: description.clone(), content };
        self.save(&note)?;
        match at {
            Some(at) => notes[at] = note,
            None => notes.push(note),
        }
        Ok(CallResult::ok(format!("Saved the note {name}.")))
    }
}
