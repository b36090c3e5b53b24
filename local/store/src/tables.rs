//! What a good row is, in each table.

use mework_protocol::{ids::MoveId, timeline::Entry};
use rusqlite::Row;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{
    bill::Bill,
    damage::{self, Subject},
    images,
    moves::{HostListing, Move},
    part::PartKind,
    phased_task::{PhasedTask, Workings},
    record::Record,
    rows::{InboxRow, MachineRow, PresetRow, ProjectRow, RuleRow, WorkerRow},
};

type Check = fn(&Row) -> Result<(), String>;

pub struct Table {
    pub name: &'static str,
    /// The first version of the database that has it.
    pub since: u32,
    /// With the first column, it names a row.
    pub subject: Subject,
    check: Check,
}

impl Table {
    /// The error says what is wrong with the row. A part of an unknown kind need only be JSON.
    pub fn check(&self, row: &Row, kinds: &[PartKind]) -> Result<(), String> {
        (self.check)(row)?;
        if !matches!(self.subject, Subject::Part) {
            return Ok(());
        }
        let name = column::<String>(row, "kind")?;
        match kinds.iter().find(|kind| kind.name() == name) {
            Some(kind) => kind.check(&column::<String>(row, "body")?),
            None => Ok(()),
        }
    }
}

/// Each comes after those that it refers to. `image_uses` is left out, since it follows from the others.
pub const TABLES: [Table; 17] = [
    Table { name: "projects", since: 1, subject: Subject::Project, check: body::<ProjectRow> },
    Table { name: "presets", since: 1, subject: Subject::Preset, check: body::<PresetRow> },
    Table { name: "conversations", since: 1, subject: Subject::Conversation, check: conversation },
    Table { name: "entries", since: 1, subject: Subject::Entry, check: body::<Entry> },
    Table { name: "parts", since: 1, subject: Subject::Part, check: body::<IgnoredAny> },
    Table { name: "rules", since: 1, subject: Subject::Rule, check: body::<RuleRow> },
    Table { name: "machines", since: 1, subject: Subject::Machine, check: body::<MachineRow> },
    Table { name: "workers", since: 2, subject: Subject::Worker, check: body::<WorkerRow> },
    Table { name: "phased_tasks", since: 2, subject: Subject::Task, check: phased_task },
    Table { name: "artifacts", since: 2, subject: Subject::Artifact, check: artifact },
    Table { name: "inbox", since: 2, subject: Subject::InboxMessage, check: body::<InboxRow> },
    Table { name: "billing", since: 2, subject: Subject::Bill, check: body::<Bill> },
    Table { name: "images", since: 3, subject: Subject::Image, check: image },
    Table { name: "moves", since: 4, subject: Subject::Move, check: body::<Move> },
    Table { name: "outcomes", since: 4, subject: Subject::Move, check: body::<bool> },
    Table { name: "leaving", since: 4, subject: Subject::Move, check: body::<MoveId> },
    Table { name: "listings", since: 4, subject: Subject::Listing, check: body::<HostListing> },
];

fn conversation(row: &Row) -> Result<(), String> {
    match json::<Record>(row, "body")?.id.to_string() == column::<String>(row, "id")? {
        true => Ok(()),
        false => Err("its id has changed".into()),
    }
}

fn phased_task(row: &Row) -> Result<(), String> {
    body::<PhasedTask>(row)?;
    json::<Workings>(row, "workings").map(drop)
}

fn artifact(row: &Row) -> Result<(), String> {
    column::<String>(row, "name")?;
    column::<String>(row, "text").map(drop)
}

fn image(row: &Row) -> Result<(), String> {
    let hash = images::reference_to(&column::<String>(row, "media_type")?, &column::<Vec<u8>>(row, "bytes")?);
    match hash == column::<String>(row, "reference")? {
        true => Ok(()),
        false => Err(images::CHANGED_BYTES.into()),
    }
}

fn body<T: DeserializeOwned>(row: &Row) -> Result<(), String> {
    json::<T>(row, "body").map(drop)
}

fn json<T: DeserializeOwned>(row: &Row, name: &str) -> Result<T, String> {
    damage::parse(row.get_ref(name).map_err(|error| error.to_string())?)
}

fn column<T: rusqlite::types::FromSql>(row: &Row, name: &str) -> Result<T, String> {
    row.get(name).map_err(|error| error.to_string())
}
