//! This program as a controller.

use std::{
    io::{self, Write},
    process::Command,
};

use anyhow::{Context, Result};
use mework_config::Config;
use mework_protocol::{
    address::Machine,
    endpoint::{Build, Endpoint, LISTENING},
    home::Home,
};
use mework_server::Page;

use crate::{controller::Controller, terminal};

/// The hidden `mework controller` command.
pub async fn be_the_controller(home: Home) -> Result<()> {
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    let home = home.with_its_host();
    // Commands on a host run as the same user, and must not read a laptop's keys out of this process or its core dump.
    #[cfg(target_os = "linux")]
    if home.host().is_some() {
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
    }
    let tell_starter = |text: &str| drop(writeln!(std::io::stdout(), "{text}"));
    mework_server::run(home, Page(mework_web::FILES), || tell_starter(LISTENING))
        .await
        .inspect_err(|error| tell_starter(&format!("{error:#}")))
}

/// The hidden `mework host-controller` command, which a laptop runs on a host.
pub async fn start_for_a_laptop(controller: &Controller, name: Option<Machine>) -> Result<()> {
    let Some(name) = name else { return Ok(terminal::print_line(serde_json::to_string(&Build::own())?)?) };
    let home = controller.home();
    home.make_data_folder().and_then(|()| home.mark_as_on(&name)).with_context(|| home.data().display().to_string())?;
    controller.replace_if_older().await?;
    controller.client().start_unless_running().await?;
    let endpoint = Endpoint::read(home).context("the controller has exited")?;
    Ok(terminal::print_line(serde_json::to_string(&endpoint)?)?)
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
