//! Claude Code's names for tools, as hooks, rules and agents have them.

/// Of several names for one tool, the first is the one that a hook without a matcher is told.
const NAMES: [(&str, &[&str]); 24] = [
    ("Bash", &["bash", "zsh", "sh", "powershell"]),
    ("PowerShell", &["powershell"]),
    ("Read", &["read"]),
    ("Write", &["write"]),
    ("Edit", &["edit"]),
    ("Glob", &["find"]),
    ("Grep", &["grep"]),
    ("LS", &["ls"]),
    ("LSP", &["lsp"]),
    ("WebFetch", &["web_fetch"]),
    ("WebSearch", &["web_search"]),
    ("Task", &["agent_spawn"]),
    ("Agent", &["agent_spawn"]),
    ("Workflow", &["workflow"]),
    ("Skill", &["skill"]),
    ("SlashCommand", &["skill"]),
    ("TodoWrite", &["todo"]),
    ("AskUserQuestion", &["ask_user"]),
    ("ExitPlanMode", &["exit_plan_mode"]),
    ("ToolSearch", &["tool_search"]),
    ("TaskOutput", &["task_output"]),
    ("BashOutput", &["task_output"]),
    ("TaskStop", &["task_stop"]),
    ("KillShell", &["task_stop"]),
];

/// Their work is a part of another tool's here. A hook for one of these would not expect to hear of all of that.
const PARTS: [(&str, &[&str]); 3] =
    [("MultiEdit", &["edit"]), ("NotebookEdit", &["edit"]), ("NotebookRead", &["read"])];

/// Empty if Mework has nothing like it.
pub fn ours(theirs: &str) -> &'static [&'static str] {
    NAMES.iter().chain(&PARTS).find(|(name, _)| *name == theirs).map_or(&[], |(_, tools)| tools)
}

pub fn theirs(ours: &str) -> impl Iterator<Item = &'static str> {
    NAMES.iter().filter(move |(_, tools)| tools.contains(&ours)).map(|(name, _)| *name)
}

/// `Bash(git push:*)` is `Bash` and `git push:*`. An argument that stands for everything counts as none.
pub fn split(written: &str) -> Result<(&str, Option<&str>), String> {
    let Some((tool, rest)) = written.trim().split_once('(') else { return Ok((written.trim(), None)) };
    let argument = rest.strip_suffix(')').ok_or("its parenthesis is not closed")?.trim();
    Ok((tool.trim(), Some(argument).filter(|argument| !["", "*", ":*"].contains(argument))))
}
