//! Presets and their templates.

use mework_testkit::{Protocol, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::scene::*;

const REVIEW: &str = r#"# For pull requests
[settings]
security = "accept-edits"   # the branch is ours
tools = ["read", "grep", "shell",]

[[template]]
kind = "system"
text = """
Review sternly.
Be brief."""

[[template]]
kind = "user"
text = "An example, s'il vous plaît"

[[template]]
kind = "tool_call"
tool = "bash"
arguments = { command = "touch ran" }
result = "written by hand"
"#;

fn preset(scene: &Scene, name: &str) -> Value {
    scene.laptop.mework(&["preset", "show", name, "--json"]).json()
}

fn import_review(scene: &Scene) {
    scene.laptop.write("review.toml", REVIEW);
    scene.laptop.mework(&["preset", "import", "review.toml"]).ok();
}

#[test]
fn a_preset_holds_the_panel_and_leaves_out_effort_plan_workspaces_and_the_lock() {
    let scene = Scene::appending(Protocol::Chat);
    let talk = scene.talk(&["--security", "full", "--effort", "high", "--plan", "-w", "devbox:"]);
    talk.set(&["tool.grep=off", "--yes"]).ok();
    scene.laptop.mework(&["preset", "save", "mine", "-c", &talk.id]).ok();
    assert_has!(scene.laptop.mework(&["preset", "set", "mine", "effort=low"]).fails(2), "not part of a preset");

    let view = scene.talk(&["--preset", "mine"]).view();
    let settings = &view["settings"];
    assert_eq!(
        [&settings["security"], &settings["effort"], &settings["plan"]],
        [&json!("full"), &json!(null), &json!(false)]
    );
    assert_eq!(
        (&settings["tools"], view["workspaces"].as_array().unwrap().len()),
        (&talk.view()["settings"]["tools"], 1)
    );
    assert_eq!(view["timeline"][0]["kind"], "user");
}

#[test]
fn the_built_in_preset_has_every_tool_but_only_the_usual_shell_and_can_only_be_copied() {
    let scene = Scene::new();
    let settings = scene.talk(&[]).view()["settings"].take();
    assert_eq!(settings["tools"], USUAL_TOOLS.split(' ').collect::<serde_json::Value>());
    assert_has!(settings, r#""security":"manual""#, r#""web":true"#, r#""memory":{"global":true,"project":true}"#);
    assert_has!(settings, r#""skills_on_demand":true,"tool_discovery":true"#);
    let roles: Vec<_> = settings["roles"].as_array().unwrap().iter().map(|role| &role["name"]).collect();
    assert_eq!(roles, ["explorer", "planner", "implementer", "reviewer"]);

    for change in
        [&["set", "mework", "web=off"][..], &["remove", "mework"], &["rename", "mework", "x"], &["add", "MEWORK"]]
    {
        assert_has!(scene.laptop.mework(&[&["preset"], change].concat()).fails(2), "can't be changed");
    }
    scene.laptop.mework(&["preset", "add", "quiet", "web=off"]).ok();
    assert_eq!(preset(&scene, "quiet")["template"], preset(&scene, "mework")["template"]);
    assert_has!(scene.laptop.mework(&["preset", "add", "Quiet"]).fails(1), "already");
}

#[test]
fn applying_a_preset_copies_it_and_its_template_replaces_the_timeline_after_asking() {
    let scene = Scene::new();
    import_review(&scene);
    let talk = scene.talk(&[]);
    assert_has!(talk.set(&["--preset", "review"]).fails(1), "replaces this conversation's timeline of 3 messages");
    assert_eq!(talk.view()["settings"]["security"], "manual");
    talk.set(&["--preset", "review", "--yes"]).ok();
    assert_eq!(talk.timeline(), ["system: Review sternly", "user: An example, s'", "tool_call: bash"]);
    assert_eq!(talk.view()["lock"], json!({}));

    talk.set(&["tool.grep=off"]).ok();
    scene.laptop.mework(&["preset", "set", "review", "security=full"]).ok();
    assert_has!(preset(&scene, "review")["settings"]["tools"], "grep");
    assert_eq!(talk.view()["settings"]["security"], "accept-edits");

    // It has as many messages as the template that was last applied, and then none.
    talk.set(&["--preset", "mework"]).ok();
    talk.cli("remove", &[&talk.view()["timeline"][0]["id"].to_string()]).ok();
    talk.set(&["--preset", "review"]).ok();
}

#[test]
fn a_preset_without_a_template_keeps_the_timeline_and_meets_the_lock() {
    let scene = Scene::appending(Protocol::Chat);
    scene.laptop.write("bare.toml", "settings = { security = 'full', tools = ['read'] }");
    scene.laptop.mework(&["preset", "import", "bare.toml"]).ok();
    assert_has!(scene.talk(&[]).set(&["--preset", "bare"]).fails(1), "invalidates the cache");

    let fixed = scene.talk(&["--model", "lab/fixed"]);
    assert_has!(fixed.set(&["--preset", "bare"]).exits(0).stderr, "left as they were", "tool.grep");
    assert_eq!((&fixed.view()["settings"]["security"], fixed.timeline().len()), (&json!("full"), 3));
}

#[test]
fn saving_with_the_timeline_keeps_real_results_and_export_and_import_lose_nothing() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.host.write("a", "real \"\"\" result\r\n");
        scene.results_of(&[], [read("a").thinking("Look.")]);
        scene.laptop.mework(&["preset", "save", "primed", "-c", &scene.latest_conversation(), "--template"]).ok();
        scene.laptop.write("file.toml", scene.laptop.mework(&["preset", "export", "primed"]).ok());
        let saved = preset(&scene, "primed");
        scene.laptop.mework(&["preset", "remove", "primed"]).ok();
        assert_has!(scene.laptop.mework(&["preset", "show", "primed"]).fails(2), "there is no preset");

        scene.laptop.mework(&["preset", "import", "file.toml"]).ok();
        assert_eq!(preset(&scene, "primed"), saved);
        scene.host.write("a", "another");
        assert_eq!(scene.results_of(&["--preset", "primed"], [read("a")]), ["1\treal \"\"\" result", "1\tanother"]);
    }
}

#[test]
fn a_template_is_edited_like_a_timeline_and_its_calls_never_run() {
    let scene = Scene::new();
    import_review(&scene);
    let edit = |edit: Value| scene.laptop.try_api("change_preset", json!({"preset": "review", "template": edit}));
    edit(json!({"at": 0, "remove": 1, "insert": [{"kind": "system", "text": "Review kindly."}]})).unwrap();
    edit(json!({"at": 3, "insert": [{"kind": "reply", "text": "Like so."}]})).unwrap();
    assert_has!(
        edit(json!({"at": 1, "insert": [{"kind": "user", "text": ""}]})).unwrap_err(),
        "message 2 of the template"
    );
    assert_has!(edit(json!({"at": 4, "remove": 1})).unwrap_err(), "only 4 messages");

    assert_eq!(scene.results_of(&["--preset", "review", "--security", "full"], []), ["written by hand"]);
    assert_has!(scene.model.last_request().body, "Review kindly.", "Like so.");
    assert_lacks!(scene.model.last_request().body, "sternly");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn a_preset_file_reads_however_it_was_saved_and_a_broken_one_names_its_line() {
    let laptop = laptop();
    let import = |bytes: &[u8]| {
        laptop.write("review.toml", bytes);
        laptop.mework(&["preset", "import", "review.toml", "--replace"])
    };
    let imported = |bytes: &[u8]| (import(bytes).ok(), laptop.mework(&["preset", "export", "review"]).ok()).1;
    let (clean, windows) = (imported(REVIEW.as_bytes()), format!("\u{feff}{}", REVIEW.replace('\n', "\r\n")));
    assert_eq!(imported(windows.as_bytes()), clean);
    assert_eq!(imported(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), clean);

    assert_has!(
        import(REVIEW.replace("security", "securty").as_bytes()).fails(1),
        "Local: review.toml, line 3",
        "securty"
    );
    assert_has!(
        import(REVIEW.replace("\"grep\"", "\"grpe\"").as_bytes()).fails(2),
        "Local: review.toml",
        "did you mean grep?"
    );
    assert_eq!(laptop.mework(&["preset", "export", "review"]).ok(), clean);
}
