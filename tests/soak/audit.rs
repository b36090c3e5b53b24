//! What must hold at the end.

use std::{collections::BTreeMap, fs};

use mework_testkit::{Running, eventually, run};
use serde_json::{Value, json};

use crate::{World, model::LINES_OF_A_FILE};

/// The second half of the samples may be this much above the first. Allocators and caches need some room.
const TOLERATED_GROWTH: f64 = 1.25;

/// The megabytes that the controller and the daemon have allocated.
pub fn memory(world: &World) -> [f64; 2] {
    let controller = fs::read_to_string(format!("/proc/{}/status", world.laptop.endpoint().unwrap()["pid"])).unwrap();
    [controller, world.host.sh("cat /proc/$(pgrep -of 'mework-agent [d]aemon')/status")].map(|status| {
        let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        field.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    })
}

pub fn everything(world: &World, memory: &[[f64; 2]]) {
    let list = |command| world.laptop.api(command, json!({})).as_array().unwrap().clone();
    each_has_one_owner(world);
    let views: Vec<Value> = list("conversations")
        .iter()
        .map(|record| world.laptop.api("conversation", json!({"conversation": record["id"]})))
        .collect();
    no_message_is_lost(world, &views);
    no_effect_is_doubled(world, &views);
    no_phase_is_skipped_or_repeated(world);
    memory_is_flat(memory);
    no_process_is_left(world);
    no_file_is_damaged(world);
}

/// It brings everything back, which fails for what is in both places, and leaves the host with nothing.
fn each_has_one_owner(world: &World) {
    let laptop = &world.laptop;
    let there = |command| laptop.api(command, json!({"on": "devbox"})).as_array().unwrap().clone();
    for task in there("phased_tasks") {
        eventually(|| laptop.try_api("move_task", json!({"id": task["id"], "to": "local"})).err(), None);
    }
    for record in there("conversations") {
        eventually(
            || laptop.try_api("move_conversation", json!({"conversation": record["id"], "to": "local"})).err(),
            None,
        );
    }
    eventually(|| there("conversations").len() + there("phased_tasks").len(), 0);
    eventually(
        || laptop.api("conversations", json!({})).as_array().unwrap().iter().any(|it| it["open_turn"] == "running"),
        false,
    );
    laptop.mework(&["--on", "devbox", "shutdown"]).ok();
    println!("After {} moves, each conversation and task is in one place.", world.promises.lock().unwrap().moves);
}

fn items<'a>(views: &'a [Value], list: &'a str) -> impl Iterator<Item = &'a Value> {
    views.iter().flat_map(move |view| view[list].as_array().unwrap())
}

/// Nothing is there twice, and all that was promised is there.
fn assert_once<'a>(found: impl Iterator<Item = &'a str>, promised: impl Iterator<Item = &'a str>) -> usize {
    let mut counts = BTreeMap::<&str, usize>::new();
    found.for_each(|word| *counts.entry(word).or_default() += 1);
    assert_eq!(counts.iter().find(|(_, count)| **count > 1), None, "it is there more than once");
    promised.inspect(|word| assert!(counts.contains_key(word), "{word} was acknowledged, and is lost")).count()
}

fn no_message_is_lost(world: &World, views: &[Value]) {
    let texts = items(views, "timeline").chain(items(views, "queue")).filter_map(|item| item["text"].as_str());
    let promises = world.promises.lock().unwrap();
    let count =
        assert_once(texts.filter(|text| text.starts_with("message-")), promises.messages.iter().map(String::as_str));
    println!("{count} acknowledged messages are each there once, and {} copies arrived whole.", promises.copies);
}

