//! Work on a host's own controller, which goes on while the laptop is away.

mod checks;
mod faults;
mod installing;
mod keys;
mod moving;
mod notifying;
mod out_of_reach;
mod servers;
mod tasks;

use std::path::Path;

use mework_testkit::{HostOptions, Protocol, Reply, TestHost, eventually};
use serde_json::{Value, json};

use crate::scene::{PROJECT, REPOSITORY, Scene, Talk, bash, host_with};

const KEY: &str = "sk-lent-0123456789-secret";
const TRUST: &str = "[hosts.devbox]\ncontroller = true\n";

fn host_that_has_mework() -> TestHost {
    let shared_folder = Path::new(env!("CARGO_BIN_EXE_mework")).parent();
    let host = host_with(HostOptions { shared_folder, ..HostOptions::USUAL });
    host.install_mework();
    host.sh(REPOSITORY);
    host
}

/// `lab` has its key in a variable.
fn untrusted() -> Scene {
    let mut scene = Scene::of(host_that_has_mework(), Protocol::Chat, "api_key_env = \"LAB_KEY\"");
    scene.laptop.variables.insert("LAB_KEY".into(), KEY.into());
    scene
}

pub fn trusted() -> Scene {
    let scene = untrusted();
    scene.laptop.append(".mework/config.toml", TRUST);
    scene
}

/// A new conversation whose turn has begun.
fn begin<'a>(scene: &'a Scene, message: &str, security: &str) -> Talk<'a> {
    let opened = scene.laptop.api("open", json!({"workspaces": [PROJECT], "security": security}));
    let talk = scene.talk_of(opened["id"].as_str().unwrap());
    talk.send(message);
    talk
}

/// It adds its name to `~/log`, and runs until [`release`].
fn held(name: &str) -> Reply {
    bash(&format!(
        "echo {name} >>~/log; touch ~/began-{name}; until [ -e ~/go-{name} ]; do sleep 0.02; done; echo released"
    ))
}

fn wait_until_held(scene: &Scene, name: &str) {
    scene.host.wait_for_file(&format!("~/began-{name}"));
}

fn release(scene: &Scene, name: &str) {
    scene.host.sh(&format!("touch ~/go-{name}"));
}

fn close_the_lid(scene: &Scene) {
    scene.laptop.kill_controller();
    scene.host.network.go_down();
}

/// The first column of each row, from the database of the host's controller.
fn on_the_host(scene: &Scene, sql: &str) -> String {
    let script =
        "import sqlite3, sys; print(*(row[0] for row in sqlite3.connect(sys.argv[1], 60).execute(sys.stdin.read())))";
    scene
        .host
        .start_script(&format!("python3 -c '{script}' ~/.mework/controller/data/mework.db"))
        .with_input(sql)
        .finish()
        .ok()
}

fn wait_until_finished(talk: &Talk) -> Value {
    eventually(
        || json!([talk.view()["running"], talk.view()["ending"], talk.view()["failure"]]),
        json!([false, "finished", null]),
    );
    talk.view()
}

fn results(view: &Value) -> Vec<&str> {
    view["timeline"].as_array().unwrap().iter().filter_map(|entry| entry["result"]["text"].as_str()).collect()
}
