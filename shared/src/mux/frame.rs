//! The seven frames. Each is a kind byte and two little-endian `u32`s: a stream and a value.
//!
//! | Kind | Frame | Value |
//! |---|---|---|
//! | 1 | open a stream | |
//! | 2 | part of a message | length of the payload that follows, at most [`MAX_PAYLOAD`] |
//! | 3 | last part of a message | the same |
//! | 4 | credit | bytes that the peer may send on top of what it had |
//! | 5 | close a stream, both ways | |
//! | 6, 7 | ping, pong | a number that the pong repeats |

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

use super::Error;

pub const MAX_PAYLOAD: usize = 32 * 1024;
const HEADER: usize = 9;

pub type StreamId = u32;

#[derive(Debug, PartialEq, Eq)]
pub enum Frame {
    Open(StreamId),
    Data(StreamId, Part),
    Credit(StreamId, u32),
    Close(StreamId),
    Ping(u32),
    Pong(u32),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    pub bytes: Bytes,
    pub last: bool,
}

impl Part {
    /// The credit that this part uses. The surcharge stops empty parts from filling memory for free.
    pub fn cost(&self) -> usize {
        self.bytes.len() + 64
    }
}

pub struct Codec;

impl Encoder<Frame> for Codec {
    type Error = Error;

    fn encode(&mut self, frame: Frame, out: &mut BytesMut) -> Result<(), Error> {
        let (kind, stream, value, payload) = match frame {
            Frame::Open(stream) => (1, stream, 0, Bytes::new()),
            Frame::Data(stream, Part { bytes, last }) => (2 + u8::from(last), stream, bytes.len() as u32, bytes),
            Frame::Credit(stream, bytes) => (4, stream, bytes, Bytes::new()),
            Frame::Close(stream) => (5, stream, 0, Bytes::new()),
            Frame::Ping(number) => (6, 0, number, Bytes::new()),
            Frame::Pong(number) => (7, 0, number, Bytes::new()),
        };
        out.put_u8(kind);
        out.put_u32_le(stream);
        out.put_u32_le(value);
        out.put_slice(&payload);
        Ok(())
    }
}

impl Decoder for Codec {
    type Item = Frame;
    type Error = Error;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, Error> {
        let Some(mut header) = input.get(..HEADER) else { return Ok(None) };
        let (kind, stream, value) = (header.get_u8(), header.get_u32_le(), header.get_u32_le());
        let length = if matches!(kind, 2 | 3) { value as usize } else { 0 };
        if length > MAX_PAYLOAD {
            return Err(Error::Violation(format!("a frame of {length} bytes")));
        }
        if input.len() < HEADER + length {
            return Ok(None);
        }
        let frame = match kind {
            1 => Frame::Open(stream),
            // Copied out, so that a small part left unread doesn't pin the whole read buffer.
            2 | 3 => Frame::Data(stream, Part { bytes: input[HEADER..][..length].to_vec().into(), last: kind == 3 }),
            4 => Frame::Credit(stream, value),
            5 => Frame::Close(stream),
            6 => Frame::Ping(value),
            7 => Frame::Pong(value),
            _ => return Err(Error::Violation(format!("a frame of unknown kind {kind}"))),
        };
        input.advance(HEADER + length);
        Ok(Some(frame))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_keep_their_bytes() {
        let part = |last| Part { bytes: Bytes::from_static(b"hi"), last };
        let golden = || {
            [
                (Frame::Open(1), &b"\x01\x01\0\0\0\0\0\0\0"[..]),
                (Frame::Data(1, part(false)), b"\x02\x01\0\0\0\x02\0\0\0hi"),
                (Frame::Data(1, part(true)), b"\x03\x01\0\0\0\x02\0\0\0hi"),
                (Frame::Credit(2, 256), b"\x04\x02\0\0\0\0\x01\0\0"),
                (Frame::Close(2), b"\x05\x02\0\0\0\0\0\0\0"),
                (Frame::Ping(9), b"\x06\0\0\0\0\x09\0\0\0"),
                (Frame::Pong(9), b"\x07\0\0\0\0\x09\0\0\0"),
            ]
        };
        for ((frame, bytes), (again, _)) in golden().into_iter().zip(golden()) {
            let mut out = BytesMut::new();
            Codec.encode(frame, &mut out).unwrap();
            assert_eq!(out, bytes);
            assert_eq!(Codec.decode(&mut out).unwrap(), Some(again));
        }
    }
}
