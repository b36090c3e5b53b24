//! What this machine is, as the controller is told on connecting.

use std::{env::consts, path::Path};

use mework_shared::wire::{Platform, Shell, Survival};

use crate::{environment::Environment, files, folders::Folders, paths, sandbox::Abilities, sys};

pub fn describe(folders: &Folders, environment: &Environment, abilities: &Abilities) -> Platform {
    let mut shells: Vec<Shell> = Vec::new();
    for (name, program) in sys::TOOL_SHELLS {
        if let Some(path) = sys::find_shell(environment, program)
            && !shells.iter().any(|shell| shell.name == *name)
        {
            shells.push(Shell { name: (*name).into(), path: files::host_path(&path) });
        }
    }
    let login_shell = sys::login_shell().and_then(|path| {
        Some(Shell { name: path.file_name()?.to_string_lossy().into_owned(), path: files::host_path(&path) })
    });
    Platform {
        os: consts::OS.into(),
        arch: consts::ARCH.into(),
        home: files::host_path(&paths::home()),
        shells,
        login_shell,
        jobs_survive: survival(),
        confines: abilities.reading.is_some(),
        sandbox: abilities.sandbox.clone(),
        agent: files::host_path(&folders.program),
        agent_pid: std::process::id(),
        warnings: environment.warning.iter().cloned().collect(),
    }
}

fn survival() -> Survival {
    let is_set = |variable| std::env::var_os(variable).is_some();
    let cgroup = std::fs::read_to_string("/proc/self/cgroup");
    if is_set("SLURM_STEP_ID") || is_set("WSL_DISTRO_NAME") || has_wsl_files() {
        // Slurm ends a step's processes with the step, and WSL stops a distribution that nothing holds open.
        Survival::No
    } else if cgroup.as_ref().is_ok_and(|cgroup| cgroup.contains("/session-")) {
        logind_survival(Path::new("/"))
    } else if cgroup.is_err() && cfg!(target_os = "linux") {
        Survival::Unknown
    } else {
        Survival::Yes
    }
}

/// Under sshd, WSL's variables are not set. The kernel's name won't do: Docker Desktop's containers share it.
fn has_wsl_files() -> bool {
    let leads_to_init = |link: &str| std::fs::read_link(link).is_ok_and(|target| target == Path::new("/init"));
    Path::new("/run/WSL").is_dir() || leads_to_init("/bin/wslpath")
}

/// logind may kill what a session leaves behind. Without a setting, that depends on how systemd was built.
fn logind_survival(root: &Path) -> Survival {
    let folders = ["usr/lib/systemd", "etc/systemd"].map(|folder| root.join(folder));
    let mut drop_ins: Vec<_> =
        folders.iter().flat_map(|folder| std::fs::read_dir(folder.join("logind.conf.d"))).flatten().flatten().collect();
    drop_ins.sort_unstable_by_key(|entry| entry.file_name());
    let files = folders.iter().map(|folder| folder.join("logind.conf")).chain(drop_ins.iter().map(|e| e.path()));
    let text = files.filter_map(|file| std::fs::read_to_string(file).ok()).collect::<Vec<_>>().join("\n");
    let last = |key| text.lines().rev().find_map(|line| line.trim().strip_prefix(key));
    // The packaged file shows the built-in default as a comment.
    match last("KillUserProcesses=").or_else(|| last("#KillUserProcesses=")).map(str::trim) {
        Some("yes" | "true" | "on" | "1") => Survival::No,
        Some(_) => Survival::Yes,
        None => Survival::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn logind_settings_decide_whether_jobs_survive() {
        let root = tempfile::tempdir().unwrap();
        let systemd = root.path().join("etc/systemd");
        fs::create_dir_all(systemd.join("logind.conf.d")).unwrap();
        assert_eq!(logind_survival(root.path()), Survival::Unknown);
        fs::write(systemd.join("logind.conf"), "[Login]\n#KillUserProcesses=no\n").unwrap();
        assert_eq!(logind_survival(root.path()), Survival::Yes);
        fs::write(systemd.join("logind.conf.d/site.conf"), "[Login]\nKillUserProcesses=yes\n").unwrap();
        assert_eq!(logind_survival(root.path()), Survival::No);
    }
}
