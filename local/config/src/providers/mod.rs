//! From `PROVIDER/MODEL` to an endpoint and a model.

mod choice;
mod endpoint;
mod learned;
mod network;
mod provider;
mod settings;

use anyhow::{Result, anyhow};
use mework_models::{Client, vendors::VENDORS};
use mework_protocol::providers::{ProviderSummary, VendorSummary};

pub use self::choice::Choice;
use self::provider::Provider;
pub(crate) use self::{
    endpoint::PROJECT_VARIABLES,
    settings::{check, completed, key_variables},
};
use crate::{context::Context, web};

/// The variable that should hold a provider's key. No other provider or service reads it.
pub(super) fn key_variable(context: &Context, name: &str) -> Result<String> {
    let provider = Provider::named(context, name)?;
    let usual = provider.key_variable();
    let is_a_vendors_own = provider.vendor().is_some_and(|vendor| vendor.name == name);
    let reads_it = |other: &Provider| {
        let is_named = other.config().api_key_env.as_ref() == Some(&usual);
        let is_its_vendors = other.vendor().is_some_and(|vendor| vendor.key_variables.contains(&usual.as_str()));
        other.name() != name && (is_named || (is_its_vendors && !is_a_vendors_own))
    };
    let of_search = web::services(&context.config.web).iter().any(|service| service.key_variable() == Some(&usual));
    if of_search || usual.starts_with('_') || Provider::all(context).iter().any(reads_it) {
        return Ok(format!("MEWORK_{}_API_KEY", blake3::hash(name.as_bytes()).to_hex()[..12].to_uppercase()));
    }
    Ok(usual)
}

/// A search service counts, since the keyring knows its key by its name too.
pub(super) fn is_in_use(context: &Context, name: &str) -> bool {
    let is_listed = |provider: &Provider| provider.name().eq_ignore_ascii_case(name) && provider.is_listed(context);
    Provider::all(context).iter().any(is_listed)
        || web::services(&context.config.web).iter().any(|service| service.name == name)
}

/// Whether the user has set up Bedrock or Vertex.
pub(super) fn has_a_cloud(context: &Context) -> bool {
    let default = context.config.default_model.as_deref().and_then(|model| model.split('/').next());
    let is_used = |provider: &Provider| provider.is_listed(context) || default == Some(provider.name());
    Provider::all(context)
        .iter()
        .any(|provider| provider.vendor().is_some_and(|it| it.cloud.is_some()) && is_used(provider))
}

/// Asks the provider itself, which also tests its address and key.
pub async fn offered_models(client: &Client, context: &Context, name: &str) -> Result<Vec<String>> {
    let endpoint = endpoint::of(&Provider::named(context, name)?, context).await?;
    client.list_models(&endpoint).await.map_err(|error| anyhow!("{name}: {error}"))
}

/// A local server has whatever its user has fetched, so one with no models listed is asked for them.
pub(super) async fn models_to_adopt(client: &Client, context: &Context, name: &str) -> Vec<String> {
    let is_bare = |provider: Provider| provider.is_a_local_vendor() && provider.model_ids().is_empty();
    if !Provider::named(context, name).is_ok_and(is_bare) {
        return Vec::new();
    }
    let offered = offered_models(client, context, name).await.unwrap_or_default();
    offered.into_iter().filter(|id| !id.contains("embed")).collect()
}

pub fn summaries(context: &Context) -> Vec<ProviderSummary> {
    let default = Choice::find(context, None).ok();
    let default_of = |provider: &Provider| {
        default
            .as_ref()
            .filter(|choice| choice.provider_name() == provider.name())
            .map(|choice| choice.model.id.clone())
    };
    let all = Provider::all(context);
    let listed = all.iter().filter(|provider| provider.is_listed(context) || default_of(provider).is_some());
    listed.map(|provider| provider.summary(context, default_of(provider))).collect()
}

pub fn vendors(context: &Context) -> Vec<VendorSummary> {
    let needs_address = |name| Provider::named(context, name).is_ok_and(|provider| provider.base_url(None).is_empty());
    let summaries = VENDORS.iter().map(|vendor| VendorSummary {
        name: vendor.name.into(),
        title: vendor.title.into(),
        needs_address: needs_address(vendor.name),
    });
    summaries.collect()
}

/// For text that is stored before its turn fetches the key of `model`, or of the default model if that is empty.
/// A key that can't be fetched can't be looked for, and the turn reports why.
pub async fn learn_key(context: &Context, model: &str) {
    if let Ok(choice) = Choice::find(context, Some(model).filter(|name| !name.is_empty())) {
        let _ = choice.show_key_to_redactor(context).await;
    }
}
