//! Runs hooks. It outlasts its turn, for those that nothing waits for.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;
use futures_util::future::join_all;
use mework_approvals::Level as Security;
use mework_catalog::{level::Level, selected::Selected};
use mework_conversation::{
    Conversation,
    prompts::{self, Wording},
};
use mework_formats::{
    hook_output::{self, HookDecision, Permission},
    hooks::{Event as HookEvent, Handler},
};
use mework_hosts::{Host, calls};
use mework_protocol::{
    events::Event,
    timeline::{HookEntry, HookOutcome, Item},
    words,
    workspace::Workspace,
};
use mework_shared::{
    HostPath, Id,
    wire::{CheckpointId, Command, Guard, HookRan, HookRun, TRANSCRIPT_IS_SHORT, Transcript},
};
use serde_json::{Value, json};

use super::{
    condition::{self, Fit},
    transcript::Lines,
};
use crate::{Runtime, command_line::command_line, turn::setup::Setup};

/// What happened, for hooks to be told of.
pub struct Happening<'a> {
    pub event: HookEvent,
    /// What a matcher is tried on. A tool may have Claude Code's names, and has Mework's last.
    pub subjects: &'a [&'a str],
    pub workspace: usize,
    pub input: Value,
}

pub struct Runner {
    runtime: Arc<Runtime>,
    conversation: Arc<Conversation>,
    /// As in [`crate::turn::Turn`].
    authority: Arc<Conversation>,
    turn: CheckpointId,
    hooks: Vec<Selected<Handler>>,
    /// The global one, and then one for each workspace.
    levels: Vec<Level>,
    workspaces: Vec<Workspace>,
    model: String,
    hidden_variables: Vec<String>,
    wording: Arc<Wording>,
    /// Stands for the transcript's path, which only the host knows.
    placeholder: String,
}

/// A hook that is to run.
pub struct Due {
    hook: Selected<Handler>,
    place: Level,
    input: Value,
    /// Its `if` fits all of the call.
    may_allow: bool,
}

pub struct Ran {
    pub decision: HookDecision,
    pub entry: HookEntry,
    pub env_file: Option<EnvFile>,
}

pub struct EnvFile {
    pub hook: String,
    /// `None` if it ran in the Mework home.
    pub workspace: Option<usize>,
    pub path: HostPath,
}

impl Due {
    pub fn is_async(&self) -> bool {
        self.hook.thing.is_async
    }
}

impl Runner {
    pub fn new(
        runtime: &Arc<Runtime>,
        conversation: &Arc<Conversation>,
        authority: &Arc<Conversation>,
        turn: CheckpointId,
        setup: &Setup,
    ) -> Arc<Self> {
        Arc::new(Self {
            runtime: runtime.clone(),
            conversation: conversation.clone(),
            authority: authority.clone(),
            turn,
            hooks: setup.selected.hooks.clone(),
            levels: setup.selected.levels.clone(),
            workspaces: setup.workspaces.clone(),
            model: setup.settings.model.clone(),
            hidden_variables: setup.starter.context.config.key_variables(),
            wording: setup.selected.wording.clone(),
            placeholder: Id::secret(),
        })
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.hooks.iter().any(|hook| hook.thing.event == event)
    }

    pub fn due(&self, happening: &Happening) -> Vec<Due> {
        let has_failed = happening.input["tool_response"]["is_error"] == true;
        let mut all: Vec<Due> = Vec::new();
        for hook in self.hooks.iter().filter(|hook| hook.thing.event == happening.event) {
            let handler = &hook.thing;
            let Some(subject) = happening.subjects.iter().find(|subject| handler.matcher.matches(subject)) else {
                continue;
            };
            let fit = handler.condition.as_ref().map_or(Fit::Whole, |condition| {
                condition::fit(
                    condition,
                    happening.subjects,
                    &happening.input["tool_input"],
                    &self.workspaces[happening.workspace],
                )
            });
            // One script is often declared once for each of several conditions.
            let is_twin = |due: &&mut Due| {
                handler.condition.is_some()
                    && due.hook.thing.condition.is_some()
                    && (&due.hook.level.id, due.hook.thing.command_line()) == (&hook.level.id, handler.command_line())
            };
            if fit == Fit::None || (has_failed && handler.hears_only_of_successes) {
                continue;
            }
            match all.iter_mut().find(is_twin) {
                Some(twin) => twin.may_allow |= fit == Fit::Whole,
                None => all.push(Due {
                    hook: hook.clone(),
                    place: self.place_of(hook, happening.workspace).clone(),
                    input: self.input(happening, subject),
                    may_allow: fit == Fit::Whole,
                }),
            }
        }
        all
    }

    /// For an event at which nothing waits for a hook.
    pub fn announce(self: &Arc<Self>, happening: Happening) {
        self.start(self.due(&happening));
    }

