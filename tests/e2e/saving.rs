//! A change to a file's content changes nothing else about it.

use mework_testkit::{HostOptions, assert_has, eventually, say};
use serde_json::json;

use crate::scene::*;

const NAMES: [&str; 4] = ["linked", "restricted", "others", "plain"];

/// `restricted` has an access list that shuts its group out, and `others` is root's. New files get a wider list.
const SET_UP: &str = r#"cd project; for name in linked restricted others plain; do echo old >$name; done; ln linked ../twin
    chown 4242:4242 linked restricted plain; chown 0:4242 others; chmod 664 others; chmod 640 plain
    setfacl -m u:77:rw,g::- restricted; setfattr -n user.origin -v kept restricted; setfacl -d -m u:88:rwx ."#;

fn all_but_content(scene: &Scene) -> String {
    scene.host.sh("stat -c '%n %h %u %g %a' *; getfacl -n *; getfattr -d *")
}

#[track_caller]
fn assert_contents(scene: &Scene, content: &str) {
    assert_eq!(scene.host.sh("cat * ../twin | uniq -c | xargs"), format!("5 {content}"));
}

#[test]
fn links_access_lists_attributes_and_the_owner_outlast_edit_write_the_editor_undo_and_redo() {
    let scene = Scene::on(HostOptions { late_setup: SET_UP, ..HostOptions::USUAL });
    let before = all_but_content(&scene);
    assert_has!(before, "user:77:rw-", "user.origin=\"kept\"", "others 1 0 4242 664", "linked 2");

    let talk = scene.talk(FULL);
    talk.turn("edit", [together(NAMES.map(read)), together(NAMES.map(|name| edit(name, "old", "edited")))]);
    talk.turn("write", [together(NAMES.map(|name| write(name, "written\n")))]);
    assert_contents(&scene, "written");
    assert_eq!(all_but_content(&scene), before);

    for (verb, content) in [("undo", "edited"), ("undo", "old"), ("redo", "edited")] {
        talk.cli(verb, &[]).ok();
        assert_contents(&scene, content);
        assert_eq!(all_but_content(&scene), before);
    }

    for name in NAMES {
        let file = json!({"host": "devbox", "path": format!("/home/tester/project/{name}")});
        let mut saved = file.clone();
        saved["over"] = scene.laptop.api("read_file", file)["version"].take();
        saved["text"] = "by hand\n".into();
        scene.laptop.api("save_file", saved);
    }
    assert_contents(&scene, "by hand");
    assert_eq!(all_but_content(&scene), before);

    talk.turn("remove", [bash("rm restricted plain")]);
    talk.cli("undo", &[]).ok();
    assert_eq!(all_but_content(&scene), before);
}

#[test]
fn a_write_in_place_that_fills_the_disk_leaves_the_old_bytes() {
    let late_setup = "mount -t tmpfs -o uid=4242,size=64k small project";
    let scene = Scene::on(HostOptions { late_setup, ..HostOptions::USUAL });
    scene.host.sh("echo old >a; ln a b");
    assert_has!(scene.tool("write", json!({"path": "a", "content": "x".repeat(100_000)})).fails(1), "space");
    assert_eq!(scene.host.sh("cat a b; ls -A ~/.mework/agent/rescue"), "old\nold");
}

#[test]
fn a_file_that_a_crash_left_half_written_is_mended_and_one_changed_since_gets_its_old_bytes_beside_it() {
    let scene = Scene::new();
    scene.host.sh(
        "crashed() { at=~/.mework/agent/rescue/$1; mkdir -p $at; echo old bytes >$at/old; echo NEW BYTES >$at/new; \
         printf $PWD/$1 >$at/path; echo $2 >$1; }; crashed half 'NEW bytes'; crashed whole 'NEW BYTES'; crashed since mine",
    );
    scene.laptop.mework(&["connect", "devbox"]).ok();
    eventually(|| scene.host.sh("ls ~/.mework/agent/rescue"), "");
    assert_eq!(
        scene.host.sh("grep . *"),
        "half:old bytes\nsince:mine\nsince.mework-rescued:old bytes\nwhole:NEW BYTES"
    );
}

#[test]
fn a_write_that_was_held_up_does_not_replace_what_was_written_meanwhile() {
    let scene = Scene::new();
    scene.host.sh("echo old >file");
    let talk = scene.talk(FULL);
    let asked = scene.model.request_count();
    scene.model.then(together([read("file"), write("first", "")]));
    talk.send("go");
    scene.model.wait_for_request(asked + 2);
    // The turn's record is read after the file and before the write. As a pipe, it waits for the test.
    scene.host.sh("cd ~/.mework/agent/undo/turns/*; mv index.2 index; mkfifo index.2");
    scene.model.then(write("file", "model")).then(say("Done."));
    scene.host.sh("cd ~/.mework/agent/undo/turns/*; { echo user >~/project/file; cat index; } >index.2");
    talk.wait_until_idle();
    assert_has!(scene.model.last_request().results.concat(), "has just changed the file");
    talk.cli("undo", &[]).ok();
    assert_eq!(scene.host.sh("ls; cat file"), "file\nuser");
}
