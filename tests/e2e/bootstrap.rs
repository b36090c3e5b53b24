//! Getting the agent onto hosts of every kind.

use mework_testkit::{Direction, HostOptions, Server, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::scene::*;

const NOISY_RC_FILES: &str = r#"mkdir -p tools .config/fish
    printf '#!/bin/sh\necho found' >tools/mine; chmod +x tools/mine
    noise='printf "\033[31mWelcome, no newline"'
    for file in .bashrc .zshenv .cshrc .config/fish/config.fish; do echo "$noise" >$file; done
    for file in .profile .zprofile; do echo "$noise"'; export PATH=$HOME/tools:$PATH' >$file; done
    echo 'setenv PATH $HOME/tools:$PATH' >.login
    echo 'status is-login; and set -x PATH $HOME/tools $PATH' >>.config/fish/config.fish
    touch .zshrc; mkdir /run/busybox; busybox --install -s /run/busybox"#;

/// `uname` says whatever `~/uname` holds, if that exists.
const PRETENDING: HostOptions = HostOptions {
    sshd_config: "SetEnv PATH=/run/fake:/usr/bin:/bin",
    setup: r#"mkdir /run/fake; printf '#!/bin/sh\ncat ~/uname 2>/dev/null || /bin/uname "$@"' >/run/fake/uname; chmod +x /run/fake/uname"#,
    ..HostOptions::USUAL
};

fn works_with_every_login_shell(server: Server) {
    for shell in ["/bin/bash", "/bin/zsh", "/usr/bin/fish", "/bin/tcsh", "/run/busybox/ash"] {
        let scene = Scene::without_agent(HostOptions {
            server,
            login_shell: Some(shell),
            setup: NOISY_RC_FILES,
            ..HostOptions::USUAL
        });
        let host = scene.laptop.mework(&["connect", "devbox", "--json"]).json();
        assert_eq!((&host["login_shell"]["path"], &host["warnings"]), (&json!(shell), &json!([])));
        scene.tool("write", json!({"path": "it's", "content": "a \"b\" $c!\n"})).ok();
        assert_eq!(scene.shell("mine; cat it*").ok(), "found\na \"b\" $c!", "{shell}");

        let mut job = scene.start_exec("echo before; read line; echo $line");
        job.stdout.wait_for("before");
        scene.host.network.cut();
        job.type_line("after");
        assert_eq!(job.finish().ok(), "before\nafter");
        let terminal = scene.laptop.start(&["shell", PROJECT]).with_input("expr 6000 + 7; exit 3\n");
        assert_has!(terminal.finish().fails(3), "6007");
    }
}

#[test]
fn openssh_works_with_every_login_shell_and_noisy_rc_files() {
    works_with_every_login_shell(Server::OpenSsh);
}

#[test]
fn dropbear_works_with_every_login_shell_and_noisy_rc_files() {
    works_with_every_login_shell(Server::Dropbear);
}

#[test]
fn a_bare_busybox_without_proc_is_enough_and_gets_the_smallest_upload_that_it_can_unpack() {
    let uploads = ["", "xz", "xz gzip"].map(|missing| {
        // Debian's BusyBox shell prefers its own applets, so another one reads the script.
        let setup =
            format!("mkdir /run/busybox; cd /run/busybox; busybox --install -s .; rm sh {missing}; ln -s /bin/dash sh");
        let scene = Scene::without_agent(HostOptions {
            login_shell: Some("/run/busybox/sh"),
            sshd_config: "SetEnv PATH=/run/busybox",
            setup: &setup,
            late_setup: "mount -t tmpfs hidden /proc",
            ..HostOptions::USUAL
        });
        assert_eq!(scene.exec("ls /proc | wc -l").ok(), "0");
        scene.host.network.bytes(Direction::ToHost)
    });
    assert!(uploads[0] + 100_000 < uploads[1] && uploads[1] + 100_000 < uploads[2], "{uploads:?}");
}

#[test]
fn an_rc_file_that_takes_over_either_works_or_is_named() {
    let scene =
        Scene::without_agent(HostOptions { setup: "echo 'exec zsh' >.bashrc; touch .zshrc", ..HostOptions::USUAL });
    assert_eq!(scene.exec("echo through").ok(), "through");

    scene.laptop.mework(&["shutdown"]).ok();
    scene.host.write("../.bashrc", "printf 'Update now? '; read first; read second");
    scene.laptop.append(".mework/config.toml", "[hosts.devbox]\nstart_timeout_seconds = 2\n");
    assert_has!(scene.exec("true").fails(255), "SSH: devbox", "~/.bashrc", "Update now?");
}

#[test]
fn a_home_that_cannot_hold_the_agent_gives_way_to_another_folder() {
    let remount = |folder: &str, options: &str| format!("mount -o remount,{options} {folder};");
    for (late_setup, base) in [
        (remount("/home", "noexec"), "/var/tmp"),
        (remount("/home", "ro") + &remount("/var/tmp", "noexec"), "/tmp"),
        (remount("/home", "size=200k") + "mkdir -m 777 /var/tmp/mework-4242 /tmp/mework-4242", "/dev/shm"),
    ] {
        let scene = Scene::without_agent(HostOptions { late_setup: &late_setup, ..HostOptions::USUAL });
        assert_has!(
            scene.laptop.mework(&["connect", "devbox", "--json"]).json()["agent"],
            format!("\"{base}/mework-4242/agent/")
        );
    }

    let nowhere = remount("/home", "size=200k")
        + &["/tmp", "/var/tmp", "/dev/shm"].map(|folder| remount(folder, "noexec")).concat();
    let scene = Scene::without_agent(HostOptions {
        late_setup: &(nowhere + "mkdir -m 777 /run/scratch"),
        ..HostOptions::USUAL
    });
    assert_has!(
        scene.exec("true").fails(255),
        "/home/tester/.mework:",
        "No space left",
        "/tmp/mework-4242: is mounted noexec",
        "agent_dir"
    );
    scene.laptop.append(".mework/config.toml", "[hosts.devbox]\nagent_dir = \"/run/scratch/$USER\"\n");
    assert_has!(scene.laptop.mework(&["connect", "devbox", "--json"]).json()["agent"], "/run/scratch/tester/agent/");
}

#[test]
fn a_cut_upload_leaves_nothing_and_two_installs_at_once_both_work() {
    let scene = Scene::without_agent(HostOptions::USUAL);
    let files = || scene.host.sh("cd; find .mework -type f -printf '%f\\n' | sort");
    scene.host.network.cut_after(300_000);
    assert_has!(scene.exec("true").fails(255), "SSH: devbox");
    eventually(files, "");

    let other = laptop();
    other.add_host("devbox", &scene.host, "");
    let both = [&scene.laptop, &other].map(|laptop| laptop.start(&["connect", "devbox", "--json"]));
    let [one, two] = both.map(|connect| connect.finish().json()["agent_pid"].clone());
    assert_eq!(one, two);
    eventually(files, "in-use\nmework-agent");
}

#[test]
fn twenty_commands_share_the_one_session_that_a_strict_server_allows() {
    let scene = Scene::without_agent(HostOptions {
        sshd_config: "MaxSessions 1\nDisableForwarding yes\nPermitTTY no",
        ..HostOptions::USUAL
    });
    let all_at_once = "touch $$; until [ $(ls | wc -l) = 20 ]; do sleep 0.1; done; echo met";
    let commands: Vec<_> = (0..20).map(|_| scene.start_exec(all_at_once)).collect();
    commands.into_iter().for_each(|command| assert_eq!(command.finish().ok(), "met"));
}

#[test]
fn a_platform_without_an_agent_is_named() {
    let scene = Scene::without_agent(PRETENDING);
    for (uname, advice) in [
        ("FreeBSD amd64", "the host is FreeBSD amd64"),
        ("MINGW64_NT-10.0 x86_64", "Windows is not supported"),
        ("Darwin arm64", "scripts/build-agent aarch64-apple-darwin"),
    ] {
        scene.host.write("../uname", uname);
        assert_has!(scene.exec("true").fails(255), "SSH: devbox", advice);
    }
    assert_lacks!(scene.host.sh("ls -A ~"), ".mework");
}

#[test]
fn a_windows_server_is_told_that_it_is_unsupported() {
    let as_cmd = "ForceCommand echo \"'sh' is not recognized as an internal or external command\" >&2";
    for sshd_config in ["VersionAddendum OpenSSH_for_Windows_9.5", as_cmd] {
        let scene = Scene::without_agent(HostOptions { sshd_config, ..HostOptions::USUAL });
        assert_has!(scene.exec("true").fails(255), "Windows is not supported as an SSH host", "WSL");
    }
}

/// One home with two builds in it: another platform's, from `agents/`, stands in for an older version too.
#[test]
fn another_build_in_the_same_home_runs_beside_this_one_and_its_jobs_stay_reachable() {
    let scene = Scene::without_agent(PRETENDING);
    let agent = || scene.laptop.mework(&["connect", "devbox", "--json"]).json()["agent"].as_str().unwrap().to_owned();
    let own = agent();
    scene.laptop.write(".mework/agents/mework-agent-macos-aarch64", [scene.host.read(&own), b"other".into()].concat());
    scene.laptop.mework(&["disconnect", "devbox"]).ok();
    scene.host.write("../uname", "Darwin arm64");
    assert_ne!(agent(), own);

    let mut job = scene.start_exec("echo started; read line; echo got $line");
    job.stdout.wait_for("started");
    scene.tool("bash", json!({"command": "exec sleep 608", "run_in_background": true})).ok();
    scene.host.sh("mkfifo gate");
    scene.results_of(FULL, [mework_testkit::call("bash", json!({"command": "cat gate", "run_in_background": true}))]);
    scene.host.sh("rm ../uname");
    scene.host.network.cut();
    job.stderr.wait_for("reconnected");
    assert_eq!(agent(), own);
    assert_eq!(scene.jobs().len(), 3);
    scene.host.sh("echo from the older agent >gate");
    assert_has!(scene.model.wait_for_request(3).last_result(), "completed", "from the older agent");
    job.type_line("it");
    assert_eq!(job.finish().ok(), "started\ngot it");
    eventually(|| scene.jobs().len(), 1);
    scene.laptop.mework(&["jobs", "stop", scene.jobs()[0]["id"].as_str().unwrap()]).ok();
    assert_eq!(scene.host.processes("sleep 608").len(), 0);
}

#[test]
fn versions_that_no_node_uses_are_removed_and_uninstall_takes_only_our_files() {
    let setup = "mkdir -p .mework/skills .mework/agent; cd .mework/agent; mkdir 1111111111111111 2222222222222222
        touch 1111111111111111/in-use 2222222222222222/in-use; touch -d '4 days ago' 1111111111111111/in-use *";
    let scene = Scene::without_agent(HostOptions { setup, ..HostOptions::USUAL });
    scene.tool("bash", json!({"command": "sleep 609", "run_in_background": true})).ok();
    eventually(|| scene.host.sh("ls ../.mework/agent | grep -xE '1+|2+'"), "2222222222222222");

    assert_has!(scene.laptop.mework(&["disconnect", "devbox", "--uninstall"]).fails(1), "still has jobs");
    scene.laptop.mework(&["jobs", "stop", scene.jobs()[0]["id"].as_str().unwrap()]).ok();
    // Neither a finished job nor a watch whose client has gone holds it up.
    scene.tool("bash", json!({"command": "sleep 0.1", "run_in_background": true})).ok();
    scene.laptop.start(&["watch", PROJECT]).stdout.wait_for(".");
    eventually(|| scene.jobs().iter().all(|job| !job["exit"].is_null()), true);
    scene.laptop.mework(&["disconnect", "devbox", "--uninstall"]).ok();
    assert_eq!(scene.host.sh("find ~/.mework /tmp -mindepth 1"), "/home/tester/.mework/skills");
    eventually(|| scene.host.processes("").len(), 0);
}

#[test]
fn powershell_is_found_and_runs() {
    let program =
        std::fs::canonicalize(mework_testkit::run(std::process::Command::new("sh").args(["-c", "command -v pwsh"])))
            .unwrap();
    let root = program.ancestors().nth(3).unwrap();
    let folder = std::path::Path::new("/run/shared").join(program.parent().unwrap().strip_prefix(root).unwrap());
    let dotnet = "export DOTNET_ROOT=/run/shared/lib/dotnet DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 POWERSHELL_TELEMETRY_OPTOUT=1";
    let setup = format!("echo '{dotnet} PATH=$PATH:{}' >.profile; mkdir project/sub", folder.display());
    let scene = Scene::without_agent(HostOptions { setup: &setup, shared_folder: Some(root), ..HostOptions::USUAL });
    scene.laptop.mework(&["connect", "devbox"]).ok();
    assert_eq!(scene.tool("powershell", json!({"command": "'é' * (1 + 2) # comment"})).ok(), "ééé");
    assert_has!(scene.tool("powershell", json!({"command": "sh -c 'exit 5'"})).fails(1), "Exit code 5");
    assert_has!(
        scene.tool("powershell", json!({"command": "Get-Item nope"})).fails(1),
        "Exit code 1",
        "Cannot find path"
    );
    assert_eq!(
        scene.laptop.mework(&["exec", PROJECT, "--shell", "powershell", "--", "(Get-ChildItem).Name"]).ok(),
        "sub"
    );
    let exec = |command| scene.laptop.mework(&["exec", PROJECT, "--shell", "powershell", "--", command]).code;
    assert_eq!(exec("sh -c 'exit 2' # comment"), Some(2));
    assert_eq!(exec("sh -c 'exit 2'; 'recovered'"), Some(0));
    assert_eq!(exec("Get-Item nope"), Some(1));
    assert_eq!(exec("exit 7"), Some(7));
}
