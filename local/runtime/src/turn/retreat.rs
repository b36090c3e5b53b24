//! What a request gives up when the provider refuses it, so that no part of a conversation's past can stop it for good.
//! Nothing is given up for later requests unless the smaller one was accepted.

use anyhow::Result;
use mework_conversation::{Conversation, left_out, state::State};
use mework_models::{Adjustment, Error, ErrorKind, ImageFault, Message, Protocol, Request};
use mework_protocol::words;
use mework_store::record::LeftOut;

use super::setup::Setup;

pub struct Retreat {
    left_out: LeftOut,
    /// With the provider's words for each thing that was given up.
    appending: Option<String>,
    signatures: Option<String>,
    images: Option<String>,
    images_dropped: usize,
    is_text_only: bool,
}

impl Retreat {
    pub fn new(state: &State, model: &str) -> Self {
        Self {
            left_out: state.record().left_out.get(model).copied().unwrap_or_default(),
            appending: None,
            signatures: None,
            images: None,
            images_dropped: 0,
            is_text_only: false,
        }
    }

    /// If not, every tool is in the declared list.
    pub fn appends(&self) -> bool {
        self.appending.is_none()
    }

    pub fn left_out(&self) -> LeftOut {
        self.left_out
    }

    /// False if there is nothing more to give up for this refusal. What it names goes before what may be at fault.
    pub fn give_way(&mut self, refusal: &Error, request: &Request, protocol: Protocol, state: &State) -> bool {
        let mut images = left_out::images_sent(self.left_out, state.sent_entries());
        images.retain(|_| request.model.vision);
        let is_rejected = refusal.kind == ErrorKind::Rejected;
        let said = refusal.message.clone();
        match refusal.image_fault().filter(|_| !images.is_empty()) {
            Some(ImageFault::TextOnly) => {
                self.is_text_only = true;
                self.drop_images(&images, said);
            }
            // The latest matter most.
            Some(ImageFault::SomeOfThem) => self.drop_images(&images[..images.len().div_ceil(2)], said),
            None if refusal.blames_earlier_reasoning() && self.signatures.is_none() => {
                self.left_out.signatures_before = state.record().next_entry;
                self.signatures = Some(said);
            }
            None if is_rejected && has_appended(request, protocol) => self.appending = Some(said),
            None if is_rejected && !images.is_empty() => self.drop_images(&images, said),
            None => return false,
        }
        true
    }

    fn drop_images(&mut self, oldest: &[(u32, usize)], refusal: String) {
        if let Some((entry, at)) = oldest.last() {
            self.left_out.images_before = (*entry, at + 1);
        }
        self.images_dropped += oldest.len();
        self.images = Some(refusal);
    }

    /// After a request that was accepted: keeps to what it gave up, and tells the user.
    pub fn settle(self, conversation: &Conversation, setup: &Setup) -> Result<()> {
        let model = &setup.settings.model;
        if let Some(refusal) = &self.appending {
            conversation.warn(format!(
                "{model} refused an addition in mid-conversation ({refusal}). From here on, a tool that is turned on joins \
                 the declared list, which costs the cache. Set mid_conversation_tools = false for this model"
            ));
            conversation.update_record(|record| record.refused_appending.extend([model.clone()]))?;
        }
        if let Some(refusal) = &self.signatures {
            conversation.warn(format!("{model} refused its earlier reasoning ({refusal}), so it goes on without that"));
        }
        if let Some(refusal) = &self.images {
            let count = words::count(self.images_dropped as u64, "image");
            let outcome = match self.is_text_only {
                true => "It is sent no more images".into(),
                false => format!("It goes on without {count}, the oldest, and is told so"),
            };
            conversation.warn(format!("{model} refused images ({refusal}). {outcome}"));
        }
        if self.is_text_only {
            setup.line.remember(Adjustment::NoImages, &setup.starter.context);
        }
        if self.images.is_some() || self.signatures.is_some() {
            conversation.update_record(|record| record.left_out.extend([(model.clone(), self.left_out)]))?;
        }
        Ok(())
    }
}

/// Whether the request relied on what `mid_conversation_tools` promises.
fn has_appended(request: &Request, protocol: Protocol) -> bool {
    let relies = |message: &Message| match protocol {
        Protocol::Anthropic => matches!(message, Message::Tools(_) | Message::System(_)),
        Protocol::OpenaiResponses => matches!(message, Message::Tools(_)),
        Protocol::OpenaiChat => false,
    };
    request.model.mid_conversation_tools && request.messages.iter().any(relies)
}
