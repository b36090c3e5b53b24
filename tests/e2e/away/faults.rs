//! Whatever ends, and whenever: never two owners, and never none.

use std::{fs, path::PathBuf};

use mework_testkit::{Recorded, Step, assert_has, say};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::scene::database;

const STANDING: &str = "SELECT iif(id IN (SELECT id FROM leaving), 'packed', 'live') FROM conversations";

/// One conversation, which is in the middle of a command at each move.
struct Trial {
    scene: Scene,
    id: String,
    /// How many more commits the laptop's controller lives through.
    laptop_commits: PathBuf,
    commands: usize,
}

fn hold_as_told(request: &Recorded) -> Step {
    let last = request.body["messages"].as_array().unwrap().last().unwrap();
    match last["content"].as_str().and_then(|text| text.strip_prefix("hold ")) {
        Some(name) => held(name).into(),
        None => say("Done.").into(),
    }
}

impl Trial {
    fn new() -> Self {
        let mut scene = trusted();
        let laptop_commits = scene.laptop.crash_on_demand();
        scene.host.write("../crash.so", fs::read(scene.laptop.path("crash.so")).unwrap());
        scene.host.sh("rm ~/.local/bin/mework");
        let crashing = "#!/bin/sh\nLD_PRELOAD=~/crash.so CRASH_AFTER=~/commits-left exec /run/shared/mework \"$@\"\n";
        scene.host.write("../.local/bin/mework", crashing);
        scene.host.sh("chmod +x ~/.local/bin/mework; echo 0 >~/commits-left");
        fs::write(&laptop_commits, "0").unwrap();
        scene.model.improvise(hold_as_told);
        let talk = begin(&scene, "hello", "full");
        wait_until_finished(&talk);
        talk.cli("move", &["devbox"]).ok();
        let id = talk.id;
        Self { scene, id, laptop_commits, commands: 0 }
    }

    fn talk(&self) -> Talk<'_> {
        self.scene.talk_of(&self.id)
    }

    /// `live`, `packed`, or nothing.
    fn standing(&self, place: &str) -> String {
        match place {
            "local" => database(&self.scene.laptop).query_row(STANDING, [], |row| row.get(0)).unwrap_or_default(),
            _ => on_the_host(&self.scene, STANDING),
        }
    }

    /// `strike` is given the move to make, and says whether its fault came about.
    fn move_under_fault(
        &mut self,
        from: &str,
        to: &str,
        strike: impl FnOnce(&Self, &dyn Fn() -> bool) -> bool,
    ) -> bool {
        self.commands += 1;
        let name = self.commands.to_string();
        let talk = self.talk();
        talk.cli("move", &[from]).ok();
        talk.send(&format!("hold {name}"));
        wait_until_held(&self.scene, &name);

        let is_reported = std::cell::Cell::new(false);
        let has_struck = strike(self, &|| {
            is_reported.set(talk.cli("move", &[to]).code == Some(0));
            is_reported.get()
        });
        // Either side may still be at work, so each is read in the order in which a move changes them.
        assert_ne!([self.standing(to), self.standing(from)], ["live", "live"], "it has two owners");
        assert_ne!([self.standing(from), self.standing(to)], ["", ""], "it is lost");

        self.scene.laptop.mework(&["rules"]).ok();
        let unfinished = || database(&self.scene.laptop).query_row("SELECT count(*) FROM moves", [], |row| row.get(0));
        eventually(unfinished, Ok(0));
        let standing = [self.standing(from), self.standing(to)];
        assert!(standing == ["", "live"] || standing == ["live", ""] && !is_reported.get(), "{standing:?}");

        release(&self.scene, &name);
        // On the laptop, a turn that a crash has cut off waits for the user.
        if talk.view()["is_interrupted"] == true {
            let _ = talk.try_api("send", json!({"detach": true}));
        }
        eventually(|| talk.tasks().iter().any(|task| task.ends_with("running")), false);
        let view = wait_until_finished(&talk);
        assert_eq!(results(&view).len(), self.commands);
        assert_eq!(self.scene.host.sh("wc -l <~/log"), name, "each command has run once");
        has_struck
    }
}

const WAYS: [(&str, &str); 2] = [("local", "devbox"), ("devbox", "local")];

