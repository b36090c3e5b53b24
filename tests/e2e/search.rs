//! Searching conversations.

use std::fs;

use mework_testkit::say;
use serde_json::{Value, json};

use crate::scene::*;

#[test]
fn the_index_follows_edits_and_deletions_and_is_made_again_when_it_is_damaged() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    scene.model.then(say("À l'**École**, a `TypeError` came up in \"go\" OR not."));
    talk.send("why?");
    talk.wait_until_idle();
    let matches = |text: &str| scene.laptop.api("find_messages", json!({"text": text}))["matches"].clone();
    let found = |text: &str| matches(text)[0]["snippet"]["matched"].clone();
    for (typed, matched) in [("école", "École"), ("error ecole", "Error"), ("\"go\" OR", "\"go\" OR"), ("go", "go")] {
        assert_eq!(found(typed), matched);
        assert_eq!(scene.laptop.api("search", json!({"text": typed})), json!([talk.view()["id"]]));
    }
    assert_eq!(matches("école NEAR(x"), json!([]));

    let entry = matches("école")[0]["entry"].to_string();
    talk.cli("insert", &["user", "before it", "--before", &entry]).ok();
    assert_eq!(found("école"), "École");
    talk.cli("edit", &[&entry, "At the lycée"]).ok();
    assert_eq!((found("école"), found("LYCEE")), (Value::Null, json!("lycée")));
    talk.cli("rename", &["Große Überraschung"]).ok();
    assert_eq!(matches("uberraschung")[0]["entry"], Value::Null);
    assert_eq!(matches("uberraschung")[0]["conversation"], talk.view()["id"]);

    scene.laptop.mework(&["shutdown"]).ok();
    fs::write(scene.laptop.path(".mework/data/search.db"), "not a database, at some length").unwrap();
    scene.laptop.mework(&["rules"]).ok();
    assert_eq!(found("lycée"), "lycée");
    talk.cli("delete", &["--yes"]).ok();
    let index = rusqlite::Connection::open(scene.laptop.path(".mework/data/search.db")).unwrap();
    assert_eq!(index.query_row("SELECT count(*) FROM messages", [], |row| row.get::<_, u32>(0)), Ok(0));
    assert_eq!(matches("lycée"), json!([]));
}
