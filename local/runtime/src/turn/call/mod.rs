//! What all calls share: their start, their way to the host, and their one result.

pub mod approval;
pub mod connections;
mod guards;
pub mod hooks;
pub mod input;
mod instructions;
mod questions;
mod recall;
mod refusals;
pub mod results;
mod rule_notes;
pub mod rules;
pub mod siblings;
pub mod site;
pub mod tool;

use std::{
    sync::{Mutex, atomic::AtomicBool},
    time::Duration,
};

use anyhow::Result;
use mework_approvals::{Access, Rule};
use mework_catalog::level::Level;
use mework_conversation::{prompts, state::State, tasks::BackgroundTask};
use mework_formats::hook_output::Permission;
use mework_hosts::{
    Host,
    calls::{self, HostCall},
};
use mework_protocol::{
    events::Event,
    timeline::{CallEntry, CallResult, Item},
    words,
    workspace::Workspace,
};
use mework_shared::{Epoch, HostPath, Id, RequestId, Ticket};

use self::{results::MAX_RESULT_BYTES, rule_notes::RuleNotes, tool::Parsed};
use super::Turn;

/// The agent kills after two seconds. Past this the link is down, and the release ends the command once it is back.
pub const STOP_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct PendingCall {
    pub entry: u32,
    pub call: CallEntry,
    /// The error is the call's result.
    pub parsed: Result<Parsed, String>,
}

/// Why a call ends before its work is done.
pub enum Halt {
    /// The model is told, and the turn goes on.
    Told(Box<CallResult>),
    /// The turn can't go on, as when the disk is full.
    Fatal(anyhow::Error),
    /// A hook has given it other arguments, so it starts over.
    Rewritten(serde_json::Map<String, serde_json::Value>, Option<Permission>),
}

impl Halt {
    pub fn told(text: impl ToString) -> Self {
        Self::Told(CallResult::error(text).into())
    }

    /// For a call whose outcome can't be found out.
    pub fn interrupted() -> Self {
        Self::told(format!("Mework was interrupted during this call. {}", prompts::MAY_HAVE_RUN))
    }
}

impl From<mework_hosts::Error> for Halt {
    fn from(error: mework_hosts::Error) -> Self {
        Self::told(error)
    }
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Fatal(error)
    }
}

/// One call as it runs.
pub struct Running<'a> {
    pub turn: &'a Turn,
    pub entry: u32,
    pub call: CallEntry,
    pub parsed: Parsed,
    pub workspace: Workspace,
    /// What hooks have said of its card, and why.
    permission: Mutex<Option<(Permission, Option<String>)>>,
    /// The ask rule that fits one of its paths.
    asked_path: Mutex<Option<Rule>>,
    /// As the call names them.
    changed_files: Mutex<Vec<HostPath>>,
    /// For its result.
    rules: Mutex<RuleNotes>,
    pub has_asked_hooks: AtomicBool,
    pub was_denied: AtomicBool,
}

impl Turn {
    pub(super) async fn run_call(&self, PendingCall { entry, call, parsed }: &PendingCall) -> Result<()> {
        let has_ended_its_work = self.conversation.state().has_ended_its_work();
        let refusal = self.siblings().refusal(*entry);
        let result = match parsed {
            _ if has_ended_its_work => Err(Halt::told(prompts::NOT_RUN_WORK_ENDED)),
            _ if self.stop.is_cancelled() => Err(Halt::told(prompts::NOT_RUN_STOPPED)),
            Ok(parsed) if let Some(refusal) = refusal => {
                Err(self.running(*entry, call, parsed).declined(refusal, approval::DECLINED_WITH_ANOTHER))
            }
            Ok(parsed) => self.perform_with_hooks(*entry, call, parsed).await,
            Err(why) => Err(Halt::told(why)),
        };
        self.end_call(*entry, parsed.as_ref().ok(), result)
    }

