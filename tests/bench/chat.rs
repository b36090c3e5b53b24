//! `mework chat` beside Codex's terminal interface.

use std::{
    fs,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use mework_testkit::Terminal;
use serde_json::Value;

use crate::{
    Bench,
    measure::{bytes_of, milliseconds, quantile},
    paced,
    report::{Target, duration},
};

/// Both draw this before what is typed.
const PROMPT: &str = "› ";
const MODEL: &str = "lab/m";
const STARTS: usize = 5;
const KEYS: usize = 100;
/// Not a multiple of the reply's pace or of a frame's, so that keys land at every point of both.
const BETWEEN_KEYS: Duration = Duration::from_millis(23);
const BETWEEN_WORDS: Duration = Duration::from_millis(15);
const IDLE: Duration = Duration::from_secs(3);

const QUESTION: &str = "Explain paging";
const LAST_WORD: &str = "Finished.";
const SECTION: &str = r#"## Rounding

Floor division drops a **short last page**, so `pages` has to round up:

```rust
pub fn pages<T>(items: &[T], size: usize) -> Vec<&[T]> {
    let count = items.len().div_ceil(size); // "101 / 25" is 5
    items.chunks(size).take(count).collect()
}
```

- An empty list has *no* pages.

```python
def pages(items, size):
    return [items[at:at + size] for at in range(0, len(items), size)]
```

"#;

impl Bench<'_> {
    /// In a folder on the laptop, with neither a controller nor the laptop's own agent running.
    pub fn chat(&self) {
        let program = self.prepare_cold_starts(&paced::serve(reply_to));
        let project = self.laptop.path("project");
        self.laptop.append(".codex/config.toml", &format!("\n[projects.{project:?}]\ntrust_level = \"trusted\"\n"));
        let mut mework = self.mework(&["chat"]);
        mework.current_dir(&project).env("COLORTERM", "truecolor");
        let mut codex = self.laptop.command(program);
        codex.args(["--model", MODEL]).current_dir(&project).env("COLORTERM", "truecolor");

        let ours = || {
            let (terminal, took) = start(&mework);
            greet(&terminal);
            let peak = peak_of(&terminal) + self.peak_behind_the_client();
            drop(terminal);
            self.stop_controller_and_agent();
            (took, peak)
        };
        let theirs = || {
            let (terminal, took) = start(&codex);
            greet(&terminal);
            (took, peak_of(&terminal))
        };
        let runs: Vec<_> = (0..=STARTS).map(|_| [ours(), theirs()]).skip(1).collect();
        self.report_cold_starts(["`chat` ready for typing", "Its peak memory after one exchange"], &runs, 0.5);

        let [(our_echoes, our_bytes), (their_echoes, their_bytes)] = [&mework, &codex].map(|command| {
            let (terminal, _) = start(command);
            (echoes_during_a_reply(&terminal), bytes_while_idle(&terminal))
        });
        let describe = |echoes: &[f64]| {
            let [usual, worst] = [0.95, 1.0].map(|fraction| duration(quantile(echoes.to_vec(), fraction)));
            format!("{usual}, worst {worst}")
        };
        self.report.row(
            "A key's echo in `chat` while a reply streams, 95th percentile",
            [describe(&our_echoes), format!("Codex CLI: {}", describe(&their_echoes))],
            quantile(our_echoes, 0.95),
            " ms",
            Target::AtMost(16.0),
        );
        self.report.row(
            "What an idle `chat` draws in 3 s",
            [format!("{our_bytes} bytes"), format!("Codex CLI: {their_bytes} bytes")],
            our_bytes as f64,
            " bytes",
            Target::AtMost(0.0),
        );
    }
}

fn reply_to(request: &Value) -> (String, Duration) {
    // Codex also asks for a title, as JSON.
    if request["input"].to_string().contains(QUESTION) && request["text"]["format"].is_null() {
        (SECTION.repeat(4) + LAST_WORD, BETWEEN_WORDS)
    } else {
        ("Hello.".into(), Duration::ZERO)
    }
}

/// Also returns the milliseconds until a typed `x` had echoed and the model's name was shown.
fn start(command: &Command) -> (Terminal, f64) {
    let started = Instant::now();
    let terminal = Terminal::start_with(command, (40, 120), "00/00/00");
    // Any sooner, and the echo could be the kernel's.
    terminal.answer(PROMPT, "x");
    terminal.wait_for(&format!("{PROMPT}x"));
    terminal.wait_for(MODEL);
    (terminal, milliseconds(started, Instant::now()))
}

fn greet(terminal: &Terminal) {
    send(terminal);
    terminal.wait_for("Hello.");
}

/// Codex takes an Enter that closely follows other keys for part of a paste.
fn send(terminal: &Terminal) {
    sleep(Duration::from_millis(200));
    terminal.press("\r");
}

fn peak_of(terminal: &Terminal) -> f64 {
    bytes_of("VmHWM", &fs::read_to_string(format!("/proc/{}/status", terminal.process_id())).unwrap())
}

/// In milliseconds, from each key until the screen shows it in its place.
fn echoes_during_a_reply(terminal: &Terminal) -> Vec<f64> {
    terminal.press(&format!("\x1b[200~{QUESTION}\x1b[201~"));
    terminal.wait_for(QUESTION);
    send(terminal);
    terminal.wait_for("Rounding");

    let mut line = PROMPT.to_owned();
    let mut echoes = Vec::new();
    while echoes.len() < KEYS && !terminal.screen().contains(LAST_WORD) {
        let key = (echoes.len() % 10).to_string();
        line.push_str(&key);
        let pressed = Instant::now();
        terminal.press(&key);
        terminal.wait_for(&line);
        echoes.push(milliseconds(pressed, Instant::now()));
        sleep(BETWEEN_KEYS);
    }
    assert!(echoes.len() >= 20, "only {} keys were typed while the reply streamed", echoes.len());
    terminal.wait_for(LAST_WORD);
    echoes
}

fn bytes_while_idle(terminal: &Terminal) -> usize {
    // The end of the turn is drawn after the reply's last word.
    sleep(Duration::from_secs(1));
    let before = terminal.raw().len();
    sleep(IDLE);
    terminal.raw().len() - before
}
