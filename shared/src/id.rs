use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// 48 random bits, written as 12 hex digits: short enough to type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub struct Id(u64);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an id (12 hex digits)")]
pub struct BadId(String);

impl Id {
    pub fn random() -> Self {
        Self(getrandom::u64().expect("the system has a random source") >> 16)
    }

    /// 192 random bits, in hexadecimal.
    pub fn secret() -> String {
        (0..4).map(|_| Self::random().to_string()).collect()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Id {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let well_formed = text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        u64::from_str_radix(text, 16).ok().filter(|_| well_formed).map(Self).ok_or_else(|| BadId(text.into()))
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        text.parse()
    }
}

/// Declares an [`Id`] that can't be mistaken for another kind.
#[macro_export]
macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, ts_rs::TS)]
        pub struct $name(pub $crate::Id);

        impl $name {
            pub fn random() -> Self {
                Self($crate::Id::random())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::BadId;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

id_type! {
    /// Names a write or a job. The controller chooses it, so a request sent twice runs once.
    RequestId
}

id_type! {
    /// One life of an agent daemon. A daemon knows nothing of what was asked of another.
    Epoch
}

/// The right to have one effect on a host, once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Ticket {
    pub id: RequestId,
    pub epoch: Epoch,
}
