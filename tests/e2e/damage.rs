//! A database that is cut short, overwritten, or has one bad row.

use std::fs;

use mework_testkit::{Laptop, assert_has, assert_lacks, eventually, pictures, say};
use rusqlite::config::DbConfig;
use serde_json::{Value, json};

use crate::{scene::*, stored::first_release};

const PAGE_BYTES: usize = 4096;

fn listed(laptop: &Laptop) -> Vec<String> {
    let records = laptop.mework(&["conversation", "list", "--json"]).json();
    records.as_array().unwrap().iter().map(|record| record["id"].as_str().unwrap().into()).collect()
}

/// Changes the file while no controller has it open.
#[track_caller]
fn spoil(laptop: &Laptop, sql: &str) {
    laptop.mework(&["shutdown"]).ok();
    let database = database(laptop);
    database.pragma_update(None, "foreign_keys", false).unwrap();
    assert!(database.execute(sql, []).unwrap() > 0, "{sql}");
}

/// The bytes of a file in the folder that `mework repair` names.
fn kept(report: &str, name: &str) -> Vec<u8> {
    let folder = report.lines().find_map(|line| line.strip_prefix("The damaged one is kept in ")).unwrap();
    fs::read(format!("{folder}/{name}")).unwrap()
}

#[track_caller]
fn assert_whole(laptop: &Laptop) {
    assert_has!(laptop.mework(&["doctor"]).ok(), "✓ database");
}

#[test]
fn host_commands_work_without_a_database_and_the_others_say_how_to_recover() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    scene.talk(&[]);
    laptop.mework(&["shutdown"]).ok();
    let whole = fs::read(laptop.path(DATABASE)).unwrap();
    let halved = &whole[..whole.len() / 2];
    for damaged in [halved, &whole[..100], &[], &[b'x'; 3 * PAGE_BYTES]] {
        laptop.mework(&["shutdown"]).ok();
        let _ = fs::remove_file(laptop.path(&format!("{DATABASE}-wal")));
        let file = laptop.write(DATABASE, damaged);
        let advice = [format!("{} is damaged", file.display()), "Run `mework repair`".into()];

        let ran = scene.exec("echo hello | tee greeting").exits(0);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("hello\n", ""));
        assert_has!(scene.tool("read", json!({"path": "greeting"})).ok(), "hello");
        laptop.mework(&["cp", "devbox:~/project/greeting", "copy"]).ok();
        assert_eq!(fs::read(laptop.path("copy")).unwrap(), b"hello\n");
        assert_has!(laptop.mework(&["hosts"]).ok(), "devbox");
        assert_has!(laptop.mework(&["provider", "list"]).ok(), "lab");
        assert_has!(laptop.mework(&["jobs"]).exits(0).stderr, "only connected machines", advice[1]);
        laptop.mework(&["disconnect", "devbox"]).ok();
        laptop.mework(&["connect", "devbox"]).ok();
        assert_has!(laptop.mework(&["doctor"]).fails(1), "✓ model", "✗ database", advice[0], advice[1]);
        let checks = laptop.mework(&["doctor", "devbox"]).fails(1);
        assert_eq!(checks.matches('✗').count(), 1, "{checks}");
        assert_has!(laptop.mework(&["conversation", "list"]).fails(1), advice[0], advice[1]);
        assert_has!(scene.start_run(&[]).finish().fails(1), advice[0], advice[1]);
        assert!(fs::read(&file).unwrap() == damaged);

        let report = laptop.mework(&["repair", "--yes"]).ok();
        assert_has!(report, "is left out");
        assert!(kept(&report, "mework.db") == damaged);
        assert_whole(laptop);
        scene.talk(&[]);
    }
}

