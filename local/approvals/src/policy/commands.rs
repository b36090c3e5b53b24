//! The judgement of a command: whether it asks, and whether it is confined.

use mework_shared::wire::Reach;

use super::{HookSays, Policy};
use crate::{
    judgement::{Call, FurtherAnswer, Judgement, Question},
    level::{Level, Risk},
    rule::{Allowance, EDIT, READ, READ_ONLY, Rule, UNSANDBOXED},
    shell::{Analysis, Part},
};

struct Case<'a> {
    policy: &'a Policy,
    call: Call<'a>,
    analysis: &'a Analysis,
    /// The model's reason for wanting it run outside the sandbox.
    request: Option<&'a str>,
}

pub fn judge(policy: &Policy, call: Call, analysis: &Analysis, request: Option<&str>) -> Judgement {
    let case = Case { policy, call, analysis, request };
    // A denied command is denied in every shell, or a model would only have to pick another.
    if let Some(rule) = policy.denials.iter().find(|rule| rule.tool != UNSANDBOXED && case.runs(rule)) {
        return Judgement::Deny(rule.clone());
    }
    let judgement = case.heed_variables(case.judge());
    let is_unconfined = judgement.reach().is_none();
    let keeps_it_in = |rule: &&Rule| rule.tool == UNSANDBOXED && (rule.prefix.is_empty() || case.runs(rule));
    match policy.denials.iter().find(keeps_it_in) {
        Some(rule) if is_unconfined => Judgement::Deny(rule.clone()),
        _ => judgement,
    }
}

