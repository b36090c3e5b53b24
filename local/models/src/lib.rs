//! Model providers' protocols, as one stream of events.
//!
//! A [`Request`] is a conversation in no provider's terms. [`Client::complete`] writes it in the [`Protocol`] of an
//! [`Endpoint`], reports [`Delta`]s as they come, retries what is worth retrying, and returns the whole [`Reply`].
//! The same request always gives the same bytes, which is what keeps a provider's cache warm.
//!
//! This crate knows nothing of hosts or of what tools mean.

mod anthropic;
mod chat;
mod client;
mod error;
mod image;
pub mod known;
mod message;
mod model;
mod responses;
mod stream;
mod web;

pub use self::{
    client::{Client, Delta, Endpoint, Protocol, without_key},
    error::{Error, ErrorKind},
    image::{Image, ImageSource, REFERENCE_LENGTH, StreamedJson},
    message::*,
    model::{Effort, Model, Price, Usage},
    web::{WebAnswer, WebUse},
};
