//! The task that owns the pipe, and the table of streams that it feeds.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch},
};
use tokio_util::{
    codec::{FramedRead, FramedWrite},
    io::InspectReader,
    task::AbortOnDropHandle,
};

use super::{
    Error, MAX_STREAMS, Stream,
    frame::{Codec, Frame, MAX_PAYLOAD, Part, StreamId},
    pacer::{INITIAL_WINDOW, MAX_WINDOW, Pacer},
};

const PING_AFTER: Duration = Duration::from_secs(5);
/// Parts waiting for the pipe. A keystroke waits behind at most this many.
const QUEUED_PARTS: usize = 4;
/// A peer that leaves this many credits and pongs unread has stopped reading.
const QUEUED_CONTROL: usize = 16 * 1024;

/// A frame that keeps its order within its stream, and its place in the queue if it is data.
type Ordered = (Frame, Option<OwnedSemaphorePermit>);

pub struct Link {
    state: Mutex<State>,
    control: mpsc::Sender<Frame>,
    ordered: mpsc::UnboundedSender<Ordered>,
    queue_places: Arc<Semaphore>,
    failure: watch::Sender<Option<Error>>,
}

struct State {
    streams: HashMap<StreamId, Slot>,
    last_opened: StreamId,
    pacer: Pacer,
}

struct Slot {
    inbox: mpsc::UnboundedSender<Part>,
    /// What we may still send.
    credit: Arc<Semaphore>,
    /// What the peer may still send. This is what bounds `inbox`.
    peer_credit: usize,
    unread: usize,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.credit.close();
    }
}

/// Fails the link when the driver is aborted, so that no stream waits for ever.
struct FailOnDrop(Arc<Link>);

impl Drop for FailOnDrop {
    fn drop(&mut self) {
        self.0.fail(Error::Lost("the link was closed".into()));
    }
}

impl Link {
    /// Only a side with `accepted` lets its peer open streams.
    pub fn start(
        reader: impl AsyncRead + Send + 'static,
        writer: impl AsyncWrite + Send + 'static,
        accepted: Option<mpsc::UnboundedSender<Stream>>,
        patience: Duration,
    ) -> (Arc<Self>, AbortOnDropHandle<()>) {
        let (control, control_queue) = mpsc::channel(QUEUED_CONTROL);
        let (ordered, ordered_queue) = mpsc::unbounded_channel();
        let link = Arc::new(Self {
            state: Mutex::new(State { streams: HashMap::new(), last_opened: 0, pacer: Pacer::new() }),
            control,
            ordered,
            queue_places: Arc::new(Semaphore::new(QUEUED_PARTS)),
            failure: watch::Sender::new(None),
        });
        let guard = FailOnDrop(link.clone());
        let driver = tokio::spawn(async move {
            let link = &guard.0;
            let error = tokio::select! {
                Err(error) = link.read(reader, accepted, patience) => error,
                Err(error) = write(writer, control_queue, ordered_queue) => error,
                error = link.failed() => error,
            };
            link.fail(error);
        });
        (link, AbortOnDropHandle::new(driver))
    }

    pub fn failure(&self) -> Option<Error> {
        self.failure.borrow().clone()
    }

    pub async fn failed(&self) -> Error {
        let _ = self.failure.subscribe().wait_for(Option::is_some).await;
        self.why_ended()
    }

    /// Why a stream ended: the link's failure if there is one, else the peer's choice.
    pub fn why_ended(&self) -> Error {
        self.failure().unwrap_or(Error::Closed)
    }

    pub fn fail(&self, error: Error) {
        self.failure.send_if_modified(|failure| failure.is_none() && failure.replace(error).is_none());
        self.queue_places.close();
        self.state().streams.clear();
    }

    pub fn open(self: &Arc<Self>) -> Result<Stream, Error> {
        let mut state = self.state();
        let id = state.last_opened.wrapping_add(1);
        let stream = self.add_stream(&mut state, id)?;
        let _ = self.ordered.send((Frame::Open(id), None));
        Ok(stream)
    }

    pub fn close(&self, id: StreamId) {
        if self.state().streams.remove(&id).is_some() {
            let _ = self.ordered.send((Frame::Close(id), None));
        }
    }

    pub async fn send(&self, id: StreamId, part: Part) -> Result<(), Error> {
        let place = self.queue_places.clone().acquire_owned().await.map_err(|_| self.why_ended())?;
        self.ordered.send((Frame::Data(id, part), Some(place))).map_err(|_| self.why_ended())
    }

