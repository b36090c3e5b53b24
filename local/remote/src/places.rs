//! Which controller a request is for.

use anyhow::{Result, bail, ensure};
use mework_protocol::{
    address::Machine,
    api::{
        Failure, Request,
        command::{AnyCommand, Command, ControllerCommand, ConversationCommand, MachineCommand, Open, PhasedCommand},
    },
    ids::ProjectId,
    machines::MachineRef,
    moves::{Listing, Movable},
    presets::PresetSource,
    problem::Problem,
};

use crate::{Remotes, listings};

const WHOLE_ID_CHARS: usize = 12;

#[derive(Clone, PartialEq)]
pub enum Place {
    Here,
    On(MachineRef),
}

/// In the order in which to try them: the next is for when one does not have what the request names.
///
/// Work is where its id is. `on` only chooses between two copies, as a restored backup may leave. Machines, files, terminals, providers and presets are always the laptop's.
pub fn of(remotes: &Remotes, request: &Request, on: Option<&Machine>) -> Result<Vec<Place>> {
    if remotes.runtime.is_on_a_host() {
        return Ok(vec![Place::Here]);
    }
    let named = on.map_or(Place::Here, place_of);
    let id = |field: &str| request.fields[field].as_str().map(str::to_owned);
    let subject = match &request.command {
        AnyCommand::Conversations(ConversationCommand::Image(..) | ConversationCommand::Revoke(..)) => {
            return everywhere(remotes, named);
        }
        AnyCommand::Conversations(ConversationCommand::AddPreset(call, _)) => {
            if let PresetSource::Conversation { conversation, .. } = &call.source {
                let places = of_id(remotes, &Movable::Conversation(conversation.clone()), on)?;
                ensure!(
                    places.contains(&Place::Here),
                    "a preset is saved from a conversation on this machine; move it back first"
                );
            }
            return Ok(vec![Place::Here]);
        }
        AnyCommand::Conversations(command) if is_the_laptops(command) => return Ok(vec![Place::Here]),
        AnyCommand::Conversations(_) => id("conversation").map(Movable::Conversation),
        AnyCommand::Phased(_) => id("id").map(Movable::Task),
        AnyCommand::Catalog(_) if id("conversation").is_some() => id("conversation").map(Movable::Conversation),
        AnyCommand::Machines(MachineCommand::Shutdown(call, _)) if call.only_if_idle => None,
        AnyCommand::Machines(MachineCommand::TestModel(..))
        | AnyCommand::Controllers(ControllerCommand::TestNotify(..) | ControllerCommand::ControllerLog(..)) => None,
        _ => return Ok(vec![Place::Here]),
    };
    let Some(subject) = subject else { return Ok(vec![named]) };
    let places = of_id(remotes, &subject, on)?;
    if places == [Place::Here] && may_start_work(&request.command) && request.name != Open::NAME {
        refuse_a_copy(remotes, &subject)?;
    }
    Ok(places)
}

/// Both copies would work in one folder.
fn refuse_a_copy(remotes: &Remotes, subject: &Movable) -> Result<()> {
    for known in remotes.runtime.store.listings()? {
        let host = &known.at.host;
        let is_listed = ids_in(&known.listing, subject).iter().any(|id| id.starts_with(subject.id()));
        ensure!(
            !is_listed || !listings::also_here(remotes, host)?.iter().any(|copy| copy.id().starts_with(subject.id())),
            "{host} has {subject} too, as after a backup is restored. Go on there with `--on {host}`, or delete that copy"
        );
    }
    Ok(())
}

fn is_the_laptops(command: &ConversationCommand) -> bool {
    use ConversationCommand::*;
    matches!(
        command,
        Presets(..)
            | Preset(..)
            | PresetView(..)
            | ChangePreset(..)
            | RemovePreset(..)
            | ExportPreset(..)
            | InputHistory(..)
            | AddToInputHistory(..)
    )
}

