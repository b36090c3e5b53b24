//! Each field of each format, on text alone.

use mework_formats::{
    hook_output::{self, HookDecision, Permission},
    hooks::{self, Event},
    mcp::{self, Server, Transport},
    permissions::{self, Effect},
    rule, skill,
    skill_body::{self, Piece},
};
use serde_json::{Value, json};

fn server(written: Value) -> Result<Server, String> {
    let variables = |name: &str| {
        [("SET", "value"), ("EMPTY", "")].iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    };
    mcp::parse(&json!({"mcpServers": {"s": written}}).to_string(), &variables)
        .unwrap()
        .remove(0)
        .item
        .map_err(|problem| problem.cause)
}

#[test]
fn a_skill_falls_back_from_its_front_matter_to_its_body_and_its_folder() {
    for (text, label, trigger) in [
        ("---\nname: N\ndescription: D\nwhen_to_use: W\ntags: [a]\n---\nBody", "N", "D - W"),
        ("---\nwhen_to_use: W\n---\n# Heading\nFirst", "Heading", "W"),
        ("\n\nFirst\n## Heading", "Heading", "First"),
        ("---\n---\n", "folder", ""),
        ("---\nname: 7\ndescription: >\n  Two\n  lines\n---", "7", "Two lines"),
        (
            "---\ndescription: Use when: \"asked\",\n  or: not\nargument-hint: [a] [b]\nname: 'N: M'\n---",
            "N: M",
            "Use when: \"asked\", or: not",
        ),
    ] {
        let manifest = skill::parse("folder", text).unwrap();
        assert_eq!((&*manifest.label, &*manifest.trigger), (label, trigger), "{text}");
    }
    assert_eq!(
        skill::parse("a", "---\r\nname: N\r\n---\r\n\r\n  Body\r\n---\r\nMore\r\n").unwrap().body,
        "  Body\n---\nMore"
    );
    assert_eq!(skill::parse("a", "---\nname: N\nname: M\n---").unwrap_err().line, 3);
}

#[test]
fn a_server_that_cannot_work_says_why() {
    for (written, why) in [
        (json!({"type": "ws", "url": "wss://a.example"}), "not supported"),
        (json!({"url": "https://a.example"}), "needs \"type\""),
        (json!({"type": "http", "url": "https://a.example", "oauth": {"novelty": 1}}), "novelty"),
        (json!({"type": "http", "url": "http://a.example"}), "must be https"),
        (json!({"type": "http", "url": "http://8.8.8.8"}), "must be https"),
        (json!({"type": "http", "url": "https://a.example", "headers": {"A": "b\nc"}}), "header"),
        (json!({"command": "x", "args": ["${UNSET}"]}), "UNSET is not set"),
        (json!({"command": "x", "envPassthrough": ["aws_secret"]}), "can't pass"),
        (json!({"command": "x", "cwd": "here"}), "absolute"),
        (json!({"command": "x", "timeoutSeconds": 301}), "at most 300"),
        (json!({"command": "x", "unknown": 1}), "doesn't know the field \"unknown\""),
        (json!({}), "no command"),
        (json!("x"), "must be an object"),
    ] {
        assert!(server(written.clone()).is_err_and(|cause| cause.contains(why)), "{written}");
    }
    for url in ["http://localhost:1/mcp", "http://[::1]/", "http://10.1.2.3/", "http://db:80", "http://wiki.internal/"]
    {
        assert!(server(json!({"type": "streamable_http", "url": url, "note": 1})).is_ok(), "{url}");
    }
}

#[test]
fn a_servers_variables_are_expanded_once_and_its_timeout_has_an_order() {
    let written = json!({"command": "${SET}", "args": ["${UNSET:-a b}/${EMPTY:-c}${EMPTY}", "$SET ${"], "env": {"PORT": 80}, "cwd": null});
    let Transport::Stdio { command, arguments, variables, .. } = server(written).unwrap().transport else { panic!() };
    assert_eq!(
        (&*command, arguments, variables),
        ("value", vec!["a b/c".to_owned(), "$SET ${".into()], vec![("PORT".into(), "80".into())])
    );
    for (mut written, seconds) in [
        (json!({"timeout": 999}), 45),
        (json!({"timeout": 1_001, "longRunning": true}), 2),
        (json!({"timeout": 9_000, "timeoutSeconds": 7}), 7),
        (json!({"timeoutSeconds": 0, "longRunning": true}), 300),
    ] {
        written["command"] = "x".into();
        assert_eq!(server(written).unwrap().timeout.as_secs(), seconds);
    }
}

#[test]
fn identical_handlers_are_one_entry_and_a_faulty_one_hides_no_other() {
    let text = json!({"hooks": {
        "PreToolUse": [
            {"matcher": "*", "hooks": [{"command": "a", "statusMessage": "Checking"}, {"command": "b", "timeout": 0}, {"command": "c", "async": "yes"}, {"command": "g", "if": "Bash(git"}]},
            {"hooks": [{"command": "a"}, {"type": "prompt", "prompt": "?"}]},
            {"matcher": "(", "hooks": [{"command": "a"}]},
            {"command": "misplaced"},
        ],
        "TeammateIdle": [{"hooks": [{"command": "a"}]}],
    }});
    let entries = hooks::parse(&text.to_string()).unwrap();
    let causes: Vec<_> =
        entries.iter().map(|entry| entry.item.as_ref().err().map_or("", |problem| &problem.cause)).collect();
    assert_eq!(entries.iter().map(|entry| &*entry.name).take(2).collect::<Vec<_>>(), ["Checking", "PreToolUse #2"]);
    assert_eq!(causes.len(), 8);
    for (cause, why) in causes[1..].iter().zip([
        "timeout",
        "async",
        "if",
        "\"command\"",
        "not a regex",
        "a list called",
        "unsupported event",
    ]) {
        assert!(cause.contains(why) && causes[0].is_empty(), "{cause}");
    }
    assert_eq!(hooks::parse(&hooks::without(&text.to_string(), &entries[0].key).unwrap()).unwrap().len(), 7);
}

