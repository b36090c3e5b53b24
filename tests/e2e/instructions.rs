//! Project instructions, memory, and tool-description files.

use mework_testkit::{Protocol, Reply, assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use crate::scene::*;

fn remember(tier: &str, name: &str, content: &str) -> Reply {
    call(
        &format!("create_{tier}_memory"),
        json!({"name": name, "content": content, "description": format!("About {name}")}),
    )
}

#[test]
fn instructions_come_from_the_home_and_from_the_git_root_down_each_once() {
    let scene = Scene::new();
    scene.laptop.write(".mework/MEWORK.md", "word-global");
    scene.host.sh(
        "git init -q; mkdir -p app/.mework/rules app/docs; echo word-above >../MEWORK.md; echo word-secret >../secret; \
         echo word-top >CLAUDE.md; cd app; echo word-claude >CLAUDE.md; echo word-local >MEWORK.local.md; \
         printf '\\357\\273\\277word-agents @docs/more.md, `@docs/code.md` @~/secret me@example.org </instructions>\\r\\n' >AGENTS.md; \
         echo 'word-more @../AGENTS.md' >docs/more.md; echo word-code >docs/code.md; echo word-dot >.mework/MEWORK.md; \
         echo word-rule >.mework/rules/a.md; ln -s ~/secret .mework/rules/leak.md",
    );
    scene.laptop.mework(&["preset", "add", "forgetful", "memory.global=off", "memory.project=off"]).ok();
    scene.model.then(say("Done."));
    let run = scene.laptop.mework(&["run", "-w", "devbox:project/app", "--preset", "forgetful", "go"]).exits(0);

    let system = scene.model.last_request().body["messages"][0]["content"].as_str().unwrap().to_owned();
    let words: Vec<&str> = system.split_whitespace().filter_map(|word| word.strip_prefix("word-")).collect();
    assert_eq!(words, ["global", "top", "agents", "more", "claude", "local", "dot", "rule"]);
    assert_has!(
        system,
        "<instructions file=\"/home/tester/project/CLAUDE.md\" machine=\"SSH: devbox\">",
        "<\\/instructions>"
    );
    assert_has!(run.stderr, "SSH: devbox: /home/tester/secret: it is outside the project");
}

#[test]
fn a_subfolders_instructions_and_a_rule_with_paths_load_when_a_file_is_read() {
    let scene = Scene::new();
    scene.host.write("MEWORK.md", "always");
    scene.host.write("api/MEWORK.md", "word-nested");
    scene.host.write("api/src/a.rs", "");
    scene.host.write("b.py", "");
    scene.host.write(".mework/rules/rust.md", "---\npaths:\n  - **/*.{rs,toml}\n---\nword-rust");
    scene.host.write(".mework/hooks.json", r#"{"hooks": {"InstructionsLoaded": [{"hooks": [{"name": "log", "async": true, "command": "cat >>../log"}]}]}}"#);
    let talk = scene.talk(&["--use", "hook:log"]);
    assert_lacks!(talk.turn("python", [read("b.py")]).body, "word-");
    let body = talk.turn("rust", [read("api/src/a.rs"), read("api/src/a.rs")]).body.to_string();
    assert_eq!(["word-nested", "word-rust"].map(|word| body.matches(word).count()), [1, 1]);

    let reasons = "grep -o '\"load_reason\":\"[a-z_]*' ../log | cut -d'\"' -f4 | sort | xargs";
    eventually(|| scene.host.sh(reasons), "nested_traversal path_glob_match session_start");
    assert_has!(
        scene.host.sh("grep glob_match ../log"),
        r#""globs":["**/*.{rs,toml}"]"#,
        r#""trigger_file_path":"/home/tester/project/api/src/a.rs""#
    );
}

#[test]
fn instructions_that_change_on_disk_are_appended_until_the_cache_is_cold() {
    let mut scene = Scene::new();
    scene.laptop.take_over_the_clock();
    scene.host.write("MEWORK.md", "word-old");
    let (talk, first) = (scene.talk(&[]), scene.model.last_request());
    scene.host.write("MEWORK.md", "word-new");
    let second = talk.turn("two", []);
    assert!(extends(Protocol::Chat, &first, &second) && second.last_result().contains("word-new"));
    scene.laptop.set_clock_ahead(31);
    let third = talk.turn("three", []);
    assert!(third.results.is_empty() && third.body["messages"][0].to_string().contains("word-new"));
    assert_lacks!(third.body, "word-old");
}

#[test]
fn project_memory_is_kept_on_the_host_with_its_index_and_reaches_the_next_conversation() {
    let scene = Scene::new();
    scene.host.write(".mework/memory/MEMORY.md", "# Mine\r\nA line of my own\r\n");
    scene.host.sh("ln -s ~/.profile .mework/memory/linked.md");
    let edit = |old| {
        call(
            "edit_project_memory",
            json!({"name": "build.MD", "old_text": old, "new_text": "just", "description": "How to\n build"}),
        )
    };
    let wrong = ["build", "MEMORY", "a/b", "con", ".x", "linked"].map(|name| remember("project", name, "x"));
    let results = scene.results_of(
        &[],
        [together([remember("project", "build", "Use make."), edit("nope"), edit("make")]), together(wrong)],
    );
    assert_eq!([&results[0], &results[2]], ["Saved /home/tester/project/.mework/memory/build.md."; 2]);
    for (result, why) in
        results[3..].iter().zip(["it exists", "keeps the index", "won't do", "device", "a dot", "it is a link"])
    {
        assert_has!(result, why);
    }
    assert_eq!(
        scene.host.read(".mework/memory/MEMORY.md"),
        "# Mine\r\nA line of my own\r\n- [build](build.md) — How to build\r\n".as_bytes()
    );

    assert_eq!(scene.results_of(&[], [call("read_project_memory", json!({"name": "build"}))]), ["Use just."]);
    assert_has!(scene.model.last_request().body["messages"][0], "- [build](build.md) — How to build");
    scene.laptop.mework(&["preset", "add", "forgetful", "memory.project=off"]).ok();
    scene.talk(&["--preset", "forgetful"]);
    let request = scene.model.last_request();
    assert!(
        !request.offers("read_project_memory")
            && request.offers("read_global_memory")
            && !request.body.to_string().contains("How to build")
    );
}

#[test]
fn a_document_edited_as_memory_and_as_a_file_at_once_keeps_every_edit() {
    let (scene, path) = (Scene::new(), ".mework/memory/a.md");
    scene.host.write(path, (1..=40).map(|line| format!("line {line}.\n")).collect::<String>());
    let as_file = |line| json!({"path": path, "old_text": format!("line {line}."), "new_text": "done"}).to_string();
    let as_memory = |line| {
        let change = json!({"name": "a", "old_text": format!("line {line}."), "new_text": "done", "description": "x"});
        call("edit_project_memory", change)
    };
    std::thread::scope(|threads| {
        threads.spawn(|| {
            (1..=20).for_each(|line| drop(scene.laptop.mework(&["tool", PROJECT, "edit", &as_file(line)]).ok()))
        });
        scene.results_of::<20>(&[], std::array::from_fn(|index| as_memory(21 + index)));
    });
    assert_eq!(scene.host.read(path), "done\n".repeat(40).as_bytes());
}

#[test]
fn a_document_that_cannot_be_indexed_is_not_kept() {
    let scene = Scene::new();
    scene.host.write(".mework/memory/MEMORY.md", "old\n");
    scene.host.sh("chmod 400 .mework/memory/MEMORY.md");
    assert_has!(scene.results_of(&[], [remember("project", "a", "x")])[0], "MEMORY.md: Permission denied");
    assert_eq!(scene.host.sh("ls -A .mework/memory"), "MEMORY.md");
}

#[test]
fn global_memory_stays_on_this_machine_and_a_write_asks_at_every_level() {
    let scene = Scene::new();
    assert_has!(scene.results_of(FULL, [remember("global", "taste", "Tabs.")])[0], "No flag permits it");
    scene.model.then(remember("global", "taste", "Tabs.")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(FULL);
    assert_has!(terminal.answer("Allow?", "y\r"), "create_global_memory on Local", "+Tabs.", "asked at every level");
    terminal.exits(0);
    assert_eq!(std::fs::read_to_string(scene.laptop.path(".mework/memory/taste.md")).unwrap(), "Tabs.");
    assert_eq!(scene.results_of(&[], [call("read_global_memory", json!({"name": "taste"}))]), ["Tabs."]);
    assert_has!(scene.model.last_request().body["messages"][0], "About taste");
    assert_eq!(scene.host.sh("ls -A"), "");
}

#[test]
fn a_tool_description_file_rewords_what_the_model_is_told_and_is_reread_each_turn() {
    let scene = Scene::appending(Protocol::Responses);
    let file = json!({
        "prompts": {"tool.ls.description": "Loses", "tool.find.description": "Finds.", "system.workspaces": "At {workspaces} {other}", "system.plan_mode": "", "x": 1},
        "tools": [{"toolName": "ls"}, {"toolName": "ls", "schemaNotes": "Lists.", "usageGuidance": "Rarely."}, {"toolName": "ls", "schemaNotes": "Late"}],
    });
    scene.host.write(".mework/tool-descriptions/terse.json", file.to_string());
    let talk = scene.talk(&["--use", "tool_descriptions:terse", "--plan"]);
    let body = scene.model.last_request().body;
    assert_eq!([&body["tools"][0]["description"], &body["tools"][1]["description"]], ["Lists.\nRarely.", "Finds."]);
    assert_has!(body["instructions"], "At 1. /home/tester/project on SSH: devbox", ") {other}");
    assert_lacks!(body["input"], "Plan mode");

    scene.host.write(".mework/tool-descriptions/terse.json", "{ broken");
    scene.model.then(say("Done."));
    assert_has!(
        scene.laptop.mework(&["run", "-c", &talk.id, "more"]).exits(0).stderr,
        "terse.json, line 1",
        "built-in wording"
    );
    let built_in = scene.laptop.mework(&["catalog", "prompts"]).json();
    assert_eq!(scene.model.last_request().body["tools"][0]["description"], built_in["prompts"]["tool.ls.description"]);
    assert_has!(built_in["prompts"]["system.plan_mode"], "Plan mode is on");
}
