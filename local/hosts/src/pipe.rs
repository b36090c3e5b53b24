//! Follows a job's bytes across any number of cuts: none is lost and none repeated, in either direction.
//!
//! The controller uses this over a link. A terminal client uses it over the API, and so also outlives the controller.

use std::{pin::Pin, sync::Mutex};

use bytes::Bytes;
use futures_util::{Sink, SinkExt, StreamExt, stream::BoxStream};
use mework_shared::{
    Id, Tape,
    mux::{self, decode, encode},
    wire::{CHUNK, Channel, EXACT_WINDOW, Exit, Fault, JobEvent, JobInput, Size},
};
use tokio::sync::{Notify, mpsc};

/// Output is acknowledged in steps of this size.
const RECEIPT_STEP: u64 = 256 * 1024;

/// Encoded [`JobInput`]s and [`JobEvent`]s. [`mux::Error::Lost`] means that attaching again may work.
pub struct Attachment {
    pub input: Pin<Box<dyn Sink<Bytes, Error = mux::Error> + Send>>,
    pub events: BoxStream<'static, Result<Bytes, mux::Error>>,
}

pub trait Attacher: Send {
    type Error;

    /// Waits for as long as it takes.
    fn attach(
        &mut self,
        reader: Id,
        from: Option<[u64; 2]>,
    ) -> impl Future<Output = Result<Attachment, Self::Error>> + Send;

    fn failed(&self, fault: Fault) -> Self::Error;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Started the job. Takes its output from the first byte, and ends its input.
    Owner,
    /// Looks at what the host still holds, and consumes none of it.
    Watcher,
    /// Joins a terminal at its current screen.
    Guest,
}

pub struct Pipe {
    /// Drop this to end the job's input.
    pub input: mpsc::Sender<Input>,
    pub output: mpsc::Receiver<Output>,
}

pub enum Input {
    Bytes(Bytes),
    Resize(Size),
}

pub enum Output {
    Bytes(Channel, Bytes),
    /// Replaces what a terminal shows.
    Screen(Bytes),
    /// This many bytes were dropped from a capped buffer.
    Gap(u64),
    CaughtUp,
}

#[derive(Default)]
struct Progress {
    received: Option<[u64; 2]>,
    unconfirmed: Tape,
    input_ended: bool,
    size: Option<Size>,
}

/// The job's two ends, and the future that moves bytes between them until the job exits.
pub fn follow<A: Attacher>(mut attacher: A, role: Role) -> (Pipe, impl Future<Output = Result<Exit, A::Error>> + Send) {
    let ((input, mut typed), (shown, output)) = (mpsc::channel(8), mpsc::channel(8));
    let running = async move {
        let reader = Id::random();
        let progress =
            Mutex::new(Progress { received: (role == Role::Owner).then_some([0, 0]), ..Progress::default() });
        loop {
            let from = progress.lock().unwrap().received;
            let Attachment { input, events } = attacher.attach(reader, from).await?;
            let moved = Notify::new();
            let outcome = tokio::select! {
                outcome = receive(events, &shown, &progress, &moved) => outcome,
                // Why sending failed shows on the receiving side, after the events that came before it.
                Ok(()) = send(input, &mut typed, &progress, &moved, role) => continue,
            };
            match outcome {
                Ok(ended) => return ended.map_err(|fault| attacher.failed(fault)),
                Err(mux::Error::Lost(_)) => {}
                Err(error) => return Err(attacher.failed(Fault::failed(error))),
            }
        }
    };
    (Pipe { input, output }, running)
}

async fn receive(
    mut events: BoxStream<'static, Result<Bytes, mux::Error>>,
    shown: &mpsc::Sender<Output>,
    progress: &Mutex<Progress>,
    moved: &Notify,
) -> Result<Result<Exit, Fault>, mux::Error> {
    loop {
        let message = events.next().await.unwrap_or(Err(mux::Error::Closed))?;
        let mut outputs = Vec::new();
        {
            let mut progress = progress.lock().unwrap();
            match decode(&message)? {
                JobEvent::InputTaken(offset) => progress.unconfirmed.release(offset),
                JobEvent::Output { channel, offset, bytes } => {
                    let received = &mut progress.received.get_or_insert_default()[channel as usize];
                    let gap = offset.checked_sub(*received).ok_or(mux::Error::Violation("repeated output".into()))?;
                    *received = offset.saturating_add(bytes.len() as u64);
                    outputs.extend((gap > 0).then_some(Output::Gap(gap)));
                    outputs.push(Output::Bytes(channel, bytes));
                }
                JobEvent::Screen { offset, bytes } => {
                    progress.received = Some([offset, 0]);
                    outputs.push(Output::Screen(bytes));
                }
                JobEvent::CaughtUp => outputs.push(Output::CaughtUp),
                JobEvent::Ended(exit) => return Ok(Ok(exit)),
                JobEvent::Failed(fault) => return Ok(Err(fault)),
            }
        }
        moved.notify_one();
        for output in outputs {
            if shown.send(output).await.is_err() {
                return Ok(Err(Fault::failed("nobody reads the output any more")));
            }
        }
    }
}

/// Each attachment starts again from what the job has not confirmed. The agent skips what it already has.
async fn send(
    mut sink: Pin<Box<dyn Sink<Bytes, Error = mux::Error> + Send>>,
    typed: &mut mpsc::Receiver<Input>,
    progress: &Mutex<Progress>,
    moved: &Notify,
    role: Role,
) -> Result<(), mux::Error> {
    let mut sent = Sent::default();
    loop {
        let (next, wants_input) = {
            let progress = progress.lock().unwrap();
            (sent.next(&progress, role), !progress.input_ended && progress.unconfirmed.held() < EXACT_WINDOW)
        };
        if let Some(message) = next {
            sink.send(encode(&message).into()).await?;
            continue;
        }
        tokio::select! {
            () = moved.notified() => {}
            input = typed.recv(), if wants_input => {
                let mut progress = progress.lock().unwrap();
                match input {
                    Some(Input::Bytes(bytes)) => progress.unconfirmed.push(&bytes),
                    // Even the same size is sent again: another reader may have set its own.
                    Some(Input::Resize(size)) => (progress.size, sent.size) = (Some(size), None),
                    None => progress.input_ended = true,
                }
            }
        }
    }
}

/// What the current attachment has been told.
#[derive(Default)]
struct Sent {
    input: u64,
    end: bool,
    receipt: [u64; 2],
    size: Option<Size>,
}

impl Sent {
    fn next(&mut self, progress: &Progress, role: Role) -> Option<JobInput> {
        let received = progress.received.unwrap_or_default();
        let receipt_is_due =
            received.iter().zip(self.receipt).any(|(now, told)| now.saturating_sub(told) >= RECEIPT_STEP);
        let tape = &progress.unconfirmed;
        let offset = self.input.max(tape.start());
        if role == Role::Owner && receipt_is_due {
            self.receipt = received;
            Some(JobInput::Consumed(received))
        } else if self.size != progress.size {
            self.size = progress.size;
            self.size.map(JobInput::Resize)
        } else if offset < tape.end() {
            let bytes = (offset - tape.start() < EXACT_WINDOW as u64).then(|| tape.read(offset, CHUNK))?;
            self.input = offset + bytes.len() as u64;
            Some(JobInput::Bytes { offset, bytes: bytes.into() })
        } else {
            let is_due = role == Role::Owner && progress.input_ended && !self.end;
            self.end |= is_due;
            is_due.then_some(JobInput::End)
        }
    }
}
