//! MCP servers and dev servers of work that moves.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use mework_testkit::{assert_has, assert_lacks, call, free_address, say};

use super::*;
use crate::scene::FULL;

#[test]
fn a_move_waits_for_a_call_to_a_server_and_gives_up_on_one_that_takes_too_long() {
    let scene = Scene::with_mcp(Protocol::Chat);
    scene.laptop.append(".mework/config.toml", TRUST);
    let install = scene.host.start_script("mkdir -p ~/.local/bin; cd ~/.local/bin; cat >mework; chmod +x mework");
    install.with_input(std::fs::read(env!("CARGO_BIN_EXE_mework")).unwrap()).finish().ok();
    let servers = json!({"odd": {"command": "node", "args": ["/run/shared/awkward.js"]}});
    scene.host.write(".mework/mcp.json", json!({"mcpServers": servers}).to_string());
    scene.host.sh("mkfifo gate");
    let talk = scene.talk(&["--use", "mcp:odd", "--security", "full"]);
    // The move may come while a reply arrives. That is asked for again, so each goes by the results so far.
    scene.model.improvise(|request| {
        match request.results.len() {
            0 => call("mcp__odd__gate", json!({})),
            1 => held("next"),
            2 => call("mcp__odd__pid", json!({})),
            _ => say("Done."),
        }
        .into()
    });
    talk.send("ask the server");
    scene.host.wait_for_file("calls");

    assert_has!(talk.cli("move", &["devbox"]).fails(1), "goes on where it was", "a call of mcp__odd__gate");
    let moving = scene.laptop.start(&["conversation", "move", &talk.id, "devbox"]);
    scene.host.sh("echo opened >gate");
    moving.finish().ok();
    wait_until_held(&scene, "next");
    release(&scene, "next");
    let view = wait_until_finished(&talk);
    assert_has!(results(&view).join("\n"), "opened");
    assert_eq!(scene.host.sh("cat calls"), "gate\npid");
    assert_eq!(on_the_host(&scene, "SELECT count(*) FROM conversations"), "1");
}

#[test]
fn a_dev_server_goes_on_and_is_brought_to_the_laptops_browser() {
    let (scene, port) = (trusted(), free_address().port());
    let command = ["-c", "exec python3 -u -m http.server $PORT"];
    let files = json!({"name": "files", "runtimeExecutable": "sh", "runtimeArgs": command, "port": port});
    scene.host.write(".mework/launch.json", json!({"configurations": [files]}).to_string());
    scene.host.write("index.html", "Guest book");
    let talk = scene.talk(FULL);
    talk.turn("start it", [call("preview_start", json!({"name": "files"}))]);
    talk.cli("move", &["devbox"]).ok();

    let url = talk.cli("tasks", &["--open", "--no-browser"]).ok();
    assert_lacks!(url, &format!(":{port}"));
    let address = url.trim_start_matches("http://").trim_end_matches('/').replace("localhost", "127.0.0.1");
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    let mut page = String::new();
    socket.read_to_string(&mut page).unwrap();
    assert_has!(page, "Guest book");
    assert_has!(talk.cli("tasks", &["--stop"]).ok(), "stopped");
    eventually(|| scene.host.processes("http.server"), [""; 0]);
}
