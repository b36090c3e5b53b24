//! What the user must hear about a turn while it runs. It goes with the answer to the turn's next call.

use std::{
    collections::VecDeque,
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use mework_shared::{
    Id,
    wire::{Checkpoint, CheckpointId},
};

const MAX_TURNS: usize = 256;
const MAX_NOTICES: usize = 20;
/// The controller of a turn that has been silent for this long may be gone.
const ACTIVE_FOR: Duration = Duration::from_secs(60 * 60);

/// The turns that have changed something and are not over, the latest to begin first.
static TURNS: Mutex<VecDeque<Turn>> = Mutex::new(VecDeque::new());

struct Turn {
    id: CheckpointId,
    conversation: Id,
    roots: Vec<PathBuf>,
    last_active: Instant,
    warnings: Vec<String>,
    /// How many of them have been sent.
    sent: usize,
    /// A record that can't be written can't say so itself.
    gaps: Vec<String>,
}

impl Turn {
    fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_NOTICES && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// The turn is about to change something. It and any other that is at work there are told of each other.
pub fn note_activity(checkpoint: &Checkpoint) {
    let mut turns = TURNS.lock().unwrap();
    let known = turns.iter().position(|turn| turn.id == checkpoint.id).and_then(|at| turns.remove(at));
    let mut own = known.unwrap_or_else(|| Turn {
        id: checkpoint.id,
        conversation: checkpoint.conversation,
        roots: Vec::new(),
        last_active: Instant::now(),
        warnings: Vec::new(),
        sent: 0,
        gaps: Vec::new(),
    });
    own.roots = checkpoint.roots.iter().map(|root| root.as_str().into()).collect();
    own.last_active = Instant::now();
    for other in turns.iter_mut().filter(|other| other.conversation != checkpoint.conversation) {
        if other.last_active.elapsed() < ACTIVE_FOR
            && let Some(folder) = shared_folder(&own.roots, &other.roots)
        {
            let warning = format!(
                "another conversation is changing {} too. Undo asks before it touches what may be the other's work",
                folder.display()
            );
            own.warn(warning.clone());
            other.warn(warning);
        }
    }
    turns.truncate(MAX_TURNS - 1);
    turns.push_front(own);
}

fn shared_folder(some: &[PathBuf], others: &[PathBuf]) -> Option<PathBuf> {
    let inside = |inner: &[PathBuf], outer: &[PathBuf]| {
        inner.iter().find(|folder| outer.iter().any(|root| folder.starts_with(root))).cloned()
    };
    inside(some, others).or_else(|| inside(others, some))
}

pub fn warn(id: CheckpointId, warning: String) {
    if let Some(turn) = TURNS.lock().unwrap().iter_mut().find(|turn| turn.id == id) {
        turn.warn(warning);
    }
}

/// Something that the turn changed was not kept.
pub fn note_gap(id: CheckpointId, gap: &str) {
    let mut turns = TURNS.lock().unwrap();
    let Some(turn) = turns.iter_mut().find(|turn| turn.id == id) else { return };
    turn.warn(format!("{gap}. Undo can't take those back"));
    if turn.gaps.len() < MAX_NOTICES && !turn.gaps.iter().any(|known| known == gap) {
        turn.gaps.push(gap.into());
    }
}

pub fn take_warnings(id: CheckpointId) -> Vec<String> {
    let mut turns = TURNS.lock().unwrap();
    let Some(turn) = turns.iter_mut().find(|turn| turn.id == id) else { return Vec::new() };
    let unsent = turn.warnings[turn.sent..].to_vec();
    turn.sent = turn.warnings.len();
    unsent
}

pub fn gaps_of(id: CheckpointId) -> Vec<String> {
    let turns = TURNS.lock().unwrap();
    turns.iter().filter(|turn| turn.id == id).flat_map(|turn| turn.gaps.clone()).collect()
}

/// Its gaps stay, for a seal that is repeated.
pub fn note_end(id: CheckpointId) {
    for turn in TURNS.lock().unwrap().iter_mut().filter(|turn| turn.id == id) {
        turn.roots.clear();
    }
}
