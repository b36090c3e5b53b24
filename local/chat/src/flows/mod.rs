//! Everything that waits, for the controller or for the user. Each flow ends with an [`Effect`] for the loop.

pub mod cards;
pub mod clipboard;
pub mod commands;
pub mod enter;
pub mod external_editor;
mod help;
pub mod mode;
pub mod open;
mod project;
pub mod rewind;
mod set_up;
pub mod whole_transcript;

use mework_protocol::{
    address::Address,
    requests::Attachment,
    view::{Overview, View},
    workspace::Workspace,
};

pub enum Effect {
    Nothing,
    MoveTo {
        view: Box<View>,
        arrival: Arrival,
    },
    /// With none, those that wait are forgotten.
    Attach(Vec<Attachment>),
    /// A message has gone, with the files that waited.
    Sent,
    /// A program that takes the terminal.
    Run(std::process::Command),
    Leave,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    WithHistory,
    /// The history is that of the conversation before, and so is on the screen.
    WithoutHistory,
    OnAClearScreen,
}

impl Effect {
    fn move_to(view: View, arrival: Arrival) -> Self {
        Self::MoveTo { view: Box::new(view), arrival }
    }
}

pub fn id_of(overview: &Overview) -> String {
    overview.record.id.to_string()
}

fn address_of(workspace: &Workspace) -> String {
    Address { machine: workspace.host.clone(), path: workspace.path.clone() }.to_string()
}

/// `~/project`
pub fn folder_of(workspace: &Workspace) -> String {
    match workspace.path.as_str().strip_prefix(workspace.home.as_str()) {
        Some(rest) if rest.is_empty() || rest.starts_with(['/', '\\']) => format!("~{rest}"),
        _ => workspace.path.to_string(),
    }
}
