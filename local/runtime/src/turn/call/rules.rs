//! The rules that hold in a conversation. Whatever widens is kept on this machine, where no model or clone can write it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use mework_approvals::{Allowance, Policy, Risk, Rule, UNSANDBOXED};
use mework_catalog::{choices::level_ids, level};
use mework_config::context::{Context, RuleCheck};
use mework_formats::permissions::Effect;
use mework_protocol::{
    api::command,
    problem::{Problem, Thing},
    rules::{RulesInForce, StoredRule},
    settings::{GLOBAL, is_shell},
    surroundings::Surroundings,
    words::{self, WrongCall},
    workspace::Workspace,
};
use mework_shared::Id;
use mework_store::{Store, panel::level_id, record::Record};

use super::tool::table::Tools;
use crate::Runtime;

pub fn check(tools: &Tools, allow: &[Rule], deny: &[Rule]) -> Result<(), String> {
    for (rules, denies) in [(allow, false), (deny, true)] {
        for rule in rules {
            if !rule.names_no_tool() {
                check_built_in(tools, rule)?;
            }
            rule.check(denies)?;
        }
    }
    Ok(())
}

pub fn check_for_config(tools: Arc<Tools>) -> RuleCheck {
    Arc::new(move |approvals| check(&tools, &approvals.allow, &approvals.deny))
}

fn check_built_in(tools: &Tools, rule: &Rule) -> Result<(), String> {
    match tools.find(&rule.tool) {
        None => Err(words::unknown("tool", &rule.tool, tools.all().iter().map(|tool| tool.name.as_str()))),
        Some(tool) if rule.command().is_some() && !tool.runs_commands() => Err(format!(
            "{rule}: only a shell's rule takes a command. For paths, write read:GLOB or edit:GLOB, which hold for every file tool"
        )),
        Some(_) => Ok(()),
    }
}

/// A rule that the user wrote holds on every machine. `edit` means edits in the workspace, not everywhere.
pub fn written(tools: &Tools, rule: &Rule) -> Allowance {
    let runs_commands = rule.tool == UNSANDBOXED || tools.find(&rule.tool).is_some_and(|tool| tool.runs_commands());
    Allowance {
        rule: rule.clone(),
        up_to: if runs_commands { Risk::High } else { Risk::Medium },
        machine: None,
        workspace: None,
    }
}

pub fn list(store: &Store) -> Result<Vec<StoredRule>> {
    store.rules()
}

/// For work outside a turn, which reads them as it starts.
pub async fn read_files(runtime: &Runtime, context: &Context, record: &Record) -> Result<()> {
    runtime.catalog.rules.refresh(context, level::levels_of(&runtime.machines, context, &record.workspaces).await).await
}

pub async fn in_force(runtime: &Runtime, context: &Context, record: &Record) -> Result<RulesInForce> {
    // The catalog names a file that is broken.
    let _ = read_files(runtime, &context.unattended(), record).await;
    let mut from_files = Vec::new();
    for level in level_ids(&record.workspaces) {
        let choice = runtime.catalog.choices.of(&level)?;
        from_files.extend(runtime.catalog.rules.of(&level).iter().flat_map(|rules| rules.listed(&choice)));
    }
    let configured = &context.config.approvals;
    let stored = stored_for(runtime, context, record)?;
    Ok(RulesInForce { stored, allow: configured.allow.clone(), deny: configured.deny.clone(), from_files })
}

/// Its own and its project's, and on a host, those that its project has on the laptop.
fn stored_for(runtime: &Runtime, context: &Context, record: &Record) -> Result<Vec<StoredRule>> {
    let mut rules = runtime.store.rules_for(record)?;
    if let Some(loan) = context.surroundings.loan.as_ref().filter(|loan| !loan.project_rules.is_empty()) {
        let project = runtime.library.project(&record.project.to_string())?;
        let workspaces: Vec<_> = project.workspaces.iter().map(Workspace::id).collect();
        let lent = loan.project_rules.iter().filter(|lent| lent.workspaces == workspaces);
        rules.extend(lent.flat_map(|lent| lent.rules.clone()));
    }
    Ok(rules)
}

