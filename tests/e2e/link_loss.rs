use mework_testkit::{Direction, HostOptions, assert_has, assert_lacks, eventually, say};
use rand::{Rng, RngExt, SeedableRng, rngs::StdRng};
use rustix::process::Signal;
use serde_json::json;

use crate::scene::*;

#[test]
fn a_command_goes_on_while_the_link_is_down_and_its_output_arrives_once() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let job = scene.start_exec("echo ran >>count; echo before; cat gate; seq 50000; touch finished; exit 9");
    job.stdout.wait_for("before");
    scene.host.network.go_down();
    job.stderr.wait_for("SSH: devbox: reconnecting");
    assert_eq!(scene.laptop.mework(&["hosts", "--json"]).json()[0]["state"], "reconnecting");
    scene.host.sh("echo during >gate");
    scene.host.wait_for_file("finished");
    scene.host.network.restore();
    assert_eq!(job.finish().exits(9).stdout, format!("before\nduring\n{}\n", scene.host.sh("seq 50000")));
    assert_eq!(scene.host.sh("cat count"), "ran");
}

#[test]
fn a_command_and_a_watch_outlive_the_controller() {
    let scene = Scene::new();
    let (mut job, watch) = (scene.start_exec("cat"), scene.laptop.start(&["watch", PROJECT]));
    job.type_line("one");
    job.stdout.wait_for("one");
    watch.stdout.wait_for(".\n");
    scene.laptop.kill_controller();
    job.type_line("two");
    scene.host.sh("touch changed");
    assert_eq!(job.finish().ok(), "one\ntwo");
    watch.stdout.wait_for("changed\n");
    scene.host.sh("rm -r ../project");
    assert_has!(watch.finish().fails(1), "was removed");
}

#[test]
fn a_turn_waits_for_the_link_and_a_write_whose_answer_was_lost_happens_once() {
    let scene = Scene::new();
    scene.host.write("f", "x");
    let run = scene.start_run(FULL);
    scene.model.then(read("f")).wait_for_request(2);
    scene.host.network.hold(Direction::FromHost, true);
    scene.model.then(edit("f", "x", "xy")).then(say("Done."));
    eventually(|| scene.host.read("f"), b"xy");
    scene.host.network.go_down();
    run.stderr.wait_for("reconnecting");
    scene.host.network.restore();
    assert_has!(run.finish().exits(0).stderr, "reconnected");
    assert_has!(scene.model.last_request().last_result(), "Edited f");
    assert_eq!(scene.host.read("f"), b"xy");
}

