use mework_testkit::{
    Page, WebServer, assert_has, assert_lacks, call,
    worker::{diligent, finish, hold},
};

use super::*;
use crate::scene::{files_holding, laptop};

fn state_of(scene: &Scene, id: &str) -> Value {
    let task = scene.laptop.api("phased_task", json!({"id": id}));
    json!([task["state"], task["phase"]])
}

#[test]
fn a_p0_task_reaches_its_gate_with_the_laptop_off_notifies_and_is_approved_from_another_home() {
    let mut scene = trusted();
    let hook = WebServer::start(|_| Page::json(json!({})));
    scene.laptop.variables.insert("HOOK_SECRET".into(), "hook-secret-0123456789".into());
    scene.laptop.append(".mework/config.toml", &format!("[notify]\nurl = \"{}/${{HOOK_SECRET}}\"\n", hook.url));
    let dispatch = [
        "--on",
        "devbox",
        "task",
        "dispatch",
        "--to",
        "w",
        "--task",
        "Tidy the parser",
        "-w",
        PROJECT,
        "--priority",
        "P0",
    ];
    let id = scene.laptop.mework(&dispatch).ok();
    scene.model.wait_for_request(1);
    close_the_lid(&scene);
    scene.model.improvise(diligent);
    scene.model.then(finish("research", "The parser is `fn parse()`."));

    eventually(|| hook.visits().len(), 1);
    let told = json!({"text": "Tidy the parser: Its plan waits for approval", "title": "Tidy the parser",
                      "state": "pending_approval", "kind": "task", "id": id, "on": "devbox"});
    assert_eq!(hook.visits()[0].body, told);
    assert_eq!(hook.visits()[0].line, "POST /hook-secret-0123456789");

    // It has no provider, no key and another name for the host.
    scene.host.network.restore();
    let second = laptop();
    second.add_host("box", &scene.host, "");
    second.append(".mework/config.toml", "[hosts.box]\ncontroller = true\n");
    assert_has!(second.mework(&["--on", "box", "inbox"]).ok(), "The plan is done.");
    second.mework(&["task", "approve", &id]).ok();
    assert_has!(second.mework(&["task", "wait", &id]).ok(), "passed");
    eventually(|| hook.visits().last().unwrap().body["state"].clone(), "passed");
    assert_eq!(files_holding(&second, KEY), "");
    assert_has!(scene.laptop.mework(&["task", "list"]).ok(), "passed on devbox");
    assert_has!(scene.laptop.mework(&["task", "cost"]).exits(0).stderr, "What is spent on devbox is left out");
}

#[test]
fn a_task_that_began_on_the_host_goes_on_with_the_laptops_ssh_config() {
    let scene = trusted();
    scene.model.improvise(|request| match request.phase() {
        "execute" if request.results.is_empty() => held("work").into(),
        _ => diligent(request),
    });
    let dispatch = ["task", "dispatch", "--to", "w", "--task", "Build it"];
    let id = scene.laptop.mework(&[&dispatch[..], &["--on", "devbox", "-w", PROJECT]].concat()).ok();
    wait_until_held(&scene, "work");
    scene.laptop.mework(&["task", "move", &id, "local"]).ok();
    release(&scene, "work");
    assert_has!(scene.laptop.mework(&["task", "wait", &id]).ok(), "passed");

    // Its worker has come along, and nothing is left at work in the folder.
    let next = scene.laptop.mework(&dispatch).ok();
    let waited = scene.laptop.mework(&["task", "wait", &next]).exits(0);
    assert_lacks!(waited.stderr, "another conversation");
}

#[test]
fn a_task_still_notifies_after_a_laptop_with_a_key_and_no_notify_has_approved_it() {
    let scene = trusted();
    let config = std::fs::read_to_string(scene.laptop.path(".mework/config.toml")).unwrap();
    scene.laptop.append(".mework/config.toml", "[notify]\ncommand = 'echo $MEWORK_STATE >>~/told'\n");
    scene.model.improvise(diligent);
    let dispatch =
        ["--on", "devbox", "task", "dispatch", "--to", "w", "--task", "x", "-w", PROJECT, "--priority", "P0"];
    let id = scene.laptop.mework(&dispatch).ok();
    scene.host.wait_for_file("~/told");

    let mut second = laptop();
    second.variables.insert("LAB_KEY".into(), KEY.into());
    second.add_host("devbox", &scene.host, "");
    second.write(".mework/config.toml", config);
    second.mework(&["--on", "devbox", "task", "approve", &id]).ok();
    eventually(|| scene.host.sh("xargs <~/told"), "pending_approval passed");
}

