//! A reply, as it arrives and when it is whole.

use std::time::Duration;

use serde_json::Value;

use crate::{Adjustment, Block, Error, Usage};

pub struct Reply {
    pub blocks: Vec<Block>,
    pub stop: Stop,
    pub usage: Usage,
    /// What had to change before the request was accepted.
    pub adjusted: Vec<Adjusted>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    TokenLimit,
    /// With the provider's reason, which may be empty.
    Refused(String),
}

pub struct Adjusted {
    pub adjustment: Adjustment,
    /// What the provider said to the request without it.
    pub refusal: String,
}

pub enum Delta {
    Text(String),
    Reasoning(String),
    /// No token has come yet. The request fails if none comes within `limit`.
    Waiting {
        limit: Duration,
    },
    /// Everything reported so far is void: the request will be sent again after `pause`.
    Retry {
        cause: String,
        pause: Duration,
    },
}

/// Builds a reply from one protocol's events.
pub(crate) trait Assembler: Send {
    fn event(&mut self, event: Value, report: &mut dyn FnMut(Delta)) -> Result<Flow, Error>;
    fn finish(self: Box<Self>, origin: &str) -> Result<Reply, Error>;
}

pub(crate) enum Flow {
    Progress,
    /// Also what opens a reply, since a local server sends that before it has read the prompt.
    Ping,
    Done,
}

impl Reply {
    pub(crate) fn new(blocks: Vec<Block>, stop: Stop, usage: Usage) -> Self {
        Self { blocks, stop, usage, adjusted: Vec::new() }
    }
}
