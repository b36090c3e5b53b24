//! Images, and JSON that holds many of them without having them all in memory.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
};

use bytes::Bytes;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A reference is a hash of the image, in this many hex digits.
pub const REFERENCE_LENGTH: usize = 64;

/// Stands before a reference in a request's body, until the image takes the place of both. It is random so that no
/// message can hold it.
static PLACEHOLDER: LazyLock<String> = LazyLock::new(|| format!("image-{:016x}-", RandomState::new().hash_one(())));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(untagged, expecting = "an image has a media_type, and either base64 or a reference")]
pub enum Image {
    Whole { media_type: String, base64: Arc<str> },
    Stored { media_type: String, reference: String },
}

/// Where stored images are. An error is a message for the user.
pub trait ImageSource: Send + Sync {
    fn base64_length(&self, reference: &str) -> Result<u64, String>;
    fn base64(&self, reference: &str) -> Result<String, String>;
}

/// For JSON that has no stored image.
pub struct NoImages;

impl ImageSource for NoImages {
    fn base64_length(&self, reference: &str) -> Result<u64, String> {
        self.base64(reference).map(|data| data.len() as u64)
    }

    fn base64(&self, reference: &str) -> Result<String, String> {
        Err(format!("there is no image {reference}"))
    }
}

impl Image {
    pub fn media_type(&self) -> &str {
        let (Self::Whole { media_type, .. } | Self::Stored { media_type, .. }) = self;
        media_type
    }

    pub fn reference(&self) -> Option<&str> {
        match self {
            Self::Whole { .. } => None,
            Self::Stored { reference, .. } => Some(reference),
        }
    }

    pub fn base64(&self) -> Option<&str> {
        match self {
            Self::Whole { base64, .. } => Some(base64),
            Self::Stored { .. } => None,
        }
    }

    /// For a request's body, which then goes through [`StreamedJson::of_request`].
    pub(crate) fn data(&self) -> String {
        match self {
            Self::Whole { base64, .. } => base64.to_string(),
            Self::Stored { reference, .. } => format!("{}{reference}", *PLACEHOLDER),
        }
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.data())
    }
}

/// JSON in pieces. Each image is loaded only when the iterator comes to it.
#[derive(Clone)]
pub struct StreamedJson {
    source: Arc<dyn ImageSource>,
    pieces: VecDeque<Piece>,
    length: u64,
}

#[derive(Clone)]
enum Piece {
    Text(Bytes),
    Image { reference: String },
}

impl StreamedJson {
    pub fn new(source: Arc<dyn ImageSource>) -> Self {
        Self { source, pieces: VecDeque::new(), length: 0 }
    }

    pub(crate) fn of_value(value: &serde_json::Value) -> Self {
        let mut json = Self::new(Arc::new(NoImages));
        json.push_text(value.to_string().into());
        json
    }

    pub(crate) fn of_request(body: Bytes, source: Arc<dyn ImageSource>) -> Result<Self, String> {
        let mut json = Self::new(source);
        let mut copied = 0;
        for at in memmem::find_iter(&body, PLACEHOLDER.as_bytes()) {
            let start = at + PLACEHOLDER.len();
            let end = start + memchr::memchr(b'"', &body[start..]).unwrap_or(0);
            json.push_text(body.slice(copied..at));
            json.push_image("", &String::from_utf8_lossy(&body[start..end]))?;
            copied = end;
        }
        json.push_text(body.slice(copied..));
        Ok(json)
    }

    pub fn push_text(&mut self, text: Bytes) {
        if !text.is_empty() {
            self.length += text.len() as u64;
            self.pieces.push_back(Piece::Text(text));
        }
    }

    /// Adds `opening` and the image's base64, or neither if the image is missing.
    pub fn push_image(&mut self, opening: &'static str, reference: &str) -> Result<(), String> {
        self.length += self.source.base64_length(reference)?;
        self.push_text(opening.into());
        self.pieces.push_back(Piece::Image { reference: reference.into() });
        Ok(())
    }

    /// Of all the pieces together, in bytes.
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn is_finished(&self) -> bool {
        self.pieces.is_empty()
    }

    /// All of it, if it has no image to load.
    pub(crate) fn as_text(&self) -> Option<&Bytes> {
        match self.pieces.front() {
            Some(Piece::Text(text)) if self.pieces.len() == 1 => Some(text),
            _ => None,
        }
    }
}

impl Iterator for StreamedJson {
    type Item = Result<Bytes, String>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.pieces.pop_front()? {
            Piece::Text(text) => Ok(text),
            Piece::Image { reference } => self.source.base64(&reference).map(Bytes::from),
        })
    }
}
