//! For reading and writing providers' JSON, in which any field may be missing.

use serde_json::{Map, Value};

/// `json!` would copy each value, and these hold the whole history.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn with_fields(mut object: Value, fields: Map<String, Value>) -> Value {
    for (name, value) in fields {
        object[name] = value;
    }
    object
}
