//! From a conversation's events to lines: those that are finished, and those that are still changing.

pub mod block;
pub mod call;
pub mod ending;
pub mod entry;
mod reads;

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use mework_protocol::{
    events::Event,
    timeline::{CallEntry, Entry, Item, notice_field},
    view::{BackgroundView, Overview, View},
};

use self::{block::Block, entry::Detail, reads::Reads};
use crate::text::{
    line::{Line, hang},
    markdown::Markdown,
    style::{BAD, BOLD, DIM, GOOD, PLAIN},
    wrap,
};

const REASONING_ROWS: usize = 2;

#[derive(Default)]
pub struct Transcript {
    width: usize,
    /// They wait to be printed.
    finished: Vec<Line>,
    last: Last,
    reply: Option<Markdown>,
    has_reply_begun: bool,
    reasoning: String,
    /// Of the latest reply. Its entries repeat it.
    streamed: String,
    reads: Reads,
    calls: BTreeMap<u32, OpenCall>,
    /// Entries below this id have been taken.
    next_entry: u32,
    /// The user's own commands whose output is on the screen and not yet in the timeline, each by its address.
    users_commands: Vec<(String, Block)>,
    /// The machine of the conversation's only workspace. That goes without saying, except for a command.
    only_machine: Option<String>,
    /// The next message is the one with which Mework starts a conversation that takes over.
    is_taking_over: bool,
}

/// What was printed last. A gap parts everything but lines of one kind.
#[derive(Clone, Copy, Default, PartialEq)]
enum Last {
    #[default]
    Nothing,
    Note,
    Reply,
    Other,
}

pub struct OpenCall {
    pub call: CallEntry,
    /// `None` while it waits for the calls before it.
    pub since: Option<Instant>,
    pub has_terminal: bool,
}

impl Transcript {
    pub fn set_width(&mut self, width: usize) {
        self.width = width;
    }

    pub fn take_finished(&mut self) -> Vec<Line> {
        let lines = self.reply.as_mut().map(|reply| reply.take_finished(self.width.saturating_sub(2)));
        self.print_reply(lines.unwrap_or_default());
        std::mem::take(&mut self.finished)
    }

    /// What is arriving, as it stands.
    pub fn unfinished(&self) -> Vec<Line> {
        let room = self.width.saturating_sub(2);
        let mut lines = Vec::new();
        if let Some(reads) = self.reads.line(self.width) {
            lines.extend([Line::default(), reads]);
        }
        let reasoning =
            &self.reasoning[self.reasoning.ceil_char_boundary(self.reasoning.len().saturating_sub(2_000))..];
        let mut thoughts = wrap::text(reasoning, DIM.italic(), room);
        thoughts.retain(|row| row.width() > 0);
        if !thoughts.is_empty() {
            lines.push(Line::default());
            lines.extend(hang(Line::dim("∴ "), thoughts.split_off(thoughts.len().saturating_sub(REASONING_ROWS))));
        }
        let preview = self.reply.as_ref().map(|reply| reply.preview(room)).unwrap_or_default();
        if !preview.is_empty() && self.last != Last::Reply {
            lines.push(Line::default());
        }
        let preview = preview.iter().flat_map(|line| wrap::anywhere(line, room)).collect();
        lines.extend(hang(self.reply_margin(), preview));
        lines
    }

    pub fn is_writing(&self) -> bool {
        self.reply.is_some()
    }

    /// By their entries.
    pub fn running_calls(&self) -> impl Iterator<Item = (u32, &OpenCall)> {
        self.calls.iter().filter(|(_, call)| call.since.is_some()).map(|(entry, call)| (*entry, call))
    }

    /// The wait for a card is no part of a call's time.
    pub fn restart_clock(&mut self, entry: u32) {
        if let Some(call) = self.calls.get_mut(&entry) {
            call.since = Some(Instant::now());
        }
    }

    /// What Mework itself says.
    pub fn note(&mut self, block: &Block) {
        self.print(Last::Note, hang(Line::spaces(2), block.rows(self.width.saturating_sub(2))));
    }

    /// A command that the user has entered. What it says follows with no gap.
    pub fn echo(&mut self, text: &str) {
        self.print(Last::Other, entry::message(text, Detail::Brief, self.width));
        self.last = Last::Note;
    }

