//! The edits of one reply, as one card.

use mework_testkit::{Reply, assert_has, assert_lacks, call, say};
use serde_json::json;

use super::*;

/// The model has read its files `a`, `b` and `c` by the time it gives the next reply.
fn with_files() -> Scene {
    let scene = Scene::new();
    scene.host.sh("for name in a b c; do echo old-$name >$name; done");
    scene.model.then(together(["a", "b", "c"].map(read)));
    scene
}

fn renew(name: &str) -> Reply {
    edit(name, "old", "new")
}

fn last_results<const N: usize>(scene: &Scene) -> [String; N] {
    scene.model.last_request().results.last_chunk().unwrap().clone()
}

#[test]
fn one_answer_settles_all_the_edits_that_would_succeed_and_run_still_asks_for_each() {
    let scene = with_files();
    let edits = || together([renew("a"), edit("b", "absent", "wrong"), renew("c"), write("d", "new-d\n")]);
    scene.model.then(edits()).then(say("Left."));
    let chat = chat(&scene, &[]);
    chat.press("one\r");
    let card = answer_card(&chat, "Make this change", "n");
    assert_has!(card, "old-a", "new-a", "old-c", "new-c", "new-d");
    assert_lacks!(card, "wrong");
    wait_for_turns(&chat, 1);
    let [a, b, c, d] = last_results(&scene);
    for declined in [a, c, d] {
        assert_has!(declined, "Denied by the user.");
    }
    assert_lacks!(b, "Denied");
    assert_eq!(scene.host.sh("cat *"), "old-a\nold-b\nold-c");

    scene.model.then(edits()).then(say("Changed."));
    chat.press("two\r");
    assert_eq!(answer_card(&chat, "Make this change", "y"), card);
    assert_has!(wait_for_turns(&chat, 2), "3 files changed");
    assert_eq!(scene.host.sh("cat *"), "new-a\nold-b\nnew-c\nnew-d");

    scene.model.then(together([write("e", "new-e\n"), write("f", "new-f\n")])).then(say("Done."));
    let mut run = scene.run_in_terminal(&[]);
    assert_lacks!(run.answer("Allow?", "y\r"), "new-f");
    run.wait_for_nth(2, "Allow?");
    run.press("n\r");
    run.exits(0);
    assert_eq!(scene.host.sh("ls"), "a\nb\nc\nd\ne");
}

#[test]
fn a_denied_path_and_a_file_of_git_or_outside_are_no_part_of_the_card() {
    let scene = with_files();
    scene.host.sh("git init -q");
    let others = [("secrets/key", "denied\n"), (".git/hooks/pre-commit", "hooked\n"), ("../beside", "strayed\n")];
    let [denied, of_git, outside] = others.map(|(path, content)| write(path, content));
    scene.model.then(together([renew("a"), denied, of_git, outside, renew("b")])).then(say("Done."));
    let chat = chat(&scene, &["--deny", "edit:secrets/"]);
    chat.press("go\r");
    let card = answer_card(&chat, "Make this change", "y");
    assert_has!(card, "new-a", "new-b");
    assert_lacks!(card, "secrets", "hooked", "strayed");
    assert_lacks!(answer_card(&chat, "hooked", "n"), "new-b", "strayed");
    assert_lacks!(answer_card(&chat, "strayed", "n"), "new-b");
    wait_for_turns(&chat, 1);

    let [_, denied, _, _, _] = last_results(&scene);
    assert_has!(denied, "Denied by the user's rule");
    assert_eq!(scene.host.sh("cat *; ls .. .git/hooks | grep -x 'beside\\|pre-commit' || true"), "new-a\nnew-b\nold-c");
}

#[test]
fn a_later_edit_that_a_hook_asks_about_or_rewrites_gets_a_card_of_its_own() {
    let scene = with_files();
    let says = |mut fields: serde_json::Value| {
        fields["hookEventName"] = "PreToolUse".into();
        format!("echo '{}'", json!({"hookSpecificOutput": fields}))
    };
    let asks = says(json!({"permissionDecision": "ask", "permissionDecisionReason": "are you sure"}));
    let rewrites = says(json!({"updatedInput": {"path": "c", "old_text": "old", "new_text": "rewritten"}}));
    let command = format!("case $(cat) in *new-b*) {asks};; *new-c*) {rewrites};; esac");
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "name": "wary", "command": command}]}]});
    scene.host.write(".mework/hooks.json", json!({"hooks": hooks}).to_string());
    scene.laptop.mework(&["preset", "add", "hooked", "-w", PROJECT, "hook.wary=on"]).ok();

    scene.model.then(together([renew("a"), edit("b", "old-b", "new-b"), edit("c", "old-c", "new-c")]));
    scene.model.then(say("Done."));
    let chat = chat(&scene, &["--preset", "hooked"]);
    chat.press("go\r");
    assert_has!(answer_card(&chat, "Make this change", "y"), "new-a", "new-b", "new-c");
    chat.wait_for("✓ Edited a");
    let asked = answer_card(&chat, "new-b", "n");
    assert_has!(answer_card(&chat, "rewritten-c", "n"), "Make this change");
    wait_for_turns(&chat, 1);
    assert_eq!(scene.host.sh("cat *"), "new-a\nold-b\nold-c");
    assert_has!(asked, "are you sure");
}

#[test]
fn a_card_covers_no_edit_after_a_command_and_names_its_only_file() {
    let scene = with_files();
    let everywhere = call("edit", json!({"path": "b", "old_text": "old", "new_text": "all", "replace_all": true}));
    let calls = [renew("a"), bash("echo old old >>b"), everywhere, renew("c"), edit("c", "new", "old")];
    scene.model.then(together(calls)).then(say("Done."));
    let chat = chat(&scene, &["--allow", "bash"]);
    chat.press("go\r");
    assert_lacks!(answer_card(&chat, "new-a", "y\r"), "all-b");
    assert_has!(answer_card(&chat, "all all", "n\r"), "│ b\n");
    wait_for_turns(&chat, 1);
    assert_eq!(scene.host.sh("cat a b"), "new-a\nold-b\nold old");
}
