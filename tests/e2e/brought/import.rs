use mework_testkit::{assert_has, assert_lacks};
use serde_json::json;

use super::*;

#[test]
fn the_homes_set_up_is_copied_and_all_that_is_left_is_named() {
    let scene = Scene::new();
    let settings = json!({"permissions": {"deny": ["Bash(touch:*)"]}, "hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}, "theme": "dark"});
    let state = json!({"mcpServers": {"mine": {"command": "x"}}, "projects": {"/app": {"mcpServers": {"apps": {"command": "y"}}}}});
    for (path, text) in [
        (".claude/CLAUDE.md", "word-mine @style.md"),
        (".claude/style.md", "word-included"),
        (".claude/rules/web/a.md", "word-rule"),
        (".claude/commands/fix.md", "word-fix"),
        (".claude/agents/critic.md", "---\ndescription: word-critic\n---\nBe harsh"),
        (".claude/plugins/config.json", "{}"),
        (".claude/settings.json", &settings.to_string()),
        (".claude.json", &state.to_string()),
        (".codex/config.toml", "model = 'gpt'\n[mcp_servers.docs]\ncommand = 'docs'\nargs = ['-v']\n"),
    ] {
        scene.laptop.write(path, text);
    }
    assert_has!(listing(&scene), "~/.claude", "mework import");
    let report = scene.laptop.mework(&["import"]).ok();
    let (copied, left) = report.split_once("Not copied:").unwrap();
    assert_has!(
        copied,
        "CLAUDE.md",
        "command:fix",
        "agent:critic",
        "mcp:mine",
        "mcp:docs",
        "hook:Stop",
        "deny Bash(touch:*)"
    );
    assert_has!(left, "plugins", "theme", "mcp:apps", "model");
    assert_lacks!(scene.laptop.mework(&["import"]).ok(), "copy ");

    assert_has!(scene.results_of(FULL, [bash("touch a")])[0], "Denied");
    assert_has!(
        scene.latest().turn("/fix", []).body,
        "word-mine",
        "word-included",
        "word-rule",
        "word-critic",
        "word-fix"
    );
    assert_has!(listing(&scene), "docs -v");
}

#[test]
fn what_has_another_file_in_its_way_is_not_reported_as_copied() {
    let scene = Scene::new();
    for (path, text) in [
        (".claude/CLAUDE.md", "See @style.md"),
        (".claude/style.md", "theirs"),
        (".claude/skills/pdf/SKILL.md", "theirs"),
        (".mework/style.md", "ours"),
        (".mework/skills/pdf/notes", "ours"),
    ] {
        scene.laptop.write(path, text);
    }
    let import = scene.laptop.mework(&["import"]).exits(0);
    let (copied, left) = import.stdout.split_once("Not copied:").unwrap();
    assert_lacks!(copied, "style.md", "pdf");
    assert_has!(left, ".mework/style.md is in the way", ".mework/skills/pdf is in the way");
    assert_has!(import.stderr, "Copied 1,");
    assert_eq!(std::fs::read_to_string(scene.laptop.path(".mework/style.md")).unwrap(), "ours");
}