#[test]
fn a_write_to_an_agent_that_has_since_died_is_unknown_and_not_repeated() {
    let scene = Scene::new();
    scene.host.write("f", "x");
    scene.laptop.mework(&["connect", "devbox"]).ok();
    scene.host.network.hold(Direction::FromHost, true);
    let edit = scene.laptop.start(&["tool", PROJECT, "edit", r#"{"path": "f", "old_text": "x", "new_text": "xy"}"#]);
    eventually(|| scene.host.read("f"), b"xy");
    scene.host.sh("pkill -9 -x mework-agent");
    scene.host.network.cut();
    assert_has!(edit.finish().fails(1), "outcome unknown");
    assert_eq!(scene.host.read("f"), b"xy");
}

#[test]
fn a_stop_while_the_link_is_down_ends_the_command_once_it_is_back() {
    let scene = Scene::new();
    scene.model.then(bash("touch started; sleep 610"));
    let run = scene.start_run(FULL);
    scene.host.wait_for_file("started");
    scene.host.network.go_down();
    run.interrupt();
    assert_has!(run.finish().fails(130), "may have had effects");
    scene.host.network.restore();
    eventually(|| scene.host.processes("sleep 610").len(), 0);
}

#[test]
fn a_silent_link_is_given_up_and_its_relay_fenced() {
    let scene = Scene::new();
    let mut job = scene.start_exec("echo ready; cat");
    job.stdout.wait_for("ready");
    scene.host.network.go_silent();
    job.type_line("into the void");
    assert_has!(job.stderr.wait_for("reconnected"), "no answer for 15 s");
    assert_eq!(job.finish().ok(), "ready\ninto the void");
    eventually(|| scene.host.processes("relay").len(), 1);
}

#[test]
fn a_live_link_is_kept_across_a_long_pause_of_the_controller() {
    let scene = Scene::new();
    let mut job = scene.start_exec("echo ready; cat");
    job.stdout.wait_for("ready");
    scene.laptop.signal_controller(Signal::STOP);
    // The agent pings every five seconds, so this outlasts the fifteen after which a link is dead.
    for _ping in 0..4 {
        scene.host.network.wait_for_bytes(Direction::FromHost, scene.host.network.bytes(Direction::FromHost) + 1);
    }
    scene.laptop.signal_controller(Signal::CONT);
    job.type_line("still here");
    assert_eq!(job.finish().ok(), "ready\nstill here");
    assert_eq!(scene.host.network.connections(), 1);
}

#[test]
fn thirty_reconnects_leave_no_process_and_the_agent_exits_after_its_grace_time() {
    let scene = Scene::on(HostOptions { sshd_config: "SetEnv MEWORK_AGENT_IDLE_SECONDS=1", ..HostOptions::USUAL });
    let mut job = scene.start_exec("exec cat");
    job.type_line("start");
    job.stdout.wait_for("start");
    let processes = scene.host.processes("").len();
    for round in 0..30 {
        scene.host.network.cut();
        job.type_line(&format!("round {round}."));
        job.stdout.wait_for(&format!("round {round}."));
    }
    eventually(|| scene.host.processes("").len(), processes);
    assert_eq!(job.finish().ok().lines().count(), 31);
    eventually(|| scene.jobs().len(), 0);
    scene.laptop.kill_controller();
    eventually(|| scene.host.processes(""), [""; 0]);
}

#[test]
fn a_refused_login_is_not_tried_again_until_the_user_asks() {
    let scene = Scene::new();
    let mut job = scene.start_exec("echo ready; cat");
    job.stdout.wait_for("ready");
    scene.host.sh("mv ../.ssh/authorized_keys keys");
    scene.host.network.cut();
    assert_has!(job.stderr.wait_for("waiting for a new login"), "was refused");
    scene.host.sh("mv keys ../.ssh/authorized_keys");
    assert_eq!(scene.laptop.mework(&["hosts", "--json"]).json()[0]["state"], "needs_login");
    scene.laptop.mework(&["connect", "devbox"]).ok();
    job.type_line("back");
    assert_eq!(job.finish().ok(), "ready\nback");
    assert_eq!(scene.host.network.connections(), 3);
}

#[test]
fn a_flood_that_nobody_reads_holds_up_nothing_else() {
    let scene = Scene::new();
    let flood = scene
        .laptop
        .mework_command(&["exec", "devbox:", "-n", "--", "yes"])
        .stdout(std::process::Stdio::piped())
        .spawn();
    let mut flood = flood.unwrap();
    scene.host.network.wait_for_bytes(Direction::FromHost, 1 << 20);
    for _ in 0..20 {
        assert_eq!(scene.exec("echo alive").ok(), "alive");
    }
    assert!(scene.host.network.bytes(Direction::FromHost) < 16 << 20);
    assert_eq!(scene.host.network.connections(), 1);
    flood.kill().and_then(|()| flood.wait()).unwrap();
}

#[test]
fn a_hundred_megabytes_pass_both_ways_through_delay_compression_and_constant_rekeying() {
    let (host, laptop) =
        (host_with(HostOptions { sshd_config: "RekeyLimit 1M\nCompression yes", ..HostOptions::USUAL }), laptop());
    laptop.add_host("devbox", &host, "Compression yes");
    host.network.shape(std::time::Duration::from_millis(10), None);
    let mut bytes = vec![b'a'; 100_000_000];
    StdRng::seed_from_u64(2).fill_bytes(&mut bytes[40_000_000..42_000_000]);
    let echoed = laptop.start(&["exec", "devbox:", "--", "cat"]).with_input(bytes.clone()).finish().exits(0);
    assert!(echoed.bytes == bytes);
    assert_lacks!(echoed.stderr, "reconnect");
}

#[test]
fn two_hundred_cuts_at_random_points_lose_nothing_and_double_nothing() {
    let (scene, mut rng) = (Scene::new(), StdRng::seed_from_u64(2026));
    let network = &scene.host.network;
    scene.host.write("tally", "|");
    scene.exec("true").ok();
    let processes = scene.host.processes("").len();

    let mut rounds = 0;
    while network.cuts() < 200 {
        rounds += 1;
        let mut bytes = vec![0; rng.random_range(1..300_000)];
        rng.fill_bytes(&mut bytes);
        let (file, copy) = (scene.laptop.write("original", &bytes), scene.laptop.path("copy"));
        // A first cut somewhere in the exchange, and often a second in the reconnect or the resumed exchange.
        let mut with_cuts = |expected_bytes: usize, start: &dyn Fn() -> mework_testkit::Running| {
            scene.exec("true").ok();
            // Its release must not be what is cut: a command that starts on a link that is down dials only once.
            eventually(|| scene.jobs().len(), 0);
            network.cut_after(rng.random_range(0..expected_bytes));
            network.then_cut_after(rng.random_bool(0.4).then(|| rng.random_range(0..expected_bytes + 9_000)));
            let finished = start().finish().exits(0);
            network.restore();
            finished
        };
        let echoed = with_cuts(2 * bytes.len(), &|| scene.start_exec("echo >>runs; cat").with_input(bytes.clone()));
        assert!(echoed.bytes == bytes, "round {rounds}");
        let edit = json!({"path": "tally", "old_text": "|", "new_text": "x|"}).to_string();
        drop(with_cuts(500, &|| scene.laptop.start(&["tool", PROJECT, "edit", &edit])));
        let command = json!({"command": "echo >>runs; echo once"}).to_string();
        assert_eq!(with_cuts(400, &|| scene.laptop.start(&["tool", PROJECT, "bash", &command])).stdout, "once\n");
        drop(with_cuts(bytes.len(), &|| scene.laptop.start(&["cp", file.to_str().unwrap(), "devbox:project/file"])));
        drop(with_cuts(bytes.len(), &|| scene.laptop.start(&["cp", "devbox:project/file", copy.to_str().unwrap()])));
        assert!(std::fs::read(copy).unwrap() == bytes, "round {rounds}");
    }
    assert_eq!(
        scene.host.sh("wc -l <runs; cat tally; echo; ls -A"),
        format!("{}\n{}|\nfile\nruns\ntally", 2 * rounds, "x".repeat(rounds))
    );
    eventually(|| scene.jobs().len(), 0);
    eventually(|| scene.host.processes("").len(), processes);
}

#[test]
fn a_cut_at_any_point_of_the_login_is_noticed_at_once() {
    let scene = Scene::new();
    for bytes in (0..5_500).step_by(83) {
        scene.laptop.mework(&["disconnect", "devbox"]).ok();
        scene.host.network.cut_after(bytes);
        let connect = scene.laptop.mework(&["connect", "devbox"]);
        assert_lacks!(connect.stderr, "in time", "within", "refused", "stopped reading");
        scene.host.network.restore();
    }
}
