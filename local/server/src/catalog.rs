//! The commands about the catalog, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::{Context, Engine};
use mework_protocol::api::{
    Update,
    command::{BuiltInWording, CatalogCommand as Command, ShownFolder},
};

use crate::{
    client::Socket,
    commands::{Answer, needs_socket},
};

pub async fn perform(
    engine: &Arc<Engine>,
    command: Command,
    context: Context,
    socket: Option<Socket>,
) -> Result<Answer> {
    match command {
        Command::Catalog(call, reply) => reply.with(engine.catalog(&context, &call.among).await?),
        Command::WatchCatalog(call, _) => {
            let (socket, mut watch) = (socket.ok_or_else(needs_socket)?, engine.watch_catalog(context, call.among));
            loop {
                socket.client.send(&Update::Catalog(watch.next().await?)).await?;
            }
        }
        Command::DeleteEntry(call, reply) => reply.with(engine.delete_entry(&context, &call.among, &call.entry).await?),
        Command::MakeLevelFolder(call, reply) => {
            let folder = engine.make_level_folder(&context, &call.among, call.workspace).await?;
            reply.with(ShownFolder {
                is_shown: call.show && mework_engine::show_in_file_manager(&folder, &context).await,
                folder,
            })
        }
        Command::TestServer(call, reply) => reply.with(engine.test_server(&context, &call.among, &call.entry).await?),
        Command::Prompts(_, reply) => reply.with(BuiltInWording(mework_engine::built_in_wording())),
        Command::Import(call, reply) => reply.with(engine.import(&context, call.workspace, call.apply).await?),
        Command::OfferTools(call, reply) => reply.with(engine.offer_tools(&context, &call.workspaces).await?),
        Command::RunOfferedTool(call, reply) => {
            reply.with(engine.run_offered_tool(&context, &call.workspaces, &call.name, &call.arguments).await?)
        }
    }
}
