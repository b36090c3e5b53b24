//! What a client is told of an error.

use mework_protocol::{
    api::{Failure, FailureKind},
    problem::Problem,
    words::WrongCall,
};
use mework_runtime::problem::problem_of;

pub fn failure_of(error: anyhow::Error) -> Failure {
    let problem = problem_of(&error);
    let kind = match error.downcast_ref::<mework_hosts::Error>() {
        Some(error) if error.is_about_the_link() => FailureKind::Unreachable,
        _ if error.is::<WrongCall>() || problem.as_ref().is_some_and(Problem::is_a_wrong_call) => {
            FailureKind::WrongCall
        }
        _ => error.downcast_ref::<Failure>().map_or(FailureKind::Failed, |failure| failure.kind),
    };
    Failure { kind, message: format!("{error:#}"), problem, unconfirmed: error.downcast_ref().cloned() }
}

pub fn not_understood(cause: impl std::fmt::Display) -> Failure {
    failure_of(WrongCall(format!("the request can't be understood: {cause}")).into())
}
