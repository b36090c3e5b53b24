use mework_testkit::{assert_has, assert_lacks};
use serde_json::json;

use super::*;

#[test]
fn every_file_of_instructions_is_sent_and_each_text_once() {
    let scene = Scene::new();
    for (path, text) in [
        ("AGENTS.md", "word-agents"),
        ("CLAUDE.md", "@AGENTS.md\nword-claude"),
        (".claude/CLAUDE.md", "word-dot"),
        ("CLAUDE.local.md", "word-local"),
        (".claude/rules/style.md", "word-style"),
        (".claude/rules/web/deep/react.md", "word-react"),
        (".claude/rules/web/copy.md", "word-style"),
        (".claude/rules/sql.md", "---\npaths: ['**/*.sql']\n---\nword-sql"),
        ("db/.claude/rules/here.md", "---\npaths: a.sql\n---\nword-nested"),
        ("db/.claude/rules/other.md", "---\npaths: b.sql\n---\nword-other"),
        ("db/a.sql", "select"),
    ] {
        scene.host.write(path, text);
    }
    let results = scene.results_of(&[], [read("db/a.sql")]);
    let system = scene.model.last_request().first_from("system").to_owned();
    let mut words: Vec<&str> = system.split_whitespace().filter_map(|word| word.strip_prefix("word-")).collect();
    words.sort_unstable();
    assert_eq!(words, ["agents", "claude", "dot", "local", "react", "style"]);
    assert_has!(results.concat(), "word-sql", "word-nested");
    assert_lacks!(results.concat(), "word-other");
    assert_has!(listing(&scene), "✓ AGENTS.md", "✓ .claude/CLAUDE.md", "✓ .claude/rules/web/deep/react.md", "**/*.sql");
}

#[test]
fn files_are_read_in_place_and_mework_wins_a_clash() {
    let scene = Scene::new();
    scene.host.write(".claude/skills/pdf/SKILL.md", skill("word-theirs", "Body"));
    scene.host.write(".mework/skills/pdf/SKILL.md", skill("word-ours", "Body"));
    scene.host.write(".claude/skills/ship/SKILL.md", skill("word-ship", "Body"));
    scene.host.write(".agents/skills/lint/SKILL.md", skill("word-lint", "Body"));
    scene.talk(&["--use", "skill:pdf", "--use", "skill:ship", "--use", "skill:lint"]);
    assert_has!(scene.model.last_request().body, "word-ours", "word-ship", "word-lint");
    assert_lacks!(scene.model.last_request().body, "word-theirs");
    assert_has!(listing(&scene), "Left out:", ".mework/skills/pdf");
}

#[test]
fn the_catalog_accounts_for_every_file_and_key() {
    let scene = Scene::new();
    let hooks = json!({
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "touch ran"}, {"type": "prompt", "prompt": "Safe?"}]}],
        "TeammateIdle": [{"hooks": [{"type": "command", "command": "touch ran"}]}],
    });
    let permissions = json!({"allow": ["Bash(make)", "Teleport"], "deny": ["Read(./.env)"], "defaultMode": "plan", "additionalDirectories": [".."]});
    settings(
        &scene,
        json!({"hooks": hooks, "permissions": permissions, "env": {"A": "b"}, "statusLine": {}, "novelty": 1}),
    );
    let files = [
        ("CLAUDE.md", "Rules"),
        (".mcp.json", r#"{"db": {"command": "touch", "args": ["ran"]}, "old": {"command": "x", "disabled": true}}"#),
        (".claude/settings.local.json", r#"{"permissions": {"ask": ["Bash(git push:*)"]}, "model": "opus"}"#),
        (".claude/commands/web/fix.md", "---\nallowed-tools: Bash\n---\nFix it"),
        (".claude/commands/notes.txt", "Notes"),
        (".claude/agents/critic.md", "---\ndescription: Finds fault\ncolor: red\ntools: Read, Teleport\n---\nBe harsh"),
        (".claude/agents/README.md", "About the agents"),
        (".claude/skills/empty/SKILL.md", ""),
        (".claude/skills/open/SKILL.md", "---\ndescription: Never closed\nBody"),
        (".claude/skills/mac/SKILL.md", "---\rdescription: Old\r---\rBody"),
        (".claude/skills/lower/skill.md", "Body"),
        (".claude/skills/loose.md", "Body"),
        (".claude/output-styles/terse.md", "Terse"),
        (".claude/statusline.sh", "true"),
    ];
    for (path, text) in files {
        scene.host.write(path, text);
    }

    let section = scene.laptop.mework(&["catalog", "-w", PROJECT, "--json"]).json()[1].take();
    let all = ["entries", "others"].iter().flat_map(|list| section[list].as_array().unwrap());
    let paths: Vec<&str> =
        all.filter_map(|listed| listed["path"].as_str()?.strip_prefix("/home/tester/project/")).collect();
    for (file, _) in files {
        assert!(paths.iter().any(|path| file.starts_with(path)), "{file} is not among {paths:?}");
    }
    let listing = listing(&scene);
    for (name, why) in [
        ("skill:empty", "empty"),
        ("skill:open", "---"),
        ("skill:mac", "line"),
        ("lower", "SKILL.md"),
        ("loose.md", "a skill is a folder"),
        ("notes.txt", ".md"),
        ("command:web:fix", "Fix it"),
        ("allowed-tools", "judged like any others"),
        ("agent:README", "no description"),
        ("color", ""),
        ("no tool like Teleport", ""),
        ("mcp:db", "touch"),
        ("mcp:old", "disabled"),
        ("hook:PreToolUse #2", "\"command\""),
        ("hook:TeammateIdle", "unsupported"),
        ("✓ deny Read(./.env)", "read:"),
        ("✓ ask Bash(git push:*)", "bash:git push"),
        ("allow Bash(make)", "bash:make"),
        ("allow Teleport", "no tool like"),
        ("defaultMode", "settings.json"),
        ("additionalDirectories", "settings.json"),
        ("env of", "settings.json"),
        ("statusLine", "settings.json"),
        ("novelty", "settings.json"),
        ("model of", "settings.local.json"),
    ] {
        assert!(listing.lines().any(|line| line.contains(name) && line.contains(why)), "{name}: {why}\n{listing}");
    }
    scene.results_of(FULL, [bash("true")]);
    assert_eq!(scene.host.sh("ls"), "CLAUDE.md");
}