impl Case<'_> {
    fn judge(&self) -> Judgement {
        let Policy { level, commands_only_read, machine, hook, .. } = self.policy;
        let why_outside = self.why_outside();
        let reach = match level {
            _ if *commands_only_read => machine.confines_to_reading.then_some(Reach::Reading),
            Level::Sandboxed if why_outside.is_some() => None,
            Level::Sandboxed if machine.sandbox.is_ok() => Some(Reach::Workspaces),
            Level::Sandboxed => Some(Reach::Reading),
            _ => None,
        };
        let run = reach.map_or(Judgement::Run, Judgement::Confine);
        let reads_unasked = self.can_be_confined_to_reading() && self.may_read_unasked();

        if let Some(mut question) = self.doubt(reach, reads_unasked) {
            if let Some(why) = &why_outside {
                question.reason = format!("{}; {why}", question.reason);
            }
            return Judgement::Ask(Question { reach, ..question });
        }
        if reach.is_none() && reads_unasked && self.names_what_is_denied().is_some() {
            return Judgement::Confine(Reach::Reading);
        }
        match (level, why_outside) {
            (Level::Full, _) | (Level::Sandboxed, None) => run,
            (_, Some(why)) if self.analysis.may_run_git_below_a_root() && !self.lifts_every_command() => {
                let why = format!("{why}. Rules cover Git only at a workspace's root");
                Judgement::Ask(Question::once(self.analysis.risk().max(Risk::Medium), why))
            }
            // The model can edit what `make` runs, so no ordinary rule lifts the sandbox.
            (_, Some(_)) if self.is_allowed_by(&[UNSANDBOXED]) => run,
            (_, Some(why)) => {
                let always = self.always(UNSANDBOXED, &[UNSANDBOXED]);
                Judgement::Ask(Question { always, ..Question::once(self.analysis.risk().max(Risk::Medium), why) })
            }
            _ if *hook == Some(HookSays::Allow) || self.is_allowed_by(&[self.call.tool, UNSANDBOXED]) => run,
            _ if reads_unasked => Judgement::Confine(Reach::Reading),
            _ => Judgement::Ask(Question {
                always: self.always(self.call.tool, &[self.call.tool, UNSANDBOXED]),
                offers: self.offers(),
                reach,
                ..Question::once(self.analysis.risk(), self.analysis.reason())
            }),
        }
    }

    /// A rule allows a command by its words, and an exported variable can make those run something else.
    fn heed_variables(&self, judgement: Judgement) -> Judgement {
        let variables = self.analysis.variables().join(", ");
        match judgement {
            _ if variables.is_empty() => judgement,
            Judgement::Ask(mut question) => {
                question.reason += &format!("; earlier commands set {variables}");
                Judgement::Ask(question)
            }
            Judgement::Run if self.analysis.has_unseen_variables() && !self.runs_every_command() => {
                let reason =
                    format!("it is allowed, but earlier commands set {variables}, which can change what it runs");
                Judgement::Ask(Question::once(self.analysis.risk().max(Risk::Medium), reason))
            }
            judgement => judgement,
        }
    }

    fn runs_every_command(&self) -> bool {
        let mut allowances = self.policy.allowances_at(self.call, Risk::High);
        self.policy.level == Level::Full || allowances.any(|allowance| allowance.rule.is_for_all_of(self.call.tool))
    }

    /// At the sandboxed level, why it would run outside.
    fn why_outside(&self) -> Option<String> {
        let Policy { level, commands_only_read, machine, .. } = self.policy;
        if *level != Level::Sandboxed || *commands_only_read {
            return None;
        }
        match (self.request, &machine.sandbox) {
            (Some(reason), _) => Some(format!("it would run outside the sandbox. The model's reason: {reason}")),
            (None, Err(_)) if self.can_be_confined_to_reading() => None,
            (None, Err(why)) => Some(format!("it would run with no sandbox, since {why}")),
            // It could only fail inside, which would cost a round.
            _ if self.analysis.only_changes_the_repository() => {
                Some("it changes .git, so it would run outside the sandbox".into())
            }
            _ if self.is_allowed_by_prefix(&[UNSANDBOXED]) => Some("it would run outside the sandbox".into()),
            _ => None,
        }
    }

    /// What asks whatever the level and the allow rules say.
    fn doubt(&self, reach: Option<Reach>, reads_unasked: bool) -> Option<Question> {
        let ask =
            |reason: String, mandatory| Some(Question { mandatory, ..Question::once(self.analysis.risk(), reason) });
        // In the sandbox, a target that can't be worked out is still within bounds.
        let danger = self.analysis.danger().filter(|danger| danger.is_certain || reach != Some(Reach::Workspaces));
        if let Some(danger) = danger {
            return ask(danger.reason.clone(), true);
        }
        if self.policy.commands_only_read && reach.is_none() {
            return ask("Plan mode is on, and this machine can't keep a command from writing".into(), true);
        }
        let may_hide = |rule: &&Rule| {
            let applies = rule.tool != UNSANDBOXED || reach.is_none();
            applies && rule.command().is_some_and(|prefix| self.analysis.may_run(prefix))
        };
        if let Some(rule) = self.policy.denials.iter().find(may_hide) {
            return ask(format!("can't tell whether it runs what the rule {rule} denies"), false);
        }
        let rule = self.names_what_is_denied().filter(|_| reach.is_none() && !reads_unasked)?;
        ask(format!("it names what the rule {rule} denies, and no sandbox would hold it"), false)
    }

    fn runs(&self, rule: &Rule) -> bool {
        rule.command().is_some_and(|prefix| self.analysis.runs(prefix))
    }

    /// Only the sandbox can hold a command to a rule about paths or the network. This catches the plain cases outside it.
    fn names_what_is_denied(&self) -> Option<&Rule> {
        self.policy.denials.iter().find(|rule| {
            let unwritable = rule.glob_for(EDIT).filter(|_| self.analysis.risk() > Risk::Low);
            rule.glob_for(READ).or(unwritable).is_some_and(|glob| self.analysis.names_a_path(glob))
                || rule.network_pattern().is_some_and(|pattern| self.analysis.names_a_site(&pattern))
        })
    }

    fn can_be_confined_to_reading(&self) -> bool {
        self.policy.machine.confines_to_reading && self.analysis.risk() == Risk::Low && self.request.is_none()
    }

    fn may_read_unasked(&self) -> bool {
        let mut allowances = self.policy.allowances_at(self.call, Risk::Low);
        self.policy.level >= Level::AcceptEdits || allowances.any(|allowance| allowance.rule.tool == READ_ONLY)
    }

    /// `kinds` are the tools whose rules count.
    fn is_allowed_by(&self, kinds: &[&str]) -> bool {
        let mut allowances = self.policy.allowances_at(self.call, self.analysis.risk());
        allowances.any(|allowance| kinds.iter().any(|kind| allowance.rule.is_for_all_of(kind)))
            || self.is_allowed_by_prefix(kinds)
    }

    fn lifts_every_command(&self) -> bool {
        let mut allowances = self.policy.allowances_at(self.call, self.analysis.risk());
        allowances.any(|allowance| allowance.rule.is_for_all_of(UNSANDBOXED))
    }

    fn is_allowed_by_prefix(&self, kinds: &[&str]) -> bool {
        self.analysis.why_no_prefix_covers().is_none() && self.uncovered(kinds).is_empty()
    }

    /// An incidental part, such as `| tail`, needs no rule beside a part that has one.
    fn uncovered(&self, kinds: &[&str]) -> Vec<&Part> {
        let covers = |allowance: &Allowance, part: &Part| {
            let Some(prefix) = allowance.rule.command().filter(|_| kinds.contains(&&*allowance.rule.tool)) else {
                return false;
            };
            if allowance.is_from_a_card() { part.is_of_the_kind(prefix) } else { part.starts_with(prefix) }
        };
        let is_covered =
            |part: &Part| self.policy.allowances_at(self.call, part.risk()).any(|allowance| covers(allowance, part));
        let is_incidental = |part: &Part| part.is_incidental() || (kinds == [UNSANDBOXED] && part.reports_on_git());
        let parts = self.analysis.parts();
        let has_substance = parts.iter().any(|part| !is_incidental(part) || is_covered(part));
        parts.iter().filter(|part| !(is_covered(part) || (has_substance && is_incidental(part)))).collect()
    }

    /// What would let it run, as rules of `kind`.
    fn always(&self, kind: &str, counted: &[&str]) -> Vec<Allowance> {
        let mut always = Vec::new();
        if self.analysis.why_no_prefix_covers().is_some() {
            return always;
        }
        for part in self.uncovered(counted) {
            // Such a rule would take each later `git diff` out of the sandbox, where it sees what is hidden.
            if kind == UNSANDBOXED && part.risk() == Risk::Low {
                return Vec::new();
            }
            let Some(prefix) = part.natural_prefix() else { return Vec::new() };
            let allowance = Allowance {
                workspace: Some(self.call.workspace.into()),
                ..Allowance::on(self.call.machine, Rule { tool: kind.into(), prefix }, part.risk())
            };
            if !always.contains(&allowance) {
                always.push(allowance);
            }
        }
        always
    }

    fn offers(&self) -> Vec<FurtherAnswer> {
        let mut offers = Vec::new();
        if self.can_be_confined_to_reading() {
            offers.push(FurtherAnswer::AlwaysAllowReading);
        }
        if self.policy.machine.sandbox.is_ok() {
            offers.push(FurtherAnswer::SwitchToSandboxed);
        }
        offers
    }
}
