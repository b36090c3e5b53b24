use mework_testkit::{HostOptions, Reply, Step, assert_has, assert_lacks, call, eventually, say};
use serde_json::{Value, json};

use crate::scene::*;

fn workflow(script: &str) -> Reply {
    call("workflow", json!({"name": "the chores", "script": script}))
}

fn resume(script: &str, run: &str) -> Reply {
    call("workflow", json!({"name": "the chores", "script": script, "resume_run_id": run}))
}

fn and_wait(reply: Reply) -> Reply {
    together([reply, wait_for_tasks()])
}

fn results(scene: &Scene) -> Vec<String> {
    scene.model.requests_of("do it").pop().unwrap().results
}

/// Step NAME notes its name in `log`, runs `more`, and says "NAME done".
fn step(name: &str, more: &str) -> (String, Vec<Reply>) {
    (
        format!("Step {name}"),
        vec![bash(&format!("echo {name} >>log; {more}")), wait_for_tasks(), say(&format!("{name} done"))],
    )
}

const THREE_STEPS: &str = "const one = await agent('Step one'); const two = await agent('Step two'); return [one, two, await agent('Step three')]";

#[test]
fn a_script_fans_out_and_returns_what_its_steps_gave() {
    let scene = Scene::new();
    let script = "phase('Count'); const schema = {type: 'object', properties: {size: {type: 'integer'}}};
        const sizes = await pipeline(args.words, word => agent(`Measure ${word}`, {schema, agent_type: 'explorer'}), (got, word, at) => `${at} ${word} ${got.size}`);
        log(`${sizes.length} counted`);
        return {sizes, both: await parallel([() => agent('Left'), () => agent('Right')]), spent: budget.spent() > 0}";
    let words: Vec<String> = (1..=12).map(|length| "w".repeat(length)).collect();
    scene.model.then(and_wait(call("workflow", json!({"name": "sizes", "script": script, "args": {"words": words}}))));
    scene.model.improvise(|request| match request.first_from("user").strip_prefix("Measure ") {
        Some(word) => call("structured_output", json!({"size": word.len()})).into(),
        None => say(request.first_from("user")).into(),
    });
    scene.start_run(FULL).finish().ok();
    assert_has!(
        results(&scene)[1],
        "workflow:1 completed",
        r#"["0 w 1","1 ww 2","#,
        r#""both":["Left","Right"],"spent":true"#
    );
    let task = scene.latest().view()["tasks"][0].take();
    assert_eq!((&task["progress"], task["steps"].as_array().unwrap().len()), (&json!("12 counted"), 14));
    assert_eq!(task["spent"]["usage"]["output"], 140);
}

#[test]
fn killed_halfway_it_goes_on_without_repeating_a_finished_step() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let lead = ("do it".into(), vec![workflow(THREE_STEPS)]);
    scene.model.cast([lead, step("one", ":"), step("two", "touch halfway; cat gate"), step("three", ":")]);
    scene.start_run(FULL).finish().ok();
    scene.host.wait_for_file("halfway");
    let before = scene.model.requests_of("Step one").len();
    scene.laptop.kill_controller();

    let talk = scene.latest();
    scene.host.sh("echo >gate");
    eventually(|| talk.tasks(), ["workflow:1 completed"]);
    eventually(|| results(&scene).concat().contains(r#"["one done","two done","three done"]"#), true);
    assert_eq!(
        (scene.host.sh("cat log"), scene.model.requests_of("Step one").len()),
        ("one\ntwo\nthree".into(), before)
    );
}

#[test]
fn a_stopped_one_is_resumed_and_a_changed_step_runs_again_with_all_later_ones() {
    let scene = Scene::new();
    let edited = THREE_STEPS.replace("Step two", "Step two, better");
    let lead = vec![
        workflow(THREE_STEPS),
        say("Started."),
        say("It was stopped."),
        and_wait(resume(THREE_STEPS, "workflow:1")),
        and_wait(resume(&edited, "workflow:2")),
    ];
    let two = step("two", "test -e halfway || { touch halfway; sleep 612; }");
    scene.model.cast([("do it".into(), lead), step("one", ":"), two, step("three", ":")]);
    scene.start_run(FULL).finish().ok();
    scene.host.wait_for_file("halfway");
    let talk = scene.latest();
    talk.cli("tasks", &["--stop", "workflow:1"]).ok();
    eventually(|| scene.host.processes("sleep 612").len(), 0);
    eventually(|| scene.model.requests_of("do it").len(), 3);
    assert_has!(results(&scene)[1], "<status>stopped</status>", "resume_run_id workflow:1");
    talk.wait_until_idle();

    scene.laptop.mework(&["run", "-c", &talk.id, "go on"]).ok();
    assert_eq!(talk.tasks(), ["workflow:1 stopped", "workflow:2 completed", "workflow:3 completed"]);
    assert_eq!(scene.host.sh("echo $(cat log)"), "one two two three two three");
}

#[test]
fn a_failed_step_throws_and_only_an_edited_script_is_approved_again() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    let script = "await agent('Step one');\nreturn await agent('Step two')";
    let mut lead =
        [and_wait(workflow(script)), and_wait(resume(script, "workflow:1")), resume("return 1", "workflow:2")]
            .into_iter();
    let mut has_failed = false;
    scene.model.improvise(move |request| match request.first_from("user") {
        "do it" => lead.next().unwrap_or_else(|| say("Done.")).into(),
        "Step two" if !std::mem::replace(&mut has_failed, true) => {
            Step::Error { status: 400, retry_after: None, body: json!({"error": {"message": "bad luck"}}) }
        }
        _ => say("fine").into(),
    });
    talk.send("go");
    assert_has!(talk.wait_for_card(), "Step one", "Step two");
    talk.answer(json!({"decision": "once"}));
    eventually(|| talk.view()["cards"].to_string().contains("return 1"), true);
    assert_has!(results(&scene).concat(), "workflow:1 failed", "step 2 failed", "bad luck", "workflow:2 completed");
    assert_eq!(["Step one", "Step two"].map(|step| scene.model.requests_of(step).len()), [1, 2]);
}

