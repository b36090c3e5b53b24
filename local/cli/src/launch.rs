//! This program as a controller.

use std::{
    io::{self, Write},
    process::Command,
};

use anyhow::Result;
use mework_config::Config;
use mework_protocol::{endpoint::LISTENING, home::Home};
use mework_server::Page;

/// The hidden `mework controller` command.
pub async fn be_the_controller(home: Home) -> Result<()> {
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    let tell_starter = |text: &str| drop(writeln!(std::io::stdout(), "{text}"));
    mework_server::run(home, Page(mework_web::FILES), || tell_starter(LISTENING))
        .await
        .inspect_err(|error| tell_starter(&format!("{error:#}")))
}

pub fn controller_command(home: &Home) -> io::Result<Command> {
    let mut command = mework_config::program::command()?;
    command.arg("controller");
    // Keys come with each request. They must not sit in the environment of a process that lives for hours.
    for variable in Config::load(&home.config_file()).unwrap_or_default().key_variables() {
        command.env_remove(variable);
    }
    #[cfg(windows)]
    {
        crate::terminal::windows::keep_stdio_from_children();
        const NEW_PROCESS_GROUP_WITHOUT_WINDOW: u32 = 0x0000_0200 | 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, NEW_PROCESS_GROUP_WITHOUT_WINDOW);
    }
    Ok(command)
}
