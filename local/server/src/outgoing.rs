//! An update as it is sent. Its images are loaded one at a time, so a client costs little however many it asks for.

use std::sync::Arc;

use anyhow::{Error, Result};
use axum::{
    body::Body,
    http::header::{CONTENT_LENGTH, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{SinkExt, stream::SplitSink};
use mework_engine::Engine;
use mework_models::{ImageSource, StreamedJson};
use mework_protocol::api::{BASE64_OPENING, Request, Update, references_in};
use mework_store::report::report_damage;
use tokio_tungstenite::tungstenite::{
    Message,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

use crate::websocket::WebSocket;

/// How a client wants stored images.
pub enum ImageForm {
    References,
    Whole(Arc<dyn ImageSource>),
}

pub enum Outgoing {
    Plain(Message),
    WithImages(StreamedJson),
}

impl ImageForm {
    pub fn wanted_by(request: &Request, engine: &Engine) -> Self {
        if request.sender.image_references { Self::References } else { Self::Whole(engine.runtime.store.clone()) }
    }

    pub fn encode(&self, update: &Update) -> Outgoing {
        let text = serde_json::to_string(update).expect("updates have string keys");
        match self {
            Self::Whole(source) if references_in(&text).next().is_some() => {
                Outgoing::WithImages(with_whole_images(&text, source))
            }
            _ => Outgoing::Plain(Message::text(text)),
        }
    }
}

fn with_whole_images(text: &str, source: &Arc<dyn ImageSource>) -> StreamedJson {
    let mut json = StreamedJson::new(source.clone());
    let mut copied = 0;
    for found in references_in(text) {
        json.push_text(Bytes::copy_from_slice(&text.as_bytes()[copied..found.place.start]));
        copied = match json.push_image(BASE64_OPENING, found.reference) {
            Ok(()) => found.place.end,
            // The reference stays, so that the rest of the conversation can still be read.
            Err(why) => {
                report_damage(why);
                found.place.start
            }
        };
    }
    json.push_text(Bytes::copy_from_slice(&text.as_bytes()[copied..]));
    json
}

impl Outgoing {
    /// It does not flush. After an error the message may be unfinished, and the socket must be closed.
    pub async fn feed_to(self, sink: &mut SplitSink<WebSocket, Message>) -> Result<()> {
        let mut json = match self {
            Self::Plain(message) => return Ok(sink.feed(message).await?),
            Self::WithImages(json) => json,
        };
        let mut kind = Data::Text;
        while let Some(piece) = json.next() {
            let piece = piece.inspect_err(|why| report_damage(why)).map_err(Error::msg)?;
            sink.send(Message::Frame(Frame::message(piece, OpCode::Data(kind), json.is_finished()))).await?;
            kind = Data::Continue;
        }
        Ok(())
    }
}

impl IntoResponse for Outgoing {
    fn into_response(self) -> Response {
        let content_type = [(CONTENT_TYPE, "application/json")];
        match self {
            Self::Plain(message) => (content_type, message.into_data()).into_response(),
            Self::WithImages(json) => {
                let length = [(CONTENT_LENGTH, json.length())];
                let pieces = json.map(|piece| piece.inspect_err(|why| report_damage(why)));
                (content_type, length, Body::from_stream(futures_util::stream::iter(pieces))).into_response()
            }
        }
    }
}