    pub fn show_users_command(&mut self, task: &BackgroundView, output: &str) {
        const ROWS: usize = 200;
        let mark = if task.status == "completed" { Line::of("✓ ", GOOD) } else { Line::of("✗ ", BAD) };
        let heading = Line::of(if task.status == "stopped" { "You stopped " } else { "You ran " }, BOLD)
            .with(&task.command, PLAIN)
            .with(&format!(" · {}", task.machine), DIM);
        let mut lines = hang(mark, wrap::at_words(&heading, self.width.saturating_sub(2)));
        let mut rows = call::output(output, Detail::Whole, self.width);
        self.users_commands.push((task.address.clone(), Block::Verbatim([&lines[..], &rows].concat())));
        if rows.len() > ROWS {
            let hidden = Line::spaces(4).then(call::more_lines(rows.len() - ROWS));
            rows.splice(ROWS / 2..rows.len() - ROWS / 2, [hidden]);
        }
        lines.extend(rows);
        self.print(Last::Other, lines);
    }

    /// Those that the model has yet to get.
    pub fn users_commands(&self) -> impl Iterator<Item = &Block> {
        self.users_commands.iter().map(|(_, block)| block)
    }

    /// Forgets the conversation, for another to be shown.
    pub fn start_over(&mut self) {
        self.settle();
        self.next_entry = 0;
        self.users_commands.clear();
    }

    /// The successor's opening message comes as no event, and the user's commands go along.
    pub fn hand_off(&mut self) {
        self.settle();
        self.next_entry = 0;
    }

    /// Prints all that is unfinished, since no more of it will come.
    pub fn settle(&mut self) {
        self.end_stream();
        self.calls.clear();
    }

    /// As [`Self::settle`], but the open calls may yet get their results.
    pub fn end_stream(&mut self) {
        self.end_reply();
        self.end_reads();
    }

    pub fn show_unsent(&mut self, text: &str) {
        let lines = [Line::dim("Not sent:")].into_iter().chain(text.lines().map(Line::plain));
        self.print(Last::Other, lines.collect());
    }

    /// Where a conversation begins.
    pub fn heading(&mut self, lines: Vec<Line>) {
        self.print(Last::Other, Block::Prose(lines).rows(self.width));
    }

    /// Shows what has not been shown of a conversation.
    pub fn catch_up(&mut self, view: &View) {
        self.note_machines(&view.overview);
        let first_new = self.next_entry;
        self.is_taking_over = first_new == 0 && view.skipped == 0 && view.overview.record.handoffs > 0;
        for entry in &view.timeline {
            if entry.id >= first_new || (self.calls.contains_key(&entry.id) && entry.open_call().is_none()) {
                self.take_entry(entry, None);
            }
        }
        for call in self.calls.values_mut().filter(|open| view.running && open.call.ticket.is_some()) {
            call.since.get_or_insert_with(Instant::now);
        }
        self.next_entry = view.overview.record.next_entry;
        let shown = self.reply.as_ref().map_or("", Markdown::source);
        match view.partial_text.strip_prefix(shown) {
            Some(rest) => self.take_text(rest),
            None => {
                self.end_reply();
                self.take_text(&view.partial_text);
            }
        }
        if !view.running {
            self.end_stream();
        }
    }

    pub fn take(&mut self, event: &Event) {
        match event {
            Event::Text { delta } => self.take_text(delta),
            Event::Updated { overview } => self.note_machines(overview),
            Event::Reasoning { delta } => self.reasoning += delta,
            Event::Entry { entry } => self.take_entry(entry, None),
            Event::CallStarted { id, has_terminal, .. } => {
                self.restart_clock(*id);
                if let Some(call) = self.calls.get_mut(id) {
                    call.has_terminal = *has_terminal;
                }
            }
            Event::CallEnded { entry } => {
                let since = self.calls.get(&entry.id).and_then(|call| call.since);
                self.take_entry(entry, since.map(|since| since.elapsed()));
            }
            Event::Retry { cause, seconds } => {
                let is_void = self.reply.is_some();
                self.reasoning.clear();
                self.end_reply();
                self.streamed.clear();
                let again = if is_void { "the reply starts over" } else { "trying again" };
                self.note(&Block::Prose(ending::warning(&format!("{cause}; {again} in {seconds:.1} s"))));
            }
            Event::Warning { text } => self.note(&Block::Prose(ending::warning(text))),
            Event::Spliced { .. } => {
                self.note(&Block::Prose(vec![Line::dim("The history was edited. Ctrl-O shows it.")]))
            }
            _ => {}
        }
    }

