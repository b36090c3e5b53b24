//! `task wait`: a task's phases and calls as they happen. Leaving it changes nothing.

use anyhow::Result;
use futures_util::future::OptionFuture;
use mework_client::exchange::ControllerGone;
use mework_protocol::{
    api::{Update, command},
    board::{PhasedDetails, PhasedStatus, WaitsFor},
    events::Event,
    ids::ConversationId,
    phased::PhasedState,
    timeline::Item,
};

use crate::{
    Status,
    args::Json,
    controller::{Controller, Exchange},
    terminal::{note, print_json, warn},
    view::{task as view, turn::TurnView},
};

/// Of a phase that is under way when the wait begins.
const EARLIER_CALLS_SHOWN: usize = 20;

pub async fn wait(controller: &Controller, id: String, json: Json) -> Result<Status> {
    let mut progress =
        Progress { controller, turn: TurnView::default(), said: Vec::new(), following: None, last_call: None };
    while let Err(error) = progress.follow(&id).await {
        progress.turn.pause()?;
        anyhow::ensure!(error.is::<ControllerGone>(), error);
        note("The controller has exited, so another is started.");
    }
    progress.turn.pause()?;
    let details: PhasedDetails = controller.call(command::PhasedTask { id }).await?;
    if json.wanted {
        print_json(&details)?
    } else {
        view::print_details(&details)?
    }
    Ok(match details.status.task.state {
        PhasedState::Failed if details.status.task.is_over_budget => Status::CUT_SHORT,
        PhasedState::Failed | PhasedState::Cancelled => Status::FAILURE,
        _ => Status::SUCCESS,
    })
}

struct Progress<'a> {
    controller: &'a Controller,
    turn: TurnView,
    /// The latest status line, and then the warnings.
    said: Vec<String>,
    following: Option<(ConversationId, Exchange)>,
    last_call: Option<(ConversationId, u32)>,
}

impl Progress<'_> {
    async fn follow(&mut self, id: &str) -> Result<()> {
        self.following = None;
        let mut statuses = self.controller.begin(command::WaitForTask { id: id.into() }).await?;
        loop {
            let calls =
                OptionFuture::from(self.following.as_mut().map(async |(id, events)| (*id, events.next().await)));
            tokio::select! {
                biased;
                Some((id, update)) = calls => match update {
                    Ok(Update::Event(event)) => self.show_event(id, event.event)?,
                    Ok(_) => {}
                    Err(_) => self.following = None,
                },
                update = statuses.next() => match update? {
                    Update::Task(status) => self.show_status(&status).await?,
                    Update::Done(_) => return Ok(()),
                    _ => {}
                },
            }
        }
    }

    async fn show_status(&mut self, status: &PhasedStatus) -> Result<()> {
        // The last calls of the phase before may still be on their way.
        if status.is_in_between && status.waiting.as_ref().is_none_or(|waiting| waiting.waits_for == WaitsFor::Approval)
        {
            return Ok(());
        }
        let lines: Vec<String> = [view::status_line(status)].into_iter().chain(status.task.warnings.clone()).collect();
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| !self.said.contains(line)) {
            self.turn.pause()?;
            if at == 0 { view::show_heading(line) } else { warn(line) }
        }
        self.said = lines;
        if let Some(id) = status.conversation.filter(|id| self.following.as_ref().is_none_or(|(known, _)| known != id))
        {
            let watch = command::Watch { conversation: id.to_string(), after: None };
            self.following = Some((id, self.controller.begin(watch).await?));
        }
        Ok(())
    }

    /// What the model says is left out: stdout is for the result.
    fn show_event(&mut self, id: ConversationId, event: Event) -> Result<()> {
        match &event {
            Event::Snapshot { conversation } => {
                let is_new = |entry: u32| self.last_call.is_none_or(|(known, last)| known != id || entry > last);
                let has_ended = |item: &Item| matches!(item, Item::ToolCall(call) if call.result.is_some());
                let ended: Vec<_> =
                    conversation.timeline.iter().filter(|entry| has_ended(&entry.item) && is_new(entry.id)).collect();
                for entry in &ended[ended.len().saturating_sub(EARLIER_CALLS_SHOWN)..] {
                    self.show_event(id, Event::CallEnded { entry: (*entry).clone() })?;
                }
                return Ok(());
            }
            Event::CallEnded { entry } => {
                self.last_call = Some((id, entry.id));
                // A tick would say that the task went where the model asked, or passed.
                if let Item::ToolCall(call) = &entry.item
                    && ["transition", "verdict"].contains(&call.call.name.as_str())
                    && let Some(result) = call.result.as_ref().filter(|result| !result.is_error)
                {
                    self.turn = TurnView::default();
                    note(&result.content.text);
                    return Ok(());
                }
            }
            Event::Text { .. } | Event::Reasoning { .. } => return Ok(()),
            _ => {}
        }
        Ok(self.turn.show(&event)?)
    }
}
