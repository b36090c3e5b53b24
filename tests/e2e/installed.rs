//! `MEWORK_INSTALLED` names another binary to try, such as one from an archive.

use std::{fs, path::Path};

use mework_testkit::{HostOptions, Model, Protocol, TestHost, assert_has, say};

use crate::scene::*;

#[test]
fn the_binary_alone_does_the_job_and_serves_the_page_for_a_user_who_is_not_root() {
    let (devbox, model) = (TestHost::start(), Model::start(Protocol::Chat));
    let program = std::env::var("MEWORK_INSTALLED").unwrap_or(env!("CARGO_BIN_EXE_mework").into());
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    // A second test host plays the laptop: it has a user of its own, and can't see the checkout.
    let setup = format!("cp /run/host/mework .; [ ! -d '{0}' ] || mount -t tmpfs empty '{0}'", checkout.display());
    let laptop = TestHost::with(HostOptions { files: &[Path::new(&program)], setup: &setup, ..HostOptions::USUAL });
    let (ip, port) = (devbox.address.ip(), devbox.address.port());
    laptop.write("../.ssh/config", format!("Host devbox\nHostName {ip}\nPort {port}\n"));
    laptop.write("../.ssh/known_hosts", format!("[{ip}]:{port} {}\n", devbox.host_key()));
    laptop.write("../.ssh/id_ed25519", fs::read(devbox.user_key()).unwrap());
    laptop.sh(&format!("chmod 600 ~/.ssh/*; ~/mework provider add lab --base-url {} --model m", model.url));

    model.then(together([write("made", "by the model"), bash("cat made")])).then(say("Done."));
    assert_eq!(laptop.sh("id -u; ~/mework run -w devbox:~/project --security full 'make it'"), "4242\nDone.");
    assert_has!(model.last_request().last_result(), "by the model");
    assert_eq!((devbox.sh("ls"), laptop.sh("ls")), ("made".into(), String::new()));

    let url = laptop.sh("~/mework open --no-browser devbox:~/project");
    let mut browser = std::process::Command::new("node");
    browser.current_dir(node_project("web")).args(["visit.js", &url]);
    assert_has!(mework_testkit::run(&mut browser), "by the model", "Done.");
}
