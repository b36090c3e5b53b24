//! Finds the code of a failure.

use mework_hosts::ErrorKind;
use mework_protocol::problem::Problem;

pub fn problem_of(error: &anyhow::Error) -> Option<Problem> {
    if let Some(problem) = error.downcast_ref::<Problem>() {
        return Some(problem.clone());
    }
    let mework_hosts::Error { machine, kind, cause, .. } = error.downcast_ref().cloned()?;
    match kind {
        ErrorKind::Unreachable => Some(Problem::Unreachable { machine, cause }),
        ErrorKind::NeedsInput => Some(Problem::NeedsLogin { machine }),
        ErrorKind::Refused => Some(Problem::LoginRefused { machine, cause }),
        ErrorKind::Unusable | ErrorKind::Agent => None,
    }
}
