//! `cp`, of one large file and of many small ones.

use crate::{
    Bench, DELAYS, ROUND_TRIP,
    measure::{medians, time},
};

const MEBIBYTES: usize = 100;
const SMALL_FILES: usize = 5_000;

impl Bench<'_> {
    /// Writing over a file costs more than making one, and not the same for all ways of doing so.
    fn remove_copies(&self) {
        self.host.sh("rm -rf copy");
        time(self.pipeline("rm -rf copy"));
    }

    fn copying(&self, runs: usize, [from, to]: [&str; 2], peer: &str, check: &str) -> (f64, f64) {
        let checked = |command| {
            self.remove_copies();
            let took = time(command);
            time(self.pipeline(check));
            took
        };
        medians(runs, || checked(self.mework(&["cp", from, to])), || checked(self.pipeline(peer)))
    }

    fn copy_anew(&self, from: &str, to: &str) -> std::process::Command {
        self.remove_copies();
        self.mework(&["cp", from, to])
    }

    pub fn transfers(&self) {
        time(self.pipeline(&format!("head -c {MEBIBYTES}M /dev/urandom | tee big | $SSH 'cat >project/big'")));
        for ((delay, at), [least_down, least_up]) in DELAYS.into_iter().zip([[2.0, 0.95], [0.6, 0.6]]) {
            let _master = self.connect_both(delay);
            let down = self.copying(5, ["devbox:project/big", "copy"], "$SSH cat project/big >copy", "cmp big copy");
            let up = self.copying(
                5,
                ["big", "devbox:project/copy"],
                "$SSH 'cat >project/copy' <big",
                "$SSH cmp project/big project/copy",
            );
            self.report.speed_against(
                "`ssh cat`",
                &format!("100 MiB down at {at}"),
                MEBIBYTES as f64,
                down,
                least_down,
            );
            self.report.speed_against("`ssh cat`", &format!("100 MiB up at {at}"), MEBIBYTES as f64, up, least_up);
        }
        let _master = self.connect_both(ROUND_TRIP);
        self.host.sh("mv big 1; for copy in $(seq 10); do cat 1; done >10");
        self.growth("a download at 50 ms", |size| self.copy_anew(&format!("devbox:project/{size}"), "copy"));
    }

    /// Of about 2 KB each.
    pub fn small_files(&self) {
        let folders = SMALL_FILES / 50;
        let make = format!(
            "for folder in $(seq {folders}); do mkdir -p 1/$folder; head -c 75000 /dev/urandom | base64 | split -l 27 - 1/$folder/; echo >1/$folder/last; done"
        );
        time(self.pipeline(&format!(
            "{make}; test $(find 1 -type f | wc -l) = {SMALL_FILES}; tar -c 1 | $SSH tar -xC project"
        )));
        let _master = self.connect_both(ROUND_TRIP);
        let down = self.copying(
            7,
            ["devbox:project/1", "copy"],
            "mkdir copy; $SSH tar -cC project/1 . | tar -xC copy",
            "diff -r 1 copy",
        );
        let peer = "tar -cC 1 . | $SSH 'mkdir project/copy; tar -xC project/copy'";
        let up = self.copying(7, ["1", "devbox:project/copy"], peer, "$SSH diff -r project/1 project/copy");
        self.report.against("`tar`, `ssh`", "5,000 small files down at 50 ms", down, 1.25);
        self.report.against("`tar`, `ssh`", "5,000 small files up at 50 ms", up, 1.25);

        time(self.pipeline("mkdir 10; for copy in $(seq 10); do cp -r 1 10/$copy; done"));
        self.growth("small files up at 50 ms", |size| self.copy_anew(&size.to_string(), "devbox:project/copy"));
    }
}
