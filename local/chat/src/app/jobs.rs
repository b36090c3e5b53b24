//! Starting each job's flow, and carrying out the effect that it ends with.

use anyhow::Result;
use futures_util::FutureExt;
use mework_protocol::{api::command, requests::Message, view::View, words};

use super::{App, Errand, joined::Joined, work::Job};
use crate::{
    editor::Editor,
    flows::{
        Arrival, Effect,
        enter::{self, Kind, kind_of},
        folder_of, id_of, mode, open, rewind,
    },
    session::Declined,
    text::{
        line::Line,
        style::{BOLD, DIM, PLAIN},
    },
};

impl App {
    pub(super) fn begin_next_job(&mut self) {
        let Some(mut job) = self.work.take_next() else { return };
        let session = self.session.clone();
        let Some(joined) = &self.joined else {
            return self.work.begin(job, async move { open::first(&session).await }.boxed_local());
        };
        if !joined.has_a_controller() && !matches!(job, Job::Rejoin | Job::Leave) {
            self.work.add_first(std::mem::replace(&mut job, Job::Rejoin));
        }
        let overview = joined.overview().clone();
        let answers = self.card.as_ref().map(|card| card.answers()).unwrap_or_default();
        let waiting = Message { answers, ..self.next_message.clone() };
        // A skill and these show as the message that they send.
        if let Job::Enter(draft) = &job
            && self.composer.command_name(draft).is_some_and(|name| !["init", "review"].contains(&name))
        {
            self.transcript.echo(&draft.text());
        }
        let own = job.clone();
        let flow = async move {
            match own {
                Job::Open | Job::Rejoin => {
                    session.call(command::Conversation { conversation: id_of(&overview), tail: Some(0) }).await?;
                    Ok(Effect::Nothing)
                }
                Job::OfferToGoOn => open::offer_to_go_on(&session, &overview).await,
                Job::Enter(draft) => enter::enter(&session, &overview, &draft, waiting).await,
                Job::SetMode(mode) => mode::set(&session, &overview, mode).await,
                Job::Rewind => rewind::rewind(&session, &overview).await,
                Job::Leave => Ok(Effect::Leave),
            }
        };
        self.work.begin(job, flow.boxed_local());
    }

    pub(super) async fn end_job(&mut self, job: Job, result: Result<Effect>) -> Result<()> {
        self.take_requests();
        if let Job::SetMode(mode) = job {
            self.mode_switch.settle(mode);
        }
        match (job, result) {
            (Job::Open, Err(error)) => return Err(error),
            (Job::Open, Ok(Effect::Nothing)) => self.is_over = true,
            (Job::Rejoin, Ok(_)) => self.watch_again_if_cut_off(),
            (_, Ok(effect)) => self.carry_out(effect).await?,
            (job, Err(error)) => {
                if error.is::<Declined>() {
                    self.session.console.note(&error.to_string());
                } else {
                    self.session.console.error(&error);
                }
                // What was entered after it may count on it: a message on a lower level, for one.
                self.cancel_work();
                // Words after an unknown command may have been meant as a message.
                let is_a_command =
                    |draft: &Editor| self.composer.command_name(draft).is_some() || !draft.typed().trim().contains(' ');
                if matches!(&job, Job::Enter(draft) if kind_of(draft.typed()) == Kind::Message || !is_a_command(draft))
                {
                    self.put_back(&job);
                }
            }
        }
        Ok(())
    }

    /// What was entered goes back to the composer.
    pub(super) fn cancel_work(&mut self) {
        let jobs = self.work.cancel().into_iter().chain(self.work.take_waiting());
        for job in Vec::from_iter(jobs).iter().rev() {
            self.put_back(job);
        }
    }

    /// For Esc: what is under way has had its effects, or may have.
    pub(super) fn give_up_work(&mut self) {
        let is_a_command = |job: &Job| matches!(job, Job::Enter(draft) if kind_of(draft.typed()) != Kind::Message);
        if self.work.current().is_some_and(|current| is_a_command(&current.job)) {
            self.work.cancel();
        }
        self.cancel_work();
    }

