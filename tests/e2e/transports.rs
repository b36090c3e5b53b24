//! Hosts that a command reaches.

use mework_testkit::{HostOptions, Laptop, TestHost, assert_has, eventually};
use serde_json::json;

use crate::scene::*;

/// Takes `wsl.exe`'s documented flags. It writes its own text in `encoding`, as different versions of it do.
pub fn install_wsl(laptop: &Laptop, distribution: &TestHost, encoding: &str) {
    let script = format!(
        r#"say() {{ printf "$1" | iconv -f UTF-8 -t {encoding}; }}
        [ "$*" = "--list --quiet" ] && {{ say 'Ubuntu\r\n開発環境\r\n'; exit; }}
        [ "$1 $3 $4 $5" = "--distribution --cd ~ --exec" ] || exit 9
        [ "$2" = Ubuntu ] || {{ say '指定された名前のディストリビューションはありません。\r\n'; exit 1; }}
        shift 5; exec {} WSL_DISTRO_NAME=Ubuntu "$@""#,
        distribution.enter().join(" ")
    );
    laptop.install("wsl.exe", &script);
}

#[test]
fn wsl_distributions_are_listed_and_their_errors_readable_in_any_encoding() {
    let (distribution, laptop) = (TestHost::start(), laptop());
    for encoding in ["UTF-8", "UTF-16LE", "UTF-16"] {
        install_wsl(&laptop, &distribution, encoding);
        let hosts = laptop.mework(&["hosts", "--json"]).json();
        assert_eq!([&hosts[0]["machine"], &hosts[1]["name"]], ["WSL: Ubuntu", "wsl://開発環境"]);
        assert_has!(
            laptop.mework(&["connect", "wsl://Nope"]).fails(1),
            "WSL: Nope",
            "ディストリビューションはありません。"
        );
    }
}

#[test]
fn a_wsl_share_is_worked_on_inside_the_distribution_which_is_held_open_for_its_jobs() {
    let (distribution, laptop) = (TestHost::start(), laptop());
    install_wsl(&laptop, &distribution, "UTF-16LE");
    laptop.write(".mework/config.toml", "[controller]\nidle_minutes = 0.02\n");
    laptop
        .mework(&["tool", r"\\wsl$\Ubuntu\home\tester\project", "write", r#"{"path": "a/b", "content": "inside"}"#])
        .ok();
    assert_eq!(laptop.mework(&["exec", r"\\wsl.localhost\Ubuntu\home\tester\project\a", "--", "cat b"]).ok(), "inside");
    assert_eq!(laptop.mework(&["connect", "wsl://Ubuntu", "--json"]).json()["jobs_survive"], "no");

    let outlasts_the_idle_time =
        json!({"command": "sleep 4; pgrep -fc 'agent rela[y]' >relays", "run_in_background": true});
    laptop.mework(&["tool", "wsl://Ubuntu/~/project", "bash", &outlasts_the_idle_time.to_string()]).ok();
    eventually(|| laptop.endpoint(), None);
    assert_eq!(distribution.sh("cat relays"), "1");
}

#[test]
fn an_ssh_server_inside_wsl_is_not_said_to_keep_jobs() {
    let scene = Scene::on(HostOptions { setup: "mkdir /run/WSL", ..HostOptions::USUAL });
    assert_has!(scene.laptop.mework(&["connect", "devbox"]).ok(), "jobs end with the connection");
}

#[test]
fn a_wrapper_command_is_a_host_here_or_via_another_host() {
    let (scene, pod) = (Scene::new(), TestHost::start());
    let allocation = ["env", "HOME=/tmp/node 7", "SLURM_STEP_ID=0"];
    let hosts =
        format!("[hosts.pod]\ncommand = {:?}\n[hosts.gpu]\nvia = \"devbox\"\ncommand = {allocation:?}\n", pod.enter());
    scene.laptop.append(".mework/config.toml", &(hosts + "[hosts.lost]\nvia = \"devbox\"\ncommand = [\"srun\"]\n[hosts.loop]\nvia = \"loop\"\ncommand = [\"env\"]\n"));
    scene.laptop.mework(&["exec", "pod:project", "--", "touch made"]).ok();
    assert_eq!((pod.sh("ls"), pod.network.connections()), ("made".into(), 0));

    assert_has!(
        scene.laptop.mework(&["connect", "gpu"]).ok(),
        "Host: gpu",
        "home /tmp/node 7",
        "jobs end with the connection"
    );
    let relays = scene.host.sh("pgrep -f 'node 7.* rela[y]'");
    let mut job = scene.laptop.start(&["exec", "gpu:", "--", "pwd; cat"]);
    job.stdout.wait_for("/tmp/node 7");
    scene.host.network.cut();
    job.type_line("kept");
    assert_eq!(job.finish().ok(), "/tmp/node 7\nkept");
    assert_eq!(scene.host.sh("pgrep -f 'node 7.* rela[y]'"), relays, "the wrapper outlives a cut of the outer link");
    scene.laptop.mework(&["disconnect", "gpu"]).ok();
    eventually(|| scene.host.processes("node 7").len(), 0);

    assert_has!(scene.laptop.mework(&["connect", "lost"]).fails(1), "Host: lost", "srun: not found");
    assert_has!(scene.laptop.mework(&["connect", "loop"]).fails(1), "goes in a circle");
}

#[test]
fn a_link_through_another_host_outlives_its_controller_only_for_its_jobs() {
    let scene = Scene::new();
    let allocation = ["env", "HOME=/tmp/node", "SLURM_STEP_ID=0", "MEWORK_AGENT_IDLE_SECONDS=1"];
    scene.laptop.append(".mework/config.toml", &format!("[hosts.gpu]\nvia = \"devbox\"\ncommand = {allocation:?}\n"));
    let links = || scene.host.processes("/tmp/node").into_iter().filter(|line| line.contains(" relay ")).count();
    let listed = || scene.laptop.mework(&["jobs", "--host", "devbox"]).ok();
    scene.host.sh("mkdir /tmp/node; mkfifo /tmp/node/go");

    scene.laptop.mework(&["connect", "gpu"]).ok();
    assert_has!(listed(), "link", "the link to Host: gpu");
    scene.laptop.mework(&["shutdown"]).ok();
    eventually(links, 0);

    scene.laptop.mework(&["tool", "gpu:", "bash", r#"{"command": "cat go", "run_in_background": true}"#]).ok();
    scene.laptop.mework(&["shutdown"]).ok();
    assert_eq!(links(), 1);
    let jobs = scene.laptop.mework(&["jobs", "--host", "gpu", "--json"]).json();
    scene.laptop.mework(&["jobs", "stop", "--host", "gpu", jobs[0]["id"].as_str().unwrap()]).ok();
    scene.laptop.mework(&["shutdown"]).ok();
    eventually(links, 0);
    eventually(listed, "");
}

#[test]
fn a_missing_container_tool_is_named() {
    let mut laptop = laptop();
    laptop.variables.insert("PATH".into(), laptop.path("bin").display().to_string());
    assert_has!(
        laptop.mework(&["exec", "docker://web/app", "--", "true"]).fails(255),
        "Docker: web",
        "`docker` is not installed"
    );
    assert_has!(
        laptop.mework(&["exec", "k8s://prod/api/app", "--", "true"]).fails(255),
        "Kubernetes: prod/api",
        "`kubectl` is not installed"
    );
}