#[test]
fn a_repair_saves_what_lies_before_a_cut_and_around_an_overwritten_page() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    let early = scene.talk(&[]);
    let late = scene.talk(&[]);
    for number in 0..40 {
        let text = format!("entry {number}. {}", "word ".repeat(600));
        late.api("edit", json!({"action": "insert", "message": {"kind": "user", "text": text}}));
    }
    let timeline = early.view()["timeline"].take();
    laptop.mework(&["shutdown"]).ok();
    let whole = fs::read(laptop.path(DATABASE)).unwrap();
    let page = whole.chunks(PAGE_BYTES).position(|page| String::from_utf8_lossy(page).contains("entry 20.")).unwrap();
    let mut overwritten = whole.clone();
    overwritten[page * PAGE_BYTES..][..PAGE_BYTES].fill(0xAA);

    for (damaged, has_the_last) in [(&whole[..page * PAGE_BYTES + 100], false), (&overwritten, true)] {
        laptop.mework(&["shutdown"]).ok();
        let _ = fs::remove_file(laptop.path(&format!("{DATABASE}-wal")));
        laptop.write(DATABASE, damaged);
        assert_has!(late.cli("show", &[]).fails(1), "mework repair");
        assert_has!(laptop.mework(&["doctor"]).fails(1), "is damaged", "mework repair");
        assert_has!(laptop.mework(&["repair", "--yes"]).ok(), "2 conversations", "rows of the table entries");
        assert_whole(laptop);
        assert_eq!(early.view()["timeline"], timeline);
        let request = late.turn("go on", []);
        assert!(request.holds("entry 19.") && !request.holds("entry 20."));
        assert_eq!(request.holds("entry 39."), has_the_last);
    }
}

#[test]
fn a_repair_reads_a_table_whose_definition_is_damaged_and_names_one_that_is_gone() {
    let laptop = laptop();
    laptop.write(DATABASE, first_release());
    let conversations = listed(&laptop);
    let spoil_schema = |sql: &str| {
        laptop.mework(&["shutdown"]).ok();
        database(&laptop).execute_batch(&format!("PRAGMA writable_schema = ON; {sql}")).unwrap();
        assert_has!(laptop.mework(&["doctor"]).fails(1), "✗ database", "mework repair");
    };
    for change in ["sql = replace(sql, 'KEY', 'KAY')", "sql = replace(sql, 'body', 'bodx')", "name = 'conversatians'"] {
        spoil_schema(&format!("UPDATE sqlite_schema SET {change} WHERE name = 'conversations'"));
        assert_lacks!(laptop.mework(&["repair", "--yes"]).ok(), "left out");
        assert_eq!(listed(&laptop), conversations);
    }
    spoil_schema("DELETE FROM sqlite_schema WHERE tbl_name = 'rules'");
    assert_has!(laptop.mework(&["repair", "--yes"]).ok(), "the whole table rules");
    assert_eq!(listed(&laptop), conversations);
}

#[test]
fn a_repair_writes_down_the_entries_of_a_conversation_that_it_leaves_out() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    spoil(&scene.laptop, "UPDATE conversations SET body = 'junk'");
    let report = scene.laptop.mework(&["repair"]).ok();
    assert_has!(report, "0 conversations", format!("the conversation {}", talk.id));
    let left_out = String::from_utf8(kept(&report, "left-out.txt")).unwrap();
    assert_has!(left_out, format!("entries\t{}\t1\t", talk.id), "do it", "Done.", "junk");
}

