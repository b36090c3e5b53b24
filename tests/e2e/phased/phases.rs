//! What a phase is given, and how it can end.

use mework_testkit::{HostOptions, Protocol, Step, assert_has, call, say, worker::*};
use serde_json::json;

use super::words;
use crate::scene::*;

#[test]
fn a_skill_of_the_same_name_replaces_a_built_in_one_and_the_workspaces_wins() {
    let scene = Scene::new();
    scene.laptop.write(".mework/skills/meta-research/SKILL.md", skill("r", "Global research."));
    scene.laptop.write(".mework/skills/meta-plan/SKILL.md", skill("p", "Global plan."));
    scene.host.write(".mework/skills/meta-plan/SKILL.md", skill("p", "Workspace plan."));
    scene.host.write("_lessons.md", "\u{feff}先跑测试\r\n");
    scene.model.improvise(diligent);
    assert_eq!(scene.dispatch("Go", &["--language", "zh-CN"]).wait(0), "passed verify 1");
    let [research, plan, execute, _] = &scene.model.requests()[..] else { panic!() };
    assert!(research.holds("Global research.") && !research.holds("Don't design"));
    assert!(plan.holds("Workspace plan.") && !plan.holds("Global plan.") && execute.holds("Don't redesign it"));
    assert!(execute.first_from("system").starts_with("## ⚠️ 本地试错防坑经验 (_lessons.md)\n先跑测试\n\n"));
}

#[test]
fn a_model_that_just_stops_is_reminded_twice_and_a_retry_gives_it_another_attempt() {
    for protocol in Protocol::ALL {
        let scene = Scene::speaking(protocol, "");
        scene.model.improvise(|_| say("I think that is all.").into());
        let job = scene.dispatch("Go", &[]);
        assert_eq!((job.wait(1).as_str(), scene.model.request_count()), ("failed research 1", 3));
        assert_has!(scene.model.last_request().results[1], "You stopped without ending the phase", "_research.md");
        assert_has!(scene.inbox(&[])[0], "also after 2 reminders");

        scene.model.improvise(diligent);
        job.cli("retry", &[]).ok();
        assert_eq!(job.wait(0), "passed verify 2");
        job.cli("retry", &[]).fails_with("only a failed or cancelled task");
    }
}

#[test]
fn failed_verdicts_leave_lessons_and_use_up_the_retries() {
    let scene = Scene::new();
    let mut verdicts = 0;
    scene.model.improvise(move |request| match request.phase() {
        "verify" => verdict(false, &format!("Fault {}.", (verdicts += 1, verdicts).1)).into(),
        _ => diligent(request),
    });
    let job = scene.dispatch("Go", &["--max-retries", "1"]);
    assert_eq!(job.wait(1), "failed verify 2");
    assert_eq!(scene.host.read("_lessons.md"), b"### Go, attempt 1\nFault 1.\n\n### Go, attempt 2\nFault 2.\n");
    assert_eq!(scene.inbox(&[]), ["failed attempt 2 failed its verdict: Fault 2."]);
    scene.host.sh("echo 'By PowerShell.' | iconv -t utf-16 >_lessons.md");
    job.cli("retry", &[]).ok();
    assert_eq!(job.wait(1), "failed verify 3");
    assert!(scene.model.last_request().holds("By PowerShell."));
    assert_has!(words(&job.show(), &["reason", "warnings"]), "Fault 3.", "no lesson could be added");
}

#[test]
fn a_verify_phase_that_changed_the_work_cannot_pass_but_one_that_left_a_log_can() {
    let scene = Scene::new();
    scene.host.sh(&format!("{REPOSITORY}; echo 1 >test.log"));
    let commit = "git -c user.name=t -c user.email=t@t commit -qam hidden";
    let cases = [
        ("echo x >>tracked".to_owned(), Some("tracked")),
        (format!("echo y >>tracked; {commit}"), Some("tracked")),
        ("echo x >>made".into(), Some("made")),
        ("echo x >>test.log; touch tracked other".into(), None),
    ];
    for (command, changed) in cases {
        scene.host.sh("rm -f made");
        scene.model.then(finish("research", "r")).then(finish("plan", "p"));
        scene.model.then(together([write("made", "new"), finish("execute", "s")]));
        scene.model.then(together([bash(&command), verdict(true, "Fine.")]));
        let job = scene.dispatch("Go", &["--max-retries", "0"]);
        job.wait(changed.is_some().into());
        changed
            .iter()
            .for_each(|file| assert_has!(words(&job.show(), &["reason"]), &format!("Verify changed {file}, so")));
    }
}

