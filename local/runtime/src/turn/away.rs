//! What a turn does for a user who may have walked away: it keeps the machine awake, and calls them back.

use std::{collections::HashSet, convert::Infallible, sync::Arc, time::Duration};

use mework_config::context::Context;
use mework_conversation::{Conversation, state::State};
use mework_protocol::{conversation::Ending, ids::CardId};
use mework_store::record::Record;

use super::Turn;
use crate::{
    Runtime,
    notify::{self, News, Notification},
};

/// Most turns that are shorter are scripts' or tests', and would start a program for nothing.
const AWAKE_AFTER: Duration = Duration::from_secs(2);

impl Turn {
    /// A card may wait all night, so the machine may sleep then.
    pub(super) async fn keep_awake(&self) -> Infallible {
        let context = &self.setup.starter.context;
        if self.runtime.is_on_a_host() || !context.config.controller.keep_awake {
            return std::future::pending().await;
        }
        tokio::time::sleep(AWAKE_AFTER).await;
        loop {
            self.conversation.wait_until(|state| !waits_for_the_user(state)).await;
            let _hold = self.runtime.awake.hold(context);
            self.conversation.wait_until(waits_for_the_user).await;
        }
    }

    /// Once for all the cards that have waited a while.
    pub(super) async fn call_back_for_cards(&self) -> Infallible {
        let context = &self.setup.starter.context;
        if !context.config.notify.is_set() {
            return std::future::pending().await;
        }
        // A subagent's own turn tells of its cards.
        let cards = |state: &State| -> HashSet<CardId> {
            state.waiting_cards().filter(|card| card.agent.is_none() && !card.is_offer).map(|card| card.id).collect()
        };
        let mut told = HashSet::new();
        loop {
            self.conversation.wait_until(|state| !cards(state).is_subset(&told)).await;
            let new = &cards(&self.conversation.state()) - &told;
            let answered = self.conversation.wait_until(|state| cards(state).is_disjoint(&new));
            if tokio::time::timeout(context.config.notify.delay(), answered).await.is_err() {
                told = cards(&self.conversation.state());
                tell(&self.runtime, context, &self.authority, &self.authority.record(), News::Waiting);
            }
        }
    }
}

fn waits_for_the_user(state: &State) -> bool {
    state.waiting_cards().any(|card| !card.is_offer)
}

/// `None` for an ending that is the user's own doing, or after which work goes on.
pub(super) fn news_of(ending: Ending) -> Option<News> {
    match ending {
        Ending::Finished => Some(News::Finished),
        Ending::Failed => Some(News::Failed),
        Ending::MaxRounds | Ending::Budget => Some(News::CutShort),
        Ending::Stopped | Ending::HandedOff | Ending::Transitioned => None,
    }
}

pub fn notification_of(record: &Record, news: News) -> Notification {
    Notification { kind: "conversation", id: record.id.to_string(), title: record.title.clone(), news }
}

pub(super) fn tell(
    runtime: &Arc<Runtime>,
    context: &Context,
    conversation: &Arc<Conversation>,
    record: &Record,
    news: News,
) {
    let conversation = conversation.clone();
    notify::send_later(runtime, context, notification_of(record, news), move |why| conversation.warn(why));
}
