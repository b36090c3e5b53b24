//! Ask rules, which put a card before a call whatever the level, the allow rules and the hooks say.

use super::Policy;
use crate::{
    judgement::{Access, Call, Judgement, Question},
    level::Risk,
    rule::{EDIT, READ, Rule},
};

pub fn heed(policy: &Policy, call: Call, judgement: Judgement) -> Judgement {
    let rule = policy.asked_path.as_ref().or_else(|| policy.ask_rules.iter().find(|rule| fits(rule, call)));
    let Some(rule) = rule else { return judgement };
    let reach = judgement.reach();
    let asks = format!("the rule {rule} asks first");
    let (risk, reason) = match judgement {
        Judgement::Deny(_) => return judgement,
        Judgement::Ask(question) => (question.risk, format!("{}; {asks}", question.reason)),
        Judgement::Run | Judgement::Confine(_) => (Risk::Medium, asks),
    };
    Judgement::Ask(Question { mandatory: true, reach, ..Question::once(risk, reason) })
}

fn fits(rule: &Rule, call: Call) -> bool {
    match call.access {
        _ if rule.is_for_all_of(call.tool) => true,
        Access::Shell(analysis) | Access::Unsandboxed(analysis, _) => {
            let unwritable = rule.glob_for(EDIT).filter(|_| analysis.risk() > Risk::Low);
            rule.command().is_some_and(|prefix| analysis.runs(prefix) || analysis.may_run(prefix))
                || rule.glob_for(READ).or(unwritable).is_some_and(|glob| analysis.names_a_path(glob))
        }
        Access::Fetch(sites) => rule.fetched_site().is_some_and(|fit| sites.iter().any(|site| fit.denies(site))),
        _ => false,
    }
}
