//! What is known of a whole command line.

use std::path::{Path, PathBuf};

use mework_shared::{PathGlob, network::Pattern, wire::Alias};

use super::{
    deletion::{self, Danger},
    git, harmless,
    part::Part,
    scripts,
    surroundings::Surroundings,
    walk::{self, Findings},
    word::Word,
};
use crate::level::Risk;

pub const MAX_ANALYSED_CHARS: usize = 10_000;
const MAX_ALIAS_DEPTH: usize = 4;
const MAX_EXPANSIONS: usize = 200;

#[derive(Debug)]
pub struct Analysis {
    found: Findings,
    home: PathBuf,
    workspaces: Vec<PathBuf>,
    starts_at_a_root: bool,
    /// What the user's aliases make of its parts. Only deny rules go by these.
    aliased: Vec<Part>,
    /// Those that earlier commands exported, as `NAME=VALUE`, but for the harmless ones.
    variables: Vec<String>,
    has_unseen_variables: bool,
}

impl Analysis {
    /// `shell` is the tool's name. zsh is read with bash's grammar; what that can't read counts as opaque.
    pub fn of(shell: &str, command: &str, surroundings: &Surroundings) -> Self {
        let unread = |why: &str| Findings { opaque: Some(why.into()), ..Findings::default() };
        let mut found = match shell {
            "powershell" => unread("PowerShell commands are not analysed"),
            _ if command.chars().count() > MAX_ANALYSED_CHARS => unread("the command is too long to analyse"),
            _ => walk::analyse(command, surroundings),
        };
        if found.opaque.is_some() && found.danger.is_none() {
            found.danger = deletion::mentioned_in(command);
        }
        let workspaces = surroundings.workspaces.iter().map(PathBuf::from).collect();
        let starts_at_a_root = surroundings.workspaces.contains(&surroundings.folder);
        let home = surroundings.home.into();
        Self {
            found,
            home,
            workspaces,
            starts_at_a_root,
            aliased: Vec::new(),
            variables: Vec::new(),
            has_unseen_variables: false,
        }
    }

    /// So that `gp` is denied where `git push` is, and an alias hides no recursive delete.
    pub fn with_aliases(mut self, aliases: &[&Alias], surroundings: &Surroundings) -> Self {
        let expanded = |parts: &[Part]| -> Vec<String> {
            let expand = |words: &[Word]| {
                let alias = aliases.iter().find(|alias| alias.name == words[0].text)?;
                let rest = words[1..].iter().map(|word| word.written());
                Some([alias.text.clone()].into_iter().chain(rest).collect::<Vec<_>>().join(" "))
            };
            parts.iter().flat_map(Part::invocations).filter_map(expand).take(MAX_EXPANSIONS).collect()
        };
        let mut commands = expanded(self.parts());
        for _ in 0..MAX_ALIAS_DEPTH {
            let mut parts = Vec::new();
            for command in commands {
                let found = Self::of("bash", &command, surroundings).found;
                self.found.danger = self.found.danger.take().or(found.danger);
                parts.extend(found.parts);
            }
            commands = expanded(&parts);
            self.aliased.extend(parts);
        }
        self
    }

    /// `seen` are those that a card has shown, on a command that the user then allowed.
    pub fn with_variables(mut self, exported: &[String], seen: &[String]) -> Self {
        self.variables = exported.iter().filter(|line| !harmless::is_harmless_assignment(line)).cloned().collect();
        self.has_unseen_variables = self.variables.iter().any(|line| !seen.contains(line));
        self
    }

    pub(crate) fn variables(&self) -> &[String] {
        &self.variables
    }

    pub fn has_unseen_variables(&self) -> bool {
        self.has_unseen_variables
    }

    /// For questions that don't depend on where it runs.
    pub fn anywhere(shell: &str, command: &str) -> Self {
        Self::of(shell, command, &Surroundings { folder: "/", home: "/", workspaces: &[] })
    }

