//! What a good row is, in each table.

use mework_protocol::{
    board::{InboxMessage, Worker},
    machines::MachineRef,
    presets::Preset,
    projects::Project,
    rules::StoredRule,
    timeline::Entry,
    undo::TurnChanges,
};
use rusqlite::Row;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{
    Part,
    damage::{self, Subject},
    images,
};
use crate::{
    billing::Bill,
    conversation::{
        head::Head,
        notes::{Note, Plan},
        queue::{Composer, Queued},
        record::Record,
        seen::SeenFile,
        side_cards::ForkOffer,
        tasks::BackgroundTask,
    },
    delegation::journal::{Run, Step},
    phased::task::{PhasedTask, Workings},
    settings::lock::LastRequest,
};

/// The error says what is wrong with the row.
type Check = fn(&Row) -> Result<(), String>;

pub struct Table {
    pub name: &'static str,
    /// The first version of the database that has it.
    pub since: u32,
    /// With the first column, it names a row.
    pub subject: Subject,
    pub check: Check,
}

/// Each comes after those that it refers to. `image_uses` is left out, since it follows from the others.
pub const TABLES: [Table; 13] = [
    Table { name: "projects", since: 1, subject: Subject::Project, check: body::<Project> },
    Table { name: "presets", since: 1, subject: Subject::Preset, check: body::<Preset> },
    Table { name: "conversations", since: 1, subject: Subject::Conversation, check: conversation },
    Table { name: "entries", since: 1, subject: Subject::Entry, check: body::<Entry> },
    Table { name: "parts", since: 1, subject: Subject::Part, check: part },
    Table { name: "rules", since: 1, subject: Subject::Rule, check: body::<StoredRule> },
    Table { name: "machines", since: 1, subject: Subject::Machine, check: body::<MachineRef> },
    Table { name: "workers", since: 2, subject: Subject::Worker, check: body::<Worker> },
    Table { name: "phased_tasks", since: 2, subject: Subject::Task, check: phased_task },
    Table { name: "artifacts", since: 2, subject: Subject::Artifact, check: artifact },
    Table { name: "inbox", since: 2, subject: Subject::InboxMessage, check: body::<InboxMessage> },
    Table { name: "billing", since: 2, subject: Subject::Bill, check: body::<Bill> },
    Table { name: "images", since: 3, subject: Subject::Image, check: image },
];

fn conversation(row: &Row) -> Result<(), String> {
    match json::<Record>(row, "body")?.id.to_string() == column::<String>(row, "id")? {
        true => Ok(()),
        false => Err("its id has changed".into()),
    }
}

fn part(row: &Row) -> Result<(), String> {
    let check: Check = match &*column::<String>(row, "kind")? {
        Composer::KIND => body::<Composer>,
        ForkOffer::KIND => body::<ForkOffer>,
        Head::KIND => body::<Head>,
        LastRequest::KIND => body::<LastRequest>,
        Note::KIND => body::<Note>,
        Plan::KIND => body::<Plan>,
        Queued::KIND => body::<Queued>,
        Run::KIND => body::<Run>,
        SeenFile::KIND => body::<SeenFile>,
        Step::KIND => body::<Step>,
        BackgroundTask::KIND => body::<BackgroundTask>,
        TurnChanges::KIND => body::<TurnChanges>,
        // A kind that is not listed is only checked for being JSON.
        _ => body::<IgnoredAny>,
    };
    check(row)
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
