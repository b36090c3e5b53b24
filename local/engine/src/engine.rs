use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, Mutex, Weak, atomic::AtomicBool},
};

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use mework_hosts::{Attendant, Hosts};
use mework_models::{Image, ImageSource};
use mework_protocol::{
    address::Machine, home::Home, ids::ConversationId, machines::Check, surroundings::Surroundings, written::Written,
};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::{
    catalog::servers::Servers,
    config::Choice,
    context::Context,
    conversation::{Conversation, record::Record},
    phased::supervisor::Supervisor,
    preview::MAX_BROWSERS,
    redactor::Redactor,
    store::{BadRow, Store},
};

/// These stay in memory between commands.
const RECENT_CONVERSATIONS: usize = 8;

pub struct Engine {
    pub home: Home,
    pub hosts: Arc<Hosts>,
    /// Turns and background commands. The controller stays while there are any.
    pub work: TaskTracker,
    pub(crate) store: Arc<Store>,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) models: mework_models::Client,
    /// Held from reading a project or a preset to saving it.
    pub(crate) library: Mutex<()>,
    /// Held from looking for the draft to making it.
    pub(crate) drafting: Mutex<()>,
    pub(crate) servers: Servers,
    pub(crate) supervisor: Supervisor,
    /// Every subagent and workflow that a restart cut off is at work again.
    pub(crate) has_resumed_delegates: AtomicBool,
    pub(crate) browsers: Arc<Semaphore>,
    /// The conversations that have had a turn since the controller started.
    pub(crate) started: Mutex<HashSet<ConversationId>>,
    loaded: Mutex<Loaded>,
}

/// A conversation is in memory only while something holds it, and then only once.
#[derive(Default)]
struct Loaded {
    all: HashMap<ConversationId, Weak<Conversation>>,
    recent: VecDeque<Arc<Conversation>>,
}

impl Engine {
    /// It starts without a database too, since the commands about hosts need none.
    pub fn start(home: Home) -> Arc<Self> {
        let store = Arc::new(Store::open(&home.database()));
        let is_stale =
            |record: &Record| Timestamp::now().duration_since(record.updated) > SignedDuration::from_hours(7 * 24);
        let untitled = store.untitled().unwrap_or_default();
        for never_used in untitled.iter().filter(|record| !record.is_draft && is_stale(record)) {
            // On a full disk, this can wait.
            let _ = store.delete(never_used.id);
        }
        Arc::new(Self {
            hosts: Hosts::new(home.path().into(), home.id()),
            home,
            work: TaskTracker::new(),
            store,
            redactor: Arc::default(),
            models: Default::default(),
            library: Mutex::default(),
            drafting: Mutex::default(),
            servers: Servers::default(),
            supervisor: Supervisor::default(),
            has_resumed_delegates: false.into(),
            browsers: Arc::new(Semaphore::new(MAX_BROWSERS)),
            started: Mutex::default(),
            loaded: Mutex::default(),
        })
    }

    pub fn context(&self, surroundings: Surroundings, attendant: Option<Arc<dyn Attendant>>) -> Result<Context> {
        Context::new(&self.home, &self.redactor, surroundings, attendant)
    }

    pub fn images(&self) -> Arc<dyn ImageSource> {
        self.store.clone()
    }

    pub fn image(&self, reference: &str) -> Result<Image> {
        self.store.image(reference)
    }

    /// Those that have a message, the latest first.
    pub fn conversations(&self) -> Result<Vec<Record>> {
        Ok(self.store.records()?.into_iter().filter(|record| !record.title.is_empty()).collect())
    }

    /// The start of an id will do.
    pub fn conversation(&self, id: &str) -> Result<Arc<Conversation>> {
        self.conversation_by_id(self.whole_id(id)?)
    }

    pub(crate) fn whole_id(&self, id: &str) -> Result<ConversationId> {
        match &self.store.ids_starting_with(id)?[..] {
            [only] if !id.is_empty() => Ok(*only),
            [_, _, ..] => bail!("several conversations start with {id:?}; give more of the id"),
            _ => bail!("there is no conversation {id:?}; see `mework conversation list`"),
        }
    }

