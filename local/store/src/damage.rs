//! What the user is told of a damaged file, and of a row that can't be read.

use std::{
    fmt::{self, Display},
    path::{Path, PathBuf},
};

use anyhow::{Error, anyhow};
use mework_protocol::words::{self, WrongCall};
use rusqlite::{ErrorCode, types::ValueRef};
use serde::de::DeserializeOwned;

use crate::report;

const MAX_CAUSE_CHARS: usize = 200;

/// What a row is. Its key completes the name: for the first three, that is the id of a conversation.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    Conversation,
    Entry,
    Part,
    Rule,
    Project,
    Preset,
    Machine,
    Worker,
    Task,
    Artifact,
    InboxMessage,
    Bill,
    Image,
    Move,
    Listing,
}

impl Subject {
    pub fn name(self, key: &str) -> String {
        let noun = match self {
            Self::Conversation => "the conversation",
            Self::Entry => "an entry of the conversation",
            Self::Part => "a part of the conversation",
            Self::Rule => "the rule",
            Self::Project => "the project",
            Self::Preset => "the preset",
            Self::Machine => "the machine",
            Self::Worker => "the worker",
            Self::Task => "the task",
            Self::Artifact => "an artifact of the task",
            Self::InboxMessage => "an inbox message about the task",
            Self::Bill => "the bill",
            Self::Image => "the image",
            Self::Move => "the move of",
            Self::Listing => "the list of what is on",
        };
        format!("{noun} {}", words::headline(key, MAX_CAUSE_CHARS))
    }
}

#[derive(Debug)]
pub struct BadRow {
    file: PathBuf,
    subject: Subject,
    key: String,
    cause: String,
}

impl BadRow {
    pub fn new(file: &Path, subject: Subject, key: String, cause: impl Display) -> Self {
        Self { file: file.into(), subject, key, cause: words::headline(&cause.to_string(), MAX_CAUSE_CHARS) }
    }

    pub fn report(&self) {
        report::tell_or_log(&self.to_string(), &self.for_the_log());
    }

    /// The cause may quote the row, so the log does not get it.
    pub fn for_the_log(&self) -> String {
        format!("{} can't be read", self.subject.name(&self.key))
    }
}

impl Display for BadRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, subject, key, cause } = self;
        write!(f, "Local: {}: {} can't be read ({cause}). ", file.display(), subject.name(key))?;
        write!(f, "Run `mework repair` to set it aside")?;
        match subject {
            Subject::Conversation | Subject::Entry | Subject::Part => {
                write!(f, ", or `mework conversation delete {key}`")
            }
            Subject::Rule => write!(f, ", or `mework rules revoke {key}`"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for BadRow {}

pub fn parse<T: DeserializeOwned>(body: ValueRef) -> Result<T, String> {
    let text = body.as_str().map_err(|error| error.to_string())?;
    serde_json::from_str(text).map_err(|error| error.to_string())
}

/// For naming a row, whatever has become of its key.
pub fn text_of(value: ValueRef) -> String {
    match value {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(_) | ValueRef::Null => "without a name".into(),
    }
}

pub fn is_corruption(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

pub fn damaged(file: &Path, cause: impl Display) -> Error {
    anyhow!(
        "Local: {} is damaged ({cause}). Run `mework repair`, which keeps this file and makes a new one of all that \
         can still be read",
        file.display()
    )
}

/// `action` completes "can't".
pub fn explain(file: &Path, action: &str, error: rusqlite::Error) -> Error {
    match error {
        rusqlite::Error::ToSqlConversionFailure(cause) if cause.is::<WrongCall>() => {
            WrongCall(cause.to_string()).into()
        }
        _ if is_corruption(&error) => damaged(file, error),
        // SQLite reports a file that ends in the middle of a page in the same way as a failing disk, and some damage
        // to the header as a lack of permission.
        _ if matches!(error.sqlite_error_code(), Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly)) => anyhow!(
            "Local: can't {action} the database {}: {error}. If the disk is sound and can be written to, run `mework repair`",
            file.display()
        ),
        _ if error.sqlite_error_code().is_some_and(is_about_the_machine) => {
            anyhow!("Local: can't {action} the database {}: {error}", file.display())
        }
        _ => anyhow!(
            "Local: can't {action} the database {}: {}. If this goes on, run `mework repair`",
            file.display(),
            words::headline(&error.to_string(), MAX_CAUSE_CHARS)
        ),
    }
}

/// The file may well be whole: it is the disk, a permission or another program that is in the way.
pub fn is_about_the_machine(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(
        code,
        DiskFull
            | CannotOpen
            | PermissionDenied
            | ReadOnly
            | DatabaseBusy
            | DatabaseLocked
            | OutOfMemory
            | SystemIoFailure
    )
}
