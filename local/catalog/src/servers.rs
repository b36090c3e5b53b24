//! The MCP connections that conversations hold.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use anyhow::Result;
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_formats::mcp::{Server, Transport};
use mework_mcp::{Connection, Launch};
use mework_protocol::ids::ConversationId;
use tokio::time::Instant;

use crate::{
    accounts::{self, Accounts, SignIn},
    selected::Selected,
};

const IDLE: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub struct Servers(Mutex<HashMap<(ConversationId, String), Arc<Slot>>>);

/// Locked while it connects, so that calls side by side start one server.
type Slot = tokio::sync::Mutex<Option<(Arc<Connection>, Instant)>>;

pub fn launch(accounts: &Accounts, context: &Context, selected: &Selected<Server>, owner: String) -> Result<Launch> {
    let Selected { name, level, thing, .. } = selected;
    let mut server = thing.clone();
    if let Transport::Stdio { inherited, variables, .. } = &mut server.transport {
        let hidden = context.config.key_variables();
        inherited.retain(|name| !hidden.contains(name));
        // On this machine, what the user's shell has now counts before what the agent's had when it started.
        let own = inherited.iter().filter_map(|name| Some((name.clone(), context.caller.variables.get(name)?.clone())));
        variables.splice(0..0, own.filter(|_| level.is_local()));
    }
    let host = level.host()?.unattended();
    Ok(Launch {
        name: name.clone(),
        server,
        host,
        is_local: level.is_local(),
        folder: level.work_folder.clone(),
        owner,
        account: accounts.of(context, selected),
    })
}

impl Servers {
    /// One that has ended, or whose declaration has changed, is started again.
    pub async fn connection(
        &self,
        accounts: &Accounts,
        context: &Context,
        conversation: &Arc<Conversation>,
        server: &Selected<Server>,
        sign_in: SignIn,
    ) -> Result<Arc<Connection>> {
        let launch = launch(accounts, context, server, format!("{} {}", conversation.id, server.key))?;
        let watched = Arc::downgrade(conversation);
        let desk = accounts::desk(context, server, sign_in, move |text| {
            if let Some(conversation) = watched.upgrade() {
                conversation.warn(text);
            }
        });
        let slot = self.0.lock().unwrap().entry((conversation.id, server.key.clone())).or_default().clone();
        let mut held = slot.lock().await;
        let connection = match held.take() {
            Some((connection, _)) if connection.serves(&launch.server) => connection,
            earlier => {
                if earlier.map(drop).is_some() {
                    let (name, machine) = (&server.name, &server.level.machine);
                    conversation
                        .warn(format!("the MCP server {name} on {machine} starts afresh: it has ended or changed"));
                }
                let connection = Arc::new(Connection::open(launch, desk.clone()).await?);
                tokio::spawn(close_when_idle(Arc::downgrade(&slot), Arc::downgrade(&connection)));
                connection
            }
        };
        connection.attend_at(desk);
        *held = Some((connection.clone(), Instant::now()));
        Ok(connection)
    }

    /// Ends the conversation's servers, but for those that `keeps`.
    pub fn let_go(&self, conversation: ConversationId, keeps: impl Fn(&String) -> bool) {
        self.0.lock().unwrap().retain(|(owner, key), _| *owner != conversation || keeps(key));
    }

    /// When this returns, each host has been sent word.
    pub async fn close_all(&self) {
        let slots: Vec<_> = self.0.lock().unwrap().drain().map(|(_, slot)| slot).collect();
        let held = slots.iter().filter_map(|slot| Arc::into_inner(slot.try_lock().ok()?.take()?.0));
        futures_util::future::join_all(held.map(Connection::close)).await;
    }
}

async fn close_when_idle(slot: Weak<Slot>, connection: Weak<Connection>) -> Option<()> {
    let mut last_used = Instant::now();
    loop {
        tokio::time::sleep_until(last_used + IDLE).await;
        let slot = slot.upgrade().filter(|_| connection.strong_count() > 0)?;
        let mut held = slot.lock().await;
        last_used = if connection.strong_count() > 1 { Instant::now() } else { held.as_ref()?.1 };
        if last_used.elapsed() >= IDLE {
            return held.take().map(drop);
        }
    }
}
