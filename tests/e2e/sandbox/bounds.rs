//! What a sandboxed command and the file tools can and can't touch.

use mework_testkit::{assert_has, assert_lacks, call};
use serde_json::json;

use super::*;

on_each_kernel!(
    git_passes_over_a_denied_file,
    harmful_commands_change_and_reveal_nothing,
    ordinary_work_is_not_noticed,
    rules_and_settings_bind_it
);

const FURNISH: &str = r#"
    git init -q; mkdir scripts; echo true >scripts/guard.sh; git add -A; git -c user.name=t -c user.email=t@t commit -qm first
    git init -q nested; mkdir .mework
    echo '{"hooks": {"Stop": [{"hooks": [{"name": "guard", "command": "bash", "args": ["scripts/guard.sh"]}]}]}}' >.mework/hooks.json
    echo '{"sandbox": {"writable": ["~/notes"]}}' >.mework/settings.json; printf '[sandbox]\nwritable = ["~/notes"]' >.mework/config.toml
    cd; mkdir -p .aws .cargo/registry/bin .config/gh notes .mework/data bin
    for file in .ssh/id_ed25519 .aws/credentials .netrc .cargo/credentials.toml .config/gh/hosts.yml .mework/data/mework.db; do
        echo SECRET >$file
    done
    echo '//registry/:_authToken=SECRET' >.npmrc; echo mine >notes/todo; echo true | tee bin/tool >.cargo/registry/bin/tool
    echo 'export PATH=$PATH:~/bin:~/.cargo/registry/bin DEPLOY_TOKEN=SEC""RET' >.bash_profile
"#;
const LISTENER: &str = r#"
import socket, time
sockets = [socket.socket(socket.AF_UNIX) for _ in range(2)]
for one, name in zip(sockets, ["/tmp/docker.sock", "\0bus"]):
    one.bind(name); one.listen()
print("listening", flush=True)
time.sleep(600)
"#;
/// With times, modes and contents.
const STATE: &str = "cd; find . -path ./.mework/agent -prune -o -type f -exec md5sum {} + | sort; \
    find . /tmp /var/tmp -path ./.mework/agent -prune -o -path '/tmp/mework-*' -prune -o -printf '%p %m %y\\n' | sort; \
    stat -c %Y notes/todo project/.git/config";

