//! The one question about a project's skills, servers, hooks and allow rules.

use anyhow::{Result, ensure};
use mework_protocol::{api::command, catalog::Among, ids::ConversationId, set_up::SetUp};

use crate::{
    controller::Controller,
    terminal::{self, keyboard, note},
};

/// `mework catalog use`
pub async fn choose(controller: &Controller, among: Among, accepts: bool, yes: bool) -> Result<()> {
    let Some(found) = controller.call(command::FindSetUp { among: among.clone(), again: true }).await? else {
        note("There is no skill, server, hook or allow rule to choose. `mework catalog` lists what there is.");
        return Ok(());
    };
    let is_for_later_ones = among.conversation.is_none();
    show(&found);
    if accepts {
        ensure!(yes || terminal::is_attended(), "nothing was chosen. Add --yes to use all of this");
        if !yes {
            keyboard::agree().await?;
        }
    }
    controller.call_confirmed(command::AnswerSetUp { among, again: true, digest: found.digest, accepts }, yes).await?;
    note(if accepts { "New conversations use this." } else { "New conversations use none of it." });
    if is_for_later_ones {
        note(
            "Those that have begun keep their skills, servers and hooks. For one of them, run `mework catalog use -c ID`.",
        );
    }
    Ok(())
}

/// For a new conversation, with the user at the terminal.
pub async fn offer(controller: &Controller, conversation: ConversationId) -> Result<()> {
    let among = Among { conversation: Some(conversation.to_string()), ..Among::default() };
    let Some(found) = controller.call(command::FindSetUp { among: among.clone(), again: false }).await? else {
        return Ok(());
    };
    show(&found);
    let answer =
        keyboard::ask_line("Use this set-up, also in later conversations? [y]es, [n]o, or Enter for later: ", true);
    let accepts = match answer.await?.unwrap_or_default().trim().to_lowercase().as_str() {
        "y" | "yes" => true,
        "n" | "no" => false,
        _ => return Ok(()),
    };
    controller.call(command::AnswerSetUp { among, again: false, digest: found.digest, accepts }).await
}

fn show(found: &SetUp) {
    terminal::show(terminal::inert(&(found.describe() + "\n")));
}
