//! Stdin as a stream of bytes, which a prompt can borrow.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytes;
use mework_protocol::words::WrongCall;
use tokio::sync::mpsc;

/// Above any prompt or tool call that the controller takes.
const MAX_TEXT_BYTES: u64 = 100 * 1024 * 1024;

static HOLDS_THE_KEYBOARD: AtomicBool = AtomicBool::new(false);
static BORROWER: Mutex<Option<mpsc::Sender<Bytes>>> = Mutex::new(None);

/// A blocked read can't be taken back, so from here on all typing comes through this thread.
pub fn stream() -> mpsc::Receiver<Bytes> {
    let (sender, receiver) = mpsc::channel(4);
    HOLDS_THE_KEYBOARD.store(io::stdin().is_terminal(), SeqCst);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 128 * 1024];
        while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
            let borrower = BORROWER.lock().unwrap().clone().filter(|borrower| !borrower.is_closed());
            let sent = borrower.as_ref().unwrap_or(&sender).blocking_send(Bytes::copy_from_slice(&buffer[..count]));
            if sent.is_err() && borrower.is_none() {
                break;
            }
        }
        HOLDS_THE_KEYBOARD.store(false, SeqCst);
    });
    receiver
}

/// What is typed until the result is dropped, if [`stream`] has the keyboard.
pub fn borrow() -> Option<mpsc::Receiver<Bytes>> {
    HOLDS_THE_KEYBOARD.load(SeqCst).then(|| {
        let (sender, receiver) = mpsc::channel(4);
        *BORROWER.lock().unwrap() = Some(sender);
        receiver
    })
}

/// An argument, where `-` stands for all of stdin.
pub fn unless_dash(argument: String) -> Result<String> {
    if argument == "-" { text_of(Path::new("-")) } else { Ok(argument) }
}

/// A file's text, where `-` is stdin.
pub fn text_of(file: &Path) -> Result<String> {
    let (name, mut text) = (if file == "-" { "stdin".into() } else { file.display().to_string() }, Vec::new());
    let source: io::Result<Box<dyn Read>> =
        if file == "-" { Ok(Box::new(io::stdin())) } else { File::open(file).map(|file| Box::new(file) as _) };
    let read = source.and_then(|source| DecodeReaderBytes::new(source).take(MAX_TEXT_BYTES + 1).read_to_end(&mut text));
    read.with_context(|| format!("Local: can't read {name}"))?;
    ensure!(text.len() as u64 <= MAX_TEXT_BYTES, WrongCall(format!("Local: {name} is over the limit of 100 MiB")));
    Ok(String::from_utf8_lossy(&text).into())
}
