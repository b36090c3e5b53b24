//! How things look at a terminal.

pub mod card;
pub mod catalog;
pub mod export;
pub mod link;
pub mod settings;
pub mod task;
pub mod timeline;
pub mod turn;

use console::Style;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::{Timestamp, tz::TimeZone};

use crate::terminal::{dim, inert, styled};

/// Drawn only if stderr is a terminal.
pub fn progress_bar(message: &str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec:>12}")
        .expect("the template is valid");
    ProgressBar::new(total).with_style(style.progress_chars("━╸ ")).with_message(inert(message))
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => Style::new().green(),
        Some('-') => Style::new().red(),
        Some('@') => Style::new().cyan(),
        _ => Style::new(),
    }
}

/// Up to `limit` lines of a unified diff, coloured, each after `margin`. One file's has no heading.
pub fn diff(diff: &str, margin: &str, limit: usize) -> String {
    let has_several = diff.contains("\n--- ") && diff.matches("\n+++ ").count() > 1;
    let lines: Vec<&str> = diff.lines().skip_while(|line| !has_several && !line.starts_with("@@")).collect();
    let coloured = lines.iter().take(limit).map(|line| styled(diff_style(line), line));
    let more = (lines.len() > limit).then(|| dim(format!("… {} more lines", lines.len() - limit)));
    coloured.chain(more).map(|line| format!("{margin}{line}\n")).collect()
}
