//! macOS's Seatbelt, through `sandbox-exec`. Any other system lacks that program, and so can't confine.

use std::{
    ffi::OsString,
    io,
    path::PathBuf,
    process::{Command, Stdio},
};

use super::Cell;

/// A later rule wins over an earlier one.
const READING: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read*)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data (literal "/dev/null"))
(allow file-write* (subpath (param "SCRATCH")))
"#;

/// It is tried, since a profile can be refused, as it is inside another sandbox.
pub fn is_possible() -> bool {
    let nowhere = PathBuf::from("/var/empty");
    let cell = Cell { own: nowhere.clone(), scratch: nowhere.clone(), hidden: vec![nowhere] };
    let trial = || enter(&cell, "/usr/bin/true")?.stdin(Stdio::null()).stderr(Stdio::null()).status();
    cfg!(target_os = "macos") && trial().is_ok_and(|status| status.success())
}

/// Paths go as parameters, so that none is read as a part of the profile.
pub fn enter(Cell { own, scratch, hidden }: &Cell, program: &str) -> io::Result<Command> {
    let (mut command, mut profile) = (Command::new("/usr/bin/sandbox-exec"), String::from(READING));
    let mut define = |name: &str, path: &PathBuf| {
        command.arg("-D").arg(OsString::from_iter([name.as_ref(), "=".as_ref(), path.as_os_str()]));
    };
    for (number, folder) in hidden.iter().enumerate() {
        define(&format!("HIDDEN_{number}"), folder);
        profile += &format!("(deny file-read-data (subpath (param \"HIDDEN_{number}\")))\n");
    }
    define("OWN", own);
    define("SCRATCH", scratch);
    profile += "(allow file-read-data (subpath (param \"OWN\")))\n";
    command.args(["-p", &profile, program]);
    Ok(command)
}
