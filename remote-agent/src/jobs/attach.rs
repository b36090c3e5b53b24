//! One reader's view of a job: output from where it left off, and input taken once.

use std::{sync::Arc, time::Instant};

use mework_shared::{
    Id,
    mux::{self, Receiver, Sender, Stream},
    wire::{Attach, CHUNK, Channel, EXACT_WINDOW, JobEvent, JobInput},
};

use super::{
    job::{Job, State},
    terminal::Screen,
};

pub async fn attach(job: Arc<Job>, attach: Attach, stream: Stream) -> Result<(), mux::Error> {
    let Stream { mut sender, mut receiver } = stream;
    tokio::select! {
        result = send_events(&job, attach, &mut sender) => result,
        result = take_input(&job, attach.reader, &mut receiver) => result,
    }
}

async fn send_events(job: &Job, attach: Attach, sender: &mut Sender) -> Result<(), mux::Error> {
    let mut changes = job.changes();
    let held = job.state().logs.each_ref().map(|log| log.end());
    let mut cursor = Cursor {
        reader: attach.reader,
        sent: attach.from.unwrap_or_default(),
        needs_screen: attach.from.is_none(),
        catching_up_to: Some(held),
        input_reported: None,
    };
    loop {
        changes.mark_unchanged();
        let event = cursor.next(&mut job.state());
        match event {
            Some(last @ JobEvent::Ended(_)) => return sender.send(&last).await,
            Some(event) => sender.send(&event).await?,
            None => changes.changed().await.expect("the job holds the sender"),
        }
    }
}

struct Cursor {
    reader: Id,
    sent: [u64; 2],
    needs_screen: bool,
    catching_up_to: Option<[u64; 2]>,
    input_reported: Option<u64>,
}

impl Cursor {
    fn next(&mut self, state: &mut State) -> Option<JobEvent> {
        state.last_active = Instant::now();
        let taken = state.writers.get(&self.reader).map_or(0, |writer| writer.taken);
        // In large steps only: a keystroke needs no receipt, and one would delay its echo.
        if self.input_reported.is_none_or(|reported| taken - reported >= 8 * CHUNK as u64) {
            self.input_reported = Some(taken);
            return Some(JobEvent::InputTaken(taken));
        }
        for channel in [Channel::Stderr, Channel::Stdout] {
            let (log, sent) = (&state.logs[channel as usize], &mut self.sent[channel as usize]);
            let (offset, bytes) = log.read(*sent, CHUNK);
            if let (Channel::Stdout, Some(screen)) = (channel, &state.screen)
                && (std::mem::take(&mut self.needs_screen) || offset > *sent)
            {
                *sent = log.end();
                return Some(JobEvent::Screen { offset: log.end(), bytes: screen.redraw().into() });
            }
            if !bytes.is_empty() {
                *sent = offset + bytes.len() as u64;
                return Some(JobEvent::Output { channel, offset, bytes: bytes.into() });
            }
            *sent = offset;
            if self.catching_up_to.take_if(|held| self.sent[0] >= held[0] && self.sent[1] >= held[1]).is_some() {
                // A client that came back has printed notices over the screen. A shell takes no harm from that.
                self.needs_screen = state.screen.as_ref().is_some_and(Screen::is_full_screen);
                return Some(JobEvent::CaughtUp);
            }
        }
        state.exit.map(JobEvent::Ended)
    }
}

async fn take_input(job: &Job, reader: Id, receiver: &mut Receiver) -> Result<(), mux::Error> {
    loop {
        let input = receiver.recv().await?;
        job.update(|state| {
            match input {
                JobInput::Bytes { offset, bytes } => {
                    let writer = state.writers.entry(reader).or_default();
                    if offset > writer.queued || writer.queued - writer.taken > EXACT_WINDOW as u64 {
                        return Err(mux::Error::Violation("input out of order or beyond its window".into()));
                    }
                    let fresh = bytes.slice(bytes.len().min((writer.queued - offset) as usize)..);
                    writer.queued += fresh.len() as u64;
                    state.input.extend((!fresh.is_empty()).then_some((reader, fresh)));
                }
                JobInput::End => state.input_ended = true,
                JobInput::Consumed(offsets) => {
                    state.logs.iter_mut().zip(offsets).for_each(|(log, to)| log.consumed(to))
                }
                JobInput::Resize(size) => state.screen.iter_mut().for_each(|screen| screen.resize(size)),
            }
            Ok(())
        })?;
    }
}
