//! What a conversation starts with: where Git stands, and no more tools than it needs.

use mework_testkit::{Protocol, assert_has, assert_lacks, call};
use serde_json::json;

use crate::scene::*;

#[test]
fn the_branch_the_status_and_the_last_commits_are_written_once() {
    let scene = Scene::new();
    scene
        .host
        .sh(&format!("{REPOSITORY}; git checkout -qb topic; echo new >tracked; touch grün.txt a\u{202e}b\u{85}c"));
    let talk = scene.talk(FULL);
    let first = scene.model.last_request();
    assert_has!(first.body, "## topic", " M tracked", "?? grün.txt", "Last commits:", " first");
    assert!(first.holds(r"?? a\u{202e}b\u{85}c"), "what reorders or breaks a line is spelled out");

    scene.host.sh("git checkout -qb elsewhere");
    scene.laptop.kill_controller();
    let later = talk.turn("more", []);
    assert!(extends(Protocol::Chat, &first, &later));
    assert_eq!(later.body.to_string().matches("<git>").count(), 1);
    assert_lacks!(later.body, "## elsewhere");
    scene.talk(FULL);
    assert_has!(scene.model.last_request().body, "## elsewhere");
}

#[test]
fn a_worktree_has_a_summary_of_its_own() {
    let scene = Scene::new();
    scene.host.sh(&format!("{REPOSITORY}; echo new >tracked"));
    scene.talk(&["--worktree", "apart"]);
    let first = scene.model.last_request();
    assert_has!(first.body, "## mework/apart", "Last commits:");
    assert_lacks!(first.body, " M tracked");
}

#[test]
fn the_summary_is_short_and_runs_nothing_that_the_repository_names() {
    let scene = Scene::new();
    scene.talk(&[]);
    assert_lacks!(scene.model.last_request().body, "<git>");
    scene.host.sh(&format!(
        "{REPOSITORY}; touch $(seq 100); echo wet >tracked; echo 'tracked filter=own' >.gitattributes; \
         git config core.fsmonitor 'touch ../ran'; git config filter.own.clean 'touch ../ran; cat'"
    ));
    scene.talk(&[]);
    assert_has!(scene.model.last_request().body, "(and 83 more)");
    assert_eq!(scene.host.sh("ls .."), "project");
}

#[test]
fn rare_families_wait_behind_tool_search_and_loading_one_keeps_the_cache() {
    for protocol in Protocol::ALL {
        let scene = Scene::appending(protocol);
        let talk = scene.talk(FULL);
        let first = scene.model.last_request();
        assert!(first.offers("tool_search") && !first.offers("preview_logs") && !first.offers("workflow"));
        assert_has!(first.body, "- preview: ", "- workflow: ");

        let loaded = talk.turn("look", [call("tool_search", json!({"query": "select:preview"}))]);
        assert!(loaded.offers("preview_logs") && loaded.offers("preview_click") && !loaded.offers("workflow"));
        assert!(protocol == Protocol::Chat || extends(protocol, &first, &loaded));
        scene.laptop.kill_controller();
        assert_eq!(talk.turn("more", []).tools, loaded.tools);

        scene.talk(&["--model", "lab/fixed"]);
        let fixed = scene.model.last_request();
        assert!(fixed.offers("workflow") && fixed.offers("preview_logs") && !fixed.offers("tool_search"));
    }
}

#[test]
fn the_preset_lean_has_files_a_shell_and_todo_in_seven_kilobytes() {
    let scene = Scene::appending(Protocol::Chat);
    scene.talk(&["--preset", "lean"]);
    let mut request = scene.model.last_request();
    request.tools.sort();
    assert_eq!(
        request.tools.join(" "),
        "bash box edit find grep ls read task_list task_output task_stop task_wait todo write"
    );
    assert!(request.bytes.len() <= 7 * 1024, "{} bytes", request.bytes.len());
}
