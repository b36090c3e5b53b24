//! Where a path leads, and the names of folders that hold no source.

use std::{
    ffi::OsStr,
    fs, io,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

use mework_shared::HostPath;

use crate::sys;

const MAX_LINKS: u32 = 40;
const VERSION_CONTROL: [&str; 5] = [".git", ".hg", ".svn", ".jj", ".bzr"];
/// Outside Git, these stand in for ignore rules.
const GENERATED: [&str; 10] =
    ["node_modules", "target", "build", "dist", "__pycache__", ".venv", "venv", ".tox", ".next", ".gradle"];

/// Found once, so that a home on a hung mount doesn't hold up work elsewhere.
pub fn home() -> PathBuf {
    static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
        let home = std::env::home_dir().unwrap_or_else(|| "/".into());
        sys::canonicalize(&home).unwrap_or(home)
    });
    HOME.clone()
}

pub fn absolute(path: &HostPath, base: &Path) -> PathBuf {
    let path = Path::new(path.as_str());
    path.strip_prefix("~").map_or_else(|_| base.join(path), |below_home| home().join(below_home))
}

/// Like `canonicalize`, but the path, or the target of a link on it, need not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    sys::canonicalize(path).or_else(|_| follow(PathBuf::new(), path, &mut 0))
}

fn follow(mut real: PathBuf, rest: &Path, links: &mut u32) -> io::Result<PathBuf> {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::Normal(name) => match fs::read_link(real.join(name)) {
                Ok(_) if *links == MAX_LINKS => return Err(io::Error::other("too many levels of symbolic links")),
                Ok(target) => {
                    *links += 1;
                    real = follow(real, &target, links)?;
                }
                Err(_) => {
                    real.push(name);
                    // Gives the stored spelling on a file system that ignores case.
                    real = sys::canonicalize(&real).unwrap_or(real);
                }
            },
        }
    }
    Ok(real)
}

pub fn is_version_control(name: &OsStr) -> bool {
    VERSION_CONTROL.iter().any(|known| name == *known)
}

pub fn is_generated(name: &OsStr) -> bool {
    GENERATED.iter().any(|known| name == *known)
}
