//! Runs the selected hooks of an event, side by side, each on the machine that declares it.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use mework_approvals::Level as Security;
use mework_catalog::{level::Level, selected::Selected};
use mework_conversation::prompts;
use mework_formats::{
    hook_output::{self, HookDecision},
    hooks::{Event as HookEvent, Handler},
};
use mework_hosts::{Host, calls};
use mework_protocol::{
    events::Event,
    timeline::{HookEntry, HookOutcome, Item},
    words,
};
use mework_shared::wire::{Command, Guard, HookRan, HookRun};
use serde_json::{Value, json};

use super::Turn;
use crate::command_line::command_line;

const MOST_TIME_IN_A_TURN: Duration = Duration::from_secs(5 * 60);

/// What happened, for hooks to be told of.
pub struct Happening<'a> {
    pub event: HookEvent,
    /// What a matcher is tried on. A tool has Mework's name, and may have Claude Code's.
    pub subjects: &'a [&'a str],
    pub workspace: usize,
    pub input: Value,
}

impl Turn {
    /// What the hooks decided together. A halt is acted on here.
    pub(super) async fn fire(&self, happening: Happening<'_>) -> Result<HookDecision> {
        let hooks: Vec<_> = self.matching(&happening).collect();
        if hooks.is_empty() {
            return Ok(HookDecision::default());
        }
        // Going on without them could mean going on without a guard.
        let spent = Duration::from_millis(self.hook_milliseconds.load(Relaxed));
        ensure!(spent < MOST_TIME_IN_A_TURN, "hooks have taken their 5 minutes for this turn, so it ends here");
        let runs = hooks.iter().map(|(hook, subject)| self.run_hook(hook, subject, &happening));
        let Some(runs) = self.stop.run_until_cancelled(join_all(runs)).await else {
            return Ok(HookDecision::default());
        };
        let longest = runs.iter().flatten().map(|ran| ran.milliseconds).max();
        self.hook_milliseconds.fetch_add(longest.unwrap_or(0), Relaxed);

        let (mut all, mut items) = (HookDecision::default(), Vec::new());
        for ((hook, _), ran) in hooks.iter().zip(runs) {
            let (decision, card) = self.judge_run(hook, self.place_of(hook, happening.workspace), ran);
            all = all.and(decision);
            items.push(Item::Hook(card));
        }
        let context = all.context.as_deref().filter(|_| all.halt.is_none() && all.block.is_none());
        items.extend(context.map(|text| Item::notice(prompts::hook_context(&self.setup.selected.wording, text))));
        self.conversation.state().append(items)?;
        if let Some(reason) = all.halt.as_ref().filter(|_| happening.event != HookEvent::Stop) {
            self.halt(reason);
        }
        Ok(all)
    }

    /// Ends the turn as Stop would, but as a failure with this reason.
    pub(super) fn halt(&self, reason: &str) {
        let _ = self.halted.set(reason.into());
        self.stop.cancel();
    }

    /// For `InstructionsLoaded`, which nobody waits for.
    pub(super) fn fire_and_forget(&self, subject: &str, workspace: usize, input: Value) {
        let happening = Happening { event: HookEvent::InstructionsLoaded, subjects: &[subject], workspace, input };
        for (hook, subject) in self.matching(&happening) {
            if let Ok(host) = &self.place_of(hook, workspace).host
                && let Ok(run) = self.hook_run(hook, subject, &happening)
            {
                let host = host.unattended();
                self.runtime
                    .work
                    .spawn(async move { tokio::time::timeout(MOST_TIME_IN_A_TURN * 2, send(&host, run)).await });
            }
        }
    }

