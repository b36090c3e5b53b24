//! Mework beside its peers, in the same run. `docs/performance.md` has the method.

mod catalog;
mod conversations;
mod link;
mod page;
mod tasks;

use std::{
    process::{Command, ExitCode, Stdio},
    time::Instant,
};

use mework_testkit::{Laptop, Model, Protocol, TestHost};

enum Target {
    AtMost(f64),
    AtLeast(f64),
}

struct Bench {
    host: TestHost,
    laptop: Laptop,
    model: Model,
    misses: u32,
}

/// An argument runs only the parts whose name holds it.
fn main() -> ExitCode {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let parts = [
        ("link", Bench::link as fn(&mut Bench)),
        ("timeline", Bench::timeline),
        ("snapshot", Bench::snapshot),
        ("catalog", Bench::catalog),
        ("page", Bench::page),
        ("tasks", Bench::tasks),
    ];
    let mut misses = 0;
    for (name, measure) in parts.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        let (host, model) = (TestHost::start(), Model::start(Protocol::Anthropic));
        let laptop = Laptop::new(env!("CARGO_BIN_EXE_mework"));
        laptop.add_host("devbox", &host, "");
        laptop.add_model(&model, "");
        println!("\n| {name} | Mework | Peer | Figure | Target | |\n|---|---|---|---|---|---|");
        let mut bench = Bench { host, laptop, model, misses: 0 };
        measure(&mut bench);
        misses += bench.misses;
    }
    if misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Milliseconds, from starting the process to its exit.
fn time(mut command: Command) -> f64 {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    started.elapsed().as_secs_f64() * 1e3
}

fn quantile(mut samples: Vec<f64>, fraction: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * fraction).round() as usize]
}

/// The two take turns, so that both meet the same noise.
fn medians(runs: usize, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> (f64, f64) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..runs).map(|_| (ours(), theirs())).unzip();
    (quantile(ours, 0.5), quantile(theirs, 0.5))
}

impl Bench {
    fn mework(&self, arguments: &[&str]) -> Command {
        self.laptop.mework_command(arguments)
    }

    fn row(&mut self, what: &str, measured: [String; 2], figure: f64, unit: &str, target: Target) {
        let (is_met, target) = match target {
            Target::AtMost(most) => (figure <= most, format!("≤ {most}")),
            Target::AtLeast(least) => (figure >= least, format!("≥ {least}")),
        };
        self.misses += u32::from(!is_met);
        println!(
            "| {what} | {} | {} | {figure:.2}{unit} | {target} | {} |",
            measured[0],
            measured[1],
            if is_met { "met" } else { "MISSED" }
        );
    }

    fn time_row(&mut self, what: &str, (ours, theirs): (f64, f64), most: f64) {
        self.row(what, [ours, theirs].map(|ms| format!("{ms:.0} ms")), ours / theirs, "×", Target::AtMost(most));
    }

    fn size_row(&mut self, what: &str, bytes: f64, most: f64) {
        self.row(what, Default::default(), bytes / 1e6, " MB", Target::AtMost(most));
    }
}
