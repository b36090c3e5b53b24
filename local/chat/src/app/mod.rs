//! The loop: it takes keys, events and the ends of flows, and draws.

mod activity;
mod cards;
mod frame;
mod jobs;
mod joined;
mod keys;
mod mode_switch;
mod outputs;
mod status;
mod work;

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, OptionFuture},
    stream::FuturesUnordered,
};
use mework_protocol::{requests::Message, view::Overview};
use tokio::sync::mpsc;

use self::{
    cards::ShownCard,
    joined::Joined,
    mode_switch::ModeSwitch,
    work::{Job, Work},
};
use crate::{
    composer::{Composer, candidates},
    console::Request,
    dialog::{question::Origin, stack::Dialogs},
    editor::Chip,
    flows::commands,
    pager::Pager,
    session::Session,
    terminal::{Input, Terminal},
    transcript::{Transcript, block::Block},
};

/// Events that come faster are drawn together, and so are keys that come in a burst.
const BETWEEN_FRAMES: Duration = Duration::from_millis(30);
const BETWEEN_ECHOES: Duration = Duration::from_millis(2);
const TIME_TO_READ_A_KEY: Duration = Duration::from_millis(10);

pub struct App {
    terminal: Terminal,
    session: Rc<Session>,
    requests: mpsc::UnboundedReceiver<Request>,
    /// `None` until the first conversation is open.
    joined: Option<Joined>,
    transcript: Transcript,
    composer: Composer,
    /// The files and images that go with the next message.
    next_message: Message,
    dialogs: Dialogs,
    card: Option<ShownCard>,
    pager: Option<Pager>,
    mode_switch: ModeSwitch,
    work: Work,
    /// They go on beside the work, in no order.
    errands: FuturesUnordered<LocalBoxFuture<'static, Result<Errand>>>,
    /// The key before was this one, and the same again does more.
    primed: Option<keys::Primed>,
    last_drawn: Instant,
    is_over: bool,
}

/// What an errand comes back with.
enum Errand {
    Done,
    EarlierHistory(Vec<String>),
    Recalled(String),
    Unqueued(String),
    Pasted(Chip),
    Transcript(Vec<Block>),
    NothingToStop {
        work_began: Option<Instant>,
    },
    /// An answer or a Stop, for which a controller may have been started.
    Delivered,
    AnswerRefused(anyhow::Error),
}

impl App {
    pub fn new(terminal: Terminal, session: Rc<Session>, requests: mpsc::UnboundedReceiver<Request>) -> Self {
        let mut work = Work::default();
        work.add(Job::Open);
        Self {
            terminal,
            requests,
            joined: None,
            transcript: Transcript::default(),
            composer: Composer::new(commands::all(&session)),
            next_message: Message { attachments: session.options.attachments.clone(), ..Message::default() },
            dialogs: Dialogs::default(),
            card: None,
            pager: None,
            mode_switch: ModeSwitch::default(),
            work,
            errands: FuturesUnordered::new(),
            primed: None,
            last_drawn: Instant::now(),
            is_over: false,
            session,
        }
    }

    pub async fn run(mut self) -> Result<Option<Overview>> {
        let result = self.converse().await;
        self.say_goodbye();
        result.map(|()| self.joined.map(|joined| joined.overview().clone()))
    }

    async fn converse(&mut self) -> Result<()> {
        let mut next_frame = Some(Instant::now());
        while !self.is_over {
            self.transcript.set_width(self.terminal.width());
            self.catch_up()?;
            if next_frame.is_some_and(|due| due <= Instant::now()) {
                self.draw()?;
                self.last_drawn = Instant::now();
                next_frame = self.is_animated().then(|| Instant::now() + activity::TICK).or(self.terminal.settles());
            }
            let deadline =
                [next_frame, self.dialogs.deadline(), self.mode_switch.deadline()].into_iter().flatten().min();
            let is_urgent = self.step(deadline).await?;
            let due = self.last_drawn + if is_urgent { BETWEEN_ECHOES } else { BETWEEN_FRAMES };
            next_frame = Some(next_frame.map_or(due, |planned| planned.min(due)));
        }
        Ok(())
    }

