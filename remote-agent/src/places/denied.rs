//! Applies the globs of rules to this machine's files.

use std::path::PathBuf;

use ignore::WalkBuilder;
use mework_shared::{PathGlob, wire::Fault};

use crate::paths::{home, is_generated, is_version_control, real_path};

const MAX_VISITED: usize = 500_000;
const MAX_MATCHES: usize = 2_000;

/// Each holds both where it says, and where that really is.
pub fn globs(texts: &[String], workspaces: &[PathBuf]) -> Result<Vec<PathGlob>, Fault> {
    let mut globs = Vec::new();
    for text in texts {
        for glob in PathGlob::all_of(text, &home(), workspaces).map_err(Fault::failed)? {
            let real = real_path(glob.base()).ok().filter(|real| real != glob.base());
            globs.extend(real.map(|real| glob.moved_to(real)));
            globs.push(glob);
        }
    }
    Ok(globs)
}

/// The kernel takes paths, so wildcards are matched as a command starts. Dependencies and build output are not searched.
pub fn matching_paths(globs: &[PathGlob]) -> Result<Vec<PathBuf>, Fault> {
    let mut paths = Vec::new();
    for glob in globs {
        if glob.depth() == Some(0) {
            paths.push(glob.base().to_owned());
            continue;
        }
        let own = glob.clone();
        let mut walker = WalkBuilder::new(glob.base());
        walker.standard_filters(false).max_depth(glob.depth()).filter_entry(move |entry| {
            let Some(folder) = entry.path().parent().filter(|_| entry.depth() > 1) else { return true };
            let name = folder.file_name().unwrap_or_default();
            !is_generated(name) && !is_version_control(name) && !own.covers(folder)
        });
        for (visited, entry) in walker.build().flatten().enumerate() {
            if visited > MAX_VISITED || paths.len() > MAX_MATCHES {
                return Err(Fault::failed(format!(
                    "the command was not run: the sandbox can search {MAX_VISITED} files for the rule with {:?}, and \
                     bar {MAX_MATCHES}. Name folders in the rule instead",
                    glob.text()
                )));
            }
            if glob.covers(entry.path()) {
                paths.push(entry.into_path());
            }
        }
    }
    Ok(paths)
}
