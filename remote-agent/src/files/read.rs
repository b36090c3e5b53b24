use std::{
    fs::{File, Metadata},
    io::{self, BufReader, Read},
    ops::RangeInclusive,
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use mework_shared::wire::{Content, Lines, MAX_IMAGE_BYTES, Outcome};
use tokio_util::sync::CancellationToken;

use super::{
    notebook::{self, Notebook},
    stamp::Stamping,
};
use crate::{offload::UntilAbandoned, sys};

const PIECE_BYTES: usize = 64 * 1024;

/// Text is streamed, so that a file's size costs no memory.
pub fn read(path: &Path, wanted: RangeInclusive<u64>, abandoned: &CancellationToken) -> io::Result<Outcome> {
    let (file, metadata) = open(path)?;
    let mut file = Stamping::new(UntilAbandoned::new(file, abandoned));
    let bytes = BufReader::with_capacity(PIECE_BYTES, &mut file);
    let content = match notebook::is_named_like_one(path) && metadata.len() <= MAX_IMAGE_BYTES {
        true => notebook_content(bytes, wanted)?,
        false => content(bytes, metadata.len(), wanted)?,
    };
    Ok(Outcome::Content(file.finish(path, &metadata)?, content))
}

/// One that is damaged is shown as it is.
fn notebook_content(file: impl Read, wanted: RangeInclusive<u64>) -> io::Result<Content> {
    let mut bytes = Vec::new();
    file.take(MAX_IMAGE_BYTES).read_to_end(&mut bytes)?;
    match str::from_utf8(&bytes).ok().and_then(Notebook::parse) {
        Some(notebook) => Lines::read(notebook.shown().as_bytes(), wanted, true).map(Content::Text),
        None => content(bytes.as_slice(), bytes.len() as u64, wanted),
    }
}

fn content(mut file: impl Read, size: u64, wanted: RangeInclusive<u64>) -> io::Result<Content> {
    let is_large = size > MAX_IMAGE_BYTES;
    let mut start = Vec::new();
    (&mut file).take(64).read_to_end(&mut start)?;
    let is_pdf = start.starts_with(b"%PDF-");
    if is_pdf || is_image(&start) {
        if is_large {
            let kind = if is_pdf { "PDF" } else { "image" };
            return Err(io::Error::other(format!("the {kind} is over the limit of {} MiB", MAX_IMAGE_BYTES >> 20)));
        }
        file.take(MAX_IMAGE_BYTES - start.len() as u64).read_to_end(&mut start)?;
        return Ok(if is_pdf { Content::Pdf(start.into()) } else { Content::Image(start.into()) });
    }
    let bytes = start.as_slice().chain(file);
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
    let mut sample = Vec::new();
    (&mut text).take(8 * 1024).read_to_end(&mut sample)?;
    if sample.contains(&0) {
        return Ok(Content::Binary { bytes: size });
    }
    Lines::read(sample.as_slice().chain(text), wanted, !is_large).map(Content::Text)
}

pub fn open(path: &Path) -> io::Result<(File, Metadata)> {
    if path.is_dir() {
        return Err(io::Error::other("it is a folder; use ls"));
    }
    let file = sys::open_resolved(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(io::Error::other("it is not a regular file")) }
}

fn is_image(start: &[u8]) -> bool {
    let is_webp = start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP");
    is_webp || [&b"\x89PNG\r\n"[..], b"\xff\xd8\xff", b"GIF87a", b"GIF89a"].iter().any(|magic| start.starts_with(magic))
}
