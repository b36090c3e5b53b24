//! Shows what turns changed, takes it back, and brings it back again.

pub mod only_copies;
pub mod redo;
mod restoring;
mod session;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use mework_config::context::Context;
use mework_conversation::{Conversation, prompts, state::copy};
use mework_hosts::calls;
use mework_protocol::{
    timeline::Item,
    undo::{FileDoubt, FileReport, MachineFiles, OnConflict, TurnChanges, Which},
    words::{self, WrongCall},
    workspace::Workspace,
};
use mework_shared::{
    HostPath,
    wire::{Selection, Subject},
};
use mework_store::rows::{ChangesRow, shown};

use self::{
    only_copies::WayBack,
    restoring::{Restoring, Share, restored_files},
    session::{Asked, Session},
};
use crate::{Runtime, past_undo::PastUndo, turn::checkpoint};

pub async fn diff(runtime: &Runtime, context: &Context, id: &str, which: &Which) -> Result<FileReport> {
    let conversation = runtime.conversations.find(id)?;
    let turns = choose_turns(runtime, context, &conversation, which).await?;
    let mut report = FileReport { turns: turns.iter().map(|turn| turn.turn).collect(), ..FileReport::default() };
    for Share { host, selection, .. } in shares_of(runtime, context, &conversation, &turns, &which.paths).await? {
        let Subject::Turns(checkpoints) = selection.subject else { continue };
        let mut changes = host.work(calls::diff(checkpoints, selection.paths)).await?;
        if turns.iter().all(|turn| turn.is_undone) {
            for file in &mut changes.files {
                file.is_undone = true;
            }
        }
        report.machines.push(MachineFiles { machine: host.label().into(), changes });
    }
    Ok(report)
}

pub async fn undo(
    runtime: &Arc<Runtime>,
    context: Context,
    id: &str,
    which: Which,
    on_conflict: OnConflict,
) -> Result<FileReport> {
    context.surroundings.require_user("undo a turn")?;
    let conversation = runtime.conversations.find(id)?;
    let asked = Asked { context, conversation, on_conflict };
    Session::run(runtime, asked, |runtime, session| async move { undo_in(&runtime, &session, &which).await }).await
}

async fn undo_in(runtime: &Runtime, session: &Session, which: &Which) -> Result<FileReport> {
    let Asked { context, conversation, .. } = session.asked();
    let turns = choose_turns(runtime, context, conversation, which).await?;
    ensure!(!turns.is_empty(), "no turn of this conversation has changes to undo");
    let latest = turns.last().map(|turn| turn.turn);
    let mut passed_over = conversation.changes();
    passed_over
        .retain(|turn| which.turn.is_none() && Some(turn.turn) > latest && turn.files() == 0 && !turn.is_spent());
    let (report, _) = take_back(runtime, session, &turns, &passed_over, &which.paths).await?;
    Ok(report)
}

/// Asks first, if the conversation is the last way to something that an undo has replaced. Returns whether it is.
pub fn confirm_deleting(runtime: &Runtime, context: &Context, id: &str) -> Result<bool> {
    let id = runtime.conversations.whole_id(id)?;
    // A conversation whose rows can't be read must still be deletable.
    let copies = || runtime.store.parts(id).unwrap_or_default();
    let turns = shown(runtime.store.parts::<ChangesRow>(id).unwrap_or_default());
    only_copies::confirm_forgetting(context, copies(), &turns)?;
    let mut unanswered = context.clone();
    unanswered.confirmed = None;
    Ok(only_copies::confirm_forgetting(&unanswered, copies(), &turns).is_err())
}

/// Branches from a user's message. With `rewind`, the files go back to that moment too.
pub async fn branch(
    runtime: &Arc<Runtime>,
    context: &Context,
    id: &str,
    entry: u32,
    rewind: Option<OnConflict>,
) -> Result<(Arc<Conversation>, FileReport)> {
    let original = runtime.conversations.find(id)?;
    let first_entry = copy::first_left_out(&original, entry)?;
    let mut rewound = FileReport::default();
    let mut undo = None;
    if let Some(on_conflict) = rewind {
        context.surroundings.require_user("undo a turn")?;
        let asked = Asked { context: context.clone(), conversation: original.clone(), on_conflict };
        let work = |runtime: Arc<Runtime>, session: Arc<Session>| async move {
            rewind_in(&runtime, &session, first_entry).await
        };
        (rewound, undo) = Session::run(runtime, asked, work).await?;
    }
    let branch = copy::branch(&original, entry, undo)?;
    Ok((runtime.conversations.by_id(branch)?, rewound))
}

