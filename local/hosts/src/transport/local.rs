//! This machine, served by the same agent as any other. It needs no shell to install it.

use std::{
    env::consts::{ARCH, EXE_SUFFIX, OS},
    fs,
    io::{self, Write},
    path::Path,
};

use mework_shared::Id;

use super::{Opened, command};
use crate::{ErrorKind::Unusable, agents::Agent, error::Failure, login::Login};

pub fn open(home: &Path, link: Id, login: &Login) -> Result<Opened, Failure> {
    let agent = Agent::find(&format!("{OS}-{ARCH}"), home);
    let agent = agent.ok_or(Unusable.because("this build of mework has no agent for the machine that it runs on"))?;
    let folder = home.join("agent").join(&agent.hash);
    let program = folder.join(format!("mework-agent{EXE_SUFFIX}"));
    let start = || {
        if !program.exists() {
            install(&agent, &folder, &program)?;
        }
        command::start(login.caller.command(&program).args(["relay", &link.to_string()]))
    };
    let opened = start().map_err(|error| Unusable.because(format!("can't start {}: {error}", program.display())))?;
    Ok(Opened { runs_shell: false, ..opened })
}

fn install(agent: &Agent, folder: &Path, program: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().suffix(".part").tempfile_in(folder)?;
    draft.write_all(&agent.packed_for(&[])?.1)?;
    #[cfg(unix)]
    draft.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(draft.into_temp_path().persist(program)?)
}
