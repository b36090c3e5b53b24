//! The background process: its configuration, its API and its life.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt};

use mework_testkit::{assert_has, assert_lacks, eventually, say};
use serde_json::json;

use crate::scene::*;

#[test]
fn the_api_wants_its_token_its_own_host_and_no_foreign_origin() {
    let laptop = laptop();
    laptop.mework(&["hosts"]).ok();
    for (headers, status) in [
        ("Host: 127.0.0.1:PORT\r\nAuthorization: Bearer TOKEN", "200 OK"),
        ("Host: 127.0.0.1:PORT", "401"),
        ("Host: 127.0.0.1:PORT\r\nAuthorization: Bearer wrong", "401"),
        ("Host: rebound.example:PORT\r\nAuthorization: Bearer TOKEN", "403"),
        ("Host: 127.0.0.1:PORT\r\nAuthorization: Bearer TOKEN\r\nOrigin: http://127.0.0.1:1", "403"),
    ] {
        assert_has!(laptop.post(headers, r#"{"command": "conversations"}"#), format!("HTTP/1.1 {status}"));
    }
    let mode = |path| fs::metadata(laptop.path(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(".mework/data"), mode(".mework/data/controller.json")), (0o700, 0o600));
}

#[test]
fn a_program_on_a_dead_controllers_port_is_told_nothing() {
    let mut laptop = laptop();
    laptop.variables.insert("OPENAI_API_KEY".into(), "sk-not-for-strangers".into());
    laptop.mework(&["hosts"]).ok();
    laptop.kill_controller();
    let (listener, mut stale) = (TcpListener::bind("127.0.0.1:0").unwrap(), laptop.endpoint().unwrap());
    stale["port"] = listener.local_addr().unwrap().port().into();
    laptop.write(".mework/data/controller.json", stale.to_string());

    let command = laptop.start(&["provider", "list"]);
    let mut stranger = tokio_tungstenite::tungstenite::accept(listener.accept().unwrap().0).unwrap();
    assert!(stranger.read().is_err(), "the client hangs up without a word");
    assert_has!(command.finish().ok(), "openai");
}

#[test]
fn a_broken_config_names_its_file_line_and_cause_and_a_mended_one_works_at_once() {
    let laptop = laptop();
    for (text, cause) in [
        ("\n\ndefault_model = lab/qwen", "line 3"),
        ("[providers.lab]\nprotocol = \"openai\"", "line 2: unknown variant `openai`"),
        ("[providers.lab]\napi_key = \"sk-pasted\"", "line 2: keys don't go in this file"),
        ("[providers.lab]\nprotocol = \"anthropic\"", "needs a base_url"),
        ("[hosts.gpu]\ncomand = []", "unknown field `comand`"),
        ("[approvals]\ndeny = [\"bsah:rm\"]", "did you mean bash?"),
    ] {
        let file = laptop.write(".mework/config.toml", text);
        let error = laptop.mework(&["hosts"]).fails(1);
        assert_has!(error, format!("Local: {}", file.display()), cause);
        assert_lacks!(error, "sk-pasted");
    }
    laptop.mework(&["conversation", "list"]).ok();

    let text = "\u{feff}# saved on Windows\r\n[hosts.\"büro\"]\r\ncommand = [\"env\",]\r\n";
    for saved in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        laptop.write(".mework/config.toml", saved);
        assert_eq!(laptop.mework(&["hosts", "--json"]).json()[0]["name"], "büro");
    }
}

#[test]
fn the_controller_stays_for_a_turn_whose_terminal_has_gone_and_then_exits_by_itself() {
    let scene = Scene::new();
    scene.laptop.append(".mework/config.toml", "[controller]\nidle_minutes = 0.02\n");
    scene.model.then(bash("touch started; sleep 2.5; touch finished")).then(say("Done alone."));
    let run = scene.start_run(FULL);
    scene.host.wait_for_file("started");
    drop(run);
    eventually(|| scene.laptop.endpoint(), None);
    assert_has!(
        scene.laptop.mework(&["conversation", "show", &scene.latest_conversation()]).ok(),
        "✓ bash",
        "Done alone."
    );
}

#[test]
fn a_newer_program_replaces_an_idle_controller_and_says_so_of_a_busy_one() {
    let scene = Scene::new();
    let pretend_it_is_older = || {
        let mut endpoint = scene.laptop.endpoint().unwrap();
        endpoint["build"]["version"] = json!([0, 0, 1]);
        scene.laptop.write(".mework/data/controller.json", endpoint.to_string());
        endpoint["pid"].clone()
    };
    let run = scene.start_run(&[]);
    scene.model.wait_for_request(1);
    let older = pretend_it_is_older();
    assert_has!(scene.laptop.mework(&["hosts"]).exits(0).stderr, "an older controller is busy");
    scene.model.then(say("Done."));
    run.finish().ok();
    eventually(
        || (scene.laptop.mework(&["hosts"]).exits(0).stderr, scene.laptop.endpoint().unwrap()["pid"] == older),
        (String::new(), false),
    );
}

#[test]
fn a_database_from_a_newer_version_is_refused_untouched() {
    let laptop = laptop();
    laptop.mework(&["hosts"]).ok();
    laptop.mework(&["shutdown"]).ok();
    let mut database = fs::read(laptop.path(".mework/data/mework.db")).unwrap();
    // `user_version`, in SQLite's file header.
    database[60..64].copy_from_slice(&99u32.to_be_bytes());
    let file = laptop.write(".mework/data/mework.db", &database);
    assert_has!(laptop.mework(&["conversation", "list"]).fails(1), "mework.db", "newer version");
    assert_has!(laptop.mework(&["repair", "--yes"]).fails(1), "newer version");
    laptop.mework(&["hosts"]).ok();
    assert!(fs::read(file).unwrap() == database);
}

#[test]
fn bare_mework_opens_this_folder_in_a_browser_that_gets_no_key() {
    let mut laptop = laptop();
    let port = mework_testkit::free_address().port();
    laptop.write(".mework/config.toml", format!("[controller]\nport = {port}\n"));
    laptop.variables.insert("OPENAI_API_KEY".into(), "sk-not-for-the-browser".into());
    laptop.install("xdg-open", "echo \"$1 key=$OPENAI_API_KEY\" >\"$HOME/opened\"");

    let url = laptop.mework(&[]).ok();
    let project = &laptop.mework(&["project", "--json"]).json()[0];
    assert_eq!(project["workspaces"][0]["path"], laptop.variables["HOME"]);
    assert!(url.starts_with(&format!("http://127.0.0.1:{port}/#project={}&code=", project["id"].as_str().unwrap())));
    assert_eq!(std::fs::read_to_string(laptop.path("opened")).unwrap(), format!("{} key=\n", url.trim()));
}
