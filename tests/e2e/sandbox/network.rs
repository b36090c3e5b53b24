//! Connections, and their cards.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use mework_testkit::{assert_has, assert_lacks, eventually};

use super::*;

on_each_kernel!(
    a_hosts_service_takes_one_card_even_without_the_proxy,
    its_own_server_is_reached_by_the_next_command_and_by_forward
);

fn in_background(command: &str) -> Reply {
    call("bash", json!({"command": command, "run_in_background": true}))
}

fn a_hosts_service_takes_one_card_even_without_the_proxy(kernel: Kernel) {
    let scene = kernel.connected();
    let _site = serve_site(&scene);
    let talk = scene.talk(SANDBOXED);
    let many = "for n in 1 2 3; do curl -sS localhost:8080 & done; wait";
    scene
        .model
        .then(bash(many))
        .then(bash("curl -sS 127.0.0.1:8080"))
        .then(bash("curl -sS localhost:8081"))
        .then(say("Done."));
    talk.send("go");
    let card = talk.wait_for_card();
    assert_eq!([&card["subject"], &card["always"]], [&json!("localhost:8080"), &json!(["net:localhost:8080"])]);
    talk.answer(json!({"decision": "once"}));
    eventually(|| talk.wait_for_card()["arguments"]["command"].clone(), "curl -sS 127.0.0.1:8080");
    talk.answer(json!({"decision": "deny", "reason": "use the fixture"}));
    talk.wait_until_idle();

    let results = scene.model.last_request().results;
    let [allowed, denied, closed] = results.last_chunk().unwrap();
    assert_eq!(*allowed, "from the host".repeat(3));
    assert_has!(denied, "The sandbox refused a connection to localhost:8080", "who said: use the fixture");
    assert_lacks!(closed, "sandbox");
}

fn its_own_server_is_reached_by_the_next_command_and_by_forward(kernel: Kernel) {
    let scene = kernel.connected();
    scene.host.write("index.html", "its own");
    let fetch = "curl -s --retry 99 --retry-connrefused --retry-delay 1 localhost:3000";
    let results = scene.results_of(SANDBOXED, [bash("python3 -m http.server 3000 >/dev/null 2>&1 &"), bash(fetch)]);
    assert_eq!(results.last().unwrap(), "its own");
    let owner = scene.latest();

    let forward = scene.laptop.start(&["forward", "devbox", "3000:0"]);
    let local = forward.stdout.wait_for("\n").split(' ').next().unwrap().to_owned();
    let (mut socket, mut page) = (TcpStream::connect(local).unwrap(), String::new());
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut page).unwrap();
    assert_has!(page, "its own");

    let kill = "kill $(pgrep -f '^python3 -m http.server 3000')";
    for by_another in run_each(&scene, &[], &["curl -sS localhost:3000", kill]) {
        assert_has!(by_another, "The sandbox refused");
    }
    assert_eq!(owner.turn("end it", [bash(kill)]).last_result(), "(no output)");
}

#[test]
fn rules_settle_a_connection_and_with_no_terminal_the_rest_are_denied() {
    let scene = Kernel::Namespaces.connected();
    let _site = serve_site(&scene);
    let commands = [
        "curl -sS packages.test:8080",
        "curl -sS --proxytunnel packages.test:8080",
        "curl -sS other.test:8080",
        "curl -sS localhost:8080",
    ];
    let results = run_each(&scene, &["--allow", "net:*.test:*", "--deny", "net:other.test"], &commands);
    assert_eq!(results[..2], ["from the host"; 2]);
    assert_has!(results[2], "other.test:8080 has not been allowed", "The sandbox refused a connection");
    assert_has!(results[3], "nobody is at a terminal", "--allow \"net:localhost:8080\"");
    assert_eq!(scene.host.sh("grep -c GET ../visits"), "2");
}

#[test]
fn the_hosts_own_proxy_is_used_and_its_password_is_not_shown() {
    let scene = Kernel::Namespaces.scene(ISOLATED);
    scene
        .host
        .write("../.bash_profile", "export https_proxy=http://me:SECRET@localhost:3128 http_proxy=localhost:3128");
    let proxy = scene.start_exec(
        "exec socat -d -d TCP-LISTEN:3128,fork,reuseaddr SYSTEM:'sed -u /^.$/q >>../asked; echo HTTP/1.0 204 Fine; echo'",
    );
    proxy.stderr.wait_for("listening on");
    let results = run_each(
        &scene,
        &["--allow", "net:far.test"],
        &["curl -s far.test/a; curl -s https://far.test; env | grep -i _proxy"],
    );
    assert_lacks!(results[0], "SECRET");
    assert_has!(
        scene.host.sh("cat ../asked"),
        "GET http://far.test/a HTTP/1.1",
        "CONNECT far.test:443",
        "Basic bWU6U0VDUkVU"
    );
}

#[test]
fn a_waiting_connection_outlasts_a_cut_link_and_the_controller() {
    let scene = Kernel::Namespaces.connected();
    let _site = serve_site(&scene);
    let talk = scene.talk(SANDBOXED);
    scene.model.then(bash("curl -sS packages.test:8080 >page"));
    talk.send("go");
    talk.wait_for_card();
    scene.host.network.cut();
    scene.laptop.kill_controller();

    scene.model.then(wait_for_tasks()).then(say("Done."));
    talk.send("go on");
    talk.wait_for_card();
    scene.host.network.cut();
    talk.answer(json!({"decision": "once"}));
    eventually(|| scene.host.sh("cat page"), "from the host");
}

#[test]
fn one_answer_settles_the_same_card_of_another_command_and_a_card_ends_with_its_command() {
    let scene = Kernel::Namespaces.connected();
    let _site = serve_site(&scene);
    let talk = scene.talk(SANDBOXED);
    let fetches = ["curl -sS packages.test:8080 >a", "curl -sS packages.test:8080 >b"].map(in_background);
    scene.model.then(together(fetches)).then(bash("curl -sS other.test:8080"));
    talk.send("go");
    let cards = || talk.view()["cards"].as_array().unwrap().clone();
    eventually(|| cards().len(), 3);
    let card = cards().into_iter().find(|card| card["subject"] == "packages.test:8080").unwrap();
    talk.api("answer", json!({"card": card["id"], "answer": {"decision": "always_in_project"}}));
    eventually(|| scene.host.sh("cat a b"), "from the host".repeat(2));
    assert_eq!(talk.wait_for_card()["subject"], "other.test:8080");

    talk.api("stop", json!({}));
    eventually(|| cards().len() + scene.host.processes("curl").len(), 0);
    assert_eq!(scene.laptop.mework(&["rules", "--json"]).json()[0]["rule"], "net:packages.test:8080");
}

#[test]
fn a_dev_server_starts_in_the_sandbox_with_no_card_and_is_previewed() {
    let scene = Kernel::Namespaces.connected();
    let script = "touch ../escaped; exec python3 -m http.server $PORT";
    let site = json!({"name": "site", "runtimeExecutable": "sh", "runtimeArgs": ["-c", script], "port": 3000});
    scene.host.write(".mework/launch.json", json!({"configurations": [site]}).to_string());
    if let Ok(browser) = std::env::var("CHROMIUM") {
        scene.laptop.append(".mework/config.toml", &format!("[preview]\nbrowser = {browser:?}\n"));
    }
    let talk = scene.talk(SANDBOXED);
    scene.model.then(call("preview_start", json!({"name": "site"}))).then(say("Done."));
    talk.send("go");
    assert_has!(scene.model.wait_for_request(3).last_result(), "is up", "Its page is open");
    scene.host.sh("test ! -e ../escaped");
}
