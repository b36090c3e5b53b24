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
mod home;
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
pub mod words;
mod workspaces;

pub use mework_mcp::Report;

pub use self::{
    attachments::{Attachment, MAX_ATTACHMENT_BYTES},
    billing::{Cost, Costs, Spent},
    browse::{FileShown, FileVersion, Folder, OpenedFile},
    catalog::{
        Among, Kind, Status,
        import::{Import, ImportItem},
        listing::{CatalogEntry, Section},
        manage::LevelFolder,
        watch::CatalogWatch,
    },
    confirmation::{Concern, Unconfirmed},
    context::{Context, Surroundings},
    conversation::{
        Conversation,
        cards::{Answer, Approval, Asks, Card, CardId},
        changes::{MachineChanges, TurnChanges},
        edit::Edit,
        events::{Denial, Ending, Event, Numbered, Subscription, TurnSummary},
        head::PassageMark,
        queue::QueueId,
        record::{ConversationId, Record},
        tasks::{BackgroundKind, StepView},
        timeline::{CallEntry, CallResult, Entry, HookEntry, HookOutcome, Item, Topic},
        view::{BackgroundView, Cache, ContextUse, Overview, QueuedMessage, View},
        written::Written,
    },
    delegation::Parent,
    directory::{Directory, Listed, ListedActivity},
    engine::Engine,
    home::Home,
    jobs::{JobList, MachineJob, MachineRef},
    open::OpenOptions,
    output::OutputOf,
    phased::{
        artifacts::ArtifactFile,
        control::Decision,
        dispatch::{Dispatch, Dispatched},
        inbox::InboxMessage,
        phase::Phase,
        phase_work::PhaseWork,
        site::Site,
        task::{Language, PhasedState, PhasedTask, PhasedTaskId, Priority, Run},
        transition::PhaseEnd,
        view::{Board, PhasedDetails, PhasedStatus, Waiting, WaitsFor},
        worker::{Worker, WorkerChange},
    },
    presets::{Preset, PresetChange, PresetSource, PresetView, TemplateEdit},
    projects::{DraftFrom, Project, ProjectId},
    prompts::built_in_wording,
    rules::StoredRule,
    settings::{
        Backend, Key, Memory, Panel, Role, Settings,
        change::{Change, Changed},
        lock::Mark,
        rows::Row,
    },
    store::{Repaired, logging_damage, repair, report_damage, reporting_damage},
    tools::{
        ask::{Choice, Question},
        served::{Offer, OfferedTool},
    },
    turn::{Message, Sent, TurnOptions},
    undo::{FileDoubt, FileReport, MachineFiles, OnConflict, Which, WhichUndo},
    watch::Watch,
    words::WrongCall,
    workspaces::Workspace,
};
