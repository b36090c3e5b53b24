//! Programs are written against the command line and the API, so what either has offered stays.
//!
//! `tests/promised/` has a line for each thing that is offered. Lines are added, and never removed. Only a type's name
//! may change, since no message has it.

use std::{collections::BTreeSet, fs, path::Path};

use mework_testkit::{Laptop, assert_has, assert_lacks};
use serde_json::json;

use crate::scene::*;

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn assert_kept(name: &str, offered: BTreeSet<String>) {
    let file = repository().join("tests/promised").join(name);
    let promised: BTreeSet<String> = fs::read_to_string(&file).unwrap().lines().map(String::from).collect();
    let broken: Vec<_> = promised.difference(&offered).collect();
    assert!(broken.is_empty(), "these were promised, and are gone or have changed: {broken:#?}");
    if offered != promised {
        fs::write(&file, offered.into_iter().map(|line| line + "\n").collect::<String>()).unwrap();
        panic!("more is offered now, and has been added to {}; commit it", file.display());
    }
}

#[test]
fn every_command_and_flag_is_still_there() {
    let mut offered = BTreeSet::new();
    describe_command(&laptop(), &[], &mut offered);
    assert_kept("command-line.txt", offered);
}

fn describe_command(laptop: &Laptop, words: &[&str], offered: &mut BTreeSet<String>) {
    let name = [&["mework"], words].concat().join(" ");
    let help = laptop.mework(&[words, &["-h"]].concat()).ok();
    let mut section = "";
    let mut position = 0;
    for line in help.lines() {
        if !line.starts_with(' ') {
            section = line;
            continue;
        }
        let item = line.trim_start().split("  ").next().unwrap();
        let is_an_item = line.len() - line.trim_start().len() <= 6;
        match section {
            "Commands:" if is_an_item && item != "help" => {
                describe_command(laptop, &[words, &[item]].concat(), offered)
            }
            "Arguments:" if is_an_item => {
                position += 1;
                offered.insert(format!("{name} ARGUMENT {position}"));
            }
            _ if is_an_item && item.starts_with('-') => {
                let value = if item.contains('<') { " VALUE" } else { "" };
                for flag in item.split([',', ' ']).filter(|word| word.starts_with('-')) {
                    if !["-h", "--help"].contains(&flag) {
                        offered.insert(format!("{name} {flag}{value}"));
                    }
                }
            }
            _ => {}
        }
    }
    offered.insert(name);
}

/// Another test keeps the page's types the same as the controller's.
#[test]
fn every_field_of_the_api_is_still_there() {
    let source = fs::read_to_string(repository().join("local/web/src/api/types.ts")).unwrap();
    let code: String = source.split("/**").map(|part| part.rsplit("*/").next().unwrap()).collect();
    let mut offered = BTreeSet::new();
    for declaration in code.replace('\n', " ").split("export type ").skip(1) {
        let (name, shape) = declaration.split_once(" = ").unwrap();
        describe_shape(name, shape.trim_end().trim_end_matches(';'), &mut offered);
    }
    assert_kept("api.txt", offered);
}

fn describe_shape(path: &str, shape: &str, offered: &mut BTreeSet<String>) {
    for choice in split_outside_brackets(shape, '|') {
        let path = format!("{path}{}", tag_of(choice).map(|tag| format!("({tag})")).unwrap_or_default());
        for part in split_outside_brackets(choice, '&') {
            if let Some(inner) = part.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
                describe_shape(&path, inner, offered);
            } else if let Some(fields) = part.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
                for field in split_outside_brackets(fields, ',') {
                    let (name, shape) = field.split_once(':').unwrap();
                    describe_shape(&format!("{path}.{}", name.trim_matches('"')), shape, offered);
                }
            } else if part != "Record<symbol, never>" {
                offered.insert(format!("{path}: {part}"));
            }
        }
    }
}

/// In `{ "kind": "user", … }` that is `user`.
fn tag_of(choice: &str) -> Option<&str> {
    let (_, value) = choice.strip_prefix("{ \"")?.split_once('"')?;
    value.strip_prefix(": \"")?.split('"').next()
}

fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        match character {
            '{' | '(' | '[' | '<' => depth += 1,
            '}' | ')' | ']' | '>' => depth -= 1,
            _ => {}
        }
        depth == 0 && character == separator
    };
    text.split(is_separator).map(str::trim).filter(|part| !part.is_empty()).collect()
}

#[test]
fn client_and_controller_name_their_versions_and_a_newer_client_is_told_what_to_do() {
    let laptop = laptop();
    assert_eq!(laptop.api("rules", json!({"api_version": 1000})), json!([]));
    let unknown = |fields| laptop.try_api("fly", fields).unwrap_err().to_string();
    assert_has!(unknown(json!({"api_version": 1000})), "there is no command", "version 1000", "mework shutdown");
    let response = laptop.post("Host: 127.0.0.1:PORT\r\nAuthorization: Bearer TOKEN", r#"{"command": "fly"}"#);
    assert_has!(response, "mework-api-version: 5", r#"{"failed":{"kind":"wrong_call""#, "there is no command");
    assert_lacks!(unknown(json!({})), "mework shutdown");
    assert_has!(laptop.try_api("stop", json!({})).unwrap_err(), "missing field `conversation`");
}
