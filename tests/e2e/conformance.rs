//! The client scenarios of the official MCP conformance suite.

use mework_testkit::{Model, Protocol, Running, call, eventually, say};
use serde_json::{Value, json};

use crate::scene::*;

/// `docs/mcp.md` says why.
const MISSES: [&str; 5] = [
    "auth/2025-03-26-oauth-metadata-backcompat",
    "elicitation-sep1034-client-defaults",
    "auth/client-credentials-jwt",
    "auth/client-credentials-basic",
    "auth/cross-app-access-complete-flow",
];

/// Has the model call each of the server's tools once. The error is the suite's report, with what Mework showed.
fn run(scenario: &str) -> Result<(), String> {
    let (laptop, model) = (laptop(), Model::start(Protocol::Chat));
    laptop.add_model(&model, "");
    install_browser(&laptop);
    // The suite starts its server and then this, and judges once this has ended.
    laptop.install(
        "client",
        r#"mkfifo ~/end; echo "$1 $MCP_CONFORMANCE_CONTEXT" >~/next; mv ~/next ~/server; cat ~/end"#,
    );
    let options = ["client", "--command", "client", "--timeout", "600000", "--scenario", scenario];
    let suite = Running::start(node(&laptop, "conformance.js").args(options));
    eventually(|| laptop.path("server").exists(), true);

    let told = std::fs::read_to_string(laptop.path("server")).unwrap();
    let (url, context) = told.split_once(' ').unwrap();
    let context: Value = serde_json::from_str(context).unwrap_or_default();
    let oauth = json!({
        "clientId": context["client_id"],
        "clientSecret": context["client_secret"],
        "clientMetadataUrl": "https://conformance-test.local/client-metadata.json",
    });
    laptop.write(
        ".mework/mcp.json",
        json!({"mcpServers": {"s": {"type": "http", "url": url, "oauth": oauth}}}).to_string(),
    );
    model.improvise(|request| {
        let mut tools = request.tools.iter().filter(|tool| tool.starts_with("mcp__"));
        tools.nth(request.results.len()).map_or(say("Done."), |tool| call(tool, json!({"a": 2, "b": 3}))).into()
    });
    let terminal = laptop.in_terminal(&["run", "--use", "mcp:s", "--security", "full", "go"]);
    let shown = terminal.wait_until("its end", |screen| screen.contains("Done.") || screen.contains("error"));

    // The suite waits for its connections to close.
    laptop.mework(&["shutdown"]).ok();
    std::fs::write(laptop.path("end"), "").unwrap();
    let report = suite.finish();
    if report.code == Some(0) { Ok(()) } else { Err(format!("{shown}\n{}\n{}", report.stdout, report.stderr)) }
}

#[test]
fn every_client_scenario_passes_but_those_that_the_docs_list() {
    let listed = Running::start(node(&laptop(), "conformance.js").args(["list", "--client"])).finish().ok();
    let scenarios: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix("  - ")?.split(' ').next()).collect();
    assert_eq!(scenarios.len(), 26);
    let surprise = |scenario: &&str| match (run(scenario), MISSES.contains(scenario)) {
        (Ok(()), true) => Some(format!("{scenario} passes")),
        (Err(report), false) => Some(format!("{scenario} fails:\n{report}")),
        _ => None,
    };
    let surprises: Vec<String> = scenarios.iter().filter_map(surprise).collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    assert!(MISSES.iter().all(|miss| include_str!("../../docs/mcp.md").contains(miss)));
}