fn no_effect_is_doubled(world: &World, views: &[Value]) {
    let (log, promises) = (world.host.sh("cat /tmp/effects"), world.promises.lock().unwrap());
    let commands =
        || items(views, "timeline").filter(|entry| entry["call"]["name"] == "bash" && entry["result"].is_object());
    let effect = |entry: &Value| entry["summary"].as_str().unwrap().split(' ').nth(1).unwrap().to_owned();
    let (failed, done): (Vec<_>, Vec<_>) = commands().partition(|entry| entry["result"]["is_error"] == true);
    let done: Vec<String> = done
        .into_iter()
        .filter(|entry| !entry["result"]["text"].to_string().contains("task shell:"))
        .map(effect)
        .collect();
    let count = assert_once(log.lines(), done.iter().chain(&promises.typed).map(String::as_str));
    for entry in failed.into_iter().filter(|entry| entry["result"]["text"].as_str().unwrap().starts_with("Not run")) {
        assert!(log.lines().all(|line| line != effect(entry)), "this is said not to have run, and has: {entry}");
    }
    println!("None of {} commands ran twice, and the {count} that were acknowledged ran.", log.lines().count());
}

fn no_phase_is_skipped_or_repeated(world: &World) {
    let (promises, mut passed) = (world.promises.lock().unwrap(), 0);
    for id in &promises.tasks {
        let task = world.laptop.api("phased_task", json!({"id": id}));
        let phases: Vec<_> =
            task["runs"].as_array().unwrap().iter().map(|run| run["phase"].as_str().unwrap()).collect();
        assert!(["research", "plan", "execute", "verify"].starts_with(&phases), "{task}");
        assert!(task["state"] == "failed" || phases.len() == 4, "{task}");
        passed += usize::from(task["state"] == "passed");
    }
    println!(
        "Of {} tasks, {passed} passed and the rest failed with a reason. None skipped or repeated a phase.",
        promises.tasks.len()
    );
}

fn memory_is_flat(samples: &[[f64; 2]]) {
    let (earlier, later) = samples.split_at(samples.len() / 2);
    if earlier.len() < 5 {
        return println!("Memory is not judged, since that takes 400 faults.");
    }
    for (at, name) in ["controller", "daemon"].into_iter().enumerate() {
        let [earlier, later] =
            [earlier, later].map(|half| half.iter().map(|sample| sample[at]).sum::<f64>() / half.len() as f64);
        println!("The {name} had {earlier:.1} MB, and then {later:.1} MB.");
        assert!(later <= earlier * TOLERATED_GROWTH, "{samples:.1?}");
    }
}

fn no_process_is_left(world: &World) {
    let on_the_host = || {
        let names = world.host.processes("").into_iter().filter(|line| !line.starts_with("sshd: "));
        let mut names: Vec<_> = names
            .map(|line| line.split_once("mework-agent ").map_or(line.clone(), |(_, rest)| rest[..5].into()))
            .collect();
        names.sort();
        names
    };
    eventually(on_the_host, ["daemo", "relay"]);
    let own = [
        "--ns",
        &std::process::id().to_string(),
        "--nslist",
        "mnt",
        "-cf",
        "mework(-agent)? (controller|relay|daemon)",
    ];
    eventually(|| Running::start(world.laptop.command("pgrep").args(own)).finish().stdout, "1\n");
    println!("Only the controller is left, and on the host one daemon and one relay.");
}

fn no_file_is_damaged(world: &World) {
    let file = world.host.sh("uniq -c talk/whole");
    assert!(
        matches!(file.split_whitespace().collect::<Vec<_>>()[..], [count, _] if count == LINES_OF_A_FILE.to_string()),
        "{file}"
    );
    assert_eq!(world.host.sh("for name in talk task; do git -C $name fsck 2>&1 | grep -v ^notice || :; done"), "");

    world.laptop.mework(&["shutdown"]).ok();
    let check = "import sqlite3; print(*sqlite3.connect('.mework/data/mework.db').execute('PRAGMA integrity_check').fetchone())";
    assert_eq!(run(world.laptop.command("python3").args(["-c", check])), "ok");
    let bills = fs::read_to_string(world.laptop.path(".mework/data/logs/billing.log")).unwrap();
    for (number, line) in (1..).zip(bills.lines()) {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["number"], number);
    }
    println!("The files, the database and the billing log are whole.");
    assert_eq!(
        world.host.sh("find . -name .git -prune -o -name '.*' ! -name . -print"),
        "",
        "temporary files are left"
    );
    run(world.laptop.command("umount").args(["--lazy", ".mework"]));
}
