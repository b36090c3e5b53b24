//! Where a model's command ended, so that the next one can start there. The shell writes it to a note as it exits.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use mework_shared::{HostPath, wire::Shell};

use super::powershell::{is_powershell, keeping_exit_code};
use crate::files;

/// Names the note's file to the shell.
pub const NOTE_VARIABLE: &str = "MEWORK_PWD";
const MAX_NOTE_BYTES: u64 = 64 * 1024;

/// The set-up goes on the command's own first line, so that line numbers in errors stay right. `epilogue` runs after
/// the note is written, and has no say in the exit code.
pub fn noted_by(shell: &Shell, command: &str, epilogue: &str) -> String {
    if is_powershell(shell) {
        let note = format!("[IO.File]::WriteAllText($env:{NOTE_VARIABLE}, $PWD.ProviderPath + [char]10)");
        let command = format!("[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); {command}");
        keeping_exit_code(&command, &format!("try {{ {note}; {epilogue} }} catch {{}}"))
    } else {
        let epilogue = if epilogue.is_empty() { ":" } else { epilogue };
        format!(r#"trap '{{ \pwd -P >"${NOTE_VARIABLE}" || :; {epilogue} || :; }} 2>/dev/null' EXIT; {command}"#)
    }
}

/// Reads the note and removes it. `None` if the shell never tried to write one, as when it was killed.
pub fn take(note: &Path) -> Result<Option<HostPath>, String> {
    let written = read(note);
    let _ = fs::remove_file(note);
    let folder = match written.as_ref().map(|text| text.strip_suffix('\n')) {
        Ok(Some(folder)) if !folder.is_empty() => Ok(Some(folder.into())),
        // The shell can't say why it failed, but the same write fails in the same way here.
        _ => match File::create_new(note).and_then(|mut file| file.write_all(b"\n")) {
            Err(error) => Err(unwritable(note, &error)),
            Ok(()) if written.is_ok() => Err("the shell could not name it; it may have been removed".into()),
            Ok(()) => Ok(None),
        },
    };
    let _ = fs::remove_file(note);
    folder
}

/// A confined command could have put a link or a pipe in its place.
fn read(note: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    files::open(note)?.0.take(MAX_NOTE_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn unwritable(note: &Path, error: &io::Error) -> String {
    let folder = note.parent().unwrap_or(note).display();
    let advice = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ". Free some space there",
        _ => "",
    };
    format!("the host can't write in {folder}: {}{advice}", files::cause(error))
}
