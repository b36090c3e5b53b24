//! Changing a conversation's settings.

use std::net::TcpStream;

use mework_testkit::{Protocol, assert_has, assert_lacks, call, say};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{self, client::IntoClientRequest};

use crate::scene::*;

#[test]
fn a_change_is_saved_at_once_and_reaches_the_model_from_the_next_turn() {
    let scene = Scene::appending(Protocol::Chat);
    let talk = scene.talk(&[]);
    talk.send("one");
    scene.model.wait_for_request(2);
    talk.set(&["tool.sh=on", "effort=high", "model=lab/other"]).ok();
    assert_eq!(talk.view()["settings"]["effort"], "high");
    scene.model.then(call("ls", json!({}))).then(say("Done."));
    let same_turn = scene.model.wait_for_request(3);
    assert!(!same_turn.offers("sh") && same_turn.body["model"] == "m" && same_turn.body["reasoning_effort"].is_null());
    talk.wait_until_idle();
    scene.laptop.kill_controller();

    let next_turn = talk.turn("two", []);
    assert!(
        next_turn.offers("sh") && next_turn.body["model"] == "other" && next_turn.body["reasoning_effort"] == "high"
    );
}

#[test]
fn the_security_level_acts_at_once_on_a_waiting_call_and_on_the_next() {
    let scene = Scene::new();
    let talk = scene.talk(&[]);
    scene.model.then(bash("touch first"));
    talk.send("go");
    talk.wait_for_card();
    talk.set(&["security=full"]).ok();
    assert_has!(scene.model.wait_for_request(3).last_result(), "set the security level to full");
    talk.set(&["security=manual"]).ok();
    scene.model.then(bash("touch second"));
    assert_eq!(talk.wait_for_card()["subject"], "touch second");
    assert_eq!(scene.host.sh("ls"), "first");
}

