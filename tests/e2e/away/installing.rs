use mework_testkit::{Running, assert_has, say};

use super::*;

#[test]
fn mework_puts_itself_on_a_host_once() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", TRUST);
    let list = || scene.laptop.mework(&["--on", "devbox", "conversation", "list"]).exits(0).stderr;
    assert_has!(list(), "putting Mework in /home/tester/.mework/controller");
    scene.laptop.mework(&["--on", "devbox", "shutdown"]).ok();
    eventually(|| scene.host.processes("mework controller"), [""; 0]);
    assert!(!list().contains("putting Mework"));
    assert_eq!(scene.host.processes("mework controller"), ["/home/tester/.mework/controller/mework controller"]);
}

#[test]
fn a_build_that_does_not_run_there_is_named_with_what_to_do_and_an_installed_one_is_used() {
    let shared_folder = Path::new(env!("CARGO_BIN_EXE_mework")).parent();
    let scene = Scene::on(HostOptions { shared_folder, ..HostOptions::USUAL });
    scene.laptop.append(".mework/config.toml", TRUST);
    let name = format!(".mework/agents/mework-linux-{}", std::env::consts::ARCH);
    scene.laptop.write(&name, "#!/bin/sh\necho 'GLIBC_2.99 not found' >&2; exit 1\n");
    let list = || scene.laptop.mework(&["--on", "devbox", "conversation", "list"]);

    let refusal = list().fails(1);
    assert_has!(refusal, "GLIBC_2.99 not found");
    assert_has!(refusal, "Install Mework on the host");
    assert_has!(refusal, &name);
    scene.host.install_mework();
    assert!(!list().exits(0).stderr.contains("putting Mework"));
}

#[test]
fn an_older_controller_finishes_its_turn_for_a_newer_laptop_and_is_then_replaced() {
    let scene = trusted();
    let long_ago = "touch -d 2020-01-01";
    scene.host.sh(&format!("cd ~/.local/bin; rm mework; cp /run/shared/mework .; {long_ago} mework"));
    let ours = scene.laptop.write(&format!(".mework/agents/mework-linux-{}", std::env::consts::ARCH), "");
    Running::start(scene.laptop.command("sh").args(["-c", &format!("{long_ago} \"$0\"")]).arg(&ours)).finish().ok();
    scene.model.then(held("work")).then(say("Done."));
    let talk = begin(&scene, "work", "full");
    wait_until_held(&scene, "work");
    talk.cli("move", &["devbox"]).ok();
    let pid = || scene.host.sh("pgrep -f '[m]ework controller$'");
    let older = pid();

    std::fs::remove_file(ours).unwrap();
    scene.host.sh("ln -sf /run/shared/mework ~/.local/bin/mework");
    scene.laptop.kill_controller();
    talk.cli("show", &[]).ok();
    assert_eq!(pid(), older);
    release(&scene, "work");
    wait_until_finished(&talk);

    let is_replaced = || {
        scene.laptop.mework(&["shutdown"]).ok();
        talk.cli("show", &[]).ok();
        pid() != older
    };
    eventually(is_replaced, true);
    talk.turn("and again", []);
}
