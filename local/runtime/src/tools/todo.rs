//! The tool with which a model keeps a list of steps that the user can see.

use futures_util::{FutureExt, future::BoxFuture};
use mework_protocol::{
    timeline::CallResult,
    view::{Todo, TodoStatus},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::turn::call::{
    Halt, Running,
    tool::{Arguments, Group, Tool, action::Action, check_length},
};

const MAX_ITEMS: usize = 100;
const MAX_CHARS: usize = 500;

pub fn tools() -> Vec<Tool> {
    // Hooks don't know it as `TodoWrite`, which a matcher for `Write` would fit.
    vec![Tool::of::<SetTodos>("todo", Group::Agents)]
}

/// Replaces your list of steps, which the user sees. For long work; update it along with other calls.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetTodos {
    todos: Vec<Todo>,
}

impl Arguments for SetTodos {
    fn into_action(self) -> Result<impl Action, String> {
        if self.todos.len() > MAX_ITEMS {
            return Err(format!("the list has at most {MAX_ITEMS} items"));
        }
        self.todos.iter().try_for_each(|todo| check_length("content", &todo.content, 1..=MAX_CHARS))?;
        Ok(self)
    }
}

impl Action for SetTodos {
    fn summary(&self) -> String {
        let done = self.todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        format!("{done} of {} done", self.todos.len())
    }

    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async move {
            let redactor = &running.turn.runtime().redactor;
            let redacted = |todo: &Todo| Todo { content: redactor.redact(&todo.content), status: todo.status };
            running.turn.conversation().state().set_todos(self.todos.iter().map(redacted).collect())?;
            Ok(CallResult::ok(format!("Saved: {}.", self.summary())))
        }
        .boxed()
    }
}
