//! What turns changed, undo and redo.

use anyhow::{Result, ensure};
use mework_protocol::{
    api::command::{self, Branched},
    undo::{FileReport, OnConflict, TurnChanges, Which, WhichUndo},
    view::View,
    words,
};
use mework_shared::wire::FileStatus;

use crate::{
    args::{Conflicts, WhichArgs, WhichUndoArgs},
    controller::Controller,
    terminal::{self, note, print_json, print_line, print_table, warn},
    view,
};

impl From<WhichArgs> for Which {
    fn from(WhichArgs { turn, all, paths }: WhichArgs) -> Self {
        Self { turn, all, paths }
    }
}

impl From<Conflicts> for OnConflict {
    fn from(conflicts: Conflicts) -> Self {
        if conflicts.keep_changed { Self::Keep } else { Self::Ask }
    }
}

pub async fn list(controller: &Controller, id: &str, json: bool) -> Result<()> {
    let row = |turn: TurnChanges| {
        let is_known = turn.machines.iter().all(|machine| machine.files.is_some());
        let files = if is_known { words::count(turn.files() as u64, "file") } else { "not counted yet".into() };
        let undone = match turn.machines.iter().map(|machine| machine.undone).sum::<usize>() {
            _ if turn.is_undone => ", undone".into(),
            0 => String::new(),
            count => format!(", {count} undone"),
        };
        [turn.turn.to_string(), files + &undone, turn.message]
    };
    match controller.call(command::Changes { conversation: id.into() }).await? {
        turns if json => print_json(&turns)?,
        turns if turns.is_empty() => note("No turn has changed a file."),
        turns => print_table(["TURN", "CHANGED", "MESSAGE"], turns.into_iter().map(row))?,
    }
    Ok(())
}

pub async fn diff(controller: &Controller, id: &str, which: WhichArgs, json: bool) -> Result<()> {
    print_diff(&controller.call(command::Diff { conversation: id.into(), which: which.into() }).await?, json)
}

pub fn print_diff(report: &FileReport, json: bool) -> Result<()> {
    if json {
        return Ok(print_json(&report)?);
    }
    for at in report.machines.iter().filter(|at| !at.changes.files.is_empty()) {
        let files = words::count(at.changes.files.len() as u64, "file");
        let is_all_undone = at.changes.files.iter().all(|file| file.is_undone);
        let of_turns = if report.turns.is_empty() { String::new() } else { format!("{}, ", turns(report)) };
        note(format!("{of_turns}{files} on {}{}", at.machine, if is_all_undone { ", undone" } else { "" }));
        for file in &at.changes.files {
            match &file.diff {
                // The diff shows what still stands, unless a turn that is wholly undone was asked for.
                _ if file.is_undone && !is_all_undone => note(format!("{} is undone.", file.path)),
                Some(diff) => match terminal::redirect::console() {
                    Some(console) => console.print_diff(diff),
                    None => terminal::print_styled(diff, view::diff_style)?,
                },
                None => warn(format!("{}: left out, since the diff is over 8 MiB", file.path)),
            }
        }
    }
    if report.machines.iter().all(|at| at.changes.files.is_empty()) {
        note("There are no changes to show.");
    }
    warn_of_gaps(report);
    Ok(())
}

/// `redo` is how the user would ask for one.
pub async fn undo(controller: &Controller, id: &str, which: WhichArgs, conflicts: Conflicts, redo: &str) -> Result<()> {
    let command = command::Undo { conversation: id.into(), which: which.into(), on_conflict: conflicts.into() };
    let report: FileReport = controller.call_confirmed(command, conflicts.yes).await?;
    restored(&report).try_for_each(print_line)?;
    warn_of_gaps(&report);
    let turns = turns(&report);
    let has_failed = has_failures(&report);
    if report.is_undone {
        note(format!("Undid {turns}{}.", exceptions(&report)));
    } else if !report.is_finished && !has_failed {
        note(format!("The rest of {turns} can still be undone."));
    } else if !has_failed {
        ensure!(restored(&report).next().is_some(), "nothing of {turns} could be undone");
        note(format!("Only a part of {turns} could be undone."));
    }
    offer_redo(&report, redo);
    ensure!(!has_failed, "the undo is incomplete; it can be repeated");
    Ok(())
}

pub async fn redo(controller: &Controller, id: &str, which: WhichUndoArgs, conflicts: Conflicts) -> Result<()> {
    let which = WhichUndo { turn: which.turn, paths: which.paths };
    let command = command::Redo { conversation: id.into(), which, on_conflict: conflicts.into() };
    let report: FileReport = controller.call_confirmed(command, conflicts.yes).await?;
    restored(&report).try_for_each(print_line)?;
    warn_of_gaps(&report);
    ensure!(!has_failures(&report), "the redo is incomplete");
    let turns = turns(&report);
    note(if report.is_finished {
        format!("Took back the undo of {turns}{}.", exceptions(&report))
    } else {
        format!("The rest of the undo of {turns} can still be redone.")
    });
    Ok(())
}

pub fn redo_command(id: &str) -> String {
    format!("mework conversation redo {id}")
}

pub async fn branch(controller: &Controller, id: &str, entry: u32, rewind: bool, conflicts: Conflicts) -> Result<View> {
    let command = command::Branch { conversation: id.into(), entry, rewind: rewind.then(|| conflicts.into()) };
    let Branched { rewound, view } = controller.call_confirmed(command, conflicts.yes).await?;
    restored(&rewound).for_each(note);
    warn_of_gaps(&rewound);
    if rewind && !rewound.is_undone {
        warn(format!("the files are only partly as they were before {}", turns(&rewound)));
    }
    offer_redo(&rewound, &redo_command(&view.overview.record.id.to_string()));
    Ok(view)
}

fn offer_redo(report: &FileReport, redo: &str) {
    if report.has_destroyed {
        note(format!("The rest of what this replaced is kept for 30 days. `{redo}` brings it back."));
    } else if restored(report).next().is_some() {
        note(format!("What this replaced is kept for 30 days. `{redo}` brings it back."));
    }
}

fn exceptions(report: &FileReport) -> &'static str {
    if report.machines.iter().all(|at| at.changes.gaps.is_empty()) { "" } else { ", except as noted" }
}

fn has_failures(report: &FileReport) -> bool {
    report.machines.iter().any(|at| !at.changes.failures.is_empty())
}

fn restored(report: &FileReport) -> impl Iterator<Item = String> {
    report.machines.iter().flat_map(|at| {
        at.changes.files.iter().map(|file| {
            format!(
                "{} {} · {}",
                if file.status == FileStatus::Created { "removed " } else { "restored" },
                words::on_one_line(file.path.as_str()),
                at.machine
            )
        })
    })
}

fn turns(report: &FileReport) -> String {
    format!("turn{} {}", if report.turns.len() == 1 { "" } else { "s" }, words::list(&report.turns))
}

fn warn_of_gaps(report: &FileReport) {
    for at in &report.machines {
        for gap in at.changes.gaps.iter().chain(&at.changes.failures) {
            warn(format!("{}: {}", at.machine, words::on_one_line(gap)));
        }
    }
}
