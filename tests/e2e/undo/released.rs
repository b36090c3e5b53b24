//! `tests/stored/VERSION/undo.tar.gz` has a host's home as that release left it, and `undo.db` the conversation.
//!
//! The first turn was sealed. The controller was killed in the second, after the user had written `users`.

use std::{fs, path::Path};

use mework_testkit::{assert_has, assert_lacks};

use crate::scene::*;

#[test]
fn turns_that_the_first_release_kept_can_be_undone_and_redone() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/stored/0.1.0");
    let scene = Scene::new();
    // With their own times, the records would be too old to keep.
    scene
        .host
        .start_script("tar xzp --touch -C ~")
        .with_input(fs::read(stored.join("undo.tar.gz")).unwrap())
        .finish()
        .ok();
    scene.laptop.write(".mework/data/mework.db", fs::read(stored.join("undo.db")).unwrap());
    let talk = scene.latest();
    let state = || scene.host.sh("grep -r . * | sort | xargs; find * -printf '%p:%y%m\\n' | sort | xargs");
    let last = state();

    assert_has!(
        talk.cli("diff", &["--all"]).ok(),
        "-one\n+three",
        "+++ b/made/deep/file",
        "--- a/tool",
        "+++ b/second"
    );
    let question = talk.cli("undo", &[]).fails(1);
    assert_has!(question, "project/users", "project/changed");
    assert_lacks!(question, "project/second");
    talk.cli("undo", &["--yes"]).ok();
    assert_has!(talk.cli("undo", &[]).exits(0).stderr, "Undid turn 1.");
    assert_eq!(state(), "changed:one link:one private:secret tool:run\nchanged:f644 link:l777 private:f600 tool:f755");
    talk.cli("redo", &[]).ok();
    talk.cli("redo", &[]).ok();
    assert_eq!(state(), last);
}
