//! Answers a server's challenge: with the tokens that are kept, or by a sign-in in this machine's browser.
//!
//! The authorization server is asked from the machine that reaches the MCP server. Over https, that sees no token.

pub mod account;
mod callback;

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use futures_util::future::BoxFuture;
use mework_formats::mcp::{self, Remote};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthorizationManager, AuthorizationMetadata, AuthorizationRequest, AuthorizationSession, OAuthClientConfig,
    WWWAuthenticateParams,
};
use tokio_util::task::AbortOnDropHandle;

use self::{
    account::{Account, Store},
    callback::{Callback, parameter},
};
use crate::{peer::Peer, tunnel};

const CLIENT_NAME: &str = "Mework";
const REQUEST_PATIENCE: Duration = Duration::from_secs(30);
const USER_PATIENCE: Duration = Duration::from_secs(3 * 60);

/// The user's side of a sign-in.
pub trait Desk: Send + Sync {
    /// Whether someone is there to sign in.
    fn is_attended(&self) -> bool;
    /// The user has asked to sign in. Otherwise the browser opens only once for one challenge.
    fn is_asked_for(&self) -> bool;
    /// The command that signs in.
    fn command(&self) -> String;
    fn open<'a>(&'a self, url: &'a str) -> BoxFuture<'a, ()>;
    fn warn(&self, text: String);
}

pub struct Authorized {
    pub manager: AuthorizationManager,
    /// Leads its requests through the host.
    pub carrier: Option<AbortOnDropHandle<()>>,
}

pub struct Challenged<'a> {
    pub peer: &'a Peer,
    pub remote: &'a Remote,
    pub account: &'a Arc<Account>,
    pub challenge: &'a str,
}

