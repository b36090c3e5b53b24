//! A model at work on a host, and what is left when that is interrupted.

use mework_testkit::{Direction, Protocol, assert_has, call, eventually, say};
use serde_json::json;

use crate::scene::*;

#[test]
fn a_model_makes_a_failing_test_pass_on_the_host_over_each_protocol() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.host.write("add.sh", "add() { echo $(($1 - $2)); }\n");
        scene.host.write("test.sh", ". ./add.sh\n[ $(add 2 3) = 5 ] && echo PASS || { echo FAIL; exit 1; }\n");
        assert!(!std::path::Path::new("/home/tester").exists(), "the controller must not see the host's home");

        let look = together([bash("sh test.sh"), read("add.sh")]).thinking("First see it fail.");
        scene
            .model
            .then(look)
            .then(edit("add.sh", "$1 - $2", "$1 + $2"))
            .then(bash("sh test.sh"))
            .then(say("The test passes now."));
        let run = scene.start_run(&["--allow", "edit", "--allow", "bash:sh test.sh"]).finish().exits(0);

        assert_eq!(run.stdout, "The test passes now.\n");
        assert_has!(
            run.stderr,
            "edit add.sh · SSH: devbox",
            "+add() { echo $(($1 + $2)); }",
            "400 tokens in (160 cached), 40 out"
        );
        let results = scene.model.last_request().results;
        assert_eq!(results[..2], ["Exit code 1\nFAIL", "1\tadd() { echo $(($1 - $2)); }"]);
        assert_eq!(results[3], "PASS");
        assert_eq!(scene.host.sh("sh test.sh"), "PASS");
        assert_has!(scene.model.requests()[0].body.to_string(), "/home/tester/project on SSH: devbox");
        eventually(|| scene.jobs().len(), 0);
    }
}

#[test]
fn a_killed_controller_leaves_each_of_three_calls_one_true_result() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.host.sh("mkfifo gate");
        let slow = bash("echo ran >>count; cat gate; touch finished");
        scene.model.then(together([write("a", "1"), slow, write("b", "2")]).thinking("Three things."));
        let run = scene.start_run(FULL);
        scene.host.wait_for_file("count");
        scene.laptop.kill_controller();
        let id = scene.latest_conversation();
        assert_has!(run.finish().fails(1), format!("mework run -c {id}"));

        scene.host.sh("echo through the gate >gate");
        eventually(|| scene.jobs()[0]["exit"].clone(), json!({"code": 0}));
        scene.model.then(say("Recovered."));
        assert_eq!(scene.laptop.mework(&["run", "-c", &id]).ok(), "Recovered.");
        let results = scene.model.last_request().results;
        assert_eq!(results[..2], ["Created a (1 line).", "through the gate"]);
        assert_has!(results[2], "Not run", "no effect");
        assert_eq!(scene.host.sh("cat count; ls"), "ran\na\ncount\nfinished\ngate");
    }
}

#[test]
fn a_write_whose_answer_a_crash_lost_is_reported_as_done() {
    let scene = Scene::new();
    let run = scene.start_run(FULL);
    scene.model.wait_for_request(1);
    scene.host.network.hold(Direction::FromHost, true);
    scene.model.then(write("a", "1\n"));
    scene.host.wait_for_file("a");
    scene.laptop.kill_controller();
    scene.host.network.cut();
    drop(run);

    let results = scene.results_of(&["--continue"], [edit("a", "1", "2")]);
    assert_eq!(results[0], "Created a (1 line).");
    assert_eq!(scene.host.read("a"), b"2\n");
}

#[test]
fn a_command_that_outlives_a_crash_becomes_a_task() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    scene.model.then(bash("touch started; cat gate"));
    let _run = scene.start_run(FULL);
    scene.host.wait_for_file("started");
    scene.laptop.kill_controller();

    let results =
        scene.results_of(&["--continue"], [together([bash("echo opened >gate"), call("task_wait", json!({}))])]);
    assert_has!(results[0], "Still running", "shell:1");
    assert_has!(results[2], "shell:1 completed", "opened");
}

