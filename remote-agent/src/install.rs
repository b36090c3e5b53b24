//! The agent's own files: `…/agent/<hash>/mework-agent`, one folder per version.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    time::Duration,
};

use mework_shared::Id;

use crate::{
    disk::{children, is_older},
    folders::{Folders, own_program},
    sys, undo,
};

/// Daemons touch their version's folder this often. File locks would be simpler, but they fail on shared homes.
pub const HEARTBEAT: Duration = Duration::from_secs(60 * 60);
const UNUSED_AFTER: Duration = Duration::from_secs(3 * 24 * 60 * 60);
const IN_USE: &str = "in-use";

/// Runs in a fresh upload: checks it, moves it into place and goes on as the relay.
pub fn finish(hash: &str, link: Id) -> io::Result<()> {
    let upload = own_program()?;
    if !blake3::Hasher::new().update_reader(File::open(&upload)?)?.finalize().to_hex().starts_with(hash) {
        return Err(io::Error::other("the upload was damaged on its way"));
    }
    let program = upload.with_file_name("mework-agent");
    // Two installs may race. Replacing the winner's file would pull it from under a daemon that is starting.
    if fs::hard_link(&upload, &program).is_err() && !sys::is_executable(&program) {
        fs::rename(&upload, &program)?;
    }
    let _ = fs::remove_file(&upload);
    Err(sys::replace_process(std::process::Command::new(program).args(["relay", &link.to_string()])))
}

/// Marks this version as in use, and removes those that no machine has used for three days.
pub fn tidy(folders: &Folders) {
    let Some(own) = folders.program.parent() else { return };
    let _ = fs::write(own.join(IN_USE), "A running agent touches this file every hour.\n");
    for version in versions(folders) {
        if version != own && [version.join(IN_USE), version.clone()].iter().all(|path| is_older(path, UNUSED_AFTER)) {
            let _ = fs::remove_dir_all(&version);
        }
    }
    let abandoned = |path: &PathBuf| path.extension().is_some_and(|end| end == "part") && is_older(path, HEARTBEAT);
    for upload in children(own).filter(abandoned) {
        let _ = fs::remove_file(upload);
    }
}

/// Removes every version and what they left. Anything else in `~/.mework` is the user's, and stays.
pub fn remove(folders: &Folders) -> io::Result<()> {
    versions(folders).try_for_each(fs::remove_dir_all)?;
    for kept in [folders.undo(), folders.rescues(), folders.skill_cache()] {
        let _ = undo::remove(&kept);
    }
    fs::remove_dir_all(folders.family())?;
    for folder_if_empty in folders.program.ancestors().skip(2).take(2).chain(folders.family().parent()) {
        let _ = fs::remove_dir(folder_if_empty);
    }
    Ok(())
}

fn versions(folders: &Folders) -> impl Iterator<Item = PathBuf> {
    let is_hash = |name: &str| name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let installs = folders.program.ancestors().nth(2).into_iter().flat_map(children);
    installs.filter(move |path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_hash))
}