    pub fn risk(&self) -> Risk {
        let floor = match &self.found {
            Findings { danger: Some(_), .. } => Risk::High,
            Findings { opaque: None, redirection: None, .. } => Risk::Low,
            _ => Risk::Medium,
        };
        self.parts().iter().map(Part::risk).fold(floor, Risk::max)
    }

    /// Whether it may run beside other calls: it changes neither a file nor the current folder.
    pub fn only_reads(&self) -> bool {
        self.risk() == Risk::Low && !self.runs(&["cd".into()])
    }

    /// The files that it might run, from the folder in which it starts.
    pub fn scripts(&self) -> Vec<String> {
        let mut folders = vec![String::new()];
        folders.splice(0..0, self.parts().iter().flat_map(Part::search_folders).map(str::to_owned));
        let mut found = Vec::new();
        for words in self.parts().iter().flat_map(Part::invocations) {
            if let [first, .., target] = words
                && first.text == "cd"
            {
                folders.push(scripts::within(&folders[folders.len() - 1], &target.text));
            }
            for script in scripts::run_by(words) {
                found.extend(folders.iter().map(|folder| scripts::within(folder, &script)));
            }
        }
        found.dedup();
        found
    }

    /// Below a workspace's root, a sandboxed command may have made a repository, with hooks of its own.
    pub(crate) fn may_run_git_below_a_root(&self) -> bool {
        let leaves_the_roots = |part: &Part| match part.core() {
            [first, target] if first.text == "cd" => {
                !self.workspaces.iter().any(|root| root == Path::new(&target.text))
            }
            words => words.first().is_some_and(|first| first.text == "cd"),
        };
        self.parts().iter().any(|part| git::is_git(part.core()))
            && (!self.starts_at_a_root || self.parts().iter().any(leaves_the_roots))
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.found.parts
    }

    pub(crate) fn danger(&self) -> Option<&Danger> {
        self.found.danger.as_ref()
    }

    pub(crate) fn why_no_prefix_covers(&self) -> Option<&str> {
        self.found.opaque.as_deref().or(self.found.redirection.as_deref())
    }

    /// For a card. It is about all of the command, also the parts that a rule allows.
    pub(crate) fn reason(&self) -> &str {
        let riskiest = self.parts().iter().rev().max_by_key(|part| part.risk());
        self.why_no_prefix_covers().or(riskiest.map(Part::reason)).unwrap_or("runs a command")
    }

    pub fn runs(&self, prefix: &[String]) -> bool {
        self.parts().iter().chain(&self.aliased).any(|part| part.runs(prefix))
    }

    /// Whether it surely runs such commands and no others.
    pub fn only_runs(&self, prefix: &[String]) -> bool {
        self.why_no_prefix_covers().is_none() && self.parts().iter().all(|part| part.starts_with(prefix))
    }

    pub fn may_run(&self, prefix: &[String]) -> bool {
        self.found.opaque.is_some() || self.parts().iter().chain(&self.aliased).any(|part| part.may_run(prefix))
    }

    /// Whether Git changes a workspace's repository, and nothing else of substance runs.
    pub(crate) fn only_changes_the_repository(&self) -> bool {
        let changes_it = |part: &Part| git::changes_the_repository(part.core());
        let is_beside_it = |part: &Part| part.is_incidental() || (git::is_git(part.core()) && part.risk() == Risk::Low);
        !self.found.leaves_the_workspaces
            && self.why_no_prefix_covers().is_none()
            && self.parts().iter().any(changes_it)
            && self.parts().iter().all(|part| changes_it(part) || is_beside_it(part))
    }

    pub(crate) fn names_a_path(&self, glob: &str) -> bool {
        let globs = PathGlob::all_of(glob, &self.home, &self.workspaces).unwrap_or_default();
        self.found.paths.iter().any(|path| globs.iter().any(|glob| glob.covers(Path::new(path))))
    }

    pub(crate) fn names_a_site(&self, pattern: &Pattern) -> bool {
        let mut commands = self.parts().iter().filter(|part| part.risk() > Risk::Low).map(Part::core);
        commands.any(|words| words.iter().any(|word| pattern.is_named_in(&word.text)))
    }
}
