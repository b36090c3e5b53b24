//! The live area: what it holds, and what gives way in a small window.

use std::time::Duration;

use anyhow::Result;
use mework_protocol::words;

use super::{App, activity, joined::Joined, keys::Primed, status, work::Job};
use crate::{
    composer::Composer,
    flows::{
        enter::{Kind, kind_of},
        mode::Mode,
    },
    terminal::screen::Frame,
    text::{
        line::Line,
        style::{CAUTION, PLAIN, SPECIAL},
    },
};

/// Work that ends sooner is not worth a row.
const TIME_TO_SHOW_WORK: Duration = Duration::from_millis(150);
const UNFINISHED_ROWS: usize = 16;

/// Hands out the window's rows.
struct Room(usize);

impl Room {
    fn first_of(&mut self, mut rows: Vec<Line>) -> Vec<Line> {
        rows.truncate(self.0);
        self.0 -= rows.len();
        rows
    }

    fn last_of(&mut self, mut rows: Vec<Line>, most: usize) -> Vec<Line> {
        let last = rows.split_off(rows.len().saturating_sub(self.0.min(most)));
        self.first_of(last)
    }

    fn gap(&mut self, is_wanted: bool) -> Vec<Line> {
        self.first_of(Vec::from_iter(is_wanted.then(Line::default)))
    }
}

impl App {
    pub(super) fn draw(&mut self) -> Result<()> {
        self.terminal.measure();
        let is_asking = self.is_asking();
        self.terminal.set_title(&status::title(self.joined.as_ref(), is_asking))?;
        if let Some(pager) = &mut self.pager {
            self.dialogs.note_hidden();
            let rows = pager.rows(self.terminal.width(), self.terminal.height(), is_asking);
            return Ok(self.terminal.draw_whole(rows)?);
        }
        self.transcript.set_width(self.terminal.width());
        let finished = self.transcript.take_finished();
        let frame = self.frame();
        Ok(self.terminal.draw(&finished, frame)?)
    }

    /// Otherwise nothing is drawn until something happens.
    pub(super) fn is_animated(&self) -> bool {
        let is_at_work = self.work.current().is_some() || self.joined.as_ref().is_some_and(Joined::is_running);
        is_at_work && self.pager.is_none() && self.dialogs.top().is_none()
    }

    fn frame(&mut self) -> Frame {
        let width = self.terminal.width();
        // A live area as tall as the window could not be told from the scrollback.
        let height = self.terminal.height().saturating_sub(1).max(1);
        let has_text = self.composer.has_text();
        let has_a_dialog = self.dialogs.top().is_some();
        let mut room = Room(height);

        let is_roomy = height > 14;
        let mut composer = Frame::default();
        if has_text || !has_a_dialog {
            let most = if has_a_dialog { height / 5 } else { height / 2 };
            composer = self.composer.frame(width, most, self.hint(), is_roomy && !has_a_dialog);
        }
        room.0 = room.0.saturating_sub(composer.rows.len());
        let below = match (has_a_dialog, is_roomy) {
            (false, _) => room.first_of(self.rows_below(width, height / 2)),
            (true, true) => room.first_of(self.rows_below(width, height / 8)),
            (true, false) => Vec::new(),
        };
        let for_the_dialog = room.0.saturating_sub(usize::from(is_roomy));
        let mut dialog = self.dialogs.frame(width, for_the_dialog, has_text).unwrap_or_default();
        dialog.rows = room.first_of(dialog.rows);

        let mut doing = self.doing(width);
        let details = doing.split_off(doing.len().min(1));
        let mut doing = room.first_of(doing);
        let gap = room.gap(is_roomy || doing.is_empty());
        let unfinished = room.last_of(self.transcript.unfinished(), UNFINISHED_ROWS);
        doing.extend(room.first_of(details));
        doing.extend(room.first_of(self.lists(width)));
        let first_gap = room.gap(!doing.is_empty());

        let mut rows = [unfinished, first_gap, doing, gap].concat();
        let in_the_dialog =
            dialog.cursor.filter(|(row, _)| *row < dialog.rows.len()).map(|(row, column)| (rows.len() + row, column));
        rows.extend(dialog.rows);
        let in_the_composer = composer.cursor.map(|(row, column)| (rows.len() + row, column));
        rows.extend(composer.rows);
        rows.extend(below);

        let mut cursor = if self.dialogs.has_keyboard(has_text) { in_the_dialog } else { in_the_composer };
        // The screen is safest with no cursor in it. But while there is text, an input method needs the real one.
        if !has_text
            && self.is_animated()
            && let Some((row, _)) = cursor.take()
        {
            rows[row] = Composer::with_drawn_cursor(&rows[row]);
        }
        Frame { rows: rows.into_iter().map(|row| row.cut(width + 1)).collect(), cursor }
    }

