//! Asks the user about a sandboxed command's connections, while they wait on the host.

use std::{convert::Infallible, sync::Arc};

use anyhow::Result;
use mework_approvals::{Access, Call, Judgement, NET, Question, Rule};
use mework_config::context::Context;
use mework_conversation::{Conversation, prompts};
use mework_hosts::{Host, calls};
use mework_protocol::{
    cards::{Answer, Approval, Asks},
    words,
    workspace::Workspace,
};
use mework_shared::{RequestId, network::Destination};

use super::rules;
use crate::{Runtime, turn::Turn};

/// For one command. It may outlast the turn.
pub struct Asker {
    runtime: Arc<Runtime>,
    authority: Arc<Conversation>,
    context: Context,
    workspace: Workspace,
    /// The subagent whose command it is.
    agent: Option<String>,
    is_unattended: bool,
    command: String,
    declined: Vec<Declined>,
    rules_made: Vec<Rule>,
}

pub struct Declined {
    pub destination: Destination,
    /// As in a turn's summary.
    pub by: &'static str,
    /// For the model.
    text: String,
}

impl Asker {
    pub fn new(turn: &Turn, workspace: usize, command: &str) -> Self {
        Self {
            runtime: turn.runtime.clone(),
            authority: turn.authority.clone(),
            context: turn.setup.starter.context.clone(),
            workspace: turn.setup.workspaces[workspace].clone(),
            agent: turn.parent.as_ref().map(|parent| parent.name.clone()),
            is_unattended: turn.setup.starter.options.unattended,
            command: words::headline(command, 160),
            declined: Vec::new(),
            rules_made: Vec::new(),
        }
    }

    /// Goes on until it is dropped, which closes its card. If the link fails, the command's own call says so.
    pub async fn attend(&mut self, host: &Host, job: RequestId) -> Infallible {
        while let Ok(destination) = host.work(calls::await_connection(job)).await {
            let refusal = self.decide(host, &destination).await;
            let refusal = refusal.unwrap_or_else(|error| Some(("rule", format!("Denied: {error:#}"))));
            let answer = calls::answer_connection(job, destination.clone(), refusal.is_none());
            self.declined.extend(refusal.map(|(by, text)| Declined { destination, by, text }));
            if host.work(answer).await.is_err() {
                break;
            }
        }
        std::future::pending().await
    }

    pub fn rules_made(&self) -> &[Rule] {
        &self.rules_made
    }

    pub fn declined(&self) -> &[Declined] {
        &self.declined
    }

    /// What the model is to be told after the command's output.
    pub fn notes(&self) -> String {
        self.declined.iter().map(|Declined { destination, text, .. }| format!("\n[{destination}: {text}]")).collect()
    }

    /// `None` if it may connect, and else who refused it, and what the model is told.
    async fn decide(&mut self, host: &Host, destination: &Destination) -> Result<Option<(&'static str, String)>> {
        let question = match self.judge(host, destination)? {
            Judgement::Ask(question) => question,
            settled => return Ok(refusal_in(settled)),
        };
        let rules: Vec<Rule> = question.always.iter().map(|allowance| allowance.rule.clone()).collect();
        if self.is_unattended {
            return Ok(Some(("unattended", prompts::nobody_to_lift_the_sandbox(&question.reason, &rules))));
        }
        let answer = tokio::select! {
            answer = self.authority.ask_in_passing(self.agent.clone(), Asks::Approval(self.card(destination, &question, rules).into())) => answer,
            settled = self.until_settled(host, destination) => return Ok(refusal_in(settled?)),
        };
        match answer {
            Answer::Once => Ok(None),
            Answer::AlwaysInConversation | Answer::AlwaysInProject => {
                let for_project = matches!(answer, Answer::AlwaysInProject);
                for allowance in question.always {
                    self.rules_made.push(allowance.rule.clone());
                    rules::add_rule(&self.runtime, &self.authority.record(), for_project, false, allowance)?;
                }
                Ok(None)
            }
            Answer::Deny { reason } => Ok(Some(("user", prompts::denied_by_user(reason.as_deref())))),
            _ => Ok(Some(("user", prompts::denied_by_user(None)))),
        }
    }

    fn judge(&self, host: &Host, destination: &Destination) -> Result<Judgement> {
        let policy = rules::policy(&self.runtime, &self.context, &self.authority.record())?;
        let workspace = self.workspace.original().as_str();
        Ok(policy.judge(Call { tool: NET, access: Access::Connection(destination), machine: host.key(), workspace }))
    }

    /// A new level, or the answer to another command's card, may settle this one.
    async fn until_settled(&self, host: &Host, destination: &Destination) -> Result<Judgement> {
        let mut rule_added = self.runtime.rule_added.subscribe();
        loop {
            let level = self.authority.record().settings.panel.security;
            match self.judge(host, destination)? {
                Judgement::Ask(_) => {}
                settled => return Ok(settled),
            }
            tokio::select! {
                _ = rule_added.changed() => {}
                () = self.authority.wait_until(|state| state.record().settings.panel.security != level) => {}
            }
        }
    }

    fn card(&self, destination: &Destination, question: &Question, always: Vec<Rule>) -> Approval {
        Approval {
            tool: NET.into(),
            machine: self.workspace.machine.clone(),
            folder: self.workspace.path.clone(),
            arguments: serde_json::json!({"host": destination.host(), "port": destination.port(), "command": self.command}),
            subject: destination.to_string(),
            diff: None,
            risk: question.risk,
            reason: format!("{}: {}", question.reason, self.command),
            mandatory: false,
            always,
            offers: Vec::new(),
        }
    }
}

fn refusal_in(settled: Judgement) -> Option<(&'static str, String)> {
    match settled {
        Judgement::Deny(rule) => Some(("rule", prompts::denied_by_rule(&rule))),
        _ => None,
    }
}
