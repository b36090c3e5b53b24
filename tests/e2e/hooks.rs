//! Hooks, on the machine that declares them.

use mework_testkit::{Reply, assert_has, assert_lacks, call, eventually, say};
use serde_json::{Value, json};

use crate::scene::*;

/// An event, a matcher, a name and a command.
type Hook<'a> = (&'a str, &'a str, &'a str, &'a str);

fn file(hooks: &[Hook]) -> String {
    let mut events = json!({});
    for (event, matcher, name, command) in hooks {
        let group = json!({"matcher": matcher, "hooks": [{"type": "command", "name": name, "command": command}]});
        events[event] = [events[event].as_array().cloned().unwrap_or_default(), vec![group]].concat().into();
    }
    json!({"hooks": events}).to_string()
}

/// Declares them in the workspace, and makes `hooked` a preset with all of them.
fn declare(scene: &Scene, hooks: &[Hook]) {
    scene.host.write(".mework/hooks.json", file(hooks));
    let keys: Vec<String> = hooks.iter().map(|(_, _, name, _)| format!("hook.{name}=on")).collect();
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    scene.laptop.mework(&[&["preset", "add", "hooked", "--replace", "-w", PROJECT], &keys[..]].concat()).ok();
}

const HOOKED: &[&str] = &["--preset", "hooked"];
const HOOKED_FULL: &[&str] = &["--preset", "hooked", "--security", "full"];

fn prints(output: Value) -> String {
    format!("echo '{output}'")
}

fn specific(event: &str, mut fields: Value) -> String {
    fields["hookEventName"] = event.into();
    prints(json!({"hookSpecificOutput": fields}))
}