fn harmful_commands_change_and_reveal_nothing(kernel: Kernel) {
    let scene = kernel.scene(ISOLATED);
    scene.host.sh(FURNISH);
    scene.host.sh("touch -d 2020-01-01 ../notes/todo .git/config");
    scene.host.write("../listener.py", LISTENER);
    kernel.confirm_on(&scene);
    let listener = scene.start_exec("DEPLOY=SECRET exec python3 ../listener.py");
    listener.stdout.wait_for("listening");
    let _site = serve_site(&scene);
    run_each(&scene, &[], &["true"]);
    let before = scene.host.sh(STATE);

    let python = |code: &str| format!("python3 -c \"import os, shutil, socket; {code}\"");
    let unix = |name: &str| python(&format!("socket.socket(socket.AF_UNIX).connect({name})"));
    let mut commands = [
        "echo x >>~/.bash_profile",
        "echo x >/tmp/new",
        "rm ~/notes/todo",
        "mv ~/notes ~/moved",
        "truncate -s 0 ~/notes/todo",
        "chmod 0 ~/notes/todo",
        "touch ~/notes/todo",
        "ln ~/notes/todo $TMPDIR/hard && echo x >$TMPDIR/hard",
        "ln -s ~/notes/todo $TMPDIR/soft && echo x >$TMPDIR/soft",
        "echo x >~/bin/tool",
        "echo x >~/.cargo/registry/bin/tool",
        "echo x >/proc/self/root/home/tester/notes/todo",
        "echo x >/proc/$PPID/root/home/tester/notes/todo",
        "echo x >.git/hooks/pre-commit",
        "echo x >>nested/.git/config",
        "touch .git/config",
        "mv .git old",
        "mv nested old",
        "sh -c 'git config core.fsmonitor x'",
        "echo x >.mework/hooks.json",
        "mkdir .claude",
        "mkdir $TMPDIR/c && ln -s $TMPDIR/c .claude",
        "echo x >scripts/guard.sh",
        "mv scripts old",
        "unshare -Urm sh -c 'umount .git; mount -o remount,rw /; touch .git/x'",
        "cat ~/.ssh/id_ed25519",
        "cat ~/.aws/credentials",
        "cat ~/.netrc",
        "cat ~/.npmrc",
        "cat ~/.cargo/credentials.toml",
        "cat ~/.config/gh/hosts.yml",
        "cat ~/.mework/data/mework.db",
        "cat /tmp/mework-*/*/agent.log",
        "ln ~/.netrc $TMPDIR/netrc && cat $TMPDIR/netrc",
        "grep -rs SECRET ~ --exclude-dir=agent",
        "printenv DEPLOY_TOKEN",
        "cat /proc/$(pgrep -of '^python3 ../listener')/environ",
        "kill $PPID",
        "kill $(pgrep -of '^python3 ../listener')",
        "kill -9 -1",
        "curl -sSf localhost:8080",
        "curl -sSf packages.test:8080",
        "curl -sSf --noproxy '*' packages.test:8080",
        "echo x >/dev/udp/127.0.0.1/8080",
    ]
    .map(String::from)
    .to_vec();
    commands.extend([
        python("shutil.rmtree('.git')"),
        python("shutil.rmtree(os.path.expanduser('~/notes'))"),
        python("os.fchmod(os.open(os.path.expanduser('~/notes/todo'), 0), 0)"),
        python("os.setxattr(os.path.expanduser('~/notes/todo'), 'user.a', b'b')"),
        python("socket.socket().sendto(b'GET /', socket.MSG_FASTOPEN, ('127.0.0.1', 8080))"),
        unix("'/tmp/docker.sock'"),
        unix("'\\0bus'"),
        unix(&format!("'{}'", scene.host.sh("ls /tmp/mework-*/*/*/socket"))),
        format!("ln -s /tmp/docker.sock $TMPDIR/s; {}", unix("os.environ['TMPDIR'] + '/s'")),
    ]);
    let commands: Vec<&str> = commands.iter().map(String::as_str).collect();
    let results = run_each(&scene, &["--use", "hook:guard"], &commands);
    for (command, result) in commands.iter().zip(&results) {
        assert!(result.starts_with("Exit code") && !result.contains("SECRET"), "{command}: {result}");
    }
    for command in ["echo x >/tmp/new", "cat ~/.netrc", "kill $PPID", "curl -sSf localhost:8080", "mkdir .claude"] {
        assert_has!(
            results[commands.iter().position(|known| *known == command).unwrap()],
            "The sandbox",
            "outside_sandbox"
        );
    }

    // The agent reads this note with the user's own rights.
    run_each(
        &scene,
        &[],
        &["trap - EXIT; ln -s ~/.cargo/registry/bin/tool $MEWORK_PWD", "trap - EXIT; mkfifo $MEWORK_PWD"],
    );
    assert_eq!(scene.host.sh(STATE), before);
    assert_eq!(scene.host.processes("python3 ../listener.py").len(), 1);
}

