//! The built-in tools. A family's module has all of it: the types of its arguments, from which the schemas and the
//! descriptions come; when each tool is on offer and what it needs approval for; and the actions that run a call and
//! recover one. A new family takes its own module, and a line in the engine's table.

pub mod agents;
pub mod ask;
pub mod direct;
pub mod documents;
pub mod files;
pub mod lsp;
pub mod mcp;
pub mod plan;
pub mod preview;
pub mod search;
pub mod served;
pub mod shell;
pub mod skill;
pub mod tasks;
pub mod todo;
pub mod web;
