use mework_testkit::{Protocol, assert_has, assert_lacks, call, free_address, say};
use serde_json::json;

use super::*;
use crate::mcp_client::EVERYTHING;

#[test]
fn a_file_without_a_wrapper_gives_an_sse_server_with_its_resources_and_prompts() {
    let (scene, port) = (Scene::with_mcp(Protocol::Chat), free_address().port());
    let server = scene.host.start_script(&format!("PORT={port} exec node {EVERYTHING} sse 2>&1"));
    server.stdout.wait_for("running");
    let old = json!({"type": "sse", "url": format!("http://tracker.internal:{port}/sse")});
    let off = json!({"command": "touch", "args": ["ran"], "disabled": true});
    scene.host.write(
        ".mcp.json",
        json!({"old": old, "off": off, "listed": {"command": "touch", "args": ["ran"]}}).to_string(),
    );
    let permissions = json!({"allow": ["mcp__old"], "deny": ["mcp__old__get-env"]});
    settings(&scene, json!({"permissions": permissions, "disabledMcpjsonServers": ["listed"]}));
    accept(&scene);
    let calls = call("mcp__old__echo", json!({"message": "by SSE"}))
        .and("mcp__old__resources_list", json!({}))
        .and("mcp__old__resources_read", json!({"uri": "demo://resource/dynamic/text/7"}))
        .and("mcp__old__get-env", json!({}));
    let results = scene.results_of(&[], [calls]);
    assert_eq!(results[0], "Echo: by SSE");
    assert_has!(results[1], "demo://resource/static/", "{resourceId}");
    assert_has!(results[2], "Resource 7");
    assert_has!(results[3], "Denied");

    let talk = scene.latest();
    assert_has!(talk.api("slash_commands", json!({})), "mcp__old__args-prompt", "<city> [state]");
    assert_has!(talk.turn("/mcp__old__args-prompt 'New York' NY", []).last_result(), "New York, NY");
    assert_has!(scene.laptop.mework(&["run", "-c", &talk.id, "/mcp__old__args-prompt"]).fails(1), "<city>");
    assert_eq!(talk.view()["composer"]["text"], "/mcp__old__args-prompt");
    assert_eq!(talk.turn("hello", []).body.to_string().matches("/mcp__old__args-prompt").count(), 1);
    assert_has!(scene.start_run(&["--use", "mcp:off"]).finish().fails(1), "disabled");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn the_browser_opens_on_the_laptop_and_tokens_stay_in_its_keyring_for_a_server_behind_a_host() {
    let mut scene = Scene::with_mcp(Protocol::Chat);
    let _keyring = start_keyring(&mut scene.laptop);
    install_browser(&scene.laptop);
    let url = format!("http://tracker.internal:{}/mcp", free_address().port());
    let server = scene.host.start_script(&format!(
        "MCP_DANGEROUSLY_ALLOW_INSECURE_ISSUER_URL=1 exec node /run/shared/guarded.js {url} 2>&1"
    ));
    server.stdout.wait_for("listening");
    scene.host.write(".mcp.json", json!({"mcpServers": {"tracker": {"type": "http", "url": url}}}).to_string());
    accept(&scene);
    let tool = |name: &str| call(&format!("mcp__tracker__{name}"), json!({}));
    let opened = || std::fs::read_to_string(scene.laptop.path("opened")).unwrap_or_default().lines().count();
    let unattended = || {
        scene.model.then(say("Done."));
        scene.start_run(FULL).finish().stderr
    };
    assert_has!(unattended(), "mework catalog login tracker");
    assert_eq!(opened(), 0);

    assert_has!(scene.laptop.mework(&["catalog", "login", "tracker", "-w", PROJECT]).exits(0).stderr, "2 tools");
    scene.laptop.mework(&["shutdown"]).ok();
    let results = scene.results_of(FULL, [tool("token"), tool("revoke"), tool("token")]);
    assert!(results[0].starts_with("You sent") && results[2].starts_with("You sent"), "{results:?}");
    server.stdout.wait_for("refreshed: access-token-number-2");
    assert_lacks!(scene.model.last_request().body, "access-token");
    assert_eq!(opened(), 1);
    assert_eq!(
        files_holding(&scene.laptop, "access-token-number") + &files_holding(&scene.laptop, "refresh-token-for"),
        ""
    );
    assert_eq!(scene.host.sh("grep -rl access-token-number ~ || true"), "");
    scene.latest().cli("move", &["devbox"]).fails_with("tracker is selected, and its sign-in stays on this machine");

    scene.laptop.mework(&["catalog", "logout", "tracker", "-w", PROJECT]).ok();
    scene.laptop.mework(&["shutdown"]).ok();
    assert_has!(unattended(), "mework catalog login tracker");
}
