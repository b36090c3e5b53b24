use serde::{Deserialize, Serialize};

use crate::Id;

pub const MAX_TYPED_BYTES: usize = 1_000;

/// What makes a conversation's commands feel like one shell of the user's. They get the user's aliases and functions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Session {
    /// The id of an earlier command's [`Exported`].
    pub variables: Option<Id>,
    /// The user can type into it.
    pub has_terminal: bool,
}

/// The variables that a command ended with, as far as they are not the login's. Their values stay on the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exported {
    /// `None` if there are none.
    pub id: Option<Id>,
    /// `NAME=VALUE` or `unset NAME`. A value that is long or looks secret ends in `…`.
    pub shown: Vec<String>,
    /// The names of those that no later command gets.
    pub left_out: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub shell: String,
    pub name: String,
    pub text: String,
}

/// A command on a terminal has gone quiet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputWanted {
    /// It changes when the command prints something or is typed into.
    pub mark: u64,
    /// Its last lines.
    pub output: String,
    /// The terminal doesn't echo.
    pub is_secret: bool,
}
