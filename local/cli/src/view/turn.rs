//! A turn as it happens. What the model says goes to stdout, and everything else to stderr.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal},
    time::Duration,
};

use console::Style;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use mework_protocol::{
    cards::Asks,
    conversation::Ending,
    events::{Event, TurnSummary},
    timeline::{CallEntry, Item},
    view::Todo,
    words,
};

use super::{link::LinkView, timeline};
use crate::terminal::{self, dim, inert, note, show, styled, warn};

const DIFF_LINES: usize = 30;
const OUTPUT_LINES: usize = 6;

#[derive(Default)]
pub struct TurnView {
    /// Of the reply that is arriving: what is on stdout, and what the current attempt has sent.
    printed: String,
    received: String,
    open_line: Option<Stream>,
    running: BTreeMap<u32, String>,
    /// Already seen on a card.
    shown_diff: Option<String>,
    todos: Vec<Todo>,
    spinner: Option<ProgressBar>,
    link: LinkView,
}

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Text,
    Reasoning,
}

impl TurnView {
    fn activity(&self) -> String {
        match self.open_line {
            Some(Stream::Text) => "writing".into(),
            _ if self.running.is_empty() => "thinking".into(),
            _ => words::list(&Vec::from_iter(self.running.values())),
        }
    }

    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Text { delta } => return self.text(delta),
            Event::Reasoning { delta } if io::stderr().is_terminal() => {
                self.switch_to(Some(Stream::Reasoning))?;
                show(styled(Style::new().dim().italic(), delta));
                return Ok(());
            }
            Event::Updated { overview } => {
                self.todos.clone_from(&overview.todos);
                return Ok(());
            }
            Event::Reasoning { .. } | Event::Composer { .. } => return Ok(()),
            Event::Retry { .. } => self.stop_spinner(),
            _ => self.pause()?,
        }
        match event {
            Event::Retry { cause, seconds } => {
                self.received.clear();
                // For a program that reads stdout, the reply must go on exactly where it stopped.
                if io::stdout().is_terminal() || self.open_line == Some(Stream::Reasoning) {
                    self.pause()?;
                }
                note(format!("{cause}; trying again in {seconds:.1} s"));
            }
            Event::Entry { entry } => {
                (self.printed, self.received) = Default::default();
                timeline::notice_line(&entry.item).into_iter().for_each(|line| note(format!("• {line}")));
            }
            Event::CallStarted { id, tool, summary, .. } => drop(self.running.insert(*id, format!("{tool} {summary}"))),
            Event::CallEnded { entry } => {
                self.running.remove(&entry.id);
                if let Item::ToolCall(call) = &entry.item {
                    self.call_ended(call);
                }
            }
            Event::Card { card } => {
                if let Asks::Approval(approval) = &card.asks {
                    self.shown_diff.clone_from(&approval.diff);
                }
                return Ok(());
            }
            Event::Waiting { seconds } => {
                note(format!("⋯ waiting for the model's first token, for up to {:.0} min", (seconds / 60.0).ceil()))
            }
            Event::HookStarted { status, .. } => note(format!("⋯ {status}")),
            Event::Link(notice) => self.link.show(notice),
            Event::Warning { text } => warn(text),
            Event::Snapshot { .. } => {
                warn("some of the turn was missed here; `mework conversation show` has all of it")
            }
            Event::TurnEnded(TurnSummary { successor: Some(successor), .. }) => {
                note(format!("• handed off to {successor}"))
            }
            Event::TurnEnded(_) => return Ok(()),
            _ => {}
        }
        self.spin();
        Ok(())
    }

    /// Makes room for something else to be shown.
    pub fn pause(&mut self) -> io::Result<()> {
        self.switch_to(None)
    }

    fn text(&mut self, delta: &str) -> io::Result<()> {
        self.received += delta;
        // After a retry, a reply that begins as the lost one did is not printed twice.
        if self.printed.starts_with(&self.received) || self.received.trim().is_empty() {
            return Ok(());
        }
        if !self.received.starts_with(&self.printed) {
            self.pause()?;
            self.printed.clear();
        }
        self.switch_to(Some(Stream::Text))?;
        terminal::print(&self.received[self.printed.len()..])?;
        self.printed.push_str(&self.received[self.printed.len()..]);
        Ok(())
    }

    fn switch_to(&mut self, stream: Option<Stream>) -> io::Result<()> {
        self.stop_spinner();
        match std::mem::replace(&mut self.open_line, stream).filter(|open| Some(*open) != stream) {
            Some(Stream::Text) if !self.printed.ends_with('\n') => terminal::print("\n")?,
            Some(Stream::Reasoning) => show("\n"),
            _ => {}
        }
        Ok(())
    }

    fn spin(&mut self) {
        if io::stderr().is_terminal() && self.open_line.is_none() {
            // Short of the last column, so that an echoed ^C does not wrap and strand the line.
            let room = usize::from(console::Term::stderr().size().1).saturating_sub(14);
            let style = ProgressStyle::with_template("{spinner:.dim} {elapsed:.dim} {msg:.dim}")
                .expect("the template is valid");
            let doing = console::truncate_str(&inert(&self.activity()), room, "…").into_owned();
            self.spinner
                .insert(ProgressBar::new_spinner().with_style(style).with_message(doing))
                .enable_steady_tick(Duration::from_millis(100));
        }
    }

    fn stop_spinner(&mut self) {
        self.spinner.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn call_ended(&mut self, call: &CallEntry) {
        let Some(result) = &call.result else { return };
        let mark =
            if result.is_error { styled(Style::new().red(), "✗") } else { styled(Style::new().green(), "✓") };
        let machine = call.machine.as_ref().map(|machine| format!(" · {machine}")).unwrap_or_default();
        show(format!("{mark} {}{}\n", inert(&timeline::call_line(call)), dim(machine)));
        match &result.diff {
            Some(_) if self.shown_diff.take() == result.diff => {}
            Some(diff) => show(super::diff(diff, "    ", DIFF_LINES)),
            None if call.call.name == "todo" && !result.is_error => show(
                self.todos.iter().map(|todo| format!("    {}\n", dim(timeline::todo_line(todo)))).collect::<String>(),
            ),
            // What a read or search found is for the model. What a command printed is for the user too.
            None if result.is_error || call.ticket.is_some() => {
                show(excerpt(call.result_for_user().unwrap_or_default()))
            }
            None => {}
        }
    }
}

