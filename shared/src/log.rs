//! The log of a controller or a daemon: a file of limited size, and the one before it.
//!
//! Only Mework's own crates write to it, and they never name a key, a prompt or what a file holds.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Mutex, RwLock},
};

use serde::{Deserialize, Serialize};
use tracing::{Level, Metadata};
use tracing_subscriber::{Layer, filter::dynamic_filter_fn, layer::SubscriberExt};

pub const LEVEL_VARIABLE: &str = "MEWORK_LOG";
const MAX_FILE_BYTES: u64 = 1024 * 1024;

static LEVEL: RwLock<Level> = RwLock::new(Level::INFO);

#[derive(Clone, Debug, Serialize, Deserialize, ts_rs::TS)]
pub struct LogText {
    pub text: String,
    /// Reading after this gives what has been added since.
    pub end: u64,
}

/// `place` is asked for each line. While it gives `None`, or the disk is full, lines are lost and no work stops.
pub fn start(place: impl Fn() -> Option<PathBuf> + Send + 'static) {
    let is_wanted = |about: &Metadata| about.target().starts_with("mework") && *about.level() <= *LEVEL.read().unwrap();
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Mutex::new(LogFile(place)))
        .with_target(false)
        .log_internal_errors(false)
        .with_filter(dynamic_filter_fn(move |about, _| is_wanted(about)));
    if tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines)).is_ok() {
        std::panic::set_hook(Box::new(|panic| {
            // A message that was put together may quote the text that was being worked on.
            let message = panic.payload().downcast_ref::<&str>();
            tracing::error!(at = panic.location().map(ToString::to_string), cause = message, "panicked");
        }));
    }
}

/// `name` is the value of [`LEVEL_VARIABLE`]. The level never goes down again.
pub fn raise_level(name: &str) -> Result<(), String> {
    let wanted: Level = name.parse().map_err(|_| format!("{LEVEL_VARIABLE} is {name:?}; set it to info or debug"))?;
    let mut level = LEVEL.write().unwrap();
    *level = wanted.max(*level);
    Ok(())
}

/// Without `after`, all that is kept.
pub fn read(path: &Path, after: Option<u64>) -> io::Result<LogText> {
    let length = fs::metadata(path).map_or(0, |file| file.len());
    let mut bytes = Vec::new();
    let start = match after {
        Some(after) if after <= length => after,
        // The file has been put aside since.
        _ => {
            read_from(&older(path), after.unwrap_or(0), &mut bytes)?;
            0
        }
    };
    let end = start + read_from(path, start, &mut bytes)?;
    Ok(LogText { text: String::from_utf8_lossy(&bytes).into(), end })
}

fn read_from(path: &Path, start: u64, bytes: &mut Vec<u8>) -> io::Result<u64> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        file => file?,
    };
    file.seek(SeekFrom::Start(start))?;
    Ok(file.take(2 * MAX_FILE_BYTES).read_to_end(bytes)? as u64)
}

fn older(path: &Path) -> PathBuf {
    path.with_added_extension("1")
}

/// It is opened for each line, since daemons of several versions share it, and its folder may be cleaned and made again.
struct LogFile<Place>(Place);

impl<Place: Fn() -> Option<PathBuf>> Write for LogFile<Place> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let path = self.0().ok_or(io::ErrorKind::NotFound)?;
        if fs::metadata(&path).is_ok_and(|file| file.len() >= MAX_FILE_BYTES) {
            fs::rename(&path, older(&path))?;
        }
        File::options().create(true).append(true).open(path)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_follower_gets_each_line_once_while_the_log_stays_within_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        let mut file = LogFile(|| Some(path.clone()));
        let mut written = String::new();
        let mut followed = read(&path, None).unwrap();
        for number in 0..500 {
            let line = format!("{number:010000}\n");
            file.write_all(line.as_bytes()).unwrap();
            written += &line;
            if number % 7 == 2 {
                let more = read(&path, Some(followed.end)).unwrap();
                followed = LogText { text: followed.text + &more.text, end: more.end };
            }
        }
        assert!(followed.text == written);
        let kept = read(&path, None).unwrap().text;
        assert!(written.ends_with(&kept) && (MAX_FILE_BYTES..3 * MAX_FILE_BYTES).contains(&(kept.len() as u64)));
    }
}
