//! Calls that would never end by themselves, or would take all memory.

use mework_testkit::{HostOptions, Running, assert_has, assert_lacks, call, eventually, say};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::scene::*;

/// More than the threads that a pool of the usual size has.
const MANY: usize = 70;

/// `~/project/mount` is a FUSE mount whose server never answers. Ending `sleep` fails what waits there, and then the
/// plain folder underneath shows again.
const HUNG_MOUNT: &str = "mkdir project/mount; chown 4242 project/mount; exec 3<>/dev/fuse
    mount -i -t fuse -o fd=3,rootmode=40000,user_id=4242,group_id=4242,allow_other hung project/mount
    (setpriv --reuid 4242 sleep 9999 || umount -l project/mount) >/dev/null 2>&1 &";

const SHORT_LIMIT: &str = "SetEnv MEWORK_AGENT_READ_SECONDS=3";

fn start_tool(scene: &Scene, name: &str, arguments: Value) -> Running {
    scene.laptop.start(&["tool", PROJECT, name, &arguments.to_string()])
}

fn searches(scene: &Scene) -> usize {
    scene.host.processes("mework-agent search").len()
}

/// The daemon's threads that wait for the hung mount.
fn stuck_threads(scene: &Scene) -> usize {
    let waits = scene.host.sh("ps -L -o stat= -p $(pgrep -f 'mework-agent [d]aemon')");
    waits.lines().filter(|state| state.starts_with('D')).count()
}

#[track_caller]
fn assert_other_calls_work(scene: &Scene) {
    scene.tool("write", json!({"path": "well/file", "content": "needle\n"})).ok();
    assert_has!(scene.tool("read", json!({"path": "well/file"})).ok(), "needle");
    assert_has!(scene.tool("grep", json!({"pattern": "needle", "path": "well"})).ok(), "well/file:1:needle");
    assert_eq!(scene.exec("cat well/file").ok(), "needle");
}

#[test]
fn stuck_searches_hold_up_no_other_call_and_end_with_stop() {
    let scene = Scene::new();
    scene.host.sh("mkdir -p stuck/below; mkfifo stuck/.ignore");
    let mut reply = together([
        call("ls", json!({"path": "stuck", "depth": 2})),
        call("find", json!({"pattern": "*", "path": "stuck"})),
    ]);
    while reply.calls.len() < MANY {
        reply.calls.extend(call("grep", json!({"pattern": "needle", "path": "stuck"})).calls);
    }
    scene.model.then(reply);
    let run = scene.start_run(FULL);
    eventually(|| searches(&scene), MANY);
    assert_other_calls_work(&scene);

    run.interrupt();
    run.finish().fails(130);
    eventually(|| searches(&scene), 0);
    assert_other_calls_work(&scene);
}

#[test]
fn an_explosive_pattern_ends_with_stop_and_with_the_daemon() {
    let scene = Scene::new();
    let mut rng = StdRng::seed_from_u64(0);
    scene.host.write("letters", (0..50_000_000).map(|_| b'a' + u8::from(rng.random::<bool>())).collect::<Vec<_>>());
    let explosive = json!({"pattern": "a[ab]{300}[^ab]"});

    let grep = start_tool(&scene, "grep", explosive.clone());
    eventually(|| searches(&scene), 1);
    grep.interrupt();
    eventually(|| searches(&scene), 0);

    let grep = start_tool(&scene, "grep", explosive);
    eventually(|| searches(&scene), 1);
    let search = scene.host.sh("pgrep -f 'mework-agent [s]earch'");
    scene.host.sh("kill -9 $(pgrep -f 'mework-agent [d]aemon')");
    eventually(|| scene.host.sh(&format!("ps -o args= -p {search} || true")), "");
    drop(grep);
}

#[test]
fn a_search_that_needs_too_much_memory_says_so() {
    let scene = Scene::new();
    // An ignore file is read a line at a time, and this one's first line has no end.
    scene.host.sh("mkdir endless; ln -s /dev/zero endless/.ignore");
    let refused = scene.tool("grep", json!({"pattern": "needle", "path": "endless"})).fails(1);
    assert_has!(refused, "more than 512 MiB of memory", "narrow the path");
    assert_other_calls_work(&scene);
}