    pub(crate) fn running(&self, entry: u32, call: &CallEntry, parsed: &Parsed) -> Running<'_> {
        let mut workspace = self.setup.workspaces[parsed.workspace].clone();
        if let Some(folder) = self.conversation.state().current_folder(&workspace.id()) {
            workspace.current_folder = folder.clone();
        }
        Running {
            turn: self,
            entry,
            call: call.clone(),
            parsed: parsed.clone(),
            workspace,
            permission: Mutex::default(),
            asked_path: Mutex::default(),
            changed_files: Mutex::default(),
            rules: Mutex::default(),
            has_asked_hooks: false.into(),
            was_denied: false.into(),
        }
    }

    pub(super) fn end_call(&self, entry: u32, parsed: Option<&Parsed>, result: Result<CallResult, Halt>) -> Result<()> {
        let mut result = match result {
            Ok(result) => result,
            Err(Halt::Told(result)) => *result,
            Err(Halt::Fatal(error)) => return Err(error),
            Err(Halt::Rewritten(..)) => CallResult::error("Not run: hooks kept changing its arguments."),
        };
        // A file or a command's output may hold the key, and it must reach neither the database nor the model.
        let redact = |text: &str| self.runtime.redactor.redact(text);
        result.content.text = words::shorten(&redact(&result.content.text), MAX_RESULT_BYTES);
        result.for_user = result.for_user.map(|text| words::shorten(&redact(&text), MAX_RESULT_BYTES));
        result.diff = result.diff.as_deref().map(redact);
        let tool = parsed.map(|parsed| &parsed.tool.name);
        tracing::debug!(conversation = %self.conversation.id, tool, is_error = result.is_error, "call ended");

        let mut state = self.conversation.state();
        let has_several = self.setup.workspaces.len() > 1;
        state.close_card(entry);
        state.note_call_done(entry);
        let entry = state.update_call(entry, |call| {
            if let Some(machine) =
                call.machine.as_ref().filter(|machine| has_several && !result.content.text.starts_with(*machine))
            {
                result.content.text += &CallResult::note_on_machine(machine);
            }
            (call.card, call.result) = (None, Some(result));
        })?;

        // Only now, with the result on disk, may the host forget it.
        if let Item::ToolCall(call) = &entry.item
            && let Some((ticket, host)) =
                call.ticket.zip(parsed.and_then(|parsed| self.setup.host_if_up(parsed.workspace)))
            && !state.tasks().iter().any(|task| task.job == ticket.id)
        {
            host.release(ticket.id);
        }
        state.emit(Event::CallEnded { entry });
        Ok(())
    }
}

