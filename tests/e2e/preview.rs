use std::{
    io::{Read, Write},
    net::TcpStream,
};

use mework_testkit::{HostOptions, Reply, Running, assert_has, assert_lacks, call, eventually};
use serde_json::{Value, json};

use crate::scene::*;

const VITE: &str = "/run/shared/node_modules/vite/bin/vite.js";

/// The host has the site in `~/project`, and a loopback that the laptop can't reach.
fn scene_with(configurations: Value) -> Scene {
    let (shared, setup) = (node_project("site"), "cp /run/shared/app/* project");
    let scene =
        Scene::on(HostOptions { has_own_network: true, shared_folder: Some(&shared), setup, ..HostOptions::USUAL });
    scene.host.write(".mework/launch.json", json!({"configurations": configurations}).to_string());
    if let Ok(browser) = std::env::var("CHROMIUM") {
        scene.laptop.append(".mework/config.toml", &format!("[preview]\nbrowser = {browser:?}\n"));
    }
    scene
}

fn files_on(name: &str, port: u16) -> Value {
    json!({"name": name, "runtimeExecutable": "sh", "runtimeArgs": ["-c", "exec python3 -u -m http.server $PORT"], "port": port})
}

fn preview(tool: &str, arguments: Value) -> Reply {
    call(&format!("preview_{tool}"), arguments)
}

fn start(name: &str) -> Reply {
    preview("start", json!({"name": name}))
}

fn evaluate(expression: &str) -> Reply {
    preview("eval", json!({"expression": expression}))
}

fn click(selector: &str) -> Reply {
    preview("click", json!({"selector": selector}))
}

fn sign_as(name: &str) -> Reply {
    together([preview("fill", json!({"selector": "#name", "value": name})), click("#sign"), evaluate("signed")])
}

/// The results of these calls alone.
#[track_caller]
fn results_of<const N: usize>(talk: &Talk, calls: [Reply; N]) -> Vec<String> {
    let reply = together(calls);
    let count = reply.calls.len();
    let mut results = talk.turn("look", [reply]).results;
    results.split_off(results.len() - count)
}

/// The profiles of the browsers that this laptop is running.
fn browsers(scene: &Scene) -> Vec<String> {
    let controller = scene.laptop.endpoint().unwrap()["pid"].to_string();
    let children = Running::start(scene.laptop.command("pgrep").args(["-aP", &controller])).finish().stdout;
    children.split_whitespace().filter_map(|word| word.strip_prefix("--user-data-dir=")).map(str::to_owned).collect()
}

#[test]
fn vite_on_a_host_is_used_in_a_real_browser_across_a_cut_link() {
    let scene = scene_with(json!([{"name": "web", "program": VITE, "args": ["--strictPort"], "port": 5173}]));
    let talk = scene.talk(FULL);
    let mood = preview("fill", json!({"selector": "#mood", "value": "Tired"}));
    let results = results_of(&talk, [start("web"), evaluate("greeted"), mood, sign_as("Zoë")]);
    assert_has!(results[0], "http://localhost:5173/ on SSH: devbox is up", "preview:web", "Its page is open");
    assert_has!(results[1], "hello over a WebSocket");
    assert_has!(results[5], "tester thanks Zoë (2)");

    let look =
        ["snapshot", "console_logs", "network", "logs", "list", "screenshot"].map(|tool| preview(tool, json!({})));
    let results = results_of(&talk, look);
    assert_has!(
        results[0],
        "<untrustedWebContent>",
        r#"heading "Guest book""#,
        r#"textbox "Name" = "Zoë""#,
        "tester thanks Zoë"
    );
    assert_has!(results[1], "[vite] connected", "[warning] signing Zoë");
    assert_has!(
        results[2],
        "GET http://localhost:5173/main.js → 200",
        "WebSocket ws://localhost:5173/",
        "GET http://localhost:4100/?name=Zo"
    );
    assert_has!(results[3], "VITE", "ready in");
    assert_has!(results[4], "preview:web at http://localhost:5173/");
    assert_has!(results[5], "[Image #1]", "1280×800");
    assert!(scene.model.last_request().holds("data:image/jpeg;base64,/9j/"));

    let request = results[2].lines().find(|line| line.contains(":4100")).unwrap().split(['[', ']']).nth(1).unwrap();
    let results = results_of(
        &talk,
        [
            preview("network", json!({"requestId": request})),
            preview("inspect", json!({"selector": "h1", "styles": ["color"]})),
            preview("resize", json!({"preset": "mobile", "colorScheme": "dark"})),
            preview("upload_image", json!({"image_id": 1})),
            evaluate("document.querySelector('[type=file]').files[0].type"),
            click("#clear"),
            preview("snapshot", json!({})),
            preview("dialog", json!({})),
            evaluate("await Promise.resolve(document.querySelector('output'))"),
            click("#nothing"),
            evaluate("missing()"),
        ],
    );
    let expected = [
        "tester thanks",
        "rgb(0, 128, 128)",
        "375×812, dark, with touch",
        "Put image-1.jpeg",
        "image/jpeg",
        "confirm: Clear the book?",
        "a dialog is open",
        "Accepted",
        "<output>Cleared</output>",
        "no element matches #nothing",
        "ReferenceError",
    ];
    results.iter().zip(expected).for_each(|(result, expected)| assert_has!(result, expected));

    scene.host.network.go_down();
    eventually(|| scene.laptop.mework(&["hosts", "--json"]).ok().contains("reconnecting"), true);
    scene.host.network.restore();
    let ask_again = "import('/@vite/client').then(({createHotContext}) => new Promise(resolve => {
        const hot = createHotContext('/again'); hot.on('greeting', resolve); hot.send('hello') }))";
    let results = results_of(&talk, [sign_as("Ann"), evaluate(ask_again)]);
    assert_has!(results[2], "tester thanks Ann (2)");
    assert_has!(results[3], "hello over a WebSocket");

    let profile = browsers(&scene).remove(0);
    assert_has!(results_of(&talk, [preview("stop", json!({"serverId": "preview:web"}))])[0], "stopped");
    eventually(
        || (scene.host.processes(VITE).len(), browsers(&scene).len(), std::path::Path::new(&profile).exists()),
        (0, 0, false),
    );
}

