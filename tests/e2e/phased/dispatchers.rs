//! Workers and conversations that dispatch, and review plans.

use mework_testkit::{Recorded, Reply, assert_has, call, eventually, say, worker::*};
use serde_json::json;

use super::words;
use crate::scene::*;

fn with_a_lead() -> Scene {
    let scene = Scene::new();
    scene.host.sh("mkdir ../lead");
    scene.laptop.mework(&["preset", "add", "boss", "tool.task_dispatch=on", "tool.task_review=on"]).ok();
    scene.laptop.mework(&["worker", "add", "lead", "-w", "devbox:lead", "--preset", "boss"]).ok();
    scene.laptop.mework(&["worker", "add", "w", "-w", PROJECT]).ok();
    scene
}

fn dispatch(to: &str, priority: &str) -> Reply {
    call("task_dispatch", json!({"to": to, "task": "The part", "priority": priority}))
}

fn review(text: &str, approve: bool) -> Reply {
    let id = &text.split_once("has planned the task ").unwrap().1[..12];
    call("task_review", json!({"task": id, "approve": approve, "feedback": "Add a test."}))
}

#[test]
fn a_worker_that_is_named_as_dispatcher_is_woken_to_review_the_plan() {
    let scene = with_a_lead();
    let mut reviews = 0;
    scene.model.improvise(move |request| match request.phase() {
        "" => review(request.first_from("user"), (reviews += 1, reviews).1 > 1).into(),
        _ => diligent(request),
    });
    let job = scene.dispatch_to("w", "Go", &["--from", "lead", "--priority", "P0"]);
    assert_eq!(job.wait(0), "passed verify 1");
    let requests = scene.model.requests();
    assert_eq!(
        Vec::from_iter(requests.iter().map(Recorded::phase)),
        ["research", "plan", "", "plan", "", "execute", "verify"]
    );
    assert_eq!(requests[2].tools, ["ls", "find", "grep", "read", "task_review", "box"]);
    assert!(
        requests[2].holds("The plan is done.")
            && requests[3].holds("Add a test.")
            && !requests[5].offers("task_review")
    );
    assert_eq!(scene.inbox(&["--worker", "lead"]), ["passed The verify is done."]);
    assert_has!(job.cli("cost", &[]).ok(), "phase   review", "worker  lead");
}

#[test]
fn a_plan_that_the_reviewer_leaves_goes_to_the_user() {
    let scene = with_a_lead();
    scene
        .model
        .improvise(|request| if request.phase().is_empty() { say("I can't tell.").into() } else { diligent(request) });
    let job = scene.dispatch_to("w", "Go", &["--from", "lead", "--priority", "P0"]);
    assert_eq!(job.wait(0), "pending_approval plan 1");
    assert_eq!([scene.inbox(&[]), scene.inbox(&["--worker", "lead"])], [["pending_approval The plan is done."]; 2]);
    scene.laptop.kill_controller();
    assert_eq!((job.wait(0).as_str(), scene.model.request_count()), ("pending_approval plan 1", 3));
}

#[test]
fn a_worker_dispatches_in_execute_waits_without_reminders_and_hears_how_it_went() {
    let scene = with_a_lead();
    scene.model.improvise(|request| match request.results.last() {
        _ if !request.offers("task_dispatch") => diligent(request),
        None => together([
            dispatch("lead", "P2"),
            dispatch("nobody", "P2"),
            dispatch("w", "P0"),
            finish("execute", "Too early."),
        ])
        .into(),
        Some(last) if last.contains("has planned") && !request.holds("Approved.") => review(last, true).into(),
        Some(last) if last.contains("<status>passed") => diligent(request),
        Some(_) => say("I wait.").into(),
    });
    let job = scene.dispatch_to("lead", "The whole", &["--budget", "50"]);
    assert_eq!(job.wait(0), "passed verify 1");
    let last = scene.model.requests().into_iter().rfind(|request| request.offers("task_dispatch")).unwrap();
    assert_has!(last.first_from("user"), "- w: SSH: devbox /home/tester/project");
    assert_has!(
        last.results.join("\n"),
        "can't dispatch to itself",
        "there are: lead, w",
        "has not ended yet: task:",
        "Approved.",
        "The verify is done."
    );
    assert!(!last.holds("You stopped"));
    let part = &scene.task_cli(&["list", "--json"]).json()[0];
    assert_eq!(words(part, &["from", "worker", "state", "budget"]), "lead w passed 50.0");
    assert_has!(job.cli("cost", &[]).ok(), "worker  lead", "worker  w");
}

#[test]
fn a_conversation_dispatches_with_its_own_rights_and_can_review_only_its_own_tasks() {
    let scene = with_a_lead();
    scene.model.improvise(diligent);
    let foreign = scene.dispatch_to("lead", "Not yours", &["--priority", "P0"]);
    foreign.wait(0);
    scene.model.improvise(|request| if request.phase().is_empty() { say("Done.").into() } else { hold() });
    let calls = together([call("task_review", json!({"task": foreign.id, "approve": true})), dispatch("w", "P2")]);
    assert_has!(
        scene.results_of(&["--preset", "boss"], [calls.clone()]).join("\n"),
        "only user, who dispatched it",
        "Denied"
    );

    scene.model.then(calls);
    scene.start_run(&["--preset", "boss", "--allow", "task_dispatch", "--security", "accept-edits"]).finish().ok();
    let part = scene.job(&words(&scene.task_cli(&["list", "--json"]).json()[0], &["id"]));
    assert_eq!(part.show()["security"], "accept-edits");
    part.cli("cancel", &[]).ok();
    eventually(|| scene.model.requests().iter().any(|request| request.holds("<status>cancelled")), true);
}
