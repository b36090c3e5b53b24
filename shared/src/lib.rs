//! What Mework's controller and its agent agree on.
//!
//! - [`mux`] turns one byte pipe into many streams of messages, each with its own credit.
//! - [`wire`] holds those messages. The controller opens a stream with a [`wire::Call`]; the agent only answers.
//! - [`Tape`] is a byte stream addressed by offset, which is what lets either side resume after a cut.
//!
//! This crate knows neither side.

pub mod archive;
mod id;
mod lines;
pub mod log;
pub mod mux;
pub mod network;
mod path;
mod path_glob;
mod tape;
pub mod wire;
pub mod words;

pub use id::{BadId, Epoch, Id, RequestId, Ticket};
pub use path::HostPath;
pub use path_glob::PathGlob;
pub use tape::Tape;

/// The line that a host prints before it speaks the protocol. Whatever comes earlier is a banner or rc-file noise.
pub fn marker(link: Id) -> String {
    format!("mework:{link}:")
}

/// An I/O error's words, without its number.
pub fn io_cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split_once(" (os error").map_or(&*text, |(words, _)| words).to_owned()
}
