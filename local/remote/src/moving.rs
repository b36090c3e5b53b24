//! A move, which the laptop's controller leads in both directions.
//!
//! 1. Both sides check it.
//! 2. The laptop stores that it has begun.
//! 3. The side that has it packs it. From then on nothing changes it there.
//! 4. The other side takes it, in one transaction. That decides whose it is.
//! 5. The first side settles: it deletes its copy, or goes on with it.
//!
//! After a crash or a cut, the laptop asks the taking side what became of step 4, and that answer is final.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use mework_config::{context::Context, lending::Fetch};
use mework_protocol::{
    address::Machine,
    api::command::{CheckMove, DecideMove, DescribeMove, PackMove, SettleMove, TakeMove},
    ids::MoveId,
    machines::MachineRef,
    moves::{Movable, MoveCheck, Moved, Needs},
    problem::Problem,
    surroundings::Surroundings,
};
use mework_store::moves::{Direction, Move};

use crate::{
    Remotes, handover, listings, needs,
    peer::{self, Peer},
    places::{self, Place},
    trust,
};

const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

/// `on` is the host that the client has named, if any.
pub async fn move_to(
    remotes: &Arc<Remotes>,
    context: &Context,
    subject: Movable,
    to: Machine,
    on: Option<&Machine>,
) -> Result<Moved> {
    context.surroundings.require_user("move a conversation or a task")?;
    ensure!(!remotes.runtime.is_on_a_host(), "a move is made from a laptop");
    let mut candidates = places::of_id(remotes, &subject, on)?.into_iter().peekable();
    while let Some(place) = candidates.next() {
        let moved = move_from(remotes, context, &subject, &place, &to).await;
        if candidates.peek().is_none() || !moved.as_ref().is_err_and(places::is_missing) {
            return moved;
        }
    }
    bail!("{subject} is nowhere")
}

async fn move_from(
    remotes: &Arc<Remotes>,
    context: &Context,
    subject: &Movable,
    from: &Place,
    to: &Machine,
) -> Result<Moved> {
    let machine = mework_hosts::label(to, &context.caller);
    let stays = |needs: Needs| {
        let warnings = vec!["it was there already".into()];
        Moved { id: needs.subject.id().into(), machine: machine.clone(), warnings }
    };
    let (peer, context, needs, direction) = match from {
        Place::Here => {
            let needs = needs::describe(remotes, context, subject).await?;
            remotes.runtime.store.require_staying(needs.subject.id())?;
            if *to == Machine::Local {
                return Ok(stays(needs));
            }
            // Nobody is asked for trust, and nothing is installed, for a move that can't be made.
            let is_hopeless = !needs.obstacles.is_empty() && !trust::is_trusted(context, to);
            ensure!(!is_hopeless, Problem::InTheWay { machine, obstacles: needs.obstacles });
            let context = trust::ask_for(remotes, context, to).await?;
            let peer = Peer::reach(remotes, &context, &MachineRef { host: to.clone(), ssh_config: None }).await?;
            (peer, context, needs, Direction::Out)
        }
        Place::On(at) => {
            let peer = Peer::reach(remotes, context, at).await.map_err(peer::as_unasked)?;
            let mut needs = peer.call(DescribeMove { subject: subject.clone() }, Fetch::Nothing).await?;
            for machine in &mut needs.machines {
                machine.ssh_config.clone_from(&peer.at().ssh_config);
            }
            if *to == at.host {
                return Ok(stays(needs));
            }
            ensure!(*to == Machine::Local, "it is on {}. Move it to local first, and from there to {to}", at.host);
            (peer, context.clone(), needs, Direction::Back)
        }
    };
    let (needs, MoveCheck { obstacles, warnings, .. }) = check(remotes, &context, &peer, needs, direction).await?;
    ensure!(obstacles.is_empty(), Problem::InTheWay { machine, obstacles });

    let id = needs.subject.id().to_owned();
    let own = remotes.clone();
    // A client that leaves must not cut it short.
    remotes.runtime.work.spawn(async move { carry_out(&own, &context, &peer, needs, direction).await }).await??;
    Ok(Moved { id, machine, warnings })
}

async fn check(
    remotes: &Remotes,
    context: &Context,
    peer: &Peer,
    mut needs: Needs,
    direction: Direction,
) -> Result<(Needs, MoveCheck)> {
    let marks = needs::leave_marks(&remotes.runtime, context, &mut needs, peer.host()).await;
    let mut check = match direction {
        Direction::Out => peer.call(CheckMove { needs: needs.clone().into() }, Fetch::Keys).await?,
        Direction::Back => needs::check(remotes, context, &needs).await?,
    };
    if direction == Direction::Back && !marks.is_empty() {
        let machines = needs.machines.iter().filter(|machine| machine.mark.is_some()).cloned().collect();
        let marked = Needs { machines, models: Default::default(), site: None, workers: Vec::new(), ..needs.clone() };
        let there = peer.call(CheckMove { needs: marked.into() }, Fetch::Nothing).await?;
        check.obstacles.extend(there.obstacles);
        check.marks = there.marks;
    }
    if check.obstacles.is_empty() {
        let unfound = marks.iter().filter(|(_, text)| !check.marks.contains(text));
        check
            .obstacles
            .extend(unfound.map(|(host, _)| format!("{} has not shown that it reaches {host}", peer.at().host)));
    }
    check.obstacles.splice(0..0, std::mem::take(&mut needs.obstacles));
    Ok((needs, check))
}

