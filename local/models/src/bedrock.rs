//! What Amazon Bedrock adds: signed requests, and replies in AWS's binary frames.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4,
};
use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt, stream};
use reqwest::{Method, Url};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    AwsKeys, Error, ErrorKind, StreamedJson,
    json::text,
    stream::{Events, malformed},
};

pub const STREAM_TYPE: &str = "application/vnd.amazon.eventstream";

/// The headers of SigV4.
pub fn signature(
    keys: &AwsKeys,
    region: &str,
    method: &Method,
    url: &Url,
    body: Option<&StreamedJson>,
) -> Result<Vec<(String, String)>, Error> {
    let mut hasher = Sha256::new();
    for piece in body.cloned().into_iter().flatten() {
        hasher.update(piece.map_err(|why| ErrorKind::Unusable.because(why))?);
    }
    let hash: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();

    let failed = |why: &dyn std::fmt::Display| ErrorKind::Unusable.because(format!("can't sign the request: {why}"));
    let AwsKeys { access_key_id, secret_access_key, session_token } = keys.clone();
    let identity = Credentials::new(access_key_id, secret_access_key, session_token, None, "mework").into();
    let parameters = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("bedrock")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()
        .map_err(|error| failed(&error))?;
    let request = SignableRequest::new(method.as_str(), url.as_str(), [].into_iter(), SignableBody::Precomputed(hash));
    let signed = request.and_then(|request| sign(request, &parameters.into())).map_err(|error| failed(&error))?;
    Ok(signed.output().headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

pub fn events(bytes: impl Stream<Item = Result<Bytes, Error>> + Send + 'static) -> Events {
    let mut frames = Frames::default();
    let of_chunk = move |chunk| match chunk {
        Ok(chunk) => stream::iter(frames.take(chunk)),
        Err(error) => stream::iter(vec![Err(error)]),
    };
    bytes.flat_map(of_chunk).boxed()
}

#[derive(Default)]
struct Frames {
    decoder: MessageFrameDecoder,
    unread: BytesMut,
}

impl Frames {
    /// The events that this chunk completes.
    fn take(&mut self, chunk: Bytes) -> Vec<Result<String, Error>> {
        self.unread.extend_from_slice(&chunk);
        let mut events = Vec::new();
        loop {
            match self.decoder.decode_frame(&mut self.unread) {
                Ok(DecodedFrame::Complete(frame)) => {
                    let fault = frame.headers().iter().find(|header| header.name().as_str() == ":exception-type");
                    let fault = fault.and_then(|header| header.value().as_string().ok());
                    events.push(event(fault.map(|name| name.as_str()), frame.payload()));
                }
                Ok(DecodedFrame::Incomplete) => return events,
                Err(_) => {
                    events.push(Err(malformed()));
                    return events;
                }
            }
        }
    }
}

fn event(fault: Option<&str>, payload: &[u8]) -> Result<String, Error> {
    let payload: Value = serde_json::from_slice(payload).map_err(|_| malformed())?;
    if let Some(fault) = fault {
        let kind = if fault == "validationException" { "invalid_request_error" } else { fault };
        return Ok(json!({"error": {"type": kind, "message": payload["message"]}}).to_string());
    }
    let data = BASE64_STANDARD.decode(text(&payload["bytes"])).map_err(|_| malformed())?;
    String::from_utf8(data).map_err(|_| malformed())
}
