use std::fs;

use mework_testkit::{Page, WebServer, assert_has};

use super::*;

const NOTE: &str = r#"command = 'echo "$MEWORK_STATE|$MEWORK_TITLE|$MEWORK_ON|$LAB_KEY" >>~/told'"#;

#[test]
fn a_waiting_card_and_the_end_of_a_turn_are_told_with_the_title_as_text() {
    let scene = untrusted();
    scene.laptop.append(".mework/config.toml", &format!("[notify]\n{NOTE}\nafter_seconds = 0\n"));
    scene.model.cast([("$(touch ~/run)", vec![bash("touch secret-code")])]);
    let told = || fs::read_to_string(scene.laptop.path("told")).unwrap_or_default();
    let talk = begin(&scene, "$(touch ~/run)", "manual");
    eventually(told, "waiting|$(touch ~/run)|local|\n");
    talk.answer(json!({"decision": "once"}));
    eventually(told, "waiting|$(touch ~/run)|local|\nfinished|$(touch ~/run)|local|\n");
    assert!(!scene.laptop.path("run").exists());
}

#[test]
fn a_short_turn_is_told_only_if_it_was_moved_and_a_host_that_shuts_down_says_so() {
    let scene = trusted();
    scene.laptop.append(".mework/config.toml", &format!("[notify]\n{NOTE}\nafter_seconds = 3600\n"));
    scene.talk(&[]);
    scene.model.cast([("long", vec![held("a")])]);
    let talk = begin(&scene, "long", "full");
    wait_until_held(&scene, "a");
    talk.cli("move", &["devbox"]).ok();
    eventually(|| on_the_host(&scene, "SELECT body ->> 'with' FROM parts WHERE kind = 'goes_on'"), "cut_off_turn");
    scene.host.sh("pkill -f '[m]ework controller$'");
    eventually(|| scene.host.processes("mework controller"), [""; 0]);
    assert_eq!(scene.host.sh("cat ~/told"), "interrupted|long|devbox|");

    release(&scene, "a");
    wait_until_finished(&talk);
    eventually(|| scene.host.sh("tail -n 1 ~/told"), "finished|long|devbox|");
    assert!(!scene.laptop.path("told").exists());
}

#[test]
fn a_command_of_several_lines_may_be_saved_with_crlf() {
    let scene = trusted();
    scene.laptop.append(".mework/config.toml", "[notify]\r\ncommand = '''\r\ncd\r\necho $MEWORK_ON >told\r\n'''\r\n");
    scene.laptop.mework(&["notify"]).ok();
    scene.laptop.mework(&["--on", "devbox", "notify"]).ok();
    assert_eq!(fs::read_to_string(scene.laptop.path("told")).unwrap(), "local\n");
    assert_eq!(scene.host.sh("cat ~/told"), "devbox");
}

#[test]
fn a_notification_that_fails_says_why_without_its_address() {
    let scene = Scene::new();
    scene.laptop.mework(&["notify"]).fails_with("no `command` or `url` under [notify]");
    let hook = WebServer::start(|_| Page { status: 403, ..Page::json(json!({})) });
    scene.laptop.append(".mework/config.toml", &format!("[notify]\nurl = \"{}/topic-secret\"\n", hook.url));
    let failure = scene.laptop.mework(&["notify"]).fails(1);
    assert_has!(failure, "403");
    assert!(!failure.contains("topic-secret"));
}

#[test]
fn the_laptop_is_kept_awake_while_a_turn_works_and_not_while_it_waits_for_the_user() {
    let scene = untrusted();
    scene.laptop.install("systemd-inhibit", r#"echo "held $1" >>~/awake; cat; echo freed >>~/awake"#);
    let awake = || fs::read_to_string(scene.laptop.path("awake")).unwrap_or_default().replace('\n', " ");
    scene.model.cast([("work", vec![held("a"), held("b")])]);
    let talk = begin(&scene, "work", "manual");
    talk.answer(json!({"decision": "once"}));
    eventually(awake, "held --what=idle ");
    release(&scene, "a");
    eventually(awake, "held --what=idle freed ");
    talk.answer(json!({"decision": "once"}));
    eventually(awake, "held --what=idle freed held --what=idle ");
    scene.laptop.kill_controller();
    eventually(awake, "held --what=idle freed held --what=idle freed ");
}
