//! To Git, a tracked file that is hidden looks deleted or damaged. `git diff` would then print what it held, or fail
//! for all files. So where a workspace has hidden paths, a wrapper has `status` and `diff` pass over them.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use mework_shared::{HostPath, Id};

use crate::{
    definitions::quoted,
    paths::{absolute, home, real_path},
    places::{Access, Layout},
};

const WRAPPER: &str = include_str!("git.sh");

/// Makes it below `place`, which the command can read but not change, and gives its folder.
pub fn wrapper_for(layout: &Layout, workspaces: &[HostPath], place: &Path) -> io::Result<Option<PathBuf>> {
    let roots: Vec<PathBuf> = workspaces.iter().flat_map(|root| real_path(&absolute(root, &home()))).collect();
    let is_in_a_workspace = |path: &Path| roots.iter().any(|root| path.starts_with(root));
    let hidden = layout.entries().filter(|(path, access)| *access == Access::Hidden && is_in_a_workspace(path));
    let quoted: Vec<String> = hidden.map(|(path, _)| quoted(&path.to_string_lossy())).collect();
    if quoted.is_empty() {
        return Ok(None);
    }
    let script = WRAPPER.replace("HIDDEN_PATHS", &quoted.join(" "));
    let folder = place.join(format!("git-{}", &blake3::hash(script.as_bytes()).to_hex()[..16]));
    let file = folder.join("git");
    if !file.exists() {
        // Another command may be starting with the same one.
        let draft = folder.join(Id::random().to_string());
        fs::create_dir_all(&folder)?;
        fs::write(&draft, script)?;
        #[cfg(unix)]
        fs::set_permissions(&draft, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        fs::rename(draft, file)?;
    }
    Ok(Some(folder))
}

pub fn put_first_on_path(command: &mut Command, folder: &Path) {
    let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value).unwrap_or_default();
    if let Ok(path) = env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(path))) {
        command.env("PATH", path);
    }
}
