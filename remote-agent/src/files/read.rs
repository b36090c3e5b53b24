use std::{
    fs::{File, Metadata},
    io::{self, BufRead, BufReader, Read},
    ops::RangeInclusive,
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use mework_shared::wire::{Content, Lines, MAX_IMAGE_BYTES, Outcome};
use tokio_util::sync::CancellationToken;

use super::stamp::Stamping;
use crate::{offload::UntilAbandoned, sys};

const PIECE_BYTES: usize = 64 * 1024;
const MAX_BYTES: usize = 60 * 1024;
/// The line number and tab that the controller puts in front of each line.
const NUMBERING_BYTES: usize = 8;
/// What is shown of a line that doesn't fit in a result by itself.
const CUT_LINE_CHARS: usize = 2_000;

/// Text is streamed, so that a file's size costs no memory.
pub fn read(path: &Path, wanted: RangeInclusive<u64>, abandoned: &CancellationToken) -> io::Result<Outcome> {
    let (file, metadata) = open(path)?;
    let mut file = Stamping::new(UntilAbandoned::new(file, abandoned));
    let content = content(BufReader::with_capacity(PIECE_BYTES, &mut file), metadata.len(), wanted)?;
    Ok(Outcome::Content(file.finish(path, &metadata)?, content))
}

fn content(mut file: impl Read, size: u64, wanted: RangeInclusive<u64>) -> io::Result<Content> {
    let is_large = size > MAX_IMAGE_BYTES;
    let mut start = Vec::new();
    (&mut file).take(64).read_to_end(&mut start)?;
    if is_image(&start) {
        if is_large {
            return Err(io::Error::other(format!("the image is over the limit of {} MiB", MAX_IMAGE_BYTES >> 20)));
        }
        file.take(MAX_IMAGE_BYTES - start.len() as u64).read_to_end(&mut start)?;
        return Ok(Content::Image(start.into()));
    }
    let bytes = start.as_slice().chain(file);
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes));
    let mut sample = Vec::new();
    (&mut text).take(8 * 1024).read_to_end(&mut sample)?;
    if sample.contains(&0) {
        return Ok(Content::Binary { bytes: size });
    }
    lines(sample.as_slice().chain(text), wanted, !is_large).map(Content::Text)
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

fn lines(mut text: impl BufRead, wanted: RangeInclusive<u64>, count_all: bool) -> io::Result<Lines> {
    let mut result = Lines { first: *wanted.start(), lines: Vec::new(), last_is_cut: false, more: false, total: None };
    let mut consumed = 0;
    while consumed + 1 < result.first && text.skip_until(b'\n')? > 0 {
        consumed += 1;
    }
    let mut room = MAX_BYTES;
    while consumed < *wanted.end() && !result.more && !result.last_is_cut {
        let mut bytes = Vec::new();
        if (&mut text).take(MAX_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        if !bytes.ends_with(b"\n") {
            text.skip_until(b'\n')?;
        }
        consumed += 1;
        let line = String::from_utf8_lossy(&bytes);
        let line = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(&line);
        match room.checked_sub(line.len() + NUMBERING_BYTES) {
            Some(left) => {
                room = left;
                result.lines.push(line.to_owned());
            }
            None if result.lines.is_empty() => {
                result.last_is_cut = true;
                result.lines.push(line.chars().take(CUT_LINE_CHARS).collect());
            }
            None => result.more = true,
        }
    }
    let at_end = text.fill_buf()?.is_empty();
    result.more |= !at_end;
    if count_all || at_end {
        while text.skip_until(b'\n')? > 0 {
            consumed += 1;
        }
        result.total = Some(consumed);
    }
    Ok(result)
}