#[test]
fn the_user_opens_the_same_server_which_outlives_the_controller() {
    let scene = scene_with(json!([files_on("files", 8123)]));
    let talk = scene.talk(FULL);
    results_of(&talk, [start("files")]);
    let profile = browsers(&scene).remove(0);
    scene.laptop.kill_controller();
    eventually(|| std::path::Path::new(&profile).exists(), false);

    let url = talk.cli("tasks", &["--open", "--no-browser"]).ok();
    let address = url.trim_start_matches("http://").trim_end_matches('/').replace("localhost", "127.0.0.1");
    let (mut socket, mut page) = (TcpStream::connect(&address).unwrap(), String::new());
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut page).unwrap();
    assert_has!(page, "Guest book");
    scene.host.write(".mework/launch.json", json!({"configurations": [files_on("files", 8124)]}).to_string());
    let results = results_of(&talk, [start("files"), evaluate("for (;;);"), evaluate("document.title")]);
    assert_has!(results[0], "is running already", "launch.json now says http://localhost:8124/");
    assert_has!(results[1], "did not answer in 15 s");
    assert_has!(results[2], "Guest book");

    assert_has!(talk.cli("tasks", &["--stop"]).ok(), "stopped");
    eventually(|| (TcpStream::connect(&address).is_err(), scene.host.processes("http.server").len()), (true, 0));
    talk.cli("tasks", &["--open"]).fails_with("no dev server is running");
}

#[test]
fn a_missing_browser_a_busy_port_and_a_server_that_exits_are_named() {
    let broken = json!({"name": "broken", "runtimeExecutable": "sh", "runtimeArgs": ["-c", "echo no module $WHAT >&2; exit 3"], "env": {"WHAT": "left pad"}, "port": 8200});
    let mut movable = files_on("movable", 8100);
    movable["autoPort"] = true.into();
    let scene = scene_with(
        json!([files_on("first", 8100), files_on("second", 8100), movable, broken, {"name": "odd", "port": "high"}]),
    );
    let config = scene.laptop.path(".mework/config.toml");
    let kept = std::fs::read_to_string(&config).unwrap();
    std::fs::write(
        config,
        format!("{}[preview]\nbrowser = '/nowhere/chrome'\n", kept.split("[preview]").next().unwrap()),
    )
    .unwrap();
    let talk = scene.talk(FULL);
    let snapshot = || preview("snapshot", json!({}));
    let results = results_of(
        &talk,
        [snapshot(), start("first"), start("second"), start("movable"), start("broken"), start("odd"), start("frist")],
    );
    assert_has!(results[0], "Call preview_start first");
    assert_has!(results[1], "is up", "no browser at /nowhere/chrome");
    assert_has!(results[2], "port 8100 is busy on SSH: devbox");
    assert_has!(results[3], "localhost:8101", "port 8100 was busy");
    assert_has!(results[4], "exited on SSH: devbox", "code 3", "no module left pad");
    assert_has!(results[5], "SSH: devbox", "launch.json", "port");
    assert_has!(results[6], "frist", "first");

    let before = scene.model.request_count();
    scene.host.sh("pkill -f 'http.serve[r] 8101'");
    assert_has!(scene.model.wait_for_request(before + 1).last_result(), "<task-id>preview:movable</task-id>", "failed");
}

#[test]
fn a_dev_servers_card_shows_its_command_and_a_deny_rule_covers_it() {
    let scene = scene_with(json!([files_on("files", 8100)]));
    let talk = scene.talk(&[]);
    scene.model.then(start("files"));
    talk.send("show me");
    assert_has!(talk.wait_for_card(), "preview_start", "python3 -u -m http.server", "SSH: devbox");
    talk.cli("stop", &[]).ok();

    let results = scene.results_of(&["--security", "full", "--deny", "bash:python3"], [start("files")]);
    assert_lacks!(results[0], "is up");
    assert_eq!(scene.host.processes("http.server").len(), 0);
}
