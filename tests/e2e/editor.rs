//! `mework acp`, with the official TypeScript SDK as the editor.

use base64::prelude::*;
use mework_testkit::{Running, assert_has, assert_lacks, call, eventually, say};
use serde_json::{Value, json};

use crate::scene::*;

struct Editor {
    client: Running,
    folder: String,
    session: Value,
    requests: u64,
    questions: usize,
}

impl Editor {
    fn start(scene: &Scene, options: &[&str]) -> Self {
        let agent = [env!("CARGO_BIN_EXE_mework"), "acp"];
        let client = Running::start(node(&scene.laptop, "editor.js").args(agent).args(options));
        let folder = scene.laptop.write("here/notes", "one\n").parent().unwrap().to_str().unwrap().into();
        let mut editor = Self { client, folder, session: Value::Null, requests: 0, questions: 0 };
        assert_eq!(
            editor.request("initialize", json!({"protocolVersion": 1}))["agentCapabilities"]["loadSession"],
            true
        );
        editor
    }

    fn open(&mut self) -> Value {
        let opened = self.request("session/new", json!({"cwd": self.folder, "mcpServers": []}));
        self.session = opened["sessionId"].clone();
        opened
    }

    fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.requests += 1;
        self.client.type_line(&json!({"id": self.requests, "method": method, "params": params}).to_string());
        self.requests
    }

    #[track_caller]
    fn answer_to(&self, request: u64) -> Value {
        let find = || self.lines().into_iter().find(|line| line["answered"] == request);
        eventually(|| find().map(drop).ok_or_else(|| self.client.stdout.text()), Ok(()));
        find().unwrap()["answer"].take()
    }

    #[track_caller]
    fn request(&mut self, method: &str, params: Value) -> Value {
        let request = self.begin(method, params);
        self.answer_to(request)
    }

    fn prompt(&mut self, text: &str) -> u64 {
        self.begin("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}))
    }

    fn cancel(&mut self) {
        self.client.type_line(&json!({"method": "session/cancel", "params": {"sessionId": self.session}}).to_string());
    }

    #[track_caller]
    fn question(&mut self) -> Value {
        self.questions += 1;
        eventually(|| self.all("asked").len(), self.questions);
        self.all("asked").pop().unwrap()
    }

    fn choose(&mut self, option: Option<&str>) {
        self.client.type_line(&json!({"choose": option}).to_string());
    }

    fn lines(&self) -> Vec<Value> {
        self.client.stdout.text().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn all(&self, field: &str) -> Vec<Value> {
        self.lines().iter().filter_map(|line| line.get(field).cloned()).collect()
    }

    fn updates(&self, kind: &str) -> Vec<Value> {
        self.all("update").into_iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn text_of(&self, kind: &str) -> String {
        self.updates(kind).iter().map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }

    /// The SDK complains on stderr of what does not fit the protocol.
    fn close(self) {
        assert_eq!(self.client.finish().exits(0).stderr, "");
    }
}

#[test]
fn a_turn_on_a_host_asks_is_cancelled_and_is_loaded_again_after_a_restart() {
    let scene = Scene::new();
    let mut editor = Editor::start(&scene, &["-w", PROJECT]);
    assert_eq!(editor.open()["modes"]["currentModeId"], "manual");
    let steps = call("todo", json!({"todos": [{"content": "Write it", "status": "in_progress"}]}));
    scene.model.then(steps.thinking("Let me see.")).then(write("made", "text\n")).then(say("It is written."));
    let turn = editor.prompt("write it");
    let question = editor.question();
    assert_has!(question["toolCall"], "made · SSH: devbox", "+text", r#""kind":"edit""#);
    assert_eq!(scene.host.sh("ls"), "");
    editor.choose(Some("allow"));
    assert_eq!(editor.answer_to(turn)["stopReason"], "end_turn");
    assert_eq!(scene.host.sh("cat made"), "text");
    assert_eq!(editor.text_of("agent_thought_chunk"), "Let me see.");
    assert_eq!(editor.text_of("agent_message_chunk"), "It is written.");
    assert_eq!(editor.updates("plan")[0]["entries"][0]["content"], "Write it");
    assert!(editor.updates("usage_update").pop().unwrap()["cost"]["amount"].as_f64().unwrap() > 0.0);
    assert_eq!(editor.updates("tool_call")[1]["toolCallId"], question["toolCall"]["toolCallId"]);

    scene.model.then(bash("sleep 871"));
    let turn = editor.prompt("wait");
    editor.question();
    editor.choose(Some("allow"));
    eventually(|| scene.host.processes("sleep 871").is_empty(), false);
    editor.cancel();
    assert_eq!(editor.answer_to(turn)["stopReason"], "cancelled");
    eventually(|| scene.host.processes("sleep 871").len(), 0);

    scene.model.then(bash("touch never"));
    let turn = editor.prompt("touch");
    editor.question();
    editor.cancel();
    editor.choose(None);
    assert_eq!(editor.answer_to(turn)["stopReason"], "cancelled");
    assert_eq!(scene.host.sh("ls"), "made");
    assert_lacks!(editor.client.stdout.text(), r#""path":"#, r#""type":"diff""#);

    let session = editor.session.clone();
    editor.close();
    scene.laptop.mework(&["shutdown"]).ok();
    let mut editor = Editor::start(&scene, &["-w", PROJECT]);
    let listed = editor.request("session/list", json!({}))["sessions"][0].take();
    assert_eq!(listed["sessionId"], session);
    assert_lacks!(listed["cwd"], "/home/tester");
    editor.session = session;
    editor.request("session/load", json!({"cwd": editor.folder, "mcpServers": []}));
    assert_eq!(editor.text_of("user_message_chunk"), "write itwaittouch");
    assert_eq!(editor.text_of("agent_message_chunk"), "It is written.");
    let statuses: Vec<Value> = editor.updates("tool_call").iter().map(|call| call["status"].clone()).collect();
    assert_eq!(statuses, ["completed", "completed", "failed", "failed"]);
    scene.model.then(say("Back."));
    let turn = editor.prompt("and now?");
    assert_eq!(editor.answer_to(turn)["stopReason"], "end_turn");
    assert_has!(scene.model.last_request().body, "It is written.", "and now?");
    assert_lacks!(editor.client.stdout.text(), r#""path":"#, r#""type":"diff""#);
    editor.close();
}

#[test]
fn the_editors_own_folder_has_places_diffs_modes_models_commands_and_attachments() {
    let scene = Scene::appending(mework_testkit::Protocol::Chat);
    scene.laptop.write("here/.claude/commands/fix.md", "---\nargument-hint: <number>\n---\nFix number $ARGUMENTS.");
    let mut editor = Editor::start(&scene, &[]);
    assert_has!(editor.open()["configOptions"], "lab/m", "lab/other");
    eventually(|| editor.updates("available_commands_update").len(), 1);
    assert_has!(editor.updates("available_commands_update")[0], r#""name":"fix""#, "<number>");
    editor.request("session/set_mode", json!({"modeId": "accept-edits"}));
    editor.request("session/set_config_option", json!({"configId": "model", "value": "lab/other"}));
    assert_has!(editor.request("session/set_mode", json!({"modeId": "wild"})), "failed", "wild");

    scene.model.then(read("notes")).then(edit("notes", "one", "two")).then(say("Fixed."));
    let turn = editor.prompt("/fix 12");
    assert_eq!(editor.answer_to(turn)["stopReason"], "end_turn");
    assert!(scene.model.last_request().holds("Fix number 12.") && scene.model.last_request().body["model"] == "other");
    let path = format!("{}/notes", editor.folder);
    assert_eq!(editor.updates("tool_call")[1]["locations"][0]["path"], path);
    let diff = json!([{"type": "diff", "path": path, "oldText": "one\n", "newText": "two\n"}]);
    assert_eq!(editor.updates("tool_call_update").pop().unwrap()["content"], diff);

    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(2, 2).write_to(&mut png, image::ImageFormat::Png).unwrap();
    scene.laptop.write("here/named", "word-named");
    let prompt = json!([
        {"type": "text", "text": "See "},
        {"type": "resource_link", "name": "named", "uri": format!("file://{}/named", editor.folder)},
        {"type": "resource", "resource": {"uri": format!("file://{path}"), "text": "word-unsaved"}},
        {"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(png.into_inner())},
    ]);
    scene.model.then(say("Seen."));
    assert_eq!(editor.request("session/prompt", json!({"prompt": prompt}))["stopReason"], "end_turn");
    assert_has!(scene.model.last_request().body, "word-named", "word-unsaved", "data:image/png");
    editor.close();
}

#[test]
fn it_offers_the_set_up_and_is_an_ordinary_conversation_that_other_clients_drive_too() {
    let scene = Scene::new();
    scene.host.write(".claude/settings.json", r#"{"hooks": {"Stop": [{"hooks": [{"command": "touch stopped"}]}]}}"#);
    let mut editor = Editor::start(&scene, &["-w", PROJECT]);
    editor.open();
    scene.model.then(bash("touch a")).then(say("One."));
    let turn = editor.prompt("first");
    assert_has!(editor.question()["toolCall"], "Use this set-up?", "touch stopped");
    editor.choose(Some("use"));
    editor.question();
    let talk = scene.talk_of(editor.session.as_str().unwrap());
    talk.answer(json!({"decision": "once"}));
    assert_eq!(editor.answer_to(turn)["stopReason"], "end_turn");
    assert_eq!(scene.host.sh("ls | xargs"), "a stopped");

    talk.turn("from the terminal", []);
    eventually(|| editor.text_of("agent_message_chunk"), "One.Done.");
    assert_eq!(editor.text_of("user_message_chunk"), "from the terminal");

    let chat = scene.laptop.in_terminal(&["chat", "-c", &talk.id]);
    chat.wait_for("· context ");
    scene.model.then(say("Seen in both."));
    editor.prompt("from the editor");
    assert_has!(chat.wait_for("Seen in both."), "from the editor");
    editor.close();
}

#[test]
fn cancelling_stops_the_turn_whoever_started_it_and_whatever_is_queued() {
    let scene = Scene::new();
    let mut editor = Editor::start(&scene, &["-w", PROJECT]);
    editor.open();
    editor.request("session/set_mode", json!({"modeId": "full"}));
    let talk = scene.talk_of(editor.session.as_str().unwrap());
    let is_sleeping = || !scene.host.processes("sleep 872").is_empty();
    scene.model.then(bash("sleep 872")).then(bash("sleep 872"));
    let first = editor.prompt("one");
    eventually(is_sleeping, true);
    let second = editor.prompt("two");
    eventually(|| talk.view()["queue"].as_array().unwrap().len(), 1);
    editor.cancel();
    assert_eq!([first, second].map(|prompt| editor.answer_to(prompt)["stopReason"].take()), ["cancelled"; 2]);
    eventually(is_sleeping, false);
    assert_eq!(talk.view()["queue"], json!([]));

    talk.send("from elsewhere");
    eventually(|| editor.updates("tool_call").len(), 2);
    eventually(is_sleeping, true);
    editor.cancel();
    eventually(is_sleeping, false);
    assert_eq!(editor.text_of("user_message_chunk"), "from elsewhere");
    editor.close();
}

#[test]
fn an_editor_works_with_a_hosts_controller_and_follows_its_session_back() {
    let scene = crate::away::trusted();
    let mut editor = Editor::start(&scene, &["--on", "devbox", "-w", PROJECT]);
    editor.open();
    scene.model.then(write("made", "text\n")).then(say("It is written."));
    let turn = editor.prompt("write it");
    editor.question();
    assert_has!(scene.laptop.mework(&["conversation", "list"]).ok(), "on devbox");
    editor.choose(Some("allow"));
    assert_eq!(editor.answer_to(turn)["stopReason"], "end_turn");
    assert_eq!(scene.host.sh("cat made"), "text");

    scene.latest().cli("move", &["local"]).ok();
    scene.model.then(say("Back here."));
    let turn = editor.prompt("and now?");
    assert_eq!(editor.answer_to(turn)["stopReason"], "end_turn");
    assert_eq!(editor.text_of("agent_message_chunk"), "It is written.Back here.");
    editor.close();
}
