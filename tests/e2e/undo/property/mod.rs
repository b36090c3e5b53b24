//! Seeded random turns on real files, beside a second conversation and the user. Then random undos and redos.
//!
//! - An undo followed by a redo leaves every byte and mode as it was, and so does a question that is not answered.
//! - What a redo replaces, the next undo gives back.
//! - A turn that is reported as undone is: each path that it changed is as it was.
//! - Unless the user agrees, nothing is touched that someone else wrote, or that a turn brought in from elsewhere.
//!
//! `UNDO_SEEDS=0..1000` runs other sequences than the usual few.

mod commands;
mod files;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use mework_testkit::{Reply, say};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IteratorRandom};
use serde_json::{Value, json};

use self::files::{Files, Thing};
use crate::scene::*;

#[test]
fn undo_and_redo_lose_nothing_and_claim_nothing_false() {
    let seeds = std::env::var("UNDO_SEEDS").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    let mut tally = BTreeMap::new();
    // The host keeps all copies in memory.
    for batch in seeds.chunks(50) {
        let scene = Scene::new();
        scene.host.sh("mkfifo ../reached ../gate");
        for seed in batch {
            Sequence::new(&scene, *seed, &mut tally).run();
            scene.model.forget_requests();
        }
    }
    println!("{tally:?}");
    for outcome in ["asked", "declined", "true restore", "identity"] {
        assert!(tally.contains_key(outcome) || seeds.len() < 20, "no sequence had this: {outcome}");
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Agree,
    Decline,
    Keep,
}

struct Sequence<'a> {
    scene: &'a Scene,
    seed: u64,
    random: StdRng,
    talk: Talk<'a>,
    other: Talk<'a>,
    /// For each turn, what was at the paths that it changed.
    turns: BTreeMap<u64, BTreeMap<PathBuf, Option<Thing>>>,
    /// The content that someone else gave a path, which no turn has changed since.
    theirs: BTreeMap<PathBuf, u64>,
    from_elsewhere: BTreeSet<u64>,
    /// Turns have been undone from the latest back, and nobody has written in between.
    is_orderly: bool,
    /// The turns that an undo has been about.
    undone: BTreeSet<u64>,
    has_agreed: bool,
    story: Vec<String>,
    tally: &'a mut BTreeMap<&'static str, u32>,
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("Seed {}:\n{}", self.seed, self.story.join("\n"));
        }
    }
}

impl<'a> Sequence<'a> {
    fn new(scene: &'a Scene, seed: u64, tally: &'a mut BTreeMap<&'static str, u32>) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let set_up = commands::set_up(&mut random);
        scene.host.sh(&format!(
            "mkdir {seed} {seed}-outside; for n in 1 2 3; do echo outside $n >{seed}-outside/$n; done; \
             touch -d yesterday {seed}-outside/*; cd {seed}; {set_up}"
        ));
        let open = || {
            let options = json!({"workspaces": [format!("{PROJECT}/{seed}")], "security": "full"});
            scene.talk_of(scene.laptop.api("open", options)["id"].as_str().unwrap())
        };
        Self {
            scene,
            seed,
            random,
            talk: open(),
            other: open(),
            turns: BTreeMap::new(),
            theirs: BTreeMap::new(),
            from_elsewhere: Files::read(&scene.host.path(&format!("{seed}-outside"))).contents(),
            is_orderly: true,
            undone: BTreeSet::new(),
            has_agreed: false,
            story: vec![set_up],
            tally,
        }
    }

    fn run(mut self) {
        for number in 1..=self.random.random_range(1..=4) {
            self.take_turn(number);
            if self.random.random_bool(0.3) {
                self.edit_as_the_user();
            }
        }
        let last = self.files();
        let mut can_return = true;
        for _ in 0..self.random.random_range(2..=6) {
            match self.random.random_range(0..10) {
                0..7 => self.undo_something(),
                7 | 8 => drop(self.ask("redo", json!({}), Answer::Agree)),
                _ => {
                    self.redo_over_the_users_work();
                    can_return = false;
                }
            }
        }
        if can_return {
            while self.ask("redo", json!({}), Answer::Agree).is_some() {}
            self.assert_files_are(&last, "redoing every undo");
        }
        self.scene.host.sh(&format!("chmod -R u+rwx {0}; rm -r {0} {0}-outside", self.seed));
    }

    fn files(&self) -> Files {
        Files::read(&self.scene.host.path(&self.seed.to_string()))
    }

    fn count(&mut self, outcome: &'static str) {
        *self.tally.entry(outcome).or_default() += 1;
    }

    #[track_caller]
    fn assert_files_are(&self, expected: &Files, after: &str) {
        let now = self.files();
        let describe = |path: &PathBuf| format!("{path:?} is {:?}, not {:?}", now.0.get(path), expected.0.get(path));
        let wrong: Vec<String> = now.differences(expected).iter().map(describe).collect();
        assert!(wrong.is_empty(), "after {after}: {wrong:#?}");
    }

