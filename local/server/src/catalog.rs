//! The commands about the catalog, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_catalog::{import, listing, manage, set_up, watch::CatalogWatch};
use mework_config::context::Context;
use mework_protocol::api::{
    Update,
    command::{BuiltInWording, CatalogCommand as Command, ShownFolder},
};
use mework_runtime::{Runtime, slash_commands, tools::served};

use crate::{
    client::Socket,
    commands::{Answer, needs_socket},
};

pub async fn perform(
    runtime: &Arc<Runtime>,
    command: Command,
    context: Context,
    socket: Option<&Socket>,
) -> Result<Answer> {
    match command {
        Command::Catalog(call, reply) => reply.with(listing::list(&runtime.catalog, &context, &call.among).await?),
        Command::WatchCatalog(call, _) => {
            let (socket, mut watch) =
                (socket.ok_or_else(needs_socket)?, CatalogWatch::new(runtime.catalog.clone(), context, call.among));
            loop {
                socket.client.send(&Update::Catalog(watch.next().await?)).await?;
            }
        }
        Command::DeleteEntry(call, reply) => {
            reply.with(manage::delete_entry(&runtime.catalog, &context, &call.among, &call.entry).await?)
        }
        Command::MakeLevelFolder(call, reply) => {
            let folder = manage::make_level_folder(&runtime.catalog, &context, &call.among, call.workspace).await?;
            reply.with(ShownFolder {
                is_shown: call.show && manage::show_in_file_manager(&folder, &context).await,
                folder,
            })
        }
        Command::TestServer(call, reply) => {
            reply.with(manage::test_server(&runtime.catalog, &context, &call.among, &call.entry, call.signs_in).await?)
        }
        Command::SignOut(call, reply) => {
            reply.with(manage::sign_out(&runtime.catalog, &context, &call.among, &call.entry).await?)
        }
        Command::FindSetUp(call, reply) => reply.with(
            set_up::find(&runtime.catalog, &context, &call.among, call.again).await?.map(|question| question.shown),
        ),
        Command::AnswerSetUp(call, reply) => {
            reply.with(mework_runtime::set_up::answer(runtime, &context, &call).await?)
        }
        Command::SlashCommands(call, reply) => {
            reply.with(slash_commands::list(runtime, &context, &call.conversation).await?)
        }
        Command::Prompts(_, reply) => reply.with(BuiltInWording(runtime.tools.built_in_wording())),
        Command::Import(call, reply) => {
            reply.with(import::import(&runtime.catalog, &context, call.workspace, call.apply).await?)
        }
        Command::OfferTools(call, reply) => reply.with(served::offer_tools(runtime, &context, &call.workspaces).await?),
        Command::RunOfferedTool(call, reply) => reply
            .with(served::run_offered_tool(runtime, &context, &call.workspaces, &call.name, &call.arguments).await?),
    }
}