    /// In the background. The model hears of an `async` hook's context or complaint with its next request.
    pub fn start(self: &Arc<Self>, hooks: Vec<Due>) {
        if hooks.is_empty() {
            return;
        }
        let Ok(slot) = self.runtime.sessions.background_slot() else {
            let names: Vec<&str> = hooks.iter().map(|due| due.hook.name.as_str()).collect();
            return self
                .conversation
                .warn(format!("too many hooks are running, so these did not: {}", words::list(&names)));
        };
        let runner = self.clone();
        let work = async move {
            runner.run_unawaited(hooks).await;
            drop(slot);
        };
        self.runtime.work.spawn(self.runtime.closing.clone().run_until_cancelled_owned(work));
    }

    pub async fn run_unawaited(&self, mut hooks: Vec<Due>) {
        for due in &mut hooks {
            due.place.host = due.place.host.as_ref().map(Host::unattended).map_err(String::clone);
        }
        let is_heard = hooks.iter().all(|due| {
            !matches!(
                due.hook.thing.event,
                HookEvent::Notification | HookEvent::SessionEnd | HookEvent::InstructionsLoaded
            )
        });
        // A host that stays away must not keep the controller for ever.
        let patience = hooks.iter().map(|due| due.hook.thing.timeout).max().unwrap_or_default() * 2;
        let runs = tokio::time::timeout(patience, self.run(hooks, |_| Guard::None)).await.unwrap_or_default();
        for Ran { decision, entry, env_file } in runs {
            if let Some(EnvFile { hook, .. }) = env_file {
                self.conversation.warn(format!("the hook {hook} is async, so its CLAUDE_ENV_FILE is not read"));
            }
            let said = decision.context.or(decision.block).filter(|_| is_heard);
            let is_news = entry.outcome != HookOutcome::Passed || !entry.text.is_empty() || said.is_some();
            let mut late = Vec::from_iter(is_news.then_some(Item::Hook(entry)));
            let mut state = self.conversation.state();
            if state.activity().is_idle() && !late.is_empty() {
                // It may have been deleted.
                let _ = state.append(std::mem::take(&mut late));
            }
            drop(state);
            late.extend(said.map(|text| Item::notice(prompts::hook_context(&self.wording, &text))));
            self.runtime.sessions.keep_late_items(self.conversation.id, late);
        }
    }

    /// `guard` is given the number of the workspace in which a hook runs. Dropping the future ends the hooks.
    pub async fn run(&self, hooks: Vec<Due>, guard: impl Fn(usize) -> Guard) -> Vec<Ran> {
        if hooks.is_empty() {
            return Vec::new();
        }
        let timeline = self.conversation.state().timeline().to_vec();
        let lines = Lines::of(self.conversation.id, &timeline);
        // Hooks that start together get the same piece, so it does not matter which writes it first.
        let mut pieces: HashMap<&str, Transcript> = HashMap::new();
        for host in hooks.iter().filter_map(|due| due.place.host.as_ref().ok()) {
            pieces.entry(host.key()).or_insert_with(|| {
                let before = self.runtime.sessions.replace_transcript(self.conversation.id, host.key(), lines.marks());
                lines.after(&before, &self.placeholder)
            });
        }
        let run = async |due: &Due| {
            if let Some(status) = due.hook.thing.status_message.clone().filter(|_| !due.is_async()) {
                self.conversation.emit(Event::HookStarted { name: due.hook.name.clone(), status });
            }
            let host = due.place.host()?;
            host.connect().await.ok();
            let guard = due.place.workspace.map_or(Guard::None, &guard);
            let run = self.hook_run(due, guard, pieces[host.key()].clone())?;
            match send(host, run.clone()).await {
                Err(error) if error.cause == TRANSCRIPT_IS_SHORT => {
                    Ok(send(host, HookRun { transcript: lines.after(&[], &self.placeholder), ..run }).await?)
                }
                ran => anyhow::Ok(ran?),
            }
        };
        let runs = join_all(hooks.iter().map(&run)).await;
        hooks.iter().zip(runs).map(|(due, ran)| self.judge_run(due, ran)).collect()
    }

    /// A global hook runs in the workspace if that is on this machine or it asks to, and else in the Mework home.
    fn place_of<'a>(&'a self, hook: &'a Selected<Handler>, workspace: usize) -> &'a Level {
        let workspace = &self.levels[workspace + 1];
        if hook.level.workspace.is_none() && (workspace.is_local() || hook.thing.runs_on_workspace) {
            workspace
        } else {
            &hook.level
        }
    }

    fn input(&self, happening: &Happening, subject: &str) -> Value {
        let about = &self.levels[happening.workspace + 1];
        let mode = match self.authority.record().settings.panel.security {
            Security::Manual => "default",
            Security::AcceptEdits | Security::Sandboxed => "acceptEdits",
            Security::Full => "bypassPermissions",
        };
        let mut input = json!({
            "session_id": self.conversation.id, "turn_id": self.turn, "transcript_path": self.placeholder,
            "cwd": about.work_folder, "machine": about.machine,
            "hook_event_name": happening.event, "model": self.model, "permission_mode": mode,
        });
        if let Some(parent) = self.conversation.record().parent {
            input["agent_id"] = json!(self.conversation.id);
            input["agent_type"] = parent.agent_type().into();
        }
        if happening.event == HookEvent::SubagentStop {
            input["agent_transcript_path"] = self.placeholder.as_str().into();
        }
        for (name, value) in happening.input.as_object().into_iter().flatten() {
            // A script whose matcher says Bash looks for that name.
            input[name] = if name == "tool_name" { subject.into() } else { value.clone() };
        }
        input
    }

