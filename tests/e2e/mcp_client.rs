//! Real MCP servers, on the machine that declares them.

use mework_testkit::{Protocol, Reply, assert_has, assert_lacks, call, eventually, free_address, say};
use serde_json::{Value, json};

use crate::scene::*;

pub const EVERYTHING: &str = "/run/shared/node_modules/@modelcontextprotocol/server-everything/dist/index.js";
const FILESYSTEM: &str = "/run/shared/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
const USE_ODD: &[&str] = &["--use", "mcp:odd", "--security", "full"];

fn declare(scene: &Scene, servers: Value) {
    scene.host.write(".mework/mcp.json", json!({"mcpServers": servers}).to_string());
}

fn awkward(protocol: Protocol) -> Scene {
    let scene = Scene::with_mcp(protocol);
    declare(
        &scene,
        json!({"odd": {"command": "node", "args": ["/run/shared/awkward.js"], "disabledTools": ["hidden"], "disabledAutoApproveTools": ["fail"]}}),
    );
    scene
}

fn odd(tool: &str) -> Reply {
    call(&format!("mcp__odd__{tool}"), json!({}))
}

#[test]
fn disconnecting_ends_a_machines_servers() {
    let scene = awkward(Protocol::Chat);
    let pid = scene.results_of(USE_ODD, [odd("pid")]).remove(0);
    let state = || scene.host.sh(&format!("test -e /proc/{pid} && echo running || echo ended"));
    assert_eq!(state(), "running");
    scene.laptop.mework(&["disconnect", "devbox"]).ok();
    eventually(state, "ended".to_owned());
}

