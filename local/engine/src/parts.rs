//! The kinds of part that `mework doctor` and `mework repair` check.

use mework_conversation::{
    head::Head,
    lock::LastRequest,
    state::{
        notes::{Note, Plan},
        pause::GoesOn,
        queue::{Composer, Queued},
        seen::SeenFile,
        side_cards::ForkOffer,
        todos::Todos,
        variables::ShellVariables,
    },
    tasks::BackgroundTask,
};
use mework_runtime::{
    journal::{Run, Step},
    past_undo::PastUndo,
    undo::only_copies::OnlyCopies,
};
use mework_store::{part::PartKind, rows::ChangesRow};

pub const PART_KINDS: &[PartKind] = &[
    PartKind::of::<BackgroundTask>(),
    PartKind::of::<ChangesRow>(),
    PartKind::of::<Composer>(),
    PartKind::of::<ForkOffer>(),
    PartKind::of::<GoesOn>(),
    PartKind::of::<Head>(),
    PartKind::of::<LastRequest>(),
    PartKind::of::<Note>(),
    PartKind::of::<OnlyCopies>(),
    PartKind::of::<PastUndo>(),
    PartKind::of::<Plan>(),
    PartKind::of::<Queued>(),
    PartKind::of::<Run>(),
    PartKind::of::<SeenFile>(),
    PartKind::of::<ShellVariables>(),
    PartKind::of::<Step>(),
    PartKind::of::<Todos>(),
];
