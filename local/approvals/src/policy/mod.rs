//! The judgement of a call.

mod asking;
mod commands;

use mework_shared::{
    network::Destination,
    wire::{NetworkRules, Place},
};

use crate::{
    judgement::{Access, Call, Judgement, Question},
    level::{Level, Risk},
    rule::{Allowance, NET, Rule},
};

#[derive(Clone, Default)]
pub struct Policy {
    pub level: Level,
    pub allowances: Vec<Allowance>,
    pub denials: Vec<Rule>,
    /// What these fit asks at every level.
    pub ask_rules: Vec<Rule>,
    /// The one of them that the host has found to fit a path of this call.
    pub asked_path: Option<Rule>,
    /// As in Plan mode and research.
    pub commands_only_read: bool,
    pub machine: Machine,
    pub hook: Option<HookSays>,
}

/// What the call's machine can enforce.
#[derive(Clone)]
pub struct Machine {
    pub confines_to_reading: bool,
    /// The error says why there is none.
    pub sandbox: Result<(), String>,
}

#[derive(Clone, PartialEq)]
pub enum HookSays {
    /// It skips a card. It lifts no deny rule, mandatory confirmation or sandbox.
    Allow,
    /// It wants a card, for this reason.
    Ask(String),
}

impl Default for Machine {
    fn default() -> Self {
        Self { confines_to_reading: false, sandbox: Err("its link is down".into()) }
    }
}

impl Policy {
    pub fn judge(&self, call: Call) -> Judgement {
        let judgement = asking::heed(self, call, self.judge_without_hooks(call));
        let Some(HookSays::Ask(reason)) = &self.hook else { return judgement };
        match judgement {
            Judgement::Run => Judgement::Ask(Question::once(Risk::Medium, reason)),
            Judgement::Confine(reach) => {
                Judgement::Ask(Question { reach: Some(reach), ..Question::once(Risk::Medium, reason) })
            }
            Judgement::Ask(question) => {
                Judgement::Ask(Question { reason: format!("{}; {reason}", question.reason), ..question })
            }
            judgement => judgement,
        }
    }

    /// Allow rules that together save the call its card, none of which could be left out.
    pub fn rules_behind(&self, call: Call) -> Vec<Rule> {
        let asks = |policy: &Self| matches!(policy.judge(call), Judgement::Ask(_));
        let mut fewer = self.clone();
        if self.allowances.is_empty() || asks(self) || !asks(&Self { allowances: Vec::new(), ..self.clone() }) {
            return Vec::new();
        }
        // A project may bring thousands, so most go in batches.
        for batch in [64, 1] {
            for at in (0..fewer.allowances.len()).step_by(batch).rev() {
                let end = fewer.allowances.len().min(at + batch);
                let removed: Vec<Allowance> = fewer.allowances.drain(at..end).collect();
                if asks(&fewer) {
                    fewer.allowances.splice(at..at, removed);
                }
            }
        }
        fewer.allowances.into_iter().map(|allowance| allowance.rule).collect()
    }

    fn judge_without_hooks(&self, call: Call) -> Judgement {
        if let Some(rule) = self.denials.iter().find(|rule| rule.is_for_all_of(call.tool)) {
            return Judgement::Deny(rule.clone());
        }
        let (runs_from, risk, reason) = match call.access {
            Access::Free | Access::Read(Place::Inside | Place::Protected) => return Judgement::Run,
            Access::Read(Place::Outside) => (Level::AcceptEdits, Risk::Medium, "reads outside the workspace"),
            Access::Read(Place::Hidden) | Access::Write(Place::Hidden) => {
                (Level::Full, Risk::High, "opens a path that the sandbox hides, as it does keys and tokens")
            }
            Access::Write(Place::Inside) => (Level::AcceptEdits, Risk::Medium, "changes a file in the workspace"),
            Access::Write(Place::Protected) => (
                Level::Full,
                Risk::High,
                "writes to .git, .mework, .claude or a hook's or server's script, which can make code run",
            ),
            Access::Write(Place::Outside) => (Level::Full, Risk::High, "writes outside the workspace"),
            Access::Fetch(sites) => {
                if let Some(rule) = sites.iter().find_map(|site| self.denial_of_fetching(site)) {
                    return Judgement::Deny(rule.clone());
                }
                if !sites.is_empty() && sites.iter().all(|site| self.allows_fetching(site)) {
                    return Judgement::Run;
                }
                (Level::Full, Risk::Medium, "reaches the web")
            }
            Access::Beyond(reason) => (Level::Full, Risk::Medium, reason),
            Access::Delegates => (Level::AcceptEdits, Risk::Medium, "starts a subagent"),
            Access::Page => (Level::Full, Risk::Medium, "uses the previewed page"),
            Access::Mcp => (Level::Full, Risk::Medium, "calls an MCP server"),
            Access::Confirmed(reason) => {
                return Judgement::Ask(Question { mandatory: true, ..Question::once(Risk::High, reason) });
            }
            Access::Connection(destination) => return self.judge_connection(call, destination),
            Access::Shell(analysis) => return commands::judge(self, call, analysis, None),
            Access::Unsandboxed(analysis, reason) => return commands::judge(self, call, analysis, Some(reason)),
        };
        let is_allowed = self.allowances_at(call, risk).any(|allowance| allowance.rule.is_for_all_of(call.tool));
        if self.level >= runs_from || self.hook == Some(HookSays::Allow) || is_allowed {
            return Judgement::Run;
        }
        let mut question = Question::once(risk, reason);
        if !matches!(
            call.access,
            Access::Page | Access::Mcp | Access::Read(Place::Hidden) | Access::Write(Place::Hidden)
        ) {
            question.always.push(Allowance::on(call.machine, Rule::whole(call.tool), risk));
        }
        Judgement::Ask(question)
    }

