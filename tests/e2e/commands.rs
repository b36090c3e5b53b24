//! `exec`, and the shell tools.

use mework_testkit::{HostOptions, assert_has, assert_lacks, eventually};
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::json;

use crate::scene::*;

#[test]
fn connect_installs_the_agent_once_and_reports_the_shells_that_exist() {
    let scene = Scene::without_agent(HostOptions {
        late_setup: "mount --bind /dev/null $(realpath /bin/zsh)",
        ..HostOptions::USUAL
    });
    assert_eq!(scene.laptop.mework(&["hosts", "--json"]).json()[0]["state"], "disconnected");
    let mut first = scene.laptop.in_terminal(&["connect", "devbox"]);
    assert_has!(first.exits(0), "SSH: devbox is connected", "jobs survive a disconnect");
    assert_has!(first.raw(), "installing Mework");
    assert_has!(scene.laptop.mework(&["hosts"]).ok(), "devbox  SSH: devbox  connected");

    scene.laptop.mework(&["shutdown"]).ok();
    let uploaded = scene.host.network.bytes(mework_testkit::Direction::ToHost);
    let host = scene.laptop.mework(&["connect", "devbox", "--json"]).json();
    assert!(scene.host.network.bytes(mework_testkit::Direction::ToHost) - uploaded < 20_000);
    assert_eq!(
        [&host["machine"], &host["os"], &host["arch"], &host["home"]],
        ["SSH: devbox", "linux", std::env::consts::ARCH, "/home/tester"]
    );
    let shells: Vec<_> =
        host["shells"].as_array().unwrap().iter().filter(|shell| shell["name"] != "powershell").collect();
    assert_eq!(
        shells,
        [&json!({"name": "bash", "path": "/usr/bin/bash"}), &json!({"name": "sh", "path": "/usr/bin/sh"})]
    );
    assert_has!(scene.tool("zsh", json!({"command": "true"})).fails(1), "zsh is not installed", "bash, sh");
    let libraries = scene.host.sh("ldd ../.mework/agent/*/mework-agent 2>&1 || true");
    assert!(["not a dynamic executable", "statically linked"].contains(&libraries.trim()), "{libraries}");
}

#[test]
fn exec_passes_bytes_and_the_exit_code_exactly() {
    let scene = Scene::new();
    let mut noise = vec![0; 20 << 20];
    StdRng::seed_from_u64(1).fill_bytes(&mut noise);
    let echoed = scene.start_exec("cat; printf 'err\\377' >&2; exit 7").with_input(noise.clone()).finish().exits(7);
    assert!(echoed.bytes == noise);
    assert_eq!(echoed.stderr, "err\u{fffd}");

    assert_eq!(scene.laptop.mework(&["exec", "devbox:", "--", "echo", "$PWD", "-n"]).ok(), "/home/tester -n");
    assert_eq!(
        scene.laptop.mework(&["exec", PROJECT, "--shell", "zsh", "--", "echo ${ZSH_VERSION:+zsh} $MEWORK_CALLER"]).ok(),
        "zsh"
    );
    assert_eq!(scene.exec("kill -9 $$").fails(137), "");
    assert_eq!(scene.start_exec("head -c 3").with_input(vec![b'x'; 30 << 20]).finish().ok(), "xxx");
    assert_has!(
        scene.laptop.mework(&["exec", "devbox:nope", "--", "true"]).fails(255),
        "SSH: devbox",
        "does not exist"
    );
    eventually(|| scene.jobs().len(), 0);
}

#[test]
fn exec_ends_its_command_when_interrupted_or_no_longer_read() {
    let scene = Scene::new();
    let polite = scene.start_exec("trap 'echo tidied; exit 3' INT; echo ready; while sleep 1; do :; done");
    polite.stdout.wait_for("ready");
    polite.interrupt();
    assert_eq!(polite.finish().exits(3).stdout, "ready\ntidied\n");

    let deaf = scene.start_exec("trap '' INT TERM HUP; echo ready; sleep 603");
    deaf.stdout.wait_for("ready");
    deaf.interrupt();
    deaf.stderr.wait_for("Ctrl-C again");
    deaf.interrupt();
    deaf.finish().fails(130);

    let pipeline = format!("{} exec devbox: -n -- yes unread | head -1", env!("CARGO_BIN_EXE_mework"));
    assert_eq!(mework_testkit::run(scene.laptop.command("sh").args(["-c", &pipeline])), "unread");
    eventually(|| scene.host.processes("sleep 603").len() + scene.host.processes("unread").len(), 0);
}

