//! Slash commands: those of `chat` itself, skills, and those that the command line lends.

use anyhow::{Result, bail, ensure};
use mework_protocol::{
    api::command::{self, Opened},
    catalog::{Among, SKILL_PREFIX, SlashCommand},
    requests::{Message, OpenOptions},
    settings::{Change, Key, Kind},
    view::Overview,
    words,
};

use super::{Arrival, Effect, enter, folder_of, help, id_of, open, rewind};
use crate::{
    CommandSummary, Occasion, Outcome,
    dialog::question::{Choice, Question},
    session::Session,
};

const OWN: [(&str, &str); 9] = [
    ("new", "Start a new conversation in these folders"),
    ("clear", "Clear the screen, and start a new conversation"),
    ("resume", "Go to another conversation, of any project"),
    ("rewind", "Go back to an earlier message, with or without the files"),
    ("rename", "Give the conversation another title"),
    ("add-dir", "Add a workspace: PATH or HOST:PATH"),
    ("connect", "Log in again to the conversation's machines"),
    ("init", "Have the model write the project's instructions, AGENTS.md"),
    ("review", "Have the model review what is not committed, or what you name"),
];

/// In the menu.
const FIRST: [&str; 10] = ["help", "model", "level", "plan", "diff", "undo", "new", "resume", "review", "compact"];

const INIT: &str = "Write this project's instructions for coding agents, as AGENTS.md in its root. If it has a \
    MEWORK.md, AGENTS.md or CLAUDE.md already, improve that instead. Look at the project first. Say how to build, test \
    and lint it, with commands that exist, how it is laid out, and the conventions that a newcomer would get wrong. Keep \
    it under 60 lines, and leave out what the code makes obvious.";
const REVIEW: &str = "Change nothing. Read the code around each change, and look for bugs, security holes and missing \
    tests. List what you find, the worst first, each with its path:line and a case in which it goes wrong. If you find \
    nothing, say so.";

pub fn all(session: &Session) -> Vec<CommandSummary> {
    let own = OWN.map(|(name, about)| CommandSummary { name: name.into(), about: about.into(), ..Default::default() });
    let mut all: Vec<CommandSummary> = own.into_iter().chain(session.command_line.commands()).collect();
    all.sort_by_key(|command| FIRST.iter().position(|name| *name == command.name).unwrap_or(FIRST.len()));
    all
}

/// The conversation's skills, commands and MCP prompts, each by the name that reaches it here.
pub fn reachable(session: &Session, mut commands: Vec<SlashCommand>) -> Vec<SlashCommand> {
    let ours = all(session);
    for command in commands.iter_mut().filter(|command| !["init", "review"].contains(&&*command.name)) {
        if ours.iter().any(|own| own.is_called(&command.name)) {
            command.name.insert_str(0, SKILL_PREFIX);
        }
    }
    commands
}

pub fn catalog_of(overview: &Overview) -> command::Catalog {
    command::Catalog { among: Among { conversation: Some(id_of(overview)), ..Among::default() } }
}

/// The name without its slash, and the rest.
pub fn split(line: &str) -> (&str, &str) {
    let (name, rest) = line[1..].split_once(char::is_whitespace).unwrap_or((&line[1..], ""));
    (name, rest.trim())
}

pub async fn perform(session: &Session, overview: &Overview, line: &str, waiting: Message) -> Result<Effect> {
    let (name, rest) = split(line);
    let conversation = id_of(overview);
    let lent = session.command_line.commands();
    let is_lent = lent.iter().any(|command| command.is_called(name));
    ensure!(
        rest.is_empty() || !["new", "clear", "rewind", "connect"].contains(&name),
        "/{name} takes nothing after it"
    );
    match name {
        "" => Ok(help::show(session)),
        "new" => open::new_like(session, overview, Arrival::WithHistory).await,
        "clear" => open::new_like(session, overview, Arrival::OnAClearScreen).await,
        "resume" if rest.is_empty() => open::resume(session, OpenOptions::default()).await,
        "resume" => open::by_id(session, rest.into(), OpenOptions::default()).await,
        "rewind" => rewind::rewind(session, overview).await,
        "rename" => {
            ensure!(!rest.is_empty(), "say what to call it: /rename TITLE");
            session.call(command::Rename { conversation, title: rest.into() }).await?;
            session.console.note("Renamed.");
            Ok(Effect::Nothing)
        }
        "add-dir" => add_workspace(session, conversation, rest).await,
        "connect" => {
            let mut seen = std::collections::HashSet::new();
            for workspace in overview.record.workspaces.iter().filter(|workspace| seen.insert(&workspace.key)) {
                let connected = session.call(command::Connect { host: workspace.host.clone() }).await?;
                session.console.note(&format!("{} is connected.", connected.machine));
            }
            Ok(Effect::Nothing)
        }
        "model" if rest.is_empty() => choose_model(session, overview).await,
        _ if is_lent => {
            let occasion =
                Occasion { console: session.console.clone(), sender: session.sender(), overview: overview.clone() };
            follow(session, overview, session.command_line.perform(line.into(), occasion).await?, waiting).await
        }
        _ => {
            let text = message_for(session, overview, line).await?;
            enter::send(session, overview, Message { text: Some(text), ..waiting }).await
        }
    }
}

