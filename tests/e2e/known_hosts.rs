use std::fs;

use mework_testkit::{HostOptions, Running, assert_has, assert_lacks, keygen, run};

use crate::scene::*;

#[test]
fn a_new_key_is_asked_about_and_saved_as_ssh_would() {
    let (host, laptop) = (host(), laptop());
    laptop.name_host("devbox", &host, &format!("HashKnownHosts yes\nIdentityFile {}", host.user_key().display()));
    laptop.write(".ssh/known_hosts", "# no newline after this");
    let fingerprint = run(laptop.command("ssh-keygen").arg("-lf").arg(laptop.write("key.pub", host.host_key())));
    let fingerprint = fingerprint.split(' ').nth(1).unwrap();
    assert_has!(laptop.mework(&["connect", "devbox"]).fails(1), "not a known host", fingerprint, "at a terminal");

    for (answer, code) in [("no\r", 1), ("yes\r", 0)] {
        assert_lacks!(host.log(), "publickey");
        let mut terminal = laptop.in_terminal(&["connect", "devbox"]);
        assert_has!(terminal.answer("Trust it?", answer), fingerprint);
        terminal.exits(code);
    }
    assert_has!(fs::read_to_string(laptop.path(".ssh/known_hosts")).unwrap(), "this\n|1|");
    run(&mut laptop.ssh(&["-oStrictHostKeyChecking=yes", "devbox", "true"]));
}

#[test]
fn a_changed_key_is_refused_before_the_login() {
    let (host, laptop) = (host(), laptop());
    laptop.name_host("devbox", &host, &format!("HostKeyAlias box\nIdentityFile {}", host.user_key().display()));
    let file = laptop.write(".ssh/known_hosts", format!("# mine\n\nbox {}\n", keygen(&laptop.path("old"), &[])));
    let screen = laptop.in_terminal(&["connect", "devbox"]).exits(1).replace('\n', "");
    assert_has!(screen, "host key has changed", "SHA256:", format!("{}:3", file.display()), "ssh-keygen -R 'box'");
    assert_lacks!(host.log(), "publickey");
}

#[test]
fn every_form_gets_the_verdict_that_ssh_gives() {
    let laptop = laptop();
    let [authority, stranger] = ["ca", "stranger"].map(|name| keygen(&laptop.path(name), &[]));
    let [other_type, unknown_type] = [("second_key", "256"), ("unknown", "384")]
        .map(|(name, bits)| keygen(&laptop.path(name), &["-t", "ecdsa", "-b", bits]));
    let host = host_with(HostOptions {
        sshd_config: "HostCertificate /run/host/host_key-cert.pub\nHostKey /run/host/second_key",
        setup: "ssh-keygen -q -s /run/host/ca -h -I host -n box.example /run/host/host_key.pub",
        files: &[&laptop.path("ca"), &laptop.path("second_key")],
        ..HostOptions::USUAL
    });
    let (key, ip, port) = (host.host_key(), host.network.address.ip(), host.network.address.port());
    let own_file = laptop.path("my hosts/known");
    let settings = format!(
        "StrictHostKeyChecking yes\nUserKnownHostsFile /nonexistent \"{}\"\nIdentityFile {}",
        own_file.display(),
        host.user_key().display()
    );
    laptop.write(".ssh/config", "GlobalKnownHostsFile /dev/null\n");
    laptop.name_host("plain", &host, &settings);
    for name in ["box.example", "other.example"] {
        laptop.name_host(name, &host, &format!("HostKeyAlias {name}\n{settings}"));
    }
    let hashed = laptop.write("hashed", format!("[{ip}]:{port} {key}\n"));
    run(laptop.command("ssh-keygen").arg("-Hf").arg(&hashed));

    for (alias, lines, is_trusted) in [
        ("plain", fs::read_to_string(hashed).unwrap(), true),
        ("plain", format!("garbage\r\nother,[{ip}]:{port}\t{key} a comment\r\n"), true),
        ("plain", format!("[{ip}]:1 {key}"), false),
        ("plain", format!("{ip} {key}"), true),
        ("plain", format!("[127.*]:* {key}"), true),
        ("plain", format!("*,![{ip}]:*,!{ip} {key}"), false),
        ("plain", format!("* {stranger}\n* {key}"), true),
        ("plain", format!("* {other_type}"), true),
        ("plain", format!("* {unknown_type}"), false),
        ("plain", format!("* {key}\n@revoked * {key}"), false),
        ("box.example", format!("BOX.exampl? {key}"), true),
        ("box.example", format!("@cert-authority *.example {authority}"), true),
        ("other.example", format!("@cert-authority *.example {authority}"), false),
        ("box.example", format!("@cert-authority *.example {stranger}"), false),
        ("box.example", format!("@cert-authority * {stranger}\nbox.example {key}"), true),
        ("box.example", format!("@cert-authority * {authority}\n@revoked * {authority}"), false),
    ] {
        laptop.write("my hosts/known", lines.clone() + "\n");
        let by_ssh = Running::start(&mut laptop.ssh(&["-oUpdateHostKeys=no", alias, "true"])).finish();
        let by_us = laptop.mework(&["connect", alias]);
        assert_eq!(
            [by_ssh.code == Some(0), by_us.code == Some(0)],
            [is_trusted; 2],
            "{lines}\n{}\n{}",
            by_ssh.stderr,
            by_us.stderr
        );
        laptop.mework(&["disconnect", alias]).ok();
    }
}