#[test]
fn grep_finds_a_match_in_a_very_long_line() {
    let scene = Scene::new();
    scene.host.sh("{ printf needle; head -c 9000000 /dev/zero | tr '\\0' x; } >long");
    assert_has!(scene.tool("grep", json!({"pattern": "needle"})).ok(), "long:1:needlexxx");
}

#[test]
fn each_kind_of_call_gives_up_on_a_hung_mount() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, sshd_config: SHORT_LIMIT, ..HostOptions::USUAL });
    let calls = [
        start_tool(&scene, "ls", json!({"path": "mount"})),
        start_tool(&scene, "find", json!({"pattern": "*"})),
        start_tool(&scene, "grep", json!({"pattern": "needle"})),
        start_tool(&scene, "read", json!({"path": "mount/file"})),
        start_tool(&scene, "write", json!({"path": "mount/new", "content": ""})),
        scene.laptop.start(&["exec", "devbox:~/project/mount", "--", "true"]),
    ];
    for call in calls {
        let ended = call.finish();
        assert_ne!(ended.code, Some(0));
        assert_has!(ended.stdout + &ended.stderr, "SSH: devbox", "gave up after 3 s", "file system there answers");
    }
    eventually(|| searches(&scene), 0);
    assert_other_calls_work(&scene);
}

#[test]
fn calls_that_were_stopped_on_a_hung_mount_hold_up_no_other_and_change_nothing_later() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.laptop.mework(&["connect", "devbox"]).ok();
    let write = start_tool(&scene, "write", json!({"path": "mount/new", "content": ""}));
    eventually(|| stuck_threads(&scene), 1);
    write.interrupt();
    assert_ne!(write.finish().code, Some(0));

    let mut reply = read("mount/file");
    while reply.calls.len() < MANY {
        reply.calls.extend(read("mount/file").calls);
    }
    scene.model.then(reply);
    let run = scene.start_run(FULL);
    eventually(|| stuck_threads(&scene) > MANY, true);
    run.interrupt();
    run.finish().fails(130);
    assert_other_calls_work(&scene);
    // A stopped call counts as stuck only after a moment, and until then another is let through.
    let is_refused = || {
        let again = scene.laptop.mework_command(&["tool", PROJECT, "read", r#"{"path": "mount/file"}"#]);
        let mut limited = scene.laptop.command("timeout");
        limited.arg("3").arg(again.get_program()).args(again.get_args());
        Running::start(&mut limited).finish().stdout.contains("earlier calls there are still stuck")
    };
    eventually(is_refused, true);

    scene.host.sh("kill $(pgrep -f '^sleep 9999')");
    eventually(|| stuck_threads(&scene), 0);
    eventually(|| scene.tool("write", json!({"path": "mount/file", "content": "back"})).code, Some(0));
    assert_eq!(scene.host.sh("ls mount"), "file");
}

#[test]
fn stop_ends_a_turn_whose_write_or_command_waits_for_a_hung_mount() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.laptop.mework(&["connect", "devbox"]).ok();
    for reply in [write("mount/new", ""), bash("cat mount/file"), bash("touch made")] {
        let waiting = || scene.host.sh("ps -eL -o stat= | grep -c ^D || true").parse::<usize>().unwrap();
        let before = waiting();
        scene.model.then(reply);
        let run = scene.start_run(FULL);
        eventually(|| waiting() > before, true);
        run.interrupt();
        run.finish().fails(130);
        assert_other_calls_work(&scene);
    }
    scene.host.sh("test ! -e made");
}

#[test]
fn a_file_that_was_read_and_now_hangs_does_not_hold_up_the_conversation() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.host.sh("mkdir moved; echo first >moved/file; echo second >other");
    let talk = scene.talk(FULL);
    talk.turn("read it", [read("moved/file")]);
    scene.host.sh("rm -r moved; ln -s mount moved");

    scene.model.then(read("other")).then(read("other")).then(say("Done."));
    scene.laptop.mework(&["run", "-c", &talk.id, "go on"]).ok();
    let request = scene.model.last_request();
    assert_has!(request.last_result(), "second");
    assert_lacks!(request.results.join("\n"), "gave up");
    assert_eq!(stuck_threads(&scene), 1);
}