    fn hint(&self) -> &'static str {
        match &self.joined {
            Some(joined) if !joined.overview().queue.is_empty() => "Type a message · ↑ edits the last one queued",
            Some(joined) if joined.is_running() => "Type to queue a message",
            _ => "Type a message · / commands · @ files · ! shell",
        }
    }

    /// The menu, or else what the last key has led to, or else the status line.
    fn rows_below(&self, width: usize, height: usize) -> Vec<Line> {
        let menu = self.composer.menu_rows(width, height);
        let Some(joined) = self.joined.as_ref().filter(|_| menu.is_empty()) else { return menu };
        let mut rows = match self.primed {
            Some(Primed::Rewind) => vec![Line::of("  Esc again goes back to an earlier message", CAUTION)],
            Some(Primed::Leave) => vec![Line::of("  Ctrl-C again leaves", CAUTION)],
            None if kind_of(self.composer.editor().typed()) == Kind::Shell => {
                let machine = joined.overview().record.workspaces.first().map_or("", |workspace| &workspace.machine);
                vec![Line::of(&format!("  Runs on {machine}, as you. ! alone opens a shell"), SPECIAL)]
            }
            None => Vec::new(),
        };
        if rows.is_empty() {
            let attachments = self.next_message.attachments.len() + self.next_message.images.len();
            let mode = self.mode_switch.shown(Mode::of(joined.overview()));
            rows = status::rows(joined, mode, attachments, width, height.clamp(1, 2));
        }
        rows
    }

    fn doing(&self, width: usize) -> Vec<Line> {
        let mut rows =
            self.joined.as_ref().map(|joined| activity::turn(joined, &self.transcript, width)).unwrap_or_default();
        let current = self.work.current().filter(|current| current.since.elapsed() >= TIME_TO_SHOW_WORK);
        if let Some(current) = current.filter(|_| self.dialogs.top().is_none()) {
            let doing = current.progress.clone().unwrap_or_else(|| describe(&current.job));
            if !doing.is_empty() {
                rows.push(activity::spinning(Line::plain(&doing), &[], current.since.elapsed(), width));
            }
        }
        for job in self.work.waiting() {
            if let Job::Enter(draft) = job {
                rows.push(Line::dim("  next: ").with(&words::headline(&draft.text(), 200), PLAIN));
            }
        }
        rows
    }

    fn lists(&self, width: usize) -> Vec<Line> {
        let Some(joined) = &self.joined else { return Vec::new() };
        let overview = joined.overview();
        [activity::todos(&overview.todos), activity::tasks(joined, width), activity::queue(overview)].concat()
    }
}

fn describe(job: &Job) -> String {
    match job {
        Job::Open | Job::Rejoin => "Connecting".into(),
        Job::Enter(draft) if kind_of(draft.typed()) == Kind::Message => {
            format!("Sending: {}", words::headline(&draft.text(), 200))
        }
        Job::Enter(draft) => words::headline(&draft.text(), 200),
        Job::OfferToGoOn | Job::SetMode(_) | Job::Rewind | Job::Leave => "Working".into(),
    }
}
