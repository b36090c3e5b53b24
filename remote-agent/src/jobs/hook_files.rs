//! The files that a hook is pointed to: the conversation's transcript, and one for the variables that it sets.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use mework_shared::{
    Id,
    wire::{Fault, HookRun, TRANSCRIPT_IS_SHORT, Transcript},
};

use crate::{files, sys};

/// Puts their paths into `hook`, and returns that of the second. It blocks.
pub fn prepare(folder: &Path, hook: &mut HookRun) -> Result<Option<PathBuf>, Fault> {
    let transcript = folder.join(format!("transcript-{}.jsonl", hook.transcript.conversation));
    if transcript.metadata().map_or(0, |found| found.len()) < hook.transcript.kept_bytes {
        return Err(Fault::failed(TRANSCRIPT_IS_SHORT));
    }
    update(folder, &transcript, &hook.transcript).map_err(files::failed_at(&transcript))?;
    let in_json = files::host_path(&transcript).as_str().replace('\\', r"\\").replace('"', r#"\""#);
    hook.input = hook.input.replace(&hook.transcript.placeholder, &in_json);

    if !hook.has_env_file {
        return Ok(None);
    }
    let env_file = folder.with_file_name("hooks").join(format!("{}.sh", Id::random()));
    fs::create_dir_all(folder.with_file_name("hooks"))
        .and_then(|()| fs::write(&env_file, ""))
        .map_err(files::failed_at(&env_file))?;
    hook.variables.push(("CLAUDE_ENV_FILE".into(), files::host_path(&env_file).to_string()));
    Ok(Some(env_file))
}

/// It is written over and not emptied first, since another hook may be reading it.
fn update(folder: &Path, path: &Path, transcript: &Transcript) -> io::Result<()> {
    sys::make_private(folder.parent().unwrap_or(folder))?;
    fs::create_dir_all(folder)?;
    let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
    file.seek(SeekFrom::Start(transcript.kept_bytes))?;
    file.write_all(&transcript.rest)?;
    file.set_len(transcript.kept_bytes + transcript.rest.len() as u64)
}
