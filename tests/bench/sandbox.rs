//! What confining a command costs.

use std::time::Duration;

use mework_testkit::{call, say};
use serde_json::json;

use crate::{
    Bench, ROUND_TRIP,
    measure::{medians, time},
    report::{Target, duration},
};

const COMMANDS: usize = 20;
const WRITE_FILES: &str = "mkdir many; seq -f many/%g 5000 | xargs touch; rm -r many";

impl Bench<'_> {
    pub fn sandbox(&self) {
        // An ordinary home, so that there is something to hide and to protect.
        self.host.sh("git init -q; cd; mkdir -p .aws .gnupg .config/gh .cargo/registry .npm .cache/pip; touch .netrc");
        self.host.write("../.bash_profile", "export TMPDIR=/tmp");
        self.host.write("../lacking.py", include_str!("../e2e/lacking.py"));
        self.confined_commands("namespaces");
        self.laptop.mework(&["disconnect", "devbox"]).ok();
        self.host.sh(
            "pkill -x mework-agent || true; sed -i 's/^/command=\"python3 lacking.py namespaces\" /' ../.ssh/authorized_keys",
        );
        self.confined_commands("landlock");
    }

    fn confined_commands(&self, mechanism: &str) {
        self.host.network.shape(Duration::ZERO, None);
        assert_eq!(self.laptop.mework(&["connect", "devbox", "--json"]).json()["sandbox"]["mechanism"], mechanism);
        let turn = |level: &str, command: &str, count: usize| {
            // A turn that only repeats itself is ended.
            for number in 0..count {
                self.model.then(call("bash", json!({"command": format!("{command} # {number}")})));
            }
            self.model.then(say("Done."));
            let took = time(self.mework(&["run", "-w", "devbox:project", "--security", level, "go"]));
            assert_eq!(self.model.last_request().last_result(), "(no output)");
            self.model.forget_requests();
            took
        };
        let each = |command, count: usize| {
            let (confined, free) = medians(7, || turn("sandboxed", command, count), || turn("full", command, count));
            (confined / count as f64, free / count as f64)
        };

        let (confined, free) = each("true", COMMANDS);
        let name = format!("A command under {mechanism}, over a free one");
        self.report.row(&name, [duration(confined), duration(free)], confined - free, " ms", Target::AtMost(8.0));
        let (files_confined, files_free) = each(WRITE_FILES, 1);
        let (ours, theirs) = (duration(files_confined), duration(files_free));
        println!(
            "| Making and removing 5,000 files under {mechanism} | {ours} | {theirs} | {:.2}× | | |",
            files_confined / files_free
        );

        self.host.network.shape(ROUND_TRIP, None);
        let (delayed, _) = each("true", COMMANDS);
        let trips = ((delayed - confined) / (ROUND_TRIP.as_secs_f64() * 1e3)).round();
        let name = format!("The same command at 50 ms under {mechanism}, whole trips");
        let sides = [duration(delayed), format!("{} with no delay", duration(confined))];
        self.report.row(&name, sides, trips, " round trips", Target::AtMost(1.0));
    }
}
