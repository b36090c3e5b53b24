//! The model that a name means.

use anyhow::Result;
use jiff::SignedDuration;
use mework_models::{Adjustment, Client, Endpoint, Model, known};
use mework_protocol::{
    problem::Problem,
    words::{self, WrongCall},
};

use super::{
    endpoint,
    learned::{Learned, Lessons},
    network,
    provider::Provider,
};
use crate::context::Context;

/// How long a provider's word on a model is taken. A local server is often started again with other settings.
const LIMITS_LAST: SignedDuration = SignedDuration::from_hours(24);
const LOCAL_LIMITS_LAST: SignedDuration = SignedDuration::from_mins(1);

pub struct Choice {
    provider: Provider,
    pub model: Model,
}

impl Choice {
    /// `name` is `PROVIDER/MODEL`, or either half if the other is obvious. Without one, the default model.
    pub fn find(context: &Context, name: Option<&str>) -> Result<Self> {
        let mut all = Provider::all(context);
        let (at, id) = match name.or(context.config.default_model.as_deref()) {
            None => first_ready(&all, context)?,
            Some(name) => meant_by(name, &all, context)?,
        };
        let provider = all.swap_remove(at);
        let lessons = Learned::load(&context.home).of(&provider.learning_key(&id));
        Ok(Self { model: provider.model(&id, &lessons), provider })
    }

    /// For a name that a user has just typed. Any id may be used, unless it looks like a slip for a listed one.
    pub fn pick(context: &Context, name: &str) -> Result<Self> {
        let choice = Self::find(context, Some(name))?;
        let (provider, id, listed) = (choice.provider.name(), &choice.model.id, choice.provider.model_ids());
        let meant: Vec<String> =
            listed.iter().filter(|known| is_slip(id, known)).map(|id| format!("{provider}/{id}")).collect();
        if meant.is_empty() || listed.contains(id) {
            return Ok(choice);
        }
        Err(Problem::UnlistedModel { provider: provider.into(), model: id.clone(), meant }.into())
    }

    /// If its provider lists models, and nothing is known of this one's price.
    pub fn doubt(&self) -> Option<String> {
        let listed = self.provider.model_ids();
        if listed.is_empty() || listed.contains(&self.model.id) || self.model.price.is_some() {
            return None;
        }
        let unknown = if self.model.context_window.is_some() { "price is" } else { "price and context are" };
        let provider = self.provider.name();
        Some(format!(
            "{} is not listed, so its {unknown} unknown; {provider} lists: {}",
            self.name(),
            listed.join(", ")
        ))
    }

    /// Its provider's first model whose id has this word, as `PROVIDER/MODEL`. Its own, if that has.
    pub fn sibling_called(&self, word: &str) -> Option<String> {
        let mut ids = [self.model.id.clone()].into_iter().chain(self.provider.model_ids());
        ids.find(|id| id.contains(word)).map(|id| format!("{}/{id}", self.provider.name()))
    }

    pub fn provider_name(&self) -> &str {
        self.provider.name()
    }

    pub fn is_local(&self) -> bool {
        network::is_local(&self.provider.base_url(None))
    }

