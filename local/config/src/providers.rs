//! From `PROVIDER/MODEL` to an endpoint and a model.

use std::time::Duration;

use anyhow::{Result, anyhow};
use mework_models::{
    Endpoint, Model, Protocol,
    known::{self, VENDORS, Vendor},
};
use mework_protocol::{
    providers::{ModelProperties, ProviderConfig, ProviderSummary},
    words::{self, WrongCall},
};

use crate::{context::Context, keys::KeySource};

const IDLE_SECONDS: u32 = 300;
const RETRIES: u32 = 4;

/// A provider of `config.toml`, or a vendor, or a vendor that `config.toml` adjusts.
struct Provider {
    name: String,
    vendor: Option<&'static Vendor>,
    config: ProviderConfig,
    protocol: Protocol,
    base_url: String,
    key: KeySource,
}

pub struct Choice {
    provider: Provider,
    pub model: Model,
}

fn providers(context: &Context) -> Vec<Provider> {
    let configured = &context.config.providers;
    let others = configured.keys().map(String::as_str).filter(|name| VENDORS.iter().all(|vendor| vendor.name != *name));
    let provider = |name: &str| {
        let vendor = VENDORS.iter().find(|vendor| vendor.name == name);
        let config = configured.get(name).cloned().unwrap_or_default();
        let vendor_url = vendor.map(|vendor| context.variable(vendor.base_url_variable).unwrap_or(vendor.base_url));
        Some(Provider {
            name: name.into(),
            protocol: config.protocol.or(vendor.map(|vendor| vendor.protocol))?,
            base_url: config.base_url.as_deref().or(vendor_url)?.into(),
            key: KeySource::of(&config, vendor),
            vendor,
            config,
        })
    };
    VENDORS.iter().map(|vendor| vendor.name).chain(others).filter_map(provider).collect()
}

fn provider(context: &Context, name: &str) -> Result<Provider> {
    let mut all = providers(context);
    let at = all.iter().position(|provider| provider.name == name);
    let unknown = || WrongCall(words::unknown("provider", name, all.iter().map(|provider| provider.name.as_str())));
    Ok(all.swap_remove(at.ok_or_else(unknown)?))
}

