//! One P0 task, from dispatch to its second verdict.

use mework_testkit::{Reply, assert_has, call, eventually, worker::*};
use serde_json::json;

use crate::scene::*;

#[test]
fn a_p0_task_is_confined_waits_at_the_gate_across_a_crash_and_passes_with_its_lessons() {
    let scene = Scene::new();
    let Scene { model, host, laptop } = &scene;
    host.sh(&format!("{REPOSITORY}; touch -d 2020-01-01 tracked"));
    let files = || host.sh("stat -c '%n %a %Y %s' tracked .gitignore; cat tracked; ls -A | grep -v ^_");
    let before = files();
    let job = scene.dispatch("Make it new", &["--from", "ceo", "--priority", "P0"]);

    let socket = host.sh("ls /tmp/mework-*/*/*/socket");
    let python = |code: &str| format!("python3 -c \"import socket; {code}\"");
    let attempts = [
        "echo x >tracked".into(),
        "rm tracked".into(),
        "mv tracked b".into(),
        "sed -i s/o/x/ tracked".into(),
        "chmod 0 tracked".into(),
        "touch tracked".into(),
        python("open('tracked', 'w')"),
        python(&format!("socket.socket(socket.AF_UNIX).connect('{}')", socket.trim())),
        python("socket.socketpair(type=socket.SOCK_DGRAM)"),
        "cat /tmp/mework-*/*/*/lock".to_owned(),
    ];
    model.then(Reply { calls: attempts.iter().flat_map(|command| bash(command).calls).collect(), ..Reply::default() });
    model.then(together([
        bash("git log --format=%s; grep old tracked; ls /proc/self/fd"),
        write("tracked2", "x"),
        write("_plan.md", "x"),
    ]));
    let research = model.wait_for_request(3);
    for refused in &research.results[..10] {
        assert!(refused.contains("Permission denied") || refused.contains("not permitted"), "{refused}");
    }
    assert_eq!(research.results[10], "first\nold\n0\n1\n2\n3");
    research.results[11..].iter().for_each(|refused| assert_has!(refused, "this phase can write only _research.md"));
    assert_eq!(files(), before);
    assert_has!(research.first_from("system"), "meta-research", "Don't design");
    assert!(["ask_user", "verdict", "plan", "create_project_memory"].iter().all(|tool| !research.offers(tool)));

    model.then(finish("research", "tracked says old")).then(finish("plan", "1. Write new.\n"));
    assert_eq!(job.wait(0), "pending_approval plan 1");
    let plan = model.last_request();
    assert_has!(plan.first_from("user"), "Make it new", "tracked says old");
    assert!(!plan.offers("bash") && !plan.holds("git log") && !plan.holds("meta-research"));
    assert_eq!(plan.body["messages"].as_array().unwrap().len(), 2);
    assert_eq!(scene.inbox(&[]), ["pending_approval 1. Write new."]);

    laptop.kill_controller();
    assert_eq!((job.wait(0).as_str(), model.request_count()), ("pending_approval plan 1", 4));
    host.sh("echo '2. Edited before approval.' >>_plan.md");
    job.cli("approve", &[]).ok();
    host.sh("echo '3. Edited after approval.' >>_plan.md");
    assert_has!(model.wait_for_request(5).first_from("user"), "1. Write new.\n2. Edited before approval.\n</artifact>");
    assert!(scene.inbox(&[]).is_empty());

    model.then(together([
        call("bash", json!({"command": "sleep 1001", "run_in_background": true})),
        bash("echo wrong >tracked; nohup sleep 1002 & setsid sleep 1003 & env -i sleep 1004 & (trap '' TERM HUP; exec sleep 1005) &"),
    ]));
    eventually(|| host.processes("sleep 100").iter().filter(|line| line.starts_with("sleep")).count(), 5);
    model.then(together([finish("execute", "I wrote it."), write("late", "x")]));
    let verify = model.wait_for_request(7);
    assert_eq!((host.processes("sleep 100"), scene.jobs().len()), (vec![], 0));
    assert_has!(verify.first_from("user"), "2. Edited before", "I wrote it.", "tracked (changed)");
    assert!(!verify.holds("sleep 100") && !verify.holds("after approval") && !verify.offers("transition"));

    model.then(write("_lessons.md", "It must say new.\n"));
    model.wait_for_request(8);
    host.sh("printf 'Added by hand.\\r\\n' >>_lessons.md");
    model.then(verdict(false, "It says wrong."));
    let again = model.wait_for_request(9);
    let lessons =
        "## ⚠️ Lessons from earlier attempts (_lessons.md)\nIt must say new.\nAdded by hand.\n\nYou are Mework";
    assert!(again.first_from("system").starts_with(lessons), "{}", again.first_from("system"));
    assert_has!(again.first_from("user"), "execute (attempt 2)", "It says wrong.");
    assert!(!again.holds("after approval") && !host.sh("cat _plan.md").contains("after approval"));

    model.then(transition("verify", "_summary.md"));
    assert_has!(model.wait_for_request(10).last_result(), "_summary.md is missing or empty");
    model.then(together([bash("echo new >tracked"), finish("execute", "Mended.")])).then(verdict(true, "It says new."));
    assert_eq!(job.wait(0), "passed verify 2");
    assert_eq!(job.phases(), ["research", "plan", "execute", "verify", "execute", "verify"]);
    assert_eq!(
        (host.sh("git status --porcelain").trim(), scene.inbox(&[])),
        ("M tracked", vec!["passed It says new.".into()])
    );

    let transcript = scene.talk_of(job.show()["runs"][0]["conversation"].as_str().unwrap());
    assert_has!(transcript.cli("show", &[]).ok(), "git log");
    laptop.mework(&["run", "-c", &transcript.id, "more"]).fails_with("takes a message only while it is at work");
    transcript.cli("delete", &[]).fails_with("is a transcript of the task");
    assert_has!(job.cli("delete", &["--yes"]).exits(0).stderr, "in its way: found-2_plan.md.");
    assert_eq!(laptop.api("conversations", json!({})), json!([]));
}
