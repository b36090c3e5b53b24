//! What is refused with its reason, and changes nothing.

use mework_testkit::{assert_has, worker::*};
use serde_json::json;

use crate::scene::*;

#[test]
fn a_wrong_dispatch_makes_neither_a_task_nor_a_worker() {
    let scene = Scene::new();
    let long = "x".repeat(200_000);
    let cases: [(&[&str], &str); 8] = [
        (&["--each", "-w", PROJECT, "-w", "devbox:project/"], "is named twice"),
        (&[], "there is no worker \"w\"\nTo make it, give its workspace with -w"),
        (&["-w", PROJECT, "-w", "devbox:"], "add --each"),
        (
            &["--each", "-w", PROJECT, "-w", "devbox:nowhere"],
            "SSH: devbox: the folder /home/tester/nowhere does not exist",
        ),
        (&["-w", PROJECT, "--preset", "absent"], "there is no preset"),
        (&["-w", PROJECT, "--model", "lab/free", "--budget", "1"], "a budget needs a price"),
        (&["-w", PROJECT, "--from", "a b"], "a name has 1 to 64 letters"),
        (&["-w", PROJECT, "--priority", "P4"], "it is one of P0, P1, P2, P3"),
    ];
    for (options, reason) in cases {
        scene.task_cli(&[&["dispatch", "--to", "w", "--task", "Go"], options].concat()).fails_with(reason);
    }
    for (text, reason) in [(" ", "the task is empty"), (&long, "over the limit of 128 KiB")] {
        let arguments = ["task", "dispatch", "--to", "w", "-w", PROJECT, "--task", "-"];
        scene.laptop.start(&arguments).with_input(text).finish().fails_with(reason);
    }
    assert_eq!(["workers", "phased_tasks"].map(|list| scene.laptop.api(list, json!({}))), [json!([]), json!([])]);
}

#[test]
fn phases_go_forward_one_at_a_time_with_their_artifact_and_a_plan_is_approved_once_by_another() {
    let mut scene = Scene::new();
    scene.model.improvise(|_| hold());
    let id = scene.dispatch("Go", &["--priority", "P0"]).id;
    let step = |scene: &Scene, phase, artifact| {
        scene.task_cli(&["transition", "--agentId", "w", "--phase", phase, "--artifact", artifact])
    };
    step(&scene, "plan", "_research.md")
        .fails_with("SSH: devbox: /home/tester/project/_research.md is missing or empty");
    scene.host.sh("echo ' ' >_research.md; echo text >notes");
    step(&scene, "plan", "_research.md").fails_with("missing or empty");
    scene.host.sh("ln -sf notes _research.md");
    step(&scene, "plan", "_research.md").fails_with("_research.md: it is a link");
    scene.host.sh("rm _research.md; echo r >_research.md; echo p >_plan.md");
    step(&scene, "plan", "notes").fails_with("the artifact of research is _research.md");
    step(&scene, "execute", "_plan.md").fails_with("no phase can be skipped");
    scene.task_cli(&["verdict", &id, "--pass", "--report", "r"]).fails_with("only verify ends with a verdict");
    scene.task_cli(&["approve", &id]).fails_with("no plan of the task");
    assert_eq!((scene.job(&id).phases().len(), scene.bills("transition").len()), (1, 0));

    step(&scene, "plan", "./_research.md").ok();
    step(&scene, "research", "_plan.md").fails_with("phases only go forward");
    step(&scene, "execute", "_plan.md").ok();
    step(&scene, "execute", "_plan.md").fails_with("waits for approval");
    scene.task_cli(&["approve", &id, "--from", "w"]).fails_with("w can't review its own plan");
    scene.task_cli(&["reject", &id, "--feedback", " "]).fails_with("the feedback is empty");
    scene.laptop.variables.insert("MEWORK_CALLER".into(), "model".into());
    scene.task_cli(&["approve", &id]).fails_with("a command that a model started can't");
    scene.laptop.variables.remove("MEWORK_CALLER");
    assert_eq!(scene.job(&id).position(), "pending_approval plan 1");

    let mut racers =
        [0; 4].map(|_| scene.laptop.start(&["task", "approve", &id])).map(|racer| racer.finish().code.unwrap());
    racers.sort();
    assert_eq!(racers, [0, 1, 1, 1]);
    scene.task_cli(&["approve", &id]).fails_with("has been approved already");
    assert_eq!(scene.job(&id).phases(), ["research", "plan", "execute"]);
}

#[test]
fn stale_artifacts_never_count_and_a_text_that_no_task_wrote_is_kept() {
    let scene = Scene::new();
    scene.host.sh("git init -q; mkdir 'a [1]'; printf last >.git/info/exclude");
    scene.model.improvise(diligent);
    let in_subfolder = ["-w", "devbox:project/a [1]"];
    scene.dispatch_to("w", "First", &in_subfolder).wait(0);
    assert_eq!(scene.host.sh("git status --porcelain"), "");

    scene.host.write("a [1]/_plan.md", "My own notes.");
    scene.model.then(transition("plan", "_research.md"));
    scene.model.improvise(|_| hold());
    let job = scene.dispatch_to("w", "Second", &[]);
    assert_has!(scene.model.wait_for_request(6).last_result(), "Refused", "missing or empty");
    assert_eq!(scene.host.sh("ls 'a [1]'; grep -c . .git/info/exclude").trim(), "5");
    assert_eq!(job.show()["artifacts"], json!({"found-1_plan.md": "My own notes."}));
    job.cli("cancel", &[]).ok();
    job.cli("delete", &[]).fails_with("the only copy of files that were in its way: found-1_plan.md");
}
