//! The one question that a project's skills, servers, hooks and allow rules get.

use mework_shared::HostPath;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{settings::Kind, words};

/// What some levels have that waits for the user's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SetUp {
    /// Stands for exactly these items, so that nothing is accepted that was not shown.
    pub digest: String,
    /// Only those that have items.
    pub levels: Vec<LevelSetUp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct LevelSetUp {
    pub machine: String,
    pub path: HostPath,
    pub items: Vec<SetUpItem>,
    /// How many files of instructions, commands, agents, and deny and ask rules are used in any case.
    pub instructions: usize,
    pub commands: usize,
    pub agents: usize,
    pub restrictions: usize,
    /// How many things can't be used.
    pub left_out: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct SetUpItem {
    /// `None` for an allow rule.
    pub kind: Option<Kind>,
    pub name: String,
    /// All that it would run or reach. Empty for a skill and for most rules.
    pub runs: String,
}

impl SetUp {
    /// For a terminal or an editor.
    pub fn describe(&self) -> String {
        self.levels.iter().map(LevelSetUp::describe).collect::<Vec<_>>().join("\n")
    }
}

impl LevelSetUp {
    fn describe(&self) -> String {
        let names_of = |kind| {
            let items = self.items.iter().filter(|item| item.kind == kind && item.runs.is_empty());
            items.map(|item| words::on_one_line(&item.name)).collect::<Vec<_>>()
        };
        let mut lines = vec![format!("{} on {} has:", self.path, self.machine)];
        for SetUpItem { kind, name, runs } in self.items.iter().filter(|item| !item.runs.is_empty()) {
            let line = format!("  {} {name}: {runs}", kind.map_or("allow rule", Kind::noun));
            lines.push(words::on_one_line(&line));
        }
        for (noun, names) in [("skill", names_of(Some(Kind::Skill))), ("allow rule", names_of(None))] {
            if !names.is_empty() {
                lines.push(format!("  {}: {}", words::count(names.len() as u64, noun), names.join(", ")));
            }
        }
        let counts = [
            (self.instructions, "instruction file"),
            (self.commands, "command"),
            (self.agents, "agent"),
            (self.restrictions, "deny or ask rule"),
        ];
        let in_use =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| words::count(*count as u64, noun));
        if let in_use @ [_, ..] = &in_use.collect::<Vec<_>>()[..] {
            lines.push(format!("Used in any case: {}.", words::list(in_use)));
        }
        if self.left_out > 0 {
            lines
                .push(format!("Left out: {}. `mework catalog` says why.", words::count(self.left_out as u64, "thing")));
        }
        lines.join("\n")
    }
}
