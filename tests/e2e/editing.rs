//! The editable timeline, branch and fork.

use mework_testkit::{Protocol, assert_has, assert_lacks, call, say};
use serde_json::json;

use crate::scene::*;

#[test]
fn the_next_request_is_built_from_the_edited_timeline_in_each_protocol() {
    for protocol in Protocol::ALL {
        let scene = Scene::appending(protocol);
        scene.host.write("a", "real content");
        scene.results_of(&[], [read("a").and("ls", json!({})).thinking("A signed thought.")]);
        let talk = scene.latest();
        talk.cli("edit", &[&talk.entry("do it"), "do that"]).ok();
        talk.cli("edit", &[&talk.entry("real content"), "made-up content"]).ok();
        talk.cli("remove", &[&talk.entry(r#""ls""#)]).ok();
        let last = talk.entry("Done.");
        let call = ["tool-call", "it was never run", "--tool", "bash", "--arguments", r#"{"command": "touch ran"}"#];
        talk.cli("insert", &[&call[..], &["--before", &last]].concat()).ok();
        talk.cli("insert", &["reasoning", "My own thought.", "--before", &last]).ok();
        talk.cli("insert", &["user", "An aside."]).ok();
        talk.cli("insert", &["reply", "Noted."]).ok();
        scene.laptop.kill_controller();

        let request = talk.turn("go on", []);
        assert_eq!(request.results, ["made-up content", "it was never run"]);
        assert_has!(request.body, "do that", "touch ran", "My own thought.", "An aside.", "Noted.");
        assert_lacks!(request.body, "real content", "do it");
        assert_eq!(scene.host.sh("ls"), "a");
    }
}

#[test]
fn an_edit_that_a_provider_would_reject_is_refused_or_made_sendable() {
    for protocol in Protocol::ALL {
        let scene = Scene::appending(protocol);
        let talk = scene.talk(&[]);
        assert_has!(talk.cli("insert", &["user", " "]).fails(2), "the message is empty");
        assert_has!(talk.cli("insert", &["tool-call", "x", "--tool", "a b"]).fails(2), "not a tool's name");
        assert_has!(
            talk.cli("insert", &["tool-call", "x", "--tool", "ls", "--arguments", "[]"]).fails(2),
            "not a JSON object"
        );
        assert_has!(talk.cli("remove", &["99"]).fails(2), "there is no entry 99");
        let picture = json!({"kind": "user", "text": "x", "images": [{"media_type": "image/png", "base64": "AAAA"}]});
        assert_has!(
            talk.try_api("edit", json!({"action": "insert", "message": picture})).unwrap_err(),
            "an image is broken"
        );

        talk.cli("remove", &[&talk.entry("do it")]).ok();
        talk.cli("insert", &["system", "Be terse."]).ok();
        scene.model.then(say("Fine."));
        assert_eq!(scene.laptop.mework(&["run", "-c", &talk.id]).ok(), "Fine.");
    }
}

#[test]
fn a_system_prompt_at_the_top_is_the_conversations_and_one_further_down_stays_in_its_place() {
    for (protocol, role) in Protocol::ALL.into_iter().zip(["system", "user", "developer"]) {
        let scene = Scene::appending(protocol);
        let talk = scene.talk(&[]);
        talk.cli("edit", &["1", "You are a pirate."]).ok();
        let first = talk.turn("one", []);
        talk.cli("insert", &["system", "From now on, whisper."]).ok();
        let second = talk.turn("two", []);

        assert_has!(json!(protocol.cached(&first.body)[1..3]), "You are a pirate.\\n\\n# Workspaces");
        assert!(extends(protocol, &first, &second));
        let later = protocol.history(&second.body).iter().find(|message| message.to_string().contains("whisper"));
        assert_eq!(later.unwrap()["role"], role);
    }
}

#[test]
fn a_branch_has_the_history_before_a_message_and_only_a_fork_keeps_the_lock() {
    let scene = Scene::appending(Protocol::Responses);
    let talk = scene.talk(&["--security", "accept-edits", "--deny", "bash"]);
    talk.set(&["tool.sh=on"]).ok();
    let last = talk.turn("second try", [call("ls", json!({}))]);

    let branch = scene.talk_of(talk.cli("branch", &[&talk.entry("second try")]).ok());
    assert_eq!(branch.timeline(), ["system: You are Mework", "user: do it", "reply: Done."]);
    let view = branch.view();
    assert_eq!((&view["composer"]["text"], &view["lock"]), (&json!("second try"), &json!({})));
    assert_eq!(view["settings"], talk.view()["settings"]);
    scene.model.then(bash("true")).then(say("Done."));
    scene.laptop.mework(&["run", "-c", &branch.id]).ok();
    assert_has!(scene.model.last_request().body, "second try", "Denied by the user's rule");
    assert_has!(talk.cli("branch", &[&talk.entry("Done.")]).fails(2), "not a user's message");

    let fork = scene.talk_of(talk.cli("fork", &[]).ok());
    assert_eq!((fork.timeline(), &fork.view()["lock"]), (talk.timeline(), &talk.view()["lock"]));
    assert_has!(
        scene.laptop.mework(&["conversation", "list"]).ok().lines().find(|row| row.contains("(fork)")).unwrap(),
        "none yet"
    );
    let forked = fork.turn("elsewhere", []);
    assert!(extends(Protocol::Responses, &last, &forked));
    assert_eq!(forked.body["prompt_cache_key"], last.body["prompt_cache_key"]);

    let early = scene.talk_of(talk.cli("fork", &["--at", &talk.entry("Done.")]).ok()).turn("again", []);
    assert!(extends(Protocol::Responses, &scene.model.requests()[0], &early) && early.offers("sh"));
    assert_eq!(talk.timeline().len(), 7);
}

#[test]
fn a_running_turns_timeline_can_be_forked_but_not_edited() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    scene.model.then(bash("make"));
    talk.send("build it");
    talk.wait_for_card();
    assert_has!(talk.cli("remove", &["1"]).fails(1), "while a turn is running");
    let fork = scene.talk_of(talk.cli("fork", &[]).ok());
    assert_eq!(fork.view()["cards"], json!([]));
    assert_has!(fork.turn("and now?", []).last_result(), "still open when the conversation was copied");
}

#[test]
fn export_prints_everything_and_no_text_can_close_its_fence() {
    let scene = Scene::new();
    scene.host.write("a.md", "```\ncode\n```");
    scene.results_of(&[], [read("a.md").thinking("Look first.")]);
    let talk = scene.latest();
    talk.cli("rename", &["A better title"]).ok();
    assert_has!(
        talk.cli("export", &[]).ok(),
        "# A better title",
        "## Reasoning\n\nLook first.",
        "````\n1\t```\n2\tcode\n3\t```\n````"
    );
    assert_eq!(talk.cli("export", &["--json"]).json()["timeline"], talk.view()["timeline"]);
    assert_has!(talk.cli("show", &["--entries"]).ok(), "4  tool-call  read a.md");
}
