//! Files from the user's own machine that go with a message.

use anyhow::{Context as _, Result, anyhow, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use mework_config::context::Context;
use mework_conversation::Conversation;
use mework_hosts::calls;
use mework_machines::Machines;
use mework_models::Content;
use mework_protocol::{
    requests::{Attachment, MAX_ATTACHMENT_BYTES},
    words::WrongCall,
};

const MAX_ATTACHMENTS: usize = 20;
/// Longer text would crowd the context, so the model gets a file to search instead.
const MAX_QUOTED_BYTES: usize = 100_000;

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
        let text = str::from_utf8(&bytes).ok().filter(|text| text.len() <= MAX_QUOTED_BYTES && !text.contains('\0'));
        let said = if let Some(text) = text {
            format!(
                "<attached-file name={name:?}>\n{}\n</attached-file>",
                text.trim_start_matches('\u{feff}').trim_end()
            )
        } else if mework_images::is_image(&bytes) {
            let reduced = mework_images::reduce(bytes).await;
            let (image, (width, height)) =
                reduced.map_err(|error| anyhow!("Local: {name} can't be read as an image: {error}"))?;
            content.images.push(image);
            format!("[Image #{}] {name}, {width}×{height}", conversation.state().next_image())
        } else {
            let host = machines.reach(context, &conversation.record().workspaces[0]).await?;
            let path = host.work(calls::save(conversation.id.0, name.clone(), bytes.into())).await?;
            format!("[The attached file {name} is at {path} on {}]", host.label())
        };
        content.text = format!("{}\n\n{said}", content.text).trim_start().into();
    }
    Ok(())
}
