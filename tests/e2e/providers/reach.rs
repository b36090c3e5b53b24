//! Headers, keys, proxies and the well-known providers.

use mework_testkit::{Model, Protocol, Running, Vendor, assert_has, assert_lacks, say};
use serde_json::json;

use super::{lab, refuse, run, set_variables};
use crate::scene::*;

const SECRET: &str = "gateway-secret-0123456789";

#[test]
fn headers_and_a_query_are_sent_and_their_variables_are_keys() {
    let settings = r#"auth = "api-key"
api_key_command = "echo the-key"
headers = { x-team = "blue", x-gate = "Token ${GATE}" }
query = { api-version = "${VERSION:-a b&c}" }"#;
    let (mut laptop, model) = lab(Model::start(Protocol::Chat), settings);
    assert_has!(run(&laptop, &[]).fails(1), "lab needs $GATE for its headers");
    set_variables(&mut laptop, &[("GATE", SECRET)]);
    laptop.write("project/notes", SECRET);
    model.then(bash("echo \"[$GATE]\"; cat notes")).then(refuse(&format!("bad gate {SECRET}")));
    assert_has!(run(&laptop, FULL).fails(1), "bad gate [API key]");

    let request = model.last_request();
    assert_eq!(request.path, "/v1/chat/completions?api-version=a+b%26c");
    let sent = ["api-key", "x-team", "x-gate"].map(|name| request.headers[name].to_str().unwrap());
    assert_eq!(sent, ["the-key", "blue", &format!("Token {SECRET}")]);
    assert!(!request.headers.contains_key("authorization"));
    assert_eq!(request.last_result(), "[]\n[API key]");
    laptop.mework(&["shutdown"]).ok();
    let found = laptop.command("grep").args(["-rl", SECRET, ".mework"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&found.stdout), "");
}

/// `_client.py` in `anthropic` 2.25.0 reads these variables, and prefers the key to the token.
#[test]
fn anthropics_token_headers_and_workspace_are_honoured() {
    let (mut laptop, model) = (laptop(), Model::strict(Vendor::Anthropic));
    let headers = "X-Team: blue: and red\r\nanthropic-beta: theirs\n";
    let variables =
        [("ANTHROPIC_BASE_URL", &*model.url), ("ANTHROPIC_AUTH_TOKEN", "token"), ("ANTHROPIC_CUSTOM_HEADERS", headers)];
    set_variables(&mut laptop, &variables);
    model.then(refuse("anthropic-workspace-id is required for this key"));
    assert_has!(run(&laptop, &[]).fails(1), "Set ANTHROPIC_WORKSPACE_ID");
    let sent = model.last_request().headers;
    assert_eq!([&sent["authorization"], &sent["x-team"]], ["Bearer token", "blue: and red"]);
    assert_eq!(sent["anthropic-beta"], "theirs,thinking-binding-controls-2026-08-01");
    assert!(!sent.contains_key("x-api-key"));

    set_variables(&mut laptop, &[("ANTHROPIC_API_KEY", "key"), ("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")]);
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    let request = model.last_request();
    assert_eq!([&request.headers["x-api-key"], &request.headers["anthropic-workspace-id"]], ["key", "wrkspc_1"]);
    // `ToolParam` there: without it, a call's arguments are buffered.
    assert_eq!(request.body["tools"][0]["eager_input_streaming"], true);
}

#[test]
fn a_well_known_provider_needs_only_its_name_or_its_key() {
    let mut laptop = laptop();
    let row = |laptop: &mework_testkit::Laptop, name: &str| {
        let all = laptop.mework(&["provider", "list", "--json"]).json();
        all.as_array().unwrap().iter().find(|provider| provider["name"] == name).cloned()
    };
    assert_eq!(row(&laptop, "groq"), None);
    set_variables(&mut laptop, &[("GROQ_API_KEY", "key"), ("AWS_REGION", "eu-west-1")]);
    assert_eq!(row(&laptop, "groq").unwrap()["default_model"], "openai/gpt-oss-120b");
    assert_has!(run(&laptop, &["--model", "xai"]).fails(1), "$XAI_API_KEY is not set");
    assert_has!(run(&laptop, &["--model", "azure"]).fails(1), "AZURE_OPENAI_ENDPOINT");

    for (name, address, key) in [
        ("bedrock", "https://bedrock-runtime.eu-west-1.amazonaws.com", "AWS credentials"),
        ("vertex", "https://aiplatform.googleapis.com/v1", "Google credentials"),
        ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "$GEMINI_API_KEY"),
        ("deepseek", "https://api.deepseek.com", "$DEEPSEEK_API_KEY"),
        ("openrouter", "https://openrouter.ai/api/v1", "$OPENROUTER_API_KEY"),
        ("mistral", "https://api.mistral.ai/v1", "$MISTRAL_API_KEY"),
    ] {
        laptop.mework(&["provider", "add", name]).ok();
        let added = row(&laptop, name).unwrap();
        assert_eq!([&added["base_url"], &added["key"]], [address, key]);
    }
    laptop.mework(&["provider", "add", "azure", "--base-url", "https://shop.openai.azure.com"]).ok();
    laptop.mework(&["provider", "set", "azure", "--protocol", "openai-chat"]).ok();
    let azure = row(&laptop, "azure").unwrap();
    assert_eq!(
        [&azure["base_url"], &azure["key"]],
        ["https://shop.openai.azure.com/openai/v1", "$AZURE_OPENAI_API_KEY"]
    );
}

