//! ssh_config, keys, passwords and jump hosts.

use std::{fs, path::Path};

use mework_testkit::{HostOptions, Laptop, Running, TestHost, assert_has, assert_lacks, eventually, keygen, run};

use crate::scene::*;

const PASSWORDS: HostOptions = HostOptions { sshd_config: "PasswordAuthentication yes", ..HostOptions::USUAL };

/// RFC 4226's test secret, whose first codes are these.
const CODES: [&str; 2] = ["755224", "287082"];
const KEY_AND_CODE: HostOptions = HostOptions {
    sshd_config: "UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive",
    setup: r"echo 'HOTP tester - 3132333435363738393031323334353637383930' >/run/codes
        printf 'auth required pam_oath.so usersfile=/run/codes\naccount required pam_permit.so\nsession required pam_permit.so\n' >/run/pam
        mount --bind /run/pam /etc/pam.d/sshd",
    ..HostOptions::USUAL
};

fn known_host(host: &TestHost, settings: &str) -> Laptop {
    let laptop = laptop();
    laptop.name_host("devbox", host, settings);
    laptop.trust(host);
    laptop
}

fn whoami(laptop: &Laptop, host: &str) -> mework_testkit::Finished {
    laptop.mework(&["exec", &format!("{host}:"), "--", "id -un"])
}

fn start_agent(laptop: &Laptop, keys: &[&Path]) -> (Running, String) {
    let socket = laptop.path("agent").display().to_string();
    let agent = Running::start(laptop.command("ssh-agent").args(["-D", "-a", &socket]));
    eventually(|| Path::new(&socket).exists(), true);
    run(laptop.command("ssh-add").args(keys).env("SSH_AUTH_SOCK", &socket));
    (agent, socket)
}

fn authorize(host: &TestHost, line: &str) {
    host.write("../.ssh/authorized_keys", format!("{line}\n"));
}

#[test]
fn include_and_match_mean_what_they_mean_to_ssh() {
    let (host, laptop) = (host(), laptop());
    let (address, folder) = (host.network.address, laptop.path(".ssh/conf.d").display().to_string());
    laptop.trust(&host);
    laptop.write(
        ".ssh/conf.d/10-box.conf",
        format!("Host box other # two names\n  HostName {}\n  User wrong\n", address.ip()),
    );
    let key = laptop.write("keys with spaces/tester", fs::read(host.user_key()).unwrap());
    run(laptop.command("chmod").arg("600").arg(&key));
    let identity = format!("IdentityFile \"{}/%r\"", key.parent().unwrap().display());
    let after = format!("Match host {}\n  Port {}\n  {identity}", address.ip(), address.port());
    laptop.append(
        ".ssh/config",
        &format!("Match originalhost box\n  User tester\nMatch all\nInclude {folder}/*.conf\n{after}\n"),
    );

    assert_eq!(whoami(&laptop, "box").ok(), run(&mut laptop.ssh(&["box", "id -un"])));
    assert_has!(whoami(&laptop, "other").fails(255), "SSH: other", "login as wrong was refused");
    assert_eq!(whoami(&laptop, "tester@other").ok(), "tester");
    assert_eq!(
        laptop.mework(&["exec", &format!("ssh://tester@{address}/~/project"), "--", "pwd"]).ok(),
        "/home/tester/project"
    );
    assert_has!(laptop.mework(&["hosts"]).ok(), "SSH: box", "SSH: other");
    assert_eq!(host.log().matches("Accepted publickey").count(), 2, "three names for one account share a link");
}

#[test]
fn a_host_that_cannot_be_used_is_an_error_and_nothing_runs_elsewhere() {
    let scene = Scene::new();
    scene.host.network.go_down();
    assert_has!(scene.exec("touch ~/misplaced").fails(255), "SSH: devbox");
    assert!(!scene.laptop.path("misplaced").exists());
    assert_has!(
        scene.laptop.mework(&["connect", "no..such"]).fails(1),
        "SSH: no..such",
        "can't be resolved",
        "ssh_config"
    );
    let closed = mework_testkit::free_address();
    assert_has!(scene.laptop.mework(&["connect", &format!("ssh://{closed}")]).fails(1), "Connection refused");
    scene.laptop.append(".ssh/config", "Nonsense here\n");
    assert_has!(
        scene.laptop.mework(&["connect", "devbox"]).fails(1),
        "SSH: devbox",
        ".ssh/config",
        "Bad configuration option"
    );
}

