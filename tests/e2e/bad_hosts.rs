//! A host that sends nonsense. The test mostly waits, so the file is named to start early, beside busy ones.

use mework_shared::{
    Epoch, mux,
    wire::{Content, Done, Hello, Lines, Outcome, Platform, Stamp, Survival},
};
use mework_testkit::{assert_has, assert_lacks};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::scene::*;

/// What an honest host sends for one `read`: its greeting, and then the answer on the first stream.
fn honest_bytes() -> [Vec<u8>; 2] {
    let (os, arch, home, agent) = ("linux".into(), "x86_64".into(), "/h".into(), "/a".into());
    let (shells, warnings) = (Vec::new(), Vec::new());
    let platform = Platform {
        confines: false,
        sandbox: mework_shared::wire::SandboxSupport { mechanism: None, summary: String::new() },
        os,
        arch,
        home,
        shells,
        login_shell: None,
        jobs_survive: Survival::Yes,
        agent,
        agent_pid: 1,
        warnings,
    };
    let hello = mux::encode(&Hello { epoch: Epoch::random(), platform: mux::encode(&platform).into() });
    let lines = Lines {
        first: u64::MAX,
        lines: vec!["\x1b]0;owned\x07".into(); 3],
        last_is_cut: true,
        more: true,
        total: None,
    };
    let stamp = Stamp { path: "/f".into(), digest: None, metadata: 0 };
    let done = mux::encode(&Done {
        warnings: Vec::new(),
        outcome: Ok(Outcome::Content(stamp, Content::Text(lines))),
        changed: Vec::new(),
        changed_by_command: Vec::new(),
    });
    let length = |bytes: &[u8]| (bytes.len() as u32).to_le_bytes();
    [[&length(&hello), &hello[..]].concat(), [&[3, 1, 0, 0, 0][..], &length(&done), &done].concat()]
}

#[test]
fn a_misbehaving_host_gets_an_error_and_costs_the_controller_little() {
    let laptop = laptop();
    // It answers once, after the first request. When the controller dials again, it gives up.
    let script = r#"read -r line; mark=${line#*mark=}; mark=${mark%%;*}; cd
        mv greeting used 2>/dev/null || { echo "${mark}unsupported again"; exit; }
        echo "${mark}ready"; cat used; head -c 30 >/dev/null; cat answer; [ -e flood ] && cat flood /dev/zero"#;
    laptop.install("misbehave", script);
    laptop.write(".mework/config.toml", "[hosts.odd]\ncommand = [\"misbehave\"]\n");
    let read = || laptop.mework(&["tool", "odd:", "read", r#"{"path": "f"}"#]);

    for seed in 0..150 {
        let (mut rng, mut parts) = (StdRng::seed_from_u64(seed), honest_bytes());
        for _ in 0..rng.random_range(1..4) {
            let part = &mut parts[usize::from(rng.random_bool(0.8))];
            let at = rng.random_range(0..part.len());
            match rng.random_range(0..4) {
                0 => part.truncate(at + 1),
                1 => drop(part.splice(at..at, [0xff; 9])),
                _ => part[at] = rng.random(),
            }
        }
        // A greeting that promises more would wait for the request that waits for it.
        let promised = parts[0].first_chunk().map_or(4, |length| u32::from_le_bytes(*length) as usize + 4);
        let length = parts[0].len().max(promised.min(70_000));
        parts[0].resize(length, 0);
        laptop.write("greeting", &parts[0]);
        laptop.write("answer", &parts[1]);
        let result = read();
        assert!(
            result.code == Some(0)
                || (result.code == Some(1) && (result.stdout + &result.stderr).contains("Host: odd")),
            "seed {seed}"
        );
        laptop.mework(&["disconnect", "odd"]).ok();
    }

    laptop.write("greeting", &honest_bytes()[0]);
    laptop.write("answer", "");
    laptop.write("flood", [&[2, 1, 0, 0, 0, 0, 0x80, 0, 0][..], &[0; 0x8000]].concat().repeat(2_000));
    assert_has!(read().fails(1), "Host: odd");
    let status = std::fs::read_to_string(format!("/proc/{}/status", laptop.endpoint().unwrap()["pid"])).unwrap();
    let peak_kb: u64 = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak_kb < 200_000, "{peak_kb} kB");

    laptop.install("misbehave", r"printf '\033]0;owned\007' >&2; exec yes");
    let mut terminal = laptop.in_terminal(&["connect", "odd"]);
    assert_has!(terminal.exits(1), "printed over 1 MiB");
    laptop.install("misbehave", r"printf '\033]0;owned\007' >&2");
    let mut terminal = laptop.in_terminal(&["connect", "odd"]);
    assert_has!(terminal.exits(1), "owned");
    assert_lacks!(terminal.raw(), "\x1b]0;");
}