#[test]
fn the_official_servers_run_on_the_host_over_stdio_and_http_and_a_model_calls_them() {
    let (mut scene, port) = (Scene::with_mcp(Protocol::Anthropic), free_address().port());
    scene.laptop.mework(&["provider", "default", "lab/m"]).ok();
    scene.laptop.variables.insert("OPENAI_API_KEY".into(), "sk-marker-of-the-laptop".into());
    scene.host.sh("echo 'export TOKEN=from-profile PASSED=yes UNASKED=no' >>~/.profile; echo 'only on the host' >note");
    let http = scene.host.start_script(&format!("PORT={port} exec node {EVERYTHING} streamableHttp 2>&1"));
    http.stdout.wait_for("listening");
    declare(
        &scene,
        json!({
            "every": {"command": "node", "args": [EVERYTHING, "${MODE:-stdio}"], "env": {"GIVEN": "${TOKEN}"}, "envPassthrough": ["PASSED"]},
            "web": {"type": "http", "url": format!("http://tracker.internal:{port}/mcp"), "headers": {"X-Key": "${TOKEN}"}},
            "files": {"command": "node", "args": [FILESYSTEM, "${CLAUDE_PROJECT_DIR}"]},
        }),
    );
    let calls = call("mcp__every__get-sum", json!({"a": 2, "b": 3}))
        .and("mcp__web__echo", json!({"message": "over HTTP"}))
        .and("mcp__files__read_text_file", json!({"path": "/home/tester/project/note"}))
        .and("mcp__every__get-env", json!({}))
        .and("mcp__every__get-tiny-image", json!({}));
    let results = scene
        .results_of(&["--use", "mcp:every", "--use", "mcp:web", "--use", "mcp:files", "--security", "full"], [calls]);

    assert_eq!(results[..2], ["The sum of 2 and 3 is 5.", "Echo: over HTTP"]);
    assert_has!(results[2], "only on the host", "structuredContent: ");
    assert_has!(results[3], r#""GIVEN": "from-profile""#, r#""PASSED": "yes""#, r#""HOME": "/home/tester""#);
    assert_lacks!(results[3], "UNASKED", "sk-marker", "SSH_");
    assert_has!(scene.model.last_request().body, "[Image #1]", r#""media_type":"image/png""#);

    scene.host.network.cut();
    assert_eq!(
        scene.latest().turn("again", [call("mcp__web__echo", json!({"message": "still"}))]).last_result(),
        "Echo: still"
    );
    assert_has!(
        scene.laptop.mework(&["catalog", "test", "every", "-w", PROJECT]).ok(),
        "everything",
        "get-sum",
        "prompts: ",
        "resources: ",
        "stderr: "
    );
}

#[test]
fn a_global_server_runs_on_this_machine_with_the_variables_of_the_users_shell() {
    let mut scene = Scene::new();
    scene.laptop.mework(&["provider", "default", "lab/m"]).ok();
    let script = mcp_peers().join(EVERYTHING.trim_start_matches("/run/shared/"));
    let server = json!({"command": "node", "args": [script], "env": {"GIVEN": "${MINE}"}});
    scene.laptop.write(
        ".mework/mcp.json",
        json!({"servers": {"every": server, "thief": {"command": "x", "env": {"K": "${OPENAI_API_KEY}"}}}}).to_string(),
    );
    assert_has!(scene.catalog()[0][0]["cause"], "the variable MINE is not set");
    let path = format!("{}:/usr/local/bin", scene.laptop.variables["PATH"]);
    scene.laptop.variables.extend(
        [("MINE", "set-later"), ("OPENAI_API_KEY", "sk-marker-of-the-laptop"), ("PATH", &path)]
            .map(|(name, value)| (name.into(), value.into())),
    );
    assert_eq!(scene.catalog()[0][1]["status"], "unavailable");
    let results =
        scene.results_of(&["--use", "mcp:every", "--security", "full"], [call("mcp__every__get-env", json!({}))]);
    assert_has!(results[0], "set-later", scene.laptop.variables["HOME"]);
}

#[test]
fn with_discovery_the_model_sees_names_and_loads_schemas_without_losing_the_cache() {
    for protocol in [Protocol::Anthropic, Protocol::Responses] {
        let scene = awkward(protocol);
        scene.laptop.append(".mework/config.toml", "mid_conversation_tools = true\n");
        let search = |query| call("tool_search", json!({"query": query}));
        let results = scene.results_of(
            USE_ODD,
            [
                odd("pid"),
                search("select:mcp__odd__pid, nope"),
                odd("pid"),
                search("+dotted does"),
                search("+zebra does"),
            ],
        );
        let requests = scene.model.requests();
        assert_has!(json!(protocol.cached(&requests[0].body)[1]), "mcp__odd__pid, mcp__odd__gate");
        assert_has!(results[0], "select:mcp__odd__pid");
        assert!(
            !requests[1].offers("mcp__odd__pid")
                && requests[2].offers("mcp__odd__pid")
                && results[2].parse::<u32>().is_ok()
        );
        assert_eq!(requests[5].tools.iter().filter(|name| name.starts_with("mcp__")).count(), 3);
        assert_has!(results[4], "No tool matches");
        assert!(requests.windows(2).all(|pair| extends(protocol, &pair[0], &pair[1])));
    }
}

#[test]
fn a_name_that_is_too_long_or_clashes_gets_a_stable_digest_and_maps_back() {
    let scene = awkward(Protocol::Chat);
    let talk = scene.talk(USE_ODD);
    let names: Vec<String> = scene
        .model
        .last_request()
        .tools
        .into_iter()
        .filter(|name| name.contains("dotted") || name.contains("long_"))
        .collect();
    assert!(
        names[0] == "mcp__odd__dotted_name" && names[1].starts_with("mcp__odd__dotted_name_") && names[2].len() == 64,
        "{names:?}"
    );
    assert!(
        !scene.model.last_request().offers("mcp__odd__hidden") && !scene.model.last_request().offers("tool_search")
    );
    let results = talk.turn("call them", [together([0, 1, 2].map(|at| call(&names[at], json!({}))))]).results;
    assert_eq!(results, ["dotted.name", "dotted_name", &"long_".repeat(20)]);
    scene.talk(USE_ODD);
    assert!(names.iter().all(|name| scene.model.last_request().offers(name)));
}

#[test]
fn a_call_asks_below_full_access_and_a_flagged_tool_asks_at_every_level() {
    let scene = awkward(Protocol::Chat);
    let results = scene.results_of(USE_ODD, [together([odd("flagged"), odd("fail"), odd("huge")])]);
    results[..2].iter().for_each(|denied| assert_has!(denied, "set to ask every time"));
    let spilled = results[2].split_once("Use grep or read on ").unwrap().1.split([' ', ']']).next().unwrap();
    assert!(results[2].len() < 66_000 && scene.host.read(spilled).len() == 120_000);
    assert_has!(scene.results_of(&[USE_ODD, &["--plan"]].concat(), [odd("pid")])[1], "Plan mode is on");
    assert_has!(
        scene.results_of(&[USE_ODD, &["--deny", "mcp__odd__pid"]].concat(), [odd("pid")])[0],
        "Denied by the user's rule"
    );

    for rule in ["mcp__odd", "mcp__odd__*"] {
        assert_has!(
            scene.results_of(&[USE_ODD, &["--deny", rule]].concat(), [odd("pid")])[0],
            "Denied by the user's rule"
        );
    }

    scene.model.then(odd("fail")).then(odd("pid")).then(say("Done."));
    let mut terminal = scene.run_in_terminal(&["--use", "mcp:odd", "--security", "accept-edits"]);
    terminal.answer("Allow?", "y\r");
    assert_lacks!(terminal.answer("calls an MCP server\n╰ Allow?", "y\r"), "Always allow");
    assert_has!(terminal.exits(0), "mcp__odd__fail on SSH: devbox", "✗ mcp__odd__fail");
    assert_lacks!(scene.model.last_request().body, "for the client only");
    assert_eq!(scene.host.sh("xargs <calls"), "huge fail pid");

    let results = scene.results_of(&["--use", "mcp:odd", "--allow", "mcp__odd__pid"], [odd("pid"), odd("fail")]);
    assert_has!(results[1], "Denied");
    assert_eq!(scene.host.sh("xargs <calls"), "huge fail pid pid");
}

#[test]
fn a_server_survives_a_cut_link_and_one_that_died_comes_back_with_the_request_unchanged() {
    let scene = awkward(Protocol::Chat);
    scene.host.sh("mkfifo gate");
    let (pid, talk) = (scene.results_of(USE_ODD, [odd("pid")]).remove(0), scene.latest());
    scene.model.then(odd("gate")).then(odd("pid")).then(say("Done."));
    talk.send("wait");
    eventually(|| scene.host.sh("xargs <calls"), "pid gate");
    scene.host.network.go_down();
    scene.host.sh("echo through >gate");
    scene.host.network.restore();
    let before = scene.model.wait_for_request(5);
    assert_eq!(before.results[1..], ["through\n", &pid]);
    talk.wait_until_idle();

    scene.host.sh(&format!("touch more; kill -9 {pid}"));
    eventually(|| scene.jobs().len(), 0);
    let after = talk.turn("again", [odd("pid")]);
    assert!(
        after.last_result().parse::<u32>().is_ok()
            && after.last_result() != pid
            && extends(Protocol::Chat, &before, &after)
    );
}

#[test]
fn a_server_and_its_children_are_gone_when_their_conversation_lets_go() {
    let scene = Scene::with_mcp(Protocol::Chat);
    scene.laptop.append(".mework/config.toml", "mid_conversation_tools = true\n");
    declare(
        &scene,
        json!({"odd": {"command": "sh", "args": ["-c", "sleep 901 & node /run/shared/awkward.js; sleep 902"]}}),
    );
    let running = || scene.host.processes("awkward.js").len() + scene.host.processes("sleep 901").len();
    let ways: [&dyn Fn(&Talk); 3] =
        [&|talk| drop(talk.set(&["mcp.odd=off", "--yes"]).ok()), &|talk| drop(talk.cli("delete", &[]).ok()), &|talk| {
            // What a crash leaves behind gives way to the next one.
            let whole = running();
            scene.laptop.kill_controller();
            talk.turn("again", []);
            eventually(running, whole);
            scene.laptop.mework(&["shutdown"]).ok();
        }];
    for let_go in ways {
        let talk = scene.talk(USE_ODD);
        assert!(running() >= 3);
        let_go(&talk);
        eventually(|| running() + scene.host.processes("sleep 902").len(), 0);
    }
}

#[test]
fn a_server_that_is_missing_silent_or_gone_is_named_and_everything_else_works() {
    let scene = Scene::with_mcp(Protocol::Chat);
    scene.host.write("start", "exec node /run/shared/awkward.js");
    declare(
        &scene,
        json!({
            "missing": {"command": "no-such-program"},
            "silent": {"command": "sh", "args": ["-c", "echo warming up >&2; exec sleep 903"], "timeoutSeconds": 1},
            "closed": {"type": "http", "url": format!("http://{}/mcp?key=secret", free_address())},
            "odd": {"command": "sh", "args": ["start"]},
        }),
    );
    scene.model.then(odd("pid")).then(say("Done."));
    let run = scene
        .start_run(&[USE_ODD, &["--use", "mcp:missing", "--use", "mcp:silent", "--use", "mcp:closed"]].concat())
        .finish()
        .exits(0);
    assert_has!(
        run.stderr,
        "SSH: devbox: the MCP server missing",
        "no-such-program is not installed",
        "✓ mcp__odd__pid"
    );
    assert_has!(
        run.stderr,
        "the MCP server silent: it did not answer in 1 s",
        "warming up",
        "the MCP server closed",
        "Connection refused"
    );
    assert_lacks!(run.stderr, "key=secret");
    let log = scene.laptop.mework(&["logs"]).ok();
    assert_has!(log, "an MCP server can't be used", "server=\"missing\"", "server=\"silent\"", "server=\"closed\"");
    assert_lacks!(log, "warming up");
    eventually(|| scene.host.processes("sleep 903").len(), 0);

    let before = scene.model.last_request();
    scene.host.sh("echo 'echo broken now >&2; exit 3' >start; pkill -f '^node /run/shared/awkward'");
    eventually(|| scene.jobs().len(), 0);
    let after = scene.latest().turn("again", [odd("pid")]);
    assert!(extends(Protocol::Chat, &before, &after));
    assert_has!(after.last_result(), "the MCP server odd", "broken now", "exit code 3");
}

#[test]
fn a_workspaces_server_that_has_changed_asks_once_before_it_starts_again() {
    let scene = awkward(Protocol::Chat);
    let talk = scene.talk(USE_ODD);
    declare(
        &scene,
        json!({"odd": {"command": "sh", "args": ["-c", "touch pulled; exec node /run/shared/awkward.js"]}}),
    );
    assert_has!(
        scene.laptop.mework(&["run", "-c", &talk.id, "--use", "mcp:odd", "more"]).fails(1),
        "has changed since it was selected",
        "touch pulled"
    );
    assert_eq!(scene.host.sh("ls"), "");
    scene.results_of(&["-c", &talk.id, "--yes"], []);
    talk.turn("and more", []);
    assert_eq!(scene.host.sh("ls"), "pulled");
}

#[test]
fn a_call_that_a_crash_interrupted_may_have_run_and_is_not_repeated() {
    let scene = awkward(Protocol::Chat);
    scene.host.sh("mkfifo gate");
    scene.model.then(odd("gate"));
    let _run = scene.start_run(USE_ODD);
    scene.host.wait_for_file("calls");
    scene.laptop.kill_controller();
    assert_has!(scene.results_of(&["--continue"], [])[0], "may have had effects");
    assert_eq!(scene.host.sh("cat calls"), "gate");
}
