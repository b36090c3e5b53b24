//! What the calls that could take all of a host's memory do take.

use std::time::Instant;

use mework_testkit::{Reply, Running, call, say};
use serde_json::json;

use crate::{
    Bench,
    measure::{bytes_of, milliseconds, time},
    report::Target,
};

/// Prints the search's status as it was after ten seconds, or just before it ended.
const WATCH_THE_SEARCH: &str = "until id=$(pgrep -f 'mework-agent [s]earch'); do sleep 0.01; done
    for round in $(seq 100); do now=$(grep VmHWM /proc/$id/status) || break; last=$now; sleep 0.1; done; echo $last";
const UNTIL_NO_SEARCH: &str = "while pgrep -f 'mework-agent [s]earch'; do sleep 0.01; done";

impl Bench<'_> {
    pub fn limits(&self) {
        self.large_reads();
        self.explosive_search();
    }

    fn large_reads(&self) {
        self.host.sh("yes 'a line of a large file' | head -c 30000000 >large");
        let calls = (0..8).flat_map(|_| call("read", json!({"path": "large", "end_line": 1})).calls).collect();
        self.model.then(Reply { calls, ..Reply::default() }).then(say("Done."));
        time(self.mework(&["run", "-w", "devbox:project", "go"]));
        assert!(self.model.last_request().last_result().contains("a line of a large file"));
        self.report.size("Eight reads of 30 MB at once: the agent", self.agent_memory("VmHWM"), 30.0);
    }

    fn explosive_search(&self) {
        self.host.sh("head -c 10000000 /dev/urandom | tr '\\000-\\377' '[a*128][b*]' >letters");
        let grep = Running::start(&mut self.tool("grep", json!({"pattern": "a[ab]{300}[^ab]", "path": "letters"})));
        let peak = bytes_of("VmHWM", &self.host.sh(WATCH_THE_SEARCH));
        self.report.size("`grep` for `a[ab]{300}[^ab]` in 10 MB: its process", peak, 100.0);

        let stopped = Instant::now();
        grep.interrupt();
        self.host.sh(UNTIL_NO_SEARCH);
        let taken = milliseconds(stopped, Instant::now());
        self.report.row("From Stop until that has ended", Default::default(), taken, " ms", Target::AtMost(200.0));
    }
}
