//! What Mework takes when it has nothing to do, and when it has too much.

use std::{fs, time::Duration};

use mework_testkit::{Direction, Network, call, say};
use serde_json::json;

use crate::{Bench, measure::time, report::Target};

const HOSTS: usize = 100;
const WATCHED: Duration = Duration::from_secs(30);
const PING_EVERY: Duration = Duration::from_secs(5);
/// Two of the smallest packets that SSH has, in bytes.
const PING_AND_PONG: f64 = 104.0;
const FLOOD: &str = "yes 'a line of a very long log' | head -c 10000000000";

impl Bench<'_> {
    /// Each host is an address of its own that leads to the one sshd.
    pub fn idle(&self) {
        let networks: Vec<_> = (0..HOSTS).map(|_| Network::start(self.host.address)).collect();
        for (number, Network { address, .. }) in networks.iter().enumerate() {
            let (name, place) =
                (format!("host-{number}"), format!("HostName {}\nPort {}", address.ip(), address.port()));
            self.laptop.add_host(&name, &self.host, &format!("{place}\nStrictHostKeyChecking accept-new"));
            time(self.mework(&["connect", &name]));
        }
        let used = || {
            let threads = fs::read_dir(format!("/proc/{}/task", self.laptop.endpoint().unwrap()["pid"])).unwrap();
            let nanoseconds = threads.filter_map(|thread| {
                fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
            });
            (nanoseconds.sum::<f64>(), networks.iter().map(|network| network.bytes(Direction::ToHost)).sum::<usize>())
        };
        // Until the threads that helped to connect have gone, and their time with them.
        std::thread::sleep(WATCHED / 2);
        let before = used();
        std::thread::sleep(WATCHED);
        let after = used();
        assert!(networks.iter().all(|network| network.connections() == 1));
        assert_eq!(self.laptop.mework(&["hosts", "--json"]).ok().matches("\"connected\"").count(), HOSTS);
        self.report.size("The controller with 100 idle hosts", self.controller_memory("VmRSS"), 100.0);
        let cpu = format!("{:.1}% of a core", 100.0 * (after.0 - before.0) / WATCHED.as_nanos() as f64);
        let sent = (after.1 - before.1) as f64 / HOSTS as f64 / WATCHED.div_duration_f64(PING_EVERY);
        self.report.row(
            "What it sends to each in 5 s",
            [cpu, String::new()],
            sent,
            " bytes",
            Target::AtMost(PING_AND_PONG),
        );
    }

    /// Once for `exec`, which passes it all on, and once for a model.
    pub fn flood(&self) {
        self.model.then(call("bash", json!({"command": FLOOD, "timeout": 600_000}))).then(say("Done."));
        let commands = [
            &["exec", "devbox:project", "--", FLOOD][..],
            &["run", "-w", "devbox:project", "--security", "full", "go"],
        ];
        let client =
            commands.map(|arguments| self.time_and_peak(self.mework(arguments)).1).into_iter().fold(0.0, f64::max);
        assert!(self.model.last_request().last_result().contains("a line of a very long log"));
        self.report.size("A command prints 10 GB: the controller", self.controller_memory("VmHWM"), 64.0);
        self.report.size("The client meanwhile", client, 64.0);
        self.report.size("The agent meanwhile", self.agent_memory("VmHWM"), 64.0);
        let on_disk = self.host.sh("du -cb --exclude mework-agent ~/.mework /tmp/mework-* | tail -1 | cut -f1");
        self.report.size("What it leaves on the host's disk", on_disk.parse().unwrap(), 10.0);
    }
}