#[test]
fn a_task_moves_in_mid_phase_with_its_bills_and_keeps_its_folder_to_itself() {
    let scene = trusted();
    scene.model.improvise(|request| match request.phase() {
        "execute" if request.results.is_empty() => held("work").into(),
        "verify" if request.results.is_empty() => held("check").into(),
        _ => diligent(request),
    });
    let dispatch = ["task", "dispatch", "--to", "w", "--task", "Build it", "-w", PROJECT, "--budget", "100"];
    let id = scene.laptop.mework(&dispatch).ok();
    wait_until_held(&scene, "work");
    let phase = scene.latest();
    phase.cli("move", &["devbox"]).fails_with(&format!("a phase of the task {id}"));
    scene
        .laptop
        .mework(&[&["--on", "devbox"], &dispatch[..]].concat())
        .fails_with("has that folder, on your own machine");

    scene.laptop.mework(&["task", "move", &id, "devbox"]).ok();
    scene.laptop.mework(&dispatch).fails_with("has that folder, on devbox");
    assert_has!(scene.laptop.mework(&["task", "list"]).ok(), "running on devbox");
    let waiting = scene.laptop.start(&["task", "wait", &id]);
    release(&scene, "work");
    wait_until_held(&scene, "check");
    scene.laptop.mework(&["task", "move", &id, "local"]).ok();
    assert_eq!(state_of(&scene, &id), json!(["running", "verify"]));
    release(&scene, "check");

    assert_has!(waiting.finish().ok(), "passed");
    assert_eq!(scene.host.sh("xargs <~/log"), "work check");
    let task = scene.laptop.mework(&["task", "show", &id, "--json"]).json();
    assert_eq!(json!([task["on"], task["runs"].as_array().unwrap().len(), task["warnings"]]), json!([null, 4, []]));
    let cost = scene.laptop.mework(&["task", "cost", &id, "--json"]).json();
    assert_eq!(cost["total"]["replies"], scene.model.request_count());
}

#[test]
fn tasks_of_both_controllers_take_turns_in_a_folder_and_know_each_others_artifacts() {
    let scene = trusted();
    scene.model.improvise(|request| match request.phase() {
        "research" => {
            finish("research", if request.holds("The second") { "Found there." } else { "Found here." }).into()
        }
        _ => diligent(request),
    });
    for (on, task) in [("local", "The first"), ("devbox", "The second"), ("local", "The third")] {
        let id =
            scene.laptop.mework(&["--on", on, "task", "dispatch", "--to", "w", "--task", task, "-w", PROJECT]).ok();
        assert_eq!(scene.laptop.mework(&["task", "wait", &id, "--json"]).json()["warnings"], json!([]), "{task}");
    }
}

#[test]
fn what_may_dispatch_brings_its_workers_and_names_those_that_it_cant() {
    let scene = trusted();
    let mework = |line: &str| scene.laptop.mework(&line.split(' ').collect::<Vec<_>>());
    scene.host.sh("mkdir ~/docs ~/other");
    scene.laptop.write("here/file", "");
    mework("preset add lead tool.task_dispatch=on").ok();
    mework("worker add writer -w devbox:docs").ok();
    mework("worker add homely -w here").ok();
    mework("--on devbox worker add writer -w devbox:other").ok();
    let talk = scene.talk(&["--preset", "lead"]);

    talk.cli("move", &["devbox"]).fails_with("dispatch to writer, and on devbox that works in");
    mework("--on devbox worker remove writer").ok();
    assert_has!(talk.cli("move", &["devbox"]).exits(0).stderr, "the worker homely stays behind");
    assert_has!(mework("--on devbox worker list").ok(), "writer", "/home/tester/docs");
}

#[test]
fn a_task_that_waits_for_one_that_it_has_dispatched_stays_and_names_that_once() {
    let scene = trusted();
    let mework = |line: &str| scene.laptop.mework(&line.split(' ').collect::<Vec<_>>());
    scene.host.sh("mkdir ~/docs");
    mework("preset add lead tool.task_dispatch=on").ok();
    mework("worker add writer -w devbox:docs").ok();
    scene.model.improvise(|request| match request.phase() {
        "execute" if !request.offers("task_dispatch") => held("part").into(),
        "execute" if request.results.is_empty() => {
            call("task_dispatch", json!({"to": "writer", "task": "The part"})).into()
        }
        "execute" => hold(),
        _ => diligent(request),
    });
    let id = mework("task dispatch --to lead --task Whole -w devbox:project --preset lead").ok();
    wait_until_held(&scene, "part");
    let part = mework("task list --json").json()[0]["id"].as_str().unwrap().to_owned();

    let refusal = mework(&format!("task move {id} devbox")).fails(1);
    assert_eq!(refusal.matches(&part).count(), 1, "{refusal}");
}

#[test]
fn deleting_a_task_on_a_host_straight_after_a_restore_leaves_the_laptops_copy() {
    let scene = trusted();
    scene.model.improvise(diligent);
    let mework = |line: &str| scene.laptop.mework(&line.split(' ').collect::<Vec<_>>());
    let file = scene.laptop.path(".mework/data/mework.db");
    let id = mework(&format!("task dispatch --to w --task build -w {PROJECT}")).ok();
    mework(&format!("task wait {id}")).ok();
    mework("shutdown").ok();
    let backup = std::fs::read(&file).unwrap();
    mework(&format!("task move {id} devbox")).ok();
    mework("shutdown").ok();
    std::fs::write(&file, backup).unwrap();

    mework(&format!("--on devbox task delete {id} --yes")).ok();
    assert_eq!(on_the_host(&scene, "SELECT count(*) FROM phased_tasks"), "0");
    assert_eq!(mework("task list --json").json()[0]["id"], id);
}
