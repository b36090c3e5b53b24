use indicatif::ProgressBar;
use mework_protocol::machines::Notice;

use crate::terminal::{self, note, warn};

#[derive(Default)]
pub struct LinkView {
    upload: Option<ProgressBar>,
}

impl LinkView {
    pub fn show(&mut self, notice: &Notice) {
        if let Some(console) = terminal::redirect::console() {
            return console.notice(notice);
        }
        if !matches!(notice, Notice::Upload { .. }) {
            self.clear();
        }
        match notice {
            Notice::Upload { machine, sent, total } => {
                let bar = self
                    .upload
                    .get_or_insert_with(|| super::progress_bar(&format!("{machine}: installing Mework"), *total));
                bar.set_position(*sent);
            }
            Notice::Reconnecting { machine, cause } => note(format!("{machine}: reconnecting ({cause})")),
            Notice::NeedsLogin { machine, cause } => {
                warn(format!("{machine}: waiting for a new login (`mework connect`): {cause}"))
            }
            Notice::Reconnected { machine } => note(format!("{machine}: reconnected")),
            Notice::Message { machine, text } => terminal::show(terminal::inert(&format!("{machine}: {text}\n"))),
        }
    }

    pub fn clear(&mut self) {
        self.upload.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Drop for LinkView {
    fn drop(&mut self) {
        self.clear();
    }
}
