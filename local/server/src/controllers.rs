//! The commands about controllers on hosts, as calls into the engine.

use anyhow::{Context as _, Result, ensure};
use mework_engine::Engine;
use mework_protocol::{
    api::command::{ControllerCommand, PeerCommand},
    moves::Movable,
    words::WrongCall,
};
use mework_remote::{handover, listings, moving, needs, set_up, trust};
use mework_runtime::notify;
use mework_shared::log;

use crate::{
    asker::Asker,
    commands::{Answer, to_its_end},
};

pub async fn perform(engine: &Engine, asker: &Asker, command: ControllerCommand) -> Result<Answer> {
    let move_to =
        async |subject, to| moving::move_to(&engine.remotes, &asker.context()?, subject, to, asker.on.as_ref()).await;
    match command {
        ControllerCommand::TrustHost(call, reply) => {
            reply.with(trust::ask_for(&engine.remotes, &asker.context()?, &call.host).await.map(drop)?)
        }
        ControllerCommand::MoveConversation(call, reply) => {
            reply.with(move_to(Movable::Conversation(call.conversation), call.to).await?)
        }
        ControllerCommand::MoveTask(call, reply) => reply.with(move_to(Movable::Task(call.id), call.to).await?),
        ControllerCommand::TestNotify(_, reply) => reply.with(notify::test(&asker.context()?).await?),
        ControllerCommand::ControllerLog(call, reply) => {
            let file = engine.home.log();
            reply.with(log::read(&file, call.after).with_context(|| format!("Local: can't read {}", file.display()))?)
        }
    }
}

pub async fn perform_for_a_laptop(engine: &Engine, asker: &Asker, command: PeerCommand) -> Result<Answer> {
    let Engine { runtime, remotes, .. } = engine;
    let client = &asker.surroundings;
    ensure!(client.loan.is_some(), WrongCall("that command is for a controller on a host, from a laptop's".into()));
    match command {
        PeerCommand::TakeSetUp(call, reply) => {
            reply.with(set_up::take(remotes, &asker.context()?, call.archive.as_deref())?)
        }
        PeerCommand::ReadListing(call, reply) => reply.with(listings::own(remotes, call.unless.as_deref()).await?),
        PeerCommand::DescribeMove(call, reply) => {
            reply.with(needs::describe(remotes, &asker.context()?, &call.subject).await?)
        }
        PeerCommand::CheckMove(call, reply) => reply.with(needs::check(remotes, &asker.context()?, &call.needs).await?),
        PeerCommand::PackMove(call, reply) => {
            let own = remotes.clone();
            let client = client.clone();
            reply.with(
                to_its_end(runtime, async move { handover::pack(&own, &client, call.id, &call.subject).await }).await?,
            )
        }
        PeerCommand::TakeMove(call, reply) => {
            reply.with(handover::take(remotes, client, call.id, &call.parcel, &call.machines)?)
        }
        PeerCommand::DecideMove(call, reply) => reply.with(runtime.store.decide(call.id)?),
        PeerCommand::SettleMove(call, reply) => {
            reply.with(handover::settle(remotes, client, call.id, call.was_taken).await?)
        }
    }
}