impl Running<'_> {
    pub async fn perform(&self) -> Result<CallResult, Halt> {
        if !self.parsed.action.can_start_over(&self.parsed.tool) {
            let mut state = self.turn.conversation.state();
            state.require_unpaused()?;
            state.note_call_at_work(self.entry);
        }
        self.announce_start();
        let tool = &self.parsed.tool;
        // The others say what they touch themselves.
        if !tool.acts_on_a_workspace() && matches!(tool.access, Access::Free) {
            self.approve_as_declared(self.call.summary.clone()).await?;
        }
        if tool.takes_a_workspace() {
            self.turn.end_unconfined_language_servers(&self.workspace);
        }
        self.parsed.action.run(self).await
    }

    pub fn announce_start(&self) {
        let CallEntry { call, machine, summary, .. } = self.call.clone();
        let has_terminal = self.parsed.action.has_terminal();
        self.turn.conversation.emit(Event::CallStarted {
            id: self.entry,
            tool: call.name,
            machine,
            summary,
            has_terminal,
        });
    }

    /// For a step that has no effect, so that Stop can simply drop it.
    pub async fn unless_stopped<T, E: Into<Halt>>(&self, step: impl Future<Output = Result<T, E>>) -> Result<T, Halt> {
        self.turn
            .stop
            .run_until_cancelled(step)
            .await
            .ok_or_else(|| Halt::told(prompts::NOT_RUN_STOPPED))?
            .map_err(Into::into)
    }

    pub async fn host(&self) -> Result<&Host, Halt> {
        let setup = &self.turn.setup;
        let host = self.unless_stopped(setup.host(self.parsed.workspace)).await?;
        // It was down as the turn began, so its rules have yet to be read.
        let level = &setup.selected.levels[self.parsed.workspace + 1];
        let rules = &self.turn.runtime.catalog.rules;
        if rules.of(&level.id).is_none() {
            let reached = vec![Level { host: Ok(host.clone()), ..level.clone() }];
            self.unless_stopped(rules.refresh(&setup.starter.context, reached)).await?;
        }
        Ok(host)
    }

    pub fn note_asked_path(&self, rule: Rule) {
        *self.asked_path.lock().unwrap() = Some(rule);
    }

    /// For finding out what became of a call.
    pub fn host_if_up(&self) -> Result<&Host, Halt> {
        self.turn.setup.host_if_up(self.parsed.workspace).ok_or_else(Halt::interrupted)
    }

    /// The one round trip. The files that the model has read are rechecked on the way.
    pub async fn send<A>(&self, host: &Host, call: HostCall<A>) -> Result<A, mework_hosts::Error> {
        self.turn.send(host, &self.workspace.key, call).await
    }

    /// Saves a long result on the first workspace's machine, where the file tools can open it, and says so.
    pub async fn spill(&self, text: &str) -> String {
        let save = calls::save(self.turn.spill(), format!("{}.txt", self.parsed.tool.name), text.to_owned().into());
        match self.unless_stopped(async { self.turn.setup.host(0).await?.work(save).await }).await {
            Ok(file) => format!("The result has {} bytes. Use grep or read on {file}", text.len()),
            Err(_) => "The whole result could not be saved.".into(),
        }
    }

    /// For work that the controller does itself. After a crash, the ticket says that it may exist.
    pub fn note_own_ticket(&self, state: &mut State, id: Id) -> Result<()> {
        let ticket = Ticket { id: RequestId(id), epoch: Epoch::random() };
        let note = |call: &mut CallEntry| (call.ticket, call.card) = (Some(ticket), None);
        state.update_call(self.entry, note).map(drop)
    }

    pub fn add_with_ticket(&self, state: &mut State, task: BackgroundTask) -> Result<BackgroundTask> {
        self.note_own_ticket(state, task.job.0)?;
        state.add_task(task)
    }

    pub async fn take_ticket(&self, host: &Host) -> Result<Ticket, Halt> {
        let ticket = self.unless_stopped(host.ticket()).await?;
        self.note_ticket(Some(ticket))?;
        Ok(ticket)
    }

    pub fn note_ticket(&self, ticket: Option<Ticket>) -> Result<()> {
        let conversation = &self.turn.conversation;
        let note = |call: &mut CallEntry| (call.ticket, call.card) = (ticket, None);
        conversation.state().update_call(self.entry, note).map(drop)
    }
}

impl Turn {
    /// Names the folder for long output on each host. A parent can read what its subagents point to.
    pub fn spill(&self) -> Id {
        self.authority.id.0
    }

    pub(super) async fn send<A>(
        &self,
        host: &Host,
        machine_key: &str,
        call: HostCall<A>,
    ) -> Result<A, mework_hosts::Error> {
        let recheck = self.conversation.state().to_recheck(machine_key);
        let worked = host.work_and_recheck(call, recheck).await?;
        self.conversation.state().note_changes(machine_key, worked.changed, &worked.changed_by_command);
        for warning in worked.warnings {
            self.authority.warn(format!("{}: {warning}", host.label()));
        }
        worked.answer
    }
}

/// For a call with an effect: if the link fails for good, nobody knows whether it happened.
pub fn after_sending(error: mework_hosts::Error) -> Halt {
    if error.is_about_the_link() { Halt::told(format!("{error}. {}", prompts::MAY_HAVE_RUN)) } else { error.into() }
}
