//! A first chat, with no model.

use mework_testkit::{assert_has, assert_lacks, say};

use super::*;

#[test]
fn chat_walks_through_setting_up_a_model_and_the_key_reaches_no_file() {
    const KEY: &str = "sk-marker-77c1e0b24f9a";
    let scene = Scene::new();
    scene.laptop.write(".mework/config.toml", "");
    let mut chat = scene.laptop.in_terminal(&["chat", "-w", PROJECT]);
    answer_card(&chat, "No model is set up yet", "Another server");
    assert_has!(answer_card(&chat, "· 1 in all", "\r"), "▸ Another server");
    answer_card(&chat, "Its address", &format!("{}\r", scene.model.url));
    answer_card(&chat, "Its API key", &format!("{KEY}\r"));
    answer_card(&chat, "Which model?", &format!("{DOWN}\r"));
    scene.model.then(say("Hello."));
    assert_has!(chat.answer("· context ", "hi\r"), "no keyring took the key", "The default model is custom/other");
    wait_for_turns(&chat, 1);
    chat.press(CTRL_D);
    chat.exits(0);

    let request = scene.model.last_request();
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(request.body["model"], "other");
    assert_lacks!(chat.raw(), "marker");
    assert_eq!(files_holding(&scene.laptop, KEY), "");
}
