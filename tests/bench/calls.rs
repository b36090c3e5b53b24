//! Connecting, and single calls.

use mework_testkit::{Direction, eventually};
use serde_json::json;

use crate::{
    Bench, DELAYS, ROUND_TRIP,
    measure::{medians, time},
    report::Target,
};

impl Bench<'_> {
    pub fn calls(&self) {
        self.host
            .sh("seq -f 'line %g of a source file' 200 | tee file >theirs; echo 'count = 0;' | tee -a file >>theirs");
        let mut edits = 0;
        for (delay, at) in DELAYS {
            let _master = self.connect_both(delay);
            let peer = |command: &'static str| move || time(self.shared_ssh(&["devbox", command]));
            let edit = || {
                edits += 1;
                time(self.tool("edit", json!({"path": "file", "old_text": format!("count = {};", edits - 1), "new_text": format!("count = {edits};")})))
            };
            let calls = [
                ("read", medians(41, || time(self.tool("read", json!({"path": "file"}))), peer("cat project/file"))),
                ("edit", medians(41, edit, peer("sed -i 's/count = /&1/' project/theirs"))),
                ("exec", medians(41, || time(self.mework(&["exec", "devbox:project", "--", "true"])), peer("true"))),
            ];
            for (name, times) in calls {
                self.report.against("ControlMaster", &format!("`{name}` at {at}"), times, 0.5);
            }
            if delay == ROUND_TRIP {
                let over = calls.map(|(_, (ours, _))| ours).into_iter().fold(0.0, f64::max) - delay.as_secs_f64() * 1e3;
                self.report.row(
                    "The slowest of them, over one round trip",
                    Default::default(),
                    over,
                    " ms",
                    Target::AtMost(10.0),
                );
            }
        }
        self.report.size("The idle agent in memory", self.agent_memory("VmRSS"), 10.0);
    }

    /// Each starts with no controller and no daemon.
    pub fn connect(&self) {
        self.host.network.shape(ROUND_TRIP, None);
        let mut sent = 0;
        let mut cold = |uninstall: &[&str]| {
            self.laptop.mework(&[&["disconnect", "devbox"], uninstall].concat()).ok();
            self.laptop.mework(&["shutdown"]).ok();
            eventually(|| self.host.processes("mework-agent").len(), 0);
            let before = self.host.network.bytes(Direction::ToHost);
            let took = time(self.mework(&["connect", "devbox"]));
            sent = sent.max(self.host.network.bytes(Direction::ToHost) - before);
            took
        };
        let plain = || time(self.laptop.ssh(&["devbox", "true"]));
        let (first, known) = (medians(7, || cold(&["--uninstall"]), plain), medians(11, || cold(&[]), plain));
        self.report.against("`ssh host true`", "Cold `connect` at 50 ms", known, 0.85);
        self.report.against("`ssh host true`", "First contact at 50 ms", first, 1.5);
        self.report.size("The agent on the wire, login included", sent as f64, 1.6);
        self.report.size(
            "The agent on disk",
            self.host.sh("cat ~/.mework/agent/*/mework-agent | wc -c").parse().unwrap(),
            4.0,
        );
    }
}