impl Challenged<'_> {
    /// `None` if there are none, or if the server has said that they are not enough.
    pub async fn with_kept_tokens(&self) -> Result<Option<Authorized>> {
        let Some(kept) = self.account.credentials().await.filter(|_| !self.parameters().is_insufficient_scope()) else {
            return Ok(None);
        };
        let (mut authorized, _) = self.discover().await?;
        if !authorized.manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let Some(secret) = self.remote.oauth.client_secret.clone().or(self.account.client_secret().await) {
            // A refresh goes to no address.
            let client = OAuthClientConfig::new(kept.client_id, "http://localhost").with_client_secret(secret);
            authorized.manager.configure_client(client)?;
        }
        Ok(Some(authorized))
    }

    pub async fn sign_in(&self, desk: &dyn Desk) -> Result<Authorized> {
        let _alone = self.account.one_sign_in_at_a_time().await;
        if self.parameters().is_insufficient_scope() {
            self.account.note_wanted(self.challenge);
        }
        let may_open = desk.is_asked_for() || (desk.is_attended() && self.account.note_offer(self.challenge));
        ensure!(may_open, "it needs you to sign in. Run: {}", desk.command());

        let (Authorized { mut manager, carrier }, metadata) = self.discover().await?;
        let mut callback = Callback::listen(self.remote.oauth.callback_port).await?;
        let request = self.request(&mut manager, &metadata, callback.address()).await?;
        let registered_secret = request.client_secret.clone().filter(|_| self.remote.oauth.client_id.is_none());
        let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
        let (url, _forwarding) = self.for_the_browser(session.get_authorization_url()).await?;
        desk.open(url.as_str()).await;

        let visit = tokio::time::timeout(USER_PATIENCE, callback.visit_for(&url)).await;
        let visit =
            visit.ok().with_context(|| format!("nobody signed in within 3 minutes. Run: {}", desk.command()))??;
        let outcome = match parameter(&visit.url, "error") {
            Some(error) => Err(parameter(&visit.url, "error_description").unwrap_or(error)),
            None => session.handle_callback_url(visit.url.as_str()).await.map_err(|error| error.to_string()),
        };
        if let Err(why) = outcome {
            visit.answer("400 Bad Request", &format!("The sign-in has failed: {why}")).await;
            bail!("the sign-in has failed: {why}. To try again, run: {}", desk.command());
        }
        visit.answer("200 OK", "Mework is signed in. You can close this tab.").await;
        self.account.note_signed_in(registered_secret).await;
        if let Some(why) = self.account.vault_failure() {
            desk.warn(format!("the sign-in lasts only until the controller exits, since {why}"));
        }
        Ok(Authorized { manager: session.auth_manager, carrier })
    }

    fn parameters(&self) -> WWWAuthenticateParams {
        WWWAuthenticateParams::parse(self.challenge, &self.remote.url)
    }

    async fn discover(&self) -> Result<(Authorized, AuthorizationMetadata)> {
        let url = self.remote.url.clone();
        // A public server must not lead requests to private addresses.
        let mut manager = match mcp::is_private(&url) {
            true => AuthorizationManager::new_allowing_private_addresses(url).await?,
            false => AuthorizationManager::new(url).await?,
        };
        let mut carrier = None;
        if !self.peer.launch.is_local {
            let (proxy, accepting) = tunnel::open(self.peer, None).await?;
            let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            manager.with_client(http.timeout(REQUEST_PATIENCE).proxy(proxy).build()?)?;
            carrier = Some(accepting);
        }
        let challenge = Some(self.challenge).filter(|challenge| !challenge.is_empty());
        let metadata = manager.resolve_metadata_from_challenge(challenge).await?.metadata;
        for endpoint in [&metadata.authorization_endpoint, &metadata.token_endpoint] {
            let url = Url::parse(endpoint)?;
            let is_near = url.scheme() == "http" && mcp::is_private(&url) && mcp::is_private(&self.remote.url);
            ensure!(url.scheme() == "https" || is_near, "its authorization server is at {url}, which is not https");
        }
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(Store(self.account.clone()));
        Ok((Authorized { manager, carrier }, metadata))
    }

    /// A client is registered here and not by the library, so that its secret can be kept for refreshes.
    async fn request(
        &self,
        manager: &mut AuthorizationManager,
        metadata: &AuthorizationMetadata,
        callback: &str,
    ) -> Result<AuthorizationRequest> {
        let oauth = &self.remote.oauth;
        let scopes = self.scopes(manager).await;
        let request = AuthorizationRequest::new(callback).with_initial_scope_selection().with_scopes(scopes.clone());
        let takes_a_url = metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&true.into());
        let (id, secret) = match (&oauth.client_id, &oauth.client_metadata_url) {
            (Some(id), _) => (id.clone(), oauth.client_secret.clone()),
            (None, Some(url)) if takes_a_url => return Ok(request.with_client_metadata_url(url)),
            (None, _) => {
                let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client(CLIENT_NAME, callback, &scopes).await;
                let client =
                    client.context("it did not register Mework as a client, so give its entry an oauth.clientId")?;
                (client.client_id, client.client_secret)
            }
        };
        let request = request.with_preregistered_client(id);
        Ok(secret.into_iter().fold(request, AuthorizationRequest::with_client_secret))
    }

    /// When more is needed, what was granted is asked for again, or it would be lost.
    async fn scopes(&self, manager: &AuthorizationManager) -> Vec<String> {
        let mut scopes = self.remote.oauth.scopes.clone();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        if self.parameters().is_insufficient_scope() {
            scopes.extend(self.parameters().scope.unwrap_or_default().split_whitespace().map(str::to_owned));
            scopes.extend(self.account.credentials().await.into_iter().flat_map(|kept| kept.granted_scopes));
            scopes.sort_unstable();
            scopes.dedup();
        }
        scopes
    }

    /// A plain address means what it means on the host, so it is forwarded from there.
    async fn for_the_browser(&self, url: &str) -> Result<(Url, Option<AbortOnDropHandle<()>>)> {
        let url = Url::parse(url)?;
        if url.scheme() == "https" || self.peer.launch.is_local {
            return Ok((url, None));
        }
        let (here, forwarding) = tunnel::forward(self.peer, &url).await?;
        Ok((here, Some(forwarding)))
    }
}
