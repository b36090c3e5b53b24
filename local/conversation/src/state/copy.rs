//! Branch and fork.

use std::sync::Arc;

use anyhow::{Result, bail};
use mework_models::Content;
use mework_protocol::{
    ids::ConversationId,
    timeline::{CallResult, Entry, Item},
    words::WrongCall,
};
use mework_store::{batch::Batch, part::Part, record::Record, rows::ChangesRow};

use super::{State, queue::Composer};
use crate::{Conversation, lock::LastRequest, prompts, size};

/// A copy of the history up to and including `entry`, or of all of it. It keeps the tool lock.
pub fn fork(original: &Conversation, entry: Option<u32>) -> Result<ConversationId> {
    let state = original.state();
    let length = entry.map_or(Ok(state.timeline.len()), |id| state.position(id).map(|at| at + 1))?;
    let (kept, cut) = state.timeline.split_at(length);
    let record = Record {
        cache_key: state.record.cache_key,
        told: state.record.told.clone(),
        turns: state.record.turns,
        ..copy_of(&state, "fork")
    };
    let last_request = state.last_request.clone();
    let last_request =
        last_request.map(|last| LastRequest { tokens: last.tokens.saturating_sub(size::tokens_of(cut)), ..last });
    state.store.write(record.id, |batch| {
        batch.conversation(&record, &history(kept, cut))?;
        batch.put_all(&last_request)?;
        batch.put(&*state.head)?;
        // What was read after the cut has not been read in the copy.
        batch.put_all(state.seen.iter().filter(|_| cut.is_empty()))?;
        carry_over(batch, &state, cut)
    })?;
    Ok(record.id)
}

/// The id of the oldest entry that a branch from `entry` leaves out. It fails unless that is a user's message.
pub fn first_left_out(original: &Conversation, entry: u32) -> Result<u32> {
    let state = original.state();
    let (at, _) = message_at(&state, entry)?;
    Ok(oldest(&state.timeline[at..]))
}

/// A copy of the history before a user's message, which is left in the composer. It gets the `extra` part too.
pub fn branch(original: &Conversation, entry: u32, extra: Option<impl Part>) -> Result<ConversationId> {
    let state = original.state();
    let (at, message) = message_at(&state, entry)?;
    let (kept, cut) = state.timeline.split_at(at);
    let record = Record { turns: state.record.turns, ..copy_of(&state, "branch") };
    let mut timeline = history(kept, cut);
    timeline.retain(|entry| !matches!(entry.item, Item::ToolsAdded { .. }));
    state.store.write(record.id, |batch| {
        batch.conversation(&record, &timeline)?;
        batch.put(&Composer(message))?;
        batch.put_all(&extra)?;
        carry_over(batch, &state, cut)
    })?;
    Ok(record.id)
}

fn message_at(state: &State, entry: u32) -> Result<(usize, Content)> {
    let at = state.position(entry)?;
    let Item::User(message) = &state.timeline[at].item else {
        bail!(WrongCall(format!("entry {entry} is not a user's message, so it can be forked but not branched from")));
    };
    Ok((at, message.clone()))
}

fn copy_of(state: &State, kind: &str) -> Record {
    let Record { title, next_entry, template_length, .. } = &state.record;
    let title = format!("{title} ({kind})").trim_start().to_owned();
    Record {
        next_entry: *next_entry,
        template_length: *template_length,
        is_unused_copy: true,
        ..state.record.sibling(title)
    }
}

fn oldest(entries: &[Arc<Entry>]) -> u32 {
    entries.iter().map(|entry| entry.id).min().unwrap_or(u32::MAX)
}

fn carry_over(batch: &Batch, state: &State, cut: &[Arc<Entry>]) -> rusqlite::Result<()> {
    let cut_from = oldest(cut);
    batch.copy_rules(state.record.id)?;
    batch.put_all(&state.plan)?;
    batch.put_all(&state.notes)?;
    // These are as the last entry left them.
    batch.put_all(state.todos.iter().filter(|_| cut.is_empty()))?;
    batch.put_all(state.variables.iter().filter(|_| cut.is_empty()))?;
    let mut kept = state.changes.iter().filter(|turn| turn.first_entry < cut_from && turn.is_sealed());
    kept.try_for_each(|turn| batch.put(&ChangesRow::from(turn)))
}

/// A call that is still open belongs to the original. A reply that is cut in two loses its links.
pub fn history(kept: &[Arc<Entry>], cut: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
    let copy = |entry: &Arc<Entry>| {
        let is_parted = cut.first().is_some_and(|next| next.group == entry.group);
        let mut entry = if is_parted { Arc::new(entry.unlinked()) } else { entry.clone() };
        if entry.open_call().is_some()
            && let Item::ToolCall(call) = &mut Arc::make_mut(&mut entry).item
        {
            (call.ticket, call.card, call.result) = (None, None, Some(CallResult::error(prompts::OPEN_WHEN_COPIED)));
        }
        entry
    };
    kept.iter().map(copy).collect()
}
