//! Every command, each declared once: its name, its fields and the type of its answer.

use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

pub use self::{browse::*, catalog::*, controllers::*, conversations::*, machines::*, phased::*};

/// Makes a struct of each command, and an enum of the group for the controller to match on.
macro_rules! commands {
    (
        $(#[$group_attribute:meta])* pub enum $group:ident;
        $(
            $(#[$attribute:meta])* $name:literal => $command:ident {
                $($(#[$field_attribute:meta])* $field:ident: $type:ty),* $(,)?
            } -> $answer:ty;
        )*
    ) => {
        $(
            $(#[$attribute])*
            #[derive(Clone, Serialize, Deserialize, ts_rs::TS)]
            pub struct $command {
                $($(#[$field_attribute])* pub $field: $type),*
            }

            impl super::Command for $command {
                const NAME: &'static str = $name;
                type Answer = $answer;
            }
        )*

        $(#[$group_attribute])*
        pub enum $group {
            $($command($command, super::Reply<$answer>)),*
        }

        impl $group {
            /// `None` if no command of this group has that name.
            pub(super) fn parse(name: &str, fields: &serde_json::Value) -> Option<serde_json::Result<Self>> {
                match name {
                    $($name => {
                        let command = $command::deserialize(fields);
                        Some(command.map(|command| Self::$command(command, super::Reply::new())))
                    })*
                    _ => None,
                }
            }

            #[cfg(test)]
            pub(super) fn visit_each(visitor: &mut impl super::Visitor) {
                $(visitor.visit_command::<$command>();)*
            }
        }
    };
}

mod browse;
mod catalog;
mod controllers;
mod conversations;
mod machines;
mod phased;

pub trait Command: Clone + Serialize {
    const NAME: &'static str;
    type Answer: Serialize + DeserializeOwned;
}

/// The only way to answer a command, so that the answer has the declared type.
pub struct Reply<A>(PhantomData<fn(A)>);

impl<A: Serialize> Reply<A> {
    fn new() -> Self {
        Self(PhantomData)
    }

    /// As JSON already, since a timeline can be large.
    pub fn with(self, answer: A) -> anyhow::Result<Box<RawValue>> {
        Ok(serde_json::value::to_raw_value(&answer)?)
    }
}

pub enum AnyCommand {
    Machines(MachineCommand),
    Conversations(ConversationCommand),
    Catalog(CatalogCommand),
    Browse(BrowseCommand),
    Phased(PhasedCommand),
    Controllers(ControllerCommand),
    Peers(PeerCommand),
}

impl AnyCommand {
    /// `None` if there is no command of that name.
    pub(super) fn parse(name: &str, fields: &Value) -> Option<serde_json::Result<Self>> {
        let machines = || Some(MachineCommand::parse(name, fields)?.map(Self::Machines));
        let conversations = || Some(ConversationCommand::parse(name, fields)?.map(Self::Conversations));
        let catalog = || Some(CatalogCommand::parse(name, fields)?.map(Self::Catalog));
        let browse = || Some(BrowseCommand::parse(name, fields)?.map(Self::Browse));
        let phased = || Some(PhasedCommand::parse(name, fields)?.map(Self::Phased));
        let controllers = || Some(ControllerCommand::parse(name, fields)?.map(Self::Controllers));
        let peers = || Some(PeerCommand::parse(name, fields)?.map(Self::Peers));
        machines()
            .or_else(conversations)
            .or_else(catalog)
            .or_else(browse)
            .or_else(phased)
            .or_else(controllers)
            .or_else(peers)
    }
}

#[cfg(test)]
pub(super) trait Visitor {
    fn visit_command<C: Command<Answer: ts_rs::TS + 'static> + ts_rs::TS + 'static>(&mut self);
}

#[cfg(test)]
pub(super) fn visit_each(visitor: &mut impl Visitor) {
    MachineCommand::visit_each(visitor);
    ConversationCommand::visit_each(visitor);
    CatalogCommand::visit_each(visitor);
    BrowseCommand::visit_each(visitor);
    PhasedCommand::visit_each(visitor);
    ControllerCommand::visit_each(visitor);
    PeerCommand::visit_each(visitor);
}
