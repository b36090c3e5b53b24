//! What is said when a turn ends.

use std::time::Duration;

use mework_protocol::{conversation::Ending, events::TurnSummary, words};

use crate::text::{
    line::Line,
    style::{BAD, CAUTION, DIM, PLAIN},
    units,
};

pub fn warning(text: &str) -> Vec<Line> {
    labelled(Line::of("warning: ", CAUTION.bold()), text)
}

pub fn error(text: &str) -> Vec<Line> {
    labelled(Line::of("error: ", BAD.bold()), text)
}

fn labelled(label: Line, text: &str) -> Vec<Line> {
    let labels = [label].into_iter().chain(std::iter::repeat(Line::default()));
    labels.zip(text.lines()).map(|(label, line)| label.with(line, PLAIN)).collect()
}

pub fn lines(summary: &TurnSummary, took: Option<Duration>) -> Vec<Line> {
    let mut lines = match (summary.ending, summary.successor) {
        (_, Some(successor)) => return vec![Line::dim(&format!("Handed off to a fresh conversation, {successor}."))],
        (Ending::Finished | Ending::HandedOff, _) => Vec::new(),
        (Ending::Transitioned, _) => {
            vec![Line::dim("The phase has ended; `mework task list` shows how its task goes on.")]
        }
        (Ending::Stopped, _) => vec![Line::of("Stopped.", CAUTION).with(" Say what to do instead, or /continue.", DIM)],
        (Ending::MaxRounds, _) => warning("the turn was cut short by --max-rounds; /continue goes on"),
        (Ending::Budget, _) => warning("the turn was cut short by --budget; /continue goes on"),
        (Ending::Failed, _) => error(summary.error.as_deref().unwrap_or("the turn failed")),
    };
    let mut facts = Vec::new();
    if summary.changed_files > 0 {
        facts.push(format!("{} changed (/diff, /undo)", words::count(summary.changed_files as u64, "file")));
    }
    facts.extend(took.filter(|took| took.as_secs() > 0).map(units::duration));
    let usage = summary.usage;
    if usage.prompt() > 0 {
        facts.push(format!("{} tokens in, {} out", units::tokens(usage.prompt()), units::tokens(usage.output)));
    }
    if !facts.is_empty() {
        lines.push(Line::dim(&facts.join(" · ")));
    }
    lines
}
