//! From a judgement to a card, and from its answer to a rule.

use std::sync::atomic::Ordering::Relaxed;

use mework_approvals::{
    Access, Call, Judgement, Level, Question,
    shell::{Analysis, Surroundings},
};
use mework_conversation::{prompts, state::State};
use mework_formats::hook_output::Permission;
use mework_hosts::Host;
use mework_protocol::{
    cards::{Answer, Approval, Asks},
    events::Denial,
};
use mework_shared::HostPath;

use super::{Halt, Running};
use crate::turn::call::rules;

/// What a card shows besides the call.
#[derive(Default)]
pub struct Details {
    pub folder: HostPath,
    pub subject: String,
    pub diff: Option<String>,
}

impl Running<'_> {
    /// Allowances go by where the host's name leads now, so an alias that was pointed elsewhere asks again.
    pub fn judge(&self, host: Option<&Host>, access: Access) -> Result<Judgement, Halt> {
        let record = self.turn.authority.record();
        let mut policy = rules::policy(&self.turn.runtime, &self.turn.setup.starter.context, &record)?;
        policy.plans_unconfined = record.settings.plan && !host.is_some_and(confines);
        match &self.permission {
            // That skips a card, but no deny rule and no mandatory confirmation.
            Some((Permission::Allow, _)) => policy.level = Level::Full,
            Some((Permission::Ask, reason)) => {
                policy.hook_asks = Some(reason.clone().unwrap_or("a hook asks for approval".into()))
            }
            None => {}
        }
        let machine = host.map_or("", Host::key);
        match policy.judge(Call {
            tool: &self.parsed.tool.name,
            access,
            machine,
            workspace: self.workspace.original().as_str(),
        }) {
            Judgement::Deny(rule) => Err(self.denied("rule", prompts::denied_by_rule(&rule))),
            judgement => Ok(judgement),
        }
    }

    /// Returns once the call may run.
    pub async fn approve(&self, host: Option<&Host>, access: Access<'_>, details: Details) -> Result<(), Halt> {
        let Judgement::Ask(question) = self.judge(host, access)? else { return Ok(()) };
        if self.request_permission().await? && !question.mandatory {
            return Ok(());
        }
        match (self.turn.setup.starter.options.unattended, question.mandatory) {
            (true, true) => Err(self.denied("unconfirmed", prompts::nobody_to_confirm(&question.reason))),
            (true, false) => Err(self.denied("unattended", prompts::NOBODY_TO_ASK.into())),
            (false, _) => self.unless_stopped(self.ask(host, access, details)).await,
        }
    }

    /// For a tool whose arguments don't decide how it is judged.
    pub async fn approve_as_declared(&self, subject: String) -> Result<(), Halt> {
        self.approve(None, self.parsed.tool.access, self.details(subject)).await
    }

    pub fn analyse(&self, shell: &str, command: &str, folder: &HostPath) -> Analysis {
        let (setup, own) = (&self.turn.setup, &self.workspace);
        let workspaces: Vec<&str> =
            setup.workspaces.iter().filter(|other| other.key == own.key).map(|other| other.path.as_str()).collect();
        let surroundings = Surroundings { folder: folder.as_str(), home: own.home.as_str(), workspaces: &workspaces };
        Analysis::of(shell, command, &surroundings)
    }

    pub fn details(&self, subject: String) -> Details {
        Details { folder: self.workspace.path.clone(), subject, diff: None }
    }

    pub fn approval(&self, host: Option<&Host>, question: &Question, details: &Details) -> Approval {
        Approval {
            tool: self.parsed.tool.name.clone(),
            machine: self.call.machine.as_deref().or(host.map(Host::label)).unwrap_or("Local").into(),
            arguments: self.call.arguments().into(),
            folder: details.folder.clone(),
            subject: details.subject.clone(),
            diff: details.diff.clone(),
            risk: question.risk,
            reason: question.reason.clone(),
            mandatory: question.mandatory,
            always: question.always.iter().map(|allowance| allowance.rule.clone()).collect(),
        }
    }

    async fn ask(&self, host: Option<&Host>, access: Access<'_>, details: Details) -> Result<(), Halt> {
        let (conversation, _one_at_a_time) = (&self.turn.conversation, self.turn.asking.lock().await);
        let authority = &self.turn.authority;
        let (question, answer) = loop {
            let mode = |state: &State| (state.record().settings.panel.security, state.record().settings.plan);
            let judged_in = mode(&authority.state());
            let Judgement::Ask(question) = self.judge(host, access)? else {
                conversation.state().close_card(self.entry);
                return Ok(());
            };
            let approval = self.approval(host, &question, &details);
            // A new level applies to a call that is waiting too.
            tokio::select! {
                biased;
                answer = conversation.ask(self.entry, Asks::Approval(approval.into())) => break (question, answer?),
                () = authority.wait_until(|state| mode(state) != judged_in) => {}
            }
        };
        let for_project = match answer {
            Answer::Once => return Ok(()),
            Answer::Answers { .. } => return Err(self.denied("user", prompts::denied_by_user(None))),
            Answer::Deny { reason } => return Err(self.denied("user", prompts::denied_by_user(reason.as_deref()))),
            Answer::AlwaysInConversation => false,
            Answer::AlwaysInProject => true,
        };
        let record = authority.record();
        Ok(question.always.into_iter().try_for_each(|allowance| {
            rules::add_rule(&self.turn.runtime.store, &record, for_project, false, allowance)
        })?)
    }

    pub fn denied(&self, by: &str, text: String) -> Halt {
        let (tool, machine, summary) =
            (self.parsed.tool.name.clone(), self.call.machine.clone(), self.call.summary.clone());
        let denial = Denial { tool, machine, summary, by: by.into() };
        if self.turn.parent.is_some() {
            self.turn.authority.state().note_subagents_denial(denial.clone());
        }
        self.turn.summary.lock().unwrap().denied.push(denial);
        self.was_denied.store(true, Relaxed);
        Halt::told(text)
    }
}

/// While the link is down it is not known, and then Plan mode asks.
pub fn confines(host: &Host) -> bool {
    host.platform().is_some_and(|platform| platform.confines)
}
