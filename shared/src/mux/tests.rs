use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tokio::io::{DuplexStream, duplex, split};
use tokio_util::codec::Encoder;

use super::{
    frame::{Codec, Frame, MAX_PAYLOAD, Part},
    *,
};
use crate::wire::{Channel, Done, Exit, Fault, JobEvent, Outcome};

fn client_and_raw_peer() -> (Client, DuplexStream) {
    let (near, far) = duplex(64 * 1024);
    let (reader, writer) = split(near);
    (Client::start(reader, writer), far)
}

fn pair() -> (Client, Server) {
    let (client, far) = client_and_raw_peer();
    let (reader, writer) = split(far);
    (client, Server::start(reader, writer))
}

fn bytes_of(frames: impl IntoIterator<Item = Frame>) -> BytesMut {
    let mut out = BytesMut::new();
    frames.into_iter().for_each(|frame| Codec.encode(frame, &mut out).unwrap());
    out
}

#[tokio::test]
async fn a_message_larger_than_the_window_arrives_whole_before_the_close() {
    let (client, mut server) = pair();
    let message: Bytes = (0..3_000_000u32).map(|n| n as u8).collect();
    let mut sender = client.open().unwrap().sender;
    let sent = message.clone();
    tokio::spawn(async move { sender.send_encoded(sent).await });

    let mut accepted = server.accept().await.unwrap();
    assert_eq!(accepted.receiver.recv_encoded().await.unwrap(), message);
    assert_eq!(accepted.receiver.recv_encoded().await, Err(Error::Closed));
}

#[tokio::test(start_paused = true)]
async fn an_unread_flood_stalls_only_its_own_stream() {
    let (client, mut server) = pair();
    let _unread = client.open().unwrap();
    let mut flood = server.accept().await.unwrap();
    let flooding = tokio::spawn(async move { while flood.sender.send_encoded(vec![0; 9_000].into()).await.is_ok() {} });
    tokio::time::sleep(Duration::from_secs(60)).await;

    let mut other = client.open().unwrap();
    other.sender.send(&"still here").await.unwrap();
    assert_eq!(server.accept().await.unwrap().receiver.recv::<String>().await.unwrap(), "still here");
    assert!(!flooding.is_finished());
}

#[tokio::test(start_paused = true)]
async fn silence_ends_the_link_after_fifteen_seconds() {
    let (client, _silent) = client_and_raw_peer();
    let started = tokio::time::Instant::now();
    assert_eq!(client.failed().await, Error::Lost("no answer for 15 s".into()));
    assert_eq!(started.elapsed().as_secs(), 15);
}

#[tokio::test]
async fn a_host_can_neither_call_the_controller_nor_overdraw_its_credit() {
    let part = || Part { bytes: vec![0; MAX_PAYLOAD].into(), last: false };
    let cases = [
        (bytes_of([Frame::Open(7)]), "a call to the controller"),
        (bytes_of((0..5).map(|_| Frame::Data(1, part()))), "data beyond its credit"),
        (bytes_of([Frame::Credit(1, u32::MAX)]), "more credit than any window"),
        (BytesMut::from(&b"\x03\x01\0\0\0\xff\xff\xff\xff"[..]), "a frame of 4294967295 bytes"),
    ];
    for (bytes, violation) in cases {
        let (client, mut host) = client_and_raw_peer();
        let _stream = client.open().unwrap();
        let _ = host.write_all(&bytes).await;
        assert_eq!(client.failed().await, Error::Violation(violation.into()));
    }
}

#[tokio::test]
async fn a_message_without_end_is_refused_at_the_limit() {
    let (client, mut host) = client_and_raw_peer();
    let mut stream = client.open().unwrap();
    let part = bytes_of([Frame::Data(1, Part { bytes: vec![0; MAX_PAYLOAD].into(), last: false })]);
    let endless = async {
        loop {
            host.write_all(&part).await.unwrap();
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        biased;
        result = stream.receiver.recv_encoded() => assert!(result.unwrap_err().to_string().contains("a message of over")),
        () = endless => unreachable!(),
    }
}

#[test]
fn fuzzed_traffic_always_ends_in_an_error() {
    let message = |stream, bytes: Vec<u8>| Frame::Data(stream, Part { bytes: bytes.into(), last: true });
    let done = |outcome| {
        message(1, encode(&Done { warnings: Vec::new(), outcome, changed: Vec::new(), changed_by_command: Vec::new() }))
    };
    let output = JobEvent::Output { channel: Channel::Stdout, offset: 7, bytes: "text".into() };
    let samples = [
        bytes_of([Frame::Pong(1), Frame::Credit(1, 500), done(Ok(Outcome::Saved("/a".into()))), Frame::Close(1)]),
        bytes_of([
            Frame::Ping(9),
            Frame::Data(1, Part { bytes: Bytes::new(), last: false }),
            done(Err(Fault::failed("no"))),
        ]),
        bytes_of([message(2, encode(&output)), message(2, encode(&JobEvent::Ended(Exit::Code(1))))]),
    ];
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    mework_fuzz::fuzz(&samples, |bytes| {
        runtime.block_on(async {
            let (client, mut host) = client_and_raw_peer();
            let (mut work, mut job) = (client.open().unwrap(), client.open().unwrap());
            let _ = host.write_all(bytes).await.and(host.shutdown().await);
            while work.receiver.recv::<Done>().await.is_ok() {}
            while job.receiver.recv::<JobEvent>().await.is_ok() {}
            assert!(matches!(client.failed().await, Error::Lost(_) | Error::Violation(_)));
        })
    });
}
