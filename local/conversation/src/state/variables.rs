//! What is known of the variables that commands have exported in each workspace. The host has their values.

use anyhow::Result;
use mework_protocol::workspace::Workspace;
use mework_shared::Id;
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

use super::State;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShellVariables {
    workspace: String,
    /// By which the host finds them.
    pub id: Option<Id>,
    /// As [`mework_shared::wire::Exported`] has them.
    pub shown: Vec<String>,
    /// Those that a card has shown, on a command that the user then allowed.
    pub seen: Vec<String>,
}

impl Part for ShellVariables {
    const KIND: &'static str = "shell_variables";

    fn key(&self) -> String {
        self.workspace.clone()
    }
}

impl State {
    pub fn shell_variables(&self, workspace: &Workspace) -> ShellVariables {
        let workspace = format!("{} {}", workspace.key, workspace.path);
        let known = self.variables.iter().find(|known| known.workspace == workspace);
        known.cloned().unwrap_or(ShellVariables { workspace, ..ShellVariables::default() })
    }

    pub fn set_shell_variables(&mut self, workspace: &Workspace, id: Option<Id>, shown: Vec<String>) -> Result<()> {
        let before = self.shell_variables(workspace);
        if before.id == id {
            return Ok(());
        }
        // A value that is not shown whole may have changed.
        let mut seen = before.seen.clone();
        seen.retain(|line| shown.contains(line) && !line.ends_with('…'));
        self.put_shell_variables(ShellVariables { id, shown, seen, ..before })
    }

    /// For those that the user's own hook has set, which no card need show.
    pub fn set_trusted_variables(&mut self, workspace: &Workspace, id: Option<Id>, shown: Vec<String>) -> Result<()> {
        self.put_shell_variables(ShellVariables { id, seen: shown.clone(), shown, ..self.shell_variables(workspace) })
    }

    /// `id` is what they were when the card came up.
    pub fn note_variables_seen(&mut self, workspace: &Workspace, id: Option<Id>) -> Result<()> {
        let now = self.shell_variables(workspace);
        if now.id != id {
            return Ok(());
        }
        self.put_shell_variables(ShellVariables { seen: now.shown.clone(), ..now })
    }

    fn put_shell_variables(&mut self, variables: ShellVariables) -> Result<()> {
        self.save(&variables)?;
        self.variables.retain(|known| known.workspace != variables.workspace);
        self.variables.push(variables);
        Ok(())
    }
}