#[test]
fn a_script_can_end_each_phase_in_the_models_place() {
    let scene = Scene::new();
    scene.model.improvise(|_| hold());
    let job = scene.dispatch("Go", &[]);
    for (phase, artifact, flag) in [
        ("plan", "_research.md", "--agentId"),
        ("execute", "_plan.md", "--agent-id"),
        ("verify", "_summary.md", "--agentId"),
    ] {
        scene.host.write(artifact, "By a script.");
        scene.task_cli(&["transition", flag, "w", "--phase", phase, "--artifact", artifact]).ok();
        assert_eq!(job.position(), format!("running {phase} 1"));
    }
    job.cli("verdict", &["--pass", "--report", "Seen."]).ok();
    assert_eq!(job.cli("show", &["--artifact", "report"]).ok().trim(), "Seen.");
}

#[test]
fn a_plan_that_is_sent_back_is_made_again_and_approval_is_bound_to_the_text_that_was_read() {
    let scene = Scene::new();
    scene.model.then(finish("research", "Facts.")).then(finish("plan", "Drop the table."));
    let job = scene.dispatch("Go", &["--priority", "p0"]);
    job.wait(0);
    scene.model.then(finish("plan", "Keep the table."));
    job.cli("reject", &["--feedback", "Lose no data."]).ok();
    assert_eq!(job.wait(0), "pending_approval plan 1");
    assert_has!(scene.model.last_request().first_from("user"), "Facts.", "Drop the table.", "Lose no data.");

    let digest = words(&job.show(), &["plan_digest"]);
    scene.host.write("_plan.md", "Drop it after all.");
    assert_has!(scene.laptop.mework(&["inbox"]).exits(0).stderr, &format!("approve {} --digest {digest}", job.id));
    scene.laptop.mework(&["inbox", "--worker", "typo", "--clear"]).fails_with("there is no worker");
    job.cli("approve", &["--digest", &digest]).fails_with("_plan.md has changed since you read it");
    assert_has!(job.cli("show", &[]).ok(), "Drop it after all.");
    job.cli("approve", &["--digest", &words(&job.show(), &["plan_digest"])]).ok();
}

#[test]
fn only_a_mandatory_confirmation_or_a_lowered_level_raises_a_card() {
    let scene = Scene::new();
    for (options, risky) in [(&[][..], "rm -rf ~"), (&["--security", "accept-edits"], "touch a")] {
        scene.model.then(finish("research", "r")).then(finish("plan", "p")).then(bash(risky));
        let job = scene.dispatch("Go", options);
        assert_eq!(job.wait(0), "running execute 1");
        assert_has!(job.waits_for("card"), "mework chat -c");
        scene.model.then(finish("execute", "s")).then(verdict(true, "ok"));
        scene.laptop.kill_controller();
        scene.talk_of(words(&job.show(), &["conversation"])).answer(json!({"decision": "deny"}));
        assert_eq!(job.wait(0), "passed verify 1");
    }
}

#[test]
fn where_the_host_cannot_confine_research_has_no_shell_and_the_task_says_why() {
    let scene = Scene::lacking("landlock namespaces", HostOptions::USUAL);
    scene.model.then(bash("touch made")).improvise(diligent);
    let job = scene.dispatch("Go", &[]);
    assert_eq!(job.wait(0), "passed verify 1");
    let requests = scene.model.requests();
    assert_has!(requests[1].last_result(), "there is no tool \"bash\"");
    assert!(requests[3].offers("bash"));
    assert_has!(job.show()["warnings"].to_string(), "research has no shell, since SSH: devbox can't confine");
}

#[test]
fn a_phase_goes_on_after_a_handoff_and_a_provider_that_fails_for_good_fails_the_task() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "context_window = 100000\n");
    let note = json!({"name": "n", "content": "c", "description": "d"});
    scene.model.then(read("a").counting(90_000)).then(call("create_handoff_note", note).and("handoff", json!({})));
    scene.model.then(together([write("other", "x"), finish("research", "r")]));
    scene.model.then(Step::Error {
        status: 400,
        retry_after: None,
        body: json!({"error": {"message": "no such model"}}),
    });
    let job = scene.dispatch("Go", &[]);
    assert_eq!(job.wait(1), "failed plan 1");
    assert_has!(words(&job.show(), &["reason"]), "no such model");
    assert_has!(scene.model.requests()[2].body.to_string(), "meta-research", "taking over");
    assert_eq!(scene.host.sh("ls").trim(), "_research.md");
}
