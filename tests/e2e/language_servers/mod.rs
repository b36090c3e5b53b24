//! Language servers on a host: real ones, and a scripted one for what those don't do on demand.

mod declared;
mod edits;
mod faults;
mod queries;
mod starting;

use std::path::Path;

use mework_testkit::{HostOptions, Reply, call, say};
use serde_json::{Value, json};

use crate::scene::*;

/// The host's `PATH` has clangd, pyright and rust-analyzer.
fn with_servers() -> Scene {
    let servers = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools").join("language-servers");
    assert!(servers.join("bin/rust-analyzer").exists(), "scripts/test installs the language servers");
    let setup = "echo 'export PATH=/run/shared/bin:/run/shared/rust/bin:$PATH' >.bash_profile";
    Scene::on(HostOptions { shared_folder: Some(&servers), setup, ..HostOptions::USUAL })
}

/// Errors that come during the model's last reply get it one more round.
fn allow_late_errors(scene: &Scene) {
    scene.model.improvise(|_| say("Noted.").into());
}

/// The entry of `lsp.json` that runs `scripted.py` for files that end in `.toy`.
fn scripted(conduct: &str) -> Value {
    json!({"command": "python3", "args": ["${workspaceFolder}/../scripted.py", conduct], "extensionToLanguage": {".toy": "toy"}})
}

/// The workspace has `a.toy`, and the preset `toy` selects this server.
fn with_declared(server: Value) -> Scene {
    with_lsp_json(&json!({"lspServers": {"toy": server}}).to_string())
}

fn with_lsp_json(text: &str) -> Scene {
    // Whichever of the built-in servers this machine has are hidden.
    let setup = "for server in clangd gopls pyright-langserver rust-analyzer typescript-language-server; do \
        for file in /usr/bin/$server /usr/local/bin/$server; do [ ! -e $file ] || mount --bind /dev/null $file; done; done";
    let scene = Scene::on(HostOptions { setup, ..HostOptions::USUAL });
    scene.host.write("../scripted.py", include_str!("scripted.py"));
    scene.host.write("a.toy", "one\ntwo\n");
    scene.host.write(".mework/lsp.json", text);
    scene.laptop.mework(&["preset", "add", "toy", "-w", PROJECT, "lsp.toy=on"]).ok();
    scene
}

const TOY: &[&str] = &["--preset", "toy", "--security", "full"];

fn ask(action: &str, path: &str, line: u32, symbol: &str) -> Reply {
    call("lsp", json!({"action": action, "path": path, "line": line, "symbol": symbol}))
}

fn about_file(action: &str, path: &str) -> Reply {
    call("lsp", json!({"action": action, "path": path}))
}

fn rename(path: &str, line: u32, symbol: &str, new_name: &str) -> Reply {
    call("lsp", json!({"action": "rename", "path": path, "line": line, "symbol": symbol, "new_name": new_name}))
}

/// The last result of a turn with this one call.
#[track_caller]
fn result(talk: &Talk, reply: Reply) -> String {
    talk.turn("go on", [reply]).last_result().into()
}
