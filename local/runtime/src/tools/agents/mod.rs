//! The tools that start a subagent, a workflow or a fork, and those with which a subagent reports.

mod run;

use futures_util::{FutureExt, future::BoxFuture};
use mework_approvals::Access;
use mework_conversation::known_tools::STRUCTURED_OUTPUT;
use mework_protocol::timeline::CallResult;
use mework_script::MAX_SOURCE_BYTES;
use mework_shared::Ticket;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    delegation::{child::Assignment, schema},
    turn::call::{
        Halt, Running,
        tool::{Arguments, Family, Group, Tool, action::Action, check_length},
    },
};

const MAX_NAME_CHARS: usize = 64;
const MAX_PROMPT_CHARS: usize = 32_768;
const MAX_ARGS_BYTES: usize = 1024 * 1024;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<Spawn>("agent_spawn", Group::Agents).needing(Access::Delegates).starting_subagents(),
        Tool::of::<Workflow>("workflow", Group::Agents)
            .needing(Access::Beyond("sets many subagents to work"))
            .starting_subagents()
            .in_a_workspace()
            .deferred_as(Family { name: "workflow", about: "a script that sets many subagents to work" }),
        Tool::of::<Fork>("fork", Group::Agents)
            .needing(Access::Confirmed("starts a separate conversation"))
            .deferred_as(Family { name: "fork", about: "offer the user a separate conversation for a side task" })
            .offered_while("the conversation is no fork", |now| !now.is_forked),
    ]
}

pub fn tools_of_a_subagent() -> Vec<Tool> {
    let tools = [
        Tool::of::<Progress>("report_progress", Group::Subagent),
        Tool::of::<Output>(STRUCTURED_OUTPUT, Group::Subagent),
    ];
    tools.map(|tool| tool.offered_while("the conversation is a subagent's", |now| now.is_a_subagent)).into()
}

#[derive(Clone, Debug)]
pub enum AgentAction {
    Spawn(Assignment),
    Workflow(Workflow),
    Fork(String),
    Progress(String),
    Output(Map<String, Value>),
}

impl Action for AgentAction {
    fn run<'a>(&'a self, running: &'a Running<'_>) -> BoxFuture<'a, Result<CallResult, Halt>> {
        run::delegate(running, self).boxed()
    }

    fn recover<'a>(&'a self, running: &'a Running<'_>, ticket: Ticket) -> BoxFuture<'a, Result<CallResult, Halt>> {
        async move { running.recall_task(ticket) }.boxed()
    }

    fn summary(&self) -> String {
        match self {
            Self::Spawn(Assignment { name, role: Some(role), prompt, .. }) => format!("{name} ({role}): {prompt}"),
            Self::Spawn(Assignment { name, prompt, .. }) => format!("{name}: {prompt}"),
            Self::Workflow(Workflow { name: text, .. }) | Self::Fork(text) | Self::Progress(text) => text.clone(),
            Self::Output(result) => Value::from(result.clone()).to_string(),
        }
    }
}

/// Starts a subagent, and returns at once. It works in a context of its own, in the same workspaces, and runs once: it
/// takes no messages and can't ask the user. Use it for work that can go on beside yours, or whose details you don't
/// need. Up to 8 run at a time.
///
/// You are told its result when it ends. If your answer needs that, wait for it with task_wait.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spawn {
    /// Its address as a task: a letter, then letters, digits, - and _. A name can be used only once.
    name: String,
    /// All that it needs to know: the goal, the places, the limits, and what to report.
    prompt: String,
    /// One of the agent roles.
    agent_type: Option<String>,
    /// `conversation` gives it a copy of this history, which is refused while a role is required. Default: none.
    context: Option<Context>,
    /// The JSON Schema of an object. Its result is then such an object, in place of text.
    schema: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Context {
    None,
    Conversation,
}

impl Arguments for Spawn {
    fn into_action(self) -> Result<impl Action, String> {
        let Self { name, prompt, agent_type: role, context, schema } = self;
        let is_plain =
            name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
        if !is_plain {
            return Err("name is a letter, then letters, digits, - and _".into());
        }
        check_length("name", &name, 1..=MAX_NAME_CHARS)?;
        check_length("prompt", &prompt, 1..=MAX_PROMPT_CHARS)?;
        schema.iter().try_for_each(schema::check)?;
        let has_history = context == Some(Context::Conversation);
        Ok(AgentAction::Spawn(Assignment { name, prompt, role, has_history, schema }))
    }
}

/// Runs JavaScript that sets many subagents to work, and returns at once. Use it where loops or stages decide what is
/// done next; for a few subagents, use agent_spawn. You are told what the script returns.
///
/// The script is the body of an async function. It has no imports, files, network, clock or random numbers, only:
///
/// - `await agent(prompt, {agent_type, schema, isolation})`: one step, done by a subagent that knows only `prompt`. It
/// gives its last message, or with `schema` (the JSON Schema of an object) such an object, and throws if the step fails.
/// With `isolation: "worktree"` it works in a Git worktree of the workspace's last commit, which is kept only if Git
/// sees changes there. 8 steps run at a time.
///
/// - `await parallel([() => agent(…), …])` gives the results in order.
///
/// - `await pipeline(items, ...stages)` takes each item through each `(previous, item, index) => …` on its own.
///
/// - `phase(title)` and `log(text)` tell the user how it goes.
///
/// - `args`, and `budget.total`, `budget.spent()` and `budget.remaining()` in US dollars.
///
/// It gets 1000 steps and 30 minutes. Steps that are still running when it returns are cancelled.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(clippy::doc_lazy_continuation, reason = "an indented line would reach the model with its indent")]
pub struct Workflow {
    /// A few words for the user.
    pub name: String,
    pub script: String,
    /// What the script sees as `args`. Default: those of the run that is resumed.
    #[serde(default)]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub args: Value,
    /// An earlier run, such as `workflow:1`. Its finished steps are not done again, up to the first that failed or
    /// that the script now asks for differently.
    pub resume_run_id: Option<String>,
}

impl Arguments for Workflow {
    fn into_action(self) -> Result<impl Action, String> {
        check_length("name", &self.name, 1..=200)?;
        if self.script.len() > MAX_SOURCE_BYTES || self.args.to_string().len() > MAX_ARGS_BYTES {
            return Err(format!(
                "script has at most {} KiB, and args {} KiB",
                MAX_SOURCE_BYTES >> 10,
                MAX_ARGS_BYTES >> 10
            ));
        }
        Ok(AgentAction::Workflow(self))
    }
}

/// Offers the user a separate conversation for a side matter that you have noticed, and returns at once. If they
/// accept, it starts with your settings and only this prompt. You hear neither the decision nor the result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fork {
    /// Its first message, which must stand on its own.
    prompt: String,
}

impl Arguments for Fork {
    fn into_action(self) -> Result<impl Action, String> {
        check_length("prompt", &self.prompt, 1..=MAX_PROMPT_CHARS)?;
        Ok(AgentAction::Fork(self.prompt))
    }
}

/// Tells the user and the agent that started you how your work is going. Call it at the milestones of a long task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Progress {
    /// One short line.
    text: String,
}

impl Arguments for Progress {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(AgentAction::Progress(self.text))
    }
}

/// Gives your result, and ends your work. Call it once, last.
#[derive(Deserialize, JsonSchema)]
pub struct Output {
    #[serde(flatten)]
    result: Map<String, Value>,
}

impl Arguments for Output {
    fn into_action(self) -> Result<impl Action, String> {
        Ok(AgentAction::Output(self.result))
    }
}
