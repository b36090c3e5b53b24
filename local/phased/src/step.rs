//! What a task's row calls for next.

use mework_protocol::phased::PhasedState;
use mework_store::phased_task::PhasedTask;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Tell,
    Flush,
    Review,
    Find,
    Claim,
    Open,
    Run,
}

pub fn next_step(task: &PhasedTask) -> Option<Step> {
    let workings = &task.workings;
    match task.state {
        _ if workings.is_untold && workings.origin.is_some() => Some(Step::Tell),
        _ if task.unflushed_run().is_some() => Some(Step::Flush),
        _ if workings.is_untold => Some(Step::Review),
        PhasedState::Queued if !task.workspace.is_found => Some(Step::Find),
        PhasedState::Running if !workings.has_claimed => Some(Step::Claim),
        PhasedState::Running if task.open_run().is_none() => Some(Step::Open),
        PhasedState::Running => Some(Step::Run),
        _ => None,
    }
}
