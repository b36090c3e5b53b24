//! What the user is told, and can still do, when the laptop loses touch with a host's controller.

use mework_testkit::{assert_has, assert_lacks, say};

use super::*;
use crate::scene::FULL;

#[test]
fn clients_say_that_the_turn_goes_on_when_the_laptops_controller_exits() {
    let scene = trusted();
    scene.model.cast([("work", vec![held("a"), held("b"), say("Finished over there.")])]);
    let run = scene.laptop.start(&["run", "-w", PROJECT, "--security", "full", "work"]);
    wait_until_held(&scene, "a");
    let talk = scene.latest();
    let queued = scene.laptop.start(&["run", "-c", &talk.id, "and then"]);
    queued.stderr.wait_for("the message is queued");
    talk.cli("move", &["devbox"]).ok();
    release(&scene, "a");
    run.stderr.wait_for("✓ bash");
    wait_until_held(&scene, "b");
    let terminal = scene.laptop.in_terminal(&["chat", "-c", &talk.id]);
    terminal.wait_for("runs on devbox");

    scene.laptop.kill_controller();
    assert_has!(run.finish().exits(1).stderr, "the turn goes on at devbox");
    assert_has!(queued.finish().exits(1).stderr, "the message is still queued");
    terminal.wait_for("the work goes on at devbox");
    terminal.press("\r");
    release(&scene, "b");
    terminal.wait_for("Finished over there.");
    eventually(|| talk.view()["turns"].clone(), 2);
    wait_until_finished(&talk);
    assert_eq!(scene.model.request_count(), 4);
}

#[test]
fn with_the_link_down_lists_have_the_laptops_own_changes_and_commands_say_where_the_work_is() {
    let scene = trusted();
    let talk = scene.talk(FULL);
    talk.cli("move", &["devbox"]).ok();
    let fork = talk.cli("fork", &[]).ok();
    assert_has!(scene.laptop.mework(&["conversation", "list"]).ok(), &fork);
    scene.talk_of(&fork).cli("delete", &["--yes"]).ok();
    talk.cli("rename", &["Another title"]).ok();
    scene.laptop.mework(&["disconnect", "devbox"]).ok();
    scene.host.network.go_down();

    let list = scene.laptop.mework(&["conversation", "list"]).exits(0).stdout;
    assert_has!(list, "Another title");
    assert_lacks!(list, &fork);
    let notices = scene.laptop.mework(&["inbox"]).exits(0).stderr;
    assert_eq!(notices.matches("as it was last seen").count(), 1, "{notices}");
    for (verb, arguments) in [("show", &[][..]), ("move", &["local"])] {
        assert_has!(talk.cli(verb, arguments).fails(1), "Nothing was asked of its controller");
    }
}

#[test]
fn a_host_that_is_no_longer_trusted_can_be_made_to_forget_the_keys() {
    let scene = untrusted();
    let config = std::fs::read_to_string(scene.laptop.path(".mework/config.toml")).unwrap();
    let shut_down = || scene.laptop.mework(&["--on", "devbox", "shutdown"]);
    shut_down().ok();
    assert_eq!(scene.host.sh("ls ~/.mework"), "agent");
    scene.laptop.append(".mework/config.toml", TRUST);
    scene.talk(FULL).cli("move", &["devbox"]).ok();

    scene.laptop.write(".mework/config.toml", config);
    shut_down().ok();
    eventually(|| scene.host.processes("mework controller"), [""; 0]);
    let left = scene.laptop.mework(&["disconnect", "devbox"]).exits(0);
    assert_eq!(left.stdout.trim(), "SSH: devbox is disconnected");
    assert_has!(left.stderr, "lists no longer show");
    assert_eq!(scene.laptop.mework(&["conversation", "list", "--json"]).json(), json!([]));
}
