//! Allow and deny rules. They are kept on this machine, never in a workspace, where a model or a clone could write them.

use anyhow::{Result, ensure};
use mework_approvals::{Allowance, Policy, Risk, Rule};
use mework_protocol::{
    rules::StoredRule,
    surroundings::Surroundings,
    words::{self, WrongCall},
};
use mework_shared::Id;
use ts_rs::TS;

use crate::{context::Context, conversation::record::Record, engine::Engine, tools};

pub fn check(allow: &[Rule], deny: &[Rule]) -> Result<(), String> {
    let is_mcp = |rule: &&Rule| rule.tool.starts_with(tools::mcp::PREFIX);
    match allow.iter().find(is_mcp) {
        Some(rule) => Err(format!("{rule}: no rule allows an MCP tool; full access or a PreToolUse hook does")),
        None => allow.iter().chain(deny).filter(|rule| !is_mcp(rule)).try_for_each(check_built_in),
    }
}

fn check_built_in(rule: &Rule) -> Result<(), String> {
    match tools::find(&rule.tool) {
        None => Err(words::unknown("tool", &rule.tool, tools::all().iter().map(|tool| tool.name.as_str()))),
        Some(tool) if !rule.prefix.is_empty() && !tool.is_shell() => {
            Err(format!("{rule}: only a shell's rule takes a command"))
        }
        Some(_) => Ok(()),
    }
}

/// A rule that the user wrote holds on every machine. `edit` means edits in the workspace, not everywhere.
pub fn written(rule: &Rule) -> Allowance {
    let runs_commands =
        tools::find(&rule.tool).is_some_and(|tool| tool.is_shell() || tool.name == tools::preview::START);
    Allowance {
        rule: rule.clone(),
        up_to: if runs_commands { Risk::High } else { Risk::Medium },
        machine: None,
        workspace: None,
    }
}

impl Engine {
    pub fn rules(&self) -> Result<Vec<StoredRule>> {
        self.store.rules()
    }

    pub fn revoke(&self, client: &Surroundings, id: &str) -> Result<()> {
        client.require_user("revoke a rule")?;
        ensure!(self.store.remove_rule(id)?, WrongCall(format!("there is no rule {id}; see `mework rules`")));
        Ok(())
    }

    /// Read afresh for each call, so that a change applies to the very next one.
    pub(crate) fn policy(&self, context: &Context, record: &Record) -> Result<Policy> {
        let (denials, allowances): (Vec<_>, Vec<_>) =
            self.store.rules_for(record)?.into_iter().partition(|rule| rule.denies);
        let configured = &context.config.approvals;
        Ok(Policy {
            level: record.settings.panel.security,
            plans_unconfined: false,
            hook_asks: None,
            allowances: allowances
                .into_iter()
                .map(|rule| rule.allowance)
                .chain(configured.allow.iter().map(written))
                .collect(),
            denials: denials
                .into_iter()
                .map(|rule| rule.allowance.rule)
                .chain(configured.deny.iter().cloned())
                .collect(),
        })
    }

    pub(crate) fn add_rule(
        &self,
        record: &Record,
        for_project: bool,
        denies: bool,
        allowance: Allowance,
    ) -> Result<()> {
        let (conversation, project) = if for_project { (None, Some(record.project)) } else { (Some(record.id), None) };
        let is_same =
            |rule: &StoredRule| (&rule.project, rule.denies, &rule.allowance) == (&project, denies, &allowance);
        if self.store.rules_for(record)?.iter().any(is_same) {
            return Ok(());
        }
        self.store.add_rule(&StoredRule { id: Id::random(), conversation, project, denies, allowance })
    }
}