#[test]
fn a_quiet_background_child_does_not_hold_a_command_up_and_lives_on() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    assert_eq!(scene.shell("(cat gate; echo late; touch survived) & setsid sleep 604 & echo done").ok(), "done");
    assert_eq!(scene.exec("sleep 604 & echo done").ok(), "done");
    eventually(|| scene.jobs().len(), 0);
    scene.host.sh("echo >gate");
    scene.host.wait_for_file("survived");
    assert_eq!(scene.host.processes("sleep 604").len(), 2);
}

#[test]
fn nothing_waits_for_input_a_pager_an_editor_or_a_password() {
    let scene = Scene::new();
    assert_eq!(scene.shell("cat; read line; echo over").ok(), "over");
    let git = "git init -q; git -c user.name=a -c user.email=a@b";
    assert_has!(scene.shell(&format!("{git} commit --allow-empty")).fails(1), "empty commit message");
    assert_has!(scene.shell(&format!("{git} commit -q --allow-empty -m first; git -p log")).ok(), "first");
    scene.shell("$EDITOR file").fails(1);
    let asks = "printf 'protocol=https\\nhost=git.invalid\\n' | git credential fill";
    assert_has!(scene.shell(asks).fails(1), "Exit code 128", "call again with terminal");
    assert_has!(scene.shell("read -s password </dev/tty").fails(1), "call again with terminal");
}

#[test]
fn endless_output_keeps_its_head_and_tail_within_a_cap() {
    let scene = Scene::new();
    let result = scene.shell("echo FIRST; yes 'é日本' | head -c 90000000; echo LAST").ok();
    assert!(
        result.starts_with("FIRST\né日本")
            && result.ends_with("LAST")
            && (25_000..31_000).contains(&result.chars().count()),
        "{result}"
    );
    let file = result.split_whitespace().find(|word| word.starts_with("/tmp/")).unwrap();
    let kept = String::from_utf8(scene.host.read(file)).unwrap();
    assert!(((8 << 20) - 10..(8 << 20) + 100).contains(&kept.len()));
    assert_eq!((kept.matches("bytes were dropped here").count(), kept.matches('\u{fffd}').count()), (1, 0));

    let job = scene.tool("bash", json!({"command": "yes", "timeout": 300})).ok();
    assert_has!(job, "Running in the background");
    scene
        .laptop
        .mework(&[
            "jobs",
            "stop",
            scene.jobs().iter().find(|job| job["command"] == "yes").unwrap()["id"].as_str().unwrap(),
        ])
        .ok();
    assert_eq!(scene.host.processes("yes"), [""; 0]);
}

#[test]
fn output_is_interleaved_and_invalid_bytes_spare_their_neighbours() {
    let scene = Scene::new();
    assert_eq!(
        scene.shell(r"echo a; echo b >&2; printf 'é\377日\346'; printf '\234\254'; exit 4").fails(1),
        "Exit code 4\na\nb\né\u{fffd}日本\n"
    );
    assert_eq!(scene.shell("true # a comment").ok(), "(no output)");
    for shell in ["sh", "zsh"] {
        assert_eq!(scene.tool(shell, json!({"command": "cat <<END\nhere\nEND"})).ok(), "here");
    }
}

#[test]
fn the_folder_persists_only_after_success_inside_the_workspace() {
    let scene = Scene::new();
    scene.host.sh("mkdir -p a/b");
    let steps = [
        bash("cd a"),
        bash("cd b; false"),
        bash("cd /tmp"),
        bash("pwd"),
        bash("rm -r ../a"),
        bash("touch misplaced"),
        bash("pwd; ls"),
    ];
    let results = scene.results_of(FULL, [together(steps)]);
    assert_has!(results[2], "outside the workspace");
    assert_eq!(results[3], "/home/tester/project/a");
    assert_has!(results[5], "does not exist", "starts in /home/tester/project");
    assert_eq!(results[6], "/home/tester/project");
}

