//! The model's own list of steps.

use anyhow::Result;
use mework_protocol::view::{Todo, TodoStatus};
use mework_store::part::Part;
use serde::{Deserialize, Serialize};

use super::State;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Todos(Vec<Todo>);

impl Part for Todos {
    const KIND: &'static str = "todos";
}

impl State {
    pub fn todos(&self) -> &[Todo] {
        self.todos.as_ref().map_or(&[], |todos| &todos.0)
    }

    pub fn set_todos(&mut self, list: Vec<Todo>) -> Result<()> {
        let todos = Todos(list);
        self.save(&todos)?;
        self.todos = Some(todos);
        self.announce();
        Ok(())
    }

    /// For a model that has not seen them.
    pub(super) fn todo_lines(&self) -> String {
        let line = |Todo { content, status }: &Todo| match status {
            TodoStatus::Pending => format!("- pending: {content}"),
            TodoStatus::InProgress => format!("- in_progress: {content}"),
            TodoStatus::Completed => format!("- completed: {content}"),
        };
        self.todos().iter().map(line).collect::<Vec<_>>().join("\n")
    }
}
