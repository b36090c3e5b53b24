use mework_testkit::{Page, WebServer, assert_has, assert_lacks, call, say};
use serde_json::json;

use super::*;

#[test]
fn deny_and_ask_rules_hold_at_once_even_at_full_access() {
    let scene = Scene::new();
    scene.host.sh("echo word-secret >.env; mkdir docs; echo old >docs/a");
    let deny = ["Bash(git push:*)", "Read(./.env)", "Edit(/docs/**)", "WebFetch(domain:localhost)"];
    settings(&scene, json!({"permissions": {"deny": deny, "ask": ["Bash(touch:*)", "Edit(*.lock)"]}}));
    let denied = together([bash("git push origin"), read(".env"), write("docs/b", ""), bash("cat .env")]);
    let results = scene.results_of(FULL, [denied, together([bash("touch a"), write("a.lock", ""), bash("echo ran")])]);
    assert!(results[..3].iter().all(|result| result.starts_with("Denied")), "{results:?}");
    assert_lacks!(results[3], "word-secret");
    assert!(results[4..6].iter().all(|result| result.contains("needs the user's confirmation")), "{results:?}");
    assert_eq!((&*results[6], &*scene.host.sh("ls . docs | xargs")), ("ran", ".: docs docs: a"));
    assert_has!(
        scene.latest().api("rules_in_force", json!({}))["from_files"],
        "deny Bash(git push:*)",
        "net:localhost"
    );

    scene.model.then(bash("touch a")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(FULL);
    assert_has!(terminal.answer("Allow?", "y\r"), "touch a");
    terminal.exits(0);
    assert_eq!(scene.host.sh("ls | xargs"), "a docs");
}

#[test]
fn an_allow_rule_holds_once_it_is_accepted_and_no_wider_than_it_was_written() {
    let scene = Scene::new();
    let ran = || {
        scene.host.sh("rm -rf ./*");
        let calls = [
            bash("touch a"),
            bash("touch a b"),
            bash("mkdir -p c"),
            write("src/d", ""),
            write("e", ""),
            bash("cp /etc/hosts f"),
        ];
        scene.results_of(&[], [together(calls)]);
        scene.host.sh("ls | xargs")
    };
    let mut allow = vec!["Bash(touch a)", "Bash(mkdir:*)", "Edit(src/**)"];
    settings(&scene, json!({"permissions": {"allow": allow}}));
    assert_eq!(ran(), "");
    accept(&scene);
    assert_eq!(ran(), "a c src");

    allow.push("Bash(cp:*)");
    allow.remove(0);
    settings(&scene, json!({"permissions": {"allow": allow}}));
    assert_eq!(ran(), "c src");
    scene.laptop.mework(&["catalog", "use", "--none", "-w", PROJECT]).ok();
    assert_eq!(ran(), "");
}

#[test]
fn a_subagent_is_bound_by_them_and_a_broken_file_stops_the_turn() {
    let scene = Scene::new();
    settings(&scene, json!({"permissions": {"deny": ["Bash(touch:*)", "Agent(Explore)"]}}));
    let lead = vec![
        agents::spawn("implementer"),
        call("agent_spawn", json!({"agent_type": "explorer", "name": "e", "prompt": "Look."})),
    ];
    scene.model.cast([("do it", lead), ("Job implementer.", vec![bash("touch ran")])]);
    scene.start_run(FULL).finish().ok();
    assert_has!(scene.model.requests_of("Job implementer.")[1].last_result(), "Denied");
    assert_has!(scene.model.last_request().last_result(), "Denied");

    scene.host.write(".claude/settings.json", r#"{"permissions": {"deny": ["Bash(touch:*)"}}"#);
    assert_has!(scene.start_run(FULL).finish().fails(1), "SSH: devbox", "settings.json, line 1", "deny rules");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn an_allow_rule_opens_no_other_workspace() {
    let scene = Scene::new();
    scene.host.sh("mkdir ../other");
    let there = |tool, mut arguments: Value| {
        arguments["workspace"] = 2.into();
        call(tool, arguments)
    };
    for edit in ["Edit", "Edit(*.txt)", "Write(./**)"] {
        scene.host.sh("rm -f ./*");
        settings(&scene, json!({"permissions": {"allow": [edit, "Bash(touch:*)"]}}));
        accept(&scene);
        let others = [
            write("../other/c.txt", ""),
            there("write", json!({"path": "d.txt", "content": ""})),
            there("bash", json!({"command": "touch e"})),
        ];
        scene.results_of(&["-w", "devbox:other"], [together([write("a.txt", ""), bash("touch b")]), together(others)]);
        assert_eq!(scene.host.sh("ls . ../other | xargs"), ".: a.txt b ../other:", "{edit}");
    }
}

#[test]
fn deny_rules_above_the_workspace_hold_in_it_and_in_its_worktree() {
    let scene = Scene::new();
    scene.host.sh(&format!(
        "mkdir app; for file in top app/key.pem app/inner app/top; do echo text >$file; done; {OWN_REPOSITORY}"
    ));
    let deny = ["Bash(npm run deploy:*)", "Read(./top)", "Read(*.pem)", "Read(/app/inner)"];
    settings(&scene, json!({"permissions": {"deny": deny, "allow": ["Bash"]}}));
    for options in [FULL, &["--security", "full", "--worktree"]] {
        let paths = ["~/project/top", "key.pem", "inner", "top"];
        let calls = together([bash("npm run deploy"), bash("npm run deploy:prod"), together(paths.map(read))]);
        scene.model.then(calls).then(say("Done."));
        scene.laptop.mework(&[&["run", "-w", "devbox:project/app", "go"], options].concat()).ok();
        let denied: Vec<bool> = scene.model.last_request().results.iter().map(|it| it.starts_with("Denied")).collect();
        assert_eq!(denied, [true, true, true, true, true, false]);
    }
    let listing = scene.laptop.mework(&["catalog", "-w", "devbox:project/app"]).ok();
    assert!(
        listing.lines().any(|line| line.contains("allow Bash") && line.contains("above the workspace")),
        "{listing}"
    );
}

#[test]
fn a_fetch_goes_by_the_rule_for_its_site() {
    let scene = Scene::new();
    let server = WebServer::start(|_| Page::json(json!("word-page")));
    scene.laptop.mework(&["preset", "add", "web", "web=on"]).ok();
    let fetched = |permissions: Value| {
        settings(&scene, json!({"permissions": permissions}));
        let fetch = call("web_fetch", json!({"urls": [server.url]}));
        scene.results_of(&["--preset", "web", "--security", "full"], [fetch]).remove(0)
    };
    assert_has!(fetched(json!({"deny": ["WebFetch(domain:127.0.0.1)"]})), "Denied");
    assert_has!(fetched(json!({"ask": ["WebFetch(domain:127.0.0.1)"]})), "needs the user's confirmation");
    assert!(server.visits().is_empty());
    assert_has!(fetched(json!({"deny": ["WebFetch(domain:other.test)"]})), "word-page");
}
