//! Sign-ins to MCP servers: their tokens are in this machine's keyring, and their pages open in its browser.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
};

use anyhow::Result;
use futures_util::{FutureExt, future::BoxFuture};
use mework_config::{context::Context, desktop, keys, redactor::Redactor};
use mework_formats::mcp::{self, Server, Transport};
use mework_mcp::{Account, Desk, Vault};

use crate::selected::Selected;

#[derive(Default)]
pub struct Accounts(Mutex<HashMap<String, Arc<Account>>>);

struct Keyring {
    name: String,
    redactor: Arc<Redactor>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SignIn {
    Never,
    /// Once, when the server first asks.
    Offered,
    AskedFor,
}

struct UsersDesk {
    sign_in: SignIn,
    server: String,
    command: String,
    variables: Arc<BTreeMap<String, String>>,
    tell: Box<dyn Fn(String) + Send + Sync>,
}

impl Accounts {
    /// `None` for a server that has no use for one.
    pub fn of(&self, context: &Context, server: &Selected<Server>) -> Option<Arc<Account>> {
        let Transport::Http(remote) = &server.thing.transport else { return None };
        if remote.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            return None;
        }
        // Another machine's `localhost` must not get these tokens. The rest of an address may hold a secret.
        let machine = server.level.host.as_ref().ok().filter(|_| mcp::is_private(&remote.url)).map(|host| host.key());
        let whole = format!("{} {machine:?} {:?}", remote.url, remote.oauth.client_id);
        let name = format!("mcp:{}:{}", remote.url.host_str()?, mework_formats::long_digest(&whole));
        let keyring = Keyring { name: name.clone(), redactor: context.redactor.clone() };
        Some(self.0.lock().unwrap().entry(name).or_insert_with(|| Account::new(Box::new(keyring)).into()).clone())
    }
}

pub fn desk(
    context: &Context,
    server: &Selected<Server>,
    sign_in: SignIn,
    tell: impl Fn(String) + Send + Sync + 'static,
) -> Arc<dyn Desk> {
    Arc::new(UsersDesk {
        sign_in,
        server: server.name.clone(),
        command: format!(
            "mework catalog login {}{}",
            shlex::try_quote(&server.name).unwrap_or_default(),
            server.level.flag()
        ),
        variables: context.caller.variables.clone(),
        tell: Box::new(tell),
    })
}

impl Vault for Keyring {
    fn read(&self) -> BoxFuture<'_, Result<Option<Vec<u8>>>> {
        keys::read_secret(&self.name).boxed()
    }

    fn write(&self, secrets: Option<Vec<u8>>) -> BoxFuture<'_, Result<()>> {
        keys::write_secret(&self.name, secrets).boxed()
    }

    fn hide(&self, token: &str) {
        self.redactor.learn(&self.name, token);
    }
}

impl Desk for UsersDesk {
    fn is_attended(&self) -> bool {
        self.sign_in != SignIn::Never
    }

    fn is_asked_for(&self) -> bool {
        self.sign_in == SignIn::AskedFor
    }

    fn command(&self) -> String {
        self.command.clone()
    }

    fn open<'a>(&'a self, url: &'a str) -> BoxFuture<'a, ()> {
        (self.tell)(format!("the MCP server {} asks you to sign in. If no browser opens, visit {url}", self.server));
        desktop::open(url, &self.variables).map(drop).boxed()
    }

    fn warn(&self, text: String) {
        (self.tell)(text);
    }
}
