//! Mework beside its peers, in the same run. `docs/performance.md` has the method.

mod calls;
mod catalog;
mod chat;
mod codex;
mod conversations;
mod echo;
mod footprint;
mod images;
mod limits;
mod measure;
mod moves;
mod paced;
mod page;
mod quadratic;
mod report;
mod sandbox;
mod search;
mod streams;
mod tasks;
mod tools;
mod transfers;
mod turns;

use std::{
    process::{Command, ExitCode},
    time::Duration,
};

use mework_testkit::{HostOptions, Laptop, Model, Protocol, Running, TestHost, enter_namespace, eventually, run};

use crate::report::Report;

const ROUND_TRIP: Duration = Duration::from_millis(50);
const DELAYS: [(Duration, &str); 2] = [(ROUND_TRIP, "50 ms"), (Duration::ZERO, "0 ms")];

/// Each part gets a new one.
struct Bench<'a> {
    host: TestHost,
    laptop: Laptop,
    model: Model,
    report: &'a Report,
}

/// Arguments name the parts to run. By default, all.
fn main() -> ExitCode {
    // No peer can call home, or wait for that to fail.
    enter_namespace("--net", "ip link set lo up");
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let report = Report::default();
    let parts = [
        ("calls", Bench::calls as fn(&_)),
        ("connect", Bench::connect),
        ("search", Bench::search),
        ("limits", Bench::limits),
        ("transfers", Bench::transfers),
        ("small-files", Bench::small_files),
        ("prompt", Bench::prompt),
        ("chat", Bench::chat),
        ("rounds", Bench::rounds),
        ("idle", Bench::idle),
        ("flood", Bench::flood),
        ("images", Bench::images),
        ("echo", Bench::echo),
        ("timeline", Bench::timeline),
        ("snapshot", Bench::snapshot),
        ("quadratic", Bench::quadratic),
        ("sandbox", Bench::sandbox),
        ("streams", Bench::streams),
        ("catalog", Bench::catalog),
        ("first-request", Bench::first_request),
        ("language-server", Bench::language_server),
        ("page", Bench::page),
        ("messages", Bench::finding_messages),
        ("tasks", Bench::tasks),
        ("move", Bench::moves),
    ];
    let names = parts.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("There is no part {unknown}, only: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    report.begin();
    for (_, measure) in parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        // What the build or an earlier part has written would otherwise reach the disk during this one.
        run(&mut Command::new("sync"));
        let shared_folder = std::path::Path::new(env!("CARGO_BIN_EXE_mework")).parent();
        let host = TestHost::with(HostOptions { shared_folder, ..HostOptions::USUAL });
        let model = Model::start(Protocol::Anthropic);
        let laptop = Laptop::new(env!("CARGO_BIN_EXE_mework"));
        laptop.add_host("devbox", &host, "");
        laptop.add_model(&model, "");
        measure(&Bench { host, laptop, model, report: &report });
    }
    report.end()
}

impl Bench<'_> {
    fn mework(&self, arguments: &[&str]) -> Command {
        self.laptop.mework_command(arguments)
    }

    fn tool(&self, name: &str, arguments: serde_json::Value) -> Command {
        self.mework(&["tool", "devbox:project", name, &arguments.to_string()])
    }

    /// Brings up a new link of Mework's, and a ControlMaster that lasts until this is dropped.
    fn connect_both(&self, round_trip: Duration) -> Running {
        self.laptop.mework(&["disconnect", "devbox"]).ok();
        self.host.network.shape(round_trip, None);
        let _ = std::fs::remove_file(self.laptop.path("master"));
        self.laptop.mework(&["connect", "devbox"]).ok();
        let master = Running::start(&mut self.shared_ssh(&["-M", "-N", "devbox"]));
        eventually(|| self.laptop.path("master").exists(), true);
        master
    }

    fn shared_ssh(&self, arguments: &[&str]) -> Command {
        self.laptop.ssh(&[&["-S", self.laptop.path("master").to_str().unwrap()], arguments].concat())
    }

    /// A line of shell on the laptop, in which `$SSH` goes through the ControlMaster.
    fn pipeline(&self, line: &str) -> Command {
        let mut command = self.laptop.command("sh");
        command.args(["-ec", line]).env("SSH", "ssh -F .ssh/config -S master devbox");
        command
    }
}
