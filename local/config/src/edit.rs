//! Changes to `config.toml` that keep its comments and layout.

use std::{io::Write, sync::Mutex};

use anyhow::{Context as _, Result, ensure};
use mework_models::Client;
use mework_protocol::{
    problem::{Problem, Thing},
    providers::{ModelConfig, ProviderConfig, WebConfig},
    words::{self, WrongCall},
};
use toml_edit::{DocumentMut, Item, Table, TableLike, value};

use crate::{
    Config,
    context::Context,
    keys::in_keyring,
    providers::{self, Choice, key_variable},
};

const KEY_SOURCES: [&str; 3] = ["api_key_env", "api_key_command", "keyring"];

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

pub fn refuse_name_in_use(context: &Context, name: &str) -> Result<()> {
    ensure!(!providers::is_in_use(context, name), Problem::NameInUse { kind: Thing::Provider, name: name.into() });
    Ok(())
}

/// A provider's only model is the default without being named. It stays so when another is added.
fn keep_default_model(before: &Context, provider: &str) -> Result<()> {
    let default_in = |context: &Context| Choice::find(context, None).ok();
    let Some(old) = default_in(before).filter(|old| old.provider_name() == provider) else { return Ok(()) };
    let after = before.refreshed()?;
    let models = after.config.providers.get(provider).map(|config| &config.models);
    let is_still_listed = models.is_some_and(|models| models.contains_key(&old.model.id));
    if is_still_listed && default_in(&after).is_none_or(|new| new.name() != old.name()) {
        set_default_model(&after, &old.name())?;
    }
    Ok(())
}

/// Adds a provider, or changes the settings that `changes` has.
pub async fn set_provider(client: &Client, context: &Context, name: &str, changes: &ProviderConfig) -> Result<()> {
    write_provider(context, name, changes)?;
    keep_default_model(context, name)?;
    let context = context.refreshed()?;
    let ids = providers::models_to_adopt(client, &context, name).await;
    if ids.is_empty() {
        return Ok(());
    }
    let models = ids.into_iter().map(|id| (id, ModelConfig::default())).collect();
    write_provider(&context, name, &ProviderConfig { models, ..ProviderConfig::default() })
}

fn write_provider(context: &Context, name: &str, changes: &ProviderConfig) -> Result<()> {
    let changes = providers::completed(name, context.config.providers.get(name), changes);
    let changes: DocumentMut = toml::to_string(&changes)?.parse()?;
    edit(context, |document| {
        let is_about_a_key = changes.iter().all(|(name, value)| KEY_SOURCES.contains(&name) || value.is_table());
        let section = if is_about_a_key && search_key_variable(context, name).is_some() { "web" } else { "providers" };
        let provider = table(table(document.as_table_mut(), section, true)?, name, false)?;
        if KEY_SOURCES.iter().any(|source| changes.contains_key(source)) {
            KEY_SOURCES.iter().for_each(|source| drop(provider.remove(source)));
        }
        merge(provider, changes.as_table())
    })
}

pub async fn remove_provider(context: &Context, name: &str) -> Result<()> {
    let configured = &context.config.providers;
    let unknown = || WrongCall(words::unknown("configured provider", name, configured.keys().map(String::as_str)));
    let provider = configured.get(name).ok_or_else(unknown)?;
    edit(context, |document| {
        table(document.as_table_mut(), "providers", true)?.remove(name);
        if document
            .get("default_model")
            .and_then(Item::as_str)
            .is_some_and(|model| model.split('/').next() == Some(name))
        {
            document.remove("default_model");
        }
        Ok(())
    })?;
    if provider.keyring == Some(true) {
        in_keyring(name, |entry| entry.delete_credential())
            .await
            .context("the provider is removed, but not its key")?;
    }
    Ok(())
}

/// Returns the model's full name.
pub fn set_default_model(context: &Context, model: &str) -> Result<String> {
    let name = Choice::find(context, Some(model))?.name();
    edit(context, |document| {
        document["default_model"] = value(&name);
        Ok(())
    })?;
    Ok(name)
}

pub async fn store_key(context: &Context, name: &str, key: String) -> Result<()> {
    check_key(context, name, &key)?;
    in_keyring(name, move |entry| entry.set_password(key.trim())).await?;
    write_provider(context, name, &ProviderConfig { keyring: Some(true), ..ProviderConfig::default() })
}

/// For a key that a client will hold. Returns the variable in which to send it.
pub fn expect_key_in_variable(context: &Context, name: &str, key: &str) -> Result<String> {
    let variable = check_key(context, name, key)?;
    let settings = ProviderConfig { api_key_env: Some(variable.clone()), ..ProviderConfig::default() };
    write_provider(context, name, &settings).map(|()| variable)
}