#[test]
fn one_login_to_each_of_two_jump_hosts_serves_every_host_behind_them() {
    let [outer, inner, first, second] = std::array::from_fn(|_| TestHost::start());
    let laptop = laptop();
    laptop.add_host("outer", &outer, "");
    laptop.name_host("inner", &inner, &format!("IdentityFile {}", inner.user_key().display()));
    laptop.add_host("first", &first, "ProxyJump outer,inner");
    laptop.add_host("second", &second, "ProxyJump outer,inner");
    assert_has!(whoami(&laptop, "first").fails(255), "jump host inner", "not a known host");
    assert_eq!(first.network.connections(), 0);

    laptop.trust(&inner);
    assert_eq!([whoami(&laptop, "first").ok(), whoami(&laptop, "second").ok()], ["tester"; 2]);
    assert_eq!([&outer, &inner].map(|jump| jump.log().matches("Accepted publickey").count()), [1, 1]);

    let mut job = laptop.start(&["exec", "first:", "--", "echo ready; cat"]);
    job.stdout.wait_for("ready");
    outer.network.go_down();
    job.stderr.wait_for("reconnecting");
    assert_has!(whoami(&laptop, "second").fails(255), "jump host outer");
    assert_eq!(second.network.connections(), 1, "a jump host that is down is never bypassed");
    outer.network.restore();
    job.type_line("through");
    assert_eq!(job.finish().ok(), "ready\nthrough");
}

#[test]
fn a_proxy_command_carries_the_session_and_its_complaints_are_shown() {
    let (host, laptop) = (TestHost::start(), laptop());
    laptop.add_host("devbox", &host, "ProxyCommand tunnel %h %p %r");
    laptop.install("tunnel", "echo 'token expired' >&2; exit 1");
    assert_has!(whoami(&laptop, "devbox").fails(255), "token expired");
    assert_eq!(host.network.connections(), 0);
    laptop.install("tunnel", "[ $3 = tester ] && exec busybox nc $1 $2");
    assert_eq!(whoami(&laptop, "devbox").ok(), "tester");
}

#[test]
fn of_ten_keys_in_an_agent_only_the_chosen_one_is_offered() {
    let (host, mut laptop) = (host(), laptop());
    let keys: Vec<_> = (0..10).map(|number| laptop.path(&format!("key{number}"))).collect();
    let public: Vec<_> = keys
        .iter()
        .map(|key| keygen(key, if key.ends_with("key9") { &["-t", "rsa", "-b", "2048"] } else { &[] }))
        .collect();
    authorize(&host, &public[9]);
    let (_agent, socket) = start_agent(&laptop, &keys.iter().map(|key| key.as_path()).collect::<Vec<_>>());
    fs::remove_file(&keys[9]).unwrap();
    laptop.trust(&host);
    laptop.name_host(
        "chosen",
        &host,
        &format!("IdentityAgent {socket}\nIdentitiesOnly yes\nIdentityFile {}.pub", keys[9].display()),
    );
    laptop.name_host("any", &host, "");

    assert_eq!(whoami(&laptop, "chosen").ok(), "tester");
    assert_lacks!(host.wait_for_log("Accepted publickey"), "Failed publickey");
    laptop.mework(&["disconnect", "chosen"]).ok();
    assert_has!(whoami(&laptop, "any").fails(255), "No key was found");
    // The controller is already running, so this must come from the client's environment.
    laptop.variables.insert("SSH_AUTH_SOCK".into(), socket);
    assert_has!(whoami(&laptop, "any").fails(255), "IdentitiesOnly yes");
    authorize(&host, &public[2]);
    assert_eq!(whoami(&laptop, "any").ok(), "tester");
}

