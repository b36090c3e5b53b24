//! From a verdict to a card, and from its answer to a rule.

use mework_approvals::{Access, Call, Verdict};
use mework_hosts::Host;
use mework_shared::HostPath;

use super::call::{Halt, Running};
use crate::{Answer, Card, CardId, Denial, prompts};

/// What a card shows besides the call.
#[derive(Default)]
pub struct Details {
    pub folder: HostPath,
    pub subject: String,
    pub diff: Option<String>,
}

impl Running<'_> {
    /// Allowances go by where the host's name leads now, so an alias that was pointed elsewhere asks again.
    pub fn judge(&self, host: Option<&Host>, access: Access) -> Result<Verdict, Halt> {
        let policy = self.turn.engine.policy(&self.turn.setup.context, &self.turn.conversation.record())?;
        let machine = host.map_or("", Host::key);
        match policy.judge(Call {
            tool: self.parsed.tool.name,
            access,
            machine,
            workspace: self.workspace.path.as_str(),
        }) {
            Verdict::Deny(rule) => Err(self.denied("rule", prompts::denied_by_rule(&rule))),
            verdict => Ok(verdict),
        }
    }

    /// Returns once the call may run.
    pub async fn approve(&self, host: &Host, access: Access<'_>, details: Details) -> Result<(), Halt> {
        let Verdict::Ask(question) = self.judge(Some(host), access)? else { return Ok(()) };
        match (self.turn.setup.options.unattended, question.mandatory) {
            (true, true) => Err(self.denied("unconfirmed", prompts::nobody_to_confirm(&question.reason))),
            (true, false) => Err(self.denied("unattended", prompts::NOBODY_TO_ASK.into())),
            (false, _) => self.unless_stopped(self.ask(host, access, details)).await,
        }
    }

    async fn ask(
        &self,
        host: &Host,
        access: Access<'_>,
        Details { folder, subject, diff }: Details,
    ) -> Result<(), Halt> {
        let _one_at_a_time = self.turn.asking.lock().await;
        let Verdict::Ask(question) = self.judge(Some(host), access)? else { return Ok(()) };
        let card = Card {
            id: CardId::random(),
            tool: self.parsed.tool.name.into(),
            machine: self.workspace.machine.clone(),
            arguments: self.call.call.parsed_arguments().unwrap_or_default().into(),
            folder,
            subject,
            diff,
            risk: question.risk,
            reason: question.reason,
            mandatory: question.mandatory,
            always: question.always.iter().map(|allowance| allowance.rule.clone()).collect(),
        };
        let for_project = match self.turn.conversation.ask(card).await {
            Answer::Once => return Ok(()),
            Answer::Deny { reason } => return Err(self.denied("user", prompts::denied_by_user(reason.as_deref()))),
            Answer::AlwaysInConversation => false,
            Answer::AlwaysInProject => true,
        };
        let record = self.turn.conversation.record();
        Ok(question
            .always
            .into_iter()
            .try_for_each(|allowance| self.turn.engine.add_rule(&record, for_project, false, allowance))?)
    }

    fn denied(&self, by: &str, text: String) -> Halt {
        let (tool, machine, summary) =
            (self.parsed.tool.name.into(), self.call.machine.clone(), self.call.summary.clone());
        self.turn.summary.lock().unwrap().denied.push(Denial { tool, machine, summary, by: by.into() });
        Halt::told(text)
    }
}
