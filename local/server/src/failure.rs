//! What a client is told of an error.

use mework_protocol::{
    api::{Failure, FailureKind},
    problem::Problem,
    words::WrongCall,
};
use mework_runtime::problem::problem_of;

pub fn failure_of(error: anyhow::Error) -> Failure {
    // That of a controller on a host.
    let passed_on = error.downcast_ref::<Failure>();
    let problem = problem_of(&error).or_else(|| passed_on?.problem.clone());
    let unconfirmed = error.downcast_ref().cloned().or_else(|| passed_on?.unconfirmed.clone());
    let kind = match error.downcast_ref::<mework_hosts::Error>() {
        Some(error) if error.is_about_the_link() => FailureKind::Unreachable,
        _ if error.is::<WrongCall>() || problem.as_ref().is_some_and(Problem::is_a_wrong_call) => {
            FailureKind::WrongCall
        }
        _ => passed_on.map_or(FailureKind::Failed, |failure| failure.kind),
    };
    Failure { kind, message: format!("{error:#}"), problem, unconfirmed }
}

pub fn not_understood(cause: impl std::fmt::Display) -> Failure {
    failure_of(WrongCall(format!("the request can't be understood: {cause}")).into())
}
