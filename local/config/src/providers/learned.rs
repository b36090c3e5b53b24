//! What providers have said of their models, and what they have refused. It is only a cache: all of it can be found
//! out again, and is when it has aged.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use jiff::{SignedDuration, Timestamp};
use mework_models::{Adjustment, Limits};
use mework_protocol::home::Home;
use serde::{Deserialize, Serialize};

/// An organisation gets verified, and a gateway updated.
const REFUSALS_LAST: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_MODELS: usize = 256;

static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

#[derive(Default, Serialize, Deserialize)]
pub struct Learned(BTreeMap<String, Lessons>);

/// Of one model at one address.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lessons {
    limits: Limits,
    asked: Option<Timestamp>,
    adjustments: BTreeSet<Adjustment>,
    refused: Option<Timestamp>,
}

impl Learned {
    pub fn load(home: &Home) -> Self {
        let Ok(bytes) = std::fs::read(file(home)) else { return Self::default() };
        serde_json::from_slice(&bytes).inspect_err(|_| tracing::warn!("models.json is damaged")).unwrap_or_default()
    }

    pub fn of(&self, key: &str) -> Lessons {
        self.0.get(key).cloned().unwrap_or_default()
    }

    pub fn update(home: &Home, key: &str, change: impl FnOnce(&mut Lessons)) -> Lessons {
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let mut learned = Self::load(home);
        if learned.0.len() >= MAX_MODELS {
            let oldest = learned.0.iter().min_by_key(|(_, lessons)| lessons.asked.max(lessons.refused));
            let oldest = oldest.map(|(key, _)| key.clone()).unwrap_or_default();
            learned.0.remove(&oldest);
        }
        change(learned.0.entry(key.into()).or_default());
        if let Err(error) = learned.save(home) {
            tracing::warn!(%error, "can't write models.json");
        }
        learned.of(key)
    }

    fn save(&self, home: &Home) -> std::io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(home.data())?;
        draft.write_all(&serde_json::to_vec_pretty(self)?)?;
        draft.persist(file(home))?;
        Ok(())
    }
}

fn file(home: &Home) -> PathBuf {
    home.data().join("models.json")
}

fn is_within(time: Option<Timestamp>, age: SignedDuration) -> bool {
    time.is_some_and(|time| Timestamp::now().duration_since(time).abs() < age)
}

impl Lessons {
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn was_asked_within(&self, age: SignedDuration) -> bool {
        is_within(self.asked, age)
    }

    /// `None` if the provider did not answer, which leaves what it said before.
    pub fn note_answer(&mut self, limits: Option<Limits>) {
        self.asked = Some(Timestamp::now());
        if let Some(limits) = limits {
            self.limits = limits;
        }
    }

    pub fn adjustments(&self) -> BTreeSet<Adjustment> {
        if is_within(self.refused, REFUSALS_LAST) { self.adjustments.clone() } else { BTreeSet::new() }
    }

    pub fn note_adjustment(&mut self, adjustment: Adjustment) {
        self.adjustments = self.adjustments();
        self.adjustments.insert(adjustment);
        self.refused = Some(Timestamp::now());
    }
}
