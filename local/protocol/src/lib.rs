//! What the controller and its clients say to each other: [`api`] has the commands, and the other modules the types of
//! their fields, answers and events.
//!
//! This crate holds no rules, and reaches no host and no database.

pub mod address;
pub mod api;
pub mod attached;
pub mod board;
pub mod cards;
pub mod catalog;
pub mod confirmation;
pub mod conversation;
pub mod costs;
pub mod endpoint;
pub mod events;
pub mod files;
pub mod git;
pub mod home;
pub mod ids;
pub mod loan;
pub mod machines;
pub mod moves;
pub mod phased;
pub mod presets;
pub mod problem;
pub mod projects;
pub mod providers;
pub mod requests;
pub mod rules;
pub mod search;
pub mod set_up;
pub mod settings;
pub mod surroundings;
pub mod timeline;
pub mod undo;
pub mod view;
pub mod words;
pub mod workspace;
pub mod worktree;
pub mod written;
