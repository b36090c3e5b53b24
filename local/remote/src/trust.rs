//! No key and no conversation goes to a host unless `config.toml` says so.

use anyhow::{Result, ensure};
use mework_config::{context::Context, edit};
use mework_protocol::{address::Machine, confirmation::Concern, problem::Problem, words::WrongCall};

use crate::Remotes;

pub fn require(context: &Context, host: &Machine) -> Result<()> {
    ensure!(*host != Machine::Local, WrongCall("name a host; this machine's controller needs no name".into()));
    let machine = mework_hosts::label(host, &context.caller);
    ensure!(is_trusted(context, host), Problem::NotTrusted { machine, table: table_of(host) });
    Ok(())
}

pub fn is_trusted(context: &Context, host: &Machine) -> bool {
    context.caller.config_of(host).controller
}

/// Asks a person who is there, and notes their yes. Gives the context as it then is.
pub async fn ask_for(remotes: &Remotes, context: &Context, host: &Machine) -> Result<Context> {
    if !is_trusted(context, host) && *host != Machine::Local {
        // Nobody is told to trust a name that is mistyped.
        remotes.runtime.hosts.connect(host, &context.caller).await?;
    }
    let can_ask = context.caller.attendant.as_ref().is_some_and(|attendant| attendant.can_ask());
    if is_trusted(context, host) || *host == Machine::Local || !can_ask {
        require(context, host)?;
        return Ok(context.clone());
    }
    let machine = mework_hosts::label(host, &context.caller);
    let question = format!(
        "Trust {machine} with your conversations and API keys?\n\
         Mework will run there, and go on working while this machine sleeps. Conversations are stored on its disk, with \
         a copy of your global instructions, memory and skills. Keys stay in its memory, where its administrator could \
         read them.\n\
         This adds `controller = true` under [hosts.{}] in config.toml.",
        table_of(host)
    );
    context.confirm(question, Concern::Controller { machine })?;
    edit::trust_with_a_controller(context, &mework_hosts::table_name(host))?;
    context.refreshed()
}

/// As TOML has it.
fn table_of(host: &Machine) -> String {
    let name = mework_hosts::table_name(host);
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { name } else { format!("{name:?}") }
}
