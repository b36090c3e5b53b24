//! Compaction by handoff.

use mework_testkit::{Protocol, Reply, assert_has, assert_lacks, call, say};
use serde_json::json;

use crate::scene::*;

fn note(name: &str, content: &str) -> Reply {
    call("create_handoff_note", json!({"name": name, "content": content, "description": "Where  it\nstands"}))
}

fn hand_off() -> Reply {
    call("handoff", json!({}))
}

fn with_window(protocol: Protocol, more: &str) -> Scene {
    let scene = Scene::speaking(protocol, "");
    scene.laptop.append(".mework/config.toml", &format!("context_window = 10000\n{more}\n"));
    scene
}

#[test]
fn past_the_threshold_the_model_writes_notes_and_a_fresh_conversation_takes_over() {
    for protocol in Protocol::ALL {
        let scene = with_window(protocol, "mid_conversation_tools = true");
        let ls = || call("ls", json!({}));
        scene.model.then(ls().counting(7_000)).then(ls().counting(8_000)).then(hand_off());
        scene.model.then(together([
            note("state.md", "Step 2 is next."),
            note("state", "again"),
            note("../x", "y"),
            hand_off(),
        ]));
        scene.model.then(call("read_handoff_note", json!({"name": "state"}))).then(say("Finished."));
        let events =
            scene.start_run(&["--json", "--security", "accept-edits", "--deny", "bash"]).finish().exits(0).json_lines();

        let requests = scene.model.requests();
        assert!(!requests[1].offers("handoff") && requests[2].offers("handoff"));
        assert!(protocol == Protocol::Chat || extends(protocol, &requests[1], &requests[2]));
        assert_has!(requests[2].last_result(), "running out of context");
        assert_has!(requests[3].last_result(), "there are no notes");
        assert_has!(requests[4].body, "You are Mework", "- [state](state.md) — Where it stands");
        assert_lacks!(requests[4].body, "do it");
        assert!(requests[4].offers("read_handoff_note") && !requests[4].offers("handoff"));
        assert_eq!(requests[5].results, ["Step 2 is next."]);
        assert_eq!(
            [&events.last().unwrap()["text"], &events.last().unwrap()["rounds"]],
            [&json!("Finished."), &json!(6)]
        );

        let original = scene.talk_of(events[0]["conversation"].as_str().unwrap());
        assert_has!(original.cli("show", &[]).ok(), "> do it", "The note state exists", "the name won't do");
        assert_has!(original.turn("more", [bash("true")]).last_result(), "Denied by the user's rule");
        let successor = scene.talk_of(original.view()["successor"].as_str().unwrap());
        assert_eq!(
            (&successor.view()["title"], &successor.view()["settings"]),
            (&json!("do it-handover-1"), &original.view()["settings"])
        );
        assert!(successor.timeline().contains(&"user: more".to_owned()));
    }
}

#[test]
fn the_threshold_can_be_moved_or_turned_off_and_a_fixed_model_gets_the_tools_declared() {
    let scene = with_window(Protocol::Anthropic, "");
    scene.model.then(say("Long.").counting(9_000));
    scene.start_run(&[]).finish().ok();
    let talk = scene.latest();
    assert_eq!(talk.view()["context"], json!({"tokens": 9_010, "window": 10_000}));
    for (setting, is_asked) in [("compaction=off", false), ("compaction=95", false), ("compaction=20%", true)] {
        talk.set(&[setting]).ok();
        scene.model.then(say("Long.").counting(9_000));
        scene.laptop.mework(&["run", "-c", &talk.id, "more"]).ok();
        assert_eq!(scene.model.last_request().body["tools"].to_string().contains("\"handoff\""), is_asked);
    }
    assert_lacks!(scene.model.last_request().body, "defer_loading");
}

#[test]
fn the_queue_the_running_commands_and_undo_go_over_to_the_successor() {
    let scene = Scene::new();
    scene.host.sh("mkfifo ../gate");
    let background = call("bash", json!({"command": "cat ../gate", "run_in_background": true}));
    scene.results_of(FULL, [together([write("a", "1"), background])]);
    let talk = scene.latest();
    talk.api("send", json!({"hand_off": true, "detach": true}));
    scene.model.wait_for_request(3);
    talk.send("queued before");
    scene.model.then(together([note("state", "x"), hand_off()])).then(say("Taken over.")).then(say("Queue done."));
    assert_has!(scene.model.wait_for_request(5).body, "queued before");

    let successor = scene.talk_of(talk.view()["successor"].as_str().unwrap());
    successor.wait_until_idle();
    scene.model.then(say("It ended."));
    scene.host.sh("echo through >../gate");
    assert_has!(scene.model.wait_for_request(6).body, "Taken over.", "shell:1", "through");
    successor.wait_until_idle();
    successor.cli("undo", &[]).ok();
    assert_eq!((scene.host.sh("ls"), &talk.view()["queue"]), (String::new(), &json!([])));

    scene.model.then(hand_off()).then(say("Again."));
    successor.api("send", json!({"hand_off": true}));
    assert_eq!(scene.latest().view()["title"], "do it-handover-2");
}

#[test]
fn an_overflow_shortens_the_history_until_the_model_can_hand_off() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.host.sh("seq -f 'line %g of a long file' 2000 >big");
        let talk = scene.talk(&[]);
        talk.set(&["compaction=off"]).ok();
        scene.model.limit_context(45_000);
        scene.model.then(together([read("big"), read("big"), read("big")]).thinking("All three."));
        scene.model.then(together([note("state", "Read less at once."), hand_off()])).then(say("Recovered."));
        let run = scene.laptop.mework(&["run", "-c", &talk.id, "read it"]).exits(0);
        assert_has!(run.stderr, "no longer fits the model", "handed off to");
        assert_eq!(run.stdout, "Recovered.\n");
        assert_has!(scene.model.requests()[2].body, "do it", "bytes left out", "running out of context");
        assert_has!(talk.cli("export", &[]).ok(), "1000\tline 1000 of a long file");
    }
}

#[test]
fn one_message_that_is_too_long_is_shortened_and_a_hopeless_model_is_named() {
    let scene = Scene::new();
    scene.model.limit_context(45_000);
    scene.model.then(say("That was long."));
    let run = scene.laptop.start(&["run", "-w", PROJECT, "-"]).with_input("word ".repeat(100_000)).finish();
    assert_eq!(run.ok(), "That was long.");
    scene.model.limit_context(1_000);
    assert_has!(scene.start_run(&[]).finish().fails(1), "Not even the system prompt and the tools fit");
}