#[test]
fn after_the_agent_is_replaced_an_interrupted_call_is_unknown_and_not_run_again() {
    let scene = Scene::new();
    scene.model.then(bash("echo ran >>count; sleep 600"));
    let _run = scene.start_run(FULL);
    scene.host.wait_for_file("count");
    scene.laptop.kill_controller();
    scene.host.sh("pkill -9 -x mework-agent");

    assert_has!(scene.results_of(&["--continue"], [])[0], "outcome unknown");
    assert_eq!(scene.host.sh("cat count"), "ran");
    eventually(|| scene.host.processes("sleep 600").len(), 0);
}

#[test]
fn ctrl_c_ends_the_whole_command_and_says_that_it_had_started() {
    let scene = Scene::speaking(Protocol::Anthropic, "");
    let stubborn = "echo partial; (trap '' TERM HUP; touch started; exec sleep 601) & timeout 900 sleep 602";
    scene.model.then(together([write("a", "1"), bash(stubborn), write("b", "2")]));
    let mut terminal = scene.run_in_terminal(FULL);
    scene.host.wait_for_file("started");
    terminal.press("\x03");
    assert_has!(terminal.exits(130), "the turn was stopped");
    eventually(|| scene.host.processes("sleep 60").len(), 0);

    let results = scene.results_of(&["--continue"], []);
    assert_has!(results[1], "Stopped by the user", "may have had effects", "partial");
    assert_has!(results[2], "Not run");
    assert_eq!(scene.host.sh("ls"), "a\nstarted");
}

#[test]
fn calls_that_only_read_run_side_by_side_and_writes_keep_their_order() {
    let scene = Scene::new();
    scene.host.sh("mkfifo one two");
    // The second is let through first, so in order they would wait for ever.
    let _opener = scene.host.start_script("echo 2 >two; echo 1 >one");
    let in_order = together([write("f", "a\n"), edit("f", "a", "b"), bash("cat f; echo c >f"), read("f")]);
    let results = scene.results_of(FULL, [together([bash("cat one"), bash("cat two")]), in_order]);
    assert_eq!([&results[0], &results[1], &results[4], &results[5]], ["1", "2", "b", "1\tc"]);
}

#[test]
fn with_two_hosts_each_call_and_result_names_its_own() {
    let (scene, other) = (Scene::new(), host());
    scene.laptop.add_host("gpu", &other, "");
    scene.host.write("name", "first");
    other.write("name", "second");
    let calls = read("name")
        .and("read", json!({"path": "name", "workspace": 2}))
        .and("write", json!({"path": "made", "content": "", "workspace": 2}));
    scene.model.then(calls.and("ls", json!({"workspace": 3}))).then(say("Done."));
    let run = scene.start_run(&["-w", "gpu:project", "--allow", "write"]).finish().exits(0);

    let request = scene.model.last_request();
    assert_eq!(request.results[..2], ["1\tfirst\n[on SSH: devbox]", "1\tsecond\n[on SSH: gpu]"]);
    assert_has!(request.results[3], "workspace is a number from 1 to 2");
    assert_has!(request.body["messages"][0].to_string(), "2. /home/tester/project on SSH: gpu");
    assert_has!(run.stderr, "read name · SSH: devbox", "write made · SSH: gpu");
    assert_eq!((scene.host.sh("ls"), other.sh("ls")), ("name".into(), "made\nname".into()));

    other.network.go_down();
    let results = scene.results_of(
        &["-c", &scene.latest_conversation()],
        [call("write", json!({"path": "lost", "content": "", "workspace": 2})).and("ls", json!({}))],
    );
    assert_has!(results[4], "SSH: gpu");
    assert_eq!(results[5], "name\n[Complete to depth 1.]\n[on SSH: devbox]");
}

#[test]
fn a_local_folder_works_the_same_and_the_controllers_data_is_out_of_reach() {
    let scene = Scene::new();
    scene.laptop.write("notes.txt", "token of mine\n");
    std::os::unix::fs::symlink(".mework/data", scene.laptop.path("shortcut")).unwrap();
    let grep = call("grep", json!({"pattern": "^.*token", "path": "."}));
    scene
        .model
        .then(together([read("notes.txt"), read("shortcut/controller.json"), grep, bash("echo $MEWORK_CALLER")]))
        .then(say("Done."));
    assert_has!(scene.laptop.mework(&["run", "--security", "full", "look"]).exits(0).stderr, "read notes.txt · Local");

    let results = scene.model.last_request().results;
    assert_has!(results[1], "Mework's own data");
    assert_eq!([&results[0], &results[2], &results[3]], ["1\ttoken of mine", "notes.txt:1:token of mine", "model"]);
}