    /// Its address then means another server on each machine.
    pub fn is_on_loopback(&self) -> bool {
        network::is_on_loopback(&self.provider.base_url(None))
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.provider.name(), self.model.id)
    }

    /// Fails early for a key that is plainly missing, without running a command or opening a keyring.
    pub fn check_key(&self, context: &Context) -> Result<()> {
        endpoint::check_address(&self.provider)?;
        self.provider.key().check(self.provider.name(), context)
    }

    pub fn check_price(&self) -> Result<()> {
        let unknown = || {
            WrongCall(format!("a budget needs a price for {}; add `price` to its model in config.toml", self.name()))
        };
        Ok(self.model.price.map(drop).ok_or_else(unknown)?)
    }

    pub fn key_origin(&self) -> String {
        self.provider.key_origin()
    }

    /// The one that a conversation's next turn gets.
    pub fn of(context: &Context, settings: &mework_protocol::settings::Settings) -> Result<Self> {
        Self::find(context, Some(&*settings.model).filter(|name| !name.is_empty()))
    }

    pub async fn show_key_to_redactor(&self, context: &Context) -> Result<()> {
        self.provider.key().show_to_redactor(self.provider.name(), context).await
    }

    pub async fn endpoint(&self, context: &Context) -> Result<Endpoint> {
        endpoint::of(&self.provider, context).await
    }

    pub fn turned_out_to_be_ollama(&self, context: &Context) -> bool {
        Learned::load(&context.home).of(&self.provider.learning_key(&self.model.id)).limits().is_ollama
    }

    /// Asks the provider about a model that neither Mework nor the user has described, unless it was asked of late.
    pub async fn ask_for_limits(&mut self, client: &Client, endpoint: &Endpoint, context: &Context) {
        let id = &self.model.id;
        let has_a_window = self.provider.config().models.get(id).is_some_and(|model| model.context_window.is_some());
        let age = if self.is_local() { LOCAL_LIMITS_LAST } else { LIMITS_LAST };
        let lessons = Learned::load(&context.home).of(&self.provider.learning_key(id));
        if has_a_window || known::is_known(id) || lessons.was_asked_within(age) {
            return;
        }
        let limits = client.limits(endpoint, id).await;
        if let Err(error) = &limits {
            tracing::info!(provider = endpoint.name, kind = ?error.kind, "the provider gave no limits");
        }
        self.model = self.learn(context, |lessons| lessons.note_answer(limits.ok()));
    }

    /// For this model's later turns, in any conversation.
    pub fn remember(&self, adjustment: Adjustment, context: &Context) {
        self.learn(context, |lessons| lessons.note_adjustment(adjustment));
    }

    pub fn forget_what_was_learned(&mut self, context: &Context) {
        self.model = self.learn(context, |lessons| *lessons = Lessons::default());
    }

    fn learn(&self, context: &Context, change: impl FnOnce(&mut Lessons)) -> Model {
        let lessons = Learned::update(&context.home, &self.provider.learning_key(&self.model.id), change);
        self.provider.model(&self.model.id, &lessons)
    }
}

/// A position in `all`, and a model's id.
fn first_ready(all: &[Provider], context: &Context) -> Result<(usize, String)> {
    let mut ready =
        all.iter().enumerate().filter(|(_, provider)| provider.is_listed(context) && provider.key().is_ready(context));
    ready.find_map(|(at, provider)| Some((at, provider.obvious_model()?))).ok_or_else(|| Problem::NoModel.into())
}

fn meant_by(name: &str, all: &[Provider], context: &Context) -> Result<(usize, String)> {
    let (provider, id) = name.split_once('/').unwrap_or((name, ""));
    let listed = || all.iter().enumerate().filter(|(_, provider)| provider.is_listed(context));
    let by_id = listed().find(|(_, provider)| provider.model_ids().iter().any(|id| id == name)).map(|(at, _)| at);
    // An id may begin as a vendor's name does: `deepseek/deepseek-flash` at OpenRouter.
    let by_name = all.iter().position(|known| known.name() == provider);
    let by_name = by_name.filter(|at| by_id.is_none() || all[*at].is_listed(context));
    match (by_name, by_id) {
        (Some(at), _) if id.is_empty() => {
            Ok((at, all[at].obvious_model().ok_or(WrongCall(format!("name a model: {provider}/MODEL")))?))
        }
        (Some(at), _) => Ok((at, id.into())),
        (None, Some(at)) => Ok((at, name.into())),
        (None, None) => {
            let ids = listed().filter(|_| id.is_empty()).flat_map(|(_, provider)| provider.model_ids());
            let names: Vec<String> = all.iter().map(|known| known.name().to_owned()).chain(ids).collect();
            let kind = if id.is_empty() { "provider or model" } else { "provider" };
            let unknown = words::unknown(kind, provider, names.iter().map(String::as_str));
            Err(WrongCall(format!("{unknown} (a model is named PROVIDER/MODEL)")).into())
        }
    }
}

/// Ids that differ only in their numbers, or in a suffix such as `:8b`, are other versions of a model.
fn is_slip(typed: &str, known: &str) -> bool {
    let letters = |id: &str| id.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect::<String>();
    let has_suffix = typed.strip_prefix(known).is_some_and(|suffix| !suffix.starts_with(char::is_alphabetic));
    let slips = strsim::damerau_levenshtein(&letters(typed), &letters(known));
    !has_suffix && (1..=(letters(known).len() / 4).min(2)).contains(&slips)
}