    fn unique_text(&mut self) -> String {
        format!("t{}", self.random.random::<u32>())
    }

    fn commands(&mut self) -> String {
        let mut script = String::new();
        for _ in 0..self.random.random_range(1..=3) {
            let text = self.unique_text();
            script += &commands::command(&mut self.random, &text, &format!("../{}-outside", self.seed));
        }
        script
    }

    /// `write` takes only a file that has been read.
    fn writing(&mut self, who: &str) -> Reply {
        let path = commands::plain_file(&mut self.random);
        self.story.push(format!("{who}: write {path}"));
        together([read(&path), write(&path, &self.unique_text())])
    }

    /// From a file, since some of these commands would raise a card.
    fn running(&mut self, who: &str, script: &str) -> Reply {
        self.story.push(format!("{who}: {script}"));
        fs::write(self.scene.host.path("../script"), script).unwrap();
        bash("sh ~/script")
    }

    fn take_turn(&mut self, number: u64) {
        let model = &self.scene.model;
        let mut before = self.files();
        let mut asked = model.request_count() + 1;
        self.talk.send("go");
        model.wait_for_request(asked);
        for _ in 0..self.random.random_range(1..=3) {
            let who = format!("turn {number}");
            match self.random.random_range(0..10) {
                0 | 1 => drop(model.then(self.writing(&who))),
                2 => {
                    let script = self.commands() + "echo >~/reached; cat ~/gate; " + &self.commands();
                    model.then(self.running(&who, &script));
                    self.scene.host.sh("cat ~/reached");
                    self.note_turns_work(number, &before);
                    self.write_as_another_conversation();
                    before = self.files();
                    asked = model.request_count();
                    self.scene.host.sh(": >~/gate");
                }
                _ => {
                    let script = self.commands();
                    model.then(self.running(&who, &script));
                }
            }
            asked += 1;
            model.wait_for_request(asked);
            self.note_turns_work(number, &before);
            if self.random.random_bool(0.1) {
                self.edit_as_the_user();
            }
            before = self.files();
        }
        model.then(say("Done."));
        self.talk.wait_until_idle();
    }

    fn note_turns_work(&mut self, number: u64, before: &Files) {
        for path in before.differences(&self.files()) {
            self.theirs.remove(&path);
            self.turns.entry(number).or_default().entry(path.clone()).or_insert(before.0.get(&path).cloned());
        }
    }

    fn note_their_work(&mut self, before: &Files) {
        let now = self.files();
        for path in before.differences(&now) {
            self.theirs.extend(now.0.get(&path).and_then(Thing::content).map(|content| (path, content)));
        }
    }

    fn write_as_another_conversation(&mut self) {
        let before = self.files();
        let reply = if self.random.random_bool(0.7) {
            self.writing("the other")
        } else {
            let script = format!("echo {} >{}", self.unique_text(), commands::plain_file(&mut self.random));
            self.story.push(format!("the other: {script}"));
            bash(&script)
        };
        self.other.turn("go", [reply]);
        self.note_their_work(&before);
    }

    fn edit_as_the_user(&mut self) {
        let before = self.files();
        let script = format!("echo {} >{}", self.unique_text(), commands::plain_file(&mut self.random));
        self.scene.host.sh(&format!("cd {}; ({script}) 2>/dev/null || true", self.seed));
        self.story.push(format!("the user: {script}"));
        self.note_their_work(&before);
    }

    /// The report, and whether the user agreed to something. `None` if nothing was done, which it checks.
    fn ask(&mut self, command: &str, mut fields: Value, answer: Answer) -> Option<(Value, bool)> {
        let before = self.files();
        fields["on_conflict"] = if answer == Answer::Keep { "keep" } else { "ask" }.into();
        self.story.push(format!("{command} {fields}, {answer:?}"));
        let mut has_agreed = false;
        loop {
            let failure = match self.talk.try_api(command, fields.clone()) {
                Ok(report) => {
                    self.story.push(format!("  {}", summary(&report)));
                    let mut machines = report["machines"].as_array().unwrap().iter();
                    self.has_agreed |= has_agreed;
                    self.undone.extend(turns_of(&report));
                    self.count(if machines.any(|at| at["failures"] != json!([])) { "failed" } else { "done" });
                    return Some((report, has_agreed));
                }
                Err(failure) => failure,
            };
            self.story.push(format!("  {}", failure["message"].as_str().unwrap()));
            self.assert_files_are(&before, "a refusal or a question");
            let question = &failure["unconfirmed"]["question"];
            if question.is_null() {
                let message = failure["message"].as_str().unwrap();
                let usual = ["no turn of this", "changed no file", "left nothing to undo", "there is no undo"];
                assert!(usual.iter().any(|phrase| message.contains(phrase)), "{message}");
                return None;
            }
            assert!(!has_agreed, "it asked twice");
            self.count("asked");
            if answer == Answer::Decline {
                self.count("declined");
                return None;
            }
            fields["confirmed"] = question.clone();
            has_agreed = true;
        }
    }