/// The variable that holds a provider's key, or that should.
pub(super) fn key_variable(context: &Context, name: &str) -> Result<String> {
    let Provider { config, vendor, .. } = provider(context, name)?;
    let own = || format!("{}_API_KEY", name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    Ok(config.api_key_env.or(vendor.map(|vendor| vendor.key_variable.into())).unwrap_or_else(own))
}

/// Asks the provider itself, which also tests its address and key.
pub async fn offered_models(models: &mework_models::Client, context: &Context, name: &str) -> Result<Vec<String>> {
    let endpoint = provider(context, name)?.endpoint(context).await?;
    models.list_models(&endpoint).await.map_err(|error| anyhow!("{name}: {error}"))
}

impl Provider {
    fn model_ids(&self) -> Vec<String> {
        let known = known::ids(&self.name).filter(|id| !self.config.models.contains_key(*id)).map(str::to_owned);
        self.config.models.keys().cloned().chain(known).collect()
    }

    fn obvious_model(&self) -> Option<String> {
        let only = self.config.models.keys().next().filter(|_| self.config.models.len() == 1);
        self.vendor.map(|vendor| vendor.default_model.to_owned()).or(only.cloned())
    }

    fn properties(&self, id: &str) -> ModelProperties {
        ModelProperties { configured: self.config.models.get(id).cloned(), in_effect: self.model(id) }
    }

    async fn endpoint(&self, context: &Context) -> Result<Endpoint> {
        let Self { name, config, protocol, base_url, key, .. } = self;
        Ok(Endpoint {
            name: name.clone(),
            protocol: *protocol,
            base_url: base_url.clone(),
            key: key.fetch(name, context).await?,
            idle_limit: Duration::from_secs(config.idle_timeout_seconds.unwrap_or(IDLE_SECONDS).into()),
            max_retries: config.max_retries.unwrap_or(RETRIES),
        })
    }

    fn model(&self, id: &str) -> Model {
        let config = self.config.models.get(id).cloned().unwrap_or_default();
        let known = known::model(id, config.cache_minutes);
        Model {
            context_window: config.context_window.or(known.context_window),
            max_output: config.max_output.or(known.max_output),
            cache_markers: config.cache_markers.unwrap_or(known.cache_markers),
            mid_conversation_tools: config.mid_conversation_tools.unwrap_or(known.mid_conversation_tools),
            reasoning: config.reasoning.unwrap_or(known.reasoning),
            vision: config.vision.unwrap_or(known.vision),
            price: config.price.or(known.price),
            long_prompt_price: known.long_prompt_price.filter(|_| config.price.is_none()),
            ..known
        }
    }
}

impl Choice {
    /// `name` is `PROVIDER/MODEL`, or either half if the other is obvious. Without one, the default model.
    pub fn find(context: &Context, name: Option<&str>) -> Result<Self> {
        let mut all = providers(context);
        let with_obvious_model = |at: usize| Some((at, all[at].obvious_model()?));
        let (at, id) = match name.or(context.config.default_model.as_deref()) {
            None => (0..all.len())
                .filter(|at| all[*at].key.is_ready(context))
                .find_map(with_obvious_model)
                .ok_or_else(|| {
                    anyhow!(
                        "no model is set up. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, add a provider with \
                     `mework provider add`, or name a model with --model PROVIDER/MODEL"
                    )
                })?,
            Some(name) => {
                let (provider, id) = name.split_once('/').unwrap_or((name, ""));
                let by_id = || all.iter().position(|provider| provider.model_ids().iter().any(|id| id == name));
                match all.iter().position(|known| known.name == provider) {
                    Some(at) if id.is_empty() => {
                        with_obvious_model(at).ok_or(WrongCall(format!("name a model: {provider}/MODEL")))?
                    }
                    Some(at) => (at, id.into()),
                    None => {
                        let ids = all.iter().filter(|_| id.is_empty()).flat_map(Provider::model_ids);
                        let names: Vec<String> = all.iter().map(|known| known.name.clone()).chain(ids).collect();
                        let unknown = || {
                            WrongCall(format!(
                                "{} (a model is named PROVIDER/MODEL)",
                                words::unknown(
                                    if id.is_empty() { "provider or model" } else { "provider" },
                                    provider,
                                    names.iter().map(String::as_str)
                                )
                            ))
                        };
                        (by_id().ok_or_else(unknown)?, name.into())
                    }
                }
            }
        };
        let provider = all.swap_remove(at);
        Ok(Self { model: provider.model(&id), provider })
    }

    /// For a name that a user has just typed. Any id may be used, unless it looks like a slip for a listed one.
    pub fn pick(context: &Context, name: &str) -> Result<Self> {
        let choice = Self::find(context, Some(name))?;
        let (provider, id, listed) = (&choice.provider.name, &choice.model.id, choice.provider.model_ids());
        let meant: Vec<String> =
            listed.iter().filter(|known| is_slip(id, known)).map(|id| format!("{provider}/{id}")).collect();
        if meant.is_empty() || listed.contains(id) {
            return Ok(choice);
        }
        Err(WrongCall(format!(
            "there is no model {name:?}; did you mean {}? If not, list it first: mework provider set {provider} --model {id}",
            meant.join(" or ")
        ))
        .into())
    }

    /// If its provider lists models, and this is none of them.
    pub fn doubt(&self) -> Option<String> {
        let listed = self.provider.model_ids();
        (!listed.is_empty() && !listed.contains(&self.model.id)).then(|| {
            format!(
                "{} is not listed, so its price and context are unknown; {} lists: {}",
                self.name(),
                self.provider.name,
                listed.join(", ")
            )
        })
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.provider.name, self.model.id)
    }

    /// Fails early for a key that is plainly missing, without running a command or opening a keyring.
    pub fn check_key(&self, context: &Context) -> Result<()> {
        self.provider.key.check(&self.provider.name, context)
    }

    pub fn check_price(&self) -> Result<()> {
        let unknown = || {
            WrongCall(format!("a budget needs a price for {}; add `price` to its model in config.toml", self.name()))
        };
        Ok(self.model.price.map(drop).ok_or_else(unknown)?)
    }

    pub fn key_origin(&self) -> String {
        self.provider.key.to_string()
    }

    /// The one that a conversation's next turn gets.
    pub fn of(context: &Context, settings: &mework_protocol::settings::Settings) -> Result<Self> {
        Self::find(context, Some(&*settings.model).filter(|name| !name.is_empty()))
    }

    pub async fn show_key_to_redactor(&self, context: &Context) -> Result<()> {
        self.provider.key.show_to_redactor(&self.provider.name, context).await
    }

    pub async fn endpoint(&self, context: &Context) -> Result<Endpoint> {
        self.provider.endpoint(context).await
    }
}

/// Ids that differ only in their numbers, or in a suffix such as `:8b`, are other versions of a model.
fn is_slip(typed: &str, known: &str) -> bool {
    let letters = |id: &str| id.to_lowercase().chars().filter(|c| c.is_alphabetic()).collect::<String>();
    let has_suffix = typed.strip_prefix(known).is_some_and(|suffix| !suffix.starts_with(char::is_alphabetic));
    let slips = strsim::damerau_levenshtein(&letters(typed), &letters(known));
    !has_suffix && (1..=(letters(known).len() / 3).min(2)).contains(&slips)
}

pub fn summaries(context: &Context) -> Vec<ProviderSummary> {
    let default = Choice::find(context, None).ok();
    let summary = |provider: Provider| ProviderSummary {
        default_model: default
            .as_ref()
            .filter(|choice| choice.provider.name == provider.name)
            .map(|choice| choice.model.id.clone()),
        properties: provider.model_ids().into_iter().map(|id| (id.clone(), provider.properties(&id))).collect(),
        is_built_in: provider.vendor.is_some(),
        models: provider.model_ids(),
        key: provider.key.to_string(),
        ready: provider.key.is_ready(context),
        protocol: provider.protocol,
        base_url: provider.base_url,
        name: provider.name,
    };
    providers(context).into_iter().map(summary).collect()
}

/// For text that is stored before its turn fetches the key of `model`, or of the default model if that is empty.
/// A key that can't be fetched can't be looked for, and the turn reports why.
pub async fn learn_key(context: &Context, model: &str) {
    if let Ok(choice) = Choice::find(context, Some(model).filter(|name| !name.is_empty())) {
        let _ = choice.show_key_to_redactor(context).await;
    }
}
