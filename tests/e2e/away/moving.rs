use mework_testkit::{Protocol, Step, assert_has, assert_lacks, call, eventually, say};
use serde_json::json;

use super::*;
use crate::{
    chat,
    scene::{FULL, extends, read, together, wait_for_tasks, write},
};

#[test]
fn a_turn_of_twenty_commands_moves_after_the_third_and_ends_with_the_laptop_away() {
    let scene = trusted();
    let command = |number: usize| match number {
        4 => held("4"),
        _ => bash(&format!("echo {number} >>~/log; echo {number} >file-{number}")),
    };
    scene.model.cast([("count", (1..=20).map(command).collect())]);
    let talk = begin(&scene, "count", "full");
    wait_until_held(&scene, "4");

    assert_has!(talk.cli("move", &["devbox"]).exits(0).stderr, "is on SSH: devbox");
    close_the_lid(&scene);
    release(&scene, "4");
    eventually(|| on_the_host(&scene, "SELECT body ->> 'ending' FROM conversations"), "finished");
    assert_eq!(scene.host.sh("xargs <~/log"), (1..=20).map(|number| number.to_string()).collect::<Vec<_>>().join(" "));
    let requests = scene.model.requests();
    assert_eq!(requests.len(), 21);
    assert!(requests.windows(2).all(|pair| extends(Protocol::Chat, &pair[0], &pair[1])), "the cache holds");
    assert_eq!(requests[20].results.len(), 20, "the model is told of nothing but its calls");
    assert_eq!(requests[20].results[3].trim(), "released");

    // The marker shows it as it was last seen.
    let listed = scene.laptop.mework(&["conversation", "list"]).exits(0);
    assert_has!(listed.stdout, "running on devbox");
    assert_has!(listed.stderr, "as it was last seen");
    scene.host.network.restore();
    assert_has!(scene.laptop.mework(&["conversation", "list"]).ok(), "finished on devbox");
    assert_has!(talk.cli("show", &[]).ok(), "runs on devbox");
    let there = talk.view();

    talk.cli("move", &["local"]).ok();
    let here = talk.view();
    assert_eq!(here["timeline"], there["timeline"]);
    assert_eq!(json!([here["on"], here["turns"], here["usage"]]), json!([null, 1, there["usage"]]));
    assert_eq!(on_the_host(&scene, "SELECT count(*) FROM entries"), "0");
    assert!(!scene.laptop.mework(&["conversation", "list"]).ok().contains("on devbox"));
    talk.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "tracked", "both halves are one turn");
}

#[test]
fn a_card_the_queue_rules_images_and_a_background_command_go_along_and_come_back() {
    let scene = trusted();
    scene.host.write("picture.png", mework_testkit::pictures::plain(4));
    let background = call(
        "bash",
        json!({"command": "until [ -e ~/go-late ]; do sleep 0.02; done; echo late", "run_in_background": true}),
    );
    let replies =
        vec![read("picture.png"), read("tracked"), background, together([write("tracked", "new"), read("secret")])];
    scene.model.cast([("first", replies)]);
    scene.host.write("secret", "hidden");
    let talk = begin(&scene, "first", "manual");
    talk.api("add_rule", json!({"rule": "read:secret", "denies": true, "in_project": true}));
    talk.api("add_rule", json!({"rule": "bash:rm", "denies": true}));
    talk.answer(json!({"decision": "once"}));
    eventually(|| talk.view()["cards"][0]["tool"].clone(), "write");
    let card = talk.wait_for_card();
    talk.send("second");
    talk.api("compose", json!({"text": "half a thought"}));
    let before = talk.view();

    for place in ["devbox", "local", "devbox"] {
        talk.cli("move", &[place]).ok();
        eventually(|| talk.view()["timeline"] == before["timeline"], true);
        let after = talk.view();
        for part in ["queue", "cards", "composer", "settings", "workspaces", "tasks", "lock"] {
            assert_eq!(after[part], before[part], "{part}, on {place}");
        }
        assert_eq!(talk.api("rules_in_force", json!({}))["stored"].as_array().unwrap().len(), 2);
        assert_has!(scene.laptop.mework(&["jobs"]).ok(), &format!("shell:1 of {}", talk.id));
    }
    talk.api("answer", json!({"card": card["id"], "answer": {"decision": "once"}}));
    eventually(|| talk.view()["turns"].clone(), 2);
    let view = wait_until_finished(&talk);
    assert_eq!(scene.host.sh("cat tracked"), "new", "the file counts as read");
    assert_has!(results(&view)[4], "read:secret");

    // Its result wakes the conversation where that is by then.
    talk.cli("move", &["local"]).ok();
    release(&scene, "late");
    eventually(|| talk.tasks(), ["shell:1 completed"]);
    eventually(|| scene.model.last_request().holds("<result>late"), true);
}

