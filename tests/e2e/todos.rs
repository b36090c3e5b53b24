//! The model's list of steps.

use mework_testkit::{Reply, assert_has, call, say};
use serde_json::{Value, json};

use crate::scene::*;

fn steps() -> Value {
    json!([{"content": "Dig", "status": "completed"}, {"content": "Plant", "status": "in_progress"}])
}

fn todo(todos: Value) -> Reply {
    call("todo", json!({"todos": todos}))
}

#[test]
fn the_list_shows_in_chat_while_the_model_works_and_outlives_the_controller() {
    let scene = Scene::new();
    let chat = scene.laptop.in_terminal(&["chat", "-w", PROJECT]);
    scene.model.then(todo(steps()));
    chat.answer("· context ", "garden\r");
    assert_has!(chat.wait_for("◐ Plant"), "✓ Dig");
    scene.model.then(todo(json!([{"content": "Rest", "status": "someday"}]))).then(say("Done."));
    chat.wait_for("Done.");
    assert_has!(scene.model.last_request().results.join("\n"), "Saved: 1 of 2 done.", "someday");
    scene.laptop.kill_controller();
    assert_eq!(scene.latest().view()["todos"], steps());
}

#[test]
fn a_handoff_carries_the_list_over() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "context_window = 10000\nmid_conversation_tools = true\n");
    let note = call("create_handoff_note", json!({"name": "state", "content": "Dug.", "description": "So far"}));
    scene.results_of(FULL, [todo(steps()).counting(8_000), together([note, call("handoff", json!({}))])]);
    assert_has!(scene.model.last_request().body, "Its todo list, which is yours now", "Plant");
    assert_eq!(scene.latest().view()["todos"], steps());
}
