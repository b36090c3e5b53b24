//! The line editor, which stays at the bottom while a turn goes on above it.

use std::{
    borrow::Cow,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use reedline::{
    Color, ColumnarMenu, Completer, EditCommand, Emacs, ExternalOutput, KeyCode, KeyModifiers, MenuBuilder, Prompt,
    PromptEditMode, PromptHistorySearch, Reedline, ReedlineEvent, ReedlineMenu, RepaintSignal, Signal, Span,
    StatusLine, Suggestion,
};
use tokio::task::JoinHandle;

use super::slash;
use crate::terminal::{self, overhead};

/// What is drawn around the line, and what the editor knows of it.
#[derive(Default)]
pub struct Frame {
    pub queue: Vec<String>,
    /// A card's prompt takes the place of the usual one.
    pub prompt: Option<String>,
    pub status: String,
    is_typing: bool,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Frame>>);

pub struct Editor {
    frame: Shared,
    repaint: RepaintSignal,
    gives_way: Arc<AtomicBool>,
    idle: Option<Reedline>,
    reading: Option<JoinHandle<(Reedline, io::Result<Signal>)>>,
}

impl Editor {
    pub fn new() -> Self {
        let (frame, mut keys) = (Shared::default(), reedline::default_emacs_keybindings());
        let complete = ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu("commands".into()), ReedlineEvent::MenuNext]);
        keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, complete);
        // The editor's own Ctrl-C would leave a copy of the prompt, with the reply's open line in it.
        keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char('c'), ReedlineEvent::ExecuteHostCommand(String::new()));
        let gives_way = Arc::new(AtomicBool::new(false));
        let mut reedline = Reedline::create()
            .with_break_signal(gives_way.clone())
            .use_bracketed_paste(true)
            .with_edit_mode(Box::new(Emacs::new(keys)))
            .with_completer(Box::new(Commands))
            .with_quick_completions(true)
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name("commands"))))
            .with_external_printer(frame.clone())
            .with_status_line(Box::new(frame.clone()))
            .with_transient_prompt(Box::new(Drawn { frame: frame.clone(), is_live: false }))
            .with_poll_interval(Duration::from_millis(30));
        Self { frame, repaint: reedline.repaint_signal(), gives_way, idle: Some(reedline), reading: None }
    }

    /// Does nothing while a line is being read.
    pub fn prefill(&mut self, text: &str) {
        if let Some(reedline) = &mut self.idle {
            reedline.run_edit_commands(&[EditCommand::InsertString(text.into())]);
        }
    }

    pub fn is_typing(&self) -> bool {
        self.frame.0.lock().unwrap().is_typing
    }

    pub fn redraw(&self, change: impl FnOnce(&mut Frame)) {
        change(&mut self.frame.0.lock().unwrap());
        self.repaint.request_repaint();
    }

    /// From here until [`Editor::line`] returns, the terminal is the editor's.
    pub fn start(&mut self) {
        if let Some(mut reedline) = self.idle.take() {
            overhead::set_editing(true);
            let prompt = Drawn { frame: self.frame.clone(), is_live: true };
            self.reading = Some(tokio::task::spawn_blocking(move || {
                let signal = reedline.read_line(&prompt);
                (reedline, signal)
            }));
        }
    }

    /// Gives the terminal up, for something that must stay out of the editor and its history.
    pub async fn give_way(&mut self) -> Result<()> {
        if let Some(reading) = self.reading.take() {
            self.gives_way.store(true, Relaxed);
            self.idle = Some(reading.await?.0);
            self.gives_way.store(false, Relaxed);
        }
        overhead::set_editing(false);
        terminal::show(format!("\r\x1b[J{}", overhead::take_lines()));
        Ok(())
    }

    /// Safe to cancel.
    pub async fn line(&mut self) -> Result<Typed> {
        loop {
            self.start();
            let (mut reedline, signal) = self.reading.as_mut().expect("it has been started").await?;
            let had_text = !reedline.current_buffer_contents().is_empty();
            reedline.run_edit_commands(&[EditCommand::Clear]);
            (self.idle, self.reading) = (Some(reedline), None);
            self.frame.0.lock().unwrap().is_typing = false;
            let typed = match signal? {
                Signal::HostCommand(_) if had_text => continue,
                Signal::HostCommand(_) => return Ok(Typed::Interrupt),
                Signal::Success(line) => Typed::Line(line),
                _ => Typed::End,
            };
            overhead::set_editing(false);
            terminal::show(overhead::take_lines());
            return Ok(typed);
        }
    }
}

pub enum Typed {
    Line(String),
    /// Ctrl-C on an empty line. The prompt stays where it is.
    Interrupt,
    End,
}

impl ExternalOutput for Shared {
    fn drain(&mut self) -> io::Result<Vec<String>> {
        Ok(Some(overhead::take_lines()).into_iter().filter(|lines| !lines.is_empty()).collect())
    }
}

impl StatusLine for Shared {
    fn status(&mut self, line: &str, _cursor: usize, columns: u16, _colours: bool) -> String {
        let mut frame = self.0.lock().unwrap();
        frame.is_typing = !line.is_empty();
        console::truncate_str(&frame.status, usize::from(columns).saturating_sub(1), "…").into()
    }
}

struct Drawn {
    frame: Shared,
    /// Otherwise it is what stays on the screen once a line is entered.
    is_live: bool,
}

impl Prompt for Drawn {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        let frame = self.frame.0.lock().unwrap();
        let open_line = Some(overhead::open_line()).filter(|line| !line.is_empty());
        open_line.iter().chain(&frame.queue).filter(|_| self.is_live).map(|line| format!("{line}\n")).collect()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        self.frame.0.lock().unwrap().prompt.clone().unwrap_or("> ".into()).into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }

    fn get_indicator_color(&self) -> Color {
        Color::Default
    }
}

struct Commands;

impl Completer for Commands {
    fn complete(&mut self, line: &str, cursor: usize) -> reedline::CompletionResult {
        let typed = line.get(..cursor).and_then(|typed| typed.strip_prefix('/'));
        let fits = |(name, _): &(String, String)| typed.is_some_and(|typed| name.starts_with(typed));
        let suggest = |(name, about): (String, String)| Suggestion {
            value: format!("/{name}"),
            description: Some(about),
            span: Span::new(0, cursor),
            append_whitespace: true,
            ..Suggestion::default()
        };
        let mut suggestions: Vec<_> = slash::names().filter(fits).map(suggest).collect();
        // One that changes nothing is taken at once. With none, the editor would show an empty menu.
        suggestions.extend(
            suggestions.is_empty().then(|| Suggestion { span: Span::new(cursor, cursor), ..Suggestion::default() }),
        );
        reedline::CompletionResult::fresh(suggestions)
    }
}