#[test]
fn a_reply_that_is_arriving_is_asked_for_again_and_stored_once() {
    let scene = trusted();
    scene.model.then(Step::HangsAfter(say("Begun here."), "Begun"));
    let talk = begin(&scene, "speak", "full");
    eventually(|| talk.view()["partial_text"].to_string().contains("Begun"), true);
    talk.cli("move", &["devbox"]).ok();
    let again = scene.model.wait_for_request(2);
    scene.model.then(say("Said there."));

    let timeline = wait_until_finished(&talk)["timeline"].to_string();
    assert_eq!(again.body, scene.model.requests()[0].body);
    assert_has!(timeline, "Said there.");
    assert_lacks!(timeline, "Begun");
}

#[test]
fn a_subagent_moves_in_the_middle_of_its_command() {
    let scene = trusted();
    let spawn = call("agent_spawn", json!({"name": "helper", "prompt": "the errand", "agent_type": "implementer"}));
    scene
        .model
        .cast([("delegate", vec![spawn, wait_for_tasks()]), ("the errand", vec![held("child"), say("All found.")])]);
    let talk = begin(&scene, "delegate", "full");
    wait_until_held(&scene, "child");
    talk.cli("move", &["devbox"]).ok();
    release(&scene, "child");

    wait_until_finished(&talk);
    eventually(|| talk.tasks(), ["helper completed"]);
    assert!(scene.model.requests_of("delegate").last().unwrap().holds("All found."));
    assert_eq!(scene.host.sh("cat ~/log"), "child");
    let child = talk.view()["tasks"][0]["conversation"].as_str().unwrap().to_owned();
    assert_has!(scene.laptop.mework(&["conversation", "show", &child]).ok(), "All found.");
}

#[test]
fn a_workflow_and_the_run_that_follows_it_outlast_many_moves() {
    let scene = trusted();
    let workflow = call("workflow", json!({"name": "errands", "script": "return await agent('the errand')"}));
    scene.model.cast([
        ("delegate", vec![workflow, held("parent"), wait_for_tasks(), say("All done.")]),
        ("the errand", vec![held("step"), say("All found.")]),
    ]);
    let run = scene.laptop.start(&["run", "-w", PROJECT, "--security", "full", "delegate"]);
    wait_until_held(&scene, "parent");
    wait_until_held(&scene, "step");
    let talk = scene.latest();
    for place in ["devbox", "local"].repeat(8) {
        talk.cli("move", &[place]).ok();
    }
    run.stderr.wait_for("Local: the turn has moved here, and pauses");
    release(&scene, "step");
    release(&scene, "parent");

    assert_has!(run.finish().ok(), "All done.");
    assert_eq!(talk.tasks(), ["workflow:1 completed"]);
    assert_eq!(scene.host.sh("sort ~/log | xargs"), "parent step");
}

#[test]
fn every_command_of_parallel_steps_runs_once_and_has_its_result_whenever_moves_come() {
    const COMMANDS: usize = 12;
    let scene = trusted();
    scene.model.improvise(|request| {
        let done = request.results.len();
        let script = "return await parallel([1, 2, 3].map(n => () => agent('step' + n)))";
        match (request.first_from("user").split_once("step"), done) {
            (Some((_, step)), ..COMMANDS) => bash(&format!("echo {}-{done} >>~/log; sleep 0.1; echo ok", &step[..1])),
            (None, 0) => call("workflow", json!({"name": "errands", "script": script})),
            (None, 1) => wait_for_tasks(),
            _ => say("Done."),
        }
        .into()
    });
    let talk = begin(&scene, "delegate", "full");
    scene.host.wait_for_file("~/log");
    for place in ["devbox", "local"].into_iter().cycle().take_while(|_| talk.tasks() == ["workflow:1 running"]) {
        talk.cli("move", &[place]).ok();
    }

    wait_until_finished(&talk);
    assert_eq!(talk.tasks(), ["workflow:1 completed"]);
    for request in scene.model.requests().iter().filter(|request| !request.holds("delegate")) {
        assert!(request.results.iter().all(|result| result.trim() == "ok"), "{:?}", request.results);
    }
    assert_eq!(scene.host.sh("sort ~/log | uniq -u | wc -l"), (3 * COMMANDS).to_string());
}

