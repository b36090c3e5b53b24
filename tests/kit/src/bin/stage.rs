//! A laptop, a host and a model for a test in another language. It ends with its input.
//!
//! Its arguments are the `mework` binary and the host's options as JSON. It prints where things are, and then answers
//! each line of JSON with one.

use std::{io, path::Path, time::Duration};

use mework_testkit::{HostOptions, Laptop, Model, Protocol, Reply, Step, TestHost};
use serde_json::{Value, json};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn reply(script: &Value) -> Reply {
    let calls = script["calls"].as_array().into_iter().flatten();
    Reply {
        text: text(&script["text"]).into(),
        reasoning: script["reasoning"].as_str().map(str::to_owned),
        calls: calls.map(|call| (text(&call[0]).into(), call[1].to_string())).collect(),
        ..Reply::default()
    }
}

fn step(script: &Value) -> Step {
    let reply = reply(script);
    match (script["hangsAfter"].as_str(), script["pace"].as_u64(), script["status"].as_u64()) {
        (Some(phrase), ..) => Step::HangsAfter(reply, phrase.to_owned().leak()),
        (_, Some(pace), _) => Step::Paced(reply, Duration::from_millis(pace)),
        (.., Some(status)) => {
            Step::Error { status: status as u16, retry_after: None, body: json!({"error": {"message": reply.text}}) }
        }
        _ => reply.into(),
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let options: Value = serde_json::from_str(&arguments[2]).unwrap();
    let host = TestHost::with(HostOptions {
        sshd_config: text(&options["sshdConfig"]),
        setup: text(&options["setup"]),
        has_own_network: options["hasOwnNetwork"] == true,
        shared_folder: Path::new(&arguments[1]).parent(),
        ..HostOptions::USUAL
    });
    let laptop = Laptop::new(Path::new(&arguments[1]));
    let model = Model::start(match text(&options["protocol"]) {
        "anthropic" => Protocol::Anthropic,
        "responses" => Protocol::Responses,
        _ => Protocol::Chat,
    });
    let (variables, key) = (&laptop.variables, host.user_key());
    println!("{}", json!({"variables": variables, "enterHost": host.enter(), "userKey": key, "modelUrl": model.url}));

    for line in io::stdin().lines() {
        let (name, argument): (String, Value) = serde_json::from_str(&line.unwrap()).unwrap();
        let mut answer = Value::Null;
        match name.as_str() {
            "addHost" => laptop.add_host(text(&argument), &host, ""),
            "nameHost" => laptop.name_host("devbox", &host, text(&argument)),
            "addModel" => laptop.add_model(&model, ""),
            "killController" => laptop.kill_controller(),
            "installMework" => host.install_mework(),
            "killHostController" => answer = host.kill_controller().into(),
            "reply" => _ = model.then(step(&argument)),
            "cast" => {
                let part = |(phrase, replies): (&String, &Value)| {
                    (phrase.clone(), replies.as_array().unwrap().iter().map(reply).collect())
                };
                model.cast(argument.as_object().unwrap().iter().map(part));
            }
            "requests" => {
                let requests = model.requests().into_iter().map(|request| {
                    let key = request.headers.get("authorization").map(|key| key.to_str().unwrap());
                    json!({"body": request.body, "tools": request.tools, "results": request.results, "key": key})
                });
                answer = requests.collect();
            }
            "linkDown" => host.network.go_down(),
            "linkUp" => host.network.restore(),
            "delayLink" => host.network.shape(Duration::from_millis(argument.as_u64().unwrap()), None),
            "slowLink" => host.network.shape(Duration::ZERO, argument.as_f64()),
            _ => panic!("there is no order {name}"),
        }
        println!("{answer}");
    }
}
