//! Takes what a model has written in another way than the schema says, where it can mean only one thing.

use serde_json::{Map, Value, json};

use super::Translate;

/// Claude Code's names and Codex's, each with ours.
const OTHER_NAMES: [(&str, &str); 10] = [
    ("file_path", "path"),
    ("old_string", "old_text"),
    ("new_string", "new_text"),
    ("head_limit", "limit"),
    ("output_mode", "output"),
    ("include", "glob"),
    ("-i", "ignore_case"),
    ("-C", "context"),
    ("cmd", "command"),
    ("patch", "input"),
];
/// They are for a person to read.
const HARMLESS: [&str; 2] = ["description", "activeForm"];

/// For arguments that come as one JSON string.
pub fn unquoted(arguments: &str) -> String {
    serde_json::from_str::<String>(arguments)
        .ok()
        .filter(|inner| inner.trim_start().starts_with('{'))
        .unwrap_or_else(|| arguments.into())
}

pub fn arguments(fields: &mut Map<String, Value>, schema: &Value, translate: Option<Translate>) -> Result<(), String> {
    if let Some(number) = fields.get_mut("workspace") {
        value(number, &json!({"type": "integer"}))?;
    }
    object(fields, schema)?;
    translate.map_or(Ok(()), |translate| translate(fields))
}

fn object(fields: &mut Map<String, Value>, schema: &Value) -> Result<(), String> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    // Models that were trained on strict schemas send null for what they leave out.
    fields.retain(|name, value| !value.is_null() && (properties.contains_key(name) || !HARMLESS.contains(&&**name)));
    for (theirs, ours) in OTHER_NAMES.into_iter().filter(|(_, ours)| properties.contains_key(*ours)) {
        let Some(given) = fields.shift_remove(theirs) else { continue };
        if *fields.entry(ours).or_insert(given.clone()) != given {
            return Err(format!("{theirs} and {ours} differ; give only {ours}"));
        }
    }
    for (name, given) in fields {
        if let Some(schema) = properties.get(name) {
            value(given, schema)?;
        }
    }
    Ok(())
}

/// What fits in no way is left for the parser to name.
fn value(given: &mut Value, schema: &Value) -> Result<(), String> {
    let written = given.as_str().map(str::trim);
    let parsed = || serde_json::from_str::<Value>(written?).ok();
    let meant = match schema["type"].as_str().unwrap_or_default() {
        "integer" => whole_number(given).map(Value::from),
        "number" => parsed().filter(Value::is_number),
        "boolean" => written.and_then(|text| text.to_lowercase().parse::<bool>().ok()).map(Value::from),
        "object" => parsed().filter(Value::is_object),
        "array" => parsed().filter(Value::is_array).or_else(|| {
            let is_one_item = given.is_object()
                || written.is_some_and(|text| schema["items"]["type"] == "string" && !text.starts_with('['));
            is_one_item.then(|| json!([given]))
        }),
        "string" if given.is_i64() => Some(given.to_string().into()),
        "string" => written.and_then(|text| choice(text, schema)),
        _ => None,
    };
    if let Some(meant) = meant {
        *given = meant;
    }
    match given {
        Value::Object(fields) => object(fields, schema),
        Value::Array(items) => items.iter_mut().try_for_each(|item| value(item, &schema["items"])),
        _ => Ok(()),
    }
}

/// Also from `"3"` and `3.0`.
pub fn whole_number(given: &Value) -> Option<u64> {
    let from_a_float =
        || given.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0).map(|number| number as u64);
    given.as_u64().or_else(|| given.as_str()?.trim().parse().ok()).or_else(from_a_float)
}

fn choice(text: &str, schema: &Value) -> Option<Value> {
    let is_it = |choice: &&Value| choice.as_str().is_some_and(|choice| choice.eq_ignore_ascii_case(text));
    schema["enum"].as_array()?.iter().find(is_it).cloned()
}
