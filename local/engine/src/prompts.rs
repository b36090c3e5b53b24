//! What the controller tells a model in its own voice. Tools' descriptions and results are in [`crate::tools`].

use std::fmt::Write;

use crate::Workspace;

pub const ENGINEERING: &str = include_str!("engineering.md");
pub const CONTINUE: &str = "Continue.";

pub const NOT_RUN_STOPPED: &str = "Not run: the user stopped the turn first.";
pub const NOT_RUN_INTERRUPTED: &str =
    "Not run: Mework was interrupted first. It had no effect, and can be called again.";
pub const NOT_RUN_CUT_OFF: &str = "Not run: your reply reached its token limit in the middle of these arguments. Make the call again with \
                                   less in it, for example by writing a large file in several parts.";
pub const MAY_HAVE_RUN: &str = "It had been sent to the machine, and may have had effects. Check before repeating it.";
pub const NOBODY_TO_ASK: &str = "Denied: this call needs the user's approval, and nobody is at a terminal to give it. Don't try another way \
                                 to the same end. Do what you can without it, then say what you need. The user can permit it with \
                                 --allow or --security.";

/// Written once, when the workspaces are added. A date that moved would void the provider's cache.
pub fn workspaces(workspaces: &[Workspace]) -> String {
    let mut text = format!("# Workspaces\nThe date is {}.\n", jiff::ZonedDateTime::now().date());
    for (number, Workspace { machine, path, system, in_git, .. }) in (1..).zip(workspaces) {
        let git = if *in_git { "in a Git repository" } else { "not in a Git repository" };
        let shell = workspaces[number - 1].shells.first().map_or("no shell", String::as_str);
        let _ = writeln!(text, "{number}. {path} on {machine} ({system}, {shell}, {git})");
    }
    text += match workspaces.len() {
        1 => "Relative paths start at the workspace.",
        _ => {
            "Pass `workspace` to choose one by its number; the default is 1. Relative paths start at that workspace. Machines share no files."
        }
    };
    text
}

pub fn nobody_to_confirm(reason: &str) -> String {
    format!(
        "Denied: {reason}. That needs the user's confirmation, and nobody is at a terminal to give it. No flag permits \
         it. Name exactly what to delete, or leave it to the user."
    )
}

pub fn denied_by_user(reason: Option<&str>) -> String {
    match reason.map(str::trim).filter(|reason| !reason.is_empty()) {
        Some(reason) => format!("Denied by the user, who said: {reason}"),
        None => "Denied by the user. Don't try another way to the same end.".into(),
    }
}

pub fn denied_by_rule(rule: &mework_approvals::Rule) -> String {
    format!("Denied by the user's rule `{rule}`. Don't try another way to the same end.")
}

pub fn files_changed(lines: &[String]) -> String {
    let summary = "Files have changed since you read them. Read them again before you rely on them.";
    notification(&[("status", "files_changed"), ("summary", summary), ("result", &lines.join("\n"))])
}

/// The body of a `box` result.
pub fn notification(fields: &[(&str, &str)]) -> String {
    // A payload must not be able to close its own frame and then speak as Mework.
    let field = |(name, text): &(&str, &str)| format!("<{name}>{}</{name}>\n", text.replace("</", "<\\/"));
    format!("<task-notification>\n{}</task-notification>", fields.iter().map(field).collect::<String>())
}
