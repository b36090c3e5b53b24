//! Bedrock and Vertex, with their own chains of credentials.

use base64::{Engine, prelude::BASE64_STANDARD};
use mework_testkit::{Laptop, Model, Recorded, Running, Step, Vendor, assert_has, assert_lacks, pictures, say};
use serde_json::json;

use super::{python_peers, run, set_variables};
use crate::scene::*;

const SECRET: &str = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";

fn bedrock() -> (Laptop, Model) {
    let (mut laptop, model) = (laptop(), Model::strict(Vendor::Bedrock));
    set_variables(&mut laptop, &[("ANTHROPIC_BEDROCK_BASE_URL", model.url.trim_end_matches("/v1"))]);
    laptop.mework(&["provider", "add", "bedrock"]).ok();
    (laptop, model)
}

fn assert_botocore_agrees(laptop: &Laptop, request: &Recorded, keys: [Option<&str>; 3], region: &str) {
    let header = |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap());
    let mut headers = json!({"x-amz-date": header("x-amz-date")});
    if keys[2].is_some() {
        headers["x-amz-security-token"] = header("x-amz-security-token").into();
    }
    let url = format!("http://{}{}", header("host").unwrap(), request.path);
    let body = BASE64_STANDARD.encode(&request.bytes);
    let sent = json!({"url": url, "headers": headers, "body": body, "keys": keys, "region": region});
    let mut python = laptop.command(python_peers().join("python"));
    let theirs =
        Running::start(python.args(["-c", include_str!("sign.py")])).with_input(sent.to_string()).finish().ok();
    assert_eq!(header("authorization").unwrap(), theirs);
}

#[test]
fn bedrock_signs_as_botocore_does_with_each_clients_own_credentials() {
    let (mut laptop, model) = bedrock();
    assert_has!(run(&laptop, &[]).fails(1), "bedrock found no credentials", "AWS_PROFILE");

    let printed =
        json!({"Version": 1, "AccessKeyId": "AKIDWORK", "SecretAccessKey": SECRET, "SessionToken": "to/ken="});
    laptop.install("login", &format!("echo '{printed}'"));
    laptop.write(".aws/config", "[profile work]\nregion = eu-west-3\ncredential_process = login\n");
    set_variables(&mut laptop, &[("AWS_PROFILE", "work")]);
    laptop.write("project/red.png", pictures::plain(8));
    laptop.write("project/secret", SECRET);
    model.then(together([read("red.png"), read("secret")]).thinking("Hm."));
    model.then(Step::OverloadsAfter(say("Once more."), "Once")).then(say("Done."));
    let profile = "bedrock/arn:aws:bedrock:eu-west-3:1:application-inference-profile/a-b";
    run(&laptop, &["--model", profile]).ok();
    let request = model.last_request();
    assert_has!(request.path, "application-inference-profile%2Fa-b/invoke-with-response-stream");
    assert_has!(request.body, "image/png", "[API key]");
    assert_botocore_agrees(&laptop, &request, [Some("AKIDWORK"), Some(SECRET), Some("to/ken=")], "eu-west-3");

    laptop.variables.remove("AWS_PROFILE");
    set_variables(&mut laptop, &[("AWS_ACCESS_KEY_ID", "AKIDHOME"), ("AWS_SECRET_ACCESS_KEY", "other")]);
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    assert_has!(model.last_request().path, "/model/global.anthropic.claude-opus-5-5/");
    assert_botocore_agrees(&laptop, &model.last_request(), [Some("AKIDHOME"), Some("other"), None], "us-east-1");

    set_variables(&mut laptop, &[("AWS_BEARER_TOKEN_BEDROCK", "api-key")]);
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    assert_eq!(model.last_request().headers["authorization"], "Bearer api-key");
}

#[test]
fn vertex_trades_the_users_login_for_a_token() {
    let (mut laptop, model) = (laptop(), Model::strict(Vendor::Vertex));
    set_variables(&mut laptop, &[("ANTHROPIC_VERTEX_BASE_URL", &model.url)]);
    laptop.mework(&["provider", "add", "vertex"]).ok();
    assert_has!(run(&laptop, &[]).fails(1), "vertex found no credentials", "gcloud auth application-default login");

    let token = "ya29.from-the-token-server";
    model.answer_at("/v1/token", json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}));
    let mut login = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "refresh",
        "token_uri": format!("{}/token", model.url),
    });
    let file = ".config/gcloud/application_default_credentials.json";
    laptop.write(file, login.to_string());
    assert_has!(run(&laptop, &[]).fails(1), "vertex needs a project");
    login["quota_project_id"] = "shop".into();
    laptop.write(file, login.to_string());
    model.then(say("Done."));
    run(&laptop, &[]).ok();
    assert_eq!(model.last_request().headers["authorization"], format!("Bearer {token}"));
    assert_lacks!(laptop.mework(&["logs"]).ok(), token);

    let gemini = Model::strict(Vendor::Gemini);
    let options = ["--vendor", "vertex-gemini", "--base-url", &gemini.url, "--region", "europe-west4"];
    laptop.mework(&[&["provider", "add", "google"], &options[..]].concat()).ok();
    gemini.then(say("Done."));
    run(&laptop, &["--model", "google"]).ok();
    assert_eq!(
        gemini.last_request().path,
        "/v1/projects/shop/locations/europe-west4/endpoints/openapi/chat/completions"
    );
}
