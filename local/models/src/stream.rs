//! From the bytes of server-sent events to a reply.

use std::pin::pin;

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{Delta, Endpoint, Error, ErrorKind, Protocol, Reply, anthropic, chat, responses};

const MAX_STREAM_BYTES: usize = 128 * 1024 * 1024;

/// Builds a reply from one protocol's events.
pub(crate) trait Assembler: Send {
    fn event(&mut self, event: Value, report: &mut dyn FnMut(Delta)) -> Result<Flow, Error>;
    fn finish(self: Box<Self>, origin: &str) -> Result<Reply, Error>;
}

pub(crate) enum Flow {
    Progress,
    Ping,
    Done,
}

pub fn idle(endpoint: &Endpoint) -> Error {
    ErrorKind::Idle.because(format!("the reply made no progress for {} s", endpoint.idle_limit.as_secs()))
}

pub async fn read<Chunk: AsRef<[u8]> + From<&'static str>>(
    endpoint: &Endpoint,
    bytes: impl Stream<Item = Result<Chunk, Error>>,
    origin: &str,
    report: &mut (impl FnMut(Delta) + Send),
) -> Result<Reply, Error> {
    let mut assembler: Box<dyn Assembler> = match endpoint.protocol {
        Protocol::Anthropic => Box::<anthropic::Assembly>::default(),
        Protocol::OpenaiChat => Box::<chat::Assembly>::default(),
        Protocol::OpenaiResponses => Box::<responses::Assembly>::default(),
    };

    let mut received = 0;
    let bytes = bytes.map(|chunk| {
        let chunk = chunk?;
        received += chunk.as_ref().len();
        let too_long = || ErrorKind::Rejected.because(format!("the reply is over {} MiB", MAX_STREAM_BYTES >> 20));
        if received > MAX_STREAM_BYTES { Err(too_long()) } else { Ok(chunk) }
    });
    // The first keeps a byte-order mark from the parser, which can't take one. The second ends a last open event.
    let blank_lines = || stream::iter([Ok("\n\n".into())]);
    let mut events = pin!(blank_lines().chain(bytes).chain(blank_lines()).eventsource());
    let mut deadline = Instant::now() + endpoint.idle_limit;
    while let Some(event) = timeout_at(deadline, events.next()).await.map_err(|_| idle(endpoint))? {
        let data = match event {
            Ok(event) if event.data.trim() == "[DONE]" => break,
            Ok(event) if event.data.trim().is_empty() || event.event == "ping" => continue,
            Ok(event) => event.data,
            Err(eventsource_stream::EventStreamError::Transport(error)) => return Err(error),
            Err(_) => return Err(ErrorKind::Transient.because("the stream is malformed")),
        };
        let event: Value =
            serde_json::from_str(&data).map_err(|_| ErrorKind::Transient.because("an event is not JSON"))?;
        if event["type"] == "error" || !event["error"].is_null() {
            return Err(Error::from_provider(200, &data));
        }
        match assembler.event(event, report)? {
            Flow::Progress => deadline = Instant::now() + endpoint.idle_limit,
            Flow::Ping => {}
            Flow::Done => break,
        }
    }
    assembler.finish(origin)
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
            let (name, base_url, key, max_retries) = Default::default();
            let endpoint = Endpoint {
                name,
                protocol,
                base_url,
                key,
                idle_limit: std::time::Duration::from_secs(600),
                max_retries,
            };
            let in_packets_of = |size, bytes: &[u8]| {
                let packets = stream::iter(bytes.chunks(size).map(|packet| Ok(packet.to_vec())));
                let reply = runtime.block_on(read(&endpoint, packets, "origin", &mut drop));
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