    fn note_machines(&mut self, overview: &Overview) {
        let workspaces = &overview.record.workspaces;
        self.only_machine = workspaces.first().filter(|_| workspaces.len() == 1).map(|only| only.machine.clone());
    }

    fn take_text(&mut self, text: &str) {
        if text.is_empty() || (self.reply.is_none() && text.trim().is_empty()) {
            return;
        }
        if self.reply.is_none() {
            self.end_reasoning();
            self.end_reads();
            self.streamed.clear();
        }
        self.reply.get_or_insert_default().push(text);
        self.streamed += text;
    }

    fn take_entry(&mut self, entry: &Arc<Entry>, took: Option<Duration>) {
        let was_streamed = self.reply.is_some() || !self.reasoning.is_empty();
        self.next_entry = self.next_entry.max(entry.id + 1);
        self.end_reply();
        self.calls.remove(&entry.id);
        let lines = match &entry.item {
            Item::ToolCall(call) if call.result.is_none() => {
                self.calls.insert(entry.id, OpenCall { call: (**call).clone(), since: None, has_terminal: false });
                return;
            }
            Item::ToolCall(call) if call::is_a_read(call) => return self.reads.add(call),
            Item::ToolCall(call) => {
                let machine = call.machine.clone().filter(|_| call.is_command || call.machine != self.only_machine);
                call::lines(&CallEntry { machine, ..(**call).clone() }, took, Detail::Brief, self.width)
            }
            Item::User(_) if std::mem::take(&mut self.is_taking_over) => {
                entry::remark("The model goes on from the notes of the conversation before.", self.width)
            }
            Item::Reasoning { .. } if was_streamed => return,
            Item::Reply { text, .. } if let Some((_, rest)) = self.streamed.split_once(text.trim()) => {
                self.streamed = rest.into();
                return;
            }
            Item::Notice { text, .. } if let Some(at) = self.users_command_in(text) => {
                self.users_commands.remove(at);
                return;
            }
            _ => entry::lines(entry, Detail::Brief, self.width),
        };
        if !lines.is_empty() {
            self.end_reads();
            self.print(Last::Other, lines);
        }
    }

    fn users_command_in(&self, notice: &str) -> Option<usize> {
        let task = notice_field(notice, "task-id")?;
        self.users_commands.iter().position(|(address, _)| address == task)
    }

    fn end_reasoning(&mut self) {
        let thought = entry::thought(&std::mem::take(&mut self.reasoning), self.width);
        if let Some(thought) = thought {
            self.end_reads();
            self.print(Last::Other, vec![thought]);
        }
    }

    fn end_reply(&mut self) {
        if let Some(mut reply) = self.reply.take() {
            self.print_reply(reply.take_rest(self.width.saturating_sub(2)));
            self.has_reply_begun = false;
            self.last = Last::Other;
        }
        self.end_reasoning();
    }

    fn end_reads(&mut self) {
        let line = std::mem::take(&mut self.reads).line(self.width);
        self.print(Last::Other, Vec::from_iter(line));
    }

    fn reply_margin(&self) -> Line {
        if self.has_reply_begun { Line::spaces(2) } else { entry::reply_mark() }
    }

    fn print_reply(&mut self, lines: Vec<Line>) {
        if !lines.is_empty() {
            self.print(Last::Reply, hang(self.reply_margin(), lines));
            self.has_reply_begun = true;
        }
    }

    fn print(&mut self, kind: Last, lines: Vec<Line>) {
        if lines.is_empty() {
            return;
        }
        if self.last != Last::Nothing && (kind == Last::Other || kind != self.last) {
            self.finished.push(Line::default());
        }
        self.finished.extend(lines);
        self.last = kind;
    }
}
