use mework_testkit::{assert_has, say};

use super::*;
use crate::scene::{files_holding, laptop, read};

fn files_on_the_host_holding(scene: &Scene, phrase: &str) -> String {
    let places = "/home /tmp /var/tmp /dev/shm /proc/[0-9]*/environ /proc/[0-9]*/cmdline";
    scene.host.start_script(&format!("grep -rlsaFf - {places} || :")).with_input(phrase).finish().ok()
}

#[test]
fn a_key_reaches_the_provider_and_neither_the_hosts_disk_nor_its_commands() {
    const FETCHED: &str = "sk-fetched-9876543210";
    let scene = Scene::of(host_that_has_mework(), Protocol::Chat, "api_key_command = \"cat ~/key\"");
    scene.laptop.write("key", FETCHED);
    scene.laptop.append(".mework/config.toml", TRUST);
    scene
        .laptop
        .write(".mework/mcp.json", json!({"mcpServers": {"s": {"command": "x", "env": {"K": FETCHED}}}}).to_string());
    let pry = "env; for part in environ mem; do head -c 1 /proc/$(pgrep -f '[m]ework controller$')/$part; done";
    let replies = vec![held("a"), bash(pry), read("~/.mework/controller/data/controller.json")];
    scene.model.cast([("pry", replies)]);
    let talk = begin(&scene, "pry", "full");
    wait_until_held(&scene, "a");
    talk.cli("move", &["devbox"]).ok();
    release(&scene, "a");
    wait_until_finished(&talk);
    let request = talk.turn(&format!("my key is {FETCHED}"), []);

    assert_eq!(request.headers["authorization"], format!("Bearer {FETCHED}"));
    assert!(!request.holds(FETCHED));
    assert!(!request.results[1].contains("API key") && !request.results[1].contains("MEWORK_LENT"));
    assert_eq!(request.results[1].matches("Permission denied").count(), 2, "{}", request.results[1]);
    assert!(!request.results[2].contains("token"), "{}", request.results[2]);
    assert_eq!(files_on_the_host_holding(&scene, FETCHED), "");
    assert_has!(files_on_the_host_holding(&scene, "my key is"), "mework.db");
    assert!(!files_holding(&scene.laptop, FETCHED).contains("/data/"));
}

#[test]
fn after_a_restart_there_work_waits_for_a_laptop_that_has_the_key_and_says_so() {
    let scene = trusted();
    scene.model.cast([("work", vec![held("a"), say("Went on.")])]);
    let talk = begin(&scene, "work", "full");
    wait_until_held(&scene, "a");
    talk.cli("move", &["devbox"]).ok();
    eventually(|| on_the_host(&scene, "SELECT body ->> 'with' FROM parts WHERE kind = 'goes_on'"), "cut_off_turn");
    scene.laptop.kill_controller();
    assert!(scene.host.kill_controller());
    release(&scene, "a");

    let keyless = laptop();
    keyless.add_host("devbox", &scene.host, "");
    keyless.add_model(&scene.model, "api_key_env = \"LAB_KEY\"");
    keyless.append(".mework/config.toml", TRUST);
    let listed = keyless.mework(&["--on", "devbox", "conversation", "list"]).exits(0);
    assert_has!(listed.stdout, "interrupted");
    assert_has!(listed.stderr, "still waits, for a key that this machine does not have");
    assert_eq!(scene.model.request_count(), 1);

    assert_has!(
        scene.laptop.mework(&["conversation", "list"]).exits(0).stderr,
        "has waited for a laptop. It goes on now"
    );
    assert_eq!(results(&wait_until_finished(&talk))[0].trim(), "released");
    assert_eq!(scene.host.sh("cat ~/log"), "a");
    assert_eq!(files_on_the_host_holding(&scene, KEY), "");
}
