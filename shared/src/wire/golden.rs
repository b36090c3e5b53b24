//! The exact bytes of the frozen messages. If one of these fails, an upgrade would strand running jobs.

use std::num::NonZeroU16;

use super::*;
use crate::mux::encode;

const ID: &[u8] = b"\x0c0123456789ab";

fn id() -> Id {
    "0123456789ab".parse().unwrap()
}

#[track_caller]
fn pinned(message: impl Serialize, parts: &[&[u8]]) {
    assert_eq!(encode(&message).escape_ascii().to_string(), parts.concat().escape_ascii().to_string());
}

#[test]
fn hello() {
    pinned(Hello { epoch: Epoch(id()), platform: Bytes::from_static(b"p") }, &[ID, b"\x01p"]);
}

#[test]
fn calls() {
    let job = RequestId(id());
    pinned(Call::List, &[b"\0"]);
    pinned(Call::Attach(Attach { job, reader: id(), from: Some([300, 2]) }), &[b"\x01", ID, ID, b"\x01\xac\x02\x02"]);
    pinned(Call::Signal(job, Signal::Interrupt), &[b"\x02", ID, b"\0"]);
    pinned(Call::Signal(job, Signal::Stop), &[b"\x02", ID, b"\x01"]);
    pinned(Call::Release(job), &[b"\x03", ID]);
}

#[test]
fn summaries() {
    let (kind, command, folder) = ("exec".into(), "ls".into(), "/".into());
    let summary = JobSummary { id: RequestId(id()), kind, command, folder, started: 5, exit: Some(Exit::Code(1)) };
    pinned(vec![summary], &[b"\x01", ID, b"\x04exec\x02ls\x01/\x05\x01\0\x02"]);
}

#[test]
fn events() {
    let bytes = || Bytes::from_static(b"x");
    pinned(JobEvent::InputTaken(1), &[b"\0\x01"]);
    pinned(JobEvent::Output { channel: Channel::Stderr, offset: 7, bytes: bytes() }, &[b"\x01\x01\x07\x01x"]);
    pinned(JobEvent::Screen { offset: 7, bytes: bytes() }, &[b"\x02\x07\x01x"]);
    pinned(JobEvent::CaughtUp, &[b"\x03"]);
    pinned(JobEvent::Ended(Exit::Signal(9)), &[b"\x04\x01\x12"]);
    pinned(JobEvent::Failed(Fault { kind: FaultKind::OutcomeUnknown, message: "m".into() }), &[b"\x05\x02\x01m"]);
}

#[test]
fn input() {
    let size = Size { rows: NonZeroU16::new(24).unwrap(), columns: NonZeroU16::new(80).unwrap() };
    pinned(JobInput::Bytes { offset: 7, bytes: Bytes::from_static(b"x") }, &[b"\0\x07\x01x"]);
    pinned(JobInput::End, &[b"\x01"]);
    pinned(JobInput::Consumed([1, 2]), &[b"\x02\x01\x02"]);
    pinned(JobInput::Resize(size), &[b"\x03\x18\x50"]);
}
