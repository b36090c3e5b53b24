//! Finding or making the conversation to be in.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use mework_protocol::{
    api::{
        Failure, FailureKind,
        command::{self, Opened},
    },
    conversation::ListedRecord,
    requests::{Message, OpenOptions},
    settings::Changed,
    view::{Overview, View},
    words,
};

use super::{Arrival, Effect, address_of, enter, folder_of, id_of, project, set_up};
use crate::{
    Console,
    dialog::question::{Choice, Origin, Question},
    session::Session,
    text::units,
};

/// Earlier ones are for Ctrl-O.
const SHOWN_ENTRIES: usize = 200;

/// As the flags say.
pub async fn first(session: &Session) -> Result<Effect> {
    let options = session.options.open.clone();
    if session.options.resumes {
        return resume(session, options).await;
    }
    let error = match open(session, options.clone()).await {
        Ok(view) => return Ok(Effect::move_to(view, Arrival::WithHistory)),
        Err(error) => error,
    };
    let has_failed = error.downcast_ref::<Failure>().is_some_and(|failure| failure.kind == FailureKind::Failed);
    if options.latest && has_failed && !resumable(session).await?.is_empty() {
        session.console.note(&format!("{error:#}"));
        return resume(session, options).await;
    }
    let is_new = options.conversation.is_none() && !options.latest;
    if is_new && options.model.is_none() && set_up::is_needed(session).await && set_up::walk_through(session).await? {
        return Ok(Effect::move_to(open(session, options).await?, Arrival::WithHistory));
    }
    Err(error)
}

/// As if `chat` were started again in these folders, but with this model, and at no higher a level.
pub async fn new_like(session: &Session, overview: &Overview, arrival: Arrival) -> Result<Effect> {
    let record = &overview.record;
    let options = OpenOptions {
        conversation: None,
        latest: false,
        workspaces: record.workspaces.iter().map(address_of).collect(),
        model: Some(record.settings.model.clone()).filter(|model| !model.is_empty()),
        effort: record.settings.effort,
        ..session.options.open.clone()
    };
    let mut view = open(session, options).await?;
    let level = record.settings.panel.security;
    if view.overview.record.settings.panel.security > level {
        let lowered =
            OpenOptions { conversation: Some(id_of(&view.overview)), security: Some(level), ..Default::default() };
        view = open(session, lowered).await?;
    }
    Ok(Effect::move_to(view, arrival))
}

pub async fn by_id(session: &Session, id: String, options: OpenOptions) -> Result<Effect> {
    let options = OpenOptions { conversation: Some(id), latest: false, workspaces: Vec::new(), ..options };
    Ok(Effect::move_to(open(session, options).await?, Arrival::WithHistory))
}

pub async fn resume(session: &Session, options: OpenOptions) -> Result<Effect> {
    let records = resumable(session).await?;
    ensure!(!records.is_empty(), "there is no conversation to resume; start one with `mework chat`");
    let question = Question::list("Resume a conversation", records.iter().map(choice_of).collect());
    match session.console.choose(question).await {
        Some(at) => by_id(session, records[at].record.id.to_string(), options).await,
        None => Ok(Effect::Nothing),
    }
}

pub async fn offer_to_go_on(session: &Session, overview: &Overview) -> Result<Effect> {
    let choices = vec![Choice::keyed('y', "Go on from there"), Choice::keyed('n', "Not now")];
    let question = Question {
        choices,
        escape: "leaves it",
        origin: Origin::Work,
        ..Question::new("The last turn was interrupted")
    };
    match session
        .console
        .choose(question.saying("Mework ended before the turn did. Its calls are kept, and none runs twice."))
        .await
    {
        Some(0) => enter::send(session, overview, Message::default()).await,
        _ => Ok(Effect::Nothing),
    }
}

pub async fn open(session: &Session, options: OpenOptions) -> Result<View> {
    let takes_the_set_up = options.takes_the_set_up();
    let Opened { changed, view } = session.call(command::Open { options, tail: Some(SHOWN_ENTRIES) }).await?;
    tell_of(&changed, &view.overview, &session.console);
    if takes_the_set_up { project::offer_set_up(session, view).await } else { Ok(view) }
}

pub fn tell_of(changed: &Changed, overview: &Overview, console: &Console) {
    for warning in changed.side_effects(&overview.record.settings.model) {
        console.warn(&warning);
    }
}

async fn resumable(session: &Session) -> Result<Vec<ListedRecord>> {
    let mut records = session.call(command::Conversations {}).await?;
    records.retain(ListedRecord::can_be_resumed);
    Ok(records)
}

fn choice_of(listed: &ListedRecord) -> Choice {
    let record = &listed.record;
    let age = units::age(Timestamp::now().duration_since(record.updated).unsigned_abs());
    let places = record.workspaces.iter().map(|workspace| format!("{} {}", workspace.machine, folder_of(workspace)));
    let detail = format!("{:11} {age:11} {}", listed.state_and_place(), words::list(&Vec::from_iter(places)));
    Choice::new(&record.title, detail)
}