    fn judge_connection(&self, call: Call, destination: &Destination) -> Judgement {
        let denies = |rule: &&Rule| rule.network_pattern().is_some_and(|pattern| pattern.denies(destination));
        if let Some(rule) = self.denials.iter().find(denies) {
            return Judgement::Deny(rule.clone());
        }
        if self.level == Level::Full
            || self.network_rules(call).allowed.iter().any(|pattern| pattern.allows(destination))
        {
            return Judgement::Run;
        }
        let reason = match destination.is_loopback() {
            true => "a sandboxed command waits to connect to a service of this machine",
            false => "a sandboxed command waits to connect there",
        };
        let rule = Rule { tool: NET.into(), prefix: vec![destination.to_string()] };
        let always = vec![Allowance::on(call.machine, rule, Risk::Medium)];
        Judgement::Ask(Question { always, ..Question::once(Risk::Medium, reason) })
    }

    pub fn denial_of_fetching(&self, site: &Destination) -> Option<&Rule> {
        let denies = |rule: &&Rule| rule.network_pattern().or(rule.fetched_site()).is_some_and(|fit| fit.denies(site));
        self.denials.iter().find(denies)
    }

    fn allows_fetching(&self, site: &Destination) -> bool {
        self.allowances.iter().filter_map(|allowance| allowance.rule.fetched_site()).any(|fit| fit.allows(site))
    }

    /// `tool` is one of [`crate::BY_NAME`].
    pub fn denial_of(&self, tool: &str, name: &str) -> Option<&Rule> {
        self.denials.iter().find(|rule| rule.names(tool, name))
    }

    /// For the host, which then need not ask about these.
    pub fn network_rules(&self, call: Call) -> NetworkRules {
        let allowed = self.allowances_at(call, Risk::Low).filter_map(|allowance| allowance.rule.network_pattern());
        let denied = self.denials.iter().filter_map(Rule::network_pattern);
        NetworkRules { allowed: allowed.collect(), denied: denied.collect() }
    }

    /// `kind` is [`crate::READ`] or [`crate::EDIT`]. Only the host knows where a path leads, so it applies them.
    pub fn denied_globs(&self, kind: &str) -> Vec<String> {
        self.denials.iter().filter_map(|rule| rule.glob_for(kind)).map(str::to_owned).collect()
    }

    /// The host keeps a call from those of ask rules too. A file tool's call is then asked about, and sent again.
    pub fn guarded_globs(&self, kind: &str) -> Vec<String> {
        self.denials.iter().chain(&self.ask_rules).filter_map(|rule| rule.glob_for(kind)).map(str::to_owned).collect()
    }

    pub fn allowed_globs(&self, kind: &str) -> Vec<String> {
        if matches!(self.hook, Some(HookSays::Ask(_))) {
            return Vec::new();
        }
        self.allowances.iter().filter_map(|allowance| allowance.rule.glob_for(kind)).map(str::to_owned).collect()
    }

    /// Those that hold where the call is, and up to its risk.
    fn allowances_at<'a>(&'a self, call: Call<'a>, risk: Risk) -> impl Iterator<Item = &'a Allowance> {
        self.allowances.iter().filter(move |allowance| {
            risk <= allowance.up_to
                && allowance.machine.as_deref().is_none_or(|machine| machine == call.machine)
                && allowance.workspace.as_deref().is_none_or(|workspace| workspace == call.workspace)
        })
    }
}