#[test]
fn an_encrypted_key_is_asked_for_once_and_only_if_the_host_would_take_it() {
    let host = host();
    let laptop = known_host(&host, "IdentityFile ~/other\nIdentityFile ~/key");
    keygen(&laptop.path("other"), &["-N", "unused", "-a", "1"]);
    authorize(&host, &keygen(&laptop.path("key"), &["-N", "open sesame", "-t", "ecdsa", "-a", "1"]));
    assert_has!(whoami(&laptop, "devbox").fails(255), "/key needs its passphrase", "mework connect");

    let mut terminal = laptop.in_terminal(&["connect", "devbox"]);
    terminal.answer("/key:", "wrong\r");
    terminal.answer("That was wrong", "open sesame\r");
    assert_lacks!(terminal.exits(0), "sesame", "/other");
    laptop.mework(&["disconnect", "devbox"]).ok();
    assert_eq!(whoami(&laptop, "devbox").ok(), "tester");
}

#[test]
fn a_user_certificate_logs_in_from_a_file_and_from_an_agent() {
    let host = host();
    let mut laptop = known_host(&host, "IdentityFile ~/key");
    authorize(&host, &format!("cert-authority {}", keygen(&laptop.path("ca"), &[])));
    keygen(&laptop.path("key"), &["-t", "rsa", "-b", "2048"]);
    assert_has!(whoami(&laptop, "devbox").fails(255), "was refused", "Keys tried: ");
    run(laptop.command("ssh-keygen").args(["-s", "ca", "-I", "me", "-n", "tester", "key.pub"]));
    assert_eq!(whoami(&laptop, "devbox").ok(), "tester");

    laptop.mework(&["disconnect", "devbox"]).ok();
    let (_agent, socket) = start_agent(&laptop, &[&laptop.path("key")]);
    run(laptop.command("rm").args(["key", "key.pub", "key-cert.pub"]));
    laptop.variables.insert("SSH_AUTH_SOCK".into(), socket);
    assert_eq!(whoami(&laptop, "devbox").ok(), "tester");
}

#[test]
fn a_password_is_asked_at_the_terminal_kept_for_reconnects_and_never_stored() {
    let host = host_with(PASSWORDS);
    let laptop = known_host(&host, "");
    assert_has!(whoami(&laptop, "devbox").fails(255), "needs a password");
    let mut terminal = laptop.in_terminal(&["exec", "devbox:", "--", "echo ready; head -1"]);
    terminal.answer("Password for tester@", "wrong\r");
    terminal.wait_for_nth(2, "Password for");
    terminal.press("correct horse\r");
    terminal.wait_for("ready");
    host.network.cut();
    terminal.answer("reconnected", "typed\r");
    assert_lacks!(terminal.exits(0), "horse");
    Running::start(laptop.command("grep").args(["-ra", "correct horse", ".mework"])).finish().fails(1);
}

#[test]
fn chat_asks_for_a_password_says_when_it_is_wrong_and_gives_up_at_one_esc() {
    let host = host_with(PASSWORDS);
    let laptop = known_host(&host, "");
    laptop.add_model(&mework_testkit::Model::start(mework_testkit::Protocol::Chat), "");
    let mut cancelled = laptop.in_terminal(&["chat", "-w", "devbox:"]);
    cancelled.answer("Esc cancels", "\x1b");
    assert_has!(cancelled.exits(1), "the login was cancelled");

    let chat = laptop.in_terminal(&["chat", "-w", "devbox:"]);
    chat.answer("Password for tester@", "wrong\r");
    chat.answer("that was not accepted", "correct horse\r");
    chat.wait_for("● SSH: devbox");
    assert_lacks!(chat.raw(), "horse");
}