    pub(crate) fn conversation_by_id(&self, id: ConversationId) -> Result<Arc<Conversation>> {
        let mut loaded = self.loaded.lock().unwrap();
        let conversation = match loaded.all.get(&id).and_then(Weak::upgrade) {
            Some(conversation) => conversation,
            None => Arc::new(Conversation::load(self.store.clone(), self.redactor.clone(), id)?),
        };
        loaded.all.retain(|_, held| held.strong_count() > 0);
        loaded.all.insert(id, Arc::downgrade(&conversation));
        loaded.recent.retain(|recent| recent.id != id);
        loaded.recent.push_front(conversation.clone());
        loaded.recent.truncate(RECENT_CONVERSATIONS);
        Ok(conversation)
    }

    pub(crate) fn conversations_in_memory(&self) -> Vec<Arc<Conversation>> {
        self.loaded.lock().unwrap().all.values().filter_map(Weak::upgrade).collect()
    }

    /// The conversation itself, or the last of those that it was handed off to.
    pub fn latest_successor(&self, id: &str) -> Result<Arc<Conversation>> {
        let mut conversation = self.conversation(id)?;
        while let Some(Ok(successor)) = conversation.record().successor.map(|id| self.conversation_by_id(id)) {
            conversation = successor;
        }
        Ok(conversation)
    }

    pub(crate) fn create(&self, mut record: Record, template: &[Written]) -> Result<Arc<Conversation>> {
        let timeline = record.open_with(template);
        self.store.write(record.id, |batch| batch.conversation(&record, &timeline))?;
        self.conversation_by_id(record.id)
    }

    pub fn delete(&self, id: &str) -> Result<()> {
        let whole_id = self.whole_id(id)?;
        match self.conversation_by_id(whole_id) {
            // It can't be loaded, so no turn is running in it.
            Err(error) if error.is::<BadRow>() => self.store.delete(whole_id)?,
            conversation => self.delete_unless_busy(&*conversation?)?,
        }
        let mut loaded = self.loaded.lock().unwrap();
        let is_kept = |other: &Arc<Conversation>| self.store.has(other.id).unwrap_or(true);
        loaded.all.retain(|_, held| held.upgrade().as_ref().is_some_and(is_kept));
        loaded.recent.retain(is_kept);
        Ok(())
    }

    fn delete_unless_busy(&self, conversation: &Conversation) -> Result<()> {
        if let Some(parent) = conversation.record().parent {
            bail!("it is the transcript of a subagent, and goes with the conversation {}", parent.conversation);
        }
        if let Some(task) =
            conversation.record().phase_work.and_then(|phase_work| self.store.task(phase_work.task).ok())
        {
            bail!("it is a transcript of the task {0}, and goes with that: mework task delete {0}", task.id);
        }
        conversation.state().delete()?;
        self.servers.let_go(conversation.id, |_| false);
        Ok(())
    }

    /// Ends every turn as Stop would, so that each call gets its true result before the controller exits. A turn that
    /// waits for the user is left as it is, and goes on when its card is answered.
    pub async fn stop_all(&self) {
        self.supervisor.closing.cancel();
        let loaded = self.conversations_in_memory();
        let working = loaded.iter().filter(|conversation| conversation.state().own_cards().next().is_none());
        futures_util::future::join_all(working.map(|conversation| conversation.stop())).await;
        self.servers.close_all().await;
        loaded.iter().filter_map(|conversation| conversation.page.try_lock().ok()).for_each(|mut page| *page = None);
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

    /// Unless it is `thorough`, it says only that the database can't be opened, if that is so.
    pub async fn examine_database(&self, thorough: bool) -> Vec<Check> {
        let fault = |message: String| Check::new("database", false, message);
        if !thorough {
            return self.store.check_open().err().map(|error| fault(format!("{error:#}"))).into_iter().collect();
        }
        let store = self.store.clone();
        match tokio::task::spawn_blocking(move || store.faults()).await {
            Ok(faults) if faults.is_empty() => {
                vec![Check::new("database", true, self.home.database().display().to_string())]
            }
            Ok(faults) => faults.into_iter().map(fault).collect(),
            Err(error) => vec![fault(error.to_string())],
        }
    }
}
