//! The latest output of the commands that are on the screen.

use std::{collections::BTreeMap, rc::Rc, task::Poll};

use anyhow::Result;
use futures_util::{StreamExt, future::poll_fn, stream::LocalBoxStream};
use mework_protocol::{
    api::{Update, command},
    requests::OutputOf,
};

use crate::session::Session;

#[derive(Default)]
pub struct Outputs {
    watched: BTreeMap<OutputOf, Output>,
}

struct Output {
    /// `None` once it has ended.
    updates: Option<LocalBoxStream<'static, Result<Update>>>,
    text: String,
}

impl Outputs {
    /// Watches these, and no others.
    pub fn watch(&mut self, session: &Rc<Session>, conversation: &str, wanted: &[OutputOf]) {
        self.watched.retain(|of, _| wanted.contains(of));
        for of in wanted {
            let follow = || session.follow(command::WatchOutput { conversation: conversation.into(), of: *of });
            self.watched.entry(*of).or_insert_with(|| Output { updates: Some(follow()), text: String::new() });
        }
    }

    pub fn text(&self, of: OutputOf) -> &str {
        self.watched.get(&of).map_or("", |output| &output.text)
    }

    pub fn has_ended(&self, of: OutputOf) -> bool {
        self.watched.get(&of).is_some_and(|output| output.updates.is_none())
    }

    /// Returns when one has changed. Safe to cancel.
    pub async fn changed(&mut self) {
        poll_fn(|context| {
            let mut has_changed = false;
            for output in self.watched.values_mut() {
                let Some(updates) = &mut output.updates else { continue };
                match updates.poll_next_unpin(context) {
                    Poll::Pending => continue,
                    Poll::Ready(Some(Ok(Update::Output(text)))) => output.text = text,
                    Poll::Ready(Some(Ok(_))) => {}
                    // A command's own result says what went wrong.
                    Poll::Ready(Some(Err(_)) | None) => output.updates = None,
                }
                has_changed = true;
            }
            if has_changed { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }
}