/// Whether a model may be asked because of it, so that keys are fetched first.
pub fn may_start_work(command: &AnyCommand) -> bool {
    use ConversationCommand::{Answer, Open, Send, SuggestCommitMessage};
    use PhasedCommand::{ApprovePlan, Dispatch, RejectPlan, RetryTask};
    matches!(
        command,
        AnyCommand::Conversations(Open(..) | Send(..) | Answer(..) | SuggestCommitMessage(..))
            | AnyCommand::Phased(Dispatch(..) | ApprovePlan(..) | RejectPlan(..) | RetryTask(..))
            | AnyCommand::Machines(MachineCommand::TestModel(..))
    )
}

fn place_of(host: &Machine) -> Place {
    Place::On(MachineRef { host: host.clone(), ssh_config: None })
}

pub(crate) fn of_id(remotes: &Remotes, subject: &Movable, on: Option<&Machine>) -> Result<Vec<Place>> {
    let store = &remotes.runtime.store;
    let start = subject.id();
    let own: Vec<String> = match subject {
        Movable::Conversation(_) => store.ids_starting_with(start)?.iter().map(ToString::to_string).collect(),
        Movable::Task(_) => store.task_ids_starting_with(start)?.iter().map(ToString::to_string).collect(),
    };
    let mut is_leaving = false;
    if let [only] = &own[..] {
        is_leaving = store.is_leaving(only)?;
    }
    if let (Some(host), [only]) = (on, &own[..])
        && listings::also_here(remotes, host)?.iter().any(|copy| copy.id() == only)
    {
        return Ok(vec![place_of(host), Place::Here]);
    }
    if start.is_empty() || (start.len() == WHOLE_ID_CHARS && !own.is_empty() && !is_leaving) {
        return Ok(vec![Place::Here]);
    }
    let mut listed = Vec::new();
    for known in store.listings()? {
        let ids = ids_in(&known.listing, subject).into_iter().filter(|id| id.starts_with(start));
        // One that has just come back is in a stale listing too.
        listed.extend(ids.filter(|id| is_leaving || !own.contains(id)).map(|id| (id, known.at.clone())));
    }
    match (&own[..], &listed[..]) {
        ([], []) => match on {
            Some(host) => Ok(vec![place_of(host)]),
            // It may be a subagent's, or have been made since the host was last asked.
            None => everywhere(remotes, Place::Here),
        },
        (_, []) => Ok(vec![Place::Here]),
        (_, [(first, at), others @ ..]) if own.iter().chain(others.iter().map(|(id, _)| id)).all(|id| id == first) => {
            Ok(vec![Place::On(at.clone())])
        }
        _ => bail!("several start with {start:?}; give more of the id"),
    }
}

fn ids_in(listing: &Listing, kind: &Movable) -> Vec<String> {
    match kind {
        Movable::Conversation(_) => listing.conversations.iter().map(|listed| listed.record.id.to_string()).collect(),
        Movable::Task(_) => listing.tasks.iter().map(|status| status.task.id.to_string()).collect(),
    }
}

fn everywhere(remotes: &Remotes, first: Place) -> Result<Vec<Place>> {
    let hosts = remotes.runtime.store.listings()?.into_iter().map(|known| Place::On(known.at));
    let is_the_first = |place: &Place| match (place, &first) {
        (Place::On(one), Place::On(other)) => one.host == other.host,
        _ => *place == first,
    };
    let others: Vec<Place> = [Place::Here].into_iter().chain(hosts).filter(|place| !is_the_first(place)).collect();
    Ok([first].into_iter().chain(others).collect())
}

/// That of this controller, or of one on a host.
pub fn problem_of(error: &anyhow::Error) -> Option<&Problem> {
    error.downcast_ref::<Problem>().or_else(|| error.downcast_ref::<Failure>()?.problem.as_ref())
}

pub fn is_missing(error: &anyhow::Error) -> bool {
    matches!(problem_of(error), Some(Problem::Missing { .. }))
}

/// The id of a project's latest conversation, if a host has that.
pub fn latest_on_a_host(remotes: &Remotes, project: ProjectId) -> Result<Option<String>> {
    let mut all = crate::lists::conversations(remotes)?.into_iter();
    let latest = all.find(|listed| listed.record.project == project && listed.record.phase_work.is_none());
    Ok(latest.filter(|listed| listed.on.is_some()).map(|listed| listed.record.id.to_string()))
}
