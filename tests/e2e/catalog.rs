//! What `.mework` folders hold, read on their own machines.

use mework_testkit::{Protocol, TestHost, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::scene::*;

const SERVERS: &str = r#"{
  // Ours
  "mcpServers": {
    "ledger": { "command": "touch", "args": ["ran", "${DB:-dev.db}"] }, // the books
    "träcker": { "type": "http", "url": "https://tracker.example/mcp" },
  },
  "other": [1,   2],
}
"#;
const HOOKS: &str = r#"{ "hooks": {
  "SessionStart": [ { "hooks": [ { "type": "command", "command": "touch ran" } ] } ],
  "PostToolUse": [ { "matcher": "Edit|Write", "hooks": [
    { "type": "command", "name": "Format", "command": "touch ran" },
    /* slow */ { "type": "command", "command": "touch ran too" },
  ] } ],
} }
"#;

fn listed(entries: &[Value]) -> Vec<String> {
    entries
        .iter()
        .map(|entry| ["kind", "name", "status"].map(|field| entry[field].as_str().unwrap()).join(" "))
        .collect()
}

fn furnish(host: &TestHost, saved: impl Fn(&str) -> String) {
    host.write(
        ".mework/skills/pdf/SKILL.md",
        saved("---\nname: PDF tools\ndescription: Use when: a PDF is named\n---\nBody"),
    );
    host.write(".mework/skills/审查/SKILL.md", saved("# Review\n\nLooks it over."));
    host.write(".mework/mcp.json", saved(SERVERS));
    host.write(".mework/hooks.json", saved(HOOKS));
}