fn check_key(context: &Context, provider: &str, key: &str) -> Result<String> {
    ensure!(!key.trim().is_empty(), WrongCall("the key is empty".into()));
    search_key_variable(context, provider).map_or_else(|| key_variable(context, provider), Ok)
}

/// A search service's key is set as a provider's is.
fn search_key_variable(context: &Context, name: &str) -> Option<String> {
    let service = crate::web::services(&context.config.web).into_iter().find(|service| service.name == name)?;
    service.key_variable().filter(|_| !context.config.providers.contains_key(name)).map(str::to_owned)
}

pub fn trust_with_a_controller(context: &Context, host: &str) -> Result<()> {
    edit(context, |document| {
        table(table(document.as_table_mut(), "hosts", true)?, host, false)?.insert("controller", value(true));
        Ok(())
    })
}

/// Makes `settings` all that the file says under `[web]`.
pub fn set_web(context: &Context, settings: &WebConfig) -> Result<()> {
    let (mut wanted, usual) = (toml::Table::try_from(settings)?, toml::Table::try_from(WebConfig::default())?);
    wanted.retain(|name, value| usual.get(name) != Some(value));
    let wanted: DocumentMut = wanted.to_string().parse()?;
    edit(context, |document| {
        let web = table(document.as_table_mut(), "web", true)?;
        remove_all_but(web, wanted.as_table());
        merge(web, wanted.as_table())
    })
}

/// Makes `settings` all that the file says of a model. `None` takes the model off the list.
pub fn set_model(context: &Context, provider: &str, id: &str, settings: Option<&ModelConfig>) -> Result<()> {
    ensure!(!id.trim().is_empty(), WrongCall("the model's id is empty".into()));
    let settings: Option<DocumentMut> =
        settings.map(toml::to_string).transpose()?.map(|text| text.parse()).transpose()?;
    edit(context, |document| {
        if settings.is_none() && context.config.default_model == Some(format!("{provider}/{id}")) {
            document.remove("default_model");
        }
        let providers = table(document.as_table_mut(), "providers", true)?;
        let models = table(table(providers, provider, false)?, "models", true)?;
        let Some(settings) = settings else {
            models.remove(id);
            return Ok(());
        };
        let model = table(models, id.trim(), false)?;
        remove_all_but(model, settings.as_table());
        merge(model, settings.as_table())
    })?;
    keep_default_model(context, provider)
}

fn remove_all_but(from: &mut dyn TableLike, kept: &Table) {
    for name in from.iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
        match (kept.get(&name), from.get_mut(&name).and_then(Item::as_table_like_mut)) {
            (None, _) => drop(from.remove(&name)),
            (Some(Item::Table(kept)), Some(inner)) => remove_all_but(inner, kept),
            _ => {}
        }
    }
}

/// An implicit table gets no `[header]` of its own.
fn table<'a>(parent: &'a mut dyn TableLike, name: &str, is_implicit: bool) -> Result<&'a mut dyn TableLike> {
    let mut fresh = Table::new();
    fresh.set_implicit(is_implicit);
    if !parent.contains_key(name) {
        parent.insert(name, Item::Table(fresh));
    }
    parent.get_mut(name).and_then(Item::as_table_like_mut).with_context(|| format!("{name} is not a table"))
}

fn merge(into: &mut dyn TableLike, changes: &Table) -> Result<()> {
    for (name, change) in changes {
        match change.as_table() {
            Some(inner) if name == "models" && inner.is_empty() => {}
            Some(inner) => merge(table(into, name, name == "models")?, inner)?,
            None => drop(into.insert(name, change.clone())),
        }
    }
    Ok(())
}

/// The result is checked before it replaces the file.
fn edit(context: &Context, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    context.surroundings.require_user("change config.toml")?;
    let home = &context.home;
    let _turn = ONE_AT_A_TIME.lock().unwrap();
    // Dotfile managers make it a link.
    let file = home.config_file().canonicalize().unwrap_or(home.config_file());
    let before = crate::read(&file)?;
    let mut document: DocumentMut = before.parse()?;
    change(&mut document)?;
    let mut after = document.to_string().replace("\r\n", "\n");
    if before.contains("\r\n") {
        after = after.replace('\n', "\r\n");
    }
    let checked = Config::parse(&after, &file).and_then(|config| context.check_rules_of(&config));
    checked.map_err(|error| WrongCall(format!("{}; nothing was changed", error.root_cause())))?;

    let save = || {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(home.path()))?;
        draft.write_all(after.as_bytes())?;
        draft.as_file().sync_all()?;
        std::io::Result::Ok(draft.persist(&file)?)
    };
    save().map(drop).with_context(|| format!("Local: can't write {}", file.display()))
}
