//! A terminal's keystrokes, on a link that a download is filling.

use std::{
    process::{Command, Stdio},
    time::Instant,
};

use mework_testkit::{Direction, Terminal, eventually, run};

use crate::{Bench, ROUND_TRIP, measure::quantile, report::Target};

impl Bench<'_> {
    pub fn echo(&self) {
        self.host.sh("head -c 100M /dev/urandom >big");
        let _master = self.connect_both(ROUND_TRIP);
        self.echo_on("an unlimited link", None);
        self.echo_on("10 Mbit/s", Some(10e6));
    }

    fn echo_on(&self, link: &str, bits_per_second: Option<f64>) {
        self.host.network.shape(ROUND_TRIP, bits_per_second);
        let forever = "while cat project/big; do :; done";
        let ours =
            self.echo_during(self.mework(&["shell", "devbox:"]), self.mework(&["exec", "devbox:", "--", forever]), 100);
        // At 10 Mbit/s each of its keystrokes takes seconds.
        let keys = if bits_per_second.is_some() { 8 } else { 100 };
        let theirs = self.echo_during(self.shared_ssh(&["-tt", "devbox"]), self.shared_ssh(&["devbox", forever]), keys);
        let what = format!("Keystroke echo in a download on {link}, 95th percentile");
        let round_trips = ours / (ROUND_TRIP.as_secs_f64() * 1e3);
        self.report.row(
            &what,
            [ours, theirs].map(|ms| format!("{ms:.0} ms")),
            round_trips,
            " round trips",
            Target::AtMost(3.0),
        );
    }

    fn echo_during(&self, shell: Command, mut download: Command, keys: usize) -> f64 {
        let terminal = Terminal::start(&shell);
        terminal.answer("~$", "echo ty$((1))pe; exec cat\r");
        terminal.wait_for("ty1pe");
        let (network, mut download) =
            (&self.host.network, download.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap());
        network.wait_for_bytes(Direction::FromHost, network.bytes(Direction::FromHost) + 200_000);
        let samples = (0..keys).map(|_| {
            let (shown, pressed) = (terminal.raw().len(), Instant::now());
            terminal.press("x");
            terminal.wait_for_bytes(shown + 1);
            pressed.elapsed().as_secs_f64() * 1e3
        });
        let slowest = quantile(samples.collect(), 0.95);
        run(Command::new("kill").arg(download.id().to_string()));
        download.wait().unwrap();
        terminal.press("\r\x04");
        eventually(|| self.host.processes("cat").len(), 0);
        slowest
    }
}
