use mework_testkit::{
    Page, WebServer, assert_has,
    worker::{diligent, finish},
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
    second.mework(&["--on", "box", "task", "approve", &id]).ok();
    assert_has!(second.mework(&["task", "wait", &id]).ok(), "passed");
    eventually(|| hook.visits().last().unwrap().body["state"].clone(), "passed");
    assert_eq!(files_holding(&second, KEY), "");
    assert_has!(scene.laptop.mework(&["task", "list"]).ok(), "passed on devbox");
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
