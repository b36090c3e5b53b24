//! What goes wrong.

use std::{sync::atomic::Ordering::SeqCst, thread::sleep, time::Duration};

use mework_testkit::{Running, run};
use rand::{RngExt, rngs::StdRng};

use crate::World;

/// Whatever others write or remove meanwhile, it ends with no room.
const FILL: &str = "fallocate -l $(df --output=avail . | tail -1)K ballast; cat /dev/zero >>ballast; :";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    CutLink,
    CutInMidFrame,
    Outage,
    KillController,
    KillHostsController,
    KillRelay,
    KillDaemon,
    FillLaptop,
    FillHost,
    FailProvider,
}

impl Fault {
    pub const ALL: [Self; 10] = [
        Self::CutLink,
        Self::CutInMidFrame,
        Self::Outage,
        Self::KillController,
        Self::KillHostsController,
        Self::KillRelay,
        Self::KillDaemon,
        Self::FillLaptop,
        Self::FillHost,
        Self::FailProvider,
    ];

    pub fn ends_a_process(self) -> bool {
        matches!(self, Self::KillController | Self::KillHostsController | Self::KillDaemon)
    }

    pub fn strike(self, world: &World, lasting: Duration, random: &mut StdRng) {
        let World { laptop, host, provider, .. } = world;
        match self {
            Self::CutLink => host.network.cut(),
            Self::CutInMidFrame => host.network.cut_after(random.random_range(0..50_000)),
            Self::Outage => {
                host.network.go_down();
                sleep(lasting);
                host.network.restore();
            }
            Self::KillController => {
                let pattern = format!("^{} controller$", env!("CARGO_BIN_EXE_mework"));
                let own = ["-9", "--ns", &std::process::id().to_string(), "--nslist", "mnt", "-f", &pattern];
                drop(Running::start(laptop.command("pkill").args(own)).finish());
            }
            Self::KillHostsController => _ = host.kill_controller(),
            Self::KillRelay => drop(host.sh("pkill -9 -f 'mework-agent [r]elay' || :")),
            Self::KillDaemon => drop(host.sh("pkill -9 -f 'mework-agent [d]aemon' || :")),
            Self::FillLaptop => {
                run(laptop.command("sh").args(["-c", &format!("cd .mework; {FILL}")]));
                sleep(lasting);
                std::fs::remove_file(laptop.path(".mework/ballast")).unwrap();
            }
            Self::FillHost => {
                host.sh(&format!("set +e; cd; {FILL}"));
                sleep(lasting);
                host.sh("rm -f ~/ballast");
            }
            Self::FailProvider => provider.failures_due.store(random.random_range(1..=4), SeqCst),
        }
    }
}
