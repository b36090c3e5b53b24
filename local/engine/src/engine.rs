use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use mework_hosts::{Check, Hosts, Machine};
use tokio_util::task::TaskTracker;

use crate::{
    Answer, CardId, Context, Conversation, ConversationId, Home, Record, Surroundings, config::Choice, store::Store,
};

pub struct Engine {
    pub home: Home,
    pub hosts: Arc<Hosts>,
    /// Turns and background commands. The controller stays while there are any.
    pub work: TaskTracker,
    pub(crate) store: Arc<Store>,
    pub(crate) models: mework_models::Client,
    /// A conversation is in memory only while something holds it, and then only once.
    loaded: Mutex<HashMap<ConversationId, Weak<Conversation>>>,
}

impl Engine {
    pub fn start(home: Home) -> Result<Arc<Self>> {
        let store = Arc::new(Store::open(&home.data().join("mework.db"))?);
        let is_stale =
            |record: &Record| Timestamp::now().duration_since(record.updated) > SignedDuration::from_hours(7 * 24);
        for never_used in store.records()?.iter().filter(|record| record.title.is_empty() && is_stale(record)) {
            store.delete(never_used.id)?;
        }
        let hosts = Hosts::new(home.path().into());
        Ok(Arc::new(Self {
            home,
            hosts,
            work: TaskTracker::new(),
            store,
            models: Default::default(),
            loaded: Mutex::default(),
        }))
    }

    /// Those that have a message, the latest first.
    pub fn conversations(&self) -> Result<Vec<Record>> {
        Ok(self.store.records()?.into_iter().filter(|record| !record.title.is_empty()).collect())
    }

    /// The start of an id will do.
    pub fn conversation(&self, id: &str) -> Result<Arc<Conversation>> {
        let id = match &self.store.ids_starting_with(id)?[..] {
            [only] if !id.is_empty() => *only,
            [_, _, ..] => bail!("several conversations start with {id:?}; give more of the id"),
            _ => bail!("there is no conversation {id:?}; see `mework conversation list`"),
        };
        let mut loaded = self.loaded.lock().unwrap();
        if let Some(conversation) = loaded.get(&id).and_then(Weak::upgrade) {
            return Ok(conversation);
        }
        let conversation = Arc::new(Conversation::new(self.store.clone(), self.store.load(id)?));
        loaded.retain(|_, held| held.strong_count() > 0);
        loaded.insert(id, Arc::downgrade(&conversation));
        Ok(conversation)
    }

    pub fn delete(&self, id: &str) -> Result<()> {
        let conversation = self.conversation(id)?;
        let state = conversation.state();
        ensure!(state.turn.is_none(), "a turn is running in it; end that with `mework conversation stop {id}`");
        let jobs: Vec<String> =
            state.tasks.iter().filter(|task| task.is_watched).map(|task| task.job.to_string()).collect();
        ensure!(jobs.is_empty(), "it has background commands; end them with `mework jobs stop`: {}", jobs.join(", "));
        self.store.delete(conversation.id)
    }

    pub fn answer(&self, client: &Surroundings, conversation: &str, card: CardId, answer: Answer) -> Result<()> {
        if !matches!(answer, Answer::Deny { .. }) {
            client.require_user("approve a call")?;
        }
        self.conversation(conversation)?.answer(card, answer)
    }

    /// Ends every turn as Stop would, so that each call gets its true result before the controller exits.
    pub async fn stop_all(&self) {
        let loaded: Vec<_> = self.loaded.lock().unwrap().values().filter_map(Weak::upgrade).collect();
        futures_util::future::join_all(loaded.iter().map(|conversation| conversation.stop())).await;
        self.hosts.finish_errands().await;
        self.store.checkpoint();
    }

    /// Checks the way to one machine, or else this machine and the default model.
    pub async fn examine(&self, context: &Context, machine: Option<&Machine>) -> Vec<Check> {
        let file = self.home.config_file();
        let absent = if file.exists() { "" } else { " (absent, which is fine)" };
        let mut checks = vec![Check::new("config", true, format!("{}{absent}", file.display()))];
        checks.extend(self.hosts.examine(machine.unwrap_or(&Machine::Local), &context.caller).await);
        if machine.is_none() {
            checks.push(
                match Choice::find(context, None).and_then(|choice| choice.check_key(context).map(|()| choice)) {
                    Ok(choice) => Check::new("model", true, format!("{}, key: {}", choice.name(), choice.key_origin())),
                    Err(error) => Check::new("model", false, error.to_string()),
                },
            );
        }
        checks
    }
}