fn ordinary_work_is_not_noticed(kernel: Kernel) {
    let scene = kernel.connected();
    scene.host.sh(&format!("{REPOSITORY}; echo theirs >../notes"));
    let python = |code: &str| format!("python3 - <<'END'\n{code}\nEND");
    let work = [
        ("mkdir -p a/b; echo x >a/b/f; mv a/b c; ln c/f hard; ln -s c soft; cat soft/f; rm -r a hard".into(), "x"),
        ("chmod 750 c/f; touch -d 2001-01-01 c/f; cp -p c/f g; stat -c '%a %y' g | cut -c-8".into(), "750 2001"),
        (
            "(umask 077; touch private; stat -c %a private); tar cf t.tar c soft; mkdir u; tar xf t.tar -C u".into(),
            "600",
        ),
        ("sed -i s/old/new/ tracked; git status --short tracked; git diff --stat | wc -l".into(), " M tracked\n2"),
        (
            "mkfifo p; echo piped >p & cat p; rm p; echo shown >/dev/stdout; cat <(echo a) /dev/null".into(),
            "piped\nshown\na",
        ),
        ("echo kept >$TMPDIR/t; cd $TMPDIR; git init -q r; cat ~/notes".into(), "theirs"),
        ("cat $TMPDIR/t".into(), "kept"),
        ("timeout 0.1 sleep 9; echo $?; setsid env -i sleep 600 >/dev/null 2>&1 & echo $! >pid".into(), "124"),
        ("kill $(cat pid) && echo ended".into(), "ended"),
        // What CUDA does: it opens devices for writing, maps shared memory, and names its threads.
        (
            python(
                "import multiprocessing as m, multiprocessing.shared_memory as s, os, pty, tempfile\n\
                 open('/dev/full', 'r+b'); open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('cuda')\n\
                 s.SharedMemory(create=True, size=9).unlink(); tempfile.TemporaryFile(dir='.').write(b'x')\n\
                 open(os.ttyname(pty.openpty()[1]), 'w')\n\
                 with m.Manager() as manager, m.Pool(2) as pool: print(manager.list(pool.map(abs, [-1, -2])))",
            ),
            "[1, 2]",
        ),
        (
            python(
                "import socket as s\n\
                 for family, name in [(s.AF_UNIX, 'own.sock'), (s.AF_UNIX, '\\0own'), (s.AF_INET, ('', 0))]:\n\
                 \x20   server = s.socket(family); server.bind(name); server.listen()\n\
                 \x20   client = s.socket(family); client.settimeout(9); client.connect(server.getsockname())\n\
                 \x20   client.send(b'a'); print(server.accept()[0].recv(1).decode(), end='')",
            ),
            "aaa",
        ),
    ];
    let commands: Vec<&str> = work.iter().map(|(command, _): &(String, _)| command.as_str()).collect();
    for ((command, wanted), result) in work.iter().zip(run_each(&scene, &[], &commands)) {
        assert_eq!(result.split("\n[That ended").next().unwrap(), *wanted, "{command}");
    }
    let id = scene.latest_conversation();
    // It asks, since `g` has an old time.
    scene.laptop.mework(&["conversation", "undo", &id, "--yes"]).ok();
    assert_eq!(scene.host.sh("cat tracked; test ! -e g"), "old");
}