#[test]
fn a_provider_of_the_users_own_gets_no_vendors_key_by_its_name() {
    let (mut laptop, model) = (laptop(), Model::start(Protocol::Chat));
    set_variables(&mut laptop, &[("DEEPSEEK_API_KEY", SECRET)]);
    laptop.mework(&["provider", "add", "deepseek", "--base-url", &model.url, "--model", "m"]).ok();
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    assert!(!model.last_request().headers.contains_key("authorization"));
}

/// `lib/azure.py` in `openai` 3.76.1 has the variables and the header.
#[test]
fn azure_takes_its_endpoint_and_key_from_its_variables() {
    let (mut laptop, model) = (laptop(), Model::strict(Vendor::Azure));
    let endpoint = model.url.trim_end_matches("v1");
    set_variables(&mut laptop, &[("AZURE_OPENAI_ENDPOINT", endpoint), ("AZURE_OPENAI_API_KEY", "key")]);
    laptop.write(".mework/config.toml", "[providers.azure]\nprotocol = \"openai-chat\"\n");
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    let request = model.last_request();
    assert_eq!(
        (&*request.path, &request.body["max_completion_tokens"]),
        ("/openai/v1/chat/completions", &json!(128_000))
    );
    assert_eq!(request.headers["api-key"], "key");
}

#[test]
fn a_token_that_runs_out_in_a_turn_is_fetched_again() {
    let (laptop, model) = lab(Model::start(Protocol::Chat), "api_key_command = \"echo x >>~/count; wc -l <~/count\"");
    let expired = || super::error(401, None, "authentication_error", "expired");
    model.then(read("file")).then(expired()).then(read("file")).then(expired()).then(expired());
    assert_has!(run(&laptop, &[]).fails(1), "Check the key");
    let keys: Vec<_> = model.requests().iter().map(|request| request.headers["authorization"].clone()).collect();
    assert!(keys[0] == keys[1] && keys[1] != keys[2] && keys[2] == keys[3] && keys[3] != keys[4], "{keys:?}");
}

#[test]
fn a_companys_proxy_and_certificates_are_the_clients_own() {
    let (mut laptop, model) = (laptop(), Model::start(Protocol::Chat));
    laptop.write(
        ".mework/config.toml",
        "[providers.corp]\nprotocol = \"openai-chat\"\nbase_url = \"https://models.corp.test/v1\"\n[providers.corp.models.m]\n",
    );
    let script = laptop.write("proxy.py", include_str!("proxy.py"));
    let port = model.url.trim_end_matches("/v1").rsplit(':').next().unwrap();
    let proxy = Running::start(laptop.command("python3").arg(script).arg(port));
    let address = format!("http://me:{SECRET}@127.0.0.1:{}", proxy.stdout.wait_for("\n").trim());
    // The controller starts with neither.
    laptop.mework(&["provider", "list"]).ok();

    set_variables(&mut laptop, &[("HTTPS_PROXY", &address)]);
    let refused = run(&laptop, &[]).fails(1);
    assert_has!(refused, "certificate", "ca_file");
    assert_lacks!(refused, "trying again", SECRET);
    let authority = laptop.path("ca.pem").display().to_string();
    set_variables(&mut laptop, &[("NODE_EXTRA_CA_CERTS", &authority)]);
    model.then(say("Through."));
    assert_eq!(run(&laptop, &[]).ok(), "Through.");

    laptop.variables.retain(|name, _| !["HTTPS_PROXY", "NODE_EXTRA_CA_CERTS"].contains(&name.as_str()));
    laptop.api("set_provider", json!({"name": "corp", "settings": {"proxy": address, "ca_file": "~/proxy.py"}}));
    assert_has!(run(&laptop, &[]).fails(1), "proxy.py: it has none in PEM format");
    laptop.api("set_provider", json!({"name": "corp", "settings": {"ca_file": "~/ca.pem"}}));
    model.then(say("Again."));
    assert_eq!(run(&laptop, &[]).ok(), "Again.");
}
