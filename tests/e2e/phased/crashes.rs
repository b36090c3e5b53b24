//! The controller is killed after each commit between a model's wish to end a phase and the next phase's first request.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use mework_testkit::{Reply, eventually, worker::*};

use super::words;
use crate::scene::*;

fn crash_at_each_step(ending: &'static str, reply: Reply, expected: &[&str]) {
    let mut scene = Scene::new();
    let counter = scene.laptop.crash_on_demand();
    let commits_left = || fs::read_to_string(&counter).ok().and_then(|left| left.trim().parse::<u32>().ok());
    for commits in 1.. {
        let (is_next, saw_next) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
        let (mut armed, reply, seen, counter) = (false, reply.clone(), saw_next.clone(), counter.clone());
        let (dispatched, after_dispatch) = std::sync::mpsc::channel();
        scene.model.improvise(move |request| match request.phase() {
            phase if phase == ending => {
                if !std::mem::replace(&mut armed, true) {
                    // Or the crash could end the command that dispatches.
                    after_dispatch.recv().unwrap();
                    fs::write(&counter, commits.to_string()).unwrap();
                }
                is_next.store(true, SeqCst);
                reply.clone().into()
            }
            _ if is_next.load(SeqCst) => (seen.store(true, SeqCst), hold()).1,
            _ => diligent(request),
        });
        let job = scene.dispatch(&format!("Task {commits}"), &[]);
        dispatched.send(()).unwrap();
        eventually(|| commits_left() == Some(0) || saw_next.load(SeqCst), true);
        let has_crashed = commits_left() == Some(0);
        fs::remove_file(scene.laptop.path("commits-left")).unwrap();
        // Any command starts the next controller. One that finds the old one dying fails.
        eventually(|| job.cli("show", &[]).code, Some(0));
        eventually(|| saw_next.load(SeqCst), true);

        assert_eq!(job.phases(), expected, "after commit {commits}");
        let own = |kind| scene.bills(kind).into_iter().filter(|bill| bill["task"] == job.id);
        assert_eq!(
            Vec::from_iter(own("transition").map(|bill| words(&bill, &["phase"]))),
            expected[..expected.len() - 1]
        );
        let replies_in = |run: &serde_json::Value| {
            let timeline = scene.talk_of(words(run, &["conversation"])).view()["timeline"].take();
            let calls = timeline.as_array().unwrap().iter().filter(|entry| entry["kind"] == "tool_call");
            assert!(calls.clone().all(|call| call["result"].is_object()), "after commit {commits}: {timeline}");
            calls.filter(|call| call["id"] == call["group"]).count()
        };
        let replies: usize = job.show()["runs"].as_array().unwrap().iter().map(replies_in).sum();
        assert_eq!(own("reply").filter(|bill| bill["usd"].is_number()).count(), replies, "after commit {commits}");
        let lessons =
            scene.host.sh(&format!("grep -c 'Task {commits},' _lessons.md 2>/dev/null || :; rm -f _lessons.md"));
        assert_eq!(lessons.trim(), if ending == "verify" { "1" } else { "" });
        job.cli("cancel", &[]).ok();
        if !has_crashed {
            return assert!(commits > 6, "the transition took only {commits} commits");
        }
    }
}

#[test]
fn a_transition_is_neither_repeated_nor_skipped_nor_billed_twice() {
    crash_at_each_step("research", finish("research", "Facts."), &["research", "plan"]);
}

#[test]
fn a_failed_verdict_starts_one_new_attempt_with_one_lesson() {
    crash_at_each_step("verify", verdict(false, "Wrong."), &["research", "plan", "execute", "verify", "execute"]);
}
