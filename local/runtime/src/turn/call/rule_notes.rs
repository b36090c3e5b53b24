//! Which rules a call has made or used, for the timeline.

use mework_approvals::{Access, Call, Rule};
use mework_hosts::Host;
use mework_protocol::timeline::CallResult;

use super::{Halt, Running};

#[derive(Default)]
pub struct RuleNotes {
    made: Vec<Rule>,
    used: Vec<Rule>,
}

impl Running<'_> {
    pub fn note_rules_made(&self, rules: impl IntoIterator<Item = Rule>) {
        self.rules.lock().unwrap().made.extend(rules);
    }

    pub fn note_rules_used(&self, rules: Vec<Rule>) {
        let mut notes = self.rules.lock().unwrap();
        for rule in rules {
            if !notes.used.contains(&rule) && !notes.made.contains(&rule) {
                notes.used.push(rule);
            }
        }
    }

    /// For an access that has needed no card.
    pub fn note_rules_behind(&self, host: Option<&Host>, access: Access) -> Result<(), Halt> {
        let policy = self.policy(host)?;
        let own = self.parsed.tool.name.as_str();
        for tool in self.parsed.action.changes_files_as().iter().copied().chain([own]) {
            let machine = host.map_or("", Host::key);
            self.note_rules_used(policy.rules_behind(Call {
                tool,
                access,
                machine,
                workspace: self.workspace.original().as_str(),
            }));
        }
        Ok(())
    }

    pub(super) fn add_rules_to(&self, result: &mut CallResult) {
        let RuleNotes { made, used } = std::mem::take(&mut *self.rules.lock().unwrap());
        result.rules_made = made;
        result.rules_used = used;
    }
}