#[test]
fn a_server_whose_interpreter_is_on_a_hung_mount_holds_up_no_other_call() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.host.sh("echo '#!/home/tester/project/mount/python' >server; chmod +x server");
    scene.host.write(".mework/mcp.json", json!({"mcpServers": {"stuck": {"command": "./server"}}}).to_string());
    scene.laptop.mework(&["connect", "devbox"]).ok();
    let test = scene.laptop.start(&["catalog", "test", "stuck", "-w", PROJECT]);
    eventually(|| stuck_threads(&scene), 1);
    assert_other_calls_work(&scene);
    test.interrupt();
    assert_ne!(test.finish().code, Some(0));
}

#[test]
fn a_reconnect_finds_a_running_command_whose_folder_has_hung_since() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.host.sh("mkdir moved");
    let command = |name: &str| format!("cd ..; touch {name}; until test -e go; do sleep 0.1; done; echo ended");
    let exec = scene.laptop.start(&["exec", "devbox:~/project/moved", "--", &command("exec")]);
    let arguments = json!({"command": command("tool")}).to_string();
    let tool = scene.laptop.start(&["tool", "devbox:~/project/moved", "bash", &arguments]);
    scene.host.wait_for_file("exec");
    scene.host.wait_for_file("tool");

    scene.host.sh("rmdir moved; ln -s mount moved");
    scene.host.network.cut();
    scene.host.sh("touch go");
    assert_eq!(exec.finish().ok(), "ended");
    assert_has!(tool.finish().ok(), "ended");
}

#[test]
fn a_copy_that_is_stuck_holds_up_no_other_and_ends_with_stop() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.laptop.mework(&["connect", "devbox"]).ok();
    let copy = scene.laptop.start(&["cp", "devbox:~/project/mount/file", "stuck"]);
    eventually(|| stuck_threads(&scene), 1);
    assert_other_calls_work(&scene);
    scene.laptop.mework(&["cp", "devbox:~/project/well/file", "well"]).ok();
    copy.interrupt();
    assert_ne!(copy.finish().code, Some(0));
    assert!(!scene.laptop.path("stuck").exists());
}

#[test]
fn a_snapshot_that_hangs_holds_up_no_other_conversations_write_or_command() {
    let scene = Scene::on(HostOptions { late_setup: HUNG_MOUNT, ..HostOptions::USUAL });
    scene.laptop.mework(&["connect", "devbox"]).ok();
    scene.model.then(bash("touch stopped"));
    let run = scene.start_run(FULL);
    eventually(|| stuck_threads(&scene), 1);
    run.interrupt();
    run.finish().fails(130);

    assert_other_calls_work(&scene);
    scene.model.then(write("written", "")).then(bash("touch made")).then(say("Done."));
    assert_has!(scene.start_run(FULL).finish().exits(0).stderr, "was not kept: an earlier call there is stuck");
    assert_eq!(scene.host.sh("ls made written stopped 2>/dev/null || true"), "made\nwritten");
}

#[test]
fn a_write_that_is_stopped_while_it_waits_is_not_made_later() {
    let scene = Scene::new();
    scene.host.sh("echo old >file");
    let talk = scene.talk(FULL);
    talk.turn("begin", [write("first", "")]);
    // Reading this pipe, before the write, takes as long as the test likes.
    scene.host.sh("mkdir -p ~/.mework/agent/undo/watchers; mkfifo ~/.mework/agent/undo/watchers/slow");
    let write = start_tool(&scene, "write", json!({"path": "file", "content": "stopped"}));
    let writer = scene.host.start_script("exec 3>~/.mework/agent/undo/watchers/slow; echo reached; exec sleep 999");
    writer.stdout.wait_for("reached");
    write.interrupt();
    assert_ne!(write.finish().code, Some(0));
    scene.tool("read", json!({"path": "file"})).ok();

    scene.host.sh("echo later >file; rm ~/.mework/agent/undo/watchers/slow; pkill -f 'slee[p] 999'");
    // The daemon does not leave while a change is going on.
    eventually(|| scene.laptop.mework(&["disconnect", "devbox", "--uninstall"]).code, Some(0));
    assert_eq!(scene.host.sh("cat file"), "later");
}
