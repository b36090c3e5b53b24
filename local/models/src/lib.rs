//! Model providers' protocols, as one stream of events.
//!
//! A [`Request`] is a conversation in no provider's terms. [`Client::complete`] writes it in the [`Protocol`] of an
//! [`Endpoint`], reports [`Delta`]s as they come, retries what is worth retrying, and returns the whole [`Reply`].
//! The same request always gives the same bytes, which is what keeps a provider's cache warm.
//!
//! What sets one provider apart from another is data: a row in [`vendors`], and a set of [`Adjustment`]s.
//!
//! This crate knows nothing of hosts or of what tools mean.

mod adjustment;
mod anthropic;
mod bedrock;
mod chat;
mod client;
mod endpoint;
mod error;
mod http;
mod image;
mod json;
pub mod known;
mod limits;
mod message;
mod model;
mod ollama;
mod outgoing;
mod reply;
mod responses;
mod stream;
pub mod vendors;
mod web;

pub use self::{
    adjustment::Adjustment,
    client::Client,
    endpoint::{Auth, AuthScheme, AwsKeys, Cloud, CloudLogin, Endpoint, Network, Protocol, Route, without_key},
    error::{Error, ErrorKind, ImageFault},
    image::{Image, ImageSource, NoImages, REFERENCE_LENGTH, StreamedJson},
    limits::Limits,
    message::*,
    model::{Effort, Model, Price, Usage},
    reply::{Adjusted, Delta, Reply, Stop},
    web::{WebAnswer, WebUse},
};
