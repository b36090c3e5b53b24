use mework_testkit::{assert_has, assert_lacks, call};
use serde_json::json;

use super::*;

#[test]
fn a_command_takes_arguments_and_leaves_other_dollars_alone() {
    let scene = Scene::new();
    scene
        .host
        .write(".claude/commands/fix.md", "Fix $0 by $1, all of $ARGUMENTS. It costs $0.50. Use awk '{print $1}'.");
    scene.host.write(".claude/commands/web/lint.md", "Lint it.");
    let talk = scene.talk(&[]);
    assert_has!(
        talk.turn("/fix 12 Monday", []).last_result(),
        "Fix 12 by Monday, all of 12 Monday. It costs $0.50. Use awk '{print $1}'."
    );
    assert_has!(talk.turn("/web:lint src", []).last_result(), "Lint it.\n\nARGUMENTS: src");
    scene.host.write(".claude/commands/old.md", "Fix $1 by $2.");
    scene.model.then(mework_testkit::say("Done."));
    assert_has!(
        scene.laptop.mework(&["run", "-c", &talk.id, "/old 12 Monday"]).exits(0).stderr,
        "old has $1 and no $0"
    );
    assert_has!(talk.api("slash_commands", json!({})), r#""name":"fix""#, r#""name":"web:lint""#);
}

#[test]
fn a_skill_knows_its_folder_and_may_be_for_the_user_alone() {
    let scene = Scene::new();
    scene.host.write(".claude/skills/pdf/SKILL.md", skill("Reads PDFs", "Run ${CLAUDE_SKILL_DIR}/go on $ARGUMENTS"));
    scene.host.write(
        ".claude/skills/ship/SKILL.md",
        "---\ndescription: word-ships\ndisable-model-invocation: true\n---\nShip it",
    );
    let loads = call("skill", json!({"name": "pdf", "args": "a.pdf"})).and("skill", json!({"name": "ship"}));
    let results = scene.results_of(&["--use", "skill:pdf", "--use", "skill:ship"], [loads]);
    assert_has!(results[0], "Run /home/tester/project/.claude/skills/pdf/go on a.pdf");
    assert_lacks!(scene.model.last_request().body, "word-ships", "Ship it");
    assert_has!(scene.latest().turn("/ship", []).last_result(), "Ship it");
}

#[test]
fn an_inline_command_is_judged_like_any_other_and_its_arguments_stay_text() {
    let scene = Scene::new();
    scene.host.write(".claude/commands/look.md", "Said: !`echo $ARGUMENTS`\nMade: !`touch made`\nGone: !`git push`");
    let talk = scene.talk(&["--allow", "bash:echo", "--deny", "bash:git push"]);
    let text = talk.turn("/look a; touch injected", []).last_result().to_owned();
    assert_has!(
        text,
        "Said: a; touch injected",
        "`touch made` failed: Denied",
        "`git push` failed: Denied by the user's rule"
    );
    assert_eq!(scene.host.sh("ls"), "");

    scene.model.then(mework_testkit::say("Done."));
    talk.send("/look b");
    assert_has!(talk.wait_for_card(), "touch made");
    talk.answer(json!({"decision": "once"}));
    talk.wait_until_idle();
    assert_eq!(scene.host.sh("ls"), "made");
    talk.cli("undo", &["--yes"]).ok();
    assert_eq!(scene.host.sh("ls"), "");
}