#[test]
fn commands_get_the_login_environment_which_is_captured_once() {
    let setup = r#"mkdir tools; printf '#!/bin/sh\necho found' >tools/mine; chmod +x tools/mine
        echo 'echo loud; echo >>~/logins; . ~/.bashrc' >.profile
        echo 'case $- in *i*) export PATH=~/tools:$PATH;; esac' >.bashrc"#;
    let scene = Scene::on(HostOptions { setup, ..HostOptions::USUAL });
    assert_eq!((scene.shell("mine").ok(), scene.exec("mine").ok()), ("found".into(), "found".into()));
    assert_eq!(scene.host.sh("wc -l <../logins"), "1");
}

#[test]
fn a_key_reaches_the_provider_and_nothing_else() {
    const KEY: &str = "sk-marker-4f9a1c77e0b2";
    let mut scene = Scene::speaking(mework_testkit::Protocol::Anthropic, "api_key_env = \"LAB_KEY\"");
    scene.laptop.variables.insert("LAB_KEY".into(), KEY.into());
    scene.laptop.write(".profile", format!("export LAB_KEY={KEY}\n"));
    let local = |command: &str| mework_testkit::call("bash", json!({"command": command, "workspace": 2}));
    let results = scene
        .results_of(&["-w", ".", "--security", "full"], [together([bash("env"), local("env"), local("cat .profile")])]);
    assert_eq!(scene.model.last_request().headers["x-api-key"], KEY);
    assert_lacks!(results[..2].concat(), "LAB_KEY");
    assert_has!(results[2], "export LAB_KEY=[API key]");

    let everywhere = "/home /tmp /var/tmp /dev/shm /proc/[0-9]*/environ /proc/[0-9]*/cmdline";
    assert_eq!(scene.host.sh(&format!("grep -rlsa -D skip 'sk-marke[r]' {everywhere} || true")), "");
    scene.model.then(mework_testkit::Step::Error {
        status: 401,
        retry_after: None,
        body: json!({"error": {"message": format!("Incorrect key {KEY}")}}),
    });
    let refused = scene.start_run(&[]).finish().fails(1);
    assert_has!(refused, "Incorrect key [API key]", "$LAB_KEY");
    let controller = format!("/proc/{}/environ", scene.laptop.endpoint().unwrap()["pid"]);
    // Undo has a copy of `.profile`, as of every file in a workspace.
    let search = ["-rla", "--exclude-dir=undo", KEY, ".mework", &controller];
    assert_eq!(mework_testkit::Running::start(scene.laptop.command("grep").args(search)).finish().fails(1), "");
}

#[test]
fn at_the_hosts_limit_of_processes_calls_fail_and_running_jobs_go_on() {
    let scene = Scene::new();
    scene.host.sh("git init -q; echo needle >file; mkfifo go");
    let waiting = scene.start_exec("echo started; read line <go; echo $line");
    waiting.stdout.wait_for("started");
    let limit =
        |count: &str| scene.host.sh(&format!("prlimit --pid $(pgrep -f 'mework-agent [d]aemon') --nproc={count}:"));
    limit("1");
    assert_has!(scene.tool("read", json!({"path": "file"})).ok(), "needle");
    assert_has!(scene.tool("grep", json!({"pattern": "needle"})).exits(1).stdout, "allows no more processes");
    assert_has!(scene.tool("find", json!({"pattern": "file"})).exits(1).stdout, "allows no more processes");
    assert_has!(
        scene.laptop.mework(&["cp", "devbox:project/file", "."]).exits(1).stderr,
        "SSH: devbox",
        "no more processes"
    );
    assert_has!(scene.exec("true").exits(255).stderr, "SSH: devbox: can't start");

    limit("$(prlimit --nproc --noheadings --output HARD | tr -d ' ')");
    scene.exec("echo survived >go").ok();
    assert_has!(waiting.finish().ok(), "survived");
}
