//! `.mework/lsp.json`.

use mework_testkit::assert_has;

use super::*;

#[test]
fn a_file_from_windows_with_comments_gives_a_server_its_variables_and_options() {
    let mut server = scripted("");
    server["env"] = json!({"MOOD": "glad in ${CLAUDE_PROJECT_DIR}"});
    server["initializationOptions"] = json!([7]);
    let scene =
        with_lsp_json(&format!("\u{feff}{{\r\n  // As in a plugin.\r\n  \"toy\": {server}, /* more */\r\n}}\r\n"));
    assert_eq!(
        scene.results_of(TOY, [ask("hover", "a.toy", 1, "one")]),
        ["options [7], mood glad in /home/tester/project"]
    );
}

#[test]
fn a_wrong_entry_is_named_in_the_catalog_and_spoils_no_other() {
    let servers = json!({"toy": scripted(""), "bare": {"command": "x"}, "typo": {"comand": "x"}});
    let scene = with_lsp_json(&json!({"lspServers": servers}).to_string());
    assert_has!(json!(scene.catalog()[1]), "it needs extensionToLanguage", "comand");
    assert_has!(scene.results_of(TOY, [ask("hover", "a.toy", 1, "one")])[0], "mood None");
}

#[test]
fn a_server_whose_command_has_changed_since_it_was_selected_does_not_run() {
    let scene = with_declared(scripted(""));
    let talk = scene.talk(TOY);
    scene.host.write(".mework/lsp.json", json!({"toy": scripted("writes")}).to_string());
    let refusal = scene.laptop.mework(&["run", "-c", &talk.id, "ask"]).fails(1);
    assert_has!(refusal, "has changed since it was selected", "scripted.py writes");
    assert_eq!(scene.model.request_count(), 1);
}
