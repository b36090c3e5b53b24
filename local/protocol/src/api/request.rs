//! A request is one object: a command's name, its fields, and what the client says of itself.

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::{Error, Value};

use super::{
    VERSION,
    command::{AnyCommand, Command},
};
use crate::{address::Machine, surroundings::Surroundings};

pub struct Request {
    /// The command's.
    pub name: String,
    pub command: AnyCommand,
    pub sender: Sender,
    /// As it came, for passing it on.
    pub fields: Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sender {
    /// The [`VERSION`] that the client was written for.
    pub api_version: Option<u32>,
    pub surroundings: Surroundings,
    /// The client will answer a prompt.
    pub can_ask: bool,
    /// The question of a failure, to which the user has said yes.
    pub confirmed: Option<String>,
    /// A stored image comes with a `reference` in place of its `base64`. The command `image` loads it.
    pub image_references: bool,
    /// The host whose controller is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<Machine>,
}

impl Sender {
    pub fn request<'a, C: Command>(&'a self, fields: &'a C) -> impl Serialize {
        #[derive(Serialize)]
        struct Whole<'a, C> {
            command: &'static str,
            #[serde(flatten)]
            fields: &'a C,
            #[serde(flatten)]
            sender: &'a Sender,
        }
        Whole { command: C::NAME, fields, sender: self }
    }

    /// For a request that can't be understood.
    fn advice(&self) -> String {
        match self.api_version {
            Some(version) if version > VERSION => format!(
                ". The client has version {version} of the API and the controller {VERSION}; run `mework shutdown`"
            ),
            _ => String::new(),
        }
    }
}

impl Request {
    pub fn parse(fields: Value) -> serde_json::Result<Self> {
        let sender = Sender::deserialize(&fields)?;
        let name = fields["command"].as_str().ok_or_else(|| Error::missing_field("command"))?;
        match AnyCommand::parse(name, &fields) {
            Some(Ok(command)) => Ok(Self { name: name.into(), command, sender, fields }),
            Some(Err(error)) => Err(Error::custom(format!("{error}{}", sender.advice()))),
            None => Err(Error::custom(format!("there is no command {name:?}{}", sender.advice()))),
        }
    }
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}
