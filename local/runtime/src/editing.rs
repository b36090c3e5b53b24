//! Text that a user puts into a conversation without sending it.

use anyhow::Result;
use mework_config::{context::Context, providers};
use mework_conversation::Conversation;
use mework_protocol::requests::Edit;

/// A broken `config.toml`, and so no `context`, keeps nobody from editing.
pub async fn edit(context: Option<Context>, conversation: &Conversation, edit: Edit) -> Result<u32> {
    if !matches!(edit, Edit::Delete { .. }) {
        learn_key(context, conversation).await;
    }
    conversation.edit(edit)
}

pub async fn rename(context: Option<Context>, conversation: &Conversation, title: &str) -> Result<()> {
    learn_key(context, conversation).await;
    conversation.rename(title)
}

async fn learn_key(context: Option<Context>, conversation: &Conversation) {
    if let Some(context) = context {
        providers::learn_key(&context, &conversation.record().settings.model).await;
    }
}
