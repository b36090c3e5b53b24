//! Tasks in worktrees, and what a task has changed.

use mework_testkit::{assert_has, eventually};
use serde_json::Value;

use crate::scene::*;

#[test]
fn tasks_of_one_folder_run_side_by_side_in_worktrees_and_bring_their_lessons_home() {
    let scene = Scene::new();
    scene.host.sh(&format!("{OWN_REPOSITORY}; echo 'Old lesson.' >_lessons.md"));
    let jobs = ["one", "two"].map(|name| {
        let job = scene.dispatch(&format!("Add {name}"), &["--worktree", name]);
        scene.model.then(bash(&format!("exec -a busy-{name} sleep 1000")));
        eventually(|| scene.host.processes(&format!("busy-{name} 1000")).len(), 1);
        (name, job)
    });
    let tasks: Value = scene.task_cli(&["list", "--json"]).json();
    assert_eq!([&tasks[0]["state"], &tasks[1]["state"]], ["running"; 2]);
    assert_eq!(scene.laptop.mework(&["project", "list", "--json"]).json().as_array().unwrap().len(), 1);
    scene.task_cli(&["dispatch", "--to", "w", "--task", "again", "--worktree", "one"]).fails_with("mework/one");

    for (name, job) in &jobs {
        scene.host.sh(&format!(
            "cd ~/.mework/worktrees/project-{name}-*; echo {name} >{name}; echo plan >_plan.md; echo Lesson {name}. >>_lessons.md"
        ));
        let diff = scene.task_cli(&["diff", &job.id]).ok();
        assert_has!(diff, &format!("+{name}"));
        assert!(!diff.contains("plan"), "{diff}");
        scene.task_cli(&["finish", &job.id, "--merge"]).fails_with("has not ended");
        scene.task_cli(&["cancel", &job.id]).ok();
        scene.task_cli(&["finish", &job.id, "--merge"]).ok();
        scene.task_cli(&["retry", &job.id]).fails_with("merged or discarded");
    }
    assert_eq!(scene.host.sh("git ls-files; git branch"), ".gitignore\none\ntracked\ntwo\n* main");
    assert_eq!(scene.host.sh("cat _lessons.md"), "Old lesson.\n\nLesson one.\n\nLesson two.");
}

#[test]
fn the_diff_of_a_task_in_place_has_only_what_its_phases_changed() {
    let scene = Scene::new();
    let job = scene.dispatch("Add a note", &[]);
    for (artifact, next) in [("_research.md", "plan"), ("_plan.md", "execute")] {
        let transition = mework_testkit::call("transition", serde_json::json!({"phase": next, "artifact": artifact}));
        scene.model.then(together([write(artifact, "text"), transition]));
    }
    scene.model.then(bash("echo hello >note; touch ~/done"));
    scene.host.wait_for_file("~/done");
    scene.task_cli(&["cancel", &job.id]).ok();
    scene.host.sh("echo mine >other");
    let files = scene.task_cli(&["diff", &job.id, "--json"]).json()["machines"][0]["files"].clone();
    assert_eq!(files.as_array().unwrap().len(), 1, "{files}");
    assert_has!(files[0]["diff"].as_str().unwrap(), "+hello");
}
