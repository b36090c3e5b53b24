//! `tests/stored/VERSION/` has a database that a release made, and what that release showed of it. Neither ever changes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mework_testkit::{HostOptions, Laptop, assert_has, call, eventually, say, worker};
use serde_json::{Map, Value, json};

use crate::scene::*;

const DATABASE: &str = ".mework/data/mework.db";
/// The rest of a view depends on the clock, or on the version's own tools.
const LASTING: [&str; 9] = ["title", "timeline", "settings", "usage", "usd", "tasks", "queue", "plan", "composer"];

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored")
}

#[test]
fn what_any_release_stored_opens_whole_and_can_be_gone_on_with() {
    let own = releases().join(env!("CARGO_PKG_VERSION"));
    if !own.exists() {
        record(&own);
        panic!("{} was missing, and has been made; commit it", own.display());
    }
    for release in fs::read_dir(releases()).unwrap().map(|entry| entry.unwrap().path()) {
        let scene = Scene::new();
        scene.laptop.write(DATABASE, fs::read(release.join("mework.db")).unwrap());
        let then: Value = serde_json::from_slice(&fs::read(release.join("shown.json")).unwrap()).unwrap();
        assert_within(&then, &shown(&scene.laptop), &release.display().to_string());

        let (id, _) =
            then["conversations"].as_object().unwrap().iter().find(|(_, view)| view["title"] == "do it").unwrap();
        scene.model.then(say("I remember."));
        assert_has!(scene.laptop.mework(&["run", "-c", id, "go on"]).ok(), "I remember.");
        assert!(
            ["néw", "The scout is back.", "data:image/png"]
                .iter()
                .all(|phrase| scene.model.requests()[0].holds(phrase))
        );
    }
}

/// A later version may show more.
fn assert_within(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(fields), _) => {
            fields.iter().for_each(|(name, then)| assert_within(then, &now[name], &format!("{place}.{name}")))
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            (0..then.len()).for_each(|at| assert_within(&then[at], &now[at], &format!("{place}[{at}]")))
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

fn shown(laptop: &Laptop) -> Value {
    let list = |command| laptop.api(command, json!({}));
    let id_of = |item: &Value| item["id"].as_str().unwrap().to_owned();
    let mut ids: Vec<String> = list("conversations").as_array().unwrap().iter().map(id_of).collect();
    let mut conversations = Map::new();
    while let Some(id) = ids.pop() {
        let view = laptop.api("conversation", json!({"conversation": id}));
        let tasks = view["tasks"].as_array().unwrap().iter();
        let subagents = tasks.flat_map(|task| task["steps"].as_array().unwrap().iter().chain([task]));
        ids.extend(subagents.filter_map(|one| one["conversation"].as_str()).map(str::to_owned));
        conversations.insert(id, LASTING.map(|name| (name, view[name].clone())).into_iter().collect());
    }
    let tasks: Vec<_> = list("phased_tasks")
        .as_array()
        .unwrap()
        .iter()
        .map(|task| laptop.api("phased_task", json!({"id": task["id"]})))
        .collect();
    json!({
        "conversations": conversations,
        "tasks": tasks,
        "preset": laptop.api("preset", json!({"preset": "mine"})),
        "rules": laptop.mework(&["rules", "--json"]).json(),
        "inbox": laptop.mework(&["inbox", "--json"]).json(),
    })
}

/// Uses every kind of thing that is stored.
fn record(release: &Path) {
    let scene = Scene::on(HostOptions { setup: &format!("cd project; {REPOSITORY}"), ..HostOptions::USUAL });
    let mut picture = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(2, 2).write_to(&mut picture, image::ImageFormat::Png).unwrap();
    scene.host.write("dot.png", picture.into_inner());
    scene.laptop.mework(&["preset", "add", "mine", "tool.grep=off"]).ok();
    let delegating = [
        call("agent_spawn", json!({"name": "scout", "prompt": "Job scout.", "agent_type": "explorer"})),
        call("workflow", json!({"name": "chores", "script": "return agent('Step one')"})),
        call("bash", json!({"command": "echo later", "run_in_background": true})),
        call("fork", json!({"prompt": "Fix the typo."})),
        wait_for_tasks(),
    ];
    let working = together([read("dot.png"), read("tracked"), edit("tracked", "old", "néw"), bash("false")])
        .thinking("Let me see.");
    let lead = vec![working, together(delegating), say("The scout is back.")];
    scene.model.cast([("do it", lead), ("Job scout.", vec![read("tracked")])]);
    scene.start_run(&["--preset", "mine", "--security", "full", "--deny", "bash:git push"]).finish().ok();

    let planning = scene.talk_of(scene.laptop.api("open", json!({"workspaces": [PROJECT]}))["id"].as_str().unwrap());
    planning.set(&["plan=on"]).ok();
    scene.model.then(together([call("plan", json!({"action": "write", "content": "1. Think."})), questions()]));
    planning.send("plan it");
    planning.wait_for_card();
    planning.cli("stop", &[]).ok();
    scene.model.then(worker::hold());
    planning.send("think more");
    planning.send("a queued message");
    eventually(|| scene.model.last_request().holds("think more"), true);
    planning.cli("stop", &[]).ok();

    scene.model.improvise(worker::diligent);
    let task = scene.laptop.mework(&["task", "dispatch", "--to", "w", "-w", PROJECT, "--task", "Tidy up"]).ok();
    scene.laptop.mework(&["task", "wait", task.trim()]).ok();

    scene.laptop.mework(&["shutdown"]).ok();
    let then = shown(&scene.laptop);
    scene.laptop.mework(&["shutdown"]).ok();
    fs::create_dir_all(release).unwrap();
    fs::write(release.join("shown.json"), format!("{then}\n")).unwrap();
    fs::copy(scene.laptop.path(DATABASE), release.join("mework.db")).unwrap();
}
