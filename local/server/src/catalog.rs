//! The commands about the catalog, as calls into the engine.

use std::sync::Arc;

use anyhow::Result;
use mework_engine::{Context, Engine};

use crate::{
    api::{CatalogCommand as Command, ShownFolder, Update},
    client::Socket,
    commands::{Answer, answer, needs_socket},
};

pub async fn perform(
    engine: &Arc<Engine>,
    command: Command,
    context: Context,
    socket: Option<Socket>,
) -> Result<Answer> {
    match command {
        Command::Catalog { among } => answer(engine.catalog(&context, &among).await?),
        Command::WatchCatalog { among } => {
            let (socket, mut watch) = (socket.ok_or_else(needs_socket)?, engine.watch_catalog(context, among));
            loop {
                socket.client.send(&Update::Catalog(watch.next().await?)).await?;
            }
        }
        Command::DeleteEntry { among, entry } => answer(engine.delete_entry(&context, &among, &entry).await?),
        Command::MakeLevelFolder { among, workspace, show } => {
            let folder = engine.make_level_folder(&context, &among, workspace).await?;
            answer(ShownFolder { is_shown: show && folder.show_in_file_manager(&context).await, folder })
        }
        Command::TestServer { among, entry } => answer(engine.test_server(&context, &among, &entry).await?),
        Command::Prompts => answer(mework_engine::built_in_wording()),
        Command::Import { workspace, apply } => answer(engine.import(&context, workspace, apply).await?),
        Command::OfferTools { workspaces } => answer(engine.offer_tools(&context, &workspaces).await?),
        Command::RunOfferedTool { workspaces, name, arguments } => {
            answer(engine.run_offered_tool(&context, &workspaces, &name, &arguments).await?)
        }
    }
}
