//! What Ctrl-V takes from this machine's clipboard, and an image that is dropped on the window.

use std::path::Path;

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};
use mework_protocol::requests::{Attachment, MAX_ATTACHMENT_BYTES};

use crate::editor::Chip;

const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

pub async fn read() -> Result<Chip> {
    let read = || {
        let mut clipboard = arboard::Clipboard::new()?;
        match clipboard.get_image() {
            Ok(image) => as_png(&image).map(|png| Chip::File(attachment("clipboard.png", &png))),
            Err(_) => Ok(Chip::Text(clipboard.get_text()?.replace("\r\n", "\n"))),
        }
    };
    let chip = tokio::task::spawn_blocking(read).await?;
    chip.context("Local: can't paste from the clipboard (/attach FILE sends an image too)")
}

/// A terminal pastes the path of a file that is dropped on it.
pub fn dropped_image(pasted: &str) -> Option<Attachment> {
    let words = shlex::split(pasted).filter(|words| words.len() == 1 && !cfg!(windows));
    let path = words.map_or(pasted.trim().trim_matches('"').to_owned(), |mut words| words.remove(0));
    let path = Path::new(&path);
    let ending = path.extension()?.to_str()?.to_lowercase();
    if !path.is_absolute() || !IMAGE_ENDINGS.contains(&ending.as_str()) {
        return None;
    }
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_ATTACHMENT_BYTES)?;
    Some(attachment(&path.file_name()?.to_string_lossy(), &std::fs::read(path).ok()?))
}

fn attachment(name: &str, bytes: &[u8]) -> Attachment {
    Attachment { name: name.into(), base64: BASE64_STANDARD.encode(bytes) }
}

fn as_png(image: &arboard::ImageData) -> Result<Vec<u8>> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, image.width.try_into()?, image.height.try_into()?);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&image.bytes)?;
    writer.finish()?;
    Ok(png)
}
