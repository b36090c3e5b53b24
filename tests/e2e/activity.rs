//! A conversation does one thing at a time, whatever its clients send and when.

use std::{collections::BTreeSet, fs, thread};

use mework_testkit::{Protocol, Running, assert_has, assert_lacks, call, eventually, say};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::scene::*;

const KEY: &str = "sk-from-a-command-0123456789";

/// Its key comes from a command, which a test can hold up.
struct SlowKey(Scene);

impl SlowKey {
    fn new() -> Self {
        let command = "api_key_command = 'touch ~/asked; while [ -e ~/hold ]; do sleep 0.02; done; cat ~/key'";
        let scene = Scene::speaking(Protocol::Chat, command);
        scene.laptop.write("key", KEY);
        Self(scene)
    }

    fn hold(&self) {
        let _ = fs::remove_file(self.0.laptop.path("asked"));
        self.0.laptop.write("hold", "");
    }

    fn wait_for_set_up(&self) {
        eventually(|| self.0.laptop.path("asked").exists(), true);
    }

    fn release(&self) {
        fs::remove_file(self.0.laptop.path("hold")).unwrap();
    }

    fn open(&self, workspaces: &[&str]) -> Talk<'_> {
        let opened = self.0.laptop.api("open", json!({"workspaces": workspaces, "security": "full"}));
        self.0.talk_of(opened["id"].as_str().unwrap())
    }

    /// Returns while its turn is being set up.
    fn start_turn(&self, talk: &Talk, message: &str) -> Running {
        self.hold();
        let run = self.0.laptop.start(&["run", "-c", &talk.id, message]);
        self.wait_for_set_up();
        run
    }
}

fn assert_key_is_nowhere(scene: &Scene) {
    for request in scene.model.requests() {
        assert_lacks!(request.body, KEY);
    }
    for file in [DATABASE.to_owned(), format!("{DATABASE}-wal")] {
        assert!(!String::from_utf8_lossy(&fs::read(scene.laptop.path(&file)).unwrap()).contains(KEY), "{file}");
    }
}

#[test]
fn the_workspaces_and_the_timeline_stay_as_they_are_while_a_turn_is_set_up() {
    let slow = SlowKey::new();
    let scene = &slow.0;
    let second = host();
    scene.laptop.add_host("second", &second, "");
    let talk = slow.open(&["."]);
    talk.api("open", json!({"workspaces": [PROJECT, "second:~/project"]}));
    let run = slow.start_turn(&talk, "go");

    for (command, fields) in [
        ("remove_workspace", json!({"number": 2})),
        ("open", json!({"workspaces": ["devbox:~"]})),
        ("edit", json!({"action": "delete", "entry": 1})),
        ("change", json!({"preset": "mework"})),
        ("undo", json!({})),
        ("delete", json!({})),
    ] {
        assert_has!(talk.try_api(command, fields).unwrap_err(), "while a turn is starting");
    }
    scene.model.then(call("bash", json!({"command": "touch here", "workspace": 3}))).then(say("Done."));
    slow.release();
    run.finish().ok();
    assert_has!(scene.model.last_request().last_result(), "[on SSH: second]");
    assert_eq!([scene.host.sh("ls"), second.sh("ls")], ["", "here"]);
}

#[test]
fn a_draft_that_is_being_sent_does_not_move_to_another_project() {
    let slow = SlowKey::new();
    let laptop = &slow.0.laptop;
    let [remote, local] = [PROJECT, "."].map(|at| laptop.api("open_project", json!({"workspaces": [at]}))["id"].take());
    let talk = slow.0.talk_of(laptop.api("draft", json!({"project": remote}))["id"].as_str().unwrap());
    let run = slow.start_turn(&talk, "go");
    assert_ne!(laptop.api("draft", json!({"project": local}))["id"], *talk.id);
    slow.0.model.then(say("Done."));
    slow.release();
    run.finish().ok();
    assert_eq!(talk.view()["project"], remote);
}

