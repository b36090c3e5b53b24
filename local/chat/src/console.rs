//! How work that is under way prints and asks, while the loop has the terminal.

use mework_protocol::machines::Notice;
use tokio::sync::{mpsc, oneshot};

use crate::{
    dialog::question::{Choice, Origin, Picked, Question, Typing},
    text::{
        line::{self, Line},
        style::{CAUTION, GOOD},
    },
    transcript::{block::Block, ending},
};

#[derive(Clone)]
pub struct Console(mpsc::UnboundedSender<Request>);

pub(crate) enum Request {
    Print(Block),
    Ask(Box<Question>, oneshot::Sender<Picked>),
    /// What the work is busy with, in a few words.
    Progress(String),
}

impl Console {
    /// The queue needs no limit: its senders run between the loop's steps, each of which empties it.
    pub(crate) fn new() -> (Self, mpsc::UnboundedReceiver<Request>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// The text may have a terminal's codes for colours.
    pub fn print(&self, text: &str) {
        self.show(Block::Prose(line::of_coloured(text)));
    }

    pub fn print_diff(&self, diff: &str) {
        self.show(Block::Diff { diff: diff.into(), names_one_file: true });
    }

    pub fn notice(&self, notice: &Notice) {
        match notice {
            Notice::Upload { machine, sent, total } => {
                self.progress(&format!("{machine}: installing Mework, {}%", sent * 100 / total.max(&1)));
            }
            Notice::Reconnecting { machine, cause } => {
                self.show(Block::Prose(vec![Line::of(&format!("{machine}: reconnecting ({cause})"), CAUTION)]));
            }
            Notice::NeedsLogin { machine, cause } => {
                self.warn(&format!("{machine}: waiting for a new login (/connect): {cause}"));
            }
            Notice::Reconnected { machine } => {
                self.show(Block::Prose(vec![Line::of(&format!("{machine}: reconnected"), GOOD)]));
            }
            Notice::Message { machine, text } => self.note(&format!("{machine}: {text}")),
        }
    }

    /// `None` if the user cancels.
    pub async fn ask_line(&self, question: &str, is_secret: bool) -> Option<String> {
        let typing = if is_secret { Typing::Secret } else { Typing::Line };
        let question = match question.trim().rsplit_once('\n') {
            Some((body, title)) => Question::new(title).saying(body),
            None => Question::new(question.trim()),
        };
        self.ask_for_words(Question { typing, origin: Origin::Work, ..question }).await
    }

    pub async fn confirm(&self, warning: &str) -> bool {
        let choices = vec![Choice::keyed('y', "Yes"), Choice::keyed('n', "No")];
        let question =
            Question { colour: CAUTION, choices, selected: 1, origin: Origin::Work, ..Question::new("Go ahead?") };
        self.choose(question.saying(warning)).await == Some(0)
    }

    pub(crate) fn show(&self, block: Block) {
        let _ = self.0.send(Request::Print(block));
    }

    pub(crate) fn note(&self, text: &str) {
        self.show(Block::Prose(text.lines().map(Line::dim).collect()));
    }

    pub(crate) fn warn(&self, text: &str) {
        self.show(Block::Prose(ending::warning(text)));
    }

    pub(crate) fn error(&self, error: &anyhow::Error) {
        self.show(Block::Prose(ending::error(&format!("{error:#}"))));
    }

    pub(crate) fn progress(&self, text: &str) {
        let _ = self.0.send(Request::Progress(text.into()));
    }

    /// Dropping this closes its dialog.
    pub(crate) async fn ask(&self, question: Question) -> Picked {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send(Request::Ask(Box::new(question), answer));
        answered.await.unwrap_or(Picked::Nothing)
    }

    pub(crate) async fn choose(&self, question: Question) -> Option<usize> {
        if let Picked::Choice(at) = self.ask(question).await { Some(at) } else { None }
    }

    pub(crate) async fn ask_for_words(&self, question: Question) -> Option<String> {
        if let Picked::Words(words) = self.ask(question).await { Some(words) } else { None }
    }
}