/// As the user has typed it.
pub fn add_typed(runtime: &Runtime, client: &Surroundings, record: &Record, asked: &command::AddRule) -> Result<()> {
    if !asked.denies {
        client.require_user("allow a tool")?;
    }
    let rule = [asked.rule.parse::<Rule>().map_err(|error| WrongCall(error.to_string()))?];
    let (allow, deny): (&[Rule], &[Rule]) = if asked.denies { (&[], &rule) } else { (&rule, &[]) };
    check(&runtime.tools, allow, deny).map_err(WrongCall)?;
    add_rule(runtime, record, asked.in_project, asked.denies, written(&runtime.tools, &rule[0]))
}

pub fn revoke(store: &Store, client: &Surroundings, id: &str) -> Result<()> {
    client.require_user("revoke a rule")?;
    ensure!(store.remove_rule(id)?, Problem::missing(Thing::Rule, id));
    Ok(())
}

/// Read afresh for each call, so that a change applies to the very next one.
pub fn policy(runtime: &Runtime, context: &Context, record: &Record) -> Result<Policy> {
    let (denials, allowances): (Vec<_>, Vec<_>) =
        stored_for(runtime, context, record)?.into_iter().partition(|rule| rule.denies);
    let configured = &context.config.approvals;
    let mut policy = Policy {
        level: record.settings.panel.security,
        commands_only_read: record.settings.plan,
        allowances: allowances
            .into_iter()
            .map(|rule| rule.allowance)
            .chain(configured.allow.iter().map(|rule| written(&runtime.tools, rule)))
            .collect(),
        denials: denials.into_iter().map(|rule| rule.allowance.rule).chain(configured.deny.iter().cloned()).collect(),
        ..Policy::default()
    };
    for level in level_ids(&record.workspaces) {
        let Some(rules) = runtime.catalog.rules.of(&level) else { continue };
        let choice = runtime.catalog.choices.of(&level)?;
        policy.denials.extend(rules.in_force(Effect::Deny, &choice));
        policy.ask_rules.extend(rules.in_force(Effect::Ask, &choice));
        let allowed = rules.in_force(Effect::Allow, &choice);
        let everywhere = allowed.iter().filter(|rule| level == GLOBAL || !is_about_a_place(rule));
        policy.allowances.extend(everywhere.map(|rule| written(&runtime.tools, rule)));
    }
    Ok(policy)
}

/// What a workspace's own files allow, for a call there. `make` in one project says nothing of `make` in another.
pub fn allowed_in(runtime: &Runtime, record: &Record, workspace: &Workspace) -> Result<Vec<Allowance>> {
    let level = level_id(&workspace.key, workspace.original());
    let Some(rules) = runtime.catalog.rules.of(&level) else { return Ok(Vec::new()) };
    let mut allowed = rules.in_force(Effect::Allow, &*runtime.catalog.choices.of(&level)?);
    allowed.retain(is_about_a_place);
    if record.workspaces.len() > 1 {
        allowed = allowed.into_iter().map(|rule| rule.below(workspace.path.as_str())).collect();
    }
    Ok(allowed.iter().map(|rule| written(&runtime.tools, rule)).collect())
}

fn is_about_a_place(rule: &Rule) -> bool {
    is_shell(&rule.tool) || rule.is_about_files()
}

pub fn add_rule(
    runtime: &Runtime,
    record: &Record,
    for_project: bool,
    denies: bool,
    allowance: Allowance,
) -> Result<()> {
    let store = &runtime.store;
    let (conversation, project) = if for_project { (None, Some(record.project)) } else { (Some(record.id), None) };
    let is_same = |rule: &StoredRule| (&rule.project, rule.denies, &rule.allowance) == (&project, denies, &allowance);
    if store.rules_for(record)?.iter().any(is_same) {
        return Ok(());
    }
    store.add_rule(&StoredRule { id: Id::random(), conversation, project, denies, allowance })?;
    runtime.rule_added.send_replace(());
    Ok(())
}
