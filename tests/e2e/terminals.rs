//! `shell` and `jobs`.

use mework_testkit::{Terminal, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::scene::*;

fn open(scene: &Scene) -> Terminal {
    let terminal = scene.laptop.in_terminal(&["shell", PROJECT]);
    terminal.wait_for("~/project$");
    terminal
}

#[test]
fn a_terminal_resizes_takes_signals_and_passes_on_its_exit_code() {
    let scene = Scene::new();
    let mut terminal = open(&scene);
    terminal.press("stty size; echo $TERM\r");
    terminal.wait_for("150 200\nxterm-256color");
    terminal.press("sh -c 'trap \"stty size\" WINCH; echo wait$((1))ng; while :; do sleep 0.1; done'\r");
    terminal.wait_for("wait1ng");
    terminal.resize(40, 120);
    terminal.answer("40 120", "\x03");
    terminal.wait_for_nth(3, "~/project$");
    terminal.press("echo status $?; exit 4\r");
    assert_has!(terminal.exits(4), "status 130");
    eventually(|| scene.jobs().len(), 0);
}

#[test]
fn a_full_screen_program_survives_a_cut_a_restart_and_a_detach() {
    let scene = Scene::new();
    scene.host.write("notes", "first line\n");
    let mut terminal = open(&scene);
    terminal.press("busybox vi notes\r");
    terminal.wait_for("first line");
    scene.host.network.cut();
    terminal.press("otyped during");
    terminal.wait_for("during");
    eventually(|| terminal.wait_for("first line").contains("reconnect"), false);
    scene.laptop.kill_controller();
    terminal.press(" a restart\r~.");
    assert_has!(terminal.exits(0), "mework shell --attach");

    let jobs = scene.jobs();
    assert_eq!([&jobs[0]["kind"], &jobs[0]["machine"]], ["terminal", "SSH: devbox"]);
    scene.laptop.mework(&["shutdown"]).ok();
    let mut again = scene.laptop.in_terminal(&["shell", "--attach", &jobs[0]["id"].as_str().unwrap()[..5]]);
    let screen = again.wait_for("first line\ntyped during");
    assert_lacks!(screen, "busybox vi");
    again.press("\x1b");
    again.answer("- notes", ":wq\r");
    again.answer("~/project$", "exit\r");
    again.exits(0);
    assert_has!(scene.host.sh("cat notes"), "first line\ntyped during");
}

#[test]
fn a_terminal_never_waits_for_its_reader_and_stopping_it_ends_its_children() {
    let scene = Scene::new();
    let terminal = open(&scene);
    scene.host.sh("mkfifo gate");
    terminal.press("sleep 611 & touch ready; cat gate; seq 250000; touch printed\r");
    scene.host.wait_for_file("ready");
    scene.host.network.go_down();
    scene.host.sh("echo >gate");
    scene.host.wait_for_file("printed");
    scene.host.network.restore();
    terminal.wait_for("249999\n250000");
    drop(terminal);
    scene.laptop.mework(&["jobs", "stop", scene.jobs()[0]["id"].as_str().unwrap()]).ok();
    eventually(|| scene.host.processes("sleep 611").len() + scene.host.processes("bash").len(), 0);
}

#[test]
fn jobs_finds_what_a_vanished_client_left_running() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    scene.start_exec("echo building; cat gate; exit 2").stdout.wait_for("building");
    scene.laptop.kill_controller();
    assert_has!(scene.laptop.mework(&["jobs"]).ok(), "SSH: devbox", "exec", "running", "echo building");
    let id = scene.jobs()[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(scene.laptop.mework(&["jobs", "logs", &id]).ok(), "building");
    let other_laptop = laptop();
    other_laptop.add_host("devbox", &scene.host, "");
    other_laptop.mework(&["connect", "devbox"]).ok();
    assert_has!(other_laptop.mework(&["jobs"]).ok(), id);

    let following = scene.laptop.start(&["jobs", "logs", "-f", &id]);
    following.stdout.wait_for("building");
    scene.host.sh("echo failed >gate");
    assert_eq!(following.finish().ok(), "building\nfailed");
    assert_eq!(scene.jobs()[0]["exit"], json!({"code": 2}));
    scene.laptop.mework(&["jobs", "stop", &id]).ok();
    eventually(|| scene.laptop.mework(&["jobs", "logs", &id]).stderr.contains("there is no job"), true);
}
