//! Gives a conversation's command the user's definitions and the variables of earlier commands, and finds out which
//! variables it ends with.
//!
//! The shell sets them itself, from a script. In the process's own environment, one such as `LD_PRELOAD` would act on
//! the program that has yet to confine it.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    process,
    sync::Arc,
};

use mework_shared::wire::{Command, Exported, Fault, Session, Shell};

use super::{final_folder::NOTE_VARIABLE, powershell::is_powershell};
use crate::{
    daemon::Daemon,
    environment::FENCE,
    exported::{Exports, Values},
    files,
};

/// Windows takes little more in one variable.
const PIECE_BYTES: usize = 30_000;
const MAX_LISTING_BYTES: u64 = 4 * 1024 * 1024;
const GIVEN: &str = "given";
const ENDED: &str = "ended";

pub struct Prelude {
    exports: Exports,
    pub has_terminal: bool,
}

/// A command's script, and what it needs in its environment.
#[derive(Default)]
pub struct Script {
    pub text: String,
    /// For when the shell exits.
    pub epilogue: String,
    pub variables: Vec<(String, String)>,
}

/// Waits for the command's end.
pub struct Collector {
    exports: Exports,
    given: Values,
    hidden: Vec<String>,
    is_confined: bool,
    folder: PathBuf,
}

impl Prelude {
    /// `None` if the session's variables are gone.
    pub async fn of(daemon: &Arc<Daemon>, session: Session, is_confined: bool) -> Result<Option<Self>, Fault> {
        let Session { variables, has_terminal } = session;
        let mut exports = Some(Exports::default());
        if variables.is_some() {
            let folder = daemon.folders.exported();
            let path = files::host_path(&folder);
            exports = daemon.offload.read(path, move |_| Ok(Exports::load(&folder, variables, is_confined))).await?;
        }
        Ok(exports.map(|exports| Self { exports, has_terminal }))
    }

    pub fn script(&self, daemon: &Daemon, shell: &Shell, command: &str) -> Script {
        let mut script = Script::default();
        if is_powershell(shell) {
            // It changes some variables as it starts.
            let start = powershell_listing(GIVEN);
            let pieces = script.pass_in_pieces(&self.exports.script(true));
            let run = pieces.iter().map(|name| format!(" + $env:{name}")).collect::<String>();
            script.text = format!("{start}; Invoke-Expression (' '{run}); {command}");
            script.epilogue = powershell_listing(ENDED);
            return script;
        }
        // Git's bash rewrites the paths in its variables, one way and back.
        if cfg!(windows) {
            script.text = command.into();
            return script;
        }
        let definitions = daemon.environment.definitions.needed_by(&shell.name, command);
        let pieces = script.pass_in_pieces(&(self.exports.script(false) + &definitions));
        if !pieces.is_empty() {
            let joined: String = pieces.iter().map(|name| format!("${name}")).collect();
            script.text = format!("eval \"{joined}\" 2>/dev/null; unset {}; ", pieces.join(" "));
        }
        if definitions.is_empty() {
            script.text += command;
        } else {
            // A shell expands aliases as it reads a line, so it must read this one later.
            script.variables.push(("MEWORK_COMMAND".into(), command.into()));
            script.text += "typeset +x MEWORK_COMMAND; eval \"$MEWORK_COMMAND\"";
        }
        script.variables.push(("MEWORK_AGENT".into(), daemon.folders.program.to_string_lossy().into()));
        script.epilogue = format!(r#""$MEWORK_AGENT" env >"${NOTE_VARIABLE}.{ENDED}""#);
        script
    }

    /// `None` on a terminal, where a variable may hold what the user typed.
    pub fn collector(
        self,
        daemon: &Daemon,
        command: &Command,
        invocation: &process::Command,
        is_confined: bool,
    ) -> Option<Collector> {
        let given = invocation.get_envs().filter_map(|(name, value)| Some((name, value?)));
        (!self.has_terminal).then(|| Collector {
            exports: self.exports,
            given: given.map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())).collect(),
            hidden: command.hidden_variables.clone(),
            is_confined,
            folder: daemon.folders.exported(),
        })
    }
}

impl Script {
    /// Returns the names of the variables that hold them.
    fn pass_in_pieces(&mut self, mut text: &str) -> Vec<String> {
        let mut names = Vec::new();
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            let name = format!("MEWORK_PRELUDE_{}", names.len());
            self.variables.push((name.clone(), piece.into()));
            names.push(name);
            text = rest;
        }
        names
    }
}

impl Collector {
    /// `None` if the shell did not list them, as when it was killed.
    pub fn collect(self, note: &Path) -> Option<Exported> {
        let given = read_listing(note, GIVEN).unwrap_or(self.given);
        let ended = read_listing(note, ENDED)?;
        Some(self.exports.after(&given, &ended, &self.hidden, self.is_confined, &self.folder))
    }
}

pub fn remove_listings(note: &Path) {
    for ending in [GIVEN, ENDED] {
        let _ = fs::remove_file(note.with_extension(ending));
    }
}

/// As [`crate::environment::print`] writes it.
fn powershell_listing(ending: &str) -> String {
    format!(
        "[IO.File]::WriteAllText($env:{NOTE_VARIABLE} + '.{ending}', \
         ((@(Get-ChildItem env: | ForEach-Object {{ $_.Name + '=' + $_.Value }}) + 'mework-environment' + '') -join [char]0))"
    )
}

fn read_listing(note: &Path, ending: &str) -> Option<Values> {
    let mut bytes = Vec::new();
    files::open(&note.with_extension(ending)).ok()?.0.take(MAX_LISTING_BYTES).read_to_end(&mut bytes).ok()?;
    // One that was cut short would seem to unset the rest.
    let text = String::from_utf8_lossy(bytes.strip_suffix(FENCE).filter(|rest| !rest.is_empty())?);
    let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
    Some(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}