    /// Notes that a part was read, and tops up the peer's credit to the current window.
    pub fn consumed(&self, id: StreamId, cost: usize) {
        let mut state = self.state();
        let window = state.pacer.window();
        let Some(slot) = state.streams.get_mut(&id) else { return };
        slot.unread -= cost;
        let grant = window.saturating_sub(slot.peer_credit + slot.unread);
        if grant >= (window / 8).min(8 * MAX_PAYLOAD) {
            slot.peer_credit += grant;
            drop(state);
            if let Err(error) = self.send_control(Frame::Credit(id, grant as u32)) {
                self.fail(error);
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn add_stream(self: &Arc<Self>, state: &mut State, id: StreamId) -> Result<Stream, Error> {
        if let Some(error) = self.failure() {
            return Err(error);
        }
        if state.streams.len() >= MAX_STREAMS {
            return Err(Error::TooManyStreams);
        }
        let (inbox, parts) = mpsc::unbounded_channel();
        let credit = Arc::new(Semaphore::new(INITIAL_WINDOW));
        state.streams.insert(id, Slot { inbox, credit: credit.clone(), peer_credit: INITIAL_WINDOW, unread: 0 });
        state.last_opened = id;
        Ok(Stream::new(self.clone(), id, credit, parts))
    }

    fn send_control(&self, frame: Frame) -> Result<(), Error> {
        self.control.try_send(frame).map_err(|_| Error::Lost("the other side stopped reading".into()))
    }

    async fn read(
        self: &Arc<Self>,
        reader: impl AsyncRead,
        accepted: Option<mpsc::UnboundedSender<Stream>>,
        patience: Duration,
    ) -> Result<(), Error> {
        let heard = AtomicBool::new(false);
        let reader = InspectReader::new(reader, |_| heard.store(true, Relaxed));
        let mut frames = pin!(FramedRead::with_capacity(reader, Codec, 2 * MAX_PAYLOAD));
        let first = self.state().pacer.ping();
        self.send_control(Frame::Ping(first))?;
        // Silence is counted in periods, not by the clock, so time spent suspended counts once.
        let mut silent_periods = 0;
        loop {
            heard.store(false, Relaxed);
            match tokio::time::timeout(PING_AFTER, frames.next()).await {
                Ok(Some(frame)) => self.handle(frame?, accepted.as_ref())?,
                Ok(None) => return Err(Error::Lost("the connection closed".into())),
                Err(_) if heard.load(Relaxed) => {}
                Err(_) => {
                    silent_periods += 1;
                    if PING_AFTER * silent_periods >= patience {
                        return Err(Error::Lost(format!("no answer for {} s", patience.as_secs())));
                    }
                    let number = self.state().pacer.ping();
                    self.send_control(Frame::Ping(number))?;
                    continue;
                }
            }
            silent_periods = 0;
        }
    }

    fn handle(self: &Arc<Self>, frame: Frame, accepted: Option<&mpsc::UnboundedSender<Stream>>) -> Result<(), Error> {
        let violation = |what: &str| Error::Violation(what.into());
        let mut state = self.state();
        // A frame for an unknown stream crossed our own close, and is dropped.
        match frame {
            Frame::Open(id) => {
                let accepted = accepted.ok_or_else(|| violation("a call to the controller"))?;
                let stream = self.add_stream(&mut state, id)?;
                drop(state);
                let _ = accepted.send(stream);
            }
            Frame::Data(id, part) => {
                let (bytes, cost) = (part.bytes.len(), part.cost());
                let Some(slot) = state.streams.get_mut(&id) else { return Ok(()) };
                slot.peer_credit =
                    slot.peer_credit.checked_sub(cost).ok_or_else(|| violation("data beyond its credit"))?;
                slot.unread += cost;
                let _ = slot.inbox.send(part);
                if let Some(number) = state.pacer.received(id, bytes) {
                    self.send_control(Frame::Ping(number))?;
                }
            }
            Frame::Credit(id, bytes) => {
                let Some(slot) = state.streams.get(&id) else { return Ok(()) };
                if slot.credit.available_permits().saturating_add(bytes as usize) > MAX_WINDOW {
                    return Err(violation("more credit than any window"));
                }
                slot.credit.add_permits(bytes as usize);
            }
            Frame::Close(id) => drop(state.streams.remove(&id)),
            Frame::Ping(number) => self.send_control(Frame::Pong(number))?,
            Frame::Pong(number) => state.pacer.pong(number),
        }
        Ok(())
    }
}

async fn write(
    writer: impl AsyncWrite,
    mut control: mpsc::Receiver<Frame>,
    mut ordered: mpsc::UnboundedReceiver<Ordered>,
) -> Result<(), Error> {
    let mut sink = FramedWrite::new(Box::pin(writer), Codec);
    sink.set_backpressure_boundary(2 * MAX_PAYLOAD);
    loop {
        let (frame, _place) = tokio::select! {
            biased;
            Some(frame) = control.recv() => (frame, None),
            Some(next) = ordered.recv() => next,
            else => return Ok(()),
        };
        sink.feed(frame).await?;
        if control.is_empty() && ordered.is_empty() {
            sink.flush().await?;
        }
    }
}
