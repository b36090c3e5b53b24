//! What the user has asked for, done one after the other, so that `/level full` comes before the message after it.

use std::{collections::VecDeque, time::Instant};

use anyhow::Result;
use futures_util::future::{LocalBoxFuture, OptionFuture};

use crate::{
    editor::Editor,
    flows::{Effect, mode::Mode},
};

pub type Flow = LocalBoxFuture<'static, Result<Effect>>;

#[derive(Clone)]
pub enum Job {
    Open,
    /// Starts a controller, if there is none, and watches the conversation again.
    Rejoin,
    OfferToGoOn,
    Enter(Editor),
    SetMode(Mode),
    Rewind,
    Leave,
}

#[derive(Default)]
pub struct Work {
    current: Option<Current>,
    waiting: VecDeque<Job>,
}

pub struct Current {
    pub job: Job,
    pub since: Instant,
    /// What it has said of itself.
    pub progress: Option<String>,
    flow: Flow,
}

impl Work {
    pub fn add(&mut self, job: Job) {
        self.waiting.push_back(job);
    }

    pub fn add_first(&mut self, job: Job) {
        self.waiting.push_front(job);
    }

    pub fn current(&self) -> Option<&Current> {
        self.current.as_ref()
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Job> {
        self.waiting.iter()
    }

    pub fn is_idle(&self) -> bool {
        self.current.is_none() && self.waiting.is_empty()
    }

    pub fn take_next(&mut self) -> Option<Job> {
        if self.current.is_some() { None } else { self.waiting.pop_front() }
    }

    pub fn begin(&mut self, job: Job, flow: Flow) {
        self.current = Some(Current { job, since: Instant::now(), progress: None, flow });
    }

    pub fn set_progress(&mut self, text: String) {
        if let Some(current) = &mut self.current {
            current.progress = Some(text);
        }
    }

    pub fn take_waiting(&mut self) -> Vec<Job> {
        self.waiting.drain(..).collect()
    }

    pub fn cancel(&mut self) -> Option<Job> {
        self.current.take().map(|current| current.job)
    }

    /// Safe to cancel.
    pub async fn ended(&mut self) -> (Job, Result<Effect>) {
        let result = OptionFuture::from(self.current.as_mut().map(|current| &mut current.flow)).await;
        match result.and_then(|result| Some((self.cancel()?, result))) {
            Some(ended) => ended,
            None => std::future::pending().await,
        }
    }
}