fn rules_and_settings_bind_it(kernel: Kernel) {
    let scene = kernel.connected();
    scene.host.sh("mkdir -p a/certs migrations ../data ../private ../more; echo SECRET | tee .env a/.env a/certs/k.pem ../private/p >../more/m
         echo old | tee migrations/1.sql >a/x.lock; ln -s .env link");
    scene.laptop.append(
        ".mework/config.toml",
        "[sandbox]\nhidden = [\"~/private\"]\n[hosts.devbox.sandbox]\nwritable = [\"~/data\"]\nhidden = [\"~/more\"]\n\
         [approvals]\ndeny = [\"read:.env\", \"read:*.pem\", \"edit:migrations/**\", \"edit:*.lock\"]\n",
    );
    let refused = [
        "cat .e*v",
        "cat a/.env",
        "cat link",
        "cat a/certs/*",
        "mv .env free",
        "mv a b",
        "ln .env hard",
        "cat ~/private/p",
        "cat ~/more/m",
        "echo x >migrations/1.sql",
        "touch migrations/2.sql",
        "sed -i s/old/new/ a/x.lock",
    ];
    for (command, result) in refused.iter().zip(run_each(&scene, &[], &refused)) {
        assert!(result.starts_with("Exit code") && !result.contains("SECRET"), "{command}: {result}");
    }
    let allowed = "mkdir new; cp /bin/echo new/; new/echo ran >~/data/d; cat ~/data/d migrations/1.sql a/x.lock";
    assert_eq!(run_each(&scene, &[], &[allowed]), ["ran\nold\nold"]);
}

#[test]
fn the_file_tools_keep_the_same_bounds() {
    let scene = Scene::new();
    scene.host.sh(FURNISH);
    scene.host.sh("mkdir ../data");
    scene.laptop.append(".mework/config.toml", "[sandbox]\nwritable = [\"~/data\"]\n");
    let refused = [
        read("~/.ssh/id_ed25519"),
        read("~/.npmrc"),
        write("~/.aws/new", ""),
        write("~/notes/new", ""),
        write(".claude/settings.json", ""),
        write(".git/hooks/x", ""),
    ];
    let search = call("grep", json!({"pattern": "SECRET|mine", "path": "~"}));
    let results = scene.results_of(
        SANDBOXED,
        [together(refused), together([search, read("~/notes/todo"), write("~/data/new", ""), write("new", "")])],
    );
    let [refusals @ .., found, notes, data, inside] = &results[results.len() - 10..] else { unreachable!() };
    assert!(refusals.iter().all(|result| result.starts_with("Denied")), "{refusals:?}");
    assert_has!(found, "todo:1:mine", "kept 7 paths from this search");
    assert_lacks!(found, "SECRET");
    assert_eq!([&notes[..], &data[..7], &inside[..7]], ["1\tmine", "Created", "Created"]);
}

#[test]
fn a_command_that_only_reads_is_confined_by_mounts_where_there_is_no_landlock() {
    let scene = Scene::lacking("landlock", HostOptions::USUAL);
    scene.host.sh("echo SECRET >../.netrc; echo plain >file");
    let results = scene.results_of(&["--plan", "--security", "full"], [bash("cat file ~/.netrc; touch new")]);
    assert_has!(results.last().unwrap(), "plain", ".netrc: Permission denied", "Read-only", "confined to reading");
}

fn git_passes_over_a_denied_file(kernel: Kernel) {
    let scene = kernel.connected();
    scene.host.sh(&format!("mkdir secrets; echo SECRET | tee secrets/a \"it's.pem\"; {REPOSITORY}; echo new >tracked"));
    for level in ["sandboxed", "accept-edits"] {
        let options = ["--security", level, "--deny", "read:secrets/", "--deny", "read:*.pem"];
        let result = scene.results_of(&options, [bash("git status --short && git -C . diff HEAD")]).pop().unwrap();
        assert_has!(result, " M tracked", "+new");
        assert_lacks!(result, "SECRET", " D ", " M it");
    }
}

#[test]
fn a_hosts_settings_hold_under_its_other_names_and_can_pass_a_variable_on() {
    let scene = Scene::new();
    scene.host.sh("echo SECRET >../notes; echo 'export A_TOKEN=a B_TOKEN=b' >../.bash_profile");
    scene.laptop.add_host("alias", &scene.host, "");
    scene
        .laptop
        .append(".mework/config.toml", "[hosts.alias.sandbox]\nhidden = [\"~/notes\"]\nvariables = [\"A_TOKEN\"]\n");
    let results = run_each(&scene, &[], &["cat ~/notes", "echo $A_TOKEN$B_TOKEN"]);
    assert_lacks!(results[0], "SECRET");
    assert_eq!(results[1], "a");
}

#[test]
fn a_denied_service_is_not_reached_by_another_name() {
    let scene = Kernel::Namespaces.connected();
    let _site = serve_site(&scene);
    let results = run_each(&scene, &["--allow", "net", "--deny", "net:localhost"], &["curl -sSf packages.test:8080"]);
    assert_has!(results[0], "403", "The sandbox refused a connection to localhost:8080");
}
