//! Where a workspace stands in Git, for the start of a conversation.

use std::{path::Path, time::Duration};

use crate::{environment::Environment, files, undo::git::Git};

/// The first request waits for it.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_STATUS_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 120;

pub fn of(root: &Path, environment: &Environment) -> Option<String> {
    files::git_top(root)?;
    let git = Git::find(environment)?.with_patience(PATIENCE).with_variable("GIT_OPTIONAL_LOCKS", Path::new("0"));
    let status = ["-c", "color.status=never", "status", "--short", "--branch", "--ignore-submodules", "."];
    let mut lines: Vec<String> = match git.without_filters_of(root).line(root, &status) {
        Ok(status) => status.lines().map(start_of).collect(),
        Err(error) => vec![format!("(no status: {})", start_of(&error.to_string()))],
    };
    if lines.len() > MAX_STATUS_LINES + 1 {
        let rest = lines.split_off(MAX_STATUS_LINES);
        lines.push(format!("(and {} more)", rest.len()));
    }
    // A repository with no commit has no log.
    if let Ok(log) = git.line(root, &["log", "-5", "--no-show-signature", "--no-color", "--format=%h %s"]) {
        lines.push("Last commits:".into());
        lines.extend(log.lines().map(start_of));
    }
    Some(lines.join("\n"))
}

fn start_of(line: &str) -> String {
    line.chars().take(MAX_LINE_CHARS).collect()
}
