//! Asks for a key or a line. A question can be dropped, as when another client answers a card first.

use std::time::Duration;

use anyhow::{Result, bail};
use crossterm::event::{self, Event, EventStream, KeyCode, KeyModifiers};
use futures_util::{StreamExt, future::ready, stream::BoxStream};

use super::{Declined, Interrupted, RawMode, inert, is_attended, redirect, show, stdin, warn};

const INTERRUPT: char = '\x03';
const END_OF_INPUT: char = '\x04';
const CLEAR_LINE: char = '\x15';
const BACKSPACE: char = '\x7f';

pub struct Keyboard {
    keys: BoxStream<'static, char>,
    _raw: RawMode,
}

impl Keyboard {
    /// Drops what was typed ahead: it was not an answer to a question that the user had not seen.
    pub fn open() -> Result<Self> {
        let raw = RawMode::enter()?;
        let keys = match stdin::borrow() {
            Some(mut typed) => {
                let chunks = futures_util::stream::poll_fn(move |context| typed.poll_recv(context));
                chunks
                    .flat_map(|bytes| {
                        futures_util::stream::iter(String::from_utf8_lossy(&bytes).chars().collect::<Vec<_>>())
                    })
                    .boxed()
            }
            None => {
                drop_unread_keys()?;
                let events = EventStream::new().take_while(|event| ready(event.is_ok()));
                events.filter_map(|event| ready(event.ok().as_ref().and_then(as_char))).boxed()
            }
        };
        Ok(Self { keys, _raw: raw })
    }

    /// `None` at the end of input.
    async fn key(&mut self) -> Result<Option<char>> {
        match self.keys.next().await {
            Some(INTERRUPT) => Err(Interrupted.into()),
            key => Ok(key.filter(|key| *key != END_OF_INPUT)),
        }
    }

    pub async fn line(&mut self, echo: bool) -> Result<Option<String>> {
        let mut line = String::new();
        let answer = loop {
            let kept = match self.key().await {
                Ok(Some('\r' | '\n')) => break Ok(Some(line)),
                Ok(Some(BACKSPACE | '\x08')) => line.floor_char_boundary(line.len().saturating_sub(1)),
                Ok(Some(CLEAR_LINE)) => 0,
                Ok(Some(key)) if key.is_control() => continue,
                Ok(Some(key)) => {
                    line.push(key);
                    echo.then(|| show(key));
                    continue;
                }
                ended => break ended.map(|_| None),
            };
            let erased = console::measure_text_width(&line.split_off(kept));
            echo.then(|| show("\x08 \x08".repeat(erased)));
        };
        show("\n");
        answer
    }
}

pub async fn ask_line(question: &str, echo: bool) -> Result<Option<String>> {
    if let Some(console) = redirect::console() {
        return Ok(console.ask_line(question, !echo).await);
    }
    let mut keyboard = Keyboard::open()?;
    show(inert(question));
    keyboard.line(echo).await
}

/// Warns, and then asks whether to go ahead unless `--yes` was given.
pub async fn confirm(warning: &str, yes: bool) -> Result<()> {
    if !yes && !is_attended() {
        bail!("{warning}\nNothing was changed. Add --yes to go ahead.");
    }
    if let Some(console) = redirect::console().filter(|_| !yes) {
        anyhow::ensure!(console.confirm(warning).await, Declined);
        return Ok(());
    }
    warn(warning);
    if yes { Ok(()) } else { agree().await }
}

/// Fails unless the user says yes.
pub async fn agree() -> Result<()> {
    let answer = ask_line("Go ahead? [y/N] ", true).await?.unwrap_or_default();
    anyhow::ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), Declined);
    Ok(())
}

/// Those that the system holds, and those that crossterm has read already. It looks at neither in no time at all.
fn drop_unread_keys() -> Result<()> {
    #[cfg(unix)]
    rustix::termios::tcflush(std::io::stderr(), rustix::termios::QueueSelector::IFlush)?;
    while event::poll(Duration::from_millis(10))? {
        event::read()?;
    }
    Ok(())
}

fn as_char(event: &Event) -> Option<char> {
    let key = event.as_key_press_event()?;
    match key.code {
        KeyCode::Char(letter) if key.modifiers == KeyModifiers::CONTROL => Some((letter as u8 & 0x1f).into()),
        KeyCode::Char(key) => Some(key),
        KeyCode::Enter => Some('\r'),
        KeyCode::Backspace => Some(BACKSPACE),
        _ => None,
    }
}
