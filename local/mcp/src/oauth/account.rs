//! The tokens for one server, which all connections to it share.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use async_trait::async_trait;
use futures_util::future::BoxFuture;
use rmcp::transport::auth::{AuthError, CredentialRefreshGuard, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};

/// Where one account's secrets outlast the controller.
pub trait Vault: Send + Sync {
    fn read(&self) -> BoxFuture<'_, Result<Option<Vec<u8>>>>;
    /// `None` removes them.
    fn write(&self, secrets: Option<Vec<u8>>) -> BoxFuture<'_, Result<()>>;
    /// So that it is taken out of whatever is stored or sent to a model.
    fn hide(&self, token: &str);
}

pub struct Account {
    vault: Box<dyn Vault>,
    /// `None` until the vault has been read.
    secrets: tokio::sync::Mutex<Option<Secrets>>,
    /// Why the vault did not take them.
    vault_failure: Mutex<Option<String>>,
    /// A refresh token may work only once.
    refreshing: Arc<tokio::sync::Mutex<()>>,
    signing_in: tokio::sync::Mutex<()>,
    /// The challenges that no sign-in has answered yet, although the browser was opened for them.
    ignored: Mutex<HashSet<String>>,
    /// The challenge of a call that needed more than was granted.
    wanted: Mutex<Option<String>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Secrets {
    credentials: Option<StoredCredentials>,
    client_secret: Option<String>,
}

impl Account {
    pub fn new(vault: Box<dyn Vault>) -> Self {
        Self {
            vault,
            secrets: Default::default(),
            vault_failure: Mutex::default(),
            refreshing: Arc::default(),
            signing_in: Default::default(),
            ignored: Mutex::default(),
            wanted: Mutex::default(),
        }
    }

    pub async fn is_signed_in(&self) -> bool {
        self.secrets().await.credentials.is_some()
    }

    /// Returns whether there were tokens.
    pub async fn sign_out(&self) -> Result<bool> {
        let had_tokens = self.is_signed_in().await;
        let is_in_the_vault = had_tokens && self.vault_failure().is_none();
        *self.secrets.lock().await = Some(Secrets::default());
        if is_in_the_vault {
            self.vault.write(None).await?;
        }
        Ok(had_tokens)
    }

    pub(super) async fn one_sign_in_at_a_time(&self) -> impl Drop + Send + '_ {
        self.signing_in.lock().await
    }

    /// False if the browser has been opened for this challenge before, to no end.
    pub(super) fn note_offer(&self, challenge: &str) -> bool {
        self.ignored.lock().unwrap().insert(challenge.into())
    }

    pub(super) fn note_wanted(&self, challenge: &str) {
        *self.wanted.lock().unwrap() = Some(challenge.into());
    }

    pub(crate) fn wanted(&self) -> Option<String> {
        self.wanted.lock().unwrap().clone()
    }

    pub(super) async fn note_signed_in(&self, client_secret: Option<String>) {
        self.ignored.lock().unwrap().clear();
        self.wanted.lock().unwrap().take();
        self.keep(Secrets { client_secret, ..self.secrets().await }).await;
    }

    pub(super) fn vault_failure(&self) -> Option<String> {
        self.vault_failure.lock().unwrap().clone()
    }

    pub(super) async fn client_secret(&self) -> Option<String> {
        self.secrets().await.client_secret
    }

    pub(super) async fn credentials(&self) -> Option<StoredCredentials> {
        self.secrets().await.credentials
    }

    /// A vault that can't be read has none for now, and is tried again.
    async fn secrets(&self) -> Secrets {
        let mut known = self.secrets.lock().await;
        if known.is_none()
            && let Ok(stored) = self.vault.read().await
        {
            let secrets = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
            self.hide(&secrets);
            *known = Some(secrets);
        }
        known.clone().unwrap_or_default()
    }

    async fn keep(&self, secrets: Secrets) {
        let mut known = self.secrets.lock().await;
        self.hide(&secrets);
        let written = self.vault.write(serde_json::to_vec(&secrets).ok()).await;
        *self.vault_failure.lock().unwrap() = written.err().map(|error| format!("{error:#}"));
        *known = Some(secrets);
    }

    fn hide(&self, secrets: &Secrets) {
        let tokens = serde_json::json!(secrets.credentials.as_ref().map(|credentials| &credentials.token_response));
        for token in ["access_token", "refresh_token"].iter().filter_map(|name| tokens[name].as_str()) {
            self.vault.hide(token);
        }
    }
}

pub struct Store(pub Arc<Account>);

#[async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.0.credentials().await)
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.0.keep(Secrets { credentials: Some(credentials), ..self.0.secrets().await }).await;
        Ok(())
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.0.keep(Secrets::default()).await;
        Ok(())
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.0.refreshing.clone().lock_owned().await)))
    }
}
