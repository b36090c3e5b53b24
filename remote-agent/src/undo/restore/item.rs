//! One path in a plan.

use std::path::{Path, PathBuf};

use mework_shared::wire::Reason;

use crate::sys::Time;
use crate::undo::{
    inside,
    record::Records,
    span::Span,
    state::{FolderKind, Kept, State},
};

pub struct Item {
    /// Its `before` is the aim.
    pub span: Span,
    pub now: State,
    pub way: Way,
    /// What is here now belongs there.
    pub moves_to: Option<PathBuf>,
    pub keeping: Keeping,
    pub is_selected: bool,
    is_changed_since: bool,
}

#[derive(Clone, PartialEq)]
pub enum Way {
    /// It is as it should be.
    Done,
    /// See [`Span::is_routine`].
    Routine,
    /// There is nothing to make it from.
    Lost,
    SetMode,
    /// The file gets its old content, and keeps its other names.
    Rewrite,
    /// What is there goes, and the old state is made anew.
    Replace,
    /// What is there goes, and the original comes back from this path.
    Move(PathBuf),
    /// The same, from where a restore that was cut short left it.
    Unpark(PathBuf),
}

/// How what is there now is kept for a redo.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeping {
    /// Its state says all, or it lives on elsewhere.
    Needless,
    Copy,
    Aside,
    Impossible,
}

impl Item {
    /// What has changed since the restore `began` is its own doing.
    pub fn new(path: &Path, span: Span, began: Time) -> Self {
        let mut now = State::at(path);
        if let (State::Folder(_, kind), State::Folder(_, recorded)) = (&mut now, &span.after) {
            *kind = *recorded;
        }
        let has_changed_inside = match &span.after {
            State::Folder(node, FolderKind::Ignored | FolderKind::History) if !span.is_routine => {
                !now.has_same_content(&span.before) && inside::has_changed(path, node.seen..began)
            }
            _ => false,
        };
        let is_changed_since = !now.is_same(&span.after) || has_changed_inside;
        Self {
            span,
            now,
            way: Way::Replace,
            moves_to: None,
            keeping: Keeping::Needless,
            is_selected: false,
            is_changed_since,
        }
    }

    pub fn has_its_content(&self) -> bool {
        self.now.has_same_content(&self.span.before)
    }

    /// Whether what belongs in it can be put back as things stand.
    pub fn has_its_folder(&self) -> bool {
        self.now.is_folder() && (self.has_its_content() || self.span.before.is_absent())
    }

    pub fn wants_the_original(&self) -> bool {
        let Some(node) = self.span.before.node() else { return false };
        let is_aside = matches!(node.kept, Some(Kept::Aside(..)));
        let can_be_made = self.span.before.is_open_folder() || is_aside || (node.kept.is_some() && !node.is_linked);
        !can_be_made && !self.has_its_content() && self.now.identity() != Some(node.identity)
    }

    /// Unless a move has been found for it.
    pub fn choose_way(&mut self, records: &Records) {
        if self.way != Way::Replace {
            return;
        }
        self.way = if self.now.is_same(&self.span.before) {
            Way::Done
        } else if self.span.is_routine {
            Way::Routine
        } else if self.has_its_content() && (self.may_write_through() || !self.can_be_made(records)) {
            Way::SetMode
        } else if !self.can_be_made(records) {
            Way::Lost
        } else if self.can_rewrite() {
            Way::Rewrite
        } else {
            Way::Replace
        };
    }

    fn can_be_made(&self, records: &Records) -> bool {
        match self.span.before.kept() {
            Some(Kept::Packed(holder, packed)) => records.read(holder, &packed).is_ok(),
            Some(Kept::Aside(holder, number)) => records.aside(holder, number).symlink_metadata().is_ok(),
            None => matches!(self.span.before, State::Absent | State::Link(_) | State::Folder(_, FolderKind::Open)),
        }
    }

    fn can_rewrite(&self) -> bool {
        let is_small_file = matches!(&self.now, State::File(node) if node.digest.is_some());
        let has_copy = matches!(self.span.before.kept(), Some(Kept::Packed(..)));
        let was_linked = self.span.before.node().is_some_and(|node| node.is_linked);
        let has_left_its_other_names = was_linked && self.span.after.identity() != self.span.before.identity();
        is_small_file && has_copy && !has_left_its_other_names && self.moves_to.is_none() && self.may_write_through()
    }

    /// Not if the turn made this a name of another file, which must keep its own content.
    fn may_write_through(&self) -> bool {
        let is_linked = |state: &State| state.node().is_some_and(|node| node.is_linked);
        !is_linked(&self.now) || !is_linked(&self.span.after) || self.now.identity() == self.span.before.identity()
    }

    /// For a folder that something inside it needs.
    pub fn aim_at(&mut self, folder: State) {
        self.span.before = folder;
        self.way = Way::Replace;
        self.is_selected = true;
    }

    /// For a folder that has things in it which the turn did not put there.
    pub fn close_folder(&mut self) {
        if let State::Folder(_, kind) = &mut self.now {
            *kind = FolderKind::Ignored;
            self.is_changed_since = true;
        }
    }

    pub fn has_work(&self) -> bool {
        !matches!(self.way, Way::Done | Way::Routine)
    }

    /// Whether what is there now leaves the path.
    pub fn clears(&self) -> bool {
        let is_replaced = matches!(self.way, Way::Replace | Way::Move(_) | Way::Unpark(_));
        self.moves_to.is_some() || (is_replaced && !self.now.is_absent())
    }

    pub fn builds(&self) -> bool {
        matches!(self.way, Way::Replace | Way::Move(_) | Way::Unpark(_)) && !self.span.before.is_absent()
    }

    /// Whether content would be gone if it were not kept.
    pub fn destroys(&self) -> bool {
        let has_content = matches!(self.now, State::File(_) | State::Special(_)) || self.now.is_closed_folder();
        has_content && self.moves_to.is_none() && (self.clears() || self.way == Way::Rewrite)
    }

    /// The other ends of its moves.
    pub fn partners(&self) -> impl Iterator<Item = &Path> {
        let source = match &self.way {
            Way::Move(source) => Some(source),
            _ => None,
        };
        source.into_iter().chain(&self.moves_to).map(PathBuf::as_path)
    }

    pub fn is_changed_since(&self) -> bool {
        self.is_changed_since
    }

    pub fn may_be_from_elsewhere(&self) -> bool {
        matches!(self.span.doubt, Some(Reason::FromElsewhere | Reason::MayHoldLost))
    }

    pub fn doubt(&self) -> Option<Reason> {
        if !self.has_work() {
            None
        } else if self.way == Way::Lost {
            Some(Reason::Lost)
        } else if self.keeping == Keeping::Impossible {
            Some(Reason::CantKeep)
        } else if self.is_changed_since && !matches!(self.way, Way::Unpark(_)) {
            Some(Reason::ChangedSince)
        } else {
            self.span.doubt.clone()
        }
    }
}