async fn carry_out(
    remotes: &Arc<Remotes>,
    context: &Context,
    peer: &Peer,
    needs: Needs,
    direction: Direction,
) -> Result<()> {
    let begun = Move { id: MoveId::random(), subject: needs.subject, host: peer.at().clone(), direction };
    let machines: Vec<Machine> = needs.machines.into_iter().map(|machine| machine.host).collect();
    let _starting = listings::expect_work(remotes, peer.at())?;
    remotes.attended.lock().unwrap().insert(begun.id);
    remotes.runtime.store.begin_move(&begun)?;
    let Move { id, subject, .. } = begun.clone();
    let client = &context.surroundings;
    let handed_over = match direction {
        Direction::Out => match handover::pack(remotes, client, id, &subject).await {
            Ok(parcel) => peer.call(TakeMove { id, parcel, machines }, Fetch::Keys).await,
            Err(error) => Err(error),
        },
        Direction::Back => match peer.call(PackMove { id, subject }, Fetch::Keys).await {
            Ok(parcel) => {
                let client = Surroundings { ssh_config: peer.at().ssh_config.clone(), ..Surroundings::clone(client) };
                handover::take(remotes, &client, id, &parcel, &machines)
            }
            Err(error) => Err(error),
        },
    };
    let finished = finish(remotes, context, &begun, handed_over.is_ok()).await;
    if finished.is_err() {
        finish_when_possible(remotes, context, begun);
    }
    match (handed_over, finished) {
        (Ok(()), _) | (_, Ok(true)) => Ok(()),
        (Err(error), Ok(false)) => Err(error.context("it was not moved, and goes on where it was")),
        (Err(error), Err(_)) => Err(error.context(format!(
            "the move was cut off. Nothing is lost, and it is settled as soon as {} answers",
            peer.at().host
        ))),
    }
}

/// Gives whether it was taken. Each step can be repeated.
async fn finish(remotes: &Arc<Remotes>, context: &Context, begun: &Move, is_known_taken: bool) -> Result<bool> {
    let store = &remotes.runtime.store;
    let id = begun.id;
    let was_taken = match begun.direction {
        // It was never packed, or is settled already.
        Direction::Out if store.leaving_with(id)?.is_empty() => store.decide(id)?,
        Direction::Out => {
            let peer = Peer::reach(remotes, context, &begun.host).await?;
            let was_taken = is_known_taken || peer.call(DecideMove { id }, Fetch::Keys).await?;
            // Lists have it there before it is gone from here.
            listings::refresh(remotes, &peer, None).await?;
            handover::settle(remotes, &context.surroundings, id, was_taken).await?;
            was_taken
        }
        Direction::Back => {
            let was_taken = store.decide(id)?;
            let peer = Peer::reach(remotes, context, &begun.host).await?;
            peer.call(SettleMove { id, was_taken }, Fetch::Keys).await?;
            listings::refresh(remotes, &peer, None).await?;
            was_taken
        }
    };
    store.end_move(id)?;
    remotes.attended.lock().unwrap().remove(&id);
    Ok(was_taken)
}

/// It does not keep the controller, whose successor tries again.
fn finish_when_possible(remotes: &Arc<Remotes>, context: &Context, begun: Move) {
    let remotes = remotes.clone();
    let mut context = context.unattended();
    tracing::warn!(id = %begun.id, host = %begun.host.host, "a move is unfinished");
    tokio::spawn(async move {
        let mut pause = FIRST_RETRY;
        while finish(&remotes, &context, &begun, false).await.is_err() {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_RETRY);
            context = context.refreshed().unwrap_or(context);
        }
    });
}

/// With the first client after a start: finishes the moves that were cut off, and lends keys to work that may wait for them.
pub fn resume(remotes: &Arc<Remotes>, client: &Surroundings) {
    if remotes.runtime.is_on_a_host() || remotes.has_resumed.swap(true, SeqCst) {
        return;
    }
    if try_to_resume(remotes, client).is_err() {
        remotes.has_resumed.store(false, SeqCst);
    }
}

fn try_to_resume(remotes: &Arc<Remotes>, client: &Surroundings) -> Result<()> {
    let store = &remotes.runtime.store;
    let unfinished = store.moves()?;
    let mut at_work = store.listings()?;
    at_work.retain(|known| listings::may_have_work(&known.listing));
    if unfinished.is_empty() && at_work.is_empty() {
        return Ok(());
    }
    let context = remotes.runtime.contexts.make(client.clone(), None)?;
    for begun in unfinished {
        if remotes.attended.lock().unwrap().insert(begun.id) {
            finish_when_possible(remotes, &context, begun);
        }
    }
    for known in at_work {
        listings::refresh_later(remotes, &context, known.at);
    }
    Ok(())
}