#[test]
fn stop_ends_a_turn_that_is_being_set_up() {
    let slow = SlowKey::new();
    let talk = slow.open(&[PROJECT]);
    let run = slow.start_turn(&talk, "go");
    assert_eq!(talk.api("stop", json!({})), true);
    assert_has!(run.finish().fails(1), "stopped before it began", "the message was not sent");
    assert_eq!(talk.view()["turns"], 0);

    // So does a client that leaves.
    let run = slow.start_turn(&talk, "go");
    run.interrupt();
    assert_eq!(run.finish().code, Some(130));
    eventually(|| talk.try_api("open", json!({"workspaces": ["."]})).is_ok(), true);
    slow.release();
    assert_eq!(slow.0.model.request_count(), 0);
    assert_lacks!(talk.turn("again", []).body, "\"go\"");
}

#[test]
fn a_message_that_waits_for_a_set_up_says_so_and_is_named_as_unsent_when_its_sender_leaves() {
    let slow = SlowKey::new();
    let talk = slow.open(&[PROJECT]);
    let first = slow.start_turn(&talk, "one");
    let second = slow.0.laptop.start(&["run", "-c", &talk.id, "two"]);
    second.stderr.wait_for("If you leave now, it is not sent");
    second.interrupt();
    assert_has!(second.finish().fails(130), "Nothing was sent");
    talk.api("stop", json!({}));
    first.finish().fails(1);
    assert_lacks!(talk.view()["timeline"], "\"two\"");
    assert_eq!(talk.view()["queue"], json!([]));
}

#[test]
fn stop_ends_all_that_a_key_command_has_started() {
    let scene = Scene::speaking(Protocol::Chat, "api_key_command = 'sleep 904 & echo $! >~/child; wait'");
    let run = scene.start_run(&[]);
    let child = || fs::read_to_string(scene.laptop.path("child")).unwrap_or_default();
    eventually(|| child().ends_with('\n'), true);
    let arguments = || fs::read_to_string(format!("/proc/{}/cmdline", child().trim())).unwrap_or_default();
    eventually(arguments, "sleep\x00904\x00");
    run.interrupt();
    eventually(arguments, "");
}

#[test]
fn stop_also_holds_back_a_message_that_waits_for_that_set_up() {
    let slow = SlowKey::new();
    let laptop = &slow.0.laptop;
    let talk = slow.open(&[PROJECT]);
    let first = slow.start_turn(&talk, "one");
    let second = laptop.start(&["run", "-c", &talk.id, "two"]);
    eventually(|| laptop.mework(&["logs"]).ok().contains("a message waits"), true);
    talk.api("stop", json!({}));
    for run in [first, second] {
        assert_has!(run.finish().fails(1), "the message was not sent");
    }
    assert_eq!(talk.view()["turns"], 0);
}

#[test]
fn a_queued_message_that_is_deleted_while_its_turn_is_set_up_gives_way_to_the_next() {
    let slow = SlowKey::new();
    let model = &slow.0.model;
    let talk = slow.open(&[PROJECT]);
    talk.send("first");
    let deleted = talk.send("never");
    talk.send("last");
    slow.hold();
    model.then(say("One."));
    slow.wait_for_set_up();
    talk.api("unqueue", json!({"message": deleted}));
    model.then(say("Two."));
    slow.release();
    model.wait_for_request(2);
    talk.wait_until_idle();
    assert_eq!(talk.timeline()[1..], ["user: first", "reply: One.", "user: last", "reply: Two."]);
    assert_eq!([&talk.view()["turns"], &talk.view()["ending"]], [&json!(2), &json!("finished")]);
}

