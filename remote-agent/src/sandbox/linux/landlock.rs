//! Landlock can only allow, and what it allows in a folder holds all the way down. So it can't keep `.git` read-only
//! in a writable workspace. A sandboxed command therefore may write no file itself, and [`super::broker`] does it.

use std::{error::Error, path::Path};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use mework_shared::wire::Reach;

use crate::{
    disk::children,
    places::{Access, Layout},
    sandbox::plan::Plan,
};

/// ABI 3 is the first that can bar truncating a file.
fn ruleset() -> Result<Ruleset, RulesetError> {
    let access = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile;
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(access)
}

pub fn is_possible() -> bool {
    ruleset().is_ok()
}

/// Returns whether it also keeps signals among the command's own processes.
pub fn restrict(Plan { reach, layout, .. }: &Plan) -> Result<bool, Box<dyn Error>> {
    // A sandboxed command may signal the conversation's earlier ones, which only its supervisor knows.
    let scoped = ruleset()?.scope(Scope::Signal).ok().filter(|_| *reach == Reach::Reading);
    let keeps_signals_in = scoped.is_some();
    let mut rules = scoped.map_or_else(ruleset, Ok)?.create()?;
    let write_to_it = AccessFs::WriteFile | AccessFs::Truncate;

    allow_reading(&mut rules, Path::new("/"), layout)?;
    for (path, access) in layout.entries().filter(|(_, access)| *access != Access::Hidden) {
        allow_reading(&mut rules, path, layout)?;
        match (access, reach) {
            (Access::Write, Reach::Reading) => allow(&mut rules, path, AccessFs::from_write(ABI::V3))?,
            // New files must be readable at once, so here the supervisor refuses what is hidden.
            (Access::Write, Reach::Workspaces) if path.is_dir() => {
                allow(&mut rules, path, AccessFs::ReadFile | AccessFs::MakeSock)?;
            }
            _ => {}
        }
    }
    allow(&mut rules, Path::new("/dev/null"), write_to_it)?;
    if *reach == Reach::Workspaces {
        let is_a_device = |path: &Path| layout.access(path) == Access::Read && !path.ends_with("shm");
        for device in children(Path::new("/dev")).filter(|path| is_a_device(path)) {
            allow(&mut rules, &device, write_to_it)?;
        }
        // CUDA names its threads there. Root could change the kernel's settings.
        if !rustix::process::geteuid().is_root() {
            allow(&mut rules, Path::new("/proc"), write_to_it)?;
        }
    }
    rules.restrict_self()?;
    Ok(keeps_signals_in)
}

/// What is missing needs no rule, and a link has its target's.
fn allow(rules: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
    if let Some(opened) = PathFd::new(path).ok().filter(|_| !path.is_symlink()) {
        rules.add_rule(PathBeneath::new(opened, access))?;
    }
    Ok(())
}

/// A path is hidden by allowing everything beside the way to it.
fn allow_reading(rules: &mut RulesetCreated, path: &Path, layout: &Layout) -> Result<(), RulesetError> {
    if layout.access(path) == Access::Hidden {
        return Ok(());
    }
    if !layout.at_or_below(path).any(|(_, access)| access == Access::Hidden) {
        return allow(rules, path, AccessFs::ReadFile.into());
    }
    children(path).try_for_each(|child| allow_reading(rules, &child, layout))
}
