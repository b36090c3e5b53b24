use mework_testkit::{HostOptions, assert_has};

use super::*;
use crate::scene::{FULL, database, host};

#[test]
fn nothing_goes_to_a_host_that_is_not_trusted() {
    let scene = untrusted();
    let talk = scene.talk(&[]);
    let advice = "add `controller = true` under [hosts.devbox]";
    talk.cli("move", &["devbox"]).fails_with(advice);
    scene.laptop.mework(&["--on", "devbox", "conversation", "list"]).fails_with(advice);
    assert_has!(scene.laptop.try_api("projects", json!({"on": "devbox"})).unwrap_err().to_string(), "not_trusted");
    let mut asked = scene.laptop.in_terminal(&["--on", "devbox", "conversation", "list"]);
    assert_has!(asked.answer("Go ahead?", "n\r"), "Keys stay in its memory");
    asked.exits(1);
    assert_eq!(scene.host.sh("ls ~/.mework"), "agent");
}

#[test]
fn all_that_needs_the_laptop_is_named_and_nothing_moves() {
    let scene = trusted();
    let other = host();
    scene.laptop.add_host("other", &other, "");
    scene.laptop.write("here/file", "");
    scene
        .laptop
        .write(".mework/hooks.json", r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#);
    let hook = scene.catalog()[0][0]["id"].as_str().unwrap().to_owned();
    let talk = scene.talk(&["-w", "here", "-w", "other:project", "--use", &hook]);

    let refusal = talk.cli("move", &["devbox"]).fails(1);
    assert_has!(refusal, "here is on this machine");
    assert_has!(refusal, "of the Mework home is selected, and runs on this machine");
    assert_has!(refusal, "from devbox, SSH: other");
    assert_eq!(on_the_host(&scene, "SELECT count(*) FROM conversations"), "0");
    assert_eq!(database(&scene.laptop).query_row("SELECT count(*) FROM outcomes", [], |row| row.get(0)), Ok(0));
    talk.turn("it goes on here", []);
}

#[test]
fn a_model_that_only_the_laptop_reaches_is_in_the_way() {
    let shared_folder = Path::new(env!("CARGO_BIN_EXE_mework")).parent();
    let scene = Scene::on(HostOptions { shared_folder, has_own_network: true, ..HostOptions::USUAL });
    scene.host.install_mework();
    scene.laptop.append(".mework/config.toml", TRUST);
    scene.talk(&[]).cli("move", &["devbox"]).fails_with("devbox can't use lab/m: it runs on your own machine");
}

/// Gives the first host an ssh_config in which `gpu` is the second, by another address than the laptop's.
fn introduce(scene: &Scene, gpu: &TestHost) {
    let address = gpu.address;
    scene.host.write("../.ssh/gpu", std::fs::read(gpu.user_key()).unwrap());
    scene.host.write("../.ssh/known_hosts", format!("[{}]:{} {}\n", address.ip(), address.port(), gpu.host_key()));
    let entry = format!("Host gpu\nHostName {}\nPort {}\nIdentityFile ~/.ssh/gpu\n", address.ip(), address.port());
    scene.host.write("../.ssh/config", entry);
    scene.host.sh("chmod 600 ~/.ssh/*");
}

#[test]
fn a_third_machine_is_worked_on_from_the_host_only_if_its_name_leads_to_that_very_machine() {
    let scene = trusted();
    let gpu = host();
    let impostor = host();
    scene.laptop.add_host("gpu", &gpu, "");
    let waits = "touch began; until [ -e go ]; do sleep 0.02; done; echo once >>log";
    scene.model.cast([("train", vec![bash(waits), bash("echo again >>log")])]);
    let run = scene.laptop.start(&[&["run", "-w", "gpu:project"], FULL, &["train"]].concat());
    gpu.wait_for_file("began");
    let talk = scene.latest();

    introduce(&scene, &impostor);
    talk.cli("move", &["devbox"]).fails_with("the name gpu leads to another machine");
    introduce(&scene, &gpu);
    talk.cli("move", &["devbox"]).ok();
    gpu.network.go_down();
    gpu.sh("touch go");
    run.finish().ok();
    assert_eq!(gpu.sh("xargs <log"), "once again");

    gpu.network.restore();
    talk.cli("move", &["local"]).ok();
    talk.cli("undo", &[]).ok();
    assert!(!gpu.path("log").exists());
    assert_eq!(impostor.sh("ls"), "");
}