impl Drop for TurnView {
    fn drop(&mut self) {
        let _ = self.pause();
    }
}

/// The first line, which has a failure's cause, and the last few.
fn excerpt(text: &str) -> String {
    let mut lines: Vec<String> =
        text.lines().map(|line| console::truncate_str(&console::strip_ansi_codes(line), 300, "…").into()).collect();
    if let Some(hidden @ 2..) = lines.len().checked_sub(OUTPUT_LINES) {
        lines.splice(1..=hidden, [format!("… {hidden} more lines")]);
    }
    lines.iter().map(|line| format!("    {}\n", dim(line))).collect()
}

/// `command` says how one of the conversation's commands is typed here.
pub fn footer(summary: &TurnSummary, command: impl Fn(&str) -> String) {
    match summary.ending {
        Ending::HandedOff => return,
        Ending::Finished => {}
        Ending::Transitioned => note("The phase has ended; `mework task list` shows how its task goes on."),
        Ending::Stopped => warn("the turn was stopped"),
        Ending::MaxRounds => warn("the turn was cut short by --max-rounds"),
        Ending::Budget => warn("the turn was cut short by --budget"),
        Ending::Failed => terminal::error(summary.error.as_deref().unwrap_or("the turn failed")),
    }
    if summary.denied.iter().any(|denial| denial.by == "unattended") {
        warn("with no terminal to ask at, calls were denied; permit them with --allow RULE or --security LEVEL");
    }
    if summary.denied.iter().any(|denial| denial.by == "unconfirmed") {
        warn("a call was denied that must be confirmed at every level; run the turn at a terminal to be asked");
    }
    if summary.denied.iter().any(|denial| denial.by == "unanswered" && denial.tool == "exit_plan_mode") {
        warn("with no terminal to approve it at, the plan waits; see `mework conversation show`, then set plan=off");
    }
    if summary.changed_files > 0 {
        note(format!(
            "{} changed; see {}, or take that back with {}",
            words::count(summary.changed_files as u64, "file"),
            command("diff"),
            command("undo")
        ));
    }
    let running = [&summary.running_commands[..], &summary.running_tasks].concat();
    if !running.is_empty() {
        note(format!("still running: {}; see {}", words::list(&running), command("tasks")));
    }
    let usage = summary.usage;
    if usage.prompt() > 0 {
        let cost = summary.usd.map(|usd| format!(" · {}", words::dollars(usd))).unwrap_or_default();
        let [prompt, cached, output] = [usage.prompt(), usage.cache_read, usage.output].map(HumanCount);
        note(format!("{prompt} tokens in ({cached} cached), {output} out{cost}"));
    }
}