    fn undo_something(&mut self) {
        let changed = self.turns.values().flat_map(BTreeMap::keys);
        let path = changed.filter_map(|path| path.to_str()).choose(&mut self.random).unwrap_or("a").to_owned();
        let which = match self.random.random_range(0..10) {
            0..6 => json!({}),
            6 | 7 => json!({"all": true}),
            8 => json!({"paths": [path]}),
            _ => {
                self.is_orderly = false;
                json!({"turn": self.random.random_range(1..=3)})
            }
        };
        let answer = [Answer::Agree, Answer::Agree, Answer::Decline, Answer::Keep][self.random.random_range(0..4)];
        let before = self.files();
        let Some((report, has_agreed)) = self.ask("undo", which, answer) else { return };
        let now = self.files();
        if !has_agreed {
            self.assert_others_work_stands(&before, &now);
        }
        if report["is_undone"] == true && self.is_orderly {
            self.assert_restored(&report, &now);
        }
        if now != before && self.random.random_bool(0.4) {
            self.ask("redo", json!({}), Answer::Agree).expect("there is something to redo");
            self.assert_files_are(&before, "an undo and a redo");
            self.count("identity");
        }
    }

    fn assert_others_work_stands(&self, before: &Files, now: &Files) {
        let content = |files: &Files, path: &Path| files.0.get(path).and_then(Thing::content);
        for (path, theirs) in &self.theirs {
            // What is generated may move with the folder around it.
            if content(before, path) == Some(*theirs) && !is_in(path, "node_modules") {
                assert_eq!(content(now, path), Some(*theirs), "someone else's {path:?} was touched unasked");
            }
        }
        let gone = &(&self.from_elsewhere & &before.contents()) - &now.contents();
        assert!(gone.is_empty() || !self.is_orderly, "a file from elsewhere was removed unasked");
    }

    fn assert_restored(&mut self, report: &Value, now: &Files) {
        let undone = turns_of(report);
        let all = self.talk.api("changes", json!({}));
        let is_later = |turn: &&Value| turn["turn"].as_u64() > undone.first().copied();
        if all.as_array().unwrap().iter().filter(is_later).any(|turn| turn["is_undone"] != true) {
            return;
        }
        let mut expected = BTreeMap::new();
        for (path, thing) in undone.iter().filter_map(|number| self.turns.get(number)).flatten() {
            expected.entry(path).or_insert(thing.as_ref());
        }
        // An earlier undo may have taken a path further back.
        for path in self.undone.range(..undone[0]).filter_map(|number| self.turns.get(number)).flat_map(BTreeMap::keys)
        {
            expected.remove(path);
        }
        for (path, thing) in expected {
            let found = now.0.get(path);
            let stays = thing.is_none() && now.0.keys().any(|inner| inner.parent() == Some(path));
            // With the user's leave, an ignored folder goes back with what others have put in it.
            let is_unseen = is_in(path, "node_modules") || (self.has_agreed && is_in(path, "uploads"));
            assert!(
                found == thing || stays || is_unseen,
                "{path:?} is said to be undone, and is {found:?}, not {thing:?}"
            );
        }
        self.count("true restore");
    }

    fn redo_over_the_users_work(&mut self) {
        self.is_orderly = false;
        let Some((undo, _)) = self.ask("undo", json!({}), Answer::Agree) else { return };
        let restored = undo["machines"][0]["files"].as_array().into_iter().flatten();
        let Some(path) = restored.filter_map(|file| file["path"].as_str()).choose(&mut self.random) else { return };
        let script = format!("echo {} >'{path}'", self.unique_text());
        let before = self.files();
        self.scene.host.sh(&format!("({script}) 2>/dev/null || true"));
        self.story.push(format!("the user: {script}"));
        self.note_their_work(&before);

        let users = self.files().contents();
        self.ask("redo", json!({}), Answer::Agree).expect("there is something to redo");
        let mut reached = self.files().contents();
        self.ask("undo", json!({"turn": undo["turns"][0]}), Answer::Agree);
        reached.extend(self.files().contents());
        assert!(users.is_subset(&reached), "what the redo replaced did not come back");
        self.count("redone over a change");
    }
}

fn turns_of(report: &Value) -> Vec<u64> {
    report["turns"].as_array().unwrap().iter().filter_map(Value::as_u64).collect()
}

fn is_in(path: &Path, folder: &str) -> bool {
    path.iter().any(|part| part == folder)
}

fn summary(report: &Value) -> String {
    let at = &report["machines"][0];
    let files: Vec<&str> =
        at["files"].as_array().into_iter().flatten().filter_map(|file| file["path"].as_str()).collect();
    format!("turns {}, undone: {}, {files:?} {} {}", report["turns"], report["is_undone"], at["gaps"], at["failures"])
}
