//! Seeded random use of one conversation, checked against every request that it makes.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use mework_testkit::{Laptop, Model, Protocol, Recorded, Reply, Step, Vendor, call, eventually, say};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::scene::*;

const MODELS: [(&str, u64); 3] = [("lab/m", 30), ("lab/other", 5), ("lab/fixed", 30)];
const SWITCHES: [&str; 12] = [
    "tool.grep",
    "tool.edit",
    "tool.bash",
    "tool.sh",
    "tool.zsh",
    "tool.ask_user",
    "plan",
    "web",
    "memory.global",
    "memory.project",
    "skills_on_demand",
    "tool_discovery",
];

fn set_up(model: Model) -> (Laptop, Model) {
    let mut laptop = laptop();
    laptop.add_model(&model, "");
    laptop.append(".mework/config.toml", MORE_MODELS);
    laptop.write("project/file", "text");
    laptop.take_over_the_clock();
    (laptop, model)
}

fn open<'a>(laptop: &'a Laptop, model: &'a Model) -> Talk<'a> {
    let opened = laptop.api("open", json!({"workspaces": ["./project"], "model": "lab/m"}));
    Talk { laptop, model, id: opened["id"].as_str().unwrap().into() }
}

/// Says yes if it asks. False if it is refused.
fn set(talk: &Talk, key: &str, value: &str) -> bool {
    let change = |confirmed: &Value| talk.try_api("change", json!({"set": [[key, value]], "confirmed": confirmed}));
    change(&Value::Null).or_else(|failure| change(&failure["unconfirmed"]["question"])).is_ok()
}

fn value_of(view: &Value, key: &str) -> bool {
    match key.strip_prefix("tool.") {
        Some(tool) => view["settings"]["tools"].as_array().unwrap().contains(&tool.into()),
        None => view["settings"].pointer(&format!("/{}", key.replace('.', "/"))).unwrap() == true,
    }
}

#[test]
fn with_the_same_model_and_a_warm_cache_only_a_marked_change_breaks_the_prefix() {
    for (seed, protocol) in (1..).zip(Protocol::ALL) {
        let ((laptop, model), mut random) = (set_up(Model::start(protocol)), StdRng::seed_from_u64(seed));
        let (talk, mut minutes, mut held, mut broken) = (open(&laptop, &model), 0, 0, 0);
        let mut last: Option<(Recorded, Value, u64)> = None;
        // Each row that was marked when it was changed, with its value then.
        let mut marked = BTreeMap::new();
        for step in 0..220 {
            let view = talk.view();
            match random.random_range(0..20) {
                0..8 => {
                    let key = *SWITCHES.choose(&mut random).unwrap();
                    let (was_on, mark) = (value_of(&view, key), &view["lock"][key]);
                    assert_eq!(
                        set(&talk, key, if was_on { "off" } else { "on" }),
                        mark != "gray",
                        "{key}, seed {seed}, step {step}"
                    );
                    marked.extend((mark == "orange").then_some((key, was_on)));
                }
                8 => assert!(set(&talk, "security", ["manual", "full"].choose(&mut random).unwrap())),
                9..12 => assert!(set(&talk, "model", MODELS[[0, 0, 0, 1, 2][random.random_range(0..5)]].0)),
                12 => {
                    // Even, so that it never lands on the edge of five minutes.
                    minutes += [2, 2, 4, 8, 32, 24 * 60].choose(&mut random).unwrap();
                    laptop.set_clock_ahead(minutes);
                }
                13 if random.random_bool(0.3) => laptop.kill_controller(),
                _ => {
                    let first = model.request_count() + 1;
                    random.random_bool(0.3).then(|| model.then(read("file").thinking("Look.")));
                    model.then(say("Done."));
                    assert_eq!(talk.api("send", json!({"message": format!("step {step}")}))["ending"], "finished");
                    let (request, name) = (model.wait_for_request(first), &view["settings"]["model"]);
                    let lifetime = MODELS.iter().find(|(known, _)| name == known).unwrap().1;
                    if let Some((before, _, _)) =
                        last.take().filter(|(_, by, at)| by == name && minutes - at < lifetime)
                    {
                        marked.retain(|key, was_on| value_of(&view, key) != *was_on);
                        // Chat Completions has no way to append, so its list is rewritten.
                        let from = usize::from(protocol == Protocol::Chat && name != "lab/fixed" && marked.is_empty());
                        let holds =
                            protocol.cached(&request.body)[from..].starts_with(&protocol.cached(&before.body)[from..]);
                        assert!(holds || !marked.is_empty(), "the lock hid a change: seed {seed}, step {step}");
                        assert!(
                            !holds || !marked.keys().any(|key| key.starts_with("tool.")),
                            "a false alarm: seed {seed}, step {step}"
                        );
                        *if holds { &mut held } else { &mut broken } += 1;
                    }
                    (last, marked) = (Some((model.last_request(), name.clone(), minutes)), BTreeMap::new());
                }
            }
        }
        assert!(held >= 15 && broken >= 1, "seed {seed} checked too little: {held} held, {broken} broken");
    }
}

