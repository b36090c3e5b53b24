//! Failures that have a code, so that each client can word them and offer its own remedy.
//!
//! The wording here is the command line's. No other message names a command for something that the page can do too.

use serde::{Deserialize, Deserializer, Serialize};
use ts_rs::TS;

use crate::{
    ids::{ConversationId, PhasedTaskId, QueueId},
    words::{dollars, list},
};

/// A conversation stores that of its last failed turn, so a code keeps its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS, thiserror::Error)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Problem {
    #[error("{machine}: {cause}")]
    Unreachable { machine: String, cause: String },
    #[error("{machine}: {cause}")]
    LoginRefused { machine: String, cause: String },
    #[error("{machine} needs a login; run `mework connect` on it at a terminal")]
    NeedsLogin { machine: String },

    #[error(
        "no model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or another vendor's key, add a provider with \
         `mework provider add`, or name a model with --model PROVIDER/MODEL"
    )]
    NoModel,
    #[error("{provider} needs an API key, and {place} is not set; set it, or run `mework provider login {provider}`")]
    NoKey { provider: String, place: String },
    #[error("the keyring has no key for {provider}; run `mework provider login {provider}`")]
    NoKeyInKeyring { provider: String },
    #[error(
        "this machine has no keyring; use api_key_env or api_key_command under [providers.{provider}] in config.toml"
    )]
    NoKeyring { provider: String },
    #[error("{provider} needs its address; set {variable}, or run `mework provider add {provider} --base-url URL`")]
    NoAddress { provider: String, variable: String },
    #[error(
        "there is no model \"{provider}/{model}\"; did you mean {}? If not, list it first: mework provider set {provider} --model {model}",
        meant.join(" or ")
    )]
    UnlistedModel { provider: String, model: String, meant: Vec<String> },
    /// `said` is the provider's own account, and `advice` is in English.
    #[error("{model}: {advice}")]
    ModelFailed { model: String, fault: ModelFault, said: String, advice: String },
    #[error("there is a {kind} {name:?} already")]
    NameInUse { kind: Thing, name: String },
    #[error("there is no {kind} {name:?}; see `{}`", kind.listed_by())]
    Missing { kind: Thing, name: String },

    #[error(
        "a turn is running in {conversation}; `mework chat -c {conversation}` shows it, and `mework conversation stop {conversation}` ends it"
    )]
    TurnIsRunning { conversation: ConversationId },
    #[error("it has running tasks; end them with `mework conversation tasks {conversation} --stop`: {}", list(tasks))]
    TasksAreRunning { conversation: ConversationId, tasks: Vec<String> },
    #[error(
        "this is the subagent {name}, which takes no messages. To talk about its work, copy it with `mework conversation fork {conversation}`"
    )]
    SubagentTakesNoMessages { conversation: ConversationId, name: String },
    #[error(
        "this conversation is a part of the task {task}, and takes a message only while it is at work. To talk about \
         it, copy it with `mework conversation fork {conversation}`"
    )]
    PhaseHasEnded { conversation: ConversationId, task: PhasedTaskId },
    #[error("it is a transcript of the task {task}, and goes with that: mework task delete {task}")]
    BelongsToATask { task: PhasedTaskId },
    #[error("a call waits for approval. Answer it with: mework chat -c {conversation}")]
    CardWaits { conversation: ConversationId },
    #[error("that card has been answered already, or its turn has ended")]
    CardIsClosed,
    #[error("that message is no longer in the queue")]
    NotQueued,
    #[error("{}", entries.iter().map(|entry| entry.with_remedy(*conversation)).collect::<Vec<_>>().join("\n"))]
    BrokenEntries { conversation: ConversationId, entries: Vec<BrokenEntry> },
    #[error("{project} has {}; delete those first", crate::words::count(*count, "conversation"))]
    ProjectHasConversations { project: String, count: u64 },

    #[error("the task {task} has not ended; end it with `mework task cancel {task}`")]
    TaskIsUnfinished { task: PhasedTaskId },
    #[error("{} has been spent already; give a --budget above that", dollars(*usd))]
    BudgetIsSpent { usd: f64 },
    #[error("{machine}: {path} has changed since you read it; read it again")]
    ChangedSince { machine: String, path: String },
    #[error("{machine}: {path} exists already")]
    Exists { machine: String, path: String },

    #[error("{machine}: {folder} is not in a Git repository that has a commit, so it can have no worktree")]
    NoRepository { machine: String, folder: String },
    #[error("{machine}: git {verb} failed: {said}")]
    GitFailed { machine: String, verb: String, said: String },
    #[error("the branch or the staged files have changed since you looked; look again")]
    GitHasMoved,
    #[error("{branch} has no remote to go to; add one with `git remote add origin URL`")]
    NoRemote { branch: String },
    #[error(
        "{branch} conflicts with {target} in {}, so nothing was merged. Merge {target} into the worktree, or ask the \
         model to, and finish again",
        list(files)
    )]
    MergeConflict { branch: String, target: String, files: Vec<String> },
    #[error(
        "nothing was merged, since a merge would not carry the work in {}. A repository inside a worktree must be a \
         submodule, with its work committed and pushed",
        list(names)
    )]
    InnerRepositories { names: Vec<String> },
    #[error("nothing was merged, since that would replace the project's ignored file {name}; move that away first")]
    IgnoredFileInTheWay { name: String },
    #[error("{machine}: a merge or a rebase is under way in {folder}; finish that first")]
    GitIsBusy { machine: String, folder: String },
    #[error("the draft's worktree {branch} holds work; merge or discard that, or send the draft's first message")]
    DraftHoldsWork { conversation: ConversationId, branch: String },

    #[error(
        "{machine} is not trusted with conversations and API keys. To trust it, add `controller = true` under \
         [hosts.{table}] in config.toml"
    )]
    NotTrusted { machine: String, table: String },
    /// The obstacles are in English.
    #[error("it can't move to {machine}, and stays where it is:\n- {}", obstacles.join("\n- "))]
    InTheWay { machine: String, obstacles: Vec<String> },
    #[error(
        "{id} is in the middle of a move. It is whole, and goes on once the laptop that began that reaches its host"
    )]
    Moving { id: String },
    /// A laptop's controller follows it, so its own clients never get this.
    #[error("the turn has moved to another controller; join it with `mework chat -c {conversation}`")]
    TurnHasMoved { conversation: ConversationId, queued: Option<QueueId> },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ModelFault {
    BadKey,
    QuotaSpent,
    TooLong,
    Unavailable,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Thing {
    Conversation,
    Project,
    Task,
    BackgroundTask,
    DevServer,
    Rule,
    Provider,
    Preset,
    Branch,
}

/// A selected skill, server or hook that can't be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct BrokenEntry {
    pub name: String,
    pub cause: String,
    /// In English, with the name and the cause.
    pub advice: String,
    /// The change of settings that gets past it.
    pub setting: (String, String),
}