#[test]
fn a_conversation_with_a_bad_row_is_named_spares_the_others_and_can_be_deleted() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    let good = scene.talk(&[]);
    for sql in [
        "UPDATE conversations SET body = '{\"id\":' WHERE id = 'ID'",
        "UPDATE conversations SET body = json_set(body, '$.settings', 7) WHERE id = 'ID'",
        "UPDATE conversations SET body = replace(body, 'do it', CAST(x'ff' AS TEXT)) WHERE id = 'ID'",
        "UPDATE entries SET body = 'junk' WHERE conversation = 'ID' AND position = 1",
        "DELETE FROM entries WHERE conversation = 'ID' AND position = 1",
        "UPDATE parts SET body = '[' WHERE conversation = 'ID'",
    ] {
        let bad = scene.talk(&[]);
        let advice = format!("`mework conversation delete {}`", bad.id);
        spoil(laptop, &sql.replace("ID", &bad.id));

        let list = laptop.mework(&["conversation", "list"]).exits(0);
        assert_has!(list.stdout, good.id);
        assert!(list.stdout.contains(&bad.id) != list.stderr.contains(&advice), "{sql}: {}", list.stderr);
        assert_has!(bad.cli("show", &[]).fails(1), "can't be read", "mework repair", advice);
        assert_has!(laptop.mework(&["doctor"]).fails(1), "✗ database", advice);
        assert_has!(laptop.api("search", json!({"text": "Done."})), good.id);
        good.turn("go on", []);

        bad.cli("delete", &[]).ok();
        assert_eq!(listed(laptop), [good.id.as_str()]);
        assert_whole(laptop);
    }
}

#[test]
fn one_bad_row_of_any_table_breaks_no_list_and_a_repair_leaves_only_it_out() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    laptop.write(DATABASE, first_release());
    let conversations = listed(laptop);
    laptop.mework(&["shutdown"]).ok();
    let whole = fs::read(laptop.path(DATABASE)).unwrap();
    let lists =
        ["conversation list", "project list", "preset list", "rules", "jobs", "task list", "worker list", "inbox"];
    for (table, loss) in [
        ("projects", "the project"),
        ("presets", "the preset mine"),
        ("entries", "an entry of the conversation"),
        ("parts", "a part of the conversation"),
        ("rules", "the rule"),
        ("machines", "the machine"),
        ("workers", "the worker w"),
        ("phased_tasks", "the task"),
        ("inbox", "an inbox message about the task"),
        ("billing", "the bill 1"),
    ] {
        laptop.mework(&["shutdown"]).ok();
        let _ = fs::remove_file(laptop.path(&format!("{DATABASE}-wal")));
        laptop.write(DATABASE, &whole);
        spoil(laptop, &format!("UPDATE {table} SET body = 'junk' WHERE rowid = (SELECT min(rowid) FROM {table})"));
        assert_eq!(scene.exec("true").exits(0).stderr, "");
        let said: String = lists.map(|list| laptop.mework(&Vec::from_iter(list.split(' '))).exits(0).stderr).concat();
        let is_in_a_list = !["entries", "parts", "billing"].contains(&table);
        assert!(said.contains(loss) || !is_in_a_list, "{table}: {said}");
        assert_has!(laptop.mework(&["doctor"]).fails(1), loss, "mework repair");

        assert_has!(laptop.mework(&["repair", "--yes"]).ok(), loss);
        assert_whole(laptop);
        assert_eq!(listed(laptop), conversations, "{table}");
        for id in &conversations {
            scene.talk_of(id).view();
        }
    }
}

#[test]
fn a_rule_that_cant_be_read_is_not_taken_for_permission() {
    let scene = Scene::new();
    let talk = scene.talk(&["--security", "full", "--deny", "bash:touch"]);
    let rule = scene.laptop.mework(&["rules", "--json"]).json()[0]["id"].as_str().unwrap().to_owned();
    spoil(&scene.laptop, "UPDATE rules SET body = '{}'");
    scene.model.cast([("do it", vec![say("Done."), bash("touch forbidden")])]);
    let refusal = scene.laptop.mework(&["run", "-c", &talk.id, "go on"]);
    assert_has!(refusal.stderr, format!("`mework rules revoke {rule}`"));
    assert_lacks!(scene.host.sh("ls"), "forbidden");
    scene.laptop.mework(&["rules", "revoke", &rule]).ok();
    assert_whole(&scene.laptop);
}

