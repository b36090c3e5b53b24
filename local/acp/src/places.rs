//! Paths for the editor. Only one on this machine is given to it as a path; a host's is only ever text.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{Diff, ToolCallContent};
use mework_protocol::{address::Machine, workspace::Workspace};

use crate::editor::{fenced, markdown};

/// `None` on another machine.
pub fn local_path(workspace: &Workspace, path: &str) -> Option<PathBuf> {
    let path = match path.strip_prefix("~/") {
        Some(rest) => workspace.home.join(rest),
        None => workspace.path.resolve(path),
    };
    (workspace.host == Machine::Local).then(|| path.as_str().into())
}

/// What a message would name the file by, if a workspace on this machine holds it.
pub fn mention_of(workspaces: &[Workspace], file: &Path) -> Option<String> {
    let file = dunce::canonicalize(file).ok()?;
    let local = (1..).zip(workspaces).filter(|(_, workspace)| workspace.host == Machine::Local);
    local.into_iter().find_map(|(number, workspace)| {
        let relative = file.strip_prefix(workspace.path.as_str()).ok()?.to_str()?;
        Some(if number == 1 { relative.into() } else { format!("{number}:{relative}") })
    })
}

/// On this machine, one for each hunk of a unified diff.
pub fn diff(workspace: &Workspace, diff: &str) -> Vec<ToolCallContent> {
    match hunks(diff).filter(|_| workspace.host == Machine::Local) {
        Some(hunks) => {
            let shown = |Hunk { name, is_new, old, new }| {
                let path = local_path(workspace, name).unwrap_or_default();
                ToolCallContent::Diff(Diff::new(path, new).old_text((!is_new).then_some(old)))
            };
            hunks.into_iter().map(shown).collect()
        }
        None => vec![markdown(fenced("diff", diff))],
    }
}

#[derive(Debug, PartialEq)]
struct Hunk<'a> {
    name: &'a str,
    is_new: bool,
    old: String,
    new: String,
}

/// `None` unless all of it is hunks, so that nothing is hidden of one that is cut short or has other lines.
fn hunks(diff: &str) -> Option<Vec<Hunk<'_>>> {
    const NO_FILE: &str = "/dev/null";
    let mut hunks = Vec::new();
    let mut names = None;
    let mut lines = diff.lines();
    while let Some(line) = lines.next() {
        if let Some(old_name) = line.strip_prefix("--- ") {
            names = Some((old_name, lines.next()?.strip_prefix("+++ ")?));
            continue;
        }
        let mut ranges = line.strip_prefix("@@ ")?.split(' ');
        let mut length = || ranges.next()?.split_once(',').map_or(Some(1), |(_, length)| length.parse::<usize>().ok());
        let (mut old_left, mut new_left) = (length()?, length()?);
        let (old_name, new_name) = names?;
        let name = if new_name == NO_FILE { old_name } else { new_name };
        if old_name != name && old_name != NO_FILE {
            return None;
        }
        let mut hunk = Hunk { name, is_new: old_name == NO_FILE, old: String::new(), new: String::new() };
        while old_left + new_left > 0 {
            let (mark, text) = lines.next()?.split_at_checked(1)?;
            for (side, left, marks) in [(&mut hunk.old, &mut old_left, " -"), (&mut hunk.new, &mut new_left, " +")] {
                if marks.contains(mark) {
                    *left = left.checked_sub(1)?;
                    *side += &format!("{text}\n");
                }
            }
        }
        hunks.push(hunk);
    }
    let files = diff.lines().filter(|line| line.starts_with("+++ ")).count();
    (hunks.len() >= files.max(1)).then_some(hunks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_comes_apart_only_if_it_is_whole() {
        let diff = "--- a.sql\n+++ a.sql\n@@ -1,2 +1,2 @@\n keep\n--- old comment\n+new\n--- /dev/null\n+++ b\n@@ -0,0 +1,1 @@\n+b\n";
        let expected = [
            Hunk { name: "a.sql", is_new: false, old: "keep\n-- old comment\n".into(), new: "keep\nnew\n".into() },
            Hunk { name: "b", is_new: true, old: String::new(), new: "b\n".into() },
        ];
        assert_eq!(hunks(diff).unwrap(), expected);
        assert_eq!(hunks(&format!("{diff}\n… 9 more lines of this diff are not shown\n")), None);
        assert_eq!(hunks(&diff[..diff.len() - 3]), None);
    }
}