#[test]
fn the_laptops_controller_dies_after_each_commit_of_a_move() {
    let mut trial = Trial::new();
    for (from, to) in WAYS {
        let dies_after = |commits: &usize| {
            trial.move_under_fault(from, to, |trial, make_the_move| {
                fs::write(&trial.laptop_commits, commits.to_string()).unwrap();
                make_the_move();
                let left = fs::read_to_string(&trial.laptop_commits).unwrap();
                fs::write(&trial.laptop_commits, "0").unwrap();
                left.trim() == "0"
            })
        };
        assert!((1..).take_while(dies_after).count() >= 4);
    }
}

#[test]
fn the_hosts_controller_dies_after_each_commit_of_a_move() {
    let mut trial = Trial::new();
    for (from, to) in WAYS {
        let dies_after = |commits: &usize| {
            trial.move_under_fault(from, to, |trial, make_the_move| {
                trial.scene.host.sh(&format!("echo {commits} >~/commits-left"));
                make_the_move();
                trial.scene.host.sh("cat ~/commits-left; echo 0 >~/commits-left").trim() == "0"
            })
        };
        assert!((1..).take_while(dies_after).count() >= 1);
    }
}

/// `MOVE_SEED` chooses other moments.
#[test]
fn the_link_is_cut_at_random_bytes_of_a_move_and_either_side_may_then_die() {
    let seed = std::env::var("MOVE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = StdRng::seed_from_u64(seed);
    let mut trial = Trial::new();
    let mut cuts = 0;
    for (from, to) in WAYS.repeat(4) {
        let bytes = random.random_range(0..20_000);
        let victim = random.random_range(0..3);
        let was_cut = trial.move_under_fault(from, to, |Trial { scene, .. }, make_the_move| {
            let network = &scene.host.network;
            let before = network.cuts();
            let is_over = std::sync::atomic::AtomicBool::new(false);
            network.cut_after(bytes);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    eventually(|| network.cuts() > before || is_over.load(std::sync::atomic::Ordering::SeqCst), true);
                    match victim {
                        0 => scene.laptop.kill_controller(),
                        1 => _ = scene.host.kill_controller(),
                        _ => {}
                    }
                });
                make_the_move();
                is_over.store(true, std::sync::atomic::Ordering::SeqCst);
            });
            network.restore();
            network.cuts() > before
        });
        cuts += usize::from(was_cut);
    }
    assert!(cuts >= 4, "only {cuts} moves were cut");
}

#[test]
fn a_backup_from_before_a_move_leaves_two_copies_which_are_named_and_told_apart() {
    let scene = trusted();
    let mework = |line: &str| scene.laptop.mework(&line.split(' ').collect::<Vec<_>>());
    let file = scene.laptop.path(".mework/data/mework.db");
    let talk = scene.talk(&[]);
    mework("shutdown").ok();
    let backup = fs::read(&file).unwrap();
    talk.cli("move", &["devbox"]).ok();
    talk.cli("rename", &["The newer one"]).ok();
    mework("shutdown").ok();
    fs::write(&file, backup).unwrap();

    for list in ["--on devbox conversation list", "conversation list"] {
        assert_has!(mework(list).exits(0).stderr, &talk.id, "so has this machine");
    }
    let title = |on: &str| mework(&format!("--on {on} conversation show {} --json", talk.id)).json()["title"].take();
    assert_eq!(title("devbox"), "The newer one");
    assert_ne!(title("local"), "The newer one");
    mework(&format!("run -c {} more", talk.id)).fails_with("Go on there with `--on devbox`");
    talk.cli("move", &["devbox"]).fails_with("a backup was restored");
    talk.cli("delete", &["--yes"]).ok();
    assert_eq!(title("local"), "The newer one");
    assert_eq!(mework("conversation list").exits(0).stderr, "");
}

#[test]
fn deleting_on_a_host_straight_after_a_restore_leaves_the_laptops_copy() {
    let scene = trusted();
    let mework = |line: &str| scene.laptop.mework(&line.split(' ').collect::<Vec<_>>());
    let file = scene.laptop.path(".mework/data/mework.db");
    let talk = scene.talk(&[]);
    mework("shutdown").ok();
    let backup = fs::read(&file).unwrap();
    talk.cli("move", &["devbox"]).ok();
    mework("shutdown").ok();
    fs::write(&file, backup).unwrap();

    mework(&format!("--on devbox conversation delete {} --yes", talk.id)).ok();
    assert_eq!(mework("--on devbox conversation list --json").json(), json!([]));
    assert_eq!(mework("conversation list --json").json()[0]["id"], talk.id);
}
