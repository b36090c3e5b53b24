//! What is known of a whole command line.

use std::path::{Path, PathBuf};

use mework_shared::{PathGlob, network::Pattern};

use super::{
    deletion::{self, Danger},
    git,
    part::Part,
    scripts,
    surroundings::Surroundings,
    walk::{self, Findings},
};
use crate::level::Risk;

pub const MAX_ANALYSED_CHARS: usize = 10_000;

#[derive(Debug)]
pub struct Analysis {
    found: Findings,
    home: PathBuf,
    workspaces: Vec<PathBuf>,
    starts_at_a_root: bool,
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
        Self { found, home: surroundings.home.into(), workspaces, starts_at_a_root }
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

    pub(crate) fn runs(&self, prefix: &[String]) -> bool {
        self.parts().iter().any(|part| part.runs(prefix))
    }

    pub(crate) fn may_run(&self, prefix: &[String]) -> bool {
        self.found.opaque.is_some() || self.parts().iter().any(|part| part.may_run(prefix))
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