#[test]
fn isolated_steps_work_in_worktrees_on_the_host_which_stay_only_if_they_hold_work() {
    let scene = Scene::on(HostOptions { setup: &format!("cd project; {REPOSITORY}"), ..HostOptions::USUAL });
    let script = "return parallel(['Change it', 'Look at it'].map(job => () => agent(job, {isolation: 'worktree'})))";
    scene.model.cast([
        ("do it", vec![and_wait(workflow(script))]),
        (
            "Change it",
            vec![together([read("tracked"), edit("tracked", "old", "new"), write("../../../project/escaped", "")])],
        ),
        ("Look at it", vec![read("tracked")]),
    ]);
    scene.start_run(&["--security", "accept-edits", "--allow", "workflow"]).finish().ok();
    assert_eq!(scene.host.sh("git status --porcelain; cat tracked ~/.mework/worktrees/*/tracked"), "old\nnew");
    let branch = scene.host.sh("git branch --list 'mework/*' --format '%(refname:short)'");
    assert_eq!(branch.lines().count(), 1);
    assert_has!(results(&scene)[1], "Step 1 left changes", branch, "SSH: devbox");
    assert_lacks!(results(&scene)[1], "Step 2 left");
}

#[test]
fn a_script_that_misbehaves_is_stopped_with_a_message() {
    let scene = Scene::new();
    let cases = [
        ("for (;;) try { while (true); } catch {}", "computed for 5 s"),
        ("while (true) await null", "computed for 5 s"),
        (
            "const all = []; for (;;) all.push('x'.repeat(1e5) + all.length, new Array(1e4).fill(0))",
            "over 64 MiB of memory",
        ),
        ("const down = () => 1 + down(); down()", "stack"),
        ("await new Promise(() => {})", "can never happen"),
        ("throw {code: 3}", r#"{"code":3}"#),
        ("return Date.now()", "no clock"),
        ("return new Date()", "no clock"),
        ("return Math.random()", "no random numbers"),
        ("return import('os')", "could not load module"),
        (
            "return [typeof fetch, typeof require, typeof std, typeof os].join()",
            "undefined,undefined,undefined,undefined",
        ),
        ("\n\nreturn 1 +* 2", "script:3"),
        ("return parallel(new Array(4097))", "at most 4096"),
        ("return agent('x', {agent_type: 'wizard'})", "wizard"),
        ("return agent('x', {model: 'big'})", "unknown field `model`"),
        ("return agent('x', {isolation: 'worktree'})", "not a git repository"),
    ];
    cases.iter().for_each(|(script, _)| _ = scene.model.then(and_wait(workflow(script))));
    for (pair, (script, expected)) in scene.results_of(FULL, []).chunks(2).zip(cases) {
        assert!(pair[1].contains(expected), "{script}: {}", pair[1]);
    }
    assert_eq!(scene.model.request_count(), cases.len() + 1);
    assert_has!(scene.latest().cli("tasks", &[]).ok(), "(the script was stopped: it needs over 64 MiB");
}

#[test]
fn steps_that_are_running_when_the_script_returns_are_cancelled() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let lead = ("do it".into(), vec![and_wait(workflow("agent('Step slow'); return agent('Step quick')"))]);
    scene.model.cast([lead, step("slow", "echo >gate; sleep 613"), step("quick", "cat gate")]);
    scene.start_run(FULL).finish().ok();
    assert_has!(results(&scene)[1], "quick done", "without awaiting 1 step");
    eventually(|| scene.host.processes("sleep 613").len(), 0);
    let steps = scene.latest().view()["tasks"][0]["steps"].take();
    let mut statuses: Vec<&Value> = steps.as_array().unwrap().iter().map(|step| &step["status"]).collect();
    statuses.sort_by_key(|status| status.as_str());
    assert_eq!(statuses, ["completed", "stopped"]);
}
