//! The agent's folder under `/tmp`, when it is cleaned or full.

use mework_testkit::{HostOptions, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::scene::*;

const RUN_FOLDER: &str = "/tmp/mework-4242";

const SMALL_TMP: HostOptions = HostOptions { late_setup: "mount -o remount,size=1m /tmp", ..HostOptions::USUAL };

fn fill_tmp(scene: &Scene) {
    scene.laptop.mework(&["connect", "devbox"]).ok();
    scene.host.sh("cat /dev/zero >/tmp/filler || true");
}

fn daemons(scene: &Scene) -> String {
    scene.host.sh("pgrep -f 'mework-agent [d]aemon'")
}

fn start_job(scene: &Scene) -> String {
    scene.tool("bash", json!({"command": "exec sleep 777", "run_in_background": true})).ok();
    scene.jobs()[0]["id"].as_str().unwrap().into()
}

/// Ends the link and leaves the daemon, as closing the laptop does.
fn leave(scene: &Scene) {
    scene.laptop.mework(&["shutdown"]).ok();
    eventually(|| scene.host.processes(" relay ").len(), 0);
}

#[track_caller]
fn assert_listed_and_stoppable(scene: &Scene, job: &str) {
    assert_has!(scene.laptop.mework(&["jobs", "--host", "devbox"]).ok(), job);
    scene.laptop.mework(&["jobs", "stop", "--host", "devbox", job]).ok();
    eventually(|| scene.host.processes("sleep 777").len(), 0);
}

#[test]
fn systemd_tmpfiles_leaves_the_run_folder_alone() {
    let scene = Scene::new();
    start_job(&scene);
    let listing = || scene.host.sh(&format!("find {RUN_FOLDER} | sort"));
    let before = listing();
    scene.host.sh("mkdir /tmp/other; touch /tmp/other/file");
    scene.host.sh("echo 'e /tmp - - - 0' | systemd-tmpfiles --clean -");
    assert_eq!(scene.host.sh("ls /tmp"), "mework-4242");
    assert_eq!(listing(), before);
}

#[test]
fn a_daemon_whose_folder_is_removed_keeps_its_jobs_and_no_second_one_starts() {
    let scene = Scene::new();
    for removed in ["", "/*/*/socket", "/*/*/lock", "/*/*/lock /tmp/mework-4242/*/*/socket"] {
        let job = start_job(&scene);
        let daemon = daemons(&scene);
        leave(&scene);
        scene.host.sh(&format!("rm -r {RUN_FOLDER}{removed}"));
        scene.laptop.mework(&["connect", "devbox"]).ok();
        assert_eq!(daemons(&scene), daemon, "without {removed}");
        assert_listed_and_stoppable(&scene, &job);
        assert_eq!(scene.host.sh(&format!("stat -c %a {RUN_FOLDER}; ls {RUN_FOLDER}/*/*/lock | wc -l")), "700\n1");
    }
}

#[test]
fn the_next_call_makes_the_folder_again_with_the_record_of_running_jobs() {
    let scene = Scene::new();
    start_job(&scene);
    scene.host.sh(&format!("mkdir below; rm -r {RUN_FOLDER}"));
    assert_has!(scene.results_of(FULL, [bash("cd below")])[0], "The next command starts in /home/tester/project/below");

    scene.host.sh(&format!("kill -9 {}", daemons(&scene)));
    eventually(|| scene.exec("true").code, Some(0));
    eventually(|| scene.host.processes("sleep 777").len(), 0);
}

/// Holds the daemon still while a second one takes its place. Returns the first one's process id.
fn let_a_second_daemon_start(scene: &Scene, removed: &str) -> String {
    let first = daemons(scene);
    leave(scene);
    scene.host.sh(&format!("kill -STOP {first}; rm -r {removed}"));
    scene.laptop.mework(&["connect", "devbox"]).ok();
    scene.host.sh(&format!("kill -CONT {first}"));
    scene.host.wait_for_file(&format!("{RUN_FOLDER}/*/{first}/socket"));
    first
}

#[test]
fn a_daemon_that_was_too_late_to_keep_its_place_is_reached_through_the_second() {
    let scene = Scene::new();
    let job = start_job(&scene);
    let_a_second_daemon_start(&scene, RUN_FOLDER);
    assert_listed_and_stoppable(&scene, &job);
}

#[test]
fn a_second_daemon_ends_no_job_of_the_first_which_gets_its_place_back() {
    let scene = Scene::new();
    let job = start_job(&scene);
    let first = let_a_second_daemon_start(&scene, &format!("{RUN_FOLDER}/*/*/lock {RUN_FOLDER}/*/*/socket"));
    leave(&scene);
    scene.host.sh(&format!("kill $(pgrep -f 'mework-agent [d]aemon' | grep -vx {first})"));
    eventually(|| daemons(&scene), first.clone());

    scene.laptop.mework(&["connect", "devbox"]).ok();
    assert_eq!(daemons(&scene), first);
    assert_eq!(scene.host.processes("sleep 777").len(), 1);
    assert_listed_and_stoppable(&scene, &job);
}

#[test]
fn a_full_run_folder_is_named_as_the_reason_that_a_cd_does_not_last() {
    let scene = Scene::on(SMALL_TMP);
    scene.host.sh("mkdir below");
    fill_tmp(&scene);
    let results = scene.results_of(FULL, [bash("cd below; echo ran"), bash("rm /tmp/filler; pwd; cd below")]);
    assert_has!(results[0], "ran", RUN_FOLDER, "space", "Free some", "starts in /home/tester/project.]");
    assert_lacks!(results[0], "outside the workspace");
    assert_has!(results[1], "/home/tester/project\n[The next command starts in /home/tester/project/below.");
}

#[test]
fn long_output_that_a_full_run_folder_cannot_hold_is_said_to_be_lost() {
    let scene = Scene::on(SMALL_TMP);
    fill_tmp(&scene);
    assert_has!(scene.shell("seq 100000").ok(), "It could not be saved: /tmp/mework-4242/", "space", "99999");
}

#[test]
fn output_that_is_saved_after_a_command_removed_the_run_folder_is_still_private() {
    let scene = Scene::new();
    assert_has!(scene.shell(&format!("rm -r {RUN_FOLDER}; seq 100000")).ok(), "Use grep or read on /tmp/mework-4242/");
    assert_eq!(scene.host.sh(&format!("stat -c %a {RUN_FOLDER}")), "700");
}

#[test]
fn no_command_runs_while_the_run_folders_name_leads_elsewhere() {
    let scene = Scene::new();
    scene.laptop.mework(&["connect", "devbox"]).ok();
    scene.host.sh(&format!("mkdir ~/elsewhere; rm -r {RUN_FOLDER}; ln -s ~/elsewhere {RUN_FOLDER}"));
    assert_has!(scene.shell("touch ran").fails(1), "belongs to another user, or is a link", "mework disconnect");
    assert_eq!(scene.host.sh("ls -A ~/elsewhere; find . -name ran"), "");

    scene.laptop.mework(&["disconnect", "devbox"]).ok();
    assert_eq!(scene.shell("echo ran").ok(), "ran");
}

#[test]
fn a_daemon_that_has_no_room_to_make_its_folder_again_listens_in_another() {
    let scene = Scene::on(HostOptions { late_setup: "mount -t tmpfs -o nr_inodes=200 few /tmp", ..HostOptions::USUAL });
    let job = start_job(&scene);
    let daemon = daemons(&scene);
    leave(&scene);
    scene.host.sh(&format!(
        "kill -STOP {daemon}; rm -r {RUN_FOLDER}; (cd /tmp; touch $(seq 200) || true); kill -CONT {daemon}"
    ));
    assert_has!(scene.laptop.mework(&["jobs", "--host", "devbox"]).ok(), job);
    assert_eq!(daemons(&scene), daemon);
    assert_eq!(scene.shell("rm /tmp/[0-9]*; echo ran").ok().lines().next(), Some("ran"));
    leave(&scene);
    assert_listed_and_stoppable(&scene, &job);
    assert_eq!(daemons(&scene), daemon);
}