#[test]
fn a_key_and_a_slowly_typed_code_cover_install_and_work_and_a_reconnect_waits_for_the_next() {
    let (host, laptop) = (TestHost::with(KEY_AND_CODE), laptop());
    laptop.add_host("devbox", &host, "ConnectTimeout 3");
    laptop.append(".mework/config.toml", "[controller]\nidle_minutes = 0.02\n");
    let mut terminal = laptop.in_terminal(&["connect", "devbox"]);
    terminal.wait_for("One-time password");
    // Time itself is what is tested here: longer than the connect timeout, and then than the controller's idle time.
    std::thread::sleep(std::time::Duration::from_secs(4));
    terminal.press(&format!("{}\r", CODES[0]));
    terminal.exits(0);
    std::thread::sleep(std::time::Duration::from_secs(3));

    let mut job = laptop.start(&["exec", "devbox:", "--", "echo ready; cat"]);
    job.stdout.wait_for("ready");
    assert_eq!(host.network.connections(), 1);
    host.network.cut();
    job.stderr.wait_for("waiting for a new login");
    assert_eq!(laptop.mework(&["hosts", "--json"]).json()[0]["state"], "needs_login");
    let mut again = laptop.in_terminal(&["connect", "devbox"]);
    again.answer("One-time password", &format!("{}\r", CODES[1]));
    again.exits(0);
    job.type_line("resumed");
    assert_eq!(job.finish().ok(), "ready\nresumed");
    assert_eq!(host.network.connections(), 3);
}

#[test]
fn a_terminal_asks_for_the_next_code_in_place() {
    let (host, laptop) = (host_with(KEY_AND_CODE), laptop());
    laptop.add_host("devbox", &host, "");
    let mut terminal = laptop.in_terminal(&["shell", "devbox:", "--shell", "sh"]);
    terminal.answer("One-time password", &format!("{}\r", CODES[0]));
    terminal.answer("$ ", "kept=yes; echo set$kept\r");
    terminal.wait_for("setyes");
    host.network.cut();
    terminal.wait_for_nth(2, "One-time password");
    terminal.press(&format!("{}\r", CODES[1]));
    terminal.answer("reconnected", "echo still$kept; exit\r");
    let screen = terminal.exits(0);
    assert_has!(screen, "stillyes");
    assert_lacks!(screen, CODES[1]);
}

#[test]
fn a_method_that_we_lack_is_named_with_the_way_round() {
    let host = host_with(HostOptions {
        sshd_config: "PubkeyAuthentication no\nGSSAPIAuthentication yes",
        ..HostOptions::USUAL
    });
    let screen = known_host(&host, "").in_terminal(&["connect", "devbox"]).exits(1).replace('\n', "");
    assert_has!(screen, "gssapi-with-mic", "transport = \"openssh\"");
    assert_lacks!(screen, "Password");
}

#[test]
fn the_systems_ssh_can_be_the_transport_with_its_prompts_at_the_client() {
    let (host, laptop) = (TestHost::with(PASSWORDS), laptop());
    laptop.name_host("corp", &host, "RemoteCommand tmux\nRequestTTY force");
    laptop.append(".mework/config.toml", "[hosts.corp]\ntransport = \"openssh\"\n");
    assert_has!(whoami(&laptop, "corp").fails(255), "SSH: corp", "Host key verification failed");
    let mut terminal = laptop.in_terminal(&["connect", "corp"]);
    terminal.answer("(yes/no", "yes\r");
    terminal.answer("password:", "correct horse\r");
    assert_lacks!(terminal.exits(0), "horse");
    assert_eq!(whoami(&laptop, "corp").ok(), "tester");
}

#[test]
fn a_forwarded_agent_follows_a_reconnect_and_is_offered_only_when_asked_for() {
    let (host, mut laptop) = (host(), laptop());
    laptop.add_host("plain", &host, "");
    laptop.add_host("forwarding", &host, "ForwardAgent yes");
    let (_agent, socket) = start_agent(&laptop, &[&host.user_key()]);
    laptop.variables.insert("SSH_AUTH_SOCK".into(), socket);
    laptop.mework(&["exec", "plain:", "--", "ssh-add -l"]).fails(2);
    laptop.mework(&["disconnect", "plain"]).ok();

    let mut shell = laptop.start(&["exec", "forwarding:", "--", "ssh-add -l; read line; ssh-add -l"]);
    shell.stdout.wait_for("ED25519");
    host.network.cut();
    shell.type_line("again");
    assert_eq!(shell.finish().ok().matches("ED25519").count(), 2);
}
