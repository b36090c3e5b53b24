//! Which task runs when, and what makes one wait.

use mework_testkit::{Protocol, assert_has, call, eventually, worker::*};
use serde_json::json;

use crate::scene::*;

#[test]
fn a_workspace_runs_one_task_at_a_time_by_priority_and_is_held_at_the_gate() {
    let scene = Scene::new();
    scene.host.sh("mkdir inner; ln -s project/inner ../alias");
    scene.model.improvise(diligent);
    let gated = scene.dispatch("gated", &["--priority", "P0"]);
    gated.wait(0);
    let queued = [("low", "P3"), ("usual", "P2"), ("dropped", "P1"), ("high", "P1"), ("later", "P2")]
        .map(|(text, priority)| scene.dispatch_to(text, text, &["-w", "devbox:alias", "--priority", priority]));
    assert_has!(queued[0].waits_for("workspace"), &gated.id);
    queued[2].cli("cancel", &[]).ok();
    scene.laptop.kill_controller();
    gated.cli("approve", &[]).ok();
    queued[0].wait(0);

    let mut order: Vec<String> = scene
        .model
        .requests()
        .iter()
        .map(|request| request.first_from("user").lines().nth(1).unwrap().into())
        .collect();
    order.dedup();
    assert_eq!(order, ["gated", "high", "usual", "later", "low"]);
}

#[test]
fn each_gives_one_task_to_many_workspaces_which_run_at_once_on_any_machine() {
    let scene = Scene::new();
    scene.laptop.write("here/a", "");
    crate::transports::install_wsl(&scene.laptop, &scene.host, "UTF-8");
    scene.model.improvise(|_| hold());
    let arguments =
        ["dispatch", "--to", "w", "--task", "Go", "--each", "-w", PROJECT, "-w", "here", "-w", "wsl://Ubuntu/tmp"];
    let ids = scene.task_cli(&arguments).ok();
    scene.model.wait_for_request(3);
    let workers = scene.laptop.mework(&["worker", "list"]).ok();
    assert_has!(workers, "w-1  SSH: devbox /home/tester/project", "w-2  Local", "w-3  WSL: Ubuntu /tmp");

    scene.laptop.mework(&["shutdown"]).ok();
    scene.model.improvise(diligent);
    assert_eq!(Vec::from_iter(ids.lines().map(|id| scene.job(id).wait(0))), ["passed verify 1"; 3]);
    assert!(scene.laptop.path("here/_summary.md").exists());
    scene.host.sh("test -s _summary.md; test -s /tmp/_summary.md");
}

#[test]
fn an_unreachable_host_makes_a_task_wait_at_dispatch_and_in_the_middle() {
    let scene = Scene::new();
    scene.host.network.go_down();
    let (usual, urgent) = (scene.dispatch("usual", &[]), scene.dispatch("urgent", &["--priority", "P1"]));
    assert_has!(usual.waits_for("host"), "SSH: devbox");
    scene.laptop.kill_controller();
    urgent.waits_for("host");
    scene.host.network.restore();
    assert!(scene.model.wait_for_request(1).holds("urgent"));

    scene.host.network.go_down();
    scene.model.then(finish("research", "r")).improvise(diligent);
    urgent.waits_for("host");
    scene.host.network.restore();
    assert_eq!([urgent.wait(0), usual.wait(0)], ["passed verify 1"; 2]);
}

#[test]
fn after_a_restart_a_task_waits_for_a_client_that_has_its_key_and_never_stores_that() {
    let mut scene = Scene::speaking(Protocol::Chat, "api_key_env = 'LAB_KEY'");
    let key = "sk-0123456789-secret";
    scene.laptop.variables.insert("LAB_KEY".into(), key.into());
    scene.host.write("_lessons.md", format!("Use {key}."));
    let id = scene.dispatch(&format!("Rotate {key}"), &[]).id;
    scene.model.wait_for_request(1);
    scene.laptop.kill_controller();

    scene.laptop.variables.remove("LAB_KEY");
    assert_eq!(scene.job(&id).wait(0), "running research 1");
    assert_has!(scene.job(&id).waits_for("key"), "$LAB_KEY is not set");
    scene.model.improvise(diligent);
    scene.laptop.variables.insert("LAB_KEY".into(), key.into());
    assert_eq!(scene.job(&id).wait(0), "passed verify 1");
    let search = scene.laptop.command("grep").args(["-r", key, ".mework/data"]).status().unwrap();
    assert_eq!(search.code(), Some(1));
}

#[test]
fn cancel_and_stop_end_the_processes_and_free_the_workspace_and_wait_shows_progress() {
    let scene = Scene::new();
    for stop in [false, true] {
        scene.model.then(
            call("bash", json!({"command": "sleep 2001", "run_in_background": true}))
                .and("bash", json!({"command": "sleep 2002"})),
        );
        let job = scene.dispatch("Go", &[]);
        let waiting = scene.laptop.start(&["task", "wait", &job.id]);
        waiting.stderr.wait_for("✓ bash sleep 2001");
        eventually(|| scene.host.processes("sleep 2002").is_empty(), false);
        match stop {
            true => scene.latest().cli("stop", &[]).ok(),
            false => job.cli("cancel", &[]).ok(),
        };
        assert_has!(String::from_utf8(waiting.finish().exits(1).bytes).unwrap(), "cancelled in research");
        assert!(scene.host.processes("sleep 200").is_empty());
        job.cli("cancel", &[]).fails_with("has ended already");
    }
}
