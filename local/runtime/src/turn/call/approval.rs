//! From a judgement to a card, and from its answer to a rule.

use std::sync::atomic::Ordering::Relaxed;

use mework_approvals::{Access, Allowance, Call, HookSays, Judgement, Level, Policy, Question, READ_ONLY, Risk, Rule};
use mework_conversation::{prompts, state::State};
use mework_formats::hook_output::Permission;
use mework_hosts::Host;
use mework_protocol::{
    cards::{Answer, Approval, Asks},
    events::Denial,
    settings::parts_of,
    timeline::CallResult,
};
use mework_shared::{HostPath, wire::Reach};

use super::{Halt, Running, siblings::Covered, tool::remote::whole_name};
use crate::turn::call::rules;

pub const DECLINED_WITH_ANOTHER: &str = "Not run, since you declined a call before it.";

/// What a card shows besides the call.
#[derive(Default)]
pub struct Details {
    pub folder: HostPath,
    pub subject: String,
    pub diff: Option<String>,
    pub covered: Covered,
}

impl Running<'_> {
    pub fn policy(&self, host: Option<&Host>) -> Result<Policy, Halt> {
        let record = self.turn.authority.record();
        let mut policy = rules::policy(&self.turn.runtime, &self.turn.setup.starter.context, &record)?;
        policy.allowances.extend(rules::allowed_in(&self.turn.runtime, &record, &self.workspace)?);
        policy.commands_only_read |= self.turn.confinement().commands_only_read;
        policy.machine = host.map(|host| self.site().abilities_of(host)).unwrap_or_default();
        policy.asked_path.clone_from(&self.asked_path.lock().unwrap());
        policy.hook = self.permission.lock().unwrap().as_ref().map(|permission| match permission {
            (Permission::Allow, _) => HookSays::Allow,
            (Permission::Ask, reason) => HookSays::Ask(reason.clone().unwrap_or("a hook asks for approval".into())),
        });
        Ok(policy)
    }

    /// A call that a rule denies ends here.
    pub fn judge(&self, host: Option<&Host>, access: Access) -> Result<Judgement, Halt> {
        match self.judgement(host, access)? {
            Judgement::Deny(rule) => Err(self.denied_by_rule(rule)),
            judgement => Ok(judgement),
        }
    }

    /// Allowances go by where the host's name leads now, so an alias that was pointed elsewhere asks again.
    pub fn judgement(&self, host: Option<&Host>, access: Access) -> Result<Judgement, Halt> {
        let policy = self.policy(host)?;
        let tool = &self.parsed.tool;
        let judge_as = |tool: &str| {
            let machine = host.map_or("", Host::key);
            policy.judge(Call { tool, access, machine, workspace: self.workspace.original().as_str() })
        };
        let counts_as = match (access, self.parsed.action.changes_files_as()) {
            (Access::Write(_), names @ [_, ..]) => names,
            _ => &[tool.name.as_str()][..],
        };
        // It needs the leave of each tool whose work it does.
        let strictness = |judgement: &Judgement| match judgement {
            Judgement::Deny(_) => 3,
            Judgement::Ask(question) if question.mandatory => 2,
            Judgement::Ask(_) => 1,
            _ => 0,
        };
        let others = counts_as.iter().filter(|name| **name != tool.name).map(|name| judge_as(name));
        let mut judgement = others.rev().max_by_key(strictness).unwrap_or_else(|| judge_as(&tool.name));
        // A rule may have the name that the model sees, or the whole one if that was too long.
        let own = (counts_as.len() > 1 && counts_as.contains(&tool.name.as_str())).then(|| tool.name.clone());
        let whole = tool.remote.as_ref().map(|remote| whole_name(parts_of(&remote.server).0, &remote.own_name));
        for name in own.iter().chain(&whole) {
            judgement = match (judgement, judge_as(name)) {
                (denied @ Judgement::Deny(_), _) | (_, denied @ Judgement::Deny(_)) => denied,
                (Judgement::Ask(question), _) | (_, Judgement::Ask(question)) if question.mandatory => {
                    Judgement::Ask(question)
                }
                (first @ Judgement::Ask(_), Judgement::Ask(_)) => first,
                (Judgement::Ask(_), other) | (other, _) => other,
            };
        }
        Ok(judgement)
    }

    /// Returns once the call may run.
    pub async fn approve(&self, host: Option<&Host>, access: Access<'_>, details: Details) -> Result<(), Halt> {
        self.approve_command(host, access, details).await.map(drop)
    }

    /// As [`Self::approve`], and says how the host is to confine it.
    pub async fn approve_command(
        &self,
        host: Option<&Host>,
        access: Access<'_>,
        details: Details,
    ) -> Result<Option<Reach>, Halt> {
        let question = match self.judge(host, access)? {
            Judgement::Ask(question) => question,
            settled if matches!(access, Access::Free) => return Ok(settled.reach()),
            settled => {
                self.note_rules_behind(host, access)?;
                return Ok(settled.reach());
            }
        };
        if self.request_permission().await? && !question.mandatory {
            return Ok(question.reach);
        }
        match (self.turn.setup.starter.options.unattended, question.mandatory) {
            (true, true) => Err(self.denied("unconfirmed", prompts::nobody_to_confirm(&question.reason))),
            (true, false) if self.policy(host)?.level == Level::Sandboxed => {
                // A rule on the command line may hold up to a lower risk than a card's.
                let mut flags = rules_of(&question);
                flags.retain(|rule| super::rules::written(&self.turn.runtime.tools, rule).up_to >= question.risk);
                Err(self.denied("unattended", prompts::nobody_to_lift_the_sandbox(&question.reason, &flags)))
            }
            (true, false) => Err(self.denied("unattended", prompts::NOBODY_TO_ASK.into())),
            (false, _) => self.unless_stopped(self.ask(host, access, details)).await,
        }
    }

    /// For a tool whose arguments don't decide how it is judged.
    pub async fn approve_as_declared(&self, subject: String) -> Result<(), Halt> {
        self.approve(None, self.parsed.tool.access, self.details(subject)).await
    }

    pub fn details(&self, subject: String) -> Details {
        Details { folder: self.workspace.path.clone(), subject, ..Details::default() }
    }

    pub fn approval(&self, host: Option<&Host>, question: &Question, details: &Details) -> Approval {
        let of_subagents = self.parsed.tool.starts_subagents().then_some(self.workspace.machine.as_str());
        Approval {
            tool: self.parsed.tool.name.clone(),
            machine: self.call.machine.as_deref().or(host.map(Host::label)).or(of_subagents).unwrap_or("Local").into(),
            arguments: (*self.parsed.arguments).clone().into(),
            folder: details.folder.clone(),
            subject: details.subject.clone(),
            diff: details.diff.clone(),
            risk: question.risk,
            reason: question.reason.clone(),
            mandatory: question.mandatory,
            always: rules_of(question),
            // A phased task's level is the task's own.
            offers: question.offers.iter().copied().filter(|_| self.turn.phase_work().is_none()).collect(),
        }
    }

    async fn ask(&self, host: Option<&Host>, access: Access<'_>, details: Details) -> Result<Option<Reach>, Halt> {
        let (conversation, _one_at_a_time) = (&self.turn.conversation, self.turn.asking.lock().await);
        let authority = &self.turn.authority;
        if let Some(refusal) = self.turn.siblings().refusal(self.entry) {
            return Err(self.declined(refusal, DECLINED_WITH_ANOTHER));
        }
        loop {
            let mode = |state: &State| (state.record().settings.panel.security, state.record().settings.plan);
            let judged_in = mode(&authority.state());
            let question = match self.judge(host, access)? {
                Judgement::Ask(question) => question,
                settled => {
                    conversation.state().close_card(self.entry);
                    self.note_rules_behind(host, access)?;
                    return Ok(settled.reach());
                }
            };
            let approval = self.approval(host, &question, &details);
            // A new level or rule applies to a call that is waiting too.
            let answer = tokio::select! {
                biased;
                answer = conversation.ask(self.entry, Asks::Approval(approval.into())) => answer?,
                () = authority.wait_until(|state| mode(state) != judged_in) => continue,
                () = self.settled_by_a_rule(host, access) => continue,
            };
            match answer {
                Answer::Once => {}
                Answer::Answers { .. } | Answer::Typed { .. } => {
                    return Err(self.denied("user", prompts::denied_by_user(None)));
                }
                Answer::Deny { reason } => {
                    self.turn.siblings().decline(self.entry, &details.covered, reason.as_deref());
                    let said = reason.as_ref().map_or(".".into(), |reason| format!(": {reason}"));
                    return Err(
                        self.declined(prompts::denied_by_user(reason.as_deref()), &format!("You declined it{said}"))
                    );
                }
                Answer::AlwaysInConversation | Answer::AlwaysInProject => {
                    let for_project = matches!(answer, Answer::AlwaysInProject);
                    self.note_rules_made(rules_of(&question));
                    for allowance in question.always {
                        rules::add_rule(&self.turn.runtime, &authority.record(), for_project, false, allowance)?;
                    }
                }
                // These two change how it runs, so it is judged again.
                Answer::AlwaysAllowReading => {
                    self.note_rules_made([Rule::whole(READ_ONLY)]);
                    let allowance = Allowance::on(host.map_or("", Host::key), Rule::whole(READ_ONLY), Risk::Low);
                    rules::add_rule(&self.turn.runtime, &authority.record(), true, false, allowance)?;
                    continue;
                }
                Answer::SwitchToSandboxed => {
                    authority.update_record(|record| record.settings.panel.security = Level::Sandboxed)?;
                    continue;
                }
            }
            self.turn.siblings().allow(&details.covered);
            return Ok(question.reach);
        }
    }

    async fn settled_by_a_rule(&self, host: Option<&Host>, access: Access<'_>) {
        let mut added = self.turn.runtime.rule_added.subscribe();
        while matches!(self.judgement(host, access), Ok(Judgement::Ask(_))) {
            let _ = added.changed().await;
        }
    }

    pub fn denied(&self, by: &str, text: String) -> Halt {
        let mut result = CallResult::error(prompts::without_advice(&text));
        result.advise(&text[result.content.text.len()..]);
        self.end_as_denied(by, result)
    }

    pub fn denied_by_rule(&self, rule: Rule) -> Halt {
        let text = prompts::denied_by_rule(&rule);
        self.note_rules_used(vec![rule]);
        self.denied("rule", text)
    }

    pub fn declined(&self, for_model: String, for_user: &str) -> Halt {
        self.end_as_denied("user", CallResult::error(for_model).shown_as(for_user))
    }

    fn end_as_denied(&self, by: &str, result: CallResult) -> Halt {
        self.note_denial(&self.parsed.tool.name, &self.call.summary, by);
        self.was_denied.store(true, Relaxed);
        Halt::Told(CallResult { denied_by: Some(by.into()), ..result }.into())
    }

    /// For the turn's summary.
    pub fn note_denial(&self, tool: &str, summary: &str, by: &str) {
        let denial =
            Denial { tool: tool.into(), machine: self.call.machine.clone(), summary: summary.into(), by: by.into() };
        if self.turn.parent.is_some() {
            self.turn.authority.state().note_subagents_denial(denial.clone());
        }
        self.turn.summary.lock().unwrap().denied.push(denial);
    }
}

fn rules_of(question: &Question) -> Vec<Rule> {
    question.always.iter().map(|allowance| allowance.rule.clone()).collect()
}