    /// Each with the subject that it matched.
    fn matching<'a>(&'a self, happening: &'a Happening) -> impl Iterator<Item = (&'a Selected<Handler>, &'a str)> {
        let hooks = self.setup.selected.hooks.iter().filter(|hook| hook.thing.event == happening.event);
        hooks.filter_map(|hook| Some((hook, *happening.subjects.iter().find(|subject| hook.thing.matches(subject))?)))
    }

    /// A global hook runs in the workspace if that is on this machine or it asks to, and else in the Mework home.
    fn place_of<'a>(&'a self, hook: &'a Selected<Handler>, workspace: usize) -> &'a Level {
        let workspace = &self.setup.selected.levels[workspace + 1];
        if hook.level.workspace.is_none() && (workspace.is_local() || hook.thing.runs_on_workspace) {
            workspace
        } else {
            &hook.level
        }
    }

    async fn run_hook(&self, hook: &Selected<Handler>, subject: &str, happening: &Happening<'_>) -> Result<HookRan> {
        if let Some(status) = hook.thing.status_message.clone() {
            self.conversation.emit(Event::HookStarted { name: hook.name.clone(), status });
        }
        let host = self.place_of(hook, happening.workspace).host()?;
        host.connect().await.ok();
        send(host, self.hook_run(hook, subject, happening)?).await
    }

    fn hook_run(&self, hook: &Selected<Handler>, subject: &str, happening: &Happening) -> Result<HookRun> {
        let (setup, place, handler) = (&self.setup, self.place_of(hook, happening.workspace), &hook.thing);
        let (about, record) = (&setup.selected.levels[happening.workspace + 1], self.conversation.record());
        let mode = match self.authority.record().settings.panel.security {
            Security::Manual => "default",
            Security::AcceptEdits | Security::Sandboxed => "acceptEdits",
            Security::Full => "bypassPermissions",
        };
        let mut input = json!({
            "session_id": record.id, "turn_id": self.id, "transcript_path": null, "cwd": about.work_folder, "machine": about.machine,
            "hook_event_name": happening.event, "model": setup.settings.model, "permission_mode": mode,
        });
        input
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.extend(happening.input.as_object().cloned().unwrap_or_default()));
        // A script whose matcher says Bash looks for that name.
        input.get_mut("tool_name").into_iter().for_each(|name| *name = subject.into());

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
            hidden_variables: setup.starter.context.config.key_variables(),
        };
        let variables =
            [("MEWORK_HOOK_EVENT", happening.event.to_string()), ("CLAUDE_PROJECT_DIR", place.root.to_string())];
        Ok(HookRun {
            command,
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            input: self.runtime.redactor.redact(&input.to_string()) + "\n",
            timeout_ms: handler.timeout.as_millis() as u64,
            // What a formatter does to the turn's files is the turn's too.
            guard: place.workspace.and_then(|at| self.open_checkpoint(at)).map_or(Guard::None, Guard::Undo),
        })
    }

    fn judge_run(&self, hook: &Selected<Handler>, place: &Level, ran: Result<HookRan>) -> (HookDecision, HookEntry) {
        let (event, clean) = (hook.thing.event, |text: &str| self.runtime.redactor.redact(text));
        let milliseconds = ran.as_ref().map_or(0, |ran| ran.milliseconds);
        let read = match ran {
            Ok(HookRan { exit: None, .. }) => Err(format!("it timed out after {} s", hook.thing.timeout.as_secs())),
            Ok(HookRan { exit: Some(exit), is_cut: true, .. }) if exit.success() => {
                Err("its output is over 64 KiB".into())
            }
            Ok(HookRan { exit: Some(exit), stdout, stderr, .. }) => {
                hook_output::read(event, exit.code(), &clean(&stdout), &clean(&stderr))
            }
            // A guard that never ran must not let a call through.
            Err(error) if event == HookEvent::PreToolUse => {
                Ok(HookDecision { block: Some(format!("it could not be run: {error:#}")), ..HookDecision::default() })
            }
            Err(error) => Err(format!("{error:#}")),
        };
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
        let card = HookEntry {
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
        (decision, card)
    }
}

/// Dropping the future ends the hook.
async fn send(host: &Host, run: HookRun) -> Result<HookRan> {
    let ticket = host.ticket().await?;
    let _release = host.release_on_drop(ticket.id);
    Ok(host.work(calls::hook(ticket, run)).await?)
}
