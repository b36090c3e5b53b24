//! Rules about paths, and hooks whose script or fields matter. Commands' rules are tested in `local/approvals`.

use mework_testkit::{assert_has, assert_lacks, call};
use serde_json::json;

use crate::scene::*;

#[test]
fn a_read_rule_binds_every_file_tool_and_an_include() {
    let scene = Scene::new();
    scene.host.sh("mkdir -p sub keys; echo SECRET | tee .env sub/.env >keys/a; ln -s .env link; echo 'no SECRETS @.env' >MEWORK.md");
    let refused = [
        read(".env"),
        read("sub/../sub/.env"),
        read("link"),
        edit(".env", "S", "s"),
        call("ls", json!({"path": "keys"})),
    ];
    let searches =
        [call("grep", json!({"pattern": "SECRET$"})), call("find", json!({"pattern": "a"})), call("ls", json!({}))];
    let options = [FULL, &["--deny", "read:.env", "--deny", "read:keys/"]].concat();
    let results = scene.results_of(&options, [together(refused), together(searches), bash("cat .env")]);
    assert!(results[..5].iter().all(|result| result.starts_with("Denied by the user's rule `read:")), "{results:?}");
    assert_eq!(results[5], "No matches.\n[The user's rules or the sandbox kept 3 paths from this search.]");
    assert_has!(results[6], "No matches.");
    assert_has!(results[7], "keys (withheld)");
    assert_has!(results[8], "Permission denied");
    assert_lacks!(scene.model.last_request().body.to_string().replace("SECRETS", "").replace("SECRET$", ""), "SECRET");
}

#[test]
fn an_edit_rule_denies_or_allows_by_path_and_never_opens_what_can_run_code() {
    let scene = Scene::new();
    scene.host.sh("mkdir docs .git ../notes; ln -s ../src docs/out; echo mine >../notes/n");
    let paths = ["docs/a.md", "docs/old/a.md", "src/a.rs", "docs/out/a.rs", "../notes/new", "docs/.git/config"];
    let options =
        ["--allow", "edit:docs/**", "--allow", "edit:~/notes", "--deny", "edit:docs/old", "--allow", "read:~/notes"];
    let results = scene
        .results_of(&options, [together(paths.map(|path| write(path, ""))), read("../notes/n"), read("/etc/passwd")]);
    let denied: Vec<bool> = results.iter().map(|result| result.starts_with("Denied")).collect();
    assert_eq!(denied, [false, true, true, true, false, true, false, true], "{results:?}");
}

#[test]
fn a_rule_that_cannot_work_is_refused_before_anything_runs() {
    let scene = Scene::new();
    for (rule, why) in [
        ("bash:make && make install", "one command"),
        ("write:src/**", "edit:GLOB"),
        ("net:https://a.test", "net:example.com"),
    ] {
        assert_has!(scene.start_run(&["--deny", rule]).finish().fails(2), why);
    }
    assert_eq!(scene.model.request_count(), 0);
}

#[test]
fn a_hook_gets_its_arguments_and_its_script_cannot_be_rewritten() {
    let scene = Scene::new();
    scene.host.write("tools/my guard.sh", "printf '%s\\n' \"$@\" >../arguments; grep -q forbidden && exit 2; exit 0");
    let arguments = ["${CLAUDE_PROJECT_DIR}/tools/my guard.sh", "$(touch expanded)", "a b"];
    let hooks = json!([
        {"name": "guard", "command": "bash", "args": arguments},
        {"name": "in-sh", "command": "echo $0 >../shell; \"$CLAUDE_PROJECT_DIR\"/tools/other.sh || true", "shell": "sh"},
    ]);
    scene.host.write(".mework/hooks.json", json!({"hooks": {"PreToolUse": [{"hooks": hooks}]}}).to_string());
    let writes =
        ["tools/my guard.sh", "tools/other.sh", ".claude/hooks/a.sh", "tools/free.sh"].map(|path| write(path, ""));
    let results = scene.results_of(
        &["--use", "hook:guard", "--use", "hook:in-sh", "--security", "accept-edits"],
        [bash("echo forbidden $(touch injected)"), read("tools/my guard.sh"), together(writes)],
    );
    assert_has!(results[0], "Denied by the user's hook guard");
    assert!(results[2..5].iter().all(|result| result.starts_with("Denied")), "{results:?}");
    assert_has!(results[5], "Created");
    assert_eq!(scene.host.sh("ls; cat ../arguments; basename $(cat ../shell)"), "tools\n$(touch expanded)\na b\nsh");
}

#[test]
fn a_hook_or_server_with_a_field_that_might_change_what_runs_is_unavailable() {
    let scene = Scene::new();
    let groups = json!([
        {"hooks": [{"name": "fine", "command": "true", "description": "Fine", "_comment": ""}]},
        {"hooks": [{"name": "moved", "command": "a", "cwd": "/"}, {"name": "bare", "command": "/bin/bash"}]},
        {"when": "never", "hooks": [{"name": "grouped", "command": "b"}]},
    ]);
    scene.host.write(".mework/hooks.json", json!({"hooks": {"Stop": groups}}).to_string());
    let servers = json!({"plain": {"command": "a", "disabled": false}, "filed": {"command": "a", "envFile": ".env"}, "off": {"command": "a", "disabled": true}});
    scene.host.write(".mework/mcp.json", json!({"mcpServers": servers}).to_string());
    let [_, entries] = scene.catalog();
    for (name, cause) in [
        ("fine", ""),
        ("plain", ""),
        ("moved", "cwd"),
        ("bare", "no script"),
        ("grouped", "when"),
        ("filed", "envFile"),
        ("off", "switches it off"),
    ] {
        let entry = entries.iter().find(|entry| entry["name"] == name).unwrap();
        assert_eq!(entry["status"] == "available", cause.is_empty(), "{entry}");
        assert_has!(entry.to_string(), cause);
    }
}
