//! The status line, and the window's title.

use mework_approvals::Level;
use mework_protocol::{machines::LinkState, view::Overview, words};

use super::joined::Joined;
use crate::{
    flows::{folder_of, mode::Mode},
    text::{
        line::Line,
        style::{ACCENT, BAD, CAUTION, DIM, GOOD, NAME, PLAIN, SPECIAL},
        units,
    },
};

const BETWEEN_PARTS: &str = " · ";
const MARGIN: usize = 2;

/// What matters least is left out first, where `height` rows don't hold it all.
pub fn rows(joined: &Joined, mode: Mode, attachments: usize, width: usize, height: usize) -> Vec<Line> {
    let overview = joined.overview();
    let settings = &overview.record.settings;
    let effort = settings.effort.map(|effort| format!(" {effort}")).unwrap_or_default();
    let mut parts = vec![
        (9, Some(machines(joined))),
        (8, overview.on.as_ref().map(|host| Line::of(&format!("runs on {host}"), ACCENT))),
        (1, overview.record.workspaces.first().map(|workspace| Line::dim(&folder_of(workspace)))),
        (4, joined.branch().map(|branch| Line::dim(branch).cut(30))),
        (5, Some(Line::of(&format!("{}{effort}", settings.model), NAME))),
        (8, Some(of_mode(mode))),
        (3, Some(context(overview))),
        (2, overview.record.usd.map(|usd| Line::dim(&words::dollars(usd)))),
        (7, (attachments > 0).then(|| Line::of(&words::count(attachments as u64, "attachment"), ACCENT))),
    ];
    // The folder is not worth a second row.
    if packed(&parts, width).len() > 1 {
        parts.retain(|(weight, _)| *weight > 1);
    }
    for lightest in 2..8 {
        if packed(&parts, width).len() > height {
            parts.retain(|(weight, _)| *weight > lightest);
        }
    }
    packed(&parts, width).into_iter().take(height).collect()
}

pub fn title(joined: Option<&Joined>, is_asking: bool) -> String {
    let Some(joined) = joined else { return "Mework".into() };
    let state = match (is_asking, joined.is_running()) {
        (true, _) => "Waiting for you",
        (false, true) => "Working",
        (false, false) => "Ready",
    };
    let record = &joined.overview().record;
    let subject = match record.workspaces.first() {
        Some(workspace) if record.title.is_empty() => workspace.path.file_name().into(),
        _ => words::headline(&record.title, 40),
    };
    format!("{state} · {subject} · Mework")
}

fn packed(parts: &[(u8, Option<Line>)], width: usize) -> Vec<Line> {
    let mut rows: Vec<Line> = Vec::new();
    for part in parts.iter().filter_map(|(_, part)| part.clone()) {
        let row = match rows.pop_if(|row| row.width() + BETWEEN_PARTS.chars().count() + part.width() <= width) {
            Some(row) => row.with(BETWEEN_PARTS, DIM),
            None => Line::spaces(MARGIN),
        };
        rows.push(row.then(part));
    }
    rows
}

/// A link that work waits for is told in words too. One that is only closed is dialled when it is needed.
fn machines(joined: &Joined) -> Line {
    let mut line = Line::default();
    let mut seen = Vec::new();
    for workspace in &joined.overview().record.workspaces {
        if seen.contains(&&workspace.key) {
            continue;
        }
        seen.push(&workspace.key);
        let (mark, state, style) = match joined.link(&workspace.key) {
            Some(LinkState::Connected) => ("● ", "", GOOD),
            Some(LinkState::Connecting) => ("◌ ", " connecting", CAUTION),
            Some(LinkState::Reconnecting) => ("◌ ", " reconnecting", CAUTION),
            Some(LinkState::NeedsLogin) => ("○ ", " needs /connect", BAD),
            Some(LinkState::Disconnected) | None => ("○ ", "", DIM),
        };
        let gap = if line.width() > 0 { " " } else { "" };
        line = line.with(gap, DIM).with(mark, style).with(&workspace.machine, PLAIN).with(state, style);
    }
    line
}

fn of_mode(mode: Mode) -> Line {
    let style = match mode.level {
        Level::Manual => PLAIN,
        Level::AcceptEdits => SPECIAL,
        Level::Sandboxed => GOOD,
        Level::Full => BAD,
    };
    let plan =
        if mode.is_planning { Line::of("plan", ACCENT.bold()).with(BETWEEN_PARTS, DIM) } else { Line::default() };
    plan.with(&mode.level.to_string(), style)
}

fn context(overview: &Overview) -> Line {
    let context = overview.context;
    if context.is_partial {
        return Line::dim("context –");
    }
    let share = context.window.and_then(|window| context.tokens.saturating_mul(100).checked_div(window));
    let style = if share >= Some(80) { CAUTION } else { DIM };
    let share = share.map(|share| format!(" ({share}%)")).unwrap_or_default();
    Line::of(&format!("context {}{share}", units::tokens(context.tokens)), style)
}