    fn put_back(&mut self, job: &Job) {
        match job {
            Job::Enter(draft) => self.composer.put_back(draft),
            Job::SetMode(mode) => self.mode_switch.settle(*mode),
            Job::Open | Job::Rejoin | Job::OfferToGoOn | Job::Rewind | Job::Leave => {}
        }
    }

    async fn carry_out(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Nothing => {}
            Effect::MoveTo { view, arrival } => self.move_to(*view, arrival)?,
            Effect::Attach(files) if files.is_empty() => self.next_message = Message::default(),
            Effect::Attach(files) => {
                self.next_message.attachments.extend(files);
                let names: Vec<&String> = self.next_message.attachments.iter().map(|file| &file.name).collect();
                self.session.console.note(&format!("The next message takes {}.", words::list(&names)));
            }
            Effect::Sent => self.next_message = Message::default(),
            Effect::Run(command) => {
                self.terminal.draw(&self.transcript.take_finished(), Default::default())?;
                if let Err(error) = self.terminal.lend(command).await {
                    self.session.console.error(&error.into());
                }
                self.dialogs.note_hidden();
                self.joined.iter_mut().for_each(Joined::look_up_branch);
            }
            Effect::Leave => self.is_over = true,
        }
        Ok(())
    }

    fn move_to(&mut self, mut view: View, arrival: Arrival) -> Result<()> {
        if let Some(left) =
            self.joined.as_ref().map(Joined::overview).filter(|left| left.record.id != view.overview.record.id)
        {
            self.session.say_it_is_left(left);
        }
        self.transcript.start_over();
        if arrival == Arrival::OnAClearScreen {
            self.terminal.draw(&self.transcript.take_finished(), Default::default())?;
            self.terminal.clear()?;
        }
        match &self.joined {
            Some(before) if before.is_running() => {
                self.session
                    .console
                    .note(&format!("The turn goes on. Go back with: /resume {}", id_of(before.overview())));
                self.take_requests();
            }
            Some(_) => {}
            None => self.run_errand(async |session| {
                Ok(Errand::EarlierHistory(session.look_up(command::InputHistory {}).await?))
            }),
        }
        if arrival == Arrival::WithoutHistory {
            view.timeline.clear();
            view.skipped = 0;
        }
        self.transcript.heading(heading(&view));
        self.transcript.catch_up(&view);
        if let Some(failure) = &view.overview.record.failure {
            self.session.console.warn(&format!("the last turn failed: {failure}"));
        }
        // Whoever has entered something already has said how to go on.
        if view.overview.is_interrupted && self.work.is_idle() {
            self.work.add(Job::OfferToGoOn);
        }
        self.composer.put_back_message(&view.composer.text);
        self.next_message.images = std::mem::take(&mut view.composer.images);
        self.session.adopt_ssh_config(
            view.overview.record.workspaces.iter().find_map(|workspace| workspace.ssh_config.clone()),
        );
        self.mode_switch = Default::default();
        self.joined = Some(Joined::new(self.session.clone(), view));
        Ok(())
    }
}

fn heading(view: &View) -> Vec<Line> {
    let record = &view.overview.record;
    let name =
        Line::of("Mework", BOLD).with(&format!(" {} · conversation {}", env!("CARGO_PKG_VERSION"), record.id), DIM);
    let mut lines = vec![name];
    for workspace in &record.workspaces {
        lines.push(Line::plain(&workspace.machine).with(" ", PLAIN).with(&folder_of(workspace), DIM));
    }
    let tip = "Shift+Tab changes what runs without asking. /help has all the keys.";
    lines.push(Line::dim(if record.title.is_empty() { tip } else { &record.title }));
    if view.skipped > 0 {
        lines.push(Line::dim(&format!("… {} earlier entries (Ctrl-O)", view.skipped)));
    }
    lines
}
