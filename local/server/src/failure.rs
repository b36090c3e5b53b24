//! What a client is told of an error.

use mework_protocol::{
    api::{Failure, FailureKind},
    words::WrongCall,
};

pub fn failure_of(error: anyhow::Error) -> Failure {
    let kind = match error.downcast_ref::<mework_hosts::Error>() {
        Some(error) if error.is_about_the_link() => FailureKind::Unreachable,
        _ if error.is::<WrongCall>() => FailureKind::WrongCall,
        _ => error.downcast_ref::<Failure>().map_or(FailureKind::Failed, |failure| failure.kind),
    };
    Failure { kind, message: format!("{error:#}"), unconfirmed: error.downcast_ref().cloned() }
}

pub fn not_understood(cause: impl std::fmt::Display) -> Failure {
    failure_of(WrongCall(format!("the request can't be understood: {cause}")).into())
}
