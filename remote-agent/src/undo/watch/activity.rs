//! The commands and writes that are going on in this daemon now, which is how it knows when two have overlapped.

use std::{
    path::PathBuf,
    sync::{Condvar, Mutex},
    time::Duration,
};

use mework_shared::Id;

use crate::undo::path_set::PathSet;

/// A write takes milliseconds, unless it is an undo or is stuck.
const WAIT_FOR_WRITES: Duration = Duration::from_secs(2);

static NOW: Mutex<Activity> = Mutex::new(Activity { commands: Vec::new(), writes: Vec::new() });
static WRITE_ENDED: Condvar = Condvar::new();

struct Activity {
    commands: Vec<Command>,
    writes: Vec<(Id, PathSet)>,
}

struct Command {
    id: Id,
    /// `None` for one that belongs to no turn, such as `mework exec`.
    conversation: Option<Id>,
    /// The conversation's workspaces, or else the folder that it runs in.
    folders: Vec<PathBuf>,
    has_started: bool,
    standing: Standing,
}

#[derive(Clone, Copy)]
pub struct Standing {
    /// A turn is waiting for it. Beside a command in the background, people go on with their own work.
    pub is_attended: bool,
    /// Someone else's command has run in its workspaces meanwhile.
    pub had_company: bool,
}

impl Command {
    fn can_disturb(&self, other: &Self) -> bool {
        let is_inside = |inner: &Self, outer: &Self| {
            inner.folders.iter().any(|folder| outer.folders.iter().any(|root| folder.starts_with(root)))
        };
        let overlaps = is_inside(self, other) || (self.conversation.is_some() && is_inside(other, self));
        self.conversation != other.conversation && overlaps
    }
}

/// A command, from before it starts until it has ended.
pub struct Running(Id);

impl Running {
    pub fn announce(conversation: Option<Id>, folders: Vec<PathBuf>) -> Self {
        let id = Id::random();
        let standing = Standing { is_attended: true, had_company: false };
        NOW.lock().unwrap().commands.push(Command { id, conversation, folders, has_started: false, standing });
        Self(id)
    }

    pub fn id(&self) -> Id {
        self.0
    }

    /// A write that began before this was announced does not know to set its own changes apart.
    pub fn wait_for_earlier_writes(&self, folders: &[PathBuf]) {
        let now = NOW.lock().unwrap();
        let here = now.writes.iter().filter(|(_, paths)| folders.iter().any(|folder| paths.touches(folder)));
        let earlier: Vec<Id> = here.map(|(id, _)| *id).collect();
        let is_writing = |now: &mut Activity| now.writes.iter().any(|(id, _)| earlier.contains(id));
        let (now, wait) = WRITE_ENDED.wait_timeout_while(now, WAIT_FOR_WRITES, is_writing).unwrap();
        drop(now);
        if wait.timed_out() {
            update(self.0, |standing| standing.had_company = true);
        }
    }

    pub fn start(&self) {
        let commands = &mut NOW.lock().unwrap().commands;
        let Some(at) = commands.iter().position(|command| command.id == self.0) else { return };
        let mut own = commands.remove(at);
        own.has_started = true;
        for other in commands.iter_mut() {
            // One that is still being prepared may have had its snapshot already.
            other.standing.had_company |= own.can_disturb(other);
            own.standing.had_company |= other.has_started && other.can_disturb(&own);
        }
        commands.push(own);
    }

    pub fn leave_unattended(&self) {
        update(self.0, |standing| standing.is_attended = false);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        NOW.lock().unwrap().commands.retain(|command| command.id != self.0);
    }
}

/// `None` if it has ended, or was started by an earlier daemon.
pub fn standing_of(command: Id) -> Option<Standing> {
    NOW.lock().unwrap().commands.iter().find(|known| known.id == command).map(|known| known.standing)
}

/// For a write that could not set its own changes apart.
pub fn note_company_in(root: &PathBuf) {
    for command in NOW.lock().unwrap().commands.iter_mut().filter(|command| command.folders.contains(root)) {
        command.standing.had_company = true;
    }
}

fn update(command: Id, change: impl FnOnce(&mut Standing)) {
    if let Some(known) = NOW.lock().unwrap().commands.iter_mut().find(|known| known.id == command) {
        change(&mut known.standing);
    }
}

/// A write, while it goes on.
pub struct Writing(Id);

impl Writing {
    /// With the workspaces of the turns that have a command running, or about to.
    pub fn announce(paths: &PathSet) -> (Self, Vec<PathBuf>) {
        let id = Id::random();
        let mut now = NOW.lock().unwrap();
        now.writes.push((id, paths.clone()));
        let of_turns = now.commands.iter().filter(|command| command.conversation.is_some());
        (Self(id), of_turns.flat_map(|command| command.folders.clone()).collect())
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        NOW.lock().unwrap().writes.retain(|(id, _)| *id != self.0);
        WRITE_ENDED.notify_all();
    }
}