fn random_reply(random: &mut StdRng) -> Reply {
    let calls = [read("file"), call("ls", json!({})), call("nope", json!({})), questions(), write("new", "x")];
    let count = [0, 0, 1, 1, 3][random.random_range(0..5)];
    Reply {
        reasoning: random.random_bool(0.6).then(|| "Some thought here.".into()),
        text: if random.random_bool(0.7) { "Some words here." } else { "" }.into(),
        calls: (0..count).flat_map(|_| calls.choose(random).unwrap().calls.clone()).collect(),
        ..Reply::default()
    }
}

fn random_edit(view: &Value, random: &mut StdRng) -> Value {
    let message = match *["system", "user", "reasoning", "reply", "tool_call"].choose(random).unwrap() {
        "tool_call" => json!({"kind": "tool_call", "tool": "ls", "result": (["", "a"].choose(random))}),
        kind => json!({"kind": kind, "text": "By hand."}),
    };
    // Mostly near the end, where a reply's links matter most.
    let timeline = view["timeline"].as_array().unwrap();
    let near = &timeline[if random.random_bool(0.7) { timeline.len().saturating_sub(6) } else { 0 }..];
    match (near.choose(random).map(|entry| &entry["id"]), random.random_range(0..6)) {
        (Some(entry), 0..3) => json!({"action": "delete", "entry": entry}),
        (Some(entry), 3) => json!({"action": "replace", "entry": entry, "message": message}),
        (before, 4) => json!({"action": "insert", "before": before, "message": message}),
        _ => json!({"action": "insert", "message": message}),
    }
}

#[test]
fn edits_stops_steers_and_crashes_always_give_a_history_that_a_provider_accepts() {
    for (seed, protocol) in (1..).zip(Protocol::ALL) {
        use_at_random(Model::start(protocol), seed, 45);
    }
}

#[test]
fn they_give_one_that_each_vendor_accepts() {
    for (seed, vendor) in (4..).zip(Vendor::ALL) {
        use_at_random(Model::strict(vendor), seed, 24);
    }
}

/// The model fails the test if it would have rejected any request.
fn use_at_random(model: Model, seed: u64, steps: usize) {
    let ((laptop, model), mut random) = (set_up(model), StdRng::seed_from_u64(seed));
    let (hangs, mut own) = (Arc::new(AtomicBool::new(false)), StdRng::seed_from_u64(seed + 100));
    let is_hanging = hangs.clone();
    model.improvise(move |_| match random_reply(&mut own) {
        reply if own.random_bool(0.2) && (reply.reasoning.is_some() || !reply.text.is_empty()) => {
            is_hanging.store(true, SeqCst);
            let phrase = if reply.text.is_empty() { "thought " } else { "words " };
            Step::HangsAfter(reply, phrase)
        }
        reply => reply.into(),
    });
    if model.vendor == Some(Vendor::LlamaCpp) {
        let config = laptop.path(".mework/config.toml");
        let settings = std::fs::read_to_string(&config).unwrap();
        let adjusted =
            settings.replace("[providers.lab]\n", "[providers.lab]\nadjustments = [\"alternating-roles\"]\n");
        std::fs::write(config, adjusted).unwrap();
    }
    let mut talk = open(&laptop, &model);
    for step in 0..steps {
        for _ in 0..random.random_range(0..4) {
            talk.api("edit", random_edit(&talk.view(), &mut random));
        }
        match random.random_range(0..10) {
            0 => assert!(set(&talk, "model", MODELS.choose(&mut random).unwrap().0)),
            1..4 => _ = set(&talk, ["tool.sh", "tool.zsh", "plan"][step % 3], ["on", "off"][step % 2]),
            4 if let Some(entry) = talk.view()["timeline"].as_array().unwrap().choose(&mut random) => {
                talk.id = talk.api("fork", json!({"entry": entry["id"]}))["id"].as_str().unwrap().into();
            }
            _ => {}
        }
        hangs.store(false, SeqCst);
        talk.api("send", json!({"message": random.random_bool(0.8).then(|| format!("step {step}")), "detach": true}));
        if random.random_bool(0.4) {
            talk.api("send", json!({"message": "steered", "steer": true, "detach": true}));
        }
        if random.random_bool(0.8) {
            eventually(
                || {
                    Some(talk.view()).is_some_and(|view| {
                        hangs.load(SeqCst) || view["running"] == false || view["cards"] != json!([])
                    })
                },
                true,
            );
        }
        if random.random_bool(0.2) {
            laptop.kill_controller()
        } else {
            drop(talk.api("stop", json!({})))
        }
        assert_ne!(talk.view()["ending"], "failed", "seed {seed}, step {step}");
    }
    assert!(model.request_count() >= steps * 3 / 4, "seed {seed} made only {} requests", model.request_count());
}
