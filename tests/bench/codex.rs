//! Mework and Codex CLI, each from a cold start, in a folder on the laptop.

use std::{fs, path::Path, process::Command};

use mework_testkit::{Running, eventually, run};

use crate::{
    Bench,
    measure::{bytes_of, quantile, time},
    report::{Target, megabytes},
};

const OUR_CONFIG: &str = r#"
[providers.lab]
protocol = "openai-responses"
base_url = "URL"

[providers.lab.models.m]
price = { input = 1000.0, output = 2000.0 }
"#;

impl Bench<'_> {
    /// Points both at a model that speaks Responses at `url`, and makes the Git folder `project`. Returns Codex's program.
    pub fn prepare_cold_starts(&self, url: &str) -> String {
        self.laptop.write(".mework/config.toml", OUR_CONFIG.replace("URL", url));
        self.laptop.write(".codex/config.toml", include_str!("codex.toml").replace("URL", url));
        time(self.pipeline("git init -q project"));

        // Its own binary, without the Node.js program that usually starts that.
        let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/bench/node_modules/@openai");
        let program = run(Command::new("find").arg(modules).args(["-type", "f", "-name", "codex", "-print", "-quit"]));

        // Linux maps a file that was just written in larger pieces than one that it has read, and counts them all.
        self.laptop.mework(&["shutdown"]).ok();
        for binary in [env!("CARGO_BIN_EXE_mework"), &program] {
            run(Command::new("sync").arg(binary));
            run(Command::new("dd").args([&format!("if={binary}"), "iflag=nocache", "count=0"]));
        }
        program
    }

    /// The peaks of the controller, and of the laptop's own relay and daemon, added up.
    pub fn peak_behind_the_client(&self) -> f64 {
        let status = |id: &str| fs::read_to_string(format!("/proc/{id}/status")).unwrap();
        let agent: String = self.local_agent_processes().lines().map(status).collect();
        self.controller_memory("VmHWM") + bytes_of("VmHWM", &agent)
    }

    pub fn stop_controller_and_agent(&self) {
        self.laptop.mework(&["disconnect", "local"]).ok();
        self.laptop.mework(&["shutdown"]).ok();
        eventually(|| self.local_agent_processes(), "");
    }

    /// Each run has a time and a peak of memory, for Mework and then for Codex.
    pub fn report_cold_starts(&self, [of_time, of_memory]: [&str; 2], runs: &[[(f64, f64); 2]], most: f64) {
        let [ours, theirs] = [0, 1].map(|side| {
            let (times, peaks) = runs.iter().map(|run| run[side]).unzip();
            (quantile(times, 0.5), quantile(peaks, 0.5))
        });
        self.report.against("Codex CLI", of_time, (ours.0, theirs.0), most);
        let measured = [megabytes(ours.1), format!("Codex CLI: {}", megabytes(theirs.1))];
        self.report.row(of_memory, measured, ours.1 / theirs.1, "×", Target::AtMost(most));
    }

    fn local_agent_processes(&self) -> String {
        let pattern = format!("^{}/", self.laptop.path(".mework/agent").display());
        Running::start(Command::new("pgrep").args(["-f", &pattern])).finish().stdout
    }
}
