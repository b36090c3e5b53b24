//! Takes an undo back.

use std::sync::Arc;

use anyhow::{Result, bail};
use mework_config::context::Context;
use mework_conversation::{Conversation, prompts};
use mework_protocol::{
    timeline::Item,
    undo::{FileReport, MachineFiles, OnConflict, WhichUndo},
};
use mework_shared::wire::{Restored, Subject};
use mework_store::Store;

use super::{
    only_copies::{OnlyCopies, WayBack},
    restoring::{Restoring, restored_files},
    session::{Asked, Session},
};
use crate::{Runtime, past_undo::PastUndo, turn::claim::Claim, undo};

/// Takes back the latest undo that bears on `which`.
pub async fn redo(
    runtime: &Arc<Runtime>,
    context: Context,
    id: &str,
    which: WhichUndo,
    on_conflict: OnConflict,
) -> Result<FileReport> {
    context.surroundings.require_user("redo a turn")?;
    let conversation = runtime.conversations.find(id)?;
    let asked = Asked { context, conversation, on_conflict };
    Session::run(runtime, asked, |runtime, session| async move { redo_in(&runtime, &session, &which).await }).await
}

async fn redo_in(runtime: &Arc<Runtime>, session: &Session, which: &WhichUndo) -> Result<FileReport> {
    let conversation = &session.asked().conversation;
    let mut undos = runtime.store.parts::<PastUndo>(conversation.id)?;
    undos.retain(|undo| which.turn.is_none_or(|turn| undo.turn_numbers().contains(&turn)));
    undos.sort_by_key(|undo| undo.sequence);
    for undo in undos.iter().rev() {
        let report = bring_back(runtime, session, undo, &which.paths).await?;
        let has_news = |at: &MachineFiles| {
            !at.changes.files.is_empty() || !at.changes.gaps.is_empty() || !at.changes.failures.is_empty()
        };
        if which.paths.is_empty() || report.machines.iter().any(has_news) {
            return Ok(report);
        }
    }
    let of_turn = which.turn.map(|turn| format!(" of turn {turn}")).unwrap_or_default();
    let in_paths = if which.paths.is_empty() { String::new() } else { format!(" in {}", which.paths.join(", ")) };
    bail!("there is no undo{of_turn} to redo{in_paths}")
}

async fn bring_back(
    runtime: &Arc<Runtime>,
    session: &Session,
    undo: &PastUndo,
    paths: &[String],
) -> Result<FileReport> {
    let &Asked { ref context, ref conversation, on_conflict } = session.asked();
    // A branch's rewind undid the turns of its original, which may have been deleted since.
    let original = runtime.conversations.by_id(undo.conversation).ok().filter(|other| other.id != conversation.id);
    let _claim = original.as_ref().map(|original| Claim::to_restore(runtime, original)).transpose()?;
    let concerned: Vec<_> = [conversation].into_iter().chain(&original).collect();
    let workspaces = conversation.record().workspaces;
    let mut shares = Vec::new();
    for key in &undo.machines {
        let Some(workspace) = workspaces.iter().find(|workspace| workspace.key == *key) else {
            bail!("that undo was on a machine where this conversation no longer has a workspace; add one first");
        };
        shares.push(undo::share_of(runtime, context, &workspaces, workspace, Subject::Undo(undo.id), paths).await?);
    }
    let restoring = Restoring::prepare(runtime.hosts.owner(), shares, on_conflict).await?;
    restoring.confirm(context, "Redo")?;
    session.go_ahead();
    if let Some(copies) = restoring.only_copies(WayBack::Undo(undo.turn_numbers())) {
        // The turns are that conversation's, if it still exists.
        original.as_ref().unwrap_or(conversation).save(&copies)?;
    }
    let has_destroyed = restoring.is_final();
    let mut is_finished = true;
    let note = |key: &str, restored: &Restored| {
        is_finished &= restored.is_finished;
        concerned.iter().try_for_each(|other| other.note_progress(key, &restored.turns))
    };
    let machines = restoring.run(|_| Ok(()), note).await?;

    let report = FileReport { turns: undo.turn_numbers(), machines, is_undone: false, is_finished, has_destroyed };
    let restored = restored_files(&report);
    for other in &concerned {
        if is_finished {
            runtime.store.write(other.id, |batch| batch.remove(undo))?;
            forget_copies(&runtime.store, other, undo)?;
        }
        if !restored.is_empty() {
            other.state().append(vec![Item::notice(prompts::redone(&restored))])?;
        }
    }
    Ok(report)
}

fn forget_copies(store: &Store, conversation: &Conversation, redone: &PastUndo) -> Result<()> {
    for copies in store.parts::<OnlyCopies>(conversation.id)? {
        if copies.are_back_after_redoing(redone.id) {
            store.write(conversation.id, |batch| batch.remove(&copies))?;
        }
    }
    Ok(())
}
