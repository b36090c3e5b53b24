//! What was entered before, in this chat and in others.

use crate::editor::Editor;

#[derive(Default)]
pub struct History {
    /// The latest last.
    entries: Vec<String>,
    /// While an entry is shown: its position, and what was being typed.
    shown: Option<(usize, Editor)>,
}

impl History {
    pub fn entries(&self) -> &[String] {
        &self.entries
    }

    pub fn add(&mut self, text: String) {
        self.entries.retain(|entry| *entry != text);
        self.entries.push(text);
        self.shown = None;
    }

    /// Those of other chats, which may come after the user has entered something here.
    pub fn add_earlier(&mut self, mut earlier: Vec<String>) {
        earlier.retain(|entry| !self.entries.contains(entry));
        if let Some((at, _)) = &mut self.shown {
            *at += earlier.len();
        }
        self.entries.splice(..0, earlier);
    }

    pub fn go_back(&mut self, editor: &mut Editor) {
        self.note_changes(editor);
        let from = self.shown.as_ref().map_or(self.entries.len(), |(at, _)| *at);
        let Some(at) = from.checked_sub(1) else { return };
        let replaced = std::mem::replace(editor, Editor::with_text(&self.entries[at]));
        let draft = self.shown.take().map_or(replaced, |(_, draft)| draft);
        self.shown = Some((at, draft));
    }

    pub fn go_forward(&mut self, editor: &mut Editor) {
        self.note_changes(editor);
        let Some((at, draft)) = self.shown.take() else { return };
        match self.entries.get(at + 1) {
            Some(entry) => {
                *editor = Editor::with_text(entry);
                self.shown = Some((at + 1, draft));
            }
            None => *editor = draft,
        }
    }

    /// An entry that the user has changed is a draft of its own. The draft before it becomes an entry.
    fn note_changes(&mut self, editor: &Editor) {
        let changed = self.shown.take_if(|(at, _)| self.entries[*at] != editor.text());
        if let Some((_, draft)) = changed.filter(|(_, draft)| !draft.is_empty()) {
            self.add(draft.text());
        }
    }

    /// What was being typed before an entry took its place.
    pub fn take_draft(&mut self) -> Option<Editor> {
        self.shown.take().map(|(_, draft)| draft)
    }
}
