//! Settings with their locks, and what a conversation has used.

use std::io;

use console::Style;
use indicatif::HumanCount;
use mework_protocol::{
    settings::{Changed, Mark, Row},
    view::Overview,
    words,
};

use super::local_time;
use crate::terminal::{self, note, warn};

const ORANGE: u8 = 208;

/// A mark is in words as well as in colour.
pub fn print(overview: &Overview, is_wanted: impl Fn(&Row) -> bool) -> io::Result<()> {
    let rows: Vec<&Row> = overview.rows.iter().filter(|row| is_wanted(row)).collect();
    let widest = |text: fn(&Row) -> String| rows.iter().map(|row| text(row).chars().count()).max().unwrap_or(0);
    let (keys, values) = (widest(|row| row.key.to_string()), widest(|row| row.value.clone()));
    let has_marks = rows.iter().any(|row| overview.lock.contains_key(&row.key));
    for row in rows {
        let is_invalidating = overview.cache.as_ref().is_some_and(|cache| cache.invalidated_by.contains(&row.key));
        let (style, mark) = match overview.lock.get(&row.key) {
            Some(Mark::Orange) => (Style::new().color256(ORANGE), "orange: changing it invalidates the cache"),
            Some(Mark::Gray) => (Style::new().black().bright(), "gray: fixed for this model"),
            None if is_invalidating => (Style::new().bold(), "changed: the cache holds only if it is changed back"),
            None => (Style::new(), ""),
        };
        let review = if row.needs_review { "needs review" } else { "" };
        let line = format!("{:keys$}  {:values$}  {review:12}  {mark}", row.key.to_string(), row.value);
        terminal::print_styled(line.trim_end(), |_| style.clone())?;
    }
    if let Some(cache) = overview.cache.as_ref().filter(|_| has_marks) {
        let cost = cache.usd.map(|usd| format!("; a miss costs about {}", words::dollars(usd))).unwrap_or_default();
        note(format!("The cache is warm until {}{cost}.", local_time(cache.warm_until)));
    }
    Ok(())
}

pub fn note_side_effects(changed: &Changed, overview: &Overview) {
    changed.side_effects(&overview.record.settings.model).iter().for_each(warn);
}

pub fn usage_line(overview: &Overview) -> String {
    let (tokens, window) = (overview.context.tokens, overview.context.window.filter(|window| *window > 0));
    let share = window.map(|window| format!(" ({}%)", tokens.saturating_mul(100) / window)).unwrap_or_default();
    let cost = overview.record.usd.map(|usd| format!(" · {}", words::dollars(usd))).unwrap_or_default();
    format!("context {}{share}{cost}", HumanCount(tokens))
}
