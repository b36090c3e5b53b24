//! The line to one model, for the length of a turn: its endpoint, and what its refusals have taught.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use mework_config::{context::Context, providers::Choice, redactor::Redactor};
use mework_models::{Adjustment, Auth, Client, Endpoint, Error, ErrorKind, Model, Route};
use mework_protocol::problem::{ModelFault, Problem};

pub struct ModelLine {
    choice: Choice,
    current: Mutex<Current>,
}

struct Current {
    endpoint: Arc<Endpoint>,
    model: Model,
}

impl ModelLine {
    /// Fetches the key, and asks the provider about a model that is not known.
    pub async fn open(mut choice: Choice, client: &Client, context: &Context) -> Result<Self> {
        let mut endpoint = choice.endpoint(context).await?;
        choice.ask_for_limits(client, &endpoint, context).await;
        if choice.turned_out_to_be_ollama(context) {
            endpoint.route = Route::Ollama;
        }
        let current = Current { endpoint: Arc::new(endpoint), model: choice.model.clone() };
        Ok(Self { current: Mutex::new(current), choice })
    }

    pub fn name(&self) -> String {
        self.choice.name()
    }

    pub fn is_local(&self) -> bool {
        self.choice.is_local()
    }

    pub fn endpoint(&self) -> Arc<Endpoint> {
        self.current().endpoint.clone()
    }

    pub fn change_endpoint(&self, change: impl FnOnce(&mut Endpoint)) {
        change(Arc::make_mut(&mut self.current().endpoint));
    }

    /// With the adjustments so far.
    pub fn model(&self) -> Model {
        self.current().model.clone()
    }

    pub fn remember(&self, adjustment: Adjustment, context: &Context) {
        self.current().model.adjust(adjustment);
        self.choice.remember(adjustment, context);
    }

    /// A token may run out in a long turn. False if there is no other.
    pub async fn renew_key(&self, context: &Context) -> Result<bool> {
        let auth = self.choice.endpoint(context).await?.auth;
        let is_new = auth != self.endpoint().auth;
        self.change_endpoint(|endpoint| endpoint.auth = auth);
        Ok(is_new)
    }

    /// A provider may quote the key.
    pub fn problem(&self, error: &Error, redactor: &Redactor) -> Problem {
        let fault = match error.kind {
            ErrorKind::BadKey => ModelFault::BadKey,
            ErrorKind::QuotaSpent => ModelFault::QuotaSpent,
            ErrorKind::ContextOverflow => ModelFault::TooLong,
            ErrorKind::Transient | ErrorKind::NotBegun | ErrorKind::Idle => ModelFault::Unavailable,
            ErrorKind::Refused | ErrorKind::Rejected | ErrorKind::Unusable => ModelFault::Refused,
        };
        let said = redactor.redact(&error.to_string());
        Problem::ModelFailed { model: self.name(), fault, said, advice: redactor.redact(&self.explain(error)) }
    }

    /// What the provider said, and what the user can do about it.
    pub fn explain(&self, error: &Error) -> String {
        let provider = self.choice.provider_name();
        let advice = match error.kind {
            _ if error.mentions(&["anthropic-workspace-id"]) => {
                "Set ANTHROPIC_WORKSPACE_ID, or add that header under `headers` for this provider".into()
            }
            ErrorKind::BadKey if self.endpoint().auth == Auth::None => {
                "No key is set: give the provider an api_key_env".into()
            }
            ErrorKind::BadKey => format!("Check the key (from: {})", self.choice.key_origin()),
            ErrorKind::ContextOverflow => {
                "Not even the system prompt and the tools fit this model; shorten those, or go on with a larger one"
                    .into()
            }
            ErrorKind::NotBegun => "To wait longer, raise first_token_timeout_seconds for this provider".into(),
            ErrorKind::Idle => "To wait longer, raise idle_timeout_seconds for this provider".into(),
            ErrorKind::Refused => AFTER_A_REFUSAL.into(),
            ErrorKind::Transient if self.is_local() && error.message.contains("refused") => {
                format!("Is {provider} running?")
            }
            _ => return error.message.trim_end_matches('.').into(),
        };
        format!("{}. {advice}", error.message.trim_end_matches('.'))
    }

    fn current(&self) -> MutexGuard<'_, Current> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub const AFTER_A_REFUSAL: &str = "Change or delete the message that led to this, or go on with another model";