    fn hook_run(&self, Due { hook, place, input, .. }: &Due, guard: Guard, transcript: Transcript) -> Result<HookRun> {
        let handler = &hook.thing;
        let platform = place.host.as_ref().ok().and_then(Host::platform);
        let is_windows = platform.as_ref().is_some_and(|platform| platform.os == "windows");
        let has_bash = platform.is_none_or(|platform| platform.shells.iter().any(|shell| shell.name == "bash"));
        let shell = match handler.shell.as_deref() {
            Some(named) => named,
            None if is_windows => "powershell",
            None if has_bash => "bash",
            None => "sh",
        };
        let program = handler.command_on_windows.as_ref().filter(|_| is_windows).unwrap_or(&handler.command);
        let text = match &handler.arguments {
            None => program.clone(),
            Some(arguments) => {
                let filled = |word: &String| word.replace("${CLAUDE_PROJECT_DIR}", place.root.as_str());
                let words: Vec<String> = [program].into_iter().chain(arguments).map(filled).collect();
                command_line(shell, &[], &words).map_err(anyhow::Error::msg)?
            }
        };
        let command = Command {
            shell: Some(shell.into()),
            text,
            folder: place.work_folder.clone(),
            hidden_variables: self.hidden_variables.clone(),
        };
        let variables =
            [("MEWORK_HOOK_EVENT", handler.event.to_string()), ("CLAUDE_PROJECT_DIR", place.root.to_string())];
        Ok(HookRun {
            command,
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            input: self.runtime.redactor.redact(&input.to_string()) + "\n",
            timeout_ms: handler.timeout.as_millis() as u64,
            guard,
            spill: self.authority.id.0,
            transcript,
            has_env_file: handler.event == HookEvent::SessionStart,
        })
    }

    fn judge_run(&self, Due { hook, place, may_allow, .. }: &Due, ran: Result<HookRan>) -> Ran {
        let event = hook.thing.event;
        let clean = |text: &str| self.runtime.redactor.redact(text);
        let milliseconds = ran.as_ref().map_or(0, |ran| ran.milliseconds);
        let env_file = ran.as_ref().ok().and_then(|ran| ran.env_file.clone());
        let blocked = |why| Ok(HookDecision { block: Some(why), ..HookDecision::default() });
        let mut read = match ran {
            Ok(HookRan { exit: None, .. }) => Err(format!("it timed out after {} s", hook.thing.timeout.as_secs_f64())),
            Ok(HookRan { exit: Some(exit), is_cut: true, .. }) if exit.success() => {
                Err("its output is over 64 KiB".into())
            }
            Ok(HookRan { exit: Some(exit), stdout, stderr, .. }) => {
                hook_output::read(event, exit.code(), &clean(&stdout), &clean(&stderr))
            }
            // A guard that never ran must not let a call through.
            Err(error) if event == HookEvent::PreToolUse => blocked(format!("it could not be run: {error:#}")),
            Err(error) => Err(format!("{error:#}")),
        };
        if hook.thing.blocks_on_failure && !matches!(event, HookEvent::Stop | HookEvent::SubagentStop) {
            read = read.or_else(blocked);
        }
        let (outcome, text) = match &read {
            Err(why) => (HookOutcome::Failed, Some(why)),
            Ok(HookDecision { halt: Some(why), .. }) => (HookOutcome::Halted, Some(why)),
            Ok(HookDecision { block: Some(why), .. }) => (HookOutcome::Blocked, Some(why)),
            Ok(HookDecision { updated_input: Some(_), .. }) => (HookOutcome::Rewrote, None),
            Ok(_) => (HookOutcome::Passed, None),
        };
        let texts: Vec<&str> =
            text.into_iter().chain(read.iter().flat_map(|decision| &decision.message)).map(String::as_str).collect();
        let text = words::shorten(texts.join("\n").trim(), 8_000);
        let entry = HookEntry {
            name: hook.name.clone(),
            event: event.to_string(),
            machine: place.machine.clone(),
            outcome,
            text,
            milliseconds,
        };
        let mut decision = read.unwrap_or_default();
        for reason in [&mut decision.block, &mut decision.halt].into_iter().flatten() {
            *reason = format!("{}: {reason}", hook.name).trim_end_matches(": ").into();
        }
        decision.permission.take_if(|permission| *permission == Permission::Allow && !may_allow);
        let env_file = env_file.map(|path| EnvFile { hook: hook.name.clone(), workspace: place.workspace, path });
        Ran { decision, entry, env_file }
    }
}

async fn send(host: &Host, run: HookRun) -> Result<HookRan, mework_hosts::Error> {
    let ticket = host.ticket().await?;
    let _release = host.release_on_drop(ticket.id);
    host.work(calls::hook(ticket, run)).await
}