#[test]
fn a_repair_keeps_what_is_only_in_the_log_and_the_rules_of_a_lost_project() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    let talk = scene.talk(&["--security", "full", "--deny", "bash:touch"]);
    laptop.kill_controller();
    let database = database(laptop);
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    let sql = "UPDATE rules SET conversation = NULL, project = (SELECT id FROM projects);
               UPDATE rules SET body = json_set(body, '$.conversation', NULL, '$.project', project);
               UPDATE projects SET body = 'junk'";
    database.execute_batch(sql).unwrap();
    drop(database);
    assert_lacks!(String::from_utf8_lossy(&fs::read(laptop.path(DATABASE)).unwrap()), talk.id);

    let report = laptop.mework(&["repair"]).ok();
    assert_has!(report, "1 conversation", "the project");
    assert_lacks!(report, "the rule");
    assert!(talk.turn("go on", [bash("touch forbidden")]).holds("do it"));
    assert_lacks!(scene.host.sh("ls"), "forbidden");
}

#[test]
fn a_conversation_that_lost_every_entry_can_be_gone_on_with_after_a_repair() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    spoil(&scene.laptop, "UPDATE entries SET body = 'junk'");
    assert_has!(scene.laptop.mework(&["repair"]).ok(), format!("an entry of the conversation {}", talk.id));
    let request = talk.turn("go on", []);
    assert!(request.holds("go on") && !request.holds("do it"));
}

#[test]
fn a_repair_of_a_database_that_is_a_link_keeps_the_link() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    let talk = scene.talk(&[]);
    spoil(laptop, "UPDATE parts SET body = '['");
    fs::rename(laptop.path(DATABASE), laptop.path("mework.db")).unwrap();
    std::os::unix::fs::symlink(laptop.path("mework.db"), laptop.path(DATABASE)).unwrap();
    assert_has!(laptop.mework(&["repair"]).ok(), "1 conversation");
    assert!(laptop.path(DATABASE).is_symlink());
    assert_whole(laptop);
    assert_eq!(listed(laptop), [talk.id]);
}

#[test]
fn a_draft_that_cant_be_read_gives_way_to_a_new_one() {
    let scene = Scene::new();
    let project = scene.laptop.api("open_project", json!({"workspaces": [PROJECT]}))["id"].take();
    let draft = || scene.laptop.api("draft", json!({"project": project}))["id"].take();
    let first = draft();
    spoil(&scene.laptop, "UPDATE entries SET body = 'junk'");
    let second = draft();
    assert_ne!(second, first);
    assert_eq!(draft(), second);
    let log = fs::read_to_string(scene.laptop.path(".mework/data/controller.log")).unwrap();
    assert_eq!(log.matches("can't be read").count(), 1, "{log}");
}

#[test]
fn a_lost_image_leaves_its_conversation_readable_and_a_repair_takes_it_out() {
    let scene = Scene::new();
    scene.host.write("noise.png", pictures::noise(0));
    let spoiled_by = |sql: &str| {
        scene.results_of(&[], [read("noise.png")]);
        spoil(&scene.laptop, sql);
        scene.latest()
    };
    let assert_repaired = |talk: &Talk| {
        assert_has!(scene.laptop.mework(&["doctor"]).fails(1), "image", "mework repair");
        assert_has!(
            scene.laptop.mework(&["repair", "--yes"]).ok(),
            format!("an image of the conversation {}", talk.id)
        );
        assert!(!talk.turn("go on", []).holds("data:image"));
    };

    let talk = spoiled_by("DELETE FROM images");
    let shown = talk.cli("show", &["--json"]).exits(0);
    assert_has!(shown.stderr, "has no image", "mework repair");
    assert_has!(serde_json::from_str::<Value>(&shown.stdout).unwrap(), "noise.png, 400×400");
    assert_has!(talk.view(), "noise.png, 400×400", "\"reference\"");
    assert_has!(scene.laptop.mework(&["run", "-c", &talk.id, "go on"]).fails(1), "mework repair");
    assert_repaired(&talk);

    assert_repaired(&spoiled_by("UPDATE images SET bytes = zeroblob(9)"));
}

