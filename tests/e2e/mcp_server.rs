//! `mework mcp`, with the official TypeScript client.

use mework_testkit::{Running, assert_has, eventually};
use serde_json::{Value, json};

use crate::scene::*;

fn client(scene: &Scene, workspaces: &[&str]) -> Running {
    Running::start(node(&scene.laptop, "client.js").args([env!("CARGO_BIN_EXE_mework"), "mcp"]).args(workspaces))
}

fn ask(client: &mut Running, name: &str, arguments: Value) {
    client.type_line(&json!({"name": name, "arguments": arguments}).to_string());
}

#[test]
fn the_official_client_lists_and_calls_the_tools_bounded_to_the_workspaces() {
    let scene = Scene::new();
    scene.host.sh("mkdir ../other; echo secret >../secret; echo one >a; ln -s ../secret link");
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(2, 2).write_to(&mut png, image::ImageFormat::Png).unwrap();
    scene.host.write("dot.png", png.into_inner());
    let mut client = client(&scene, &[PROJECT, "devbox:other"]);
    ask(&mut client, "edit", json!({"path": "a", "old_text": "one", "new_text": "two"}));
    ask(&mut client, "bash", json!({"command": "pwd; cat ../project/a", "workspace": 2}));
    ask(&mut client, "read", json!({"path": "dot.png"}));
    ask(&mut client, "read", json!({"path": "link"}));
    ask(&mut client, "write", json!({"path": "../made", "content": ""}));
    ask(&mut client, "raed", json!({}));
    let answers = client.finish().exits(0).json_lines();

    let describe = |tool: &Value| {
        format!(
            "{} {} {}",
            tool["name"].as_str().unwrap(),
            tool["annotations"]["readOnlyHint"],
            tool["annotations"]["destructiveHint"]
        )
    };
    let tools: Vec<String> = answers[0]["tools"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(
        tools,
        [
            "ls true false",
            "find true false",
            "grep true false",
            "read true false",
            "write false true",
            "edit false true",
            "bash false true"
        ]
    );
    assert_has!(answers[0]["tools"][0]["description"], "2: /home/tester/other on SSH: devbox");
    assert_eq!(answers[2]["content"], json!([{"type": "text", "text": "/home/tester/other\ntwo"}]));
    assert_eq!(answers[3]["content"][1]["mimeType"], "image/png");
    for (answer, why) in answers[4..].iter().zip([
        "/home/tester/secret is outside the workspaces",
        "outside the workspaces",
        "did you mean read?",
    ]) {
        assert_has!(answer, r#""isError":true"#, why);
    }
    assert_eq!(scene.host.sh("ls ~"), "other\nproject\nsecret");
}

#[test]
fn a_call_outlasts_a_dropped_link_and_a_cancelled_one_ends_its_command() {
    let scene = Scene::new();
    scene.host.sh("mkfifo gate");
    let mut client = client(&scene, &[PROJECT]);
    ask(&mut client, "bash", json!({"command": "echo ran >>count; cat gate"}));
    scene.host.wait_for_file("count");
    scene.host.network.go_down();
    scene.host.sh("echo through >gate");
    scene.host.network.restore();
    client.stdout.wait_for("through");

    client.type_line(
        &json!({"name": "bash", "arguments": {"command": "echo ran >>count; exec sleep 904"}, "timeout": 3_000})
            .to_string(),
    );
    client.stdout.wait_for("timed out");
    eventually(|| scene.host.processes("sleep 904").len(), 0);
    scene.laptop.kill_controller();
    ask(&mut client, "read", json!({"path": "count"}));
    client.stdout.wait_for(r"1\tran\n2\tran");
}