#[test]
fn json_lines_start_with_the_conversation_and_end_with_the_totals() {
    let scene = Scene::new();
    scene.model.then(bash("make")).then(say("I could not build."));
    let events = scene
        .laptop
        .start(&["run", "-w", PROJECT, "--json", "-"])
        .with_input("build\nit")
        .finish()
        .exits(0)
        .json_lines();
    let (id, last) = (scene.latest_conversation(), events.last().unwrap());
    assert_eq!(events[0]["conversation"], id);
    assert_eq!(last["text"], "I could not build.");
    assert_eq!(last["usage"], json!({"input": 120, "output": 20, "cache_read": 80, "cache_write": 0}));
    assert_eq!(last["usd"], 0.24);
    assert_eq!(
        last["denied"],
        json!([{"tool": "bash", "machine": "SSH: devbox", "summary": "make", "by": "unattended"}])
    );

    assert_has!(scene.laptop.mework(&["conversation", "list"]).ok(), id, "SSH: devbox /home/tester/project", "build…");
    assert_has!(
        scene.laptop.mework(&["conversation", "show", &id[..6]]).ok(),
        "> build\n> it",
        "✗ bash make · SSH: devbox",
        "I could not build."
    );
    let shown = scene.laptop.mework(&["conversation", "show", &id, "--json"]).json();
    assert_eq!((&shown["settings"]["model"], &shown["timeline"][1]["text"]), (&json!("lab/m"), &json!("build\nit")));
    scene.laptop.mework(&["conversation", "delete", &id]).ok();
    assert_has!(scene.laptop.mework(&["run", "-c", &id, "more"]).fails(1), "there is no conversation");
}

#[test]
fn a_limit_cuts_a_turn_short_with_its_calls_answered() {
    for limit in [["--max-rounds", "2"], ["--budget", "0.2"]] {
        let scene = Scene::new();
        scene.model.then(call("ls", json!({}))).then(call("ls", json!({})));
        assert_has!(scene.start_run(&limit).finish().fails(3), limit[0]);
        assert_eq!(scene.model.requests().len(), 2);
        assert_eq!(scene.results_of(&["--continue"], []), ["The folder is empty."; 2]);
    }
}

#[test]
fn a_malformed_call_is_explained_to_the_model() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        let wrong = call("raed", json!({}))
            .and_raw("read", "{path: a")
            .and("read", json!({"file": "a"}))
            .and("grep", json!({"pattern": [7]}));
        let results = scene
            .results_of(&[], [wrong.and_raw("a b<|end|>", "[]").and_raw("ls", "").and("ls", json!({"path": null}))]);
        assert_has!(results[0], "did you mean read?");
        assert_has!(results[1], "read(path, start_line?, end_line?)", "not a JSON object");
        assert_has!(results[2], "unknown field `file`");
        assert_has!(results[3], "pattern: invalid type");
        assert_eq!(results[5..], ["The folder is empty."; 2]);
    }
}

#[test]
fn bad_input_is_named_and_starts_nothing() {
    let scene = Scene::new();
    scene.host.sh("touch file");
    let run = |arguments: &[&str], code| scene.laptop.mework(&[&["run"], arguments].concat()).fails(code);
    assert_has!(run(&["-w", "devbox:~/nope", "x"], 1), "SSH: devbox", "/home/tester/nope does not exist");
    assert_has!(run(&["-w", "devbox:project/file", "x"], 1), "is not a folder");
    assert_has!(run(&["-w", "devbox", "x"], 1), "write devbox: with a colon");
    assert_has!(run(&["-w", "ftp://x/y", "x"], 2), "not a valid address");
    assert_has!(run(&["--model", "lob/m", "x"], 2), "did you mean lab?");
    assert_has!(run(&["--model", "anthropic/any", "x"], 1), "ANTHROPIC_API_KEY is not set");
    assert_has!(run(&["--allow", "edti", "x"], 2), "did you mean edit?");
    assert_has!(run(&["--security", "yolo", "x"], 2), "accept-edits");
    assert_has!(run(&[" "], 2), "say what to do");
    assert_has!(run(&["--model", "lab/unpriced", "--budget", "1", "x"], 2), "needs a price");
    assert_eq!(scene.laptop.mework(&["conversation", "list", "--json"]).json(), json!([]));
    assert!(scene.model.requests().is_empty());
}
