//! Every conversation of a home. One is in memory only while something holds it, and then only once.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, Weak},
};

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use mework_config::redactor::Redactor;
use mework_protocol::{
    address::Machine,
    ids::ConversationId,
    problem::{Problem, Thing},
    projects::Project,
    search::SearchResults,
    written::Written,
};
use mework_store::{Store, damage::BadRow, record::Record};

use crate::{
    Conversation,
    known_tools::KnownTools,
    state::{State, copy, draft::DraftStart},
    written,
};

/// These stay in memory between commands.
const RECENT_CONVERSATIONS: usize = 8;
const MAX_MATCHES: usize = 50;

/// One that has had no message for this long is deleted.
const KEPT_UNUSED: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Conversations {
    store: Arc<Store>,
    redactor: Arc<Redactor>,
    tools: Arc<dyn KnownTools>,
    /// The host that this controller runs on. `None` on a laptop.
    on: Option<Machine>,
    loaded: Mutex<Loaded>,
    /// Held from looking for the draft to making it.
    drafting: Mutex<()>,
}

#[derive(Default)]
struct Loaded {
    all: HashMap<ConversationId, Weak<Conversation>>,
    recent: VecDeque<Arc<Conversation>>,
}

impl Conversations {
    pub fn new(store: Arc<Store>, redactor: Arc<Redactor>, tools: Arc<dyn KnownTools>, on: Option<Machine>) -> Self {
        Self { store, redactor, tools, on, loaded: Mutex::default(), drafting: Mutex::default() }
    }

    /// Without a database or on a full disk, this can wait.
    pub fn delete_unused(&self) {
        for record in self.store.untitled().unwrap_or_default() {
            if !record.is_draft && Timestamp::now().duration_since(record.updated) > KEPT_UNUSED {
                let _ = self.store.delete(record.id);
            }
        }
    }

    /// The one draft, moved to `project`. It begins with `start` if it is new, or if the user has not touched it.
    pub fn draft(&self, project: &Project, start: DraftStart) -> Result<Arc<Conversation>> {
        let _one_draft = self.drafting.lock().unwrap();
        for draft in self.drafts()? {
            if draft.move_draft_to(project, &start)? {
                return Ok(draft);
            }
        }
        let DraftStart { preset, settings, template } = start;
        self.create(Record { is_draft: true, is_untouched: true, preset, ..Record::new(project, settings) }, &template)
    }

    /// There is one at most, unless another's first message is on its way.
    pub fn drafts(&self) -> Result<Vec<Arc<Conversation>>> {
        let mut drafts = Vec::new();
        for record in self.store.untitled()?.into_iter().filter(|record| record.is_draft) {
            match self.by_id(record.id) {
                Ok(draft) => drafts.push(draft),
                // Otherwise no conversation could be started.
                Err(error) => error.downcast::<BadRow>()?.report(),
            }
        }
        Ok(drafts)
    }

    /// Those that have a message, the latest first.
    pub fn listed(&self) -> Result<Vec<Record>> {
        Ok(self.store.records()?.into_iter().filter(|record| !record.title.is_empty()).collect())
    }

    /// The start of an id will do. It fails for one that is in the middle of a move.
    pub fn find(&self, id: &str) -> Result<Arc<Conversation>> {
        let conversation = self.by_id(self.whole_id(id)?)?;
        conversation.state().require_unpaused()?;
        Ok(conversation)
    }

    pub fn whole_id(&self, id: &str) -> Result<ConversationId> {
        match &self.store.ids_starting_with(id)?[..] {
            [only] if !id.is_empty() => Ok(*only),
            [_, _, ..] => bail!("several conversations start with {id:?}; give more of the id"),
            _ => bail!(Problem::missing(Thing::Conversation, id)),
        }
    }

    pub fn by_id(&self, id: ConversationId) -> Result<Arc<Conversation>> {
        let mut loaded = self.loaded.lock().unwrap();
        let conversation = match loaded.all.get(&id).and_then(Weak::upgrade) {
            Some(conversation) => conversation,
            None => {
                let state =
                    State::load(self.store.clone(), self.redactor.clone(), self.tools.clone(), self.on.clone(), id)?;
                Arc::new(Conversation::from(state))
            }
        };
        loaded.all.retain(|_, held| held.strong_count() > 0);
        loaded.all.insert(id, Arc::downgrade(&conversation));
        loaded.recent.retain(|recent| recent.id != id);
        loaded.recent.push_front(conversation.clone());
        loaded.recent.truncate(RECENT_CONVERSATIONS);
        Ok(conversation)
    }

    /// Lets go of those that are paused, so that each is loaded afresh if it is still stored.
    pub fn forget_paused(&self, ids: &[ConversationId]) {
        let is_paused = |held: &Arc<Conversation>| ids.contains(&held.id) && held.paused.is_cancelled();
        let mut loaded = self.loaded.lock().unwrap();
        loaded.all.retain(|_, held| !held.upgrade().as_ref().is_some_and(is_paused));
        loaded.recent.retain(|held| !is_paused(held));
    }

    pub fn in_memory(&self) -> Vec<Arc<Conversation>> {
        self.loaded.lock().unwrap().all.values().filter_map(Weak::upgrade).collect()
    }

    /// The conversation itself, or the last of those that it was handed off to.
    pub fn latest_successor(&self, id: &str) -> Result<Arc<Conversation>> {
        let mut conversation = self.find(id)?;
        while let Some(Ok(successor)) = conversation.record().successor.map(|id| self.by_id(id)) {
            conversation = successor;
        }
        Ok(conversation)
    }

    pub fn fork(&self, id: &str, entry: Option<u32>) -> Result<Arc<Conversation>> {
        self.by_id(copy::fork(&*self.find(id)?, entry)?)
    }

    pub fn create(&self, mut record: Record, template: &[Written]) -> Result<Arc<Conversation>> {
        let timeline = written::timeline_of(&*self.tools, &mut record, template);
        self.store.write(record.id, |batch| batch.conversation(&record, &timeline))?;
        self.by_id(record.id)
    }

    pub fn delete(&self, id: ConversationId) -> Result<()> {
        match self.by_id(id) {
            // It can't be loaded, so no turn is running in it.
            Err(error) if error.is::<BadRow>() => self.store.delete(id)?,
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
            bail!(Problem::BelongsToATask { task: task.id });
        }
        conversation.state().delete()
    }

    pub fn search(&self, text: &str) -> Result<Vec<ConversationId>> {
        Ok(self.store.search(text.trim(), None)?.matches.into_iter().map(|found| found.conversation).collect())
    }

    pub fn find_messages(&self, text: &str) -> Result<SearchResults> {
        self.store.search(text.trim(), Some(MAX_MATCHES))
    }
}
