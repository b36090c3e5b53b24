//! The user's login environment, captured once, so that commands find what the profile puts on `PATH`.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    io::{self, Write},
    path::PathBuf,
};

use crate::{definitions::Definitions, folders::Folders, sys};

/// Brackets the variables, which come among whatever the profile prints.
pub const FENCE: &[u8] = b"\0mework-environment\0";
/// These describe the shell that was asked, or a connection that jobs outlive.
const NOT_INHERITED: [&str; 6] = ["PWD", "OLDPWD", "SHLVL", "_", "SSH_TTY", "TERM"];

pub type Variables = BTreeMap<OsString, OsString>;

pub struct Environment {
    variables: Variables,
    ssh_agent: PathBuf,
    pub definitions: Definitions,
    pub warning: Option<String>,
}

impl Environment {
    pub async fn capture(folders: &Folders) -> Self {
        let ((mut variables, definitions), warning) = match sys::login(&folders.program).await {
            Ok(login) => (login, None),
            Err(why) => {
                let own = (std::env::vars_os().collect(), Definitions::default());
                (own, Some(format!("commands run without the login profile: {why}")))
            }
        };
        variables.retain(|name, _| !NOT_INHERITED.iter().any(|dropped| name == dropped));
        Self { variables, ssh_agent: folders.ssh_agent(), definitions, warning }
    }

    pub fn for_job(&self) -> Variables {
        let mut variables = self.variables.clone();
        if self.ssh_agent.exists() {
            variables.insert("SSH_AUTH_SOCK".into(), self.ssh_agent.clone().into());
        }
        variables
    }

    pub fn which(&self, program: &str) -> Option<PathBuf> {
        which(&self.variables, program)
    }
}

pub fn which(variables: &Variables, program: &str) -> Option<PathBuf> {
    let path = variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, value)| value);
    let folders = std::env::split_paths(path.map_or(OsStr::new(""), |path| path)).filter(|path| path.is_absolute());
    let has_ending = |ending: &&str| program.to_lowercase().ends_with(ending);
    let endings = if sys::PROGRAM_ENDINGS.iter().any(has_ending) { &[""][..] } else { sys::PROGRAM_ENDINGS };
    let in_folder = |folder: PathBuf| endings.iter().map(move |ending| folder.join(format!("{program}{ending}")));
    folders.chain(sys::PROGRAM_FOLDERS.map(PathBuf::from)).flat_map(in_folder).find(|path| sys::is_executable(path))
}

/// What the login shell is asked to run, and a conversation's shell as it ends.
pub fn print() -> io::Result<()> {
    let mut out = FENCE.to_vec();
    for (name, value) in std::env::vars_os() {
        out.extend([name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\0"].concat());
    }
    out.extend(FENCE);
    let mut stdout = io::stdout();
    stdout.write_all(&out)?;
    stdout.flush()
}