#[test]
fn run_follows_its_turn_there_and_back_within_its_limits() {
    let scene = trusted();
    scene.model.cast([("do it", vec![held("a"), held("b"), held("c"), held("never")])]);
    let run = scene.start_run(&[FULL, &["--max-rounds", "3"]].concat());
    wait_until_held(&scene, "a");
    let talk = scene.latest();
    talk.cli("move", &["devbox"]).ok();
    run.stderr.wait_for("the turn has moved here");
    release(&scene, "a");
    wait_until_held(&scene, "b");
    talk.cli("move", &["local"]).ok();
    release(&scene, "b");
    release(&scene, "c");

    assert_has!(run.finish().exits(3).stderr, "began-c");
    assert_eq!(scene.host.sh("xargs <~/log"), "a b c");
}

#[test]
fn chat_asks_for_trust_moves_in_mid_turn_and_is_joined_again_there() {
    let scene = untrusted();
    scene.model.cast([("work", vec![held("a"), say("Finished over there.")])]);
    let mut terminal = chat::chat(&scene, FULL);
    terminal.press("work\r");
    wait_until_held(&scene, "a");
    terminal.press("/move\r");
    chat::answer_card(&terminal, "Trust SSH: devbox with your conversations and API keys?", "y");
    terminal.wait_for("goes on there if this machine sleeps");
    terminal.wait_for("runs on devbox");
    assert_has!(std::fs::read_to_string(scene.laptop.path(".mework/config.toml")).unwrap(), TRUST);
    release(&scene, "a");
    terminal.wait_for("Finished over there.");
    terminal.press("/exit\r");
    terminal.exits(0);

    let again = scene.laptop.in_terminal(&["chat", "-w", PROJECT, "--continue"]);
    again.wait_for("Finished over there.");
    again.wait_for("runs on devbox");
    again.press("/move local\r");
    again.wait_for("is on this machine.");
    again.wait_until_gone("runs on devbox");
}

#[test]
fn a_conversation_that_begins_there_has_the_laptops_set_up_and_is_found_without_on() {
    let scene = trusted();
    scene.laptop.write(".mework/MEWORK.md", "Always rhyme.");
    scene.laptop.write(".mework/permissions.json", r#"{"permissions": {"deny": ["Bash(rm:*)"]}}"#);
    scene.laptop.write("notes.txt", "From the laptop.");
    scene.model.cast([("hello", vec![bash("rm tracked"), bash("echo there >made")])]);
    let run = ["--on", "devbox", "run", "-w", PROJECT, "--security", "full", "--attach", "notes.txt", "hello"];
    assert_has!(scene.laptop.mework(&run).exits(0).stderr, "runs on devbox");
    assert!(scene.model.last_request().holds("Always rhyme.") && scene.model.last_request().holds("From the laptop."));
    assert_eq!(scene.host.sh("ls | xargs"), "made tracked");
    assert_eq!(scene.host.log().matches("Accepted publickey").count(), 1, "the host needs no SSH to itself");

    let talk = scene.latest();
    scene.laptop.write(".mework/MEWORK.md", "Never rhyme again.");
    assert!(talk.turn("more", []).holds("Never rhyme again."));
    let fork = talk.cli("fork", &[]).ok();
    assert_has!(scene.laptop.mework(&["conversation", "show", &fork[..8]]).ok(), "runs on devbox");
    talk.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls"), "tracked");

    let local = scene.laptop.mework(&["--on", "devbox", "run", "hello"]).fails(2);
    assert_has!(local, "name one as devbox:PATH");
    assert_has!(
        scene.laptop.mework(&["--on", "devbox", "exec", PROJECT, "true"]).fails(2),
        "--on is for conversations"
    );
    assert_has!(scene.laptop.mework(&["--on", "devbox", "logs"]).ok(), "turn ended");
}
