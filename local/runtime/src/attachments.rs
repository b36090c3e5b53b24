//! Files that go with a message.

use anyhow::{Context as _, Result, anyhow, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_hosts::calls;
use mework_machines::Machines;
use mework_models::Content;
use mework_protocol::{
    attached,
    requests::{Attachment, MAX_ATTACHMENT_BYTES},
    words::WrongCall,
};

const MAX_ATTACHMENTS: usize = 20;
/// Longer text would crowd the context, so the model gets a file to search instead.
pub const MAX_QUOTED_BYTES: usize = 100_000;

/// An image or a short text goes into the message. Anything else is saved on the first workspace's machine.
pub async fn attach(
    machines: &Machines,
    context: &Context,
    conversation: &Conversation,
    content: &mut Content,
    attachments: Vec<Attachment>,
) -> Result<()> {
    ensure!(
        attachments.len() <= MAX_ATTACHMENTS,
        WrongCall(format!("a message takes at most {MAX_ATTACHMENTS} files"))
    );
    for Attachment { name, base64 } in attachments {
        let bytes = BASE64_STANDARD.decode(base64).with_context(|| format!("Local: {name} is not in base64"))?;
        ensure!(bytes.len() as u64 <= MAX_ATTACHMENT_BYTES, WrongCall(format!("Local: {name} is over 32 MiB")));
        add(machines, context, conversation, content, &name, bytes).await?;
    }
    Ok(())
}

pub async fn add(
    machines: &Machines,
    context: &Context,
    conversation: &Conversation,
    content: &mut Content,
    name: &str,
    bytes: Vec<u8>,
) -> Result<()> {
    let text = str::from_utf8(&bytes).ok().filter(|text| text.len() <= MAX_QUOTED_BYTES && !text.contains('\0'));
    let said = if let Some(text) = text {
        attached::quote(name, text)
    } else if mework_images::is_image(&bytes) {
        let reduced = mework_images::reduce(bytes).await;
        let (image, (width, height)) =
            reduced.map_err(|error| anyhow!("Local: {name} can't be read as an image: {error}"))?;
        content.images.push(image);
        format!("[Image #{}] {name}, {width}×{height}", conversation.state().next_image())
    } else {
        let host = machines.reach(context, &conversation.record().workspaces[0]).await?;
        let path = host.work(calls::save(conversation.id.0, name.into(), bytes.into())).await?;
        format!("[The attached file {name} is at {path} on {}]", host.label())
    };
    append(content, &said);
    Ok(())
}

pub fn append(content: &mut Content, text: &str) {
    content.text = format!("{}\n\n{text}", content.text).trim_start().into();
}
