//! From no model to a default one.

use anyhow::{Context, Result};
use mework_protocol::{
    api::command,
    providers::{ProviderConfig, ProviderSummary},
};

use crate::{
    dialog::question::{Choice, Question, Typing},
    session::Session,
};

/// The provider that is none of the well-known ones.
const CUSTOM: &str = "custom";
const CUSTOM_VARIABLE: &str = "CUSTOM_API_KEY";

pub async fn is_needed(session: &Session) -> bool {
    let providers = session.call(command::Providers {}).await;
    providers.is_ok_and(|providers| providers.iter().all(|provider| provider.default_model.is_none()))
}

/// False if the user gives up. Esc at a later step goes back to the first.
pub async fn walk_through(session: &Session) -> Result<bool> {
    let vendors = session.call(command::Vendors {}).await?;
    loop {
        let mut choices: Vec<Choice> = vendors.iter().map(|vendor| Choice::new(&vendor.title, "")).collect();
        choices.push(Choice::new("Another server with OpenAI's chat API", ""));
        let question = Question::list("No model is set up yet. Who provides yours?", choices);
        let Some(at) = session.console.choose(question).await else { return Ok(false) };
        let (name, needs_address) =
            vendors.get(at).map_or((CUSTOM, true), |vendor| (&vendor.name, vendor.needs_address));
        match set_up(session, name, needs_address).await {
            Ok(Some(model)) => {
                session.console.note(&format!("The default model is {model}. /model picks another."));
                return Ok(true);
            }
            Ok(None) => {}
            Err(error) => session.console.error(&error),
        }
    }
}

async fn set_up(session: &Session, name: &str, needs_address: bool) -> Result<Option<String>> {
    let mut settings = ProviderConfig::default();
    if needs_address {
        let mut advice = "Such as http://localhost:8080/v1";
        while settings.base_url.is_none() {
            let question = Question::new("Its address").saying(advice);
            let Some(address) = ask(session, question, Typing::Line).await else { return Ok(None) };
            settings.base_url = Some(address).filter(|address| address.contains("://"));
            advice = "It starts with https://, or with http:// as in http://localhost:8080/v1";
        }
    }
    session.call(command::SetProvider { name: name.into(), settings: Box::new(settings), is_new: false }).await?;
    let provider = summary(session, name).await?;
    let mut wants_a_key = !provider.ready || name == CUSTOM;
    let offered = loop {
        if wants_a_key && !take_key(session, &provider).await? {
            return Ok(None);
        }
        session.console.progress("Asking for its models");
        let error = match session.call(command::OfferedModels { provider: name.into() }).await {
            Ok(offered) => break offered,
            Err(error) => error,
        };
        let choices = vec![Choice::keyed('1', "Enter a key"), Choice::keyed('2', "Go on without the list")];
        let question = Question { choices, escape: "goes back", ..Question::new("Its models can't be listed") };
        match session.console.choose(question.saying(&format!("{error:#}"))).await {
            Some(0) => wants_a_key = true,
            Some(_) => break Vec::new(),
            None => return Ok(None),
        }
    };
    let Some(id) = choose_model(session, provider.models, offered).await else { return Ok(None) };
    Ok(Some(session.call(command::SetDefaultModel { model: format!("{name}/{id}") }).await?))
}

async fn take_key(session: &Session, provider: &ProviderSummary) -> Result<bool> {
    let name = provider.name.clone();
    let question =
        Question::new("Its API key").saying("It is kept in the system's keyring. If it needs none, press Enter.");
    let Some(key) = ask(session, question, Typing::Secret).await else { return Ok(false) };
    if key.is_empty() {
        return Ok(true);
    }
    if session.call(command::StoreKey { name: name.clone(), key: key.clone() }).await.is_ok() {
        return Ok(true);
    }
    let is_a_variable = provider.key.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let variable = if is_a_variable { provider.key.clone() } else { CUSTOM_VARIABLE.into() };
    let settings = ProviderConfig { api_key_env: Some(variable.clone()), ..ProviderConfig::default() };
    session.call(command::SetProvider { name, settings: Box::new(settings), is_new: false }).await?;
    session.console.warn(&format!(
        "no keyring took the key, so it lasts only for this chat. Next time, set the variable {variable} to it"
    ));
    session.hold_key(variable, key);
    Ok(true)
}

/// Those that Mework knows come first.
async fn choose_model(session: &Session, mut ids: Vec<String>, mut offered: Vec<String>) -> Option<String> {
    offered.retain(|id| !ids.contains(id));
    ids.extend(offered);
    if !ids.is_empty() {
        let choices = ids.iter().map(|id| Choice::new(id, "")).chain([Choice::new("Another", "")]).collect();
        let at =
            session.console.choose(Question { escape: "goes back", ..Question::list("Which model?", choices) }).await?;
        if at < ids.len() {
            return Some(ids.swap_remove(at));
        }
    }
    ask(session, Question::new("The model's id"), Typing::Line).await
}

async fn ask(session: &Session, question: Question, typing: Typing) -> Option<String> {
    let words = session.console.ask_for_words(Question { typing, escape: "goes back", ..question }).await?;
    Some(words.trim().into())
}

async fn summary(session: &Session, name: &str) -> Result<ProviderSummary> {
    let providers = session.call(command::Providers {}).await?;
    providers.into_iter().find(|provider| provider.name == name).context("the provider was not saved")
}