/// Undoes every turn that began at or after an entry. Also gives what a redo needs.
async fn rewind_in(runtime: &Runtime, session: &Session, first_entry: u32) -> Result<(FileReport, Option<PastUndo>)> {
    let Asked { context, conversation, .. } = session.asked();
    let mut turns = choose_turns(runtime, context, conversation, &Which { all: true, ..Which::default() }).await?;
    turns.retain(|turn| turn.first_entry >= first_entry);
    let (report, undo) = take_back(runtime, session, &turns, &[], &[]).await?;
    let failed =
        report.machines.iter().find_map(|at| Some(format!("{}: {}", at.machine, at.changes.failures.first()?)));
    if let Some(why) = failed {
        bail!("the files are only partly rewound, which redo can take back: {why}");
    }
    Ok((report, undo))
}

async fn choose_turns(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
    which: &Which,
) -> Result<Vec<TurnChanges>> {
    let (record, unsealed, running) = {
        let state = conversation.state();
        let is_busy = state.activity().is_running() || state.delegates().is_some();
        let running = state.changes().last().filter(|last| is_busy && last.turn == state.record().turns);
        (state.record().clone(), state.unsealed(), running.map(|turn| turn.checkpoint))
    };
    let mut untouched = Vec::new();
    for (checkpoint, workspace) in unsealed {
        let host = runtime.machines.reach(context, &record.workspaces[workspace]).await?;
        if running != Some(checkpoint) {
            checkpoint::seal(conversation, &host, (checkpoint, workspace), true).await?;
        } else if host.work(calls::seal(checkpoint, false)).await?.files.is_empty() {
            untouched.push((checkpoint, workspace));
        }
    }
    let mut turns = conversation.changes();
    for turn in &mut turns {
        turn.machines.retain(|machine| !untouched.contains(&(turn.checkpoint, machine.workspace)));
    }
    turns.retain(|turn| !turn.machines.is_empty());
    if let Some(number) = which.turn {
        let known = words::list(&turns.iter().map(|turn| turn.turn).collect::<Vec<_>>());
        let others = if turns.is_empty() { String::new() } else { format!("; these did: {known}") };
        turns.retain(|turn| turn.turn == number);
        ensure!(!turns.is_empty(), WrongCall(format!("turn {number} changed no file{others}")));
        return Ok(turns);
    }
    turns.retain(|turn| !turn.is_spent());
    if !which.all {
        // A turn of which nothing could be kept must not stand in the way of one that can be undone.
        let latest = turns.iter().rfind(|turn| turn.files() > 0 || !turn.is_sealed()).or(turns.last());
        let latest = latest.map(|turn| turn.turn);
        turns.retain(|turn| Some(turn.turn) == latest);
    }
    Ok(turns)
}

async fn shares_of(
    runtime: &Runtime,
    context: &Context,
    conversation: &Conversation,
    turns: &[TurnChanges],
    paths: &[String],
) -> Result<Vec<Share>> {
    let (workspaces, mut shares) = (conversation.record().workspaces, Vec::new());
    for (at, workspace) in workspaces.iter().enumerate() {
        let is_here = |turn: &&TurnChanges| {
            turn.machines
                .iter()
                .any(|machine| machine.workspace == at && (machine.files != Some(0) || !machine.gaps.is_empty()))
        };
        let checkpoints: Vec<_> = turns.iter().filter(is_here).map(|turn| turn.checkpoint).collect();
        if !checkpoints.is_empty() {
            let later_turns = conversation.checkpoints_after(&checkpoints, at);
            let mut share =
                share_of(runtime, context, &workspaces, workspace, Subject::Turns(checkpoints), paths).await?;
            share.selection.later_turns = later_turns;
            shares.push(share);
        }
    }
    Ok(shares)
}

async fn share_of(
    runtime: &Runtime,
    context: &Context,
    all: &[Workspace],
    workspace: &Workspace,
    subject: Subject,
    paths: &[String],
) -> Result<Share> {
    let roots: Vec<_> = all.iter().filter(|other| other.key == workspace.key).collect();
    let paths = paths.iter().flat_map(|path| spellings(path, &roots)).collect();
    let host = runtime.machines.reach(context, workspace).await?;
    Ok(Share { host, key: workspace.key.clone(), selection: Selection { subject, paths, later_turns: Vec::new() } })
}

