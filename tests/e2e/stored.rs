//! `tests/stored/VERSION/` has a database that a release made, and what that release showed of it. Neither ever changes.

use std::{
    fs,
    path::{Path, PathBuf},
};

use base64::prelude::*;
use mework_testkit::{HostOptions, Laptop, TestHost, assert_has, call, eventually, pictures, say, worker};
use serde_json::{Map, Value, json};

use crate::scene::*;

const BACKUPS: &str = ".mework/data/backups";
/// The rest of a view depends on the clock, or on the version's own tools.
const LASTING: [&str; 9] = ["title", "timeline", "settings", "usage", "usd", "tasks", "queue", "plan", "composer"];

fn releases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored")
}

/// A database of version 2, which has its images in its rows.
pub fn first_release() -> Vec<u8> {
    fs::read(releases().join("0.1.0/mework.db")).unwrap()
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

/// Every row of the tables that version 2 has.
fn rows_of(file: &Path) -> Vec<String> {
    let database = rusqlite::Connection::open(file).unwrap();
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'image%' ORDER BY name";
    let mut names = database.prepare(sql).unwrap();
    let mut rows = Vec::new();
    for name in names.query_map([], |row| row.get::<_, String>(0)).unwrap() {
        let mut select = database.prepare(&format!("SELECT * FROM {}", name.unwrap())).unwrap();
        rows.extend(select.query_map([], |row| Ok(format!("{row:?}"))).unwrap().map(Result::unwrap));
    }
    rows
}

fn backups(laptop: &Laptop) -> Vec<PathBuf> {
    fs::read_dir(laptop.path(BACKUPS)).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn an_upgrade_backs_up_first_and_moves_every_image_out_of_its_row() {
    let laptop = laptop();
    laptop.write(DATABASE, first_release());
    let [sent, queued, typed, template] = [0, 1, 2, 3]
        .map(|seed| json!([{"media_type": "image/png", "base64": BASE64_STANDARD.encode(pictures::noise(seed))}]));
    let old = database(&laptop);
    let id: String =
        old.query_row("SELECT conversation FROM parts WHERE kind = 'queued'", [], |row| row.get(0)).unwrap();
    for (sql, images) in [
        ("UPDATE entries SET body = json_set(body, '$.images', json(?)) WHERE body ->> 'text' = 'plan it'", &sent),
        ("UPDATE parts SET body = json_set(body, '$.content.images', json(?)) WHERE kind = 'queued'", &queued),
        (
            "INSERT INTO parts SELECT conversation, 'composer', '', json_object('text', 'x', 'images', json(?))
             FROM parts WHERE kind = 'queued'",
            &typed,
        ),
        (
            "UPDATE presets
             SET body = json_set(body, '$.template[#]', json_object('kind', 'user', 'text', 'x', 'images', json(?)))",
            &template,
        ),
    ] {
        assert_eq!(old.execute(sql, [images.to_string()]).unwrap(), 1, "{sql}");
    }
    drop(old);
    let rows = rows_of(&laptop.path(DATABASE));

    let view = laptop.api("conversation", json!({"conversation": id})).to_string();
    assert!([sent, typed].iter().all(|images| view.contains(&images.to_string())));
    assert!(laptop.mework(&["preset", "export", "mine", "--json"]).ok().contains(&template.to_string()));
    laptop.mework(&["shutdown"]).ok();
    assert!(rows.concat().contains("base64"));
    assert!(!rows_of(&laptop.path(DATABASE)).concat().contains("base64"));
    // A view does not show the images of a queued message.
    let sql = "SELECT body ->> '$.content.images[0].reference' FROM parts WHERE kind = 'queued'";
    let reference: String = database(&laptop).query_row(sql, [], |row| row.get(0)).unwrap();
    assert!(laptop.api("image", json!({"reference": reference})) == queued[0]);

    // A database of the old version could not shrink.
    laptop.mework(&["conversation", "delete", &id]).ok();
    assert!(laptop.path(DATABASE).metadata().unwrap().len() < 1_000_000);

    let [backup] = &backups(&laptop)[..] else { panic!("one upgrade makes one backup") };
    assert_has!(backup.display(), "version-2.db");
    assert!(rows_of(backup) == rows);

    // As docs/database.md says to restore it.
    laptop.mework(&["shutdown"]).ok();
    let _ = fs::remove_file(laptop.path(&format!("{DATABASE}-wal")));
    fs::copy(backup, laptop.path(DATABASE)).unwrap();
    assert_has!(laptop.mework(&["conversation", "list"]).ok(), id);
}

#[test]
fn there_is_no_upgrade_until_there_can_be_a_backup() {
    let laptop = laptop();
    let file = laptop.write(DATABASE, first_release());
    let in_the_way = laptop.write(BACKUPS, "");
    assert_has!(laptop.mework(&["conversation", "list"]).fails(1), "is not upgraded", "backups");
    assert_has!(laptop.mework(&["repair", "--yes"]).ok(), "nothing was changed");
    assert_eq!(laptop.mework(&["exec", ".", "--", "echo hello"]).ok(), "hello");
    assert!(fs::read(file).unwrap() == first_release());

    fs::remove_file(in_the_way).unwrap();
    eventually(|| laptop.mework(&["conversation", "list"]).stdout.contains("plan it"), true);
    assert_eq!(backups(&laptop).len(), 1);
}

#[test]
fn an_upgrade_that_runs_out_of_room_gives_it_back() {
    let source = laptop();
    let file = source.write(DATABASE, first_release());
    let noise = |seed| json!({"media_type": "image/png", "base64": BASE64_STANDARD.encode(pictures::noise(seed))});
    let images: Value = (0..4).map(noise).collect();
    let sql = "UPDATE entries SET body = json_set(body, '$.images', json(?)) WHERE body ->> 'text' = 'plan it'";
    assert_eq!(database(&source).execute(sql, [images.to_string()]).unwrap(), 1);
    let size = file.metadata().unwrap().len();

    let mut outcomes = Vec::new();
    for quarters in [9, 10, 11, 12, 13, 14, 16] {
        // A test host plays the laptop, since it can have a small disk.
        let late_setup = format!("mount -t tmpfs -o uid=4242,size={} small /mnt", size * quarters / 4);
        let files = [Path::new(env!("CARGO_BIN_EXE_mework")), &file];
        let laptop = TestHost::with(HostOptions { files: &files, late_setup: &late_setup, ..HostOptions::USUAL });
        laptop.sh("mkdir -p ~/.mework; ln -s /mnt ~/.mework/data; cp /run/host/mework.db /mnt");
        let listed = laptop.sh("/run/host/mework conversation list 2>&1 || true; /run/host/mework shutdown");
        let is_upgraded = listed.contains("plan it");
        if !is_upgraded {
            assert_has!(listed, "can't upgrade", "full");
        }
        assert_eq!(laptop.sh("find /mnt -name 'mework.db-*' -size +64k"), "", "{quarters} quarters");
        outcomes.push(is_upgraded);
    }
    assert!(outcomes.contains(&false) && outcomes.ends_with(&[true]), "{outcomes:?}");
}

#[test]
fn a_crash_at_any_point_of_an_upgrade_loses_nothing() {
    let then: Value = serde_json::from_slice(&fs::read(releases().join("0.1.0/shown.json")).unwrap()).unwrap();
    for commits in 1.. {
        let mut laptop = laptop();
        laptop.write(DATABASE, first_release());
        let counter = laptop.crash_on_demand();
        fs::write(&counter, commits.to_string()).unwrap();
        // The client starts another controller when the first dies.
        laptop.mework(&["rules"]).ok();
        let has_crashed = fs::read_to_string(&counter).unwrap().trim() == "0";
        fs::remove_file(counter).unwrap();
        assert_within(&then, &shown(&laptop), &format!("after {commits} commits"));
        if !has_crashed {
            assert!(commits > 2);
            break;
        }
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
