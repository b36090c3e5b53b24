//! The menus behind `@` and `/`.

use mework_testkit::{assert_has, assert_lacks, say};

use super::*;

#[test]
fn at_completes_a_path_of_the_host_from_scattered_letters() {
    let scene = Scene::new();
    scene.host.sh("mkdir -p src/parser; touch src/parser/token_stream.rs src/main.rs 'my notes.md'");
    scene.laptop.write("token_stream_of_the_laptop.rs", "");
    let chat = chat(&scene, &[]);
    chat.press("see @tokstr");
    let is_narrowed = |screen: &str| screen.contains("▸ @src/parser/token_stream.rs") && !screen.contains("main.rs");
    assert_lacks!(chat.wait_until("one path", is_narrowed), "laptop");
    chat.press("\t");
    chat.answer("› see @src/parser/token_stream.rs", "and @mynot");
    chat.answer("▸ @\"my notes.md\"", "\t");
    chat.answer("and @\"my notes.md\"", "\r");
    assert_has!(sent(&scene, 1), "see @src/parser/token_stream.rs and @\"my notes.md\"");
}

#[test]
fn slash_lists_commands_and_skills_completes_arguments_and_swallows_no_enter() {
    let scene = Scene::new();
    scene.host.write(".mework/skills/deploy/SKILL.md", skill("Ships the build", "Run ship."));
    scene.laptop.mework(&["catalog", "use", "--none", "-w", PROJECT]).ok();
    let chat = chat(&scene, &[]);
    chat.press("/");
    assert_has!(row_with(&chat.wait_for("/new"), "/new"), "Start a new conversation in these folders");
    chat.press("depl");
    assert_has!(row_with(&chat.wait_for("▸ /deploy"), "▸ /deploy"), "Skill: Ships the build");

    chat.press("\x15/leve");
    chat.answer("▸ /level", "\t");
    assert_has!(chat.answer("Nothing asks", "acc"), "▸ manual", "accept-edits", "sandboxed");
    chat.answer("▸ accept-edits", "\t\r");
    chat.answer("· accept-edits ·", "/model ");
    chat.answer("▸ lab/m", "\x03");

    scene.model.then(say("Heard."));
    chat.answer(EMPTY_COMPOSER, "/");
    chat.answer("▸ /help", "\t");
    chat.answer("› /help", "\x03");
    chat.answer(EMPTY_COMPOSER, "hello\r");
    chat.wait_for("Heard.");
    assert_eq!(sent(&scene, 1), "hello");
}
