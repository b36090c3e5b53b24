//! From the blocks of the editor's prompt to a message.

use std::{fs, path::Path};

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, ResourceLink};
use anyhow::{Context as _, Result, bail, ensure};
use base64::prelude::*;
use mework_protocol::{
    requests::{Attachment, MAX_ATTACHMENT_BYTES, Message},
    workspace::Workspace,
};
use url::Url;

use crate::places;

pub fn of(blocks: Vec<ContentBlock>, workspaces: &[Workspace]) -> Result<Message> {
    let mut message = Message { keeps_composer: true, ..Message::default() };
    let mut text = String::new();
    for block in blocks {
        match block {
            ContentBlock::Text(block) => text += &block.text,
            ContentBlock::Image(image) => {
                let name = format!("image.{}", image.mime_type.rsplit('/').next().unwrap_or_default());
                message.attachments.push(Attachment { name, base64: image.data });
            }
            ContentBlock::ResourceLink(link) => text += &add_link(&mut message, &link, workspaces)?,
            ContentBlock::Resource(embedded) => {
                let (uri, base64) = match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(file) => {
                        (file.uri, BASE64_STANDARD.encode(file.text))
                    }
                    EmbeddedResourceResource::BlobResourceContents(file) => (file.uri, file.blob),
                    _ => bail!("the message has a kind of resource that Mework does not know, so it was not sent"),
                };
                let name = name_of(&uri, workspaces);
                text += &format!("@{name}");
                message.attachments.push(Attachment { name, base64 });
            }
            _ => bail!("Mework takes text, images and files, so the message was not sent"),
        }
    }
    ensure!(!text.trim().is_empty() || !message.attachments.is_empty(), "the message is empty");
    Ok(Message { text: Some(text), ..message })
}

/// Returns what stands for it in the text. The editor's files are on this machine, wherever the workspaces are.
fn add_link(message: &mut Message, link: &ResourceLink, workspaces: &[Workspace]) -> Result<String> {
    let Some(path) = Url::parse(&link.uri).ok().and_then(|url| url.to_file_path().ok()) else {
        return Ok(link.uri.clone());
    };
    if let Some(mention) = places::mention_of(workspaces, &path) {
        message.mentions.extend(path.is_file().then(|| mention.clone()));
        return Ok(format!("@{mention}"));
    }
    let name = name_of(&link.uri, workspaces);
    let bytes = read(&path).with_context(|| format!("Local: can't attach {}", path.display()))?;
    message.attachments.push(Attachment { name: name.clone(), base64: BASE64_STANDARD.encode(bytes) });
    Ok(format!("@{name}"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let found = fs::metadata(path)?;
    ensure!(found.is_file(), "it is no file, and not in a workspace");
    ensure!(found.len() <= MAX_ATTACHMENT_BYTES, "it is over the limit of 32 MiB; use `mework cp`");
    Ok(fs::read(path)?)
}

/// Outside the workspaces it has no folder, which a model might look for on a host. A selection keeps its lines.
fn name_of(uri: &str, workspaces: &[Workspace]) -> String {
    let Some((url, path)) = Url::parse(uri).ok().and_then(|url| Some((url.clone(), url.to_file_path().ok()?))) else {
        return uri.into();
    };
    let name =
        places::mention_of(workspaces, &path).unwrap_or(path.file_name().unwrap_or_default().to_string_lossy().into());
    url.fragment().map_or(name.clone(), |lines| format!("{name}#{lines}"))
}
