//! Skills: on demand, in the prompt, and by name in a message.

use mework_testkit::{Protocol, assert_has, assert_lacks, call, say};
use serde_json::json;

use crate::scene::*;

fn load(name: &str) -> mework_testkit::Reply {
    call("skill", json!({"name": name}))
}

#[test]
fn on_demand_the_prompt_lists_a_skill_and_the_tool_returns_its_folder_and_body() {
    let scene = Scene::new();
    scene.host.write(
        "../lib/pdf/SKILL.md",
        "---\ndescription: Reads PDFs\nwhen_to_use: a PDF is named\n---\nSee {notes} in ref.md\n",
    );
    scene.host.write("../lib/pdf/ref.md", "reference");
    scene.host.sh("mkdir -p .mework/skills; ln -s ~/lib/pdf .mework/skills/pdf");
    let beside = together([read("~/lib/pdf/ref.md"), write("~/lib/pdf/new", "")]);
    let results = scene.results_of(
        &["--use", "skill:pdf", "--allow", "write"],
        [load("pdf").and("skill", json!({"name": "pfd"})), beside],
    );

    assert_has!(scene.model.requests()[0].body["messages"][0], "- pdf: Reads PDFs - a PDF is named");
    assert_lacks!(scene.model.requests()[0].body, "ref.md");
    assert_eq!(
        results[0],
        "The skill pdf. Its files are in /home/tester/lib/pdf on SSH: devbox.\n\nSee {notes} in ref.md"
    );
    assert_has!(results[1], "did you mean pdf?");
    assert_eq!(results[2], "1\treference");
    assert_has!(results[3], "Denied");
}

#[test]
fn otherwise_the_bodies_join_the_system_prompt_and_only_then_may_two_share_a_name() {
    let scene = Scene::new();
    scene.host.write(".mework/skills/style/SKILL.md", skill("Theirs", "Workspace body"));
    scene.laptop.write(".mework/skills/style/SKILL.md", skill("Mine", "Global body"));
    let ids = scene.catalog().map(|entries| entries[0]["id"].as_str().unwrap().to_owned());
    let uses = ["--use", &ids[0], "--use", &ids[1]];
    assert_has!(scene.start_run(&uses).finish().fails(1), "two selected skills are called style");

    scene.laptop.mework(&["preset", "add", "whole", "skills_on_demand=off"]).ok();
    scene.talk(&[&uses[..], &["--preset", "whole"]].concat());
    let request = scene.model.last_request();
    assert_has!(request.body["messages"][0], "Workspace body\\n\\n---\\n\\n", "Global body");
    assert!(!request.offers("skill") && !request.body.to_string().contains("description: Mine"));
}

#[test]
fn a_global_skills_files_are_copied_to_the_host_so_that_its_scripts_run() {
    let scene = Scene::new();
    scene.laptop.write(".mework/skills/deploy/SKILL.md", skill("Ships", "Run scripts/go"));
    let talk = scene.talk(&["--use", "skill:deploy", "--security", "full"]);
    for version in ["one", "two"] {
        let script =
            scene.laptop.write(".mework/skills/deploy/scripts/go", format!("#!/bin/sh\necho {version} on $USER"));
        std::fs::set_permissions(script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let loaded = talk.turn("ship", [load("deploy")]).last_result().to_owned();
        let folder = loaded.split_once("are in ").unwrap().1.split_once(" on SSH: devbox").unwrap().0;
        assert_eq!(
            talk.turn("run it", [bash(&format!("{folder}/scripts/go"))]).last_result(),
            format!("{version} on tester")
        );
    }
}

#[test]
fn a_skill_that_is_selected_or_changed_later_is_appended_and_the_cache_holds() {
    let scene = Scene::appending(Protocol::Anthropic);
    for (model, first_words) in [("lab/m", "- pdf: Reads PDFs"), ("lab/fixed", "The body")] {
        scene.host.write(".mework/skills/pdf/SKILL.md", skill("Reads PDFs", "The body"));
        let (talk, first) = (scene.talk(&["--model", model]), scene.model.last_request());
        talk.set(&["skill.pdf=on"]).ok();
        let second = talk.turn("two", []);
        assert_has!(second.last_result(), first_words);
        assert!(extends(Protocol::Anthropic, &first, &second) && second.offers("skill") == (model == "lab/m"));

        scene.host.write(".mework/skills/pdf/SKILL.md", skill("Edited", "Edited"));
        let third = talk.turn("three", []);
        assert!(third.last_result().contains("Edited") && extends(Protocol::Anthropic, &second, &third));
        assert_eq!(talk.turn("four", []).results, third.results);
        talk.set(&["skill.pdf=off", "--yes"]).ok();
        assert_lacks!(talk.turn("five", []).body, first_words, "Edited");
    }
}

#[test]
fn a_slash_and_its_name_runs_a_skill_from_the_composer() {
    let scene = Scene::new();
    scene.host.write(".mework/skills/fix-crash/SKILL.md", skill("Fixes", "Fix crash $ARGUMENTS with care."));
    scene.model.then(say("Fixed."));
    let chat = scene.laptop.in_terminal(&["chat", "-w", PROJECT]);
    crate::chat::answer_card(&chat, "Use this set-up?", "l");
    chat.answer("· context ", "/fix-crsh 12\r");
    chat.answer("did you mean /fix-crash?", "\x15/fix-crash 12\r");
    chat.wait_for("Fixed.");
    assert_has!(scene.model.last_request().last_result(), "asks for the skill fix-crash", "Fix crash 12 with care.");
    assert_eq!(scene.latest().turn("/nothing is just text", []).results.len(), 1);
}
