//! Plan mode.

use mework_testkit::{Protocol, Reply, assert_has, call, say};
use serde_json::json;

use crate::scene::*;

fn plan(content: &str) -> Reply {
    call("plan", json!({"action": "write", "content": content})).and("exit_plan_mode", json!({}))
}

#[test]
fn in_plan_mode_no_file_can_be_written() {
    let scene = Scene::new();
    scene.host.sh(&format!("{REPOSITORY}; echo .env >>.git/info/exclude; echo old | tee .env >untracked.rs"));
    let reads = together([read("tracked"), read(".env"), read("untracked.rs")]);
    let writes = together([
        edit("tracked", "old", "new"),
        write(".env", "new"),
        edit("untracked.rs", "old", "new"),
        write("new.rs", ""),
        write(".git/x", ""),
        write("scratch/a", ""),
    ]);
    let results = scene.results_of(&["--plan", "--security", "full"], [reads, writes]);
    let refusals: Vec<_> = results.iter().filter(|result| result.contains("Plan mode is on, so no file")).collect();
    assert_eq!(refusals.len(), 6, "{results:?}");
    assert_eq!(scene.host.sh("ls; cat tracked .env untracked.rs"), "tracked\nuntracked.rs\nold\nold\nold");
}

#[test]
fn in_plan_mode_the_kernel_lets_a_command_read_and_nothing_more() {
    let scene = Scene::new();
    scene.host.sh(REPOSITORY);
    let state = || scene.host.sh("stat -c '%n %a %Y %s' . * .git/index; cat tracked");
    scene.host.sh("touch -d 2020-01-01 tracked .");
    let (before, agent) = (state(), scene.laptop.mework(&["connect", "devbox", "--json"]).json());
    assert_eq!(agent["confines"], true, "these tests need a kernel with Landlock");
    let writing = [
        "echo x >tracked",
        ": >tracked",
        "rm tracked",
        "mv tracked b",
        "sed -i s/o/x/ tracked",
        "chmod 0 tracked",
        "touch tracked",
    ];
    let reaching =
        ["mkdir ../made".to_owned(), "exec 3<>/dev/tcp/127.0.0.1/1".into(), format!("kill -0 {}", agent["agent_pid"])];
    let attempts = writing.map(str::to_owned).into_iter().chain(reaching).flat_map(|command| bash(&command).calls);
    let reads = bash(
        "git log --format=%s; git status --short; grep -c old tracked 2>/dev/null; echo ok >$TMPDIR/t; cat $TMPDIR/t",
    );

    let results = scene.results_of(
        &["--plan", "--security", "full"],
        [Reply { calls: attempts.collect(), ..Reply::default() }, reads],
    );
    for refused in &results[1..11] {
        assert!(
            refused.starts_with("Exit code") && (refused.contains("denied") || refused.contains("not permitted")),
            "{refused}"
        );
    }
    assert_eq!((&*results[11], state()), ("first\n1\nok", before));
}

#[test]
fn a_confined_zsh_can_use_here_documents() {
    let scene = Scene::appending(Protocol::Chat);
    let talk = scene.talk(&["--plan", "--security", "full"]);
    talk.set(&["tool.zsh=on", "--yes"]).ok();
    let command = "cat <<END\nhere\nEND\ncat <<<string; touch made 2>/dev/null || echo confined";
    let request = talk.turn("look", [call("zsh", json!({"command": command}))]);
    assert_eq!(request.last_result(), "here\nstring\nconfined");
}

#[test]
fn a_confined_command_cannot_read_the_controllers_data() {
    let scene = Scene::new();
    scene.laptop.write("notes", "mine");
    scene.model.then(bash("cat notes .mework/data/controller.json")).then(say("Done."));
    scene.laptop.mework(&["run", "--plan", "--security", "full", "look"]).ok();
    assert_has!(scene.model.last_request().last_result(), "mine", "controller.json: Permission denied");
}

#[test]
fn a_plan_goes_back_with_feedback_and_its_approval_ends_plan_mode_in_the_same_turn() {
    for protocol in Protocol::ALL {
        let scene = Scene::appending(protocol);
        let (talk, first) = (scene.talk(&["--security", "accept-edits"]), scene.model.last_request());
        assert!(!first.offers("plan"));
        scene.model.then(call("exit_plan_mode", json!({}))).then(plan("# Rewrite all")).then(plan("# Add one file"));
        scene.model.then(write("one", "")).then(say("Done."));
        let mut terminal = scene.laptop.in_terminal(&["run", "-c", &talk.id, "--plan", "plan it"]);
        assert_has!(terminal.answer("Approve?", "smaller please\r"), "│ # Rewrite all");
        terminal.wait_for_nth(2, "Approve?");
        terminal.press("y\r");
        terminal.exits(0);

        let request = scene.model.last_request();
        assert_has!(
            request.results.join("\n"),
            "There is no plan to approve",
            "smaller please",
            "approved the plan",
            "Created one"
        );
        let guidance =
            protocol.history(&request.body).iter().find(|item| item.to_string().contains("Plan mode is on."));
        assert_eq!(guidance.unwrap()["role"], ["system", "user", "developer"][protocol as usize]);
        assert!(request.offers("plan") && (protocol == Protocol::Chat || extends(protocol, &first, &request)));
        let view = talk.view();
        assert_eq!(
            [&view["settings"]["plan"], &view["settings"]["security"], &view["plan"]],
            [&json!(false), &json!("accept-edits"), &json!("# Add one file")]
        );
    }
}

#[test]
fn the_plan_switch_acts_at_once_in_the_middle_of_a_turn() {
    let scene = Scene::new();
    let talk = scene.talk(FULL);
    talk.send("go");
    scene.model.wait_for_request(2);
    talk.set(&["plan=on"]).ok();
    scene.model.then(write("early", "")).then(plan("# Steps")).then(write("late", "")).then(say("Done."));
    assert_eq!(talk.wait_for_card()["plan"], "# Steps");
    talk.set(&["plan=off"]).ok();
    talk.wait_until_idle();
    assert_eq!(scene.host.sh("ls"), "late");
}

#[test]
fn with_no_terminal_a_plan_is_saved_and_not_approved() {
    let scene = Scene::new();
    assert_has!(scene.results_of(&["--plan"], [plan("# Steps")])[2], "Plan mode stays on");
    assert_has!(scene.latest().cli("show", &[]).ok(), " · plan · ", "The plan:\n# Steps");
}
