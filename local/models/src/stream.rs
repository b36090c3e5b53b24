//! From the bytes of server-sent events to a reply.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, future::ready, stream};
use serde_json::Value;
use sse_stream::SseStream;

use crate::{
    Delta, Error, ErrorKind, Protocol, Reply, anthropic, chat,
    reply::{Assembler, Flow},
    responses,
};

const MAX_STREAM_BYTES: usize = 128 * 1024 * 1024;

/// The data of each event.
pub type Events = stream::BoxStream<'static, Result<String, Error>>;

/// Ends at the limit, and lets Stop and the time limits in between two chunks.
pub fn bounded(bytes: impl Stream<Item = Result<Bytes, Error>>) -> impl Stream<Item = Result<Bytes, Error>> {
    let mut received = 0;
    bytes.then(move |chunk| {
        received += chunk.as_ref().map_or(0, Bytes::len);
        async move {
            tokio::task::consume_budget().await;
            let too_long = || ErrorKind::Unusable.because(format!("the reply is over {} MiB", MAX_STREAM_BYTES >> 20));
            if received > MAX_STREAM_BYTES { Err(too_long()) } else { chunk }
        }
    })
}

pub fn events(bytes: impl Stream<Item = Result<Bytes, Error>> + Send + 'static) -> Events {
    // It ends a last event that is left open.
    let blank_line = stream::iter([Ok(Bytes::from("\n\n"))]);
    let data = |event: Result<sse_stream::Sse, sse_stream::Error>| match event {
        Ok(event) if event.event.as_deref() == Some("ping") => None,
        Ok(event) => event.data.filter(|data| !data.trim().is_empty()).map(Ok),
        Err(sse_stream::Error::Body(error)) => Some(Err(error.downcast().map_or_else(|_| malformed(), |ours| *ours))),
        Err(_) => Some(Err(malformed())),
    };
    SseStream::from_bytes_stream(bytes.chain(blank_line)).filter_map(move |event| ready(data(event))).boxed()
}

pub fn malformed() -> Error {
    ErrorKind::Transient.because("the stream is malformed")
}

pub struct Reader {
    assembler: Box<dyn Assembler>,
    is_done: bool,
}

impl Reader {
    pub fn new(protocol: Protocol) -> Self {
        let assembler: Box<dyn Assembler> = match protocol {
            Protocol::Anthropic => Box::<anthropic::Assembly>::default(),
            Protocol::OpenaiChat => Box::<chat::Assembly>::default(),
            Protocol::OpenaiResponses => Box::<responses::Assembly>::default(),
        };
        Self { assembler, is_done: false }
    }

    /// Reads until the reply makes progress or ends.
    pub async fn advance(&mut self, events: &mut Events, report: &mut (impl FnMut(Delta) + Send)) -> Result<(), Error> {
        while let Some(data) = events.next().await.transpose()?.filter(|data| data.trim() != "[DONE]") {
            let event: Value =
                serde_json::from_str(&data).map_err(|_| ErrorKind::Transient.because("an event is not JSON"))?;
            if event["type"] == "error" || !event["error"].is_null() {
                return Err(Error::from_provider(200, &data));
            }
            match self.assembler.event(event, report)? {
                Flow::Progress => return Ok(()),
                Flow::Ping => {}
                Flow::Done => break,
            }
        }
        self.is_done = true;
        Ok(())
    }

    pub async fn finish(
        mut self,
        mut events: Events,
        idle_limit: Duration,
        origin: &str,
        report: &mut (impl FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let idle = |_| ErrorKind::Idle.because(format!("the reply made no progress for {} s", idle_limit.as_secs()));
        while !self.is_done {
            tokio::time::timeout(idle_limit, self.advance(&mut events, report)).await.map_err(idle)??;
        }
        self.assembler.finish(origin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: [(Protocol, &str); 3] = [
        (Protocol::Anthropic, include_str!("../samples/anthropic.txt")),
        (Protocol::OpenaiChat, include_str!("../samples/chat.txt")),
        (Protocol::OpenaiResponses, include_str!("../samples/responses.txt")),
    ];

    #[test]
    fn a_fuzzed_stream_means_the_same_however_it_is_cut_into_packets() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        for (protocol, sample) in SAMPLES {
            let in_packets_of = |size, bytes: &[u8]| {
                let packets: Vec<_> = bytes.chunks(size).map(|packet| Ok(Bytes::copy_from_slice(packet))).collect();
                let events = events(stream::iter(packets));
                let reply = runtime.block_on(Reader::new(protocol).finish(events, Duration::MAX, "origin", &mut drop));
                reply.ok().map(|reply| format!("{:?} {:?}", reply.blocks, reply.usage))
            };
            let whole = in_packets_of(usize::MAX, sample.as_bytes()).unwrap();
            assert!(["Hé", "Hmm", "a.rs"].iter().all(|part| whole.contains(part)), "{whole}");
            mework_fuzz::fuzz(&[sample], |bytes| {
                assert_eq!(in_packets_of(usize::MAX, bytes), in_packets_of(61, bytes))
            });
        }
    }
}