impl Problem {
    /// The request itself is at fault, as with [`crate::words::WrongCall`].
    pub fn is_a_wrong_call(&self) -> bool {
        match self {
            Self::Missing { kind, .. } => !matches!(kind, Thing::Conversation | Thing::Task),
            Self::UnlistedModel { .. } => true,
            _ => false,
        }
    }

    pub fn missing(kind: Thing, name: impl ToString) -> Self {
        Self::Missing { kind, name: name.to_string() }
    }
}

/// A code of a later version is passed over. Its message says the same.
pub fn if_known<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Problem>, D::Error> {
    Ok(serde_json::from_value(Deserialize::deserialize(deserializer)?).ok())
}

impl Thing {
    fn listed_by(self) -> &'static str {
        match self {
            Self::Conversation => "mework conversation list",
            Self::Project => "mework project list",
            Self::Task => "mework task list",
            Self::BackgroundTask | Self::DevServer => "mework conversation tasks ID",
            Self::Rule => "mework rules",
            Self::Provider => "mework provider list",
            Self::Preset => "mework preset list",
            Self::Branch => "git branch",
        }
    }
}

impl std::fmt::Display for Thing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::BackgroundTask => f.write_str("task"),
            Self::DevServer => f.write_str("running dev server"),
            _ => self.serialize(f),
        }
    }
}

impl BrokenEntry {
    fn with_remedy(&self, conversation: ConversationId) -> String {
        let (key, value) = &self.setting;
        let quote = if key.contains([' ', '#']) { "'" } else { "" };
        format!("{}: mework conversation set {conversation} {quote}{key}={value}{quote}", self.advice)
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    /// The page can do none of these.
    const ONLY_AT_A_TERMINAL: [&str; 10] =
        ["logs", "repair", "shutdown", "doctor", "jobs", "shell", "cp", "cloud-login", "worker", "task approve"];
    const COMMANDS: [&str; 9] =
        ["chat", "run", "conversation", "task", "project", "preset", "provider", "rules", "connect"];

    fn messages_with_a_command(folder: &Path, found: &mut Vec<String>) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                messages_with_a_command(&path, found);
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                let names = |command: &&str| line.contains(&format!("mework {command}"));
                if COMMANDS.iter().any(names) && !ONLY_AT_A_TERMINAL.iter().any(names) {
                    found.push(format!("{}: {}", path.display(), line.trim()));
                }
            }
        }
    }

    #[test]
    fn only_a_problem_names_a_command_for_what_the_page_can_do() {
        let mut found = Vec::new();
        for name in ["config", "machines", "conversation", "catalog", "runtime", "phased", "remote", "engine", "server"]
        {
            messages_with_a_command(
                &Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src"),
                &mut found,
            );
        }
        assert_eq!(found, Vec::<String>::new());
    }
}
