//! `cp`, `forward` and `doctor`.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use mework_testkit::{Direction, HostOptions, assert_has, eventually, run};

use crate::scene::*;

const DESCRIBE: &str = "find . -mindepth 1 -printf '%p %y %m %l\\n' | LC_ALL=C sort; cat 'sub/é x'";

#[test]
fn a_folder_keeps_its_modes_and_links_up_across_and_down() {
    let (scene, other) = (Scene::new(), host());
    scene.laptop.add_host("gpu", &other, "");
    let here = |script: &str| run(scene.laptop.command("sh").args(["-ec", script]));
    here(
        "mkdir -p tree/sub tree/empty tree/.git; cd tree; echo text >'sub/é x'; touch run private; chmod 755 run; chmod 600 private; ln -s /etc/passwd link; chmod 555 sub",
    );
    scene.laptop.mework(&["cp", "tree", PROJECT]).ok();
    scene.laptop.mework(&["cp", "devbox:project/tree", "gpu:renamed"]).ok();
    scene.laptop.mework(&["cp", "gpu:renamed", "back/"]).ok();
    let original = here(&format!("cd tree; {DESCRIBE}"));
    assert_eq!(scene.host.sh(&format!("cd tree; {DESCRIBE}")), original);
    assert_eq!(here(&format!("cd back/renamed; {DESCRIBE}")), original);

    scene.laptop.mework(&["cp", "-r", "tree/run", "tree/private", "devbox:both"]).ok();
    assert_eq!(scene.host.sh("ls ../both"), "private\nrun");
    scene.host.sh("touch tree/theirs");
    here("echo new >tree/run; chmod 755 tree/sub back/renamed/sub");
    scene.host.sh("chmod 755 tree/sub");
    scene.laptop.mework(&["cp", "tree", PROJECT]).ok();
    assert_eq!(scene.host.sh("cat tree/run; ls -A . tree/theirs"), "new\ntree/theirs\n\n.:\ntree");
}

#[test]
fn a_copy_that_fails_or_is_interrupted_leaves_the_target_as_it_was() {
    let scene =
        Scene::on(HostOptions { late_setup: "mount -t tmpfs -o size=1m,uid=4242 small /mnt", ..HostOptions::USUAL });
    scene.host.sh("echo old >file; echo old >/mnt/file");
    scene.laptop.write("file", vec![7; 30 << 20]);
    assert_has!(scene.laptop.mework(&["cp", "nope", PROJECT]).fails(1), "Local: ", "nope: No such file");
    assert_has!(scene.laptop.mework(&["cp", "file", "devbox:no/such/place"]).fails(1), "SSH: devbox", "does not exist");
    assert_has!(scene.laptop.mework(&["cp", "file", "devbox:/mnt"]).fails(1), "SSH: devbox", "No space left");

    let network = &scene.host.network;
    network.shape(std::time::Duration::ZERO, Some(20e6));
    let mut copying = scene.laptop.in_terminal(&["cp", "file", PROJECT]);
    network.wait_for_bytes(Direction::ToHost, network.bytes(Direction::ToHost) + 500_000);
    copying.answer("/30.00 MiB", "\x03");
    copying.exits(130);
    eventually(|| scene.host.sh("ls -A . /mnt; cat file /mnt/file"), ".:\nfile\n\n/mnt:\nfile\nold\nold");
}

#[test]
fn a_forwarded_connection_survives_a_cut_and_a_closed_port_is_reported() {
    let scene = Scene::on(HostOptions { sshd_config: "DisableForwarding yes", ..HostOptions::USUAL });
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    assert_has!(scene.laptop.mework(&["forward", "devbox", &port.to_string()]).fails(1), "can't listen", "LOCAL_PORT");
    let forward = scene.laptop.start(&["forward", "devbox", &format!("{port}:0")]);
    let local = forward.stdout.wait_for("\n").split(' ').next().unwrap().to_owned();

    let mut client = TcpStream::connect(&local).unwrap();
    client.write_all(b"before ").unwrap();
    let (mut accepted, mut request, mut response) = (server.accept().unwrap().0, String::new(), String::new());
    scene.host.network.cut();
    client.write_all(b"after").and_then(|()| client.shutdown(std::net::Shutdown::Write)).unwrap();
    accepted.read_to_string(&mut request).and_then(|_| accepted.write_all(b"answer")).unwrap();
    drop((accepted, server));
    client.read_to_string(&mut response).unwrap();
    assert_eq!([request, response], ["before after", "answer"]);
    forward.stderr.wait_for("reconnected");

    let _refused = TcpStream::connect(&local).unwrap();
    forward.stderr.wait_for(&format!("SSH: devbox: port {port}: Connection refused"));
    scene.laptop.mework(&["disconnect", "devbox"]).ok();
    assert_has!(forward.finish().fails(1), "it was disconnected");
}

#[test]
fn doctor_names_the_step_that_fails() {
    let scene = Scene::new();
    let doctor = |code| scene.laptop.mework(&["doctor", "devbox"]).fails(code);
    assert_has!(doctor(0), "✓ config", "✓ route", "✓ login", "✓ agent", "✓ shells", "jobs survive", "✓ command");
    assert_has!(scene.laptop.mework(&["doctor"]).ok(), "Local", "✓ model: lab/m");
    scene.host.write("../.bashrc", "exit");
    assert_has!(doctor(1), "✓ login", "✗ agent");
    scene.host.sh("rm ../.ssh/authorized_keys");
    assert_has!(doctor(1), "✓ route", "✗ login: SSH: devbox: the login as tester was refused");
    scene.host.network.go_down();
    assert_has!(doctor(1), "✗ connection");
    scene.laptop.append(".mework/config.toml", "broken");
    assert_has!(doctor(1), "✗ config", "line 7");
}