#[test]
fn a_message_waits_for_an_undo_even_if_the_client_that_began_it_has_left() {
    for does_leave in [false, true] {
        let scene = Scene::new();
        scene.results_of(FULL, [bash("seq 2000 | xargs touch")]);
        let talk = scene.latest();
        // The undo has begun on the host when the first file goes, and gets no further while the daemon is stopped.
        let pause = scene.host.start_script("touch ~/ready; while [ -e 999 ]; do :; done; pkill -STOP -x mework-agent");
        scene.host.wait_for_file("../ready");
        let undo = scene.laptop.start(&["conversation", "undo", &talk.id]);
        pause.finish().ok();
        if does_leave {
            undo.interrupt();
        }
        scene.model.then(bash("ls | wc -l; touch new")).then(say("Done."));
        let message = scene.laptop.start(&["run", "-c", &talk.id, "go on"]);
        assert_has!(talk.cli("redo", &[]).fails(1), "an undo or a redo is under way");
        scene.host.sh("pkill -CONT -x mework-agent");

        assert_has!(message.finish().exits(0).stderr, "1 file changed");
        assert_eq!(undo.finish().code == Some(0), !does_leave);
        let results = scene.model.last_request().results;
        assert_has!(results[1], "The user undid");
        assert_eq!(results[2], "0");
    }
}

#[test]
fn a_key_from_a_command_is_taken_out_of_whatever_a_user_writes() {
    let slow = SlowKey::new();
    let scene = &slow.0;
    let talk = slow.open(&[PROJECT]);
    let first = slow.start_turn(&talk, &format!("first {KEY}"));
    let during_set_up = scene.laptop.start(&["run", "-c", &talk.id, &format!("second {KEY}")]);
    slow.release();
    during_set_up.stderr.wait_for("the message is queued");
    talk.api("send", json!({"message": format!("steered {KEY}"), "steer": true, "detach": true}));
    scene.model.then(bash("true")).then(say("One.")).then(say("Two."));
    first.finish().ok();
    during_set_up.finish().ok();

    talk.api("compose", json!({"text": format!("typed {KEY}")}));
    talk.api("rename", json!({"title": format!("named {KEY}")}));
    talk.api("edit", json!({"action": "insert", "message": {"kind": "user", "text": format!("inserted {KEY}")}}));
    let body = talk.turn("last", []).body;
    assert_has!(body, "first [API key]", "second [API key]", "steered [API key]", "inserted [API key]");
    assert_key_is_nowhere(scene);
}

#[test]
fn so_is_a_key_that_this_controller_has_yet_to_fetch() {
    let slow = SlowKey::new();
    let scene = &slow.0;
    let talk = slow.open(&[PROJECT]);
    talk.turn("first", []);
    scene.laptop.mework(&["shutdown"]).ok();
    scene.laptop.mework(&["conversation", "insert", &talk.id, "user", &format!("inserted {KEY}")]).ok();
    scene.laptop.mework(&["shutdown"]).ok();
    scene.laptop.mework(&["conversation", "rename", &talk.id, &format!("named {KEY}")]).ok();
    scene.laptop.mework(&["shutdown"]).ok();
    scene.laptop.mework(&["task", "dispatch", "--to", "w", "-w", PROJECT, "--task", &format!("use {KEY}")]).ok();
    scene.model.wait_for_request(2);
    assert_has!(scene.model.last_request().body, "# Task\\nuse [API key]");
    assert_key_is_nowhere(scene);
}

#[test]
fn so_is_the_key_of_a_model_that_was_chosen_during_the_turn() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    let other = format!(
        "[providers.other]\nprotocol = 'openai-chat'\nbase_url = {:?}\napi_key_command = 'echo {KEY}'\n",
        scene.model.url
    );
    scene.laptop.append(".mework/config.toml", &other);
    talk.send("first");
    talk.api("change", json!({"set": [["model", "other/m"]]}));
    talk.send(&format!("queued {KEY}"));
    assert_eq!(talk.view()["queue"][0]["text"], "queued [API key]");
    assert_key_is_nowhere(&scene);
}

