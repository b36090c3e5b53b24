//! Ctrl-G: the message in the user's own editor.

use std::{env, fs, process::Command};

use anyhow::{Context, Result, ensure};

use crate::terminal::Terminal;

pub async fn edit(terminal: &mut Terminal, text: &str) -> Result<String> {
    let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(env::var).find(|line| !line.trim().is_empty());
    let line = chosen.unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }.into());
    // On Windows a backslash is part of a path.
    let words = shlex::split(&if cfg!(windows) { line.replace('\\', r"\\") } else { line.clone() }).unwrap_or_default();
    let (program, arguments) =
        words.split_first().with_context(|| format!("Local: the editor {line:?} has an open quote"))?;

    let file = tempfile::Builder::new().prefix("mework-").suffix(".md").tempfile()?.into_temp_path();
    fs::write(&file, text)?;
    let mut command = Command::new(program);
    command.args(arguments).arg(&file);
    let status = terminal.lend(command).await.with_context(|| format!("Local: can't run {program}; set EDITOR"))?;
    ensure!(status.success(), "Local: {program} ended with {status}, so the message is as it was");
    let edited = String::from_utf8_lossy(&fs::read(&file)?).replace("\r\n", "\n");
    Ok(edited.trim_start_matches('\u{feff}').trim_end().into())
}
