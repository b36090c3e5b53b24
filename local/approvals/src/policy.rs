use std::{fmt, str::FromStr};

use mework_shared::wire::Place;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Allowance, Rule,
    shell::{Analysis, Part},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    #[default]
    Manual,
    AcceptEdits,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Low,
    Medium,
    High,
}

#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// Touches only the conversation's own state.
    Free,
    Read(Place),
    Write(Place),
    Shell(&'a Analysis),
    Mcp,
    /// It acts on a previewed page, or reads what that has logged.
    Page,
    /// It starts a subagent, whose own calls are judged one by one.
    Delegates,
    /// It reaches beyond the conversation's machines, in this way.
    Beyond(&'static str),
    /// It asks at every level, for this reason.
    Confirmed(&'static str),
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub tool: &'a str,
    pub access: Access<'a>,
    /// The machine's key, and the workspace's real path there.
    pub machine: &'a str,
    pub workspace: &'a str,
}

#[derive(Clone, Default)]
pub struct Policy {
    pub level: Level,
    pub allowances: Vec<Allowance>,
    pub denials: Vec<Rule>,
    /// Plan mode is on, and the machine can't confine a command to reading.
    pub plans_unconfined: bool,
    /// A hook wants a card for this call, for this reason.
    pub hook_asks: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Judgement {
    Run,
    Ask(Question),
    Deny(Rule),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub risk: Risk,
    pub reason: String,
    /// No level or allowance skips it.
    pub mandatory: bool,
    /// What "Always allow" would grant. Empty if it is not offered.
    pub always: Vec<Allowance>,
}

impl Policy {
    pub fn judge(&self, call: Call) -> Judgement {
        match (self.judge_without_hooks(call), &self.hook_asks) {
            (Judgement::Run, Some(reason)) => Judgement::Ask(Question {
                risk: Risk::Medium,
                reason: reason.clone(),
                mandatory: false,
                always: Vec::new(),
            }),
            (judgement, _) => judgement,
        }
    }

    fn judge_without_hooks(&self, call: Call) -> Judgement {
        let once = |risk, reason: &str, mandatory| {
            Judgement::Ask(Question { risk, reason: reason.into(), mandatory, always: Vec::new() })
        };
        if let Some(rule) = self.denials.iter().find(|rule| rule.tool == call.tool && rule.prefix.is_empty()) {
            return Judgement::Deny(rule.clone());
        }
        let (runs_from, risk, reason) = match call.access {
            Access::Free | Access::Read(Place::Inside | Place::Protected) => return Judgement::Run,
            Access::Read(Place::Outside) => (Level::AcceptEdits, Risk::Medium, "reads outside the workspace"),
            Access::Write(Place::Inside) => (Level::AcceptEdits, Risk::Medium, "changes a file in the workspace"),
            Access::Write(Place::Protected) => {
                (Level::Full, Risk::High, "writes to .git or .mework, which can make code run")
            }
            Access::Write(Place::Outside) => (Level::Full, Risk::High, "writes outside the workspace"),
            Access::Beyond(reason) => (Level::Full, Risk::Medium, reason),
            Access::Delegates => (Level::AcceptEdits, Risk::Medium, "starts a subagent"),
            Access::Page if self.level == Level::Full || self.allowances_for(call, Risk::Medium).next().is_some() => {
                return Judgement::Run;
            }
            Access::Page => return once(Risk::Medium, "uses the previewed page", false),
            Access::Mcp if self.level == Level::Full => return Judgement::Run,
            Access::Mcp => return once(Risk::Medium, "calls an MCP server", false),
            Access::Confirmed(reason) => return once(Risk::High, reason, true),
            Access::Shell(analysis) => return self.judge_command(call, analysis),
        };
        if self.level >= runs_from || self.allowances_for(call, risk).next().is_some() {
            return Judgement::Run;
        }
        let rule = Rule { tool: call.tool.into(), prefix: Vec::new() };
        let always = vec![Allowance { rule, up_to: risk, machine: Some(call.machine.into()), workspace: None }];
        Judgement::Ask(Question { risk, reason: reason.into(), mandatory: false, always })
    }

    fn judge_command(&self, call: Call, analysis: &Analysis) -> Judgement {
        // A denied command is denied in every shell, or a model would only have to pick another.
        let denials = || self.denials.iter().filter(|rule| !rule.prefix.is_empty());
        if let Some(rule) = denials().find(|rule| analysis.parts.iter().any(|part| part.runs(&rule.prefix))) {
            return Judgement::Deny(rule.clone());
        }
        let ask = |reason: String, mandatory, always| {
            Judgement::Ask(Question { risk: analysis.risk(), reason, mandatory, always })
        };
        if let Some(danger) = &analysis.danger {
            return ask(danger.clone(), true, Vec::new());
        }
        if self.plans_unconfined {
            return ask("Plan mode is on, and this machine can't keep a command from writing".into(), true, Vec::new());
        }
        let may_hide =
            |rule: &&Rule| analysis.opaque.is_some() || analysis.parts.iter().any(|part| part.may_run(&rule.prefix));
        if let Some(rule) = denials().find(may_hide) {
            return ask(format!("can't tell whether it runs what the rule {rule} denies"), false, Vec::new());
        }
        if self.level == Level::Full || self.allowances_for(call, analysis.risk()).any(|rule| rule.prefix.is_empty()) {
            return Judgement::Run;
        }
        if let Some(why) = analysis.opaque.as_ref().or(analysis.redirection.as_ref()) {
            return ask(why.clone(), false, Vec::new());
        }

        let is_covered = |part: &&Part| self.allowances_for(call, part.risk).any(|rule| part.starts_with(&rule.prefix));
        let uncovered: Vec<&Part> = analysis.parts.iter().filter(|part| !is_covered(part)).collect();
        let Some(riskiest) = uncovered.iter().rev().max_by_key(|part| part.risk) else { return Judgement::Run };
        let grant = |part: &&Part| {
            let rule = Rule { tool: call.tool.into(), prefix: part.natural_prefix()? };
            Some(Allowance {
                rule,
                up_to: part.risk,
                machine: Some(call.machine.into()),
                workspace: Some(call.workspace.into()),
            })
        };
        let mut always: Vec<Allowance> = Vec::new();
        for allowance in uncovered.iter().map(grant).collect::<Option<Vec<_>>>().unwrap_or_default() {
            if !always.contains(&allowance) {
                always.push(allowance);
            }
        }
        ask(riskiest.reason.into(), false, always)
    }

    fn allowances_for<'a>(&'a self, call: Call<'a>, risk: Risk) -> impl Iterator<Item = &'a Rule> {
        let applies = move |allowance: &&Allowance| {
            allowance.rule.tool == call.tool
                && risk <= allowance.up_to
                && allowance.machine.as_deref().is_none_or(|machine| machine == call.machine)
                && allowance.workspace.as_deref().is_none_or(|workspace| workspace == call.workspace)
        };
        self.allowances.iter().filter(applies).map(|allowance| &allowance.rule)
    }
}

impl FromStr for Level {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
