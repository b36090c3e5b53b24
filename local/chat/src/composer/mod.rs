//! Where the user types: the editor, with its history and its menu.

pub mod candidates;
mod history;
pub mod mentions;
pub mod menu;

use crossterm::event::{KeyCode, KeyEvent};
use mework_protocol::attached;

use self::{
    candidates::Source,
    history::History,
    menu::{Fetch, Menu, Reaction},
};
use crate::{
    CommandSummary,
    editor::{Chip, Editor, control_of},
    flows::{
        clipboard, commands,
        enter::{Kind, kind_of},
    },
    terminal::screen::Frame,
    text::{
        line::{Line, hang},
        style::{ACCENT, SPECIAL, Tint},
    },
};

const MARK: &str = "› ";
const MARGIN: usize = 2;

pub struct Composer {
    editor: Editor,
    history: History,
    menu: Menu,
    commands: Vec<CommandSummary>,
    /// An entry of the history is shown. No menu opens for it, which would take the arrows.
    has_recalled: bool,
}

impl Composer {
    pub fn new(commands: Vec<CommandSummary>) -> Self {
        Self {
            editor: Editor::default(),
            history: History::default(),
            menu: Menu::default(),
            commands,
            has_recalled: false,
        }
    }

    pub fn editor(&self) -> &Editor {
        &self.editor
    }

    pub fn has_text(&self) -> bool {
        !self.editor.is_empty()
    }

    pub fn history(&self) -> &[String] {
        self.history.entries()
    }

    pub fn add_earlier_history(&mut self, earlier: Vec<String>) {
        self.history.add_earlier(earlier);
    }

    pub fn insert(&mut self, text: &str) {
        self.editor.insert(text);
    }

    pub fn paste(&mut self, pasted: Chip) {
        match pasted {
            Chip::Text(text) => {
                match clipboard::dropped_image(&text).filter(|_| kind_of(self.editor.typed()) == Kind::Message) {
                    Some(image) => self.editor.add_chip(Chip::File(image)),
                    None => self.editor.paste(&text),
                }
            }
            file => self.editor.add_chip(file),
        }
    }

    /// Its files stay, and Ctrl-Y brings the old text back.
    pub fn replace_text(&mut self, text: &str) {
        let files = self.editor.files();
        self.editor.clear();
        self.editor.insert(text);
        for file in files {
            self.editor.add_chip(Chip::File(file));
        }
    }

    /// For text that was not sent after all.
    pub fn put_back(&mut self, draft: &Editor) {
        self.editor.prepend(draft);
    }

    /// For a message as it is stored. The files that it mentions will be attached anew, and the others become chips.
    pub fn put_back_message(&mut self, message: &str) {
        let (typed, files) = attached::split(message);
        let mut draft = Editor::with_text(&typed);
        let mentioned = mentions::all_in(draft.typed());
        for file in files.iter().filter(|file| mentioned.iter().all(|path| path != file.name)) {
            draft.add_chip(Chip::Text(format!("\n\n{}", attached::quote(file.name, file.text))));
        }
        self.put_back(&draft);
    }

    /// If a text is one of the slash commands.
    pub fn command_name(&self, draft: &Editor) -> Option<&str> {
        let (name, _) = (kind_of(draft.typed()) == Kind::Slash).then(|| commands::split(draft.typed()))?;
        self.commands.iter().find(|command| command.is_called(name)).map(|command| command.name.as_str())
    }

    pub fn has_a_menu(&self) -> bool {
        self.menu.is_open()
    }

    pub fn clear(&mut self) {
        self.editor.clear();
    }

    /// Gives the text that was entered.
    pub fn take(&mut self) -> Editor {
        let draft = std::mem::replace(&mut self.editor, self.history.take_draft().unwrap_or_default());
        if !draft.text().trim().is_empty() {
            self.history.add(draft.text());
        }
        draft
    }

    /// [`Reaction::Enter`] says that the text is to be taken.
    pub fn press(&mut self, key: KeyEvent, width: usize) -> Reaction {
        match self.menu.press(key, &mut self.editor) {
            Reaction::Passed => {}
            reaction => return reaction,
        }
        let width = width.saturating_sub(MARGIN);
        let cursor = self.editor.cursor();
        self.has_recalled = false;
        match (key.code, control_of(key)) {
            (KeyCode::Enter, _) if !key.modifiers.is_empty() => self.editor.insert("\n"),
            (_, Some('j')) => self.editor.insert("\n"),
            (KeyCode::Enter, _) if self.editor.typed()[..cursor].ends_with('\\') => {
                self.editor.replace(cursor - 1..cursor, "\n")
            }
            (KeyCode::Enter, _) => return Reaction::Enter,
            (KeyCode::Up, _) | (_, Some('p')) => {
                if !self.editor.move_by_row(-1, width) {
                    self.history.go_back(&mut self.editor);
                    self.has_recalled = true;
                }
            }
            (KeyCode::Down, _) | (_, Some('n')) => {
                if !self.editor.move_by_row(1, width) {
                    self.history.go_forward(&mut self.editor);
                    self.has_recalled = true;
                }
            }
            _ if self.editor.press(key) => {}
            _ => return Reaction::Passed,
        }
        Reaction::Taken
    }

    pub fn update_menu(&mut self, fetch: impl Fn(Source) -> Option<Fetch>) {
        self.menu.update(&self.editor, &self.commands, fetch);
        if self.has_recalled {
            self.menu.dismiss();
        }
    }

    /// Returns when the menu has changed by itself. Safe to cancel.
    pub async fn menu_fetched(&mut self) {
        self.menu.fetched().await;
    }

    pub fn menu_rows(&self, width: usize, height: usize) -> Vec<Line> {
        self.menu.rows(width, height)
    }

    /// For its row while it is empty.
    pub fn with_drawn_cursor(row: &Line) -> Line {
        row.marked(MARK.len()..MARK.len() + 1)
    }

    /// `hint` is shown while it is empty.
    pub fn frame(&self, width: usize, height: usize, hint: &str, is_padded: bool) -> Frame {
        let style = if kind_of(self.editor.typed()) == Kind::Shell { SPECIAL } else { ACCENT };
        let mark = Line::of(MARK, style.bold());
        let mut layout = self.editor.layout(width.saturating_sub(MARGIN), height);
        if !self.has_text() {
            layout.rows[0] = Line::dim(hint);
        }
        let tint = Tint::Message.colour();
        let padding = Vec::from_iter((is_padded && tint.is_some()).then(Line::default));
        let cursor = (layout.cursor.0 + padding.len(), layout.cursor.1 + MARGIN);
        let rows = [padding.clone(), hang(mark, layout.rows), padding].concat();
        Frame { rows: rows.into_iter().map(|row| row.filled(tint)).collect(), cursor: Some(cursor) }
    }
}