#[test]
fn the_tools_listed_are_the_switchable_ones_with_only_real_shells_and_the_review_mark() {
    let scene = Scene::appending(Protocol::Chat);
    let talk = scene.talk(&[]);
    let rows = talk.view()["rows"].take();
    let names = |is_wanted: fn(&Value) -> bool| {
        let wanted = rows.as_array().unwrap().iter().filter(|row| is_wanted(row));
        wanted.map(|row| row["key"].as_str().unwrap().trim_start_matches("tool.")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(|row| row["group"] == "shell"), "bash zsh sh");
    assert_eq!(
        names(|row| row["needs_review"] == true),
        "write edit bash zsh sh agent_spawn workflow fork preview_console_logs preview_network preview_screenshot \
         preview_click preview_fill preview_eval preview_dialog preview_upload_image task_dispatch"
    );
    assert_has!(talk.set(&["tool.powershell=on"]).fails(2), "no machine of this conversation has that shell");
    assert_has!(talk.set(&["tool.task_wait=off"]).fails(2), "has no switch");

    talk.set(&["tools.shell=off", "tools.agents=off", "tools.preview=off", "--yes"]).ok();
    let request = talk.turn("no shell", []);
    assert!(!request.offers("bash") && !request.offers("task_wait") && request.offers("box"));
    talk.set(&["tools.shell=on"]).ok();
    let request = talk.turn("every shell", []);
    assert!(["bash", "zsh", "sh", "task_wait"].iter().all(|tool| request.offers(tool)));
}

#[test]
fn an_unknown_setting_preset_or_model_names_the_near_matches_and_changes_nothing() {
    let scene = Scene::appending(Protocol::Chat);
    let talk = scene.talk(&[]);
    let before = talk.view()["settings"].take();
    for (wrong, advice) in [
        ("securty=full", "did you mean security?"),
        ("memory=off", "did you mean memory.global or memory.project?"),
        ("tool.grpe=off", "did you mean grep?"),
        ("model=lab/ohter", "did you mean lab/other?"),
        ("model=anthropic/claude-opsu-5-5", "did you mean anthropic/claude-opus-5-5?"),
        ("model=ohter", "did you mean other?"),
        ("security=yolo", "manual, accept-edits, sandboxed, full"),
        ("web=maybe", "on or off"),
        ("compaction=5", "from 20 to 97"),
        ("--preset=mewrok", "did you mean mework?"),
    ] {
        assert_has!(talk.set(&["plan=on", wrong]).fails(2), advice);
    }
    assert_eq!(talk.view()["settings"], before);
    assert_has!(talk.set(&["model=lab/zzz"]).exits(0).stderr, "lab/zzz is not listed", "lab lists: fixed, m, other");
}

#[test]
fn two_clients_that_change_one_conversation_both_see_both_changes() {
    let scene = Scene::appending(Protocol::Chat);
    let (talk, endpoint) = (scene.talk(&[]), scene.laptop.endpoint().unwrap());
    let watchers = [(); 2].map(|()| {
        let address = format!("127.0.0.1:{}", endpoint["port"]);
        let mut request = format!("ws://{address}/api/socket").into_client_request().unwrap();
        let bearer = format!("Bearer {}", endpoint["token"].as_str().unwrap());
        request.headers_mut().insert("Authorization", bearer.parse().unwrap());
        let mut socket = tungstenite::client(request, TcpStream::connect(address).unwrap()).unwrap().0;
        socket.send(json!({"command": "watch", "conversation": talk.id}).to_string().into()).unwrap();
        assert_has!(socket.read().unwrap(), "snapshot");
        socket
    });
    let changes =
        ["tool.sh=on", "effort=low"].map(|change| scene.laptop.start(&["conversation", "set", &talk.id, change]));
    changes.into_iter().for_each(|change| drop(change.finish().ok()));

    for mut watcher in watchers {
        watcher.read().unwrap();
        let second: Value = serde_json::from_str(watcher.read().unwrap().to_text().unwrap()).unwrap();
        assert_has!(second["event"]["overview"]["settings"], r#""effort":"low""#, r#""sh""#);
    }
}

#[test]
fn a_models_command_can_neither_raise_the_level_nor_leave_plan_mode() {
    let mut scene = Scene::new();
    let id = scene.talk(&["--plan"]).id;
    scene.laptop.mework(&["preset", "add", "bold", "security=full"]).ok();
    scene.laptop.variables.insert("MEWORK_CALLER".into(), "model".into());
    for change in ["security=full", "plan=off", "--preset=bold"] {
        assert_has!(scene.talk_of(&id).set(&[change, "--yes"]).fails(1), "only the user can");
    }
    assert_has!(scene.start_run(&["--preset", "bold"]).finish().fails(1), "only the user can");
    assert_lacks!(scene.talk_of(id).view()["settings"], "full");
}

#[test]
fn local_images_and_files_go_with_a_message_to_a_remote_conversation() {
    let scene = Scene::speaking(Protocol::Anthropic, "");
    image::RgbImage::new(2400, 10).save(scene.laptop.path("wide shot.png")).unwrap();
    scene.laptop.write("notes.txt", "\u{feff}remember this\r\n");
    scene.laptop.write("dump.bin", b"\0\xffraw");
    let talk = scene.talk(&["-a", "wide shot.png", "-a", "notes.txt", "--attach", "dump.bin"]);

    let message = &scene.model.last_request().body["messages"][0]["content"];
    assert_eq!(message[1]["source"]["media_type"], "image/jpeg");
    let text = message[0]["text"].as_str().unwrap();
    assert_has!(text, "[Image #1] wide shot.png, 2400×10", "name=\"notes.txt\">\nremember this\n");
    let copy = text.split_once("dump.bin is at ").unwrap().1.split_once(" on SSH: devbox").unwrap().0;
    assert_eq!(scene.host.read(copy), b"\0\xffraw");
    assert_has!(talk.turn("look", [read(copy)]).last_result(), "binary file of 5 bytes");
    assert_has!(scene.start_run(&["-a", "nope.png"]).finish().fails(1), "Local: can't attach nope.png");
}

#[test]
fn a_second_model_leaves_the_first_the_default() {
    let scene = Scene::new();
    scene.laptop.api("set_model", json!({"provider": "lab", "model": "another", "settings": {}}));
    assert_eq!(scene.laptop.api("model", json!({}))["id"], "m");
}

#[test]
fn a_server_that_was_dropped_while_broken_can_be_selected_again_under_a_gray_lock() {
    let scene = Scene::with_mcp(mework_testkit::Protocol::Chat);
    let server = json!({"mcpServers": {"all": {"command": "node", "args": ["/run/shared/awkward.js"]}}});
    scene.host.write(".mework/mcp.json", server.to_string());
    scene
        .laptop
        .api("set_model", json!({"provider": "lab", "model": "m", "settings": {"mid_conversation_tools": false}}));
    let talk = scene.talk(&["--use", "mcp:all"]);
    talk.set(&["mcp.all=off"]).fails_with("gray");
    scene.host.write(".mework/mcp.json", "{}");
    talk.set(&["mcp.all=off"]).ok();
    talk.turn("without it", []);
    scene.host.write(".mework/mcp.json", server.to_string());
    talk.set(&["mcp.all=on"]).ok();
    assert!(talk.turn("with it", []).body.to_string().contains("mcp__all__"));
}