#[test]
fn a_hooks_output_counts_only_where_it_is_meant_to() {
    let read = |event, output: Value| hook_output::read(event, 0, &output.to_string(), "").unwrap();
    let own = |decision| json!({"hookEventName": "PreToolUse", "permissionDecision": decision});
    assert_eq!(read(Event::PreToolUse, json!({"decision": "approve"})).permission, Some(Permission::Allow));
    assert_eq!(
        read(Event::PreToolUse, json!({"decision": "block", "hookSpecificOutput": own("defer")})),
        HookDecision::default()
    );
    assert_eq!(read(Event::PostToolUse, json!({"hookSpecificOutput": own("deny")})), HookDecision::default());
    assert_eq!(read(Event::Stop, json!({"continue": false, "reason": "Why"})).halt.as_deref(), Some("Why"));
    assert_eq!(
        hook_output::read(Event::PreToolUse, 2, r#"{"decision": "approve"}"#, "No\n").unwrap().block.as_deref(),
        Some("No")
    );
    let shown = HookDecision { message: Some("words".into()), ..HookDecision::default() };
    assert_eq!(hook_output::read(Event::Stop, 0, "words", ""), Ok(shown));
}

#[test]
fn a_rules_paths_are_a_list_or_one_line() {
    let rule = rule::parse("---\npaths: src/**/*.{ts,tsx}, *.md\n---\nBody").unwrap();
    assert_eq!(["src/a/b.tsx", "docs/a.md", "lib/a.ts"].map(|path| rule.applies_to(path)), [true, true, false]);
}

#[test]
fn arguments_fill_their_places_and_no_others() {
    let fill = |body: &str, arguments| {
        let manifest = skill::parse("s", &format!("---\narguments: [issue]\n---\n{body}")).unwrap();
        let show = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Command(command) => format!("<{command}>"),
        };
        skill_body::fill(&manifest, arguments, &[("DIR", "/a b")]).into_iter().map(show).collect::<String>()
    };
    for (body, arguments, filled) in [
        ("$0, $ARGUMENTS[1], $issue, $2 and $HOME", "a 'b c'", "a, b c, a, $2 and $HOME"),
        ("$ARGUMENTS: $0.50, $1,000, awk '{print $1}', \\$1", "a b", "a b: $0.50, $1,000, awk '{print $1}', $1"),
        ("It's $0's turn", "Ann", "It's Ann's turn"),
        ("```sh\nf() {\n  echo $1\n}\n```", "a b", "```sh\nf() {\n  echo $1\n}\n```\n\nARGUMENTS: a b"),
        ("$ARGUMENTS", "!`rm x` $0", "!`rm x` $0"),
        ("!`ls ${DIR} $0`", "$(x)", "<ls '/a b' '$(x)'>"),
        ("!`echo \"$0\" '$1'`", "$(x) it's", "<echo \"\\$(x)\" 'it'\\''s'>"),
        ("```!\na\nb\n```\nWow!`no`", "", "<a\nb>\nWow!`no`"),
    ] {
        assert_eq!(fill(body, arguments), filled);
    }
}

#[test]
fn a_permission_becomes_rules_and_an_allow_is_never_wider_than_it_was_written() {
    let first = |effect, written| permissions::translate(effect, written).map(|rules| rules[0].to_string());
    for (effect, written, rule) in [
        (Effect::Deny, "Bash(git push:*)", "bash:git push"),
        (Effect::Deny, "Bash(git\u{a0}push:*)", "bash:git push"),
        (Effect::Deny, "Bash(git push)", "bash:git push"),
        (Effect::Allow, "Bash(git push *)", "bash:git push"),
        (Effect::Allow, "Bash(*)", "bash"),
        (Effect::Deny, "Read(./.env)", "read:./.env"),
        (Effect::Deny, "Read(//etc/**)", "read:/etc/**"),
        (Effect::Allow, "Edit(/docs/**)", "edit:./docs/**"),
        (Effect::Allow, "WebFetch(domain:example.com)", "web_fetch:example.com"),
        (Effect::Deny, "WebFetch(domain:example.com)", "net:example.com"),
        (Effect::Allow, "NotebookEdit", "edit:*.ipynb"),
        (Effect::Ask, "mcp__db__drop", "mcp__db__drop"),
    ] {
        assert_eq!(first(effect, written).as_deref(), Ok(rule), "{written}");
    }
    assert_eq!(permissions::translate(Effect::Allow, "Bash(make test)").unwrap()[0].prefix, ["make", "test", "$"]);
    for written in [
        "Bash(make",
        "Teleport",
        "Glob(//etc/**)",
        "PowerShell(ls *)",
        "WebFetch(example.com)",
        "mcp__db(x)",
        "Bash(echo \")",
    ] {
        assert!(first(Effect::Allow, written).is_err(), "{written}");
    }
}
