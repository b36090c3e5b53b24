//! What the user adds to a message: a command's output, and files.

use mework_testkit::{Protocol, assert_has, assert_lacks, eventually, say};

use super::*;

#[test]
fn a_command_runs_on_the_host_and_goes_with_the_next_message_without_the_key() {
    const KEY: &str = "sk-marker-4f9a1c77e0b2";
    let mut scene = Scene::speaking(Protocol::Chat, "api_key_env = 'LAB_KEY'");
    scene.laptop.variables.insert("LAB_KEY".into(), KEY.into());
    scene.host.write("settings", format!("token={KEY}\n"));
    let chat = chat(&scene, &[]);
    chat.press("!pwd; cat settings\r");
    assert_has!(chat.wait_for("You ran pwd"), "SSH: devbox", "/home/tester/project");

    chat.press("!sleep 633\r");
    eventually(|| scene.host.processes("sleep 633").is_empty(), false);
    chat.answer("◇ Running sleep 633", ESC);
    chat.answer("✗ You stopped sleep 633", CTRL_O);
    assert_has!(chat.answer("q closes", "q"), "You ran pwd");
    eventually(|| scene.host.processes("sleep 633").len(), 0);
    assert_eq!(scene.model.request_count(), 0);

    scene.model.then(say("Seen."));
    chat.press(&format!("is {KEY} right?\r"));
    wait_for_turns(&chat, 1);
    assert_eq!(scene.model.request_count(), 1);
    assert_has!(scene.model.last_request().body, "pwd; cat settings", "token=[API key]", "right?");
    assert_lacks!(scene.model.last_request().body, KEY);
    eventually(|| input_history(&scene).join("|"), "!pwd; cat settings|!sleep 633|is [API key] right?");
    assert_eq!(files_holding(&scene.laptop, KEY), "");
}

#[test]
fn a_mention_attaches_the_file_of_any_workspace_and_a_missing_one_is_told() {
    let scene = Scene::new();
    scene.host.write("notes.txt", "words of the host");
    scene.laptop.write("notes.txt", "words of the wrong folder");
    scene.laptop.write("here/notes.txt", "words of the second workspace");
    let chat = chat(&scene, &[]);
    chat.press("/add-dir here\r");
    scene.model.then(say("Read."));
    chat.answer("2. Local ~/here", "compare @notes.txt, @2:notes.txt and @gone.txt now\r");
    assert_has!(wait_for_turns(&chat, 1), "Attached: notes.txt, 2:notes.txt", "not attached", "gone.txt");
    assert_has!(scene.model.last_request().body, "words of the host", "words of the second workspace");
    assert_lacks!(scene.model.last_request().body, "wrong folder");
    assert_lacks!(chat.raw(), "words of the");
}

#[test]
fn a_mention_attaches_no_key_no_denied_file_and_no_link_out_of_the_workspace() {
    let scene = Scene::new();
    scene.host.sh("mkdir ../.aws; echo KEPT-1 >../.aws/credentials; echo KEPT-2 >.env; echo KEPT-3 >../diary");
    scene.host.sh("ln -s ../diary notes.md; echo NAMED >../named");
    let chat = chat(&scene, &["--deny", "read:.env"]);
    chat.press("see @~/.aws/credentials @.env @notes.md @../named now\r");
    let body = scene.model.wait_for_request(1).body;
    assert_has!(body, "NAMED");
    assert_lacks!(body, "KEPT");
    assert_has!(chat.wait_for("leads out of the workspaces"), "may hold a key", "a rule denies");
}