#[test]
fn a_repair_leaves_a_whole_database_alone_and_asks_before_it_stops_anything() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    assert_has!(laptop.mework(&["repair"]).ok(), "nothing was changed");
    let talk = scene.talk(&[]);
    laptop.mework(&["shutdown"]).ok();
    let whole = fs::read(laptop.path(DATABASE)).unwrap();
    assert_has!(laptop.mework(&["repair"]).ok(), "is whole, so nothing was changed");
    assert!(fs::read(laptop.path(DATABASE)).unwrap() == whole);

    spoil(laptop, "UPDATE parts SET body = '['");
    let command = scene.start_exec("touch started; until [ -e may-end ]; do sleep 0.1; done; echo survived");
    scene.host.wait_for_file("started");
    assert_has!(laptop.mework(&["repair"]).fails(1), "The controller is in use", "Add --yes");
    assert_has!(laptop.mework(&["repair", "--yes"]).ok(), "1 conversation");
    scene.host.write("may-end", "");
    assert_eq!(command.finish().ok(), "survived");
    eventually(|| listed(laptop), vec![talk.id.clone()]);
    assert_whole(laptop);
}

#[test]
fn a_wrong_header_a_wrong_version_or_a_short_last_page_costs_no_conversation() {
    let scene = Scene::new();
    let laptop = &scene.laptop;
    scene.talk(&[]);
    let conversations = listed(laptop);
    let damages: [fn(&mut Vec<u8>); 4] = [
        |file| file[0] = b'X',
        |file| file[..100].fill(0),
        |file| file[63] = 1,
        |file| file.truncate(file.len() - 100),
    ];
    for damage in damages {
        laptop.mework(&["shutdown"]).ok();
        let mut file = fs::read(laptop.path(DATABASE)).unwrap();
        damage(&mut file);
        laptop.write(DATABASE, file);
        let checks = laptop.mework(&["doctor"]).fails(1);
        assert_has!(checks.lines().last().unwrap(), "✗ database", "mework repair");
        laptop.mework(&["repair", "--yes"]).ok();
        assert_eq!(listed(laptop), conversations);
    }
}

#[test]
fn a_turn_is_refused_once_the_database_has_been_removed() {
    let scene = Scene::new();
    scene.talk(&[]);
    fs::remove_file(scene.laptop.path(DATABASE)).unwrap();
    assert_has!(scene.start_run(&[]).finish().fails(1), "has been removed", "mework shutdown");
    scene.laptop.mework(&["shutdown"]).ok();
    scene.talk(&[]);
}

#[test]
fn a_damaged_image_is_not_sent() {
    let scene = Scene::new();
    scene.host.write("picture.png", pictures::noise(0));
    scene.results_of(&[], [read("picture.png")]);
    let talk = scene.latest();
    spoil(&scene.laptop, "UPDATE images SET bytes = zeroblob(length(bytes))");
    let refusal = scene.laptop.mework(&["run", "-c", &talk.id, "go"]).fails(1);
    assert_has!(refusal, "its bytes have changed", "mework repair");
    assert_lacks!(refusal, "can't reach");
}

#[test]
fn a_rule_that_belongs_to_nothing_is_damage_and_its_loss_is_pointed_out() {
    let scene = Scene::new();
    scene.talk(&["--deny", "bash:touch"]);
    spoil(&scene.laptop, "UPDATE rules SET conversation = 'nothing'");
    assert_has!(scene.laptop.mework(&["doctor"]).fails(1), "a row of rules belongs to nothing");
    assert_has!(scene.laptop.mework(&["repair", "--yes"]).ok(), "may have denied something");
}

#[test]
fn a_header_that_forbids_writing_is_repaired() {
    let scene = Scene::new();
    scene.talk(&[]);
    scene.laptop.mework(&["shutdown"]).ok();
    let mut file = fs::read(scene.laptop.path(DATABASE)).unwrap();
    file[18] = 0x77;
    scene.laptop.write(DATABASE, file);
    assert_has!(scene.start_run(&[]).finish().fails(1), "mework repair");
    assert_has!(scene.laptop.mework(&["repair", "--yes"]).ok(), "1 conversation");
    scene.talk(&[]);
}