/// A skill named `init` or `review` takes the place of ours.
async fn message_for(session: &Session, overview: &Overview, line: &str) -> Result<String> {
    let (name, rest) = split(line);
    // The turn says what is wrong with one of these.
    if name.starts_with("mcp__") || name.starts_with(SKILL_PREFIX) {
        return Ok(line.into());
    }
    let sections = session.call(catalog_of(overview)).await?;
    let entries = sections.into_iter().flat_map(|section| section.entries);
    let skills: Vec<_> = entries.filter(|entry| entry.kind == Kind::Skill).collect();
    match name {
        _ if skills.iter().any(|skill| skill.name == name) => Ok(line.into()),
        "init" => Ok(format!("{INIT} {rest}").trim_end().into()),
        "review" if rest.is_empty() => Ok(format!("Review the changes that are not committed. {REVIEW}")),
        "review" => Ok(format!("Review this: {rest}\n{REVIEW}")),
        _ => {
            let names =
                all(session).into_iter().map(|command| command.name).chain(skills.into_iter().map(|skill| skill.name));
            let known: Vec<String> = names.map(|name| format!("/{name}")).collect();
            let advice = match &words::close_to(&format!("/{name}"), known.iter().map(String::as_str))[..] {
                [] => "/ lists them".into(),
                close => format!("did you mean {}?", close.join(" or ")),
            };
            bail!("there is no command \"/{name}\"; {advice} (start with a space to send it as a message)")
        }
    }
}

async fn follow(session: &Session, overview: &Overview, outcome: Outcome, waiting: Message) -> Result<Effect> {
    Ok(match outcome {
        Outcome::Done => Effect::Nothing,
        Outcome::Send(message) if message.text.is_some() => {
            enter::send(session, overview, Message { text: message.text, steer: message.steer, ..waiting }).await?
        }
        Outcome::Send(message) => enter::send(session, overview, message).await?,
        Outcome::Attach(files) => Effect::Attach(files),
        Outcome::MoveTo(view) => Effect::MoveTo { view, arrival: Arrival::WithoutHistory },
        Outcome::Stop => {
            if !session.call(command::Stop { conversation: id_of(overview) }).await? {
                session.console.note("No turn is running.");
            }
            Effect::Nothing
        }
        Outcome::Help => help::show(session),
        Outcome::Leave => Effect::Leave,
    })
}

async fn add_workspace(session: &Session, conversation: String, address: &str) -> Result<Effect> {
    ensure!(!address.is_empty(), "name the folder: /add-dir PATH, or /add-dir HOST:PATH");
    let workspaces = vec![address.trim_matches(['"', '\'']).into()];
    let view =
        open::open(session, OpenOptions { conversation: Some(conversation), workspaces, ..Default::default() }).await?;
    for (number, workspace) in (1..).zip(&view.overview.record.workspaces) {
        session.console.note(&format!("{number}. {} {}", workspace.machine, folder_of(workspace)));
    }
    Ok(Effect::Nothing)
}

async fn choose_model(session: &Session, overview: &Overview) -> Result<Effect> {
    let mut models = Vec::new();
    for provider in session.call(command::Providers {}).await?.iter().filter(|provider| provider.ready) {
        let mut ids = provider.models.clone();
        if ids.is_empty() {
            match session.call(command::OfferedModels { provider: provider.name.clone() }).await {
                Ok(offered) => ids = offered,
                Err(error) => session.console.warn(&format!("{error:#}")),
            }
        }
        models.extend(ids.iter().map(|id| format!("{}/{id}", provider.name)));
    }
    ensure!(!models.is_empty(), "no provider lists its models; name one: /model PROVIDER/MODEL");
    let current = models.iter().position(|model| *model == overview.record.settings.model);
    let choice = |(at, model)| Choice::new(model, if Some(at) == current { "in use" } else { "" });
    let question = Question::list("Which model?", models.iter().enumerate().map(choice).collect());
    if let Some(at) = session.console.choose(Question { selected: current.unwrap_or(0), ..question }).await {
        change(session, overview, vec![(Key::Model, models.swap_remove(at))]).await?;
    }
    Ok(Effect::Nothing)
}

pub async fn change(session: &Session, overview: &Overview, settings: Vec<(Key, String)>) -> Result<()> {
    let set = settings.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
    let change = Change { set, ..Change::default() };
    let Opened { changed, view } = session.call(command::Change { conversation: id_of(overview), change }).await?;
    open::tell_of(&changed, &view.overview, &session.console);
    Ok(())
}
