//! A provider of `config.toml`, or a vendor, or a vendor that `config.toml` adjusts.

use anyhow::Result;
use mework_models::{
    AuthScheme, Cloud, Model, Protocol, Route, known,
    vendors::{self, VENDORS, Vendor},
};
use mework_protocol::{
    providers::{ModelProperties, ProviderConfig, ProviderSummary},
    words::{self, WrongCall},
};
use url::Url;

use super::{
    learned::{Learned, Lessons},
    settings::vendor_of,
};
use crate::{context::Context, keys::KeySource};

pub struct Provider {
    name: String,
    vendor: Option<&'static Vendor>,
    config: ProviderConfig,
    is_configured: bool,
    /// As the settings or a variable give it.
    address: Option<String>,
    region: Option<String>,
    key: KeySource,
}

impl Provider {
    /// In the order in which one becomes the default: Anthropic and OpenAI, the user's own, and then the other vendors.
    pub fn all(context: &Context) -> Vec<Self> {
        let configured = &context.config.providers;
        let built_in = VENDORS.iter().filter(|vendor| vendor.is_built_in).map(|vendor| vendor.name);
        let mut names: Vec<&str> = built_in.collect();
        for name in configured.keys().map(String::as_str).chain(VENDORS.iter().map(|vendor| vendor.name)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.into_iter().map(|name| Self::new(context, name)).collect()
    }

    pub fn named(context: &Context, name: &str) -> Result<Self> {
        let mut all = Self::all(context);
        let at = all.iter().position(|provider| provider.name == name);
        let unknown = || WrongCall(words::unknown("provider", name, all.iter().map(Self::name)));
        Ok(all.swap_remove(at.ok_or_else(unknown)?))
    }

    fn new(context: &Context, name: &str) -> Self {
        let configured = context.config.providers.get(name);
        let config = configured.cloned().unwrap_or_default();
        let vendor = vendor_of(name, &config);
        let variable = |name: &str| context.variable(name).map(str::to_owned);
        let cloud = vendor.and_then(|vendor| vendor.cloud);
        let key_variables =
            vendor.iter().flat_map(|vendor| vendor.key_variables.iter().copied().chain(vendor.token_variable));
        let mut key_variables = key_variables.filter(|_| config.auth != Some(AuthScheme::None));
        // A cloud has its own chain to fall back on.
        let expected = key_variables.clone().next().filter(|_| cloud.is_none());
        let usual = key_variables.find(|name| context.variable(name).is_some()).or(expected);
        Self {
            name: name.into(),
            is_configured: configured.is_some(),
            address: config.base_url.clone().or_else(|| variable(vendor?.base_url_variable?)),
            region: config.region.clone().or_else(|| cloud?.region_variables().iter().find_map(|name| variable(name))),
            key: KeySource::first_of(&config.api_key_env, &config.api_key_command, config.keyring, usual),
            vendor,
            config,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn vendor(&self) -> Option<&'static Vendor> {
        self.vendor
    }

    pub fn config(&self) -> &ProviderConfig {
        &self.config
    }

    pub fn key(&self) -> &KeySource {
        &self.key
    }

    pub fn protocol(&self) -> Protocol {
        self.config.protocol.or(self.vendor.map(|vendor| vendor.protocol)).unwrap_or_default()
    }

    pub fn is_a_local_vendor(&self) -> bool {
        self.vendor.is_some_and(Vendor::is_local)
    }

    /// The one whose chain of credentials is used, for want of a key.
    pub fn cloud_login(&self) -> Option<Cloud> {
        let needs_one = matches!(self.key, KeySource::None) && self.config.auth != Some(AuthScheme::None);
        self.vendor?.cloud.filter(|_| needs_one)
    }

    pub fn key_origin(&self) -> String {
        match self.cloud_login() {
            Some(Cloud::Aws) => "AWS credentials".into(),
            Some(Cloud::Google) => "Google credentials".into(),
            None => self.key.to_string(),
        }
    }

    pub fn key_variable(&self) -> String {
        let own = || format!("{}_API_KEY", self.name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let usual = || self.vendor?.key_variables.first().map(|name| (*name).to_owned());
        self.config.api_key_env.clone().or_else(usual).unwrap_or_else(own)
    }

    /// The user has added it, or has set its key.
    pub fn is_listed(&self, context: &Context) -> bool {
        let has_its_key = matches!(self.key, KeySource::Variable(_)) && self.key.is_ready(context);
        self.is_configured || has_its_key || self.vendor.is_some_and(|vendor| vendor.is_built_in)
    }

    /// `found` is the one that the credentials name.
    pub fn region(&self, found: Option<&str>) -> String {
        let usual = self.vendor.and_then(|vendor| vendor.cloud).map(Cloud::usual_region);
        self.region.as_deref().or(found).or(usual).unwrap_or_default().into()
    }

    /// Empty if it has none.
    pub fn base_url(&self, found_region: Option<&str>) -> String {
        let Some(vendor) = self.vendor else { return self.address.clone().unwrap_or_default() };
        match (&self.address, vendor.cloud) {
            (Some(address), _) => whole_address(address, vendor),
            (None, Some(cloud)) => cloud.base_url(&self.region(found_region)),
            (None, None) => vendor.base_url.into(),
        }
    }

    /// Whose server answers. The user's own provider may be at a vendor's host.
    fn server(&self) -> Option<&'static Vendor> {
        self.vendor.or_else(|| vendors::at(self.address.as_deref()?))
    }

    /// But for Vertex's, which needs the login.
    pub fn route(&self) -> Route {
        self.server().map(|vendor| vendor.route.clone()).unwrap_or_default()
    }

    pub fn model_ids(&self) -> Vec<String> {
        let usual = self.vendor.iter().flat_map(|vendor| vendor.models);
        let usual = usual.filter(|id| !self.config.models.contains_key(**id)).map(|id| (*id).to_owned());
        self.config.models.keys().cloned().chain(usual).collect()
    }

    pub fn obvious_model(&self) -> Option<String> {
        let listed = &self.config.models;
        let own = listed.keys().next().filter(|_| listed.len() == 1 || self.is_a_local_vendor()).cloned();
        let usual = self.vendor.and_then(|vendor| vendor.models.first()).map(|id| (*id).to_owned());
        if self.vendor.is_some_and(|vendor| vendor.is_built_in) { usual } else { own.or(usual) }
    }

    /// An address may hold a login, so only its hash is stored.
    pub fn learning_key(&self, id: &str) -> String {
        let address = blake3::hash(format!("{:?} {}", self.protocol(), self.base_url(None)).as_bytes());
        format!("{}/{id} at {}", self.name, &address.to_hex()[..12])
    }

    /// The user's word comes first, then the provider's, and then what Mework knows or assumes.
    pub fn model(&self, id: &str, lessons: &Lessons) -> Model {
        let config = self.config.models.get(id).cloned().unwrap_or_default();
        let known = known::model(id, config.cache_minutes);
        let told = lessons.limits();
        let server = self.server();
        // Only Anthropic's protocol demands a limit. Elsewhere a large one may count against the window or the credit.
        let demands_a_limit = self.protocol() == Protocol::Anthropic;
        let usual_output = told.max_output.or(known.max_output).filter(|_| demands_a_limit || known::is_known(id));
        let marks_the_cache = server.is_some_and(|vendor| vendor.relays_cache_markers) && known::is_claude(id);
        let mut model = Model {
            context_window: config.context_window.or(told.context_window).or(known.context_window),
            max_output: config.max_output.or(usual_output),
            cache_markers: config.cache_markers.unwrap_or(marks_the_cache),
            mid_conversation_tools: config.mid_conversation_tools.unwrap_or(known.mid_conversation_tools),
            reasoning: config.reasoning.or(told.reasoning).unwrap_or(known.reasoning),
            vision: config.vision.or(told.vision).unwrap_or(known.vision),
            price: config.price.or(told.price).or(known.price),
            long_prompt_price: known.long_prompt_price.filter(|_| config.price.or(told.price).is_none()),
            efforts: config.efforts.or(told.efforts.clone()).or(known.efforts.clone()),
            ..known
        };
        let of_vendor = server.iter().flat_map(|vendor| vendor.adjustments);
        let of_user = self.config.adjustments.iter().chain(&config.adjustments).flatten();
        for adjustment in of_vendor.chain(of_user).copied().chain(lessons.adjustments()) {
            model.adjust(adjustment);
        }
        model.vision = config.vision.unwrap_or(model.vision);
        model
    }

    pub fn summary(&self, context: &Context, default_model: Option<String>) -> ProviderSummary {
        let learned = Learned::load(&context.home);
        let properties = |id: String| {
            let in_effect = self.model(&id, &learned.of(&self.learning_key(&id)));
            let configured = self.config.models.get(&id).cloned();
            (id, ModelProperties { configured, in_effect })
        };
        ProviderSummary {
            name: self.name.clone(),
            protocol: self.protocol(),
            base_url: self.base_url(None),
            key: self.key_origin(),
            ready: self.key.is_ready(context),
            models: self.model_ids(),
            default_model,
            properties: self.model_ids().into_iter().map(properties).collect(),
            is_built_in: !self.is_configured || vendors::named(&self.name).is_some_and(|vendor| vendor.is_built_in),
        }
    }
}

/// A vendor's variable may give only a host, as `OLLAMA_HOST=gpu` does.
fn whole_address(address: &str, vendor: &Vendor) -> String {
    let has_scheme = address.contains("://");
    let parsed = if has_scheme { Url::parse(address) } else { Url::parse(&format!("http://{address}")) };
    let Some(mut url) = parsed.ok().filter(|_| !vendor.path.is_empty()) else { return address.into() };
    if !has_scheme && url.port().is_none() {
        let _ = url.set_port(Url::parse(vendor.base_url).ok().and_then(|usual| usual.port()));
    }
    if url.path() == "/" {
        url.set_path(vendor.path);
    }
    url.into()
}
