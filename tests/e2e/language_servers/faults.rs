//! A server that is missing, crashes or hangs is named, and holds up no edit.

use mework_testkit::{assert_has, eventually};

use super::*;

fn hover() -> Reply {
    ask("hover", "a.toy", 1, "one")
}

#[test]
fn a_server_that_is_missing_is_named() {
    let mut server = scripted("");
    server["command"] = "toy-server".into();
    let scene = with_declared(server);
    let questions = [hover(), about_file("symbols", "a.go"), about_file("symbols", "a.rb"), edit("a.toy", "one", "1")];
    let results = scene.results_of(TOY, questions);
    assert_has!(results[0], "SSH: devbox", "toy-server");
    assert_has!(results[1], "gopls is not installed");
    assert_has!(results[2], "no language server takes a.rb", ".mework/lsp.json");
    assert_eq!(results[3], "Edited a.toy (1 replacement).");
}

#[test]
fn a_server_that_fails_to_start_is_named_and_ended() {
    for (conduct, limit, cause) in
        [("never-starts", 300, "did not start in 300ms"), ("chatters", 60_000, "Welcome to toy")]
    {
        let mut server = scripted(conduct);
        server["startupTimeout"] = limit.into();
        let scene = with_declared(server);
        assert_has!(scene.results_of(TOY, [hover()])[0], "the language server toy", cause);
        eventually(|| scene.host.processes("scripted.py").len(), 0);
    }
}

#[test]
fn a_crash_is_told_once_with_its_last_words_and_the_next_question_starts_another() {
    let scene = with_declared(scripted("crashes"));
    let talk = scene.talk(TOY);
    assert_has!(talk.turn("edit", [hover(), edit("a.toy", "two", "2")]).results[1], "Edited a.toy");
    eventually(|| scene.host.processes("scripted.py").len(), 0);
    let results = talk.turn("edit", [edit("a.toy", "2", "II"), hover()]).results.join("\n");
    assert_eq!(results.matches("out of cheese").count(), 1, "{results}");
    assert_eq!(results.matches("mood None").count(), 2, "{results}");
}

#[test]
fn a_server_that_hangs_holds_up_no_edit_and_stop_ends_a_question_to_it() {
    let scene = with_declared(scripted("hangs"));
    let talk = scene.talk(TOY);
    let results = talk.turn("edit", [hover(), edit("a.toy", "two", "2"), edit("a.toy", "2", "II")]).results;
    assert_eq!(results[1..], ["Edited a.toy (1 replacement)."; 2]);
    let requests = scene.model.requests();
    let [.., before, _, after] = &requests[..] else { panic!("each call has its request") };
    assert!(after.arrived - before.arrived < std::time::Duration::from_secs(10));

    scene.model.then(hover());
    talk.send("ask");
    eventually(|| talk.timeline().iter().filter(|entry| entry.ends_with(": lsp")).count(), 2);
    talk.api("stop", json!({}));
    talk.wait_until_idle();
}

#[test]
fn a_server_that_died_with_the_agent_is_started_again() {
    let scene = with_declared(scripted(""));
    let talk = scene.talk(TOY);
    assert_has!(result(&talk, hover()), "mood None");
    scene.host.sh("pkill -9 -x mework-agent");
    eventually(|| result(&talk, hover()).contains("mood None"), true);
    eventually(|| scene.host.processes("scripted.py").len(), 1);
}
