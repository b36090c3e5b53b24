//! What a message of a conversation can start with, after a slash.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::join_all;
use mework_catalog::{
    accounts::SignIn,
    entries::Thing,
    level,
    read::{Wanted, read_levels},
    selected::Selected,
};
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_formats::mcp::Server;
use mework_protocol::catalog::SlashCommand;

use crate::{Runtime, turn::mcp_prompts};

/// Someone waits for a menu. A slower server goes on starting, and is there next time.
const PATIENCE: Duration = Duration::from_secs(3);

pub async fn list(runtime: &Arc<Runtime>, context: &Context, id: &str) -> Result<Vec<SlashCommand>> {
    let conversation = runtime.conversations.find(id)?;
    let record = conversation.record();
    let panel = &record.settings.panel;
    let levels = level::levels_of(&runtime.machines, context, &record.workspaces).await;
    let mut reads = read_levels(context, levels, &Wanted::everything()).await;
    // A workspace's come before the global ones.
    reads.rotate_left(1);
    let mut commands: Vec<SlashCommand> = Vec::new();
    let mut listings = Vec::new();
    for (level, found) in reads.iter().flat_map(|read| read.entries.iter().map(|found| (&read.level, found))) {
        match &found.thing {
            Ok(Thing::Skill(skill))
                if skill.manifest.is_for_the_user && commands.iter().all(|it| it.name != found.name) =>
            {
                let hint = skill.manifest.argument_hint.clone();
                commands.push(SlashCommand { name: found.name.clone(), about: found.detail.clone(), hint });
            }
            // One that has changed since it was selected is not started here, since that takes a question.
            Ok(Thing::Server(server))
                if panel.mcp.contains(&found.key)
                    && (level.workspace.is_none()
                        || panel.mcp_launches.get(&found.key) == Some(&server.launch_digest())) =>
            {
                let server = Selected {
                    key: found.key.clone(),
                    name: found.name.clone(),
                    level: level.clone(),
                    thing: *server.clone(),
                };
                let listing = tokio::spawn(prompts_of(runtime.clone(), context.clone(), conversation.clone(), server));
                listings.push(tokio::time::timeout(PATIENCE, listing));
            }
            _ => {}
        }
    }
    // The next turn says what is wrong with a server.
    commands.extend(join_all(listings).await.into_iter().filter_map(|listed| listed.ok()?.ok()?.ok()).flatten());
    Ok(commands)
}

async fn prompts_of(
    runtime: Arc<Runtime>,
    context: Context,
    conversation: Arc<Conversation>,
    server: Selected<Server>,
) -> Result<Vec<SlashCommand>> {
    let connection =
        runtime.servers.connection(&runtime.catalog.accounts, &context, &conversation, &server, SignIn::Never);
    Ok(connection.await?.prompts().await?.iter().map(|prompt| mcp_prompts::command(&server.name, prompt)).collect())
}
