//! Pauses conversations for a move, and has them go on: where they arrive, or where they were if they stay.

use std::{
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::future::join_all;
use mework_config::{context::Context, providers::Choice};
use mework_conversation::{
    Conversation,
    starter::Starter,
    state::pause::{GoesOn, Unfinished},
};
use mework_protocol::{ids::ConversationId, surroundings::Surroundings};

use crate::{
    Runtime,
    delegation::driver,
    notify::{self, News},
    turn::{away, jobs, life},
};

/// For a call that can't be taken along, such as one to an MCP server.
const PATIENCE: Duration = Duration::from_secs(20);
/// A system that shuts down does not wait long.
const LAST_PATIENCE: Duration = Duration::from_secs(5);

/// All at one moment, since a subagent and its parent each fail without the other. Hold them until they are marked as
/// leaving, or one could be loaded afresh and go on.
pub async fn pause(runtime: &Runtime, conversations: &[Arc<Conversation>]) -> Result<()> {
    let mut in_lock_order: Vec<&Conversation> = conversations.iter().map(|conversation| &**conversation).collect();
    in_lock_order.sort_by_cached_key(|conversation| {
        let record = conversation.record();
        (record.parent.is_none(), record.handoffs)
    });
    let deadline = tokio::time::Instant::now() + PATIENCE;
    while let Some((busy, what)) = pause_unless_busy(&in_lock_order)? {
        let good_moment = busy.wait_until(|state| state.in_the_way_of_a_pause().is_none());
        let is_late = tokio::time::timeout_at(deadline, good_moment).await.is_err();
        if is_late || tokio::time::Instant::now() > deadline {
            bail!(
                "the move has waited {} s for {what}, which can't be taken along; try again later",
                PATIENCE.as_secs()
            );
        }
    }
    for conversation in conversations {
        runtime.servers.let_go(conversation.id, |_| false);
        runtime.sessions.forget(conversation.id);
    }
    Ok(())
}

fn pause_unless_busy<'a>(conversations: &[&'a Conversation]) -> Result<Option<(&'a Conversation, String)>> {
    let mut states: Vec<_> = conversations.iter().map(|conversation| conversation.state()).collect();
    for (conversation, state) in conversations.iter().zip(&states) {
        state.require_unpaused()?;
        if let Some(what) = state.in_the_way_of_a_pause() {
            return Ok(Some((conversation, what)));
        }
    }
    states.iter_mut().rev().try_for_each(|state| state.pause())?;
    Ok(None)
}

/// For conversations that have arrived, or that stay after all.
pub fn go_on(runtime: &Arc<Runtime>, client: &Surroundings) {
    runtime.has_resumed_turns.store(false, SeqCst);
    runtime.has_resumed_delegates.store(false, SeqCst);
    resume_turns(runtime, client);
    driver::resume_delegates(runtime, client);
}

/// Whether a conversation is to go on by itself, and does not yet.
pub fn any_waits(runtime: &Runtime) -> Result<bool> {
    for (id, _) in runtime.store.parts_without_a_result::<GoesOn>()? {
        let conversation = runtime.conversations.by_id(id)?;
        if is_due(&conversation) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A phase and a subagent have a driver that starts their turns.
fn is_due(conversation: &Conversation) -> bool {
    let state = conversation.state();
    state.activity().is_idle() && state.record().wakes_by_itself()
}

/// Keys are never stored, so each goes on with the first client that has its key.
pub fn resume_turns(runtime: &Arc<Runtime>, client: &Surroundings) {
    if runtime.has_resumed_turns.swap(true, SeqCst) {
        return;
    }
    let Ok(due) = runtime.store.parts_without_a_result::<GoesOn>() else {
        runtime.has_resumed_turns.store(false, SeqCst);
        return;
    };
    for (id, goes_on) in due {
        if resume(runtime, client, id, goes_on).is_err() {
            tracing::warn!(conversation = %id, "a conversation waits for a client that has its key");
            runtime.has_resumed_turns.store(false, SeqCst);
        }
    }
}

fn resume(runtime: &Arc<Runtime>, client: &Surroundings, id: ConversationId, goes_on: GoesOn) -> Result<()> {
    let conversation = runtime.conversations.by_id(id)?;
    if !is_due(&conversation) {
        return Ok(());
    }
    let context = runtime.contexts.make(client.clone(), None)?;
    Choice::of(&context, &conversation.record().settings)?.check_key(&context)?;
    let starter = Starter::new(context.clone(), goes_on.options);
    let mut state = conversation.state();
    if !state.activity().is_idle() || state.goes_on().is_none() {
        return Ok(());
    }
    let has_a_turn = !matches!(goes_on.with, Unfinished::BackgroundTasks) && state.record().has_an_open_turn();
    if has_a_turn && state.awaits_model() {
        life::start_turn(runtime, &conversation, &mut state, starter.into());
        return Ok(());
    }
    state.set_goes_on(None)?;
    state.resume_waking(&starter);
    life::wake(runtime, &conversation, &mut state);
    runtime.work.spawn(conversation.until_paused(watch_commands(runtime.clone(), context, conversation.clone())));
    Ok(())
}

async fn watch_commands(runtime: Arc<Runtime>, context: Context, conversation: Arc<Conversation>) {
    let workspaces = conversation.record().workspaces;
    let tasks: Vec<_> = conversation.state().running_tasks().map(|task| (task.workspace, task.number)).collect();
    for (at, number) in tasks {
        let Some(workspace) = workspaces.get(at) else { continue };
        match runtime.hosts.find(&workspace.host, &context.caller_or(workspace.ssh_config.as_ref())).await {
            Ok(host) => jobs::watch_job(&runtime, &conversation, &host, number, None),
            Err(error) => conversation.warn(error.to_string()),
        }
    }
}

/// For a controller whose host is shutting down. Its turns are not stopped, so that they go on when a laptop is back.
pub async fn leave_turns_waiting(runtime: &Runtime) {
    runtime.closing.cancel();
    let loaded = runtime.conversations.in_memory();
    let mut due = Vec::new();
    for conversation in &loaded {
        let state = conversation.state();
        if let Some(progress) = state.progress().filter(|_| state.record().parent.is_none()) {
            due.push((progress.starter.context.clone(), away::notification_of(state.record(), News::Interrupted)));
        }
    }
    // Otherwise they are found as after a crash.
    let _ = tokio::time::timeout(Duration::from_secs(1), pause(runtime, &loaded)).await;
    let sending = join_all(due.iter().map(|(context, notification)| notify::send(context, notification)));
    let _ = tokio::time::timeout(LAST_PATIENCE, sending).await;
}