/// `passed_over` are later turns of which nothing was kept.
async fn take_back(
    runtime: &Runtime,
    session: &Session,
    turns: &[TurnChanges],
    passed_over: &[TurnChanges],
    paths: &[String],
) -> Result<(FileReport, Option<PastUndo>)> {
    let &Asked { ref context, ref conversation, on_conflict } = session.asked();
    let shares = shares_of(runtime, context, conversation, turns, paths).await?;
    let mut restoring = Restoring::prepare(runtime.hosts.owner(), shares, on_conflict).await?;
    let unkept = doubts_about(conversation, passed_over);
    if on_conflict == OnConflict::Ask {
        restoring.add_doubts(unkept.clone());
    }
    restoring.confirm(context, "Undo")?;
    session.go_ahead();
    if let Some(copies) = restoring.only_copies(WayBack::Redo) {
        conversation.save(&copies)?;
    }
    for turn in passed_over {
        conversation.update_changes(turn.checkpoint, |turn| turn.is_passed_over = true)?;
    }
    let has_destroyed = restoring.is_final();
    let earlier = runtime.store.parts::<PastUndo>(conversation.id)?;
    let mut undo = PastUndo {
        id: restoring.id(),
        sequence: earlier.iter().map(|undo| undo.sequence + 1).max().unwrap_or(0),
        conversation: conversation.id,
        turns: turns.iter().map(|turn| (turn.turn, turn.checkpoint)).collect(),
        machines: Vec::new(),
    };
    // Stored before it is sent, so that a crash leaves no undo that can't be redone.
    let remember = |machine: &str| {
        undo.machines.push(machine.into());
        conversation.save(&undo)
    };
    let mut machines =
        restoring.run(remember, |key, restored| conversation.note_progress(key, &restored.turns)).await?;
    if let Some(first) = machines.first_mut().filter(|_| on_conflict == OnConflict::Keep) {
        first.changes.gaps.extend(unkept.iter().map(|doubt| format!("{} {}", doubt.path, doubt.reason)));
    }

    let now = conversation.changes();
    let now: Vec<_> = now.iter().filter(|turn| turns.iter().any(|own| own.checkpoint == turn.checkpoint)).collect();
    let report = FileReport {
        turns: undo.turn_numbers(),
        machines,
        is_undone: now.iter().all(|turn| turn.is_undone),
        is_finished: now.iter().all(|turn| turn.is_spent() || turn.files() == 0),
        has_destroyed,
    };
    let restored = restored_files(&report);
    if !restored.is_empty() {
        conversation.state().append(vec![Item::notice(prompts::undone(&restored))])?;
    }
    if !restored.is_empty() || report.machines.iter().any(|at| !at.changes.failures.is_empty()) {
        return Ok((report, Some(undo)));
    }
    // Files that were as before already now count as undone, and only a redo takes that back.
    let was_settled: usize = turns.iter().map(TurnChanges::settled).sum();
    if now.iter().map(|turn| turn.settled()).sum::<usize>() == was_settled {
        runtime.store.write(conversation.id, |batch| batch.remove(&undo))?;
    }
    let has_notes = report.machines.iter().any(|at| !at.changes.gaps.is_empty());
    ensure!(
        paths.is_empty() || on_conflict == OnConflict::Keep || has_notes,
        "turn {} left nothing to undo in {}; pick another turn, or all of them",
        words::list(&report.turns),
        paths.join(", ")
    );
    Ok((report, None))
}

fn doubts_about(conversation: &Conversation, passed_over: &[TurnChanges]) -> Vec<FileDoubt> {
    let workspaces = conversation.record().workspaces;
    let mut doubts = Vec::new();
    for turn in passed_over {
        for machine in &turn.machines {
            let Some((workspace, gap)) = workspaces.get(machine.workspace).zip(machine.gaps.first()) else { continue };
            doubts.push(FileDoubt {
                machine: machine.machine.clone(),
                path: workspace.path.clone(),
                reason: format!(
                    "was last changed by turn {}, which can't be undone and is passed over: {gap}",
                    turn.turn
                ),
            });
        }
    }
    doubts
}

/// What a typed path might mean on one machine.
fn spellings(path: &str, roots: &[&Workspace]) -> Vec<HostPath> {
    let below = |root: &&Workspace| root.path.join(path.trim_start_matches("./"));
    roots.iter().map(below).chain([path.into()]).collect()
}