#[test]
fn each_level_is_read_on_its_own_machine_however_its_files_were_saved_and_nothing_runs() {
    let scene = Scene::new();
    scene.laptop.write(".mework/skills/mine/SKILL.md", skill("Mine", "Body"));
    furnish(&scene.host, str::to_owned);
    scene.host.sh("mkdir -p .mework/skills/empty .mework/skills/pdf/deeper; touch .mework/skills/pdf/deeper/SKILL.md");
    let [global, own] = scene.catalog();
    assert_eq!(listed(&global), ["skill mine available"]);
    let names = [
        "skill pdf",
        "skill 审查",
        "mcp ledger",
        "mcp träcker",
        "hook SessionStart #1",
        "hook Format",
        "hook PostToolUse #2",
    ];
    assert_eq!(listed(&own), names.map(|name| format!("{name} available")));
    assert_eq!(
        [&own[0]["label"], &own[0]["detail"], &own[1]["label"], &own[1]["detail"]],
        ["PDF tools", "Use when: a PDF is named", "Review", "Looks it over."]
    );
    assert_has!(
        scene.laptop.mework(&["catalog", "-w", PROJECT]).ok(),
        "Global: ",
        "Workspace: /home/tester/project · SSH: devbox",
        "skill:pdf"
    );

    furnish(&scene.host, |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(scene.catalog()[1], own);
    scene.results_of(FULL, [write("a", "")]);
    assert_eq!(scene.host.sh("ls"), "a");
    assert_lacks!(scene.model.last_request().body, "PDF tools", "ledger");
}

#[test]
fn a_broken_file_names_its_machine_path_line_and_cause_and_hides_nothing_else() {
    let scene = Scene::new();
    furnish(&scene.host, str::to_owned);
    scene.host.write(".mework/hooks.json", HOOKS.replace(r#""Format","#, r#""Format""#));
    scene.host.write(".mework/skills/a,b/SKILL.md", "x");
    scene.host.write(".mework/skills/latin/SKILL.md", b"caf\xe9".to_vec());
    scene.host.sh("cd .mework/skills; mkdir huge pipe; mkfifo pipe/SKILL.md; head -c 300000 /dev/zero | tr '\\0' x >huge/SKILL.md");
    scene.host.write(".mework/mcp.json", "{\"servers\": {\n\"good\": {\"command\": \"x\"},\n\"typo\": {\"command\": \"x\",\n\"args\": \"-v\"},\n\"lost\": {\"command\": \"x\", \"cwd\": \"/nope\"}}}");
    let section = scene.laptop.mework(&["catalog", "-w", PROJECT, "--json"]).json()[1].take();
    assert_has!(section["error"], "SSH: devbox: /home/tester/project/.mework/hooks.json, line 4: Expected comma");
    let cause = |name: &str| {
        section["entries"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()["cause"].to_string()
    };
    assert_has!(cause("typo"), "SSH: devbox: /home/tester/project/.mework/mcp.json, line 4: args: invalid type");
    for (name, why) in [
        ("a,b", "a comma"),
        ("latin", "not UTF-8"),
        ("huge", "256 KiB"),
        ("pipe", "SKILL.md"),
        ("lost", "/nope does not exist"),
        ("pdf", "null"),
        ("good", "null"),
    ] {
        assert_has!(cause(name), why);
    }
    assert_has!(scene.start_run(&["--use", "mcp:typo"]).finish().fails(1), "typo is unavailable", "line 4");
    assert_has!(scene.start_run(&["--use", "skill:pfd"]).finish().fails(2), "did you mean pdf?");
    assert_has!(scene.start_run(&["--use", "hook:Format"]).finish().fails(2), "hooks.json, line 4");
}

#[test]
fn a_machine_that_cannot_be_read_says_so_in_its_own_section_and_is_not_dangling() {
    let (scene, other) = (Scene::new(), host());
    scene.laptop.add_host("gpu", &other, "");
    furnish(&scene.host, str::to_owned);
    other.write(".mework/skills/pdf/SKILL.md", skill("Theirs", "Body"));
    other.write(".mework/hooks.json", r#"{"hooks": {"Stop": [{"hooks": [{"name": "guard", "command": "true"}]}]}}"#);
    let talk = scene.talk(&["-w", "gpu:project", "--use", "hook:guard"]);
    let ambiguous = talk.set(&["skill.pdf=on"]).fails(2);
    let id = ambiguous.lines().find(|line| line.contains("SSH: gpu")).unwrap().split_whitespace().next().unwrap();
    scene.results_of(&["-c", &talk.id, "--use", id], []);
    scene.laptop.mework(&["disconnect", "gpu"]).ok();
    other.network.go_down();

    let sections = scene.laptop.mework(&["catalog", "-c", &talk.id, "--json"]).json();
    assert_eq!((&sections[1]["error"], &sections[1]["entries"][0]["selected"]), (&json!(null), &json!(false)));
    assert_has!(sections[2]["error"], "SSH: gpu");
    assert_eq!(listed(sections[2]["entries"].as_array().unwrap()), ["skill pdf unreachable", "hook guard unreachable"]);
    assert_has!(scene.laptop.mework(&["run", "-c", &talk.id, "go"]).fails(1), "the hook guard is unreachable");
    talk.set(&["hook.guard=off"]).ok();
    assert_has!(talk.turn("go", []).body, "skills/pdf on SSH: gpu");
}

#[test]
fn a_selected_entry_that_is_gone_fails_every_run_by_name_until_it_is_unticked() {
    let scene = Scene::new();
    furnish(&scene.host, str::to_owned);
    let talk = scene.talk(&["--use", "skill:pdf", "--use", "hook:Format"]);
    assert_eq!(
        [&talk.view()["lock"]["skill.pdf"], &talk.view()["lock"]["hook.Format"], &talk.view()["lock"]["mcp.ledger"]],
        ["orange", "gray", "gray"]
    );
    assert_has!(talk.set(&["hook.Format=off"]).fails(1), "hook.Format can't change");
    scene.host.sh("rm -r .mework/skills/pdf .mework/hooks.json");

    assert_has!(
        scene.laptop.mework(&["run", "-c", &talk.id, "more"]).fails(1),
        "the skill pdf is dangling",
        "the hook Format is dangling",
        "skill.pdf=off"
    );
    assert_has!(
        scene.laptop.mework(&["catalog", "-c", &talk.id]).ok(),
        "✓ skill:pdf",
        "dangling: SSH: devbox: it is gone"
    );
    talk.set(&["skill.pdf=off", "hook.Format=off"]).ok();
    assert_lacks!(talk.turn("more", []).body, "a PDF is named");
    assert_eq!(talk.timeline().len(), 5);
}

#[test]
fn a_server_or_hook_is_orange_either_way_and_a_skill_only_once_it_has_gone_out() {
    let scene = Scene::appending(Protocol::Responses);
    furnish(&scene.host, str::to_owned);
    let talk = scene.talk(&[]);
    for change in ["mcp.ledger=on", "hook.Format=on"] {
        assert_has!(
            talk.set(&[change]).fails(1),
            format!("invalidates the cache ({})", change.trim_end_matches("=on"))
        );
    }
    talk.set(&["skill.pdf=on"]).ok();
    talk.turn("again", []);
    assert_has!(talk.set(&["skill.pdf=off"]).fails(1), "invalidates the cache (skill.pdf)");
}

#[test]
fn delete_asks_and_removes_one_entry_from_disk_and_no_other_id_shifts() {
    let scene = Scene::new();
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    furnish(&scene.host, saved);
    scene.host.sh("mkdir elsewhere; echo Linked >elsewhere/SKILL.md; ln -s ../../elsewhere .mework/skills/linked");
    let ids = || scene.catalog()[1].iter().map(|entry| entry["id"].clone()).collect::<Vec<_>>();
    let (before, delete) =
        (ids(), |more: &[&str]| scene.laptop.mework(&[&["catalog", "-w", PROJECT, "delete"], more].concat()));
    assert_has!(
        delete(&["skill:pdf"]).fails(1),
        "deletes the folder /home/tester/project/.mework/skills/pdf on SSH: devbox from disk"
    );
    for entry in ["skill:linked", "skill:pdf", "mcp:ledger", "hook:Format"] {
        delete(&[entry, "--yes"]).ok();
    }
    assert_eq!(ids(), [2, 4, 5, 7].map(|at| before[at].clone()));
    assert_eq!(scene.host.sh("ls .mework/skills; ls elsewhere"), "审查\nSKILL.md");
    let without = |text: &str, phrase| {
        saved(
            &text
                .lines()
                .filter(|line| !line.contains::<&str>(phrase))
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        )
    };
    assert_eq!(String::from_utf8(scene.host.read(".mework/mcp.json")).unwrap(), without(SERVERS, "ledger"));
    assert_eq!(String::from_utf8(scene.host.read(".mework/hooks.json")).unwrap(), without(HOOKS, "Format"));
}

#[test]
fn a_change_on_the_host_shows_at_once_even_where_there_was_no_folder() {
    let scene = Scene::new();
    let watch = scene.laptop.start(&["catalog", "-w", PROJECT, "--watch", "--json"]);
    watch.stdout.wait_for("SSH: devbox");
    scene.host.write(".mework/skills/new/SKILL.md", skill("First words", ""));
    watch.stdout.wait_for("First words");
    scene.host.network.cut();
    scene.host.write(".mework/skills/new/SKILL.md", skill("Second words", ""));
    watch.stdout.wait_for("Second words");
    scene.laptop.write(".mework/mcp.json", SERVERS);
    watch.stdout.wait_for("ledger");
}

#[test]
fn a_levels_folder_is_made_when_it_is_asked_for() {
    let scene = Scene::new();
    assert_eq!(scene.laptop.mework(&["catalog", "folder", "-w", PROJECT]).ok(), "/home/tester/project/.mework");
    assert_eq!(scene.host.sh("ls -A"), ".mework");
}

#[test]
fn a_preset_holds_any_id_and_a_bare_name_never_selects_a_workspaces_entry() {
    let scene = Scene::new();
    furnish(&scene.host, str::to_owned);
    scene.laptop.mework(&["preset", "add", "papers", "skill.pdf=on", "-w", PROJECT]).ok();
    scene.talk(&["--preset", "papers"]);
    assert_has!(scene.model.last_request().body, "a PDF is named");
    scene.model.then(mework_testkit::say("Done."));
    scene.laptop.mework(&["run", "-w", "devbox:", "--preset", "papers", "elsewhere"]).ok();
    assert_lacks!(scene.model.last_request().body, "a PDF is named");

    scene.laptop.write("shared.toml", "settings.mcp = ['ledger']");
    scene.laptop.mework(&["preset", "import", "shared.toml"]).ok();
    assert_has!(scene.start_run(&["--preset", "shared"]).finish().fails(1), "the MCP server ledger is dangling (Local");
    assert_eq!(scene.host.sh("ls"), "");
}

#[test]
fn import_shows_what_it_will_do_and_copies_claude_codes_entries_beside_those_that_are_there() {
    let scene = Scene::new();
    scene.host.write(".claude/skills/pdf/SKILL.md", skill("Theirs", ""));
    scene.host.write(".claude/skills/deploy/SKILL.md", skill("Ships it", ""));
    scene.host.sh("cd .claude/skills/deploy; mkdir scripts; echo 'echo shipped' >scripts/go; chmod +x scripts/go");
    scene.host.write(".mework/skills/pdf/SKILL.md", skill("Ours", ""));
    scene.host.write(".mcp.json", SERVERS);
    scene.host.write(".mework/mcp.json", "// Keep me\n{\"mcpServers\": {\"ledger\": {\"command\": \"ours\"}}}\n");
    scene.host.write(".claude/settings.json", HOOKS.replacen('{', r#"{"permissions": {"allow": []},"#, 1));

    let mut terminal = scene.laptop.in_terminal(&["import", PROJECT]);
    assert_has!(
        terminal.wait_for("Go ahead?"),
        "copy           skill:deploy",
        "there already  skill:pdf",
        "there already  mcp:ledger",
        "hook:Format"
    );
    assert_eq!(scene.host.sh("ls .mework .mework/skills | xargs"), ".mework: mcp.json skills .mework/skills: pdf");
    terminal.press("y\r");
    terminal.exits(0);
    let details: Vec<_> = scene.catalog()[1].iter().map(|entry| entry["detail"].as_str().unwrap().to_owned()).collect();
    let hooks =
        ["SessionStart: touch ran", "PostToolUse Edit|Write: touch ran", "PostToolUse Edit|Write: touch ran too"];
    assert_eq!(details, [&["Ships it", "Ours", "ours", "https://tracker.example/mcp"][..], &hooks].concat());
    assert_eq!(scene.host.sh(".mework/skills/deploy/scripts/go; head -1 .mework/mcp.json"), "shipped\n// Keep me");
    assert_has!(scene.laptop.mework(&["import", PROJECT]).exits(0).stderr, "nothing to import");

    scene.laptop.write(".claude.json", r#"{"projects": {}, "mcpServers": {"users": {"command": "x"}}}"#);
    scene.laptop.mework(&["import"]).ok();
    assert_eq!(listed(&scene.catalog()[0]), ["mcp users available"]);
}
