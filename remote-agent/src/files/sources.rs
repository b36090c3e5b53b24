//! The texts that a language server is given, and the lines that its answers point to.

use std::{io::Read, path::Path};

use mework_shared::{
    HostPath,
    wire::{Digest, MAX_SOURCE_BYTES, Quote, Source, Stamp},
};

use super::{Bounds, bounds::request_for, cause, read, stamp};

const MAX_QUOTED_CHARS: usize = 200;
/// The largest file from which a line is quoted.
const MAX_QUOTED_FILE_BYTES: usize = 16 * 1024 * 1024;

pub fn source(bounds: &Bounds, path: &HostPath, known: Option<Digest>) -> Source {
    let target = match bounds.resolve(path) {
        Ok(target) if target.allowed => target,
        Ok(target) => return Source::Barred(request_for(&[&target], None)),
        Err(fault) => return Source::Unreadable(fault.message),
    };
    match text_of(&target.path, MAX_SOURCE_BYTES) {
        Ok((stamp, _)) if stamp.digest == known => Source::Unchanged,
        Ok((stamp, text)) => Source::Text(stamp, text),
        Err(why) => Source::Unreadable(format!("{}: {why}", bounds.shown(&target.path))),
    }
}

pub fn quotes(bounds: &Bounds, places: &[(HostPath, u32)]) -> Vec<Quote> {
    let mut quotes = Vec::new();
    for of_one_file in places.chunk_by(|one, other| one.0 == other.0) {
        let target = bounds.resolve(&of_one_file[0].0).ok();
        let is_withheld = target.as_ref().is_none_or(|target| target.is_secret());
        let text =
            target.filter(|target| target.allowed).and_then(|target| text_of(&target.path, MAX_QUOTED_FILE_BYTES).ok());
        let lines: Vec<&str> = text.iter().flat_map(|(_, text)| text.lines()).collect();
        quotes.extend(of_one_file.iter().map(|(_, line)| match lines.get(*line as usize) {
            Some(line) => Quote::Line(line.trim().chars().take(MAX_QUOTED_CHARS).collect()),
            None if is_withheld => Quote::Withheld,
            None => Quote::Missing,
        }));
    }
    quotes
}

fn text_of(path: &Path, most_bytes: usize) -> Result<(Stamp, String), String> {
    let (file, metadata) = read::open(path).map_err(|error| cause(&error))?;
    let mut bytes = Vec::new();
    file.take(most_bytes as u64 + 1).read_to_end(&mut bytes).map_err(|error| cause(&error))?;
    if bytes.len() > most_bytes {
        return Err(format!("it is over the {} MiB that a language server is given", most_bytes >> 20));
    }
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
    Ok((stamp(path, &metadata, Some(&bytes)), text))
}
