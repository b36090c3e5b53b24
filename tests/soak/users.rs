//! Each user notes what Mework has acknowledged. None sends anything twice.

use std::{fs, time::Duration};

use mework_testkit::eventually;
use serde_json::{Value, json};

use crate::World;

const MESSAGES_IN_A_CONVERSATION: usize = 8;
pub const COPIED_BYTES: usize = 1_000_000;

/// It calls the function each time that it has got something done.
type User = fn(&World, &dyn Fn());

pub const ALL: [(&str, User); 5] =
    [("talker", talk), ("typist", type_commands), ("dispatcher", dispatch), ("copier", copy), ("mover", move_about)];

#[derive(Default)]
pub struct Promises {
    pub messages: Vec<String>,
    pub typed: Vec<String>,
    pub tasks: Vec<String>,
    pub copies: usize,
    pub moves: usize,
    /// The one that the talker is in.
    conversation: Value,
}

/// So that a refusal is not tried again in a tight loop.
fn back_off() {
    std::thread::sleep(Duration::from_millis(50));
}

fn talk(world: &World, succeeded: &dyn Fn()) {
    let (laptop, mut conversation) = (&world.laptop, Value::Null);
    for number in world.attempts() {
        if conversation.is_null() || number % MESSAGES_IN_A_CONVERSATION == 0 {
            let opening = json!({"workspaces": ["devbox:project/talk"], "security": "full"});
            conversation = laptop.try_api("open", opening).unwrap_or_default()["id"].clone();
            world.promises.lock().unwrap().conversation = conversation.clone();
        }
        // The second is queued behind the first one's turn.
        for message in [format!("message-{number}-a"), format!("message-{number}-b")] {
            match laptop.try_api("send", json!({"conversation": conversation, "message": message, "detach": true})) {
                Ok(_) => world.promises.lock().unwrap().messages.push(message),
                Err(_) => back_off(),
            }
        }
        let view =
            || laptop.try_api("conversation", json!({"conversation": conversation, "tail": 0})).unwrap_or_default();
        eventually(|| view()["running"] == true, false);
        (view()["ending"] == "finished").then(succeeded);
    }
}

/// It moves the talker's conversation and the latest task to the host and back, whatever they are doing.
fn move_about(world: &World, succeeded: &dyn Fn()) {
    for number in world.attempts() {
        let to = if number % 4 < 2 { "devbox" } else { "local" };
        let promises = world.promises.lock().unwrap();
        let (command, fields) = match number % 2 {
            0 => ("move_conversation", json!({"conversation": promises.conversation, "to": to})),
            _ => ("move_task", json!({"id": promises.tasks.last(), "to": to})),
        };
        drop(promises);
        if world.laptop.try_api(command, fields).is_ok_and(|moved| moved["warnings"][0] != "it was there already") {
            world.promises.lock().unwrap().moves += 1;
            succeeded();
        }
        // Between moves, the work must get somewhere.
        std::thread::sleep(Duration::from_millis(300));
    }
}

fn type_commands(world: &World, succeeded: &dyn Fn()) {
    let mut terminal = None;
    for number in world.attempts() {
        let shell = terminal.get_or_insert_with(|| world.laptop.in_terminal(&["shell", "devbox:", "--shell", "sh"]));
        let word = format!("typed-{number}");
        if shell.comes_to_show("$") {
            shell.press(&format!("echo {word} >>/tmp/effects; echo noted-$(({number}))-\r"));
        }
        if shell.comes_to_show(&format!("noted-{number}-")) {
            world.promises.lock().unwrap().typed.push(word);
            succeeded();
        } else {
            terminal = None;
        }
        back_off();
    }
    if let Some(shell) = terminal {
        shell.press("exit\r");
        assert!(!shell.comes_to_show("nothing ever says this"));
    }
}

fn dispatch(world: &World, succeeded: &dyn Fn()) {
    for number in world.attempts() {
        let task = json!({"worker": "w", "task": format!("task-{number}"), "workspaces": ["devbox:project/task"]});
        let Ok(dispatched) = world.laptop.try_api("dispatch", task) else {
            back_off();
            continue;
        };
        let id = dispatched["tasks"][0]["id"].as_str().unwrap().to_owned();
        world.promises.lock().unwrap().tasks.push(id.clone());
        let task = || world.laptop.try_api("phased_task", json!({"id": id})).unwrap_or_default();
        // What it waits for says why, if this never ends.
        let holder = |task: &Value| {
            let id = task["waiting"]["text"].as_str().and_then(|text| text.rsplit(' ').next());
            world.laptop.try_api("phased_task", json!({"id": id})).ok()
        };
        let open = || Some(task()).filter(|task| task["state"] != "passed" && task["state"] != "failed");
        eventually(|| open().map(|task| json!([holder(&task), task]).to_string()), None);
        (task()["state"] == "passed").then(succeeded);
    }
}

fn copy(world: &World, succeeded: &dyn Fn()) {
    for number in world.attempts() {
        let content = vec![number as u8; COPIED_BYTES];
        fs::write(world.laptop.path("original"), &content).unwrap();
        let is_done = world.laptop.mework(&["cp", "original", "devbox:project/copy"]).code == Some(0);
        let there = world.host.start_script("cat copy").finish();
        let is_whole = there.bytes.len() == COPIED_BYTES && there.bytes.iter().all(|byte| *byte == there.bytes[0]);
        assert!(is_whole || there.code != Some(0), "copy {number} is damaged");
        if is_done {
            assert!(there.bytes == content, "copy {number} was acknowledged, and is not there");
            world.promises.lock().unwrap().copies += 1;
            succeeded();
        }
        back_off();
    }
}
