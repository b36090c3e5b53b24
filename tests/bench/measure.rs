//! Time and memory.

use std::{
    fs,
    process::{Command, Stdio},
    time::Instant,
};

use crate::Bench;

/// Milliseconds, from starting the process to its exit.
pub fn time(mut command: Command) -> f64 {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).stdout(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    milliseconds(started, Instant::now())
}

pub fn milliseconds(from: Instant, to: Instant) -> f64 {
    (to - from).as_secs_f64() * 1e3
}

pub fn quantile(mut samples: Vec<f64>, fraction: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * fraction).round() as usize]
}

pub fn median(runs: usize, sample: impl FnMut(usize) -> f64) -> f64 {
    quantile((0..runs).map(sample).collect(), 0.5)
}

/// The two take turns, so that both meet the same noise.
pub fn medians(runs: usize, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> (f64, f64) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..runs).map(|_| (ours(), theirs())).unzip();
    (quantile(ours, 0.5), quantile(theirs, 0.5))
}

/// The sum, in bytes, of a field of any number of `/proc/PID/status`.
pub fn bytes_of(field: &str, statuses: &str) -> f64 {
    let kibibytes = |line: &str| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok();
    let found: Vec<f64> = statuses.lines().filter_map(kibibytes).collect();
    assert!(!found.is_empty(), "there is no {field} in {statuses}");
    found.iter().sum::<f64>() * 1024.0
}

impl Bench<'_> {
    pub fn controller_memory(&self, field: &str) -> f64 {
        bytes_of(
            field,
            &fs::read_to_string(format!("/proc/{}/status", self.laptop.endpoint().unwrap()["pid"])).unwrap(),
        )
    }

    /// The daemon and its relays.
    pub fn agent_memory(&self, field: &str) -> f64 {
        bytes_of(field, &self.host.sh("for id in $(pgrep -x mework-agent); do cat /proc/$id/status; done"))
    }

    /// The time, and the peak bytes of the largest process that the command waited for.
    pub fn time_and_peak(&self, command: Command) -> (f64, f64) {
        let mut timed = self.laptop.command("/usr/bin/time");
        timed.args(["-f", "%M", "-o", "peak"]).arg(command.get_program()).args(command.get_args());
        (time(timed), fs::read_to_string(self.laptop.path("peak")).unwrap().trim().parse::<f64>().unwrap() * 1024.0)
    }

    /// `job` makes the command for a job of that many times the usual size.
    pub fn growth(&self, what: &str, mut job: impl FnMut(usize) -> Command) {
        let [usual, large] = [1, 10].map(|size| {
            let (times, peaks): (Vec<_>, Vec<_>) = (0..3).map(|_| self.time_and_peak(job(size))).unzip();
            (quantile(times, 0.5), quantile(peaks, 1.0) + self.controller_memory("VmHWM") + self.agent_memory("VmHWM"))
        });
        self.report.growth(what, usual, large);
    }
}