    /// Waits for one thing to happen. True if it is to be drawn at once.
    async fn step(&mut self, deadline: Option<Instant>) -> Result<bool> {
        let timer = OptionFuture::from(deadline.map(|deadline| tokio::time::sleep_until(deadline.into())));
        tokio::select! {
            biased;
            input = self.terminal.next() => return self.take_input(input).await.map(|()| true),
            Some(request) = self.requests.recv() => self.take_request(request),
            Some(answer) = OptionFuture::from(self.card.as_mut().map(ShownCard::answered)) => self.send_answer(answer),
            (job, result) = self.work.ended() => self.end_job(job, result).await?,
            Some(errand) = self.errands.next() => self.end_errand(errand),
            () = self.composer.menu_fetched() => {}
            Some(arrived) = OptionFuture::from(self.joined.as_mut().map(Joined::next)) => {
                let news = self.joined.as_mut().and_then(|joined| joined.take(arrived, &mut self.transcript));
                news.iter().try_for_each(|news| self.terminal.notify(news))?;
            }
            Some(()) = timer => {
                self.tick().await?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn take_input(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Key(key) => self.press(key).await?,
            Input::Paste(text) => self.paste(text),
            Input::Resize => {}
            Input::End => self.is_over = true,
        }
        Ok(())
    }

    /// A dialog goes by how long the keyboard has rested. If this loop was held up, keys may wait that say otherwise.
    async fn tick(&mut self) -> Result<()> {
        if self.dialogs.deadline().is_some_and(|due| due <= Instant::now()) {
            match tokio::time::timeout(TIME_TO_READ_A_KEY, self.terminal.next()).await {
                Ok(input) => self.take_input(input).await?,
                Err(_) => self.dialogs.tick(),
            }
        }
        Ok(())
    }

    /// Does what follows from whatever has happened.
    fn catch_up(&mut self) -> Result<()> {
        self.take_requests();
        if let Some(mode) = self.mode_switch.take_if_due() {
            self.work.add(Job::SetMode(mode));
        }
        self.begin_next_job();
        self.show_first_card()?;
        for words in self.dialogs.close_abandoned() {
            self.composer.put_back(&words);
        }
        let overview = self.joined.as_ref().map(Joined::overview);
        self.composer.update_menu(|source| {
            Some(candidates::fetch(self.session.clone(), overview?.clone(), source).boxed_local())
        });
        Ok(())
    }

    fn take_requests(&mut self) {
        while let Ok(request) = self.requests.try_recv() {
            self.take_request(request);
        }
    }

    fn take_request(&mut self, request: Request) {
        match request {
            Request::Print(block) => self.transcript.note(&block),
            Request::Ask(question, answer) => self.dialogs.add(*question, answer),
            Request::Progress(text) => self.work.set_progress(text),
        }
    }

    fn run_errand(&mut self, errand: impl AsyncFnOnce(&Session) -> Result<Errand> + 'static) {
        let session = self.session.clone();
        self.errands.push(async move { errand(&session).await }.boxed_local());
    }

    fn end_errand(&mut self, errand: Result<Errand>) {
        match errand {
            Ok(Errand::Done) => {}
            Ok(Errand::EarlierHistory(entries)) => self.composer.add_earlier_history(entries),
            Ok(Errand::Recalled(text)) => self.composer.replace_text(&text),
            Ok(Errand::Unqueued(text)) => self.composer.put_back_message(&text),
            Ok(Errand::Pasted(Chip::Text(text))) => self.paste(text),
            Ok(Errand::Pasted(chip)) => self.composer.paste(chip),
            Ok(Errand::Transcript(blocks)) => self.pager = Some(Pager::at_end(blocks)),
            Ok(Errand::NothingToStop { work_began }) => {
                if work_began.is_some() && work_began == self.work.current().map(|current| current.since) {
                    self.give_up_work();
                }
            }
            Ok(Errand::Delivered) => self.watch_again_if_cut_off(),
            Ok(Errand::AnswerRefused(error)) => {
                self.session.console.error(&error);
                // The snapshot says whether the card still waits.
                self.joined.iter_mut().for_each(|joined| joined.watch(None));
            }
            Err(error) => self.session.console.error(&error),
        }
    }

    fn watch_again_if_cut_off(&mut self) {
        if let Some(joined) = self.joined.as_mut().filter(|joined| !joined.has_a_controller()) {
            joined.watch(None);
        }
    }

    fn is_asking(&self) -> bool {
        self.dialogs.top().is_some_and(|dialog| dialog.question().origin != Origin::User)
    }

    /// What was typed and not sent stays on the screen.
    fn say_goodbye(&mut self) {
        self.take_requests();
        self.transcript.settle();
        self.give_up_work();
        if self.composer.has_text() {
            self.transcript.show_unsent(&self.composer.editor().text());
        }
        let _ = self.terminal.draw(&self.transcript.take_finished(), Default::default());
    }
}
