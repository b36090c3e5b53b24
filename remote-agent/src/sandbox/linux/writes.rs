//! Judges a change to a file by the layout.
//!
//! Under mounts the kernel does that, but for names that don't exist yet and the folders above a protected path. Under
//! Landlock the kernel refuses every write, so one that is allowed has to be made here.

use std::path::{Path, PathBuf};

use mework_shared::wire::{Mechanism, Refusal};
use rustix::io::{Errno, Result};

use super::{
    caller::Caller,
    changes::Change,
    names::{self, Name},
};
use crate::{
    places::{Access, Layout},
    sandbox::{gate::Gate, plan::Plan},
};

pub enum Handling {
    Proceed,
    Make(Change),
}

pub fn judge(caller: &Caller, Plan { mechanism, layout, .. }: &Plan, gate: &Gate) -> Result<Handling> {
    let is_brokered = *mechanism == Mechanism::Landlock;
    let change = match Change::of(caller) {
        Ok(change) => change,
        // A program may have made its memory private.
        Err(Errno::PERM | Errno::ACCESS) if !is_brokered => return Ok(Handling::Proceed),
        Err(error) => return Err(error),
    };
    caller.check_it_waits()?;

    if let Change::Open { name, flags, .. } = &change {
        let writes = flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) != 0 && flags & libc::O_PATH == 0;
        if !writes && layout.access(&name.real) == Access::Hidden && name.kind().is_some() {
            gate.note(Refusal::Read(name.real.to_string_lossy().into()));
            return Err(Errno::ACCESS);
        }
        let is_device = ["/dev", "/proc"].iter().any(|folder| name.real.starts_with(folder));
        if !writes || (is_device && !layout.may_write(&name.real)) {
            return Ok(Handling::Proceed);
        }
    }
    let Some(barred) = barred_path(&change, layout)? else {
        return Ok(if is_brokered { Handling::Make(change) } else { Handling::Proceed });
    };
    match &change {
        // `mkdir -p` tries every folder on its way.
        Change::MakeFolder { name, .. } if name.kind().is_some() => return Err(Errno::EXIST),
        Change::Remove { name, .. } if name.kind().is_none() => return Err(Errno::NOENT),
        // Programs then copy the file, as they would between two disks.
        Change::Link { name, .. } if name.real != barred => return Err(Errno::XDEV),
        _ => {}
    }
    // Python tries these for every module, and does without.
    if !barred.iter().any(|part| part == "__pycache__") {
        gate.note(Refusal::Write(barred.to_string_lossy().into()));
    }
    Err(Errno::ROFS)
}

/// The path for whose sake it is refused.
fn barred_path(change: &Change, layout: &Layout) -> Result<Option<PathBuf>> {
    let unless = |is_allowed: bool, path: &Path| (!is_allowed).then(|| path.to_owned());
    let written = |name: &Name| unless(layout.may_write(&name.real), &name.real);
    let replaced = |name: &Name| written(name).or(unless(!layout.is_fixed(&name.real), &name.real));
    Ok(match change {
        Change::Open { name, .. } | Change::MakeFolder { name, .. } => written(name),
        Change::MakeNode { name, .. } | Change::Symlink { name, .. } => replaced(name),
        Change::Remove { name, .. } => replaced(name),
        Change::Rename { from, to, .. } => replaced(from).or(replaced(to)),
        Change::Link { file, name } => {
            let real = names::real_path_of(file)?;
            replaced(name).or(unless(layout.may_write(&real), &real))
        }
        Change::Set { file, .. } => {
            let real = names::real_path_of(file)?;
            let is_no_file = real.is_relative() || real.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
            unless(is_no_file || layout.may_write(&real), &real)
        }
    })
}
