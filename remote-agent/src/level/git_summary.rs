//! Where a workspace stands in Git.

use std::{path::Path, thread, time::Duration};

use crate::{environment::Environment, files, undo::git::Git};

/// The first request waits for it.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_STATUS_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 120;

pub fn of(root: &Path, environment: &Environment) -> Option<String> {
    files::git_top(root)?;
    let git = Git::find(environment)?.with_patience(PATIENCE).with_variable("GIT_OPTIONAL_LOCKS", Path::new("0"));
    let plainly = ["-c", "color.status=never", "-c", "core.quotePath=false"];
    let status = [&plainly[..], &["status", "--short", "--branch", "--ignore-submodules", "."]].concat();
    let last_commits = || git.line(root, &["log", "-5", "--no-show-signature", "--no-color", "--format=%h %s"]);
    let (status, log) = thread::scope(|scope| {
        let log = thread::Builder::new().spawn_scoped(scope, last_commits);
        let status = git.without_filters_of(root).line(root, &status);
        (status, log.ok().and_then(|log| log.join().ok()))
    });
    let mut lines: Vec<String> = match status {
        Ok(status) => status.lines().map(start_of).collect(),
        Err(error) => vec![format!("(no status: {})", start_of(&error.to_string()))],
    };
    if lines.len() > MAX_STATUS_LINES + 1 {
        let rest = lines.split_off(MAX_STATUS_LINES);
        lines.push(format!("(and {} more)", rest.len()));
    }
    // A repository with no commit has no log.
    if let Some(Ok(log)) = log {
        lines.push("Last commits:".into());
        lines.extend(log.lines().map(start_of));
    }
    Some(lines.join("\n"))
}

/// Or the commit, if no branch is checked out.
pub fn branch(root: &Path, environment: &Environment) -> Option<String> {
    files::git_top(root)?;
    let git = Git::find(environment)?.with_patience(PATIENCE);
    let name = git.line(root, &["symbolic-ref", "--short", "--quiet", "HEAD"]).ok().filter(|name| !name.is_empty());
    name.or_else(|| git.line(root, &["rev-parse", "--short", "HEAD"]).ok()).map(|name| start_of(&name))
}

fn start_of(line: &str) -> String {
    line.chars().take(MAX_LINE_CHARS).collect()
}
