//! A tool's schema, from the type of its arguments.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

/// The description and the parameters.
pub fn of<A: JsonSchema>() -> (String, Value) {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = plain(&settings.into_generator().into_root_schema_for::<A>().to_value());
    let description = schema.as_object_mut().and_then(|schema| schema.shift_remove("description")).unwrap_or_default();
    (description.as_str().unwrap_or_default().into(), schema)
}

/// The plainest form, which every server's grammar can take: optional is "not required", not "or null".
fn plain(schema: &Value) -> Value {
    let mut plain = json!({"type": schema["type"].get(0).unwrap_or(&schema["type"])});
    if let Some(text) = schema["description"].as_str() {
        plain["description"] = text.replace("\n\n", "\0").replace('\n', " ").replace('\0', "\n").into();
    }
    if let Some(choices) = schema.get("enum") {
        plain["enum"] = choices.as_array().into_iter().flatten().filter(|choice| !choice.is_null()).cloned().collect();
    }
    if let Some(items) = schema.get("items") {
        plain["items"] = self::plain(items);
    }
    // An object of any shape lists nothing, or a strict grammar would allow nothing in it.
    if plain["type"] == "object" && schema["additionalProperties"] != true {
        let properties = schema["properties"].as_object().into_iter().flatten();
        plain["properties"] =
            properties.map(|(name, schema)| (name.clone(), self::plain(schema))).collect::<Map<_, _>>().into();
        plain["required"] = schema.get("required").cloned().unwrap_or(json!([]));
    }
    plain
}
