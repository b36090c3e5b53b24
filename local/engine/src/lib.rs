//! Conversations, turns, tools and their store. Every rule of the product lives here; clients only show it.
//!
//! An [`Engine`] serves one Mework home. Each request brings a [`Context`]: the client's surroundings and the
//! configuration as it is on disk at that moment. [`Engine::open`] makes or adjusts a [`Conversation`],
//! [`Engine::send`] starts a turn in it, and the turn reports [`Event`]s whether or not anyone is listening.
//!
//! This crate knows nothing of HTTP routes or terminals.

pub mod config;
mod context;
mod conversation;
mod engine;
mod home;
mod jobs;
mod open;
mod prompts;
mod rules;
mod store;
mod tools;
mod turn;
mod words;

pub use self::{
    context::{Context, Surroundings},
    conversation::{
        Conversation, ConversationId, Record, Settings, View, Workspace,
        cards::{Answer, Card, CardId},
        events::{Denial, Ending, Event, Numbered, Subscription, TurnSummary},
        timeline::{CallEntry, CallResult, Entry, Item},
    },
    engine::Engine,
    home::Home,
    jobs::{JobList, MachineJob, MachineRef},
    open::OpenOptions,
    rules::StoredRule,
    turn::TurnOptions,
    words::WrongCall,
};