/// - A call runs in the workspace that its entry names.
/// - No turn fails, and a command is refused only for a reason that the other client has given.
/// - A message that was accepted and not deleted is in the timeline or in the queue, once. No other is.
/// - No key is stored.
///
/// The seed chooses what each client does, but not how the two meet.
#[test]
fn two_clients_may_send_stop_queue_undo_and_change_things_in_any_order() {
    let command = format!("api_key_command = 'sleep 0.03; echo {KEY}'");
    let scene = Scene::speaking(Protocol::Chat, &command);
    scene.host.sh("mkdir ../a ../b ../c");
    let mut random = StdRng::seed_from_u64(0);
    scene.model.improvise(move |_| {
        let command = format!("echo at $(basename $PWD); echo {} >>file", random.random::<u32>());
        let arguments = json!({"command": command, "workspace": random.random_range(1..=3)});
        if random.random_bool(0.5) { call("bash", arguments) } else { say("Done.") }.into()
    });
    for seed in 0..12 {
        let opened = scene.laptop.api("open", json!({"workspaces": [PROJECT], "security": "full"}));
        let talk = scene.talk_of(opened["id"].as_str().unwrap());
        talk.api("open", json!({"workspaces": ["devbox:~/a", "devbox:~/b"]}));
        let talk = &talk;
        let [one, other] = thread::scope(|scope| {
            let clients = [0, 1].map(|client| scope.spawn(move || act_at_random(talk, seed * 2 + client)));
            clients.map(|client| client.join().unwrap())
        });
        talk.wait_until_idle();

        let view = talk.view();
        assert_ne!(view["ending"], "failed", "seed {seed}");
        let entries = view["timeline"].as_array().unwrap();
        let texts = entries.iter().chain(view["queue"].as_array().unwrap()).filter_map(|entry| entry["text"].as_str());
        let mut found: Vec<&str> = texts.filter_map(|text| text.strip_suffix(" [API key]")).collect();
        found.sort();
        assert_eq!(found, Vec::from_iter(one.union(&other)), "seed {seed}");
        for entry in entries {
            if let Some(folder) = entry["result"]["text"].as_str().and_then(|text| text.strip_prefix("at ")) {
                assert_has!(entry["summary"], &format!("/{})", folder.lines().next().unwrap()));
            }
        }
    }
    assert_key_is_nowhere(&scene);
}

/// Gives the messages that must be in the conversation.
fn act_at_random(talk: &Talk, seed: u64) -> BTreeSet<String> {
    const REASONS: [&str; 9] = [
        "while a turn is",
        "while an undo or a redo",
        "was stopped",
        "no longer in the queue",
        "only before the first message",
        "or it belongs to the project",
        "has changes to undo",
        "there is no undo",
        "needs your word",
    ];
    let attempt = |command, fields| match talk.try_api(command, fields) {
        Ok(answer) => Some(answer),
        Err(failure) => {
            assert!(REASONS.iter().any(|reason| failure.to_string().contains(reason)), "seed {seed}: {failure}");
            None
        }
    };
    let mut random = StdRng::seed_from_u64(seed);
    let mut sent = BTreeSet::new();
    let mut queued: Vec<(Value, String)> = Vec::new();
    for step in 0..14 {
        match random.random_range(0..12) {
            0..4 => {
                let name = format!("message {seed}.{step}");
                let steer = random.random_bool(0.2);
                let fields = json!({"message": format!("{name} {KEY}"), "steer": steer, "detach": true});
                let Some(id) = attempt("send", fields) else { continue };
                sent.insert(name.clone());
                if !id.is_null() {
                    queued.push((id, name));
                }
            }
            4 => {
                let Some((id, name)) = queued.pop() else { continue };
                if attempt("unqueue", json!({"message": id})).is_some() {
                    sent.remove(&name);
                }
            }
            5 => drop(attempt("stop", json!({}))),
            6 => drop(attempt("undo", json!({}))),
            7 => drop(attempt("redo", json!({}))),
            8 => drop(attempt("remove_workspace", json!({"number": 2}))),
            9 => drop(attempt("open", json!({"workspaces": ["devbox:~/c"]}))),
            10 => drop(attempt("change", json!({"set": [["compaction", random.random_range(50..90).to_string()]]}))),
            _ => talk.wait_until_idle(),
        }
        assert_ne!(talk.view()["ending"], "failed", "seed {seed}");
    }
    sent
}
