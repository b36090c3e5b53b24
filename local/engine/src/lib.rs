//! Conversations, turns, tools and their store. Every rule of the product lives here; clients only show it.
//!
//! An [`Engine`] serves one Mework home. Each request brings a [`Context`]: the client's surroundings and the
//! configuration as it is on disk at that moment. [`Engine::open`] or [`Engine::draft`] makes a [`Conversation`],
//! [`Engine::change`] adjusts it, [`Engine::send`] starts a turn in it, and the turn reports [`Event`]s whether or not
//! anyone is listening.
//!
//! This crate knows nothing of HTTP routes or terminals.

// `eprintln!` panics when the log is on a full disk.
#![deny(clippy::print_stderr)]

mod attachments;
mod billing;
mod browse;
mod catalog;
mod claim;
pub mod config;
mod confirmation;
mod context;
mod conversation;
mod delegation;
pub mod desktop;
mod directory;
mod engine;
mod jobs;
mod open;
mod output;
mod phased;
mod presets;
mod preview;
mod projects;
mod prompts;
mod redactor;
mod rules;
mod settings;
mod store;
mod tasks;
mod tools;
mod turn;
mod undo;
mod watch;
mod workspaces;

pub use self::{
    catalog::{manage::show_in_file_manager, watch::CatalogWatch},
    context::Context,
    conversation::{Conversation, events::Subscription, record::Record},
    engine::Engine,
    phased::{control::Decision, task::PhasedTask, transition::PhaseEnd},
    prompts::built_in_wording,
    store::{Repaired, logging_damage, repair, report_damage, reporting_damage},
    turn::Sent,
    watch::Watch,
};