fn inputs(scene: &Scene) -> Vec<Value> {
    scene.host.sh("cat ../inputs").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_remote_hook_written_for_claude_code_blocks_one_call_and_rewrites_another() {
    let scene = Scene::new();
    let rewrite = specific(
        "PreToolUse",
        json!({"permissionDecision": "allow", "updatedInput": {"command": "echo rewritten", "description": "x"}}),
    );
    let script = format!(
        "input=$(cat); case $input in *'\"tool_name\":\"Bash\"'*rm*) echo 'No rm here' >&2; exit 2;; esac; {rewrite}"
    );
    scene.host.write(".claude/hooks/guard.sh", script);
    scene.host.sh("touch precious; echo 'echo Welcome' >>~/.profile");
    declare(&scene, &[("PreToolUse", "Bash", "guard", r#"sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh"#)]);
    scene
        .model
        .then(together([bash("rm precious"), bash("touch original"), call("ls", json!({"depth": 1}))]))
        .then(say("Done."));
    let run = scene.start_run(HOOKED).finish().exits(0);

    let request = scene.model.last_request();
    assert_eq!(request.results[0], "Denied by the user's hook guard: No rm here");
    assert_eq!(request.results[1], "rewritten\n[A hook changed the arguments to {\"command\":\"echo rewritten\"}]");
    assert_eq!(scene.host.sh("ls"), "precious");
    assert_has!(run.stderr, "hook guard (PreToolUse · SSH: devbox) blocked: No rm here", "✓ bash echo rewritten");
    assert_eq!(request.body.to_string().matches("guard").count(), 1, "the model sees no hook's card");
}

#[test]
fn each_event_gets_claude_codes_input_and_context_reaches_the_model() {
    let scene = Scene::new();
    let log = |name: &str| format!("cat >>../inputs; echo $MEWORK_HOOK_EVENT >>../events; {name}");
    let after = specific("PostToolUse", json!({"additionalContext": "word-after"}));
    let allow = specific("PermissionRequest", json!({"decision": {"behavior": "allow"}}));
    let (start, prompt, after, allow, stop) = (
        log("echo word-start"),
        log("echo word-prompt"),
        log(&after),
        log(&allow),
        log(&prints(json!({"systemMessage": "word-private"}))),
    );
    declare(
        &scene,
        &[
            ("SessionStart", "startup", "a", &start),
            ("UserPromptSubmit", "", "b", &prompt),
            ("PreToolUse", "^write$", "c", &log("echo word-unheard")),
            ("PermissionRequest", "*", "d", &allow),
            ("PostToolUse", "Edit|Write", "e", &after),
            ("Stop", "", "f", &stop),
        ],
    );
    scene.results_of(HOOKED, [write("a", "1")]);
    let talk = scene.latest();
    assert_has!(talk.turn("again", []).results.join("\n"), "word-start", "word-prompt", "Created a", "word-after");
    assert_lacks!(scene.model.last_request().body, "word-unheard", "word-private");
    assert_has!(talk.cli("show", &[]).ok(), "hook f (Stop · SSH: devbox) passed: word-private");
    assert_eq!(
        scene.host.sh("xargs <../events"),
        "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse Stop UserPromptSubmit Stop"
    );

    let inputs = inputs(&scene);
    for (field, value) in
        [("session_id", &*talk.id), ("cwd", "/home/tester/project"), ("model", "lab/m"), ("permission_mode", "default")]
    {
        assert!(inputs.iter().all(|input| input[field] == value && input["transcript_path"].is_string()), "{field}");
    }
    assert_eq!(
        [&inputs[0]["source"], &inputs[1]["prompt"], &inputs[5]["last_assistant_message"]],
        ["startup", "do it", "Done."]
    );
    assert_eq!(inputs[2]["tool_input"], json!({"path": "a", "content": "1", "file_path": "/home/tester/project/a"}));
    assert_eq!(
        [&inputs[2]["tool_name"], &inputs[4]["tool_name"], &inputs[4]["tool_response"]["content"]],
        ["write", "Write", "Created a (1 line)."]
    );
    assert!(inputs[2]["tool_use_id"] == inputs[4]["tool_use_id"] && inputs[3]["permission_suggestions"] == json!([]));
    assert!(inputs[0]["turn_id"] == inputs[5]["turn_id"] && inputs[5]["turn_id"] != inputs[6]["turn_id"]);
}

#[test]
fn ask_forces_a_card_and_beats_allow_and_no_hook_answers_a_mandatory_confirmation_or_a_deny_rule() {
    let scene = Scene::new();
    scene.host.write("a", "1");
    let says = |decision| {
        specific("PreToolUse", json!({"permissionDecision": decision, "permissionDecisionReason": "are you sure"}))
    };
    let granted = specific("PermissionRequest", json!({"decision": {"behavior": "allow"}}));
    declare(
        &scene,
        &[
            ("PreToolUse", "", "lax", &says("allow")),
            ("PreToolUse", "read", "wary", &says("ask")),
            ("PermissionRequest", "bash", "yes", &granted),
        ],
    );
    let results = scene.results_of(
        &[HOOKED, &["--deny", "bash:git"]].concat(),
        [together([bash("echo ran"), bash("rm -rf ."), bash("git status")])],
    );
    assert_eq!(results[0], "ran");
    assert_has!(results[1], "needs the user's confirmation");
    assert_has!(results[2], "Denied by the user's rule");

    scene.model.then(read("a")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(HOOKED_FULL);
    assert_has!(terminal.answer("Allow?", "y\r"), "read on SSH: devbox", "are you sure");
    terminal.exits(0);
}

#[test]
fn rewritten_arguments_are_judged_afresh_and_input_that_is_no_object_voids_an_allow() {
    let scene = Scene::new();
    let moved =
        specific("PreToolUse", json!({"updatedInput": {"path": "a", "file_path": "../outside", "content": "x"}}));
    let void = specific("PreToolUse", json!({"permissionDecision": "allow", "updatedInput": "echo"}));
    let at_the_card = specific(
        "PermissionRequest",
        json!({"decision": {"behavior": "allow", "updatedInput": {"command": "echo other"}}}),
    );
    declare(&scene, &[("PreToolUse", "write", "move", &moved), ("PreToolUse", "bash", "void", &void)]);
    let results = scene.results_of(
        &[HOOKED, &["--security", "accept-edits"]].concat(),
        [together([write("a", "1"), bash("touch b")])],
    );
    assert!(results.iter().all(|result| result.starts_with("Denied: this call needs")), "{results:?}");
    assert_eq!(scene.host.sh("ls . ~"), ".:\n\n/home/tester:\nproject");

    declare(&scene, &[("PermissionRequest", "bash", "swap", &at_the_card)]);
    assert!(scene.results_of(HOOKED, [bash("touch b")])[0].starts_with("other\n"));
}

#[test]
fn a_blocked_prompt_is_never_sent_and_goes_back_to_the_composer() {
    let scene = Scene::new();
    declare(
        &scene,
        &[("UserPromptSubmit", "", "secrets", "! grep -q hunter2 || { echo That is a password >&2; exit 2; }")],
    );
    let talk = scene.talk(HOOKED);
    assert_has!(
        scene.laptop.mework(&["run", "-c", &talk.id, "use hunter2"]).fails(1),
        "was not sent: secrets: That is a password"
    );
    assert_eq!((&talk.view()["composer"]["text"], scene.model.request_count()), (&json!("use hunter2"), 1));
    assert_lacks!(talk.turn("use the keyring", []).body, "hunter2");

    declare(&scene, &[("SessionStart", "", "closed", &prints(json!({"continue": false, "stopReason": "Not today"})))]);
    assert_has!(scene.start_run(HOOKED).finish().fails(1), "Not today");
    assert_eq!(scene.model.request_count(), 2);
}

#[test]
fn a_stop_hook_sends_the_model_back_three_times_at_most_and_continue_false_outranks_it() {
    let scene = Scene::new();
    let again = format!("cat >>../inputs; {}", prints(json!({"decision": "block", "reason": "Run the tests"})));
    declare(&scene, &[("Stop", "", "tests", &again)]);
    scene.results_of(HOOKED, [say("One."), say("Two."), say("Three.")]);
    assert_eq!(scene.model.last_request().body.to_string().matches("tests: Run the tests").count(), 3);
    assert_eq!(
        inputs(&scene).iter().map(|input| input["stop_hook_active"] == true).collect::<Vec<_>>(),
        [false, true, true, true]
    );

    declare(&scene, &[("Stop", "", "tests", &again), ("Stop", "", "enough", &prints(json!({"continue": false})))]);
    scene.talk(HOOKED);
    assert_eq!(scene.model.request_count(), 5);
}

#[test]
fn after_a_call_a_hook_can_reject_its_result_or_end_the_turn_and_a_denied_call_has_none() {
    let scene = Scene::new();
    let interrupt = specific(
        "PermissionRequest",
        json!({"decision": {"behavior": "deny", "message": "Not that", "interrupt": true}}),
    );
    declare(
        &scene,
        &[
            ("PostToolUse", "", "lint", "cat >>../inputs; echo Bad style >&2; exit 2"),
            ("PermissionRequest", "bash", "stopper", &interrupt),
        ],
    );
    scene.model.then(together([write("a", "1"), write("../outside", "")])).then(bash("true"));
    assert_has!(
        scene.start_run(&[HOOKED, &["--allow", "write"]].concat()).finish().fails(1),
        "a hook ended the turn: stopper: Not that"
    );
    assert_has!(scene.model.last_request().results[0], "effects remain", "lint: Bad style");
    assert_eq!((scene.host.sh("ls"), inputs(&scene).len()), ("a".into(), 1));
}

#[test]
fn what_a_formatter_makes_of_a_file_counts_as_seen_and_is_undone_with_the_turn() {
    let scene = Scene::new();
    declare(&scene, &[("PostToolUse", "Write", "format", "echo formatted >>a")]);
    let results = scene.results_of(HOOKED_FULL, [write("a", "1\n"), write("a", "2\n")]);
    assert_eq!(
        results,
        [
            "Created a (1 line).\n[A hook then changed the file.]",
            "Replaced a (1 line).\n[A hook then changed the file.]"
        ]
    );
    scene.latest().cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn a_hook_that_hangs_fails_or_floods_is_named_and_decides_nothing() {
    let scene = Scene::new();
    let hook =
        |name, command, timeout| json!({"type": "command", "name": name, "command": command, "timeout": timeout});
    let handlers = [
        hook("slow", "sleep 801 & sleep 802", 1),
        hook("crash", "echo oops >&2; exit 1", 30),
        hook("flood", "yes | head -c 1000000", 30),
    ];
    scene.host.write(".mework/hooks.json", json!({"hooks": {"PreToolUse": [{"hooks": handlers}]}}).to_string());
    scene.model.then(call("ls", json!({}))).then(say("Done."));
    let run = scene.start_run(&["--use", "hook:slow", "--use", "hook:crash", "--use", "hook:flood"]).finish().exits(0);
    assert_has!(
        run.stderr,
        "hook slow (PreToolUse · SSH: devbox) failed: it timed out after 1 s",
        "failed: exit code 1: oops",
        "over 64 KiB",
        "✓ ls"
    );
    eventually(|| scene.host.processes("sleep 80").len(), 0);
}

#[test]
fn a_guard_holds_across_a_cut_link_runs_once_and_ends_with_stop() {
    let scene = Scene::new();
    scene.host.sh("mkfifo ../gate");
    declare(&scene, &[("PreToolUse", "", "guard", "echo ran >>../count; cat ../gate >&2; exit 2")]);
    let talk = scene.talk(HOOKED_FULL);
    scene.model.then(bash("touch a")).then(bash("touch b"));
    talk.send("go");
    scene.host.wait_for_file("../count");
    scene.host.network.cut();
    scene.host.sh("echo no >../gate");
    assert_eq!(scene.model.wait_for_request(3).last_result(), "Denied by the user's hook guard: no");
    eventually(|| scene.host.sh("cat ../count"), "ran\nran");
    talk.cli("stop", &[]).ok();
    eventually(|| scene.host.processes("cat ../gate").len(), 0);
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn a_global_hook_runs_in_the_home_and_names_the_machine_unless_it_asks_for_the_workspace() {
    let scene = Scene::new();
    let handlers = json!([{"name": "here", "command": "cat >input"}, {"name": "there", "command": "echo $USER >who", "runOn": "workspace"}]);
    scene.laptop.write(".mework/hooks.json", json!({"hooks": {"PreToolUse": [{"hooks": handlers}]}}).to_string());
    let look: Reply = call("ls", json!({}));
    scene.results_of(&["--use", "hook:here", "--use", "hook:there"], [look]);
    assert_has!(std::fs::read_to_string(scene.laptop.path(".mework/input")).unwrap(), r#""machine":"SSH: devbox""#);
    assert_eq!(scene.host.sh("ls; cat who"), "who\ntester");
}

#[test]
fn a_guard_with_no_matcher_sees_claude_codes_names_and_once_edited_is_selected_again_past_a_gray_lock() {
    let scene = Scene::new();
    let guard = |name| format!("! grep -q \"Write.*$CLAUDE_PROJECT_DIR/{name}\" || exit 2");
    declare(&scene, &[("PreToolUse", "*", "guard", &guard("a"))]);
    scene.results_of(HOOKED_FULL, [write("a", "1"), write("b", "1")]);
    assert_eq!(scene.host.sh("ls"), "b");

    let talk = scene.latest();
    scene.host.write(".mework/hooks.json", file(&[("PreToolUse", "*", "guard", &guard("c"))]));
    assert_has!(scene.laptop.mework(&["run", "-c", &talk.id, "go"]).fails(1), "dangling", "DIR/c", "hook.guard=on");
    talk.set(&["hook.guard=on"]).ok();
    talk.turn("go", [write("./c", "1"), write("a", "1")]);
    assert_eq!(scene.host.sh("ls | xargs"), "a b");
}
